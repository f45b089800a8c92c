"""The two kinds of prototype: items, and weighted means of items.

The dissimilarity (median) SOM is that of Rossi, "Model collisions in the dissimilarity SOM". The batch relational SOM
(Hammer and Hasenfuss) never forms its means. With coefficients α that sum to 1, and Q the squared dissimilarities, a
mean's squared distance to item i is (Qα)ᵢ − αᵀQα/2. For Euclidean distances that is exact; for others it can be
negative.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from certiclust.core.arrays import Floats, Ints
from certiclust.dsom import tuning
from certiclust.dsom.arrays import Reals
from certiclust.dsom.collisions import Treatment, assign_exactly, count_collisions
from certiclust.dsom.grid import Grid
from certiclust.dsom.matching import Lots, best_units, mix
from certiclust.dsom.sample import Sample, add_rows
from certiclust.dsom.spaces import Space
from certiclust.dsom.training import Codebook, Learner, Matches, Placement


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
        weights = self.rule.weights(np.where(self._influence < tuning.NEGLIGIBLE_INFLUENCE, 0.0, self._influence))
        seed = int(self.rng.integers(2**63))
        return MedianCodebook(
            self.grid, chosen, chosen, between, seed, self.rule, weights, tuning.NOISE * self.sample.typical
        )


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


class RelationalLearner(Learner):
    squared = True

    def __init__(self, sample: Sample, grid: Grid, rng: np.random.Generator, balance: bool) -> None:
        super().__init__(sample, grid, rng)
        self.balance = balance
        self._handicaps = np.zeros(len(grid))
        self._scores: Reals = np.empty_like(self.sums.values)

    def step(self, influence: Floats) -> Matches:
        labels, weights, scores = self.sums.labels, self.sample.weights, self._scores
        # A unit that no item reaches is the mean of them all.
        influence = np.maximum(influence, tuning.LEAST_INFLUENCE)
        # Item i has the coefficient shares[u, labels[i]] · weights[i] in the prototype of unit u.
        self._shares = influence / (influence @ np.bincount(labels, weights, len(influence)))[:, None]
        shares = self._shares.astype(scores.dtype)
        np.matmul(shares, self.sums.values, out=scores)
        self._spreads = ((shares @ self.sums.between_units()) * shares).sum(axis=1, dtype=np.float64) / 2
        if self.balance:
            self._update_handicaps()
        scores += (self._handicaps - self._spreads).astype(scores.dtype)[:, None]
        self._labels = best_units(scores, self.lots)
        squares = scores[self._labels, np.arange(len(labels))] - self._handicaps[self._labels]
        return Matches(self._labels, _root(squares))

    def _update_handicaps(self) -> None:
        """Make crowded units seem farther and deserted ones nearer, much as DeSieno's "conscience" does.

        A wide neighbourhood orders a map well, but pulls the prototypes together, so that the border takes most items.
        """
        n_units, n_items = self._scores.shape
        probes = np.sort(self._scores[:, :: 1 + n_items // tuning.BALANCE_PROBES].T - self._spreads, axis=1)
        gap = np.median(probes[:, min(tuning.BALANCE_RANK, n_units - 1)] - probes[:, 0])
        crowding = np.log((np.bincount(self.sums.labels, minlength=n_units) + 1) / (n_items / n_units + 1))
        gain = tuning.BALANCE_GAIN * min(1, n_units / tuning.BALANCE_UNITS)
        self._handicaps = tuning.BALANCE_MEMORY * self._handicaps + gain * gap * crowding

    def finish(self) -> Codebook:
        squares = self._shares @ self.sums.between_units() @ self._shares.T - self._spreads - self._spreads[:, None]
        between = _root((squares + squares.T) / 2)
        np.fill_diagonal(between, 0)
        members = np.argsort(self.sums.labels, kind="stable")
        common = self.grid, members, self._exemplars(), between, int(self.rng.integers(2**63))
        units, weights = self.sums.labels[members], self.sample.weights[members]
        return RelationalCodebook(*common, units, weights, self._shares, self._spreads, self._handicaps)

    def _exemplars(self) -> Ints:
        """Name each unit by the most central of its own items, and the empty ones by the nearest items left."""
        exemplars = np.full(len(self.grid), -1)
        for unit in np.unique(self._labels):
            items = np.flatnonzero(self._labels == unit)
            weights = self.sample.weights[items]
            exemplars[unit] = items[(weights @ self.sample.table[np.ix_(items, items)]).argmin()]
        empty, left = exemplars < 0, np.setdiff1d(np.arange(len(self.sample)), exemplars)
        if empty.any():
            exemplars[empty] = left[assign_exactly(self._scores[np.ix_(empty, left)])]
        return exemplars


@dataclass(frozen=True, eq=False)
class RelationalCodebook(Codebook):
    units: Ints
    weights: Floats
    """The unit and the weight of each member."""
    shares: Floats
    spreads: Floats
    """αᵀQα/2 for each prototype."""
    handicaps: Floats

    def anchors(self, space: Space, sample: Sample) -> NDArray[Any]:
        """Where the means can be formed after all, they take the place of all the members."""
        anchors = super().anchors(space, sample)
        if not space.has_means:
            return anchors
        sums = np.zeros((len(self.grid), anchors.shape[1]))
        np.add.at(sums, self.units, self.weights[:, None] * (anchors - anchors[0]))
        means: Floats = anchors[0] + self.shares @ sums
        return means

    def _measure(self, space: Space, anchors: NDArray[Any], block: slice) -> Floats:
        if space.has_means:
            return np.square(space.distances(anchors, block), dtype=np.float64)
        sums = np.zeros((len(self.grid), len(space.items[block])))
        for part, strip in space.strips(anchors, block):
            add_rows(strip, np.arange(len(strip)), self.units[part], self.weights[part], True, sums)
        return mix(self.shares, sums) - self.spreads[:, None]

    def _match(self, measured: Floats, lots: Lots) -> Placement:
        return Placement(best_units(measured + self.handicaps[:, None], lots), _root(measured))


def _root(squares: Reals) -> Floats:
    return np.sqrt(np.maximum(squares, 0), dtype=np.float64)
