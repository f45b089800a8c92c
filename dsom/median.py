"""The dissimilarity (median) SOM of Rossi, "Model collisions in the dissimilarity SOM": prototypes are items."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from certiclust.core.arrays import Floats, Ints
from certiclust.dsom.arrays import Reals
from certiclust.dsom.collisions import Treatment, count_collisions
from certiclust.dsom.grid import Grid
from certiclust.dsom.matching import Lots, best_units, mix
from certiclust.dsom.sample import Sample
from certiclust.dsom.spaces import Space
from certiclust.dsom.training import Codebook, Learner, Matches, Placement
from certiclust.dsom.tuning import NEGLIGIBLE_INFLUENCE, NOISE


class MatchingRule(NamedTuple):
    """How an item finds its best matching unit. The ties that a rule leaves are decided by lot."""

    smooths: bool = False
    """Compare sums over the neighbourhood (equation 3) in place of single prototypes (equation 1)."""
    fair: bool = False
    """Take means, since sums favour the units at the border, and keep each prototype in its own unit."""
    grows: bool = False
    """Break ties by a growing neighbourhood."""

    def weights(self, influence: Floats) -> Floats:
        return influence / influence.sum(axis=1, keepdims=True) if self.fair else influence


MATCHING_RULES = {
    "mean": MatchingRule(smooths=True, fair=True),
    "ecgr": MatchingRule(smooths=True),
    "ks": MatchingRule(grows=True),
    "r": MatchingRule(),
}


class MedianLearner(Learner):
    squared = False

    def __init__(
        self, sample: Sample, grid: Grid, rng: Generator, rule: MatchingRule, treat: Treatment, budget: int | None
    ) -> None:
        super().__init__(sample, grid, rng)
        self.rule, self.treat, self.budget = rule, treat, budget
        self.costs: Reals = np.empty_like(self.sums.values)
        """Each candidate's sum of dissimilarities to the items, weighted by each unit's neighbourhood (equation 5)."""
        self._scores = np.empty_like(self.costs)

    def step(self, influence: Floats) -> Matches:
        np.matmul(influence.astype(self.costs.dtype), self.sums.values, out=self.costs)
        self._prototypes, self._influence = self.treat(self.costs, self.rng, self.budget), influence
        return self.match(self._prototypes, influence)._replace(collisions=count_collisions(self._prototypes))

    def _best_units(self, prototypes: Ints, rows: Reals, influence: Floats) -> Ints:
        if self.rule.smooths:
            rows = np.matmul(self.rule.weights(influence).astype(rows.dtype), rows, out=self._scores)
        if self.rule.fair:
            rows[np.arange(len(rows)), prototypes] = -np.inf
        return best_units(rows, self.lots, self.grid if self.rule.grows else None)

    def finish(self) -> Codebook:
        chosen = self._prototypes
        between = self.sample.table[np.ix_(chosen, chosen)].astype(np.float64)
        weights = self.rule.weights(np.where(self._influence < NEGLIGIBLE_INFLUENCE, 0.0, self._influence))
        seed = int(self.rng.integers(2**63))
        return MedianCodebook(self.grid, chosen, chosen, between, seed, self.rule, weights, NOISE * self.sample.typical)


@dataclass(frozen=True, eq=False)
class MedianCodebook(Codebook):
    rule: MatchingRule
    weights: Floats
    noise: float
    """An item this close to a prototype is that prototype."""

    def _measure(self, space: Space, anchors: NDArray[Any], block: slice) -> Floats:
        return space.distances(anchors, block).astype(np.float64)

    def _match(self, measured: Floats, lots: Lots) -> Placement:
        scores = mix(self.weights, measured) if self.rule.smooths else measured
        if self.rule.fair:
            own = measured <= self.noise
            scores[own] = measured[own] - 2 * self.noise
        return Placement(best_units(scores, lots, self.grid if self.rule.grows else None), measured)
