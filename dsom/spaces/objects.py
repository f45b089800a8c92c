"""Any objects under the user's own function."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from certiclust.core.arrays import Ints
from certiclust.core.errors import InputError
from certiclust.dsom.arrays import Table
from certiclust.dsom.spaces.base import Space, first_equal, row_names

_MEASURED_BOTH_WAYS = 20  # Enough items to expose a function that is not symmetric.


class Objects(Space):
    """The items of a table are its rows."""

    def __init__(self, X: Any, function: Callable[..., float], params: Mapping[str, Any]) -> None:
        self.items, self.function, self.params = as_objects(X), function, params
        self.names = self.items if isinstance(self.items[0], str) else row_names(X)

    def reader(self) -> Callable[[Any], Space]:
        return partial(Objects, function=self.function, params=self.params)

    def first_twins(self) -> Ints:
        try:
            return first_equal(self.items)
        except TypeError:  # Items that cannot be hashed are merged later, by their dissimilarities.
            return super().first_twins()

    def _measure(self, anchors: NDArray[Any], items: NDArray[Any]) -> Table:
        function = partial(self.function, **self.params) if self.params else self.function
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
