"""Rows of numbers: vectors under SciPy's metrics, or dissimilarities that the user has computed."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist, pdist, squareform

from certiclust.core.arrays import Floats, Ints
from certiclust.core.errors import InputError
from certiclust.core.jit import kernel
from certiclust.core.validation import check_points
from certiclust.dsom.arrays import Table, read_only
from certiclust.dsom.spaces.base import Space, row_names
from certiclust.dsom.spaces.matrix import MatrixFacts, check_matrix

_SCIKIT_LEARN_NAMES = {"manhattan": "cityblock", "l1": "cityblock", "l2": "euclidean"}
_DEGENERATE_ROWS: dict[str, tuple[float, Callable[[Floats], Any]]] = {
    "all its values are 0": (0.0, lambda rows: ~rows.any(axis=1)),
    "all its values are equal": (1.0, lambda rows: np.ptp(rows, axis=1) == 0),
    "it has a negative value": (-1.0, lambda rows: rows.min(axis=1) < 0),
}


class Vectors(Space):
    def __init__(self, X: Any, metric: str, params: Mapping[str, Any]) -> None:
        self.items, self.names = check_points(X), row_names(X)
        self.metric = _SCIKIT_LEARN_NAMES.get(metric.lower(), metric.lower())
        self.params = _with_estimates(self.items, self.metric, params)
        self.has_means = self.metric == "euclidean" and not params
        self.reader = partial(Vectors, metric=self.metric, params=self.params)
        try:
            self._measure(self.items[:1], self.items[:1])
        except (TypeError, ValueError) as error:
            raise InputError(
                f"SciPy cannot measure rows of numbers by metric={metric!r} with metric_params={dict(params)}: "
                "name a metric of scipy.spatial.distance.cdist, such as 'euclidean', 'cityblock' or 'cosine'"
            ) from error
        self._refuse_undefined_rows()

    def _refuse_undefined_rows(self) -> None:
        """Try the metric on one row of each kind, as rounding can hide its division by zero on the user's own rows."""
        for cause, (value, is_such) in _DEGENERATE_ROWS.items():
            probe = np.full_like(self.items[:1], value)
            if not np.isfinite(self._measure(probe, probe)).all() and (rows := is_such(self.items)).any():
                raise InputError(
                    f"the metric {self.metric!r} is undefined for {self.describe(int(rows.argmax()))}, as {cause}: "
                    "leave that row out, or choose another metric"
                )

    def first_twins(self) -> Ints:
        as_bytes = self.items.view(f"V{self.items.itemsize * self.items.shape[1]}").ravel()
        _, first, inverse = np.unique(as_bytes, return_index=True, return_inverse=True)
        return first[inverse]

    def _measure(self, anchors: NDArray[Any], items: NDArray[Any]) -> Table:
        table: Table = cdist(anchors, items, self.metric, **self.params)
        return table

    def square(self, indices: Ints) -> Table:
        table: Table = squareform(pdist(self.items[indices], self.metric, **self.params), checks=False)
        return table


def _with_estimates(points: Floats, metric: str, params: Mapping[str, Any]) -> Mapping[str, Any]:
    """Fix the scales that SciPy would otherwise estimate afresh from each block of rows that it is given."""
    if metric in ("seuclidean", "se", "s") and "V" not in params:
        variances = points.var(axis=0, ddof=1)
        return {**params, "V": np.where(variances > 0, variances, 1.0)}
    if metric in ("mahalanobis", "mahal", "mah") and "VI" not in params:
        deviations = np.where(np.ptp(points, axis=0) > 0, points.std(axis=0), 1.0)
        inverse = np.linalg.pinv(np.atleast_2d(np.cov((points / deviations).T)), hermitian=True)
        return {**params, "VI": inverse / np.outer(deviations, deviations)}
    return params


class Precomputed(Space):
    """An item is its row of dissimilarities to the training items, and an anchor is a column number."""

    _facts: MatrixFacts

    def __init__(self, rows: Table, names: NDArray[Any] | None = None) -> None:
        self.items, self.names = rows, names
        self.reader = partial(Precomputed.against, n_columns=len(rows))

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
