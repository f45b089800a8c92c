"""The scikit-learn face of `solve`."""

import warnings
from collections.abc import Callable
from concurrent.futures import Executor
from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from certiclust._solve import solve
from certiclust.core.arrays import Floats, Ints
from certiclust.core.clustering import cost_of, nearest_center
from certiclust.core.errors import InputError
from certiclust.core.result import Progress, Status
from certiclust.core.validation import check_cluster_count, check_points, check_weights


class _WrongTypeError(InputError, TypeError):
    """scikit-learn expects a TypeError for a cell that is neither a number nor text."""


class GlobalKMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """K-means clustering with a proof of how close it is to the best possible.

    It stands in for scikit-learn's `KMeans`. The options of `certiclust.solve` take the place of `n_init`,
    `max_iter` and `tol`. If a run ends before the gap is proved, `fit` keeps the best clustering and warns with a
    `ConvergenceWarning`. After Ctrl-C it keeps it too, and raises KeyboardInterrupt so that a grid search stops.

    Parameters
    ----------
    n_clusters : int, default=8
    gap : float, default=1e-4
        Stop once the cost is proved to be within this share of the optimum.
    time_limit : float or None, default=60.0
        Seconds for each call of `fit`.
    node_limit, bound, heuristic, backend, group_size, grouping, n_jobs, init, callback, keep_tree, random_state
        As in `certiclust.solve`.
    executor : concurrent.futures.Executor, optional
        As in `certiclust.solve`. Clones share it. Pickles leave it out, which changes no answer.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        In lexicographic order, and in double precision for any input.
    labels_ : ndarray of shape (n_samples,)
    inertia_ : float
        The weighted sum of squared distances from the rows to their centres.
    lower_bound_ : float
        No clustering has less inertia.
    gap_ : float
        `(inertia_ - lower_bound_) / inertia_`.
    status_ : Status
        Why the run ended: "optimal" if the gap was proved.
    breaks_ : ndarray of shape (n_clusters + 1,) or None
        For data with one column: its least value, then the greatest value of each cluster.
    n_iter_ : int
        The number of search nodes.
    result_ : Result
        All that `solve` returned, with the history of the run.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if the columns of X have names.

    Examples
    --------
    >>> model = GlobalKMeans(n_clusters=2).fit([[0, 0], [0, 1], [4, 0], [4, 1]])
    >>> model.labels_.tolist(), model.inertia_, str(model.status_)
    ([0, 0, 1, 1], 1.0, 'optimal')
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        gap: float = 1e-4,
        time_limit: float | None = 60.0,
        node_limit: int | None = None,
        bound: str = "auto",
        heuristic: str = "auto",
        backend: str = "compiled",
        group_size: int | None = None,
        grouping: str = "fixed",
        n_jobs: int | None = None,
        init: ArrayLike | None = None,
        executor: Executor | None = None,
        callback: Callable[[Progress], bool | None] | None = None,
        keep_tree: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.gap = gap
        self.time_limit = time_limit
        self.node_limit = node_limit
        self.bound = bound
        self.heuristic = heuristic
        self.backend = backend
        self.group_size = group_size
        self.grouping = grouping
        self.n_jobs = n_jobs
        self.init = init
        self.executor = executor
        self.callback = callback
        self.keep_tree = keep_tree
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the best clustering of X, of shape (n_samples, n_features). y is ignored."""
        points = self._check_points(X, reset=True)
        options = self.get_params(deep=False)
        k = check_cluster_count(options.pop("n_clusters"), len(points), "n_clusters")
        stopped_by_callback = False

        def callback(progress: Progress) -> bool:
            nonlocal stopped_by_callback
            stopped_by_callback |= bool(options["callback"](progress))
            return stopped_by_callback

        watched = {"callback": callback} if callable(self.callback) else {}
        result = solve(points, k, sample_weight=sample_weight, **options | watched)

        self.result_ = result
        self.cluster_centers_ = result.centers
        self.labels_ = result.labels
        self.inertia_ = result.objective
        self.lower_bound_ = result.lower_bound
        self.gap_ = result.gap
        self.status_ = result.status
        self.breaks_ = result.breaks
        self.n_iter_ = result.nodes
        self._n_features_out = k

        if result.status == Status.INTERRUPTED and not stopped_by_callback:
            raise KeyboardInterrupt
        if result.status != Status.OPTIMAL:
            message = f"The search ended ({result.status}) with a proved gap of {result.gap:.2g}, not {self.gap:g}."
            warnings.warn(f"{message} {result.advice}".strip(), ConvergenceWarning, stacklevel=2)
        return self

    def fit_predict(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Ints:
        """Fit, and return the cluster of each row."""
        labels: Ints = self.fit(X, sample_weight=sample_weight).labels_
        return labels

    def fit_transform(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Any:
        """Fit, and return the distance from each row to each centre."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def predict(self, X: ArrayLike) -> Ints:
        """The nearest centre of each row."""
        check_is_fitted(self, "cluster_centers_")
        return nearest_center(self._check_points(X), self.cluster_centers_)

    def transform(self, X: ArrayLike) -> Any:
        """The distance from each row to each centre, of shape (n_samples, n_clusters)."""
        check_is_fitted(self, "cluster_centers_")
        distances = cdist(self._check_points(X), self.cluster_centers_)
        return distances.astype(np.float32) if np.asarray(X).dtype == np.float32 else distances

    def score(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the weighted sum of squared distances from the rows to their nearest centres."""
        check_is_fitted(self, "cluster_centers_")
        points, centers = self._check_points(X), self.cluster_centers_
        return -cost_of(points, check_weights(sample_weight, len(points)), nearest_center(points, centers), centers)

    def _check_points(self, X: ArrayLike, reset: bool = False) -> Floats:
        """scikit-learn checks the shape and the column names. Our own check names the place of a bad value."""
        validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False)
        try:
            return check_points(X)
        except InputError as error:
            if isinstance(error.__cause__, TypeError):
                raise _WrongTypeError(f"{error} ({error.__cause__})") from None
            raise

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "executor": None}

    def __sklearn_clone__(self) -> Any:
        """An executor cannot be copied, as scikit-learn would do with any other parameter."""
        return BaseEstimator.__sklearn_clone__(copy(self)).set_params(executor=self.executor)
