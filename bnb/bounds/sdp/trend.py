"""How the gap of one relaxation has fallen, and what that says about the rounds to come."""

import math
from typing import NamedTuple

from certiclust.bnb.bounds.sdp import tuning


class Proof(NamedTuple):
    rounds: int
    value: float


class Trend(NamedTuple):
    cost: float
    """That of the incumbent, from which gaps are measured."""
    goal: float
    proofs: tuple[Proof, ...]
    """The best value after each certificate, from (0, 0) on."""

    @property
    def halfway(self) -> Proof:
        return max(proof for proof in self.proofs if 2 * proof.rounds <= self.proofs[-1].rounds)

    def has_stalled(self, least_gain: float, least_rounds: int) -> bool:
        """Whether the latter half of the rounds closed less than `least_gain` of what is still missing."""
        rounds, value = self.proofs[-1]
        return rounds >= least_rounds and value - self.halfway.value <= least_gain * (self.goal - value)

    def closing_round(self) -> float | None:
        """When the goal should be reached, or None if it is too early to tell.

        Where the relaxation is tight, the gap's logarithm falls in a straight line against the root of the rounds.
        Elsewhere the line flattens, and the answer recedes.
        """
        (then, earlier), (now, value) = self.halfway, self.proofs[-1]
        if value >= self.goal:
            return now
        if earlier <= 0:
            return None
        if value <= earlier or self.goal >= self.cost:
            return math.inf
        fallen = math.log1p((value - earlier) / (self.cost - value))
        to_fall = math.log1p((self.goal - value) / (self.cost - self.goal))
        return (math.sqrt(now) + (math.sqrt(now) - math.sqrt(then)) * to_fall / fallen) ** 2

    def is_proof_due(self, rounds: int) -> bool:
        """Certificates are dear, so they thin out, except where one should close the gap."""
        last = self.proofs[-1].rounds
        due = min(self.closing_round() or math.inf, tuning.WIDEST_SPACING * last)
        return rounds >= max(due, tuning.CLOSEST_SPACING * last, last + tuning.LEAST_SPACING)
