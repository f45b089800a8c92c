"""What a map asks of its items."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from certiclust.core.arrays import Ints
from certiclust.core.errors import InputError
from certiclust.dsom.arrays import Table
from certiclust.dsom.spaces.matrix import MatrixFacts, check_matrix, describe_unusable
from certiclust.dsom.tuning import BLOCK_CELLS, DOUBLE_RANGE, MAX_TRAINING_ITEMS, NOISE


class Space(ABC):
    """Items, and their dissimilarities to *anchors*: the few training items that a fitted map remembers."""

    items: NDArray[Any]
    names: NDArray[Any] | None = None
    """What the user calls each item, unless that is its row number."""
    block_size = 4096
    """How many items are best measured at once."""
    has_means = False
    """Whether the items are points of Euclidean space, where a mean of items can be written down."""

    def __len__(self) -> int:
        return len(self.items)

    @abstractmethod
    def reader(self) -> Callable[[Any], "Space"]:
        """A picklable function that validates new items and measures them as these are measured."""

    @abstractmethod
    def _measure(self, anchors: NDArray[Any], items: NDArray[Any]) -> Table:
        """The dissimilarity of each anchor (row) to each item (column), unchecked."""

    def first_twins(self) -> Ints:
        """For each item the first that is equal to it, as far as that is known without measuring."""
        return np.arange(len(self))

    def anchors(self, indices: Ints) -> NDArray[Any]:
        return self.items[indices]

    def names_of(self, indices: Ints) -> NDArray[Any]:
        return indices if self.names is None else self.names[indices]

    def describe(self, index: int) -> str:
        return f"item {index}" if self.names is None else repr(self.names[index])

    def subset(self, indices: Ints) -> Self:
        """Some of the items, to be measured against anchors."""
        part = copy(self)
        part.items, part.names = self.items[indices], None if self.names is None else self.names[indices]
        return part

    def blocks(self) -> Iterator[slice]:
        return (slice(start, start + self.block_size) for start in range(0, len(self), self.block_size))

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
