"""The batch relational SOM (Hammer and Hasenfuss): a prototype is a weighted mean of the items.

The mean is never formed. With coefficients α that sum to 1, and Q the squared dissimilarities, its squared distance
to item i is (Qα)ᵢ − αᵀQα/2. For Euclidean distances that is exact; for others it can be negative.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from certiclust.core.arrays import Floats, Ints
from certiclust.dsom.arrays import Reals
from certiclust.dsom.collisions import assign_exactly
from certiclust.dsom.grid import Grid
from certiclust.dsom.matching import Lots, best_units, mix
from certiclust.dsom.sample import Sample, add_rows
from certiclust.dsom.spaces import Space
from certiclust.dsom.training import Codebook, Learner, Matches, Placement
from certiclust.dsom.tuning import LEAST_INFLUENCE

BALANCE_GAIN = 0.12
"""The step of a crowded unit's handicap, in gaps between near units. At 0.3 the items swing to and fro."""

BALANCE_MEMORY = 0.9
"""The share of a handicap that survives an epoch. Below 1, so that real gaps in the data may keep empty units."""

BALANCE_RANK = 3
BALANCE_PROBES = 200
"""That gap is the median, over about so many items, from an item's nearest unit to its third runner-up."""

BALANCE_UNITS = 100
"""Smaller maps are balanced less, in proportion: their units are clusters, which may well differ in size."""


class RelationalLearner(Learner):
    squared = True

    def __init__(self, sample: Sample, grid: Grid, rng: np.random.Generator, balance: bool) -> None:
        super().__init__(sample, grid, rng)
        self.balance = balance
        self._handicaps = np.zeros(len(grid))
        self._scores: Reals = np.empty_like(self.sums.values)

    def step(self, influence: Floats) -> Matches:
        labels, weights, scores = self.sums.labels, self.sample.weights, self._scores
        influence = np.maximum(influence, LEAST_INFLUENCE)  # A unit that no item reaches is the mean of them all.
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
        probes = np.sort(self._scores[:, :: 1 + n_items // BALANCE_PROBES].T - self._spreads, axis=1)
        gap = np.median(probes[:, min(BALANCE_RANK, n_units - 1)] - probes[:, 0])
        crowding = np.log((np.bincount(self.sums.labels, minlength=n_units) + 1) / (n_items / n_units + 1))
        gain = BALANCE_GAIN * min(1, n_units / BALANCE_UNITS)
        self._handicaps = BALANCE_MEMORY * self._handicaps + gain * gap * crowding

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
