"""The scikit-learn face of `solve`."""

import warnings
from copy import copy
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, issparse
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from certiclust._solve import solve
from certiclust._text import progress_text
from certiclust.bnb.options import COUNT, SWITCH, Domain, Options, check_options, is_number, one_of, option
from certiclust.core.arrays import Floats, Ints
from certiclust.core.clustering import cost_of, nearest_center
from certiclust.core.errors import FewDistinctPointsWarning, InputError
from certiclust.core.result import Progress, Status
from certiclust.core.validation import check_cluster_count, check_data, check_points, check_seed, check_weights

_DENSE_VALUES = 1_000_000  # Of sparse input, at a time.
_LEVEL = Domain("a number of at least 0", lambda v: isinstance(v, bool | np.bool_) or is_number(v, 0))
_STARTS = Domain(f"'auto' or {COUNT.wording}", lambda v: v == "auto" or COUNT.contains(v))
_INIT = Domain("'k-means++', 'random' or centres", lambda v: not isinstance(v, str) or v in ("k-means++", "random"))


class _FewClustersWarning(FewDistinctPointsWarning, ConvergenceWarning):  # type: ignore[misc]
    """Filters for either catch it. The public class cannot be both, or `solve` would have to import scikit-learn."""


@dataclass(kw_only=True, eq=False, repr=False)
class GlobalKMeans(Options, ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """K-means clustering with a proof of how close it is to the best possible.

    It takes the arguments of scikit-learn's `KMeans` and the options of `certiclust.solve`. If a run ends before the
    gap is proved, `fit` keeps the best clustering and warns with a `ConvergenceWarning`. After Ctrl-C it keeps it too,
    and raises KeyboardInterrupt so that a grid search stops. Clones share the `executor`, and pickles leave it out.

    Parameters
    ----------
    n_clusters : int, default=8
    init : array-like, callable, "k-means++" or "random", optional
        Centres to start from, or a function of `(X, n_clusters, random_state)` for them. The strings have no effect.
    verbose : int, default=0
        If not 0, print the cost and the bound as they change.
    n_init, max_iter, tol, algorithm, copy_x
        As in `KMeans`, but without effect: `gap` and the limits end the search, and X is never changed.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        In the order of `Result.labels`, and in double precision for any input.
    labels_, inertia_, n_features_in_, feature_names_in_
        As in `KMeans`. Outliers have the label -1, and add nothing to the inertia.
    lower_bound_, gap_, status_, breaks_
        As in `Result`. No clustering has less inertia than `lower_bound_`.
    n_iter_ : int
        The number of search nodes, and at least 1.
    result_ : Result
        All that `solve` returned, with the history of the run.

    Examples
    --------
    >>> model = GlobalKMeans(n_clusters=2).fit([[0, 0], [0, 1], [4, 0], [4, 1]])
    >>> model.labels_.tolist(), model.inertia_, str(model.status_)
    ([0, 0, 1, 1], 1.0, 'optimal')
    """

    n_clusters: int = field(default=8, kw_only=False, metadata={"domain": COUNT})
    init: Any = option(None, _INIT)  # noqa: RUF009
    n_init: int | str = option("auto", _STARTS)
    max_iter: int = option(300, COUNT)
    tol: float = option(1e-4, _LEVEL)
    verbose: int = option(0, _LEVEL)
    copy_x: bool = option(True, SWITCH)
    algorithm: str = option("lloyd", one_of("lloyd", "elkan"))

    def __post_init__(self) -> None:
        """scikit-learn's estimators check their parameters in `fit`."""

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the best clustering of X, of shape (n_samples, n_features). y is ignored."""
        check_options(vars(self), fields(self))
        validate_data(self, X, accept_sparse="csr", dtype=None, ensure_all_finite=False)
        points, weights = check_data(X, sample_weight, self.n_clusters)
        k = check_cluster_count(self.n_clusters, len(points), "n_clusters")
        init = None if isinstance(self.init, str) else self.init
        if callable(init):
            init = init(points, k, random_state=np.random.RandomState(check_seed(self.random_state) % 2**32))
        stopped_by_callback = False

        def callback(progress: Progress) -> bool:
            nonlocal stopped_by_callback
            if self.verbose:
                print(progress_text(progress))
            stopped_by_callback |= self.callback is not None and bool(self.callback(progress))
            return stopped_by_callback

        options = {own.name: getattr(self, own.name) for own in fields(Options)}
        options.update(init=init, callback=callback)
        with warnings.catch_warnings():  # The warning below replaces this one.
            warnings.filterwarnings("ignore", "there are fewer distinct points", FewDistinctPointsWarning)
            result = solve(points, k, weights, **options)

        self.result_ = result
        self.cluster_centers_ = result.centers
        self.labels_ = result.labels
        self.inertia_ = result.objective
        self.lower_bound_ = result.lower_bound
        self.gap_ = result.gap
        self.status_ = result.status
        self.breaks_ = result.breaks
        self.n_iter_ = max(1, result.nodes)
        self._n_features_out = k

        if result.status == Status.INTERRUPTED and not stopped_by_callback:
            raise KeyboardInterrupt
        if (found := np.count_nonzero(np.bincount(result.labels[result.labels >= 0]))) < k:
            message = f"Number of distinct clusters ({found}) found smaller than n_clusters ({k})."
            cause = "duplicate points in X" if result.rules is None else "the rules"
            warnings.warn(f"{message} Possibly due to {cause}.", _FewClustersWarning, stacklevel=2)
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
        """The nearest centre of each row. Rules bind only the rows that were fitted, so `labels_` may differ."""
        points, centers = self._points_and_centers(X)
        return _squared_distances(points, centers).argmin(1) if issparse(points) else nearest_center(points, centers)

    def transform(self, X: ArrayLike) -> Any:
        """The distance from each row to each centre, of shape (n_samples, n_clusters)."""
        points, centers = self._points_and_centers(X)
        distances = np.sqrt(_squared_distances(points, centers)) if issparse(points) else cdist(points, centers)
        given: Any = X if issparse(X) else np.asarray(X)
        return distances.astype(np.float32) if given.dtype == np.float32 else distances

    def score(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the weighted sum of squared distances from the rows to their nearest centres."""
        points, centers = self._points_and_centers(X)
        weights = check_weights(sample_weight, points.shape[0])
        if issparse(points):
            return -float(weights @ _squared_distances(points, centers).min(axis=1))
        return -cost_of(points, weights, nearest_center(points, centers), centers)

    def _points_and_centers(self, X: ArrayLike) -> tuple[Any, Floats]:
        """The centres may have been set by hand. Sparse rows stay sparse."""
        check_is_fitted(self, "cluster_centers_")
        centers = check_points(self.cluster_centers_, "cluster_centers_", k=1)
        rows = validate_data(self, X, reset=False, accept_sparse="csr", dtype=None, ensure_all_finite=issparse(X))
        if rows.shape[1] != centers.shape[1]:
            raise InputError(f"X has {rows.shape[1]} columns, and cluster_centers_ has {centers.shape[1]}")
        return csr_array(rows, dtype=np.float64) if issparse(X) else check_data(X)[0], centers

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.sparse = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "executor": None}

    def __sklearn_clone__(self) -> Any:
        """An executor cannot be copied, as scikit-learn would do with any other parameter."""
        return BaseEstimator.__sklearn_clone__(copy(self)).set_params(executor=self.executor)


def _squared_distances(rows: csr_array, centers: Floats) -> Floats:
    """Expanding the square skips the zeros. Rows in which that cancels four digits or more are done again, dense."""
    norms = rows.multiply(rows).sum(axis=1)[:, None] + np.square(centers).sum(axis=1)
    distances: Floats = norms - 2 * (rows @ centers.T)
    inexact = np.flatnonzero(~(distances >= 1e-4 * norms).all(axis=1))
    for batch in np.array_split(inexact, 1 + len(inexact) * rows.shape[1] // _DENSE_VALUES):
        distances[batch] = cdist(rows[batch].toarray(), centers, "sqeuclidean")
    return distances
