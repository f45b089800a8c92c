"""What the two map estimators share: scikit-learn's conventions around sampling, training and placing."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from certiclust.core.arrays import Floats, Ints
from certiclust.core.errors import InputError
from certiclust.core.validation import check_choice, check_integer, check_seed, check_weights
from certiclust.dsom.collisions import count_collisions
from certiclust.dsom.grid import Grid, super_clusters, u_matrix
from certiclust.dsom.quality import Quality, compare_ranks, topographic_faults
from certiclust.dsom.sample import Sample, draw_sample
from certiclust.dsom.spaces import Metric, Space, as_space
from certiclust.dsom.spaces.tables import Precomputed, Vectors
from certiclust.dsom.training import STARTS, Epoch, Learner, Placement, schedule
from certiclust.dsom.tuning import EPOCHS, MAX_SAMPLES, MAX_TRAINING_ITEMS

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
