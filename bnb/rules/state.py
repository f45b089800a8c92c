"""What a node keeps between its steps, and hands to its children."""

import math
from dataclasses import dataclass

import numpy as np

from certiclust.bnb.rules import tuning
from certiclust.bnb.rules.prepare import rules_of
from certiclust.bnb.rules.prices import first_prices, scales_of
from certiclust.bnb.rules.proof.bound import Proof
from certiclust.bnb.rules.proof.groups import Groups
from certiclust.bnb.rules.sites import Sites
from certiclust.core.arrays import Floats
from certiclust.core.clustering import Clustering
from certiclust.core.problem import Problem


@dataclass(eq=False)
class DualState:
    """A step works on a shallow copy, and changes no array in place."""

    level: int
    """The summary that the prices belong to; 0 for the points themselves."""
    prices: Floats
    scales: Floats
    boosts: Floats
    """Factors on the scales, for prices that have far to go."""
    sites: Sites
    smoothing: float
    coarseness: float = 1.0
    proof_cost: float = 0.0
    """The nominal seconds of the last tight proof, here or above, or at least those of the present one."""
    is_inherited: bool = True
    """Whether the sites come from elsewhere, so that their owners are types and not yet this node's groups."""
    estimate: float = -math.inf
    """Of the bound, before the last ascent."""
    rounds: int = 0
    proof: Proof | None = None
    loose_proof: Proof | None = None
    ascent_work: float = 0.0
    proof_work: float = 0.0
    loose_work: float = 0.0
    rounding_work: float = 0.0
    """The nominal seconds that this node has spent on each."""
    forecast: float | None = None

    @staticmethod
    def around(levels: list[Problem], groups: Groups, incumbent: Clustering) -> "DualState":
        """On the coarsest summary, with a site for each cluster of the incumbent."""
        summary, rules = levels[-1], rules_of(levels[-1])
        (prices, tolls), scales = first_prices(summary, incumbent), scales_of(summary, incumbent)
        places = np.resize(incumbent.centers, (len(rules.types), summary.points.shape[1]))
        sites = Sites.at(places, rules.types, np.pad(tolls, ((0, 0), (0, len(groups.links)))))
        return DualState(len(levels) - 1, prices, scales, np.ones(len(prices)), sites, tuning.FIRST_SMOOTHING)

    def for_children(self, groups: Groups, smoothing: float) -> "DualState":
        sites = self.sites._replace(owners=groups.types[self.sites.owners])
        return DualState(
            self.level, self.prices, self.scales, self.boosts, sites, smoothing, self.coarseness, self.proof_cost
        )
