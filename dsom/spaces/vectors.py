"""Rows of numbers under SciPy's metrics."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist, pdist, squareform

from certiclust.core.arrays import Floats, Ints
from certiclust.core.errors import InputError
from certiclust.core.validation import check_points
from certiclust.dsom.arrays import Table
from certiclust.dsom.spaces.base import Space, row_names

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

    def reader(self) -> Callable[[Any], Space]:
        return partial(Vectors, metric=self.metric, params=self.params)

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
