"""The two maps, in scikit-learn's manner: its conventions around sampling, training and placing."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from certiclust.core.arrays import Floats, Ints
from certiclust.core.errors import InputError
from certiclust.core.validation import check_choice, check_integer, check_seed, check_weights
from certiclust.dsom.arrays import Reals
from certiclust.dsom.collisions import count_collisions, treatment_for
from certiclust.dsom.grid import Grid, super_clusters, u_matrix
from certiclust.dsom.learners import MATCHING_RULES, MedianLearner, RelationalLearner
from certiclust.dsom.quality import Quality, compare_ranks, topographic_faults
from certiclust.dsom.sample import Sample, draw_sample
from certiclust.dsom.spaces import Metric, Space, as_space
from certiclust.dsom.spaces.tables import Precomputed, Vectors
from certiclust.dsom.training import STARTS, Epoch, Learner, Placement, schedule
from certiclust.dsom.tuning import EPOCHS, MAX_SAMPLES, MAX_TRAINING_ITEMS, MEDIAN_WIDTHS, RELATIONAL_WIDTHS

NewLearner = Callable[[Sample, Grid, np.random.Generator], Learner]


@dataclass(eq=False, repr=False)
class MapEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """`certiclust.DissimilaritySOM` documents the parameters and the attributes."""

    shape: tuple[int, int] = (10, 10)
    metric: Metric = "precomputed"
    _: KW_ONLY
    metric_params: Mapping[str, Any] | None = None
    topology: str = "hexagonal"
    sigma: float | tuple[float, float] | None = None
    n_epochs: int = EPOCHS
    init: str = "mds"
    max_samples: int | None = MAX_SAMPLES
    callback: Callable[[Epoch], bool | None] | None = None
    n_jobs: int | None = None
    random_state: Any = 0
    _default_widths: ClassVar[tuple[float, float]]

    def _learner(self) -> NewLearner:
        """Check the parameters of this kind of map, and return what makes its learner."""
        raise NotImplementedError

    def fit(self, X: Any, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Train the map on the items X, and place them on it. y is ignored."""
        space, weights, learner, epochs = self._begin(X, sample_weight)
        history = []
        for epoch in epochs:
            history.append(epoch)
            if self.callback is not None and self.callback(epoch):
                break
        sample, codebook = learner.sample, learner.finish()
        anchors = codebook.anchors(space, sample)
        if sample.stand_ins is None or space.has_means:
            labels, errors = _collect(codebook.place(space, anchors))
        else:  # Every dissimilarity is in the table already.
            placed = _collect(codebook.place(Precomputed(sample.table.T), codebook.members))
            labels, errors = placed[0][sample.stand_ins], placed[1][sample.stand_ins]

        self._note_columns(X, space, reset=True)
        self._codebook, self._anchors, self._read = codebook, anchors, space.reader
        self._n_features_out = len(codebook.grid)
        self.grid_ = codebook.grid
        self.labels_ = labels
        self.prototype_indices_ = chosen = sample.indices[codebook.prototypes]
        self.prototype_names_ = chosen if space.names is None else space.names[chosen]
        self.hits_ = np.bincount(labels, weights, len(codebook.grid))
        self.inertia_ = float(weights @ errors)
        self.collisions_ = count_collisions(codebook.prototypes)
        self.unit_dissimilarities_ = codebook.between_units
        self.u_matrix_ = u_matrix(codebook.between_units, codebook.grid)
        self.history_ = history
        self.n_iter_ = len(history)
        return self

    def fit_predict(self, X: Any, y: None = None, sample_weight: ArrayLike | None = None) -> Ints:
        """Fit, and return the unit of each item."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def predict(self, X: Any) -> Ints:
        """The unit of each item. With a precomputed metric, a row holds the dissimilarities to the fitted items."""
        return _collect(self._place(self._space(X)))[0]

    def transform(self, X: Any) -> Any:
        """The dissimilarity of each item to each unit, of shape (n_items, n_units)."""
        return np.vstack([placement.dissimilarities.T for placement in self._place(self._space(X))])

    def score(self, X: Any, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the weighted sum of the items' dissimilarities to their units."""
        errors = _collect(self._place(self._space(X)))[1]
        return -float(check_weights(sample_weight, len(errors)) @ errors)

    def quality(self, X: Any, *, k_max: int | None = None, max_samples: int | None = MAX_SAMPLES) -> Quality:
        """Measure how well the map shows the items X: those that were fitted or, with a metric, any others.

        Trustworthiness and continuity are averaged over 1 to `k_max` neighbours, by default as many as are expected
        within two steps of a unit. Of more than `max_samples` items, a fixed random choice is measured.
        """
        space = self._space(X)
        size = len(space) if max_samples is None else min(len(space), check_integer(max_samples, "max_samples"))
        if size > MAX_TRAINING_ITEMS:
            raise InputError(f"ranking {size:,} items is above the limit of {MAX_TRAINING_ITEMS:,}: lower max_samples")
        chosen = np.sort(np.random.default_rng(self._codebook.seed).permutation(len(space))[:size])
        table = space.square(chosen)
        placements = list(self._place(space.subset(chosen) if size < len(space) else space))
        labels, errors = _collect(placements)
        ranks = compare_ranks(table.T if table.flags.f_contiguous else table, labels, self.grid_, k_max)
        faults = np.concatenate([topographic_faults(placement, self.grid_) for placement in placements])
        means = float(errors.mean()), float(faults.mean())
        return Quality(ranks.trustworthiness, ranks.continuity, *means, self.collisions_, size, ranks)

    def super_clusters(self, n_clusters: int) -> Ints:
        """Group the units into connected regions. `super_clusters(k)[labels_]` gives the region of each item."""
        check_is_fitted(self, "labels_")
        if check_integer(n_clusters, "n_clusters") > len(self.grid_):
            raise InputError(f"{n_clusters} super-clusters are more than the {len(self.grid_)} units: ask for fewer")
        return super_clusters(self.unit_dissimilarities_, self.hits_.astype(float), self.grid_, n_clusters)

    def _begin(self, X: Any, sample_weight: ArrayLike | None) -> tuple[Space, Floats, Learner, Iterator[Epoch]]:
        """Validate everything, the cheap things first, and set up a run that has not started yet."""
        grid, new_learner = Grid.checked(self.shape, self.topology), self._learner()
        start, rng = check_choice(self.init, "init", STARTS), np.random.default_rng(check_seed(self.random_state))
        widths = schedule(self.sigma, self.n_epochs, grid, start, self._default_widths)
        limit = None if self.max_samples is None else check_integer(self.max_samples, "max_samples", least=len(grid))
        if self.callback is not None and not callable(self.callback):
            raise InputError(f"callback must be a function of one epoch, not {self.callback!r}")
        workers = -1 if self.n_jobs in (None, -1) else check_integer(self.n_jobs, "n_jobs")  # -1 is all cores.
        space = as_space(X, self.metric, self.metric_params, workers)
        weights = check_weights(sample_weight, len(space))
        learner = new_learner(draw_sample(space, weights, grid, limit, rng), grid, rng)
        return space, weights, learner, learner.train(start, widths)

    def _space(self, X: Any) -> Space:
        check_is_fitted(self, "labels_")
        space = self._read(X)
        self._note_columns(X, space, reset=False)
        return space

    def _place(self, space: Space) -> Iterator[Placement]:
        return self._codebook.place(space, self._anchors)

    def _note_columns(self, X: Any, space: Space, reset: bool) -> None:
        """Record or check the number and the names of a table's columns. Strings and graphs have none."""
        if isinstance(space, Vectors | Precomputed):
            validate_data(self, X if hasattr(X, "columns") else space.items, reset=reset, skip_check_array=True)
        elif reset:
            for name in ("n_features_in_", "feature_names_in_"):
                self.__dict__.pop(name, None)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags


def _collect(placements: Iterable[Placement]) -> tuple[Ints, Floats]:
    """The unit of each item, and its dissimilarity to that unit."""
    labels, errors = zip(*((placement.labels, placement.errors) for placement in placements), strict=True)
    return np.concatenate(labels), np.concatenate(errors)


@dataclass(kw_only=True, eq=False, repr=False)
class DissimilaritySOM(MapEstimator):
    """A self-organising map whose prototypes are items, no two of them the same: the batch median SOM.

    Placing an item takes one dissimilarity for each unit. `RelationalSOM` keeps neighbours together better.

    Parameters
    ----------
    shape : (int, int), default=(10, 10)
        Rows and columns. Units are numbered row by row.
    metric : str or callable, default="precomputed"
        With "precomputed", X is a square or condensed matrix of plain (not squared) dissimilarities, or a networkx
        graph. For rows of numbers, name a metric of `scipy.spatial.distance.cdist`. For strings, name an edit
        distance such as "levenshtein" or "normalized_levenshtein". For anything else, pass a function of two items.
    metric_params : dict, optional
        Arguments of the metric. Paths in a graph count edges, unless `{"weight": name}` names their lengths.
    topology : {"hexagonal", "rectangular"}, default="hexagonal"
    matching : {"mean", "ecgr", "ks", "r"}, default="mean"
        The rule for the best matching unit. The last three are those of Rossi's paper. "mean" is "ecgr" with
        weights that sum to 1, and with each prototype kept in its own unit.
    collisions : str or callable, default="exact"
        How prototypes are kept distinct: "exact", "branch_and_bound", "random_greedy", "greedy", or not at all,
        "allowed". "scipy", "networkx" and "highs" are exact too, and slower. A function gets the costs, with a row
        for each unit and a column for each candidate, and returns the column of each unit.
    budget : int, optional
        The branches that "branch_and_bound" explores in an epoch. By default one for each training item.
    sigma : float or (float, float), optional
        The width of the Gaussian neighbourhood, in steps on the grid: in the last epoch, or in the first and the
        last. By default it falls from a fifth of the longer side (half, after a random start) to 0.7, or to less
        on a small map.
    n_epochs : int, default=30
    init : {"mds", "random"}, default="mds"
        Start from the items' two main axes, or from random prototypes.
    max_samples : int or None, default=5000
        Train on at most so many distinct items, drawn by weight, and place the others on the finished map.
    callback : callable, optional
        Gets each `Epoch`, and ends the training by returning True.
    n_jobs : int, optional
        Threads for edit distances. By default all cores. It changes no result.
    random_state : int, RandomState, Generator or None, default=0

    Attributes
    ----------
    labels_ : ndarray of shape (n_items,)
        The unit of each item.
    prototype_indices_, prototype_names_ : ndarray of shape (n_units,)
        The prototype of each unit: its place in X, and the string, node or index label that stands there.
    hits_ : ndarray of shape (n_units,)
        The total weight of each unit's items.
    inertia_ : float
        The weighted sum of the items' dissimilarities to their units.
    collisions_ : int
        The number of units, less the number of distinct prototypes.
    unit_dissimilarities_ : ndarray of shape (n_units, n_units)
    u_matrix_ : ndarray of shape (n_units,)
        The mean dissimilarity of each unit to its neighbours.
    grid_ : Grid
    history_ : list of Epoch
    n_iter_ : int

    Examples
    --------
    >>> som = DissimilaritySOM((1, 2), "levenshtein").fit(["cat", "bat", "hat", "dog", "fog", "log"])
    >>> som.labels_.tolist(), som.predict(["mat"]).tolist(), som.inertia_
    ([0, 0, 0, 1, 1, 1], [0], 4.0)
    """

    matching: str = "mean"
    collisions: str | Callable[[Reals], ArrayLike] = "exact"
    budget: int | None = None
    _default_widths = MEDIAN_WIDTHS

    def cost_matrices(self, X: Any, sample_weight: ArrayLike | None = None) -> Iterator[Reals]:
        """Train as `fit` does, but keep nothing, and yield the costs from which each epoch chooses its prototypes.

        An instance has a row for each unit, and a column for each training item in the order of X: the distinct
        items with weight, or a sample of them. See `models.prototypes` and `dsom.compare_treatments`.
        """
        _, _, learner, epochs = self._begin(X, sample_weight)
        return (cast(MedianLearner, learner).costs.copy() for _ in epochs)

    def _learner(self) -> NewLearner:
        return partial(
            MedianLearner,
            rule=MATCHING_RULES[check_choice(self.matching, "matching", MATCHING_RULES)],
            treat=treatment_for(self.collisions),
            budget=None if self.budget is None else min(check_integer(self.budget, "budget"), 2**62),
        )


@dataclass(kw_only=True, eq=False, repr=False)
class RelationalSOM(MapEstimator):
    """A self-organising map whose prototypes are weighted means of the items: the batch relational SOM.

    It takes plain dissimilarities and squares them itself, so Euclidean distances give the ordinary batch SOM.
    Each unit is named by a distinct exemplar, the most central of its items, in `prototype_indices_` and
    `prototype_names_`. Placing an item takes its dissimilarity to every training item, except for Euclidean vectors.

    Parameters
    ----------
    balance : bool, default=True
        Give crowded units a handicap, so that the items spread over the whole map. With False, each item goes to
        its nearest prototype, and gaps in the data show as empty units.
    sigma : float or (float, float), optional
        By default it falls from half the longer side to 2.4, or to less on a map below 100 units. A smaller last
        width brings out local detail, at some cost to the overall order.
    shape, metric, metric_params, topology, n_epochs, init, max_samples, callback, n_jobs, random_state
        As in `DissimilaritySOM`, and so are the attributes.
    """

    balance: bool = True
    _default_widths = RELATIONAL_WIDTHS

    def _learner(self) -> NewLearner:
        if not isinstance(self.balance, bool | np.bool_):
            raise InputError(f"balance must be True or False, not {self.balance!r}")
        return partial(RelationalLearner, balance=self.balance)
