"""The two maps, in scikit-learn's manner."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from certiclust.core.errors import InputError
from certiclust.core.validation import check_choice, check_integer
from certiclust.dsom.arrays import Reals
from certiclust.dsom.collisions import TREATMENTS
from certiclust.dsom.estimator import MapEstimator, NewLearner
from certiclust.dsom.median import MATCHING_RULES, MedianLearner
from certiclust.dsom.relational import RelationalLearner
from certiclust.dsom.tuning import MEDIAN_WIDTHS, RELATIONAL_WIDTHS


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
    collisions : str, default="exact"
        How prototypes are kept distinct: "exact", "branch_and_bound", "random_greedy", "greedy", or not at all,
        "allowed". "scipy", "networkx" and "highs" are exact too, and slower.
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
    collisions: str = "exact"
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
            treat=TREATMENTS[check_choice(self.collisions, "collisions", TREATMENTS)],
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
