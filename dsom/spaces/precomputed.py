"""Dissimilarities that the user has computed: a square or condensed matrix, or rows against the training items."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import squareform

from certiclust.core.arrays import Ints
from certiclust.core.errors import InputError
from certiclust.core.jit import kernel
from certiclust.core.validation import check_points
from certiclust.dsom.arrays import Table, read_only
from certiclust.dsom.spaces.base import Space, row_names
from certiclust.dsom.spaces.matrix import MatrixFacts, check_matrix


class Precomputed(Space):
    """An item is its row of dissimilarities to the training items, and an anchor is a column number."""

    _facts: MatrixFacts

    def __init__(self, rows: Table, names: NDArray[Any] | None = None) -> None:
        self.items, self.names = rows, names

    @classmethod
    def of_matrix(cls, X: Any) -> Self:
        table = _as_table(X)
        if table.ndim == 1:
            table = _unfold(table)
        if table.shape[0] != table.shape[1]:
            raise InputError(
                f"a precomputed matrix must be square, but X has shape {table.shape}: "
                "if its rows are vectors, pass a metric such as metric='euclidean'"
            )
        space = cls(table if table.flags.f_contiguous else np.ascontiguousarray(table), row_names(X))
        space._facts = check_matrix(space.items, space.describe)
        if space._facts.exactly_symmetric and space.items.flags.c_contiguous:
            space.items = space.items.T  # The same values, but now those of one anchor lie together.
        return space

    @classmethod
    def against(cls, X: Any, n_columns: int) -> Self:
        table = _as_table(X)
        if table.ndim == 1 and len(table) == n_columns * (n_columns - 1) // 2:
            table = _unfold(table)
        if table.ndim == 1 or table.shape[1] != n_columns:
            raise InputError(
                f"X has shape {table.shape}: pass a row for each item, "
                f"with its dissimilarities to the {n_columns} items that the map was fitted on"
            )
        return cls(table, row_names(X))

    def reader(self) -> Callable[[Any], Space]:
        return partial(Precomputed.against, n_columns=len(self))

    def first_twins(self) -> Ints:
        return self._facts.first_twins

    def anchors(self, indices: Ints) -> NDArray[Any]:
        return indices

    def tabulate(self, indices: Ints) -> tuple[Table, MatrixFacts]:
        """The whole matrix has been checked, and its twins are known."""
        return np.ascontiguousarray(self.square(indices)), self._facts._replace(first_twins=np.arange(len(indices)))

    def square(self, indices: Ints) -> Table:
        if self.items.shape[0] != self.items.shape[1]:
            raise InputError("the dissimilarities among these items are unknown: pass the matrix that was fitted")
        if len(indices) == len(self):
            return self.items.T
        table, by_columns = np.empty((len(indices), len(indices)), self.items.dtype), self.items.flags.f_contiguous
        _select(read_only(self.items.T if by_columns else np.ascontiguousarray(self.items)), indices, table)
        return table if by_columns else table.T

    def _measure(self, anchors: NDArray[Any], items: NDArray[Any]) -> Table:
        return items.T[anchors] if self.items.flags.f_contiguous else items.take(anchors, axis=1).T


def _as_table(X: Any) -> Table:
    """Leave arrays of the kernels' types as they are: they may fill most of the memory."""
    plain = isinstance(X, np.ndarray) and not np.ma.isMaskedArray(X)
    table = np.asarray(X) if plain or hasattr(X, "iloc") else None
    if table is None or table.dtype.kind not in "biuf" or table.ndim > 2 or table.ndim == 0 or table.size == 0:
        rows = check_points(X)
        return rows if np.ndim(X) == 2 else rows[:, 0]
    for dtype in (np.uint8, np.float32):
        if np.can_cast(table.dtype, dtype):
            return table.astype(dtype, copy=False)
    return table.astype(np.float64, copy=False)


def _unfold(condensed: Table) -> Table:
    n = (1 + math.isqrt(1 + 8 * len(condensed))) // 2
    if n * (n - 1) // 2 != len(condensed):
        raise InputError(
            f"X has {len(condensed)} values, which is not the n(n-1)/2 of a condensed matrix: "
            "if they are measurements, pass a metric such as metric='euclidean'"
        )
    table: Table = squareform(condensed, checks=False)
    return table


@kernel
def _select(table: Table, indices: Ints, out: Table) -> None:
    for i in range(len(indices)):
        row = table[indices[i]]
        for j in range(len(indices)):
            out[i, j] = row[np.uint64(indices[j])]
