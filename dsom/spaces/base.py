"""What a map asks of its items, and the general answer: any objects under the user's own function."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from certiclust.core.arrays import Ints
from certiclust.core.errors import InputError
from certiclust.dsom.arrays import Table
from certiclust.dsom.spaces.matrix import MatrixFacts, check_matrix, describe_unusable
from certiclust.dsom.tuning import BLOCK_CELLS, DOUBLE_RANGE, MAX_TRAINING_ITEMS, NOISE

_MEASURED_BOTH_WAYS = 20  # Enough items to expose a function that is not symmetric.


class Space(ABC):
    """Items, and their dissimilarities to *anchors*: the few training items that a fitted map remembers."""

    items: NDArray[Any]
    names: NDArray[Any] | None = None
    """What the user calls each item, unless that is its row number."""
    reader: Callable[[Any], "Space"]
    """A picklable function that validates new items and measures them as these are measured."""
    block_size = 4096
    """How many items are best measured at once."""
    has_means = False
    """Whether the items are points of Euclidean space, where a mean of items can be written down."""

    def __len__(self) -> int:
        return len(self.items)

    @abstractmethod
    def _measure(self, anchors: NDArray[Any], items: NDArray[Any]) -> Table:
        """The dissimilarity of each anchor (row) to each item (column), unchecked."""

    def first_twins(self) -> Ints:
        """For each item the first that is equal to it, as far as that is known without measuring."""
        return np.arange(len(self))

    def anchors(self, indices: Ints) -> NDArray[Any]:
        return self.items[indices]

    def describe(self, index: int) -> str:
        return f"item {index}" if self.names is None else repr(self.names[index])

    def subset(self, indices: Ints) -> Self:
        """Some of the items, to be measured against anchors."""
        part = copy(self)
        part.items, part.names = self.items[indices], None if self.names is None else self.names[indices]
        return part

    def distances(self, anchors: NDArray[Any], block: slice = slice(None)) -> Table:
        """The dissimilarity of each anchor (row) to each item of the block (column)."""
        table = np.ascontiguousarray(self._measure(anchors, self.items[block]))
        most = float(table.max())
        least = -NOISE * most if most < DOUBLE_RANGE[1] else -np.inf
        if not (float(table.min()) >= least and most < DOUBLE_RANGE[1]):
            values = table.astype(np.float64)
            row, column = np.argwhere(~((values >= least) & (values < DOUBLE_RANGE[1])))[0]
            item = self.describe(range(len(self))[block][column])
            raise InputError(describe_unusable(values[row, column], item, "an item of the map"))
        return table

    def strips(self, anchors: NDArray[Any], block: slice = slice(None)) -> Iterator[tuple[slice, Table]]:
        """`distances` for a few anchors at a time, each strip with its place among the anchors."""
        height = max(1, BLOCK_CELLS // len(self.items[block]))
        for top in range(0, len(anchors), height):
            yield slice(top, top + height), self.distances(anchors[top : top + height], block)

    def tabulate(self, indices: Ints) -> tuple[Table, MatrixFacts]:
        """The checked square matrix of some items."""
        if len(indices) > MAX_TRAINING_ITEMS:
            raise InputError(
                f"training on {len(indices):,} items is above the limit of {MAX_TRAINING_ITEMS:,}: "
                "lower max_samples, and the other items are placed on the finished map"
            )
        table = np.ascontiguousarray(self.square(indices))
        return table, check_matrix(table, lambda i: self.describe(indices[i]))

    def square(self, indices: Ints) -> Table:
        """The dissimilarities among some items, unchecked."""
        chosen = self.items[indices]
        return self._measure(chosen, chosen)


def first_equal(keys: Iterable[Any]) -> Ints:
    """For each key, the place where it first occurs."""
    seen: dict[Any, int] = {}
    return np.fromiter((seen.setdefault(key, place) for place, key in enumerate(keys)), np.int64)


def row_names(X: Any) -> NDArray[Any] | None:
    """The index of a data frame."""
    return np.asarray(X.index, dtype=object) if hasattr(X, "iloc") else None


class Objects(Space):
    """The items of a table are its rows."""

    def __init__(self, X: Any, function: Callable[..., float], params: Mapping[str, Any]) -> None:
        self.items, self.function = as_objects(X), partial(function, **params) if params else function
        self.names = self.items if isinstance(self.items[0], str) else row_names(X)
        self.reader = partial(Objects, function=function, params=params)

    def first_twins(self) -> Ints:
        try:
            return first_equal(self.items)
        except TypeError:  # Items that cannot be hashed are merged later, by their dissimilarities.
            return super().first_twins()

    def _measure(self, anchors: NDArray[Any], items: NDArray[Any]) -> Table:
        function = self.function
        values = (function(anchor, item) for anchor in anchors for item in items)
        return np.fromiter(values, np.float64, len(anchors) * len(items)).reshape(len(anchors), -1)

    def square(self, indices: Ints) -> Table:
        """The calls are the whole cost of a fit, so most pairs are measured one way only."""
        chosen, table = self.items[indices], np.empty((len(indices), len(indices)))
        for i in range(len(chosen)):
            table[i, i:] = table[i:, i] = self._measure(chosen[i : i + 1], chosen[i:])[0]
        few = chosen[:_MEASURED_BOTH_WAYS]
        table[: len(few), : len(few)] = self._measure(few, few)
        return table


def as_objects(X: Any) -> NDArray[np.object_]:
    """A flat array with one object for each item."""
    if isinstance(X, str | bytes | set | frozenset | Mapping) or not isinstance(X, Iterable):
        raise InputError(f"X is a {type(X).__name__}: pass a list with one entry for each item")
    if hasattr(X, "toarray"):
        raise InputError("X is sparse, and sparse input is not supported: pass X.toarray()")
    rows = np.asarray(X) if hasattr(X, "iloc") else X
    if isinstance(rows, np.ndarray) and rows.dtype.kind in "OUT":
        rows = (rows[:, 0] if rows.shape[1:] == (1,) else rows).astype(object)
    items = np.fromiter(rows, object)
    if len(items) == 0:
        raise InputError("X has no items: there is nothing to map")
    return items
