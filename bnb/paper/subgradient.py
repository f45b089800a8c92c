"""The subgradient ascent on the Lagrangean dual of one node.

The paper has a multiplier for each link μ_g = μ_g+1 of a chain. Group g then pays the difference of its two links',
and those differences are exactly the λ_g that sum to zero. Steps are taken in these, where news need not travel
along the chain.
"""

from dataclasses import dataclass, replace

import numpy as np

from certiclust.bnb.contract import Evidence
from certiclust.bnb.paper import tuning
from certiclust.bnb.paper.subproblems import Subproblems
from certiclust.core.arrays import Floats


@dataclass(frozen=True, eq=False)
class SubgradientState:
    """The best round so far, and what decides the next."""

    subproblems: Subproblems
    evidence: Evidence
    centers: Floats
    """Shape (groups, k, d): where each group put its centres."""
    weights: Floats
    """The weight of each group."""
    ceiling: float
    """A cost that the dual cannot exceed, or need not."""
    guesses: tuple[Floats, ...]
    """Multipliers to try before the first subgradient step."""
    rounds: int = 1
    factor: float = 1.0
    slow_steps: int = 0

    @property
    def consensus(self) -> Floats:
        """The weighted mean of the groups' centres. It is exact where they agree, so the subgradient is then zero."""
        mean: Floats = self.centers[0] + np.average(self.centers - self.centers[0], axis=0, weights=self.weights)
        return mean

    @property
    def stalled(self) -> bool:
        agreed = bool((self.centers == self.centers[0]).all())
        return agreed or self.evidence.value >= self.ceiling or self.slow_steps >= tuning.PATIENCE

    def next_subproblems(self) -> Subproblems:
        """The next guess, or else Polyak's step along the groups' disagreement."""
        if self.guesses:
            return self.subproblems._replace(multipliers=self.guesses[0])
        apart = self.centers - self.consensus
        direction = self.weights[:, None, None] * apart
        direction -= direction.mean(axis=0)
        slope = float(np.vdot(direction, apart))
        length = self.factor * (self.ceiling - self.evidence.value) / slope if slope > 0 else 0.0
        return self.subproblems._replace(multipliers=self.subproblems.multipliers + length * direction)

    def after(self, subproblems: Subproblems, evidence: Evidence, centers: Floats) -> "SubgradientState":
        """The state once `next_subproblems` has been solved."""
        gain = evidence.value - self.evidence.value
        best = replace(self, subproblems=subproblems, evidence=evidence, centers=centers) if gain > 0 else self
        if self.guesses:
            return replace(best, rounds=self.rounds + 1, guesses=self.guesses[1:])
        is_slow = gain < tuning.LEAST_PROGRESS * (self.ceiling - self.evidence.value)
        return replace(
            best,
            rounds=self.rounds + 1,
            factor=self.factor * (tuning.FACTOR_AFTER_SUCCESS if gain > 0 else tuning.FACTOR_AFTER_FAILURE),
            slow_steps=self.slow_steps + 1 if is_slow else 0,
        )
