"""The fractional clustering at a node's present prices, from which it rounds, branches and refines."""

import math
from typing import NamedTuple

import numpy as np

from certiclust.bnb.geometry.box_tree import tiled
from certiclust.bnb.rules import tuning
from certiclust.bnb.rules.prepare import rules_of
from certiclust.bnb.rules.proof.gains import items_of, tiled_prices
from certiclust.bnb.rules.proof.groups import Groups
from certiclust.bnb.rules.proof.multipliers import Softness
from certiclust.bnb.rules.sites import Sites, shifted_gains
from certiclust.core.arrays import Floats
from certiclust.core.problem import Problem


class Masses(NamedTuple):
    """The heaviest sites, and their fractional clusters."""

    sites: Sites
    gains: Floats
    """Shape (sites, n): each point's shifted gain."""
    widths: Floats
    """Of each point's hinge."""

    @staticmethod
    def of(
        problem: Problem, groups: Groups, sites: Sites, prices: Floats, scales: Floats, smoothing: float, unit: float
    ) -> "Masses":
        count = min(np.count_nonzero(sites.masses > tuning.LEAST_MASS), tuning.MOST_ROUNDED + 4 * problem.k)
        sites = sites.take(np.union1d(np.argsort(-sites.masses)[:count], sites.leading(groups, sites.masses)))
        widths = tuning.HINGE_WIDTH * math.sqrt(smoothing) * scales
        soft = Softness.of(tiled(widths), tuning.DUAL_FIT * smoothing * unit, tuning.MEASURING_SWEEPS)
        gains = shifted_gains(items_of(problem), groups, tiled_prices(prices), soft, sites)
        return Masses(sites, gains.reshape(len(gains), -1)[:, : len(prices)], widths)

    @property
    def shares(self) -> Floats:
        """Shape (sites, n): each point's membership."""
        return np.clip(self.gains / self.widths + 0.5, 0.0, 1.0)

    def tolls(self, problem: Problem) -> Floats:
        """Shape (sites, n): the size of what the loads' multipliers take from each gain."""
        amounts = rules_of(problem).amounts
        return np.abs(self.sites.multipliers[:, : len(amounts)]) @ np.abs(amounts)
