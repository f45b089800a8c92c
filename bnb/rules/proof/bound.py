"""The one place where prices become a lower bound under rules. It is valid at every pause of its search."""

import math
from dataclasses import dataclass, replace

import numpy as np

from certiclust.bnb.bounds.assignment.proof.pricing import PricingResult
from certiclust.bnb.bounds.assignment.proof.shares import search_on
from certiclust.bnb.contract import Evidence, Workers
from certiclust.bnb.geometry.box_tree import extent_of
from certiclust.bnb.rules import tuning
from certiclust.bnb.rules.prepare import rules_of
from certiclust.bnb.rules.proof.gains import tiled_prices
from certiclust.bnb.rules.proof.groups import Groups
from certiclust.bnb.rules.proof.multipliers import Softness
from certiclust.bnb.rules.proof.pricing import BOUND, GROUP, PricingTask, Tactics, first_boxes, price
from certiclust.core.arrays import EPSILON, Floats
from certiclust.core.problem import Problem


@dataclass(frozen=True, eq=False)
class Proof:
    task: PricingTask
    prices: Floats
    search: PricingResult
    """All of it so far."""

    @property
    def is_finished(self) -> bool:
        return len(self.search.unfinished) == 0

    @property
    def work(self) -> float:
        return self.search.work

    @property
    def evidence(self) -> Evidence:
        """Σ u less, for each cluster, the highest value that its group allows.

        Valid for any prices u, because each point is in exactly one cluster, if the outliers count as one. So a
        clustering costs Σ u less the values of its clusters, each of which is admissible and has its centre in the
        box of its group. Every part of that is either finished, or waits with a bound of its own.
        """
        counts, ceilings, waiting = self.task.groups.counts, self.search.ceilings.copy(), self.search.unfinished[:, 2]
        np.maximum.at(ceilings, waiting[:, GROUP].astype(np.int64), waiting[:, BOUND])
        if not np.isfinite(ceilings).all():
            return Evidence(0.0)
        allowance = self.task.error * (np.abs(self.prices).sum() + counts @ np.abs(ceilings))
        value = float(self.prices.sum() - counts @ ceilings - allowance)
        return Evidence(value if value > 0 else 0.0, "ruled prices", {"prices": self.prices, "ceilings": ceilings})

    def advance(self, problem: Problem, workers: Workers, seconds: float) -> "Proof":
        """Search on for about these nominal seconds. No box keeps anything that a share would have to look up again."""
        return replace(self, search=search_on(problem, price, self.task, self.search, seconds, 0.0, workers))


def start_proof(
    problem: Problem,
    groups: Groups,
    prices: Floats,
    soft: Softness,
    hints: Floats,
    best: Floats,
    floors: Floats,
    slack: float,
) -> Proof:
    """Ask whether a cluster's value exceeds `best` by more than `slack`. Only the first three bear on validity."""
    d = problem.points.shape[1]
    error = EPSILON * (rules_of(problem).rows + len(groups.links) + problem.k + d + 64)
    tactics = Tactics(*map(float, (tuning.SHRINK_FROM, tuning.SHRINK_BOLDNESS, tuning.SHRUNK, tuning.HASTE)))
    task = PricingTask(tiled_prices(prices), groups, soft, hints, floors, slack, error, extent_of(problem), tactics)
    nothing = np.full(len(best), -math.inf), np.zeros((0, d + 2)), 0.0
    return Proof(task, prices, PricingResult(first_boxes(groups, hints), best, *nothing))
