"""The one place where prices become a lower bound under rules. It is valid at every pause of its search."""

import math
from dataclasses import dataclass, replace

import numpy as np

from certiclust.bnb.bounds.assignment.proof.bound import slabs_of
from certiclust.bnb.contract import Evidence, Region, Workers
from certiclust.bnb.geometry.box_tree import extent_of
from certiclust.bnb.rules import tuning
from certiclust.bnb.rules.prepare import rules_of
from certiclust.bnb.rules.proof.gains import FIXED, FREE, LEFT_OUT, tiled_prices
from certiclust.bnb.rules.proof.multipliers import Softness
from certiclust.bnb.rules.proof.pricing import BOUND, SLAB, Groups, PricingTask, first_boxes, price
from certiclust.core.arrays import EPSILON, Floats
from certiclust.core.problem import Problem


def groups_of(problem: Problem, region: Region) -> Groups:
    """The region's groups, then one for each fixed centre, and one for the outliers."""
    assert region.types is not None
    assert region.bans is not None
    rules, (slabs, owners) = rules_of(problem), slabs_of(problem, region)
    others = np.array([*range(len(rules.fixed)), *range(problem.k, len(rules.types))], np.int64)
    places = np.vstack([rules.fixed, problem.points[: len(rules.types) - problem.k]])
    types = np.append(region.types, others)
    banning, bans = np.nonzero(types[:, None] == region.bans[:, 1])
    return Groups(
        np.append(region.counts, np.ones_like(others)),
        types,
        np.append(np.full(len(region.types), FREE), np.where(others < problem.k, FIXED, LEFT_OUT)),
        rules.least[types],
        rules.most[types],
        rules.apart,
        region.bans[bans, 0],
        banning.searchsorted(np.arange(len(types) + 1)),
        np.concatenate([slabs, places[:, None].repeat(2, axis=1)]),
        np.append(owners, len(region.types) + np.arange(len(others))),
    )


@dataclass(frozen=True, eq=False)
class Proof:
    task: PricingTask
    prices: Floats
    unfinished: Floats
    best: Floats
    finished: Floats
    """For each group, the highest value that the finished boxes may hide."""
    found: Floats
    """Rows of a place, its slab and its value: the highest sites that were met."""
    work: float = 0.0

    @property
    def is_finished(self) -> bool:
        return len(self.unfinished) == 0

    @property
    def evidence(self) -> Evidence:
        """Σ u less, for each cluster, the highest value that its group allows.

        Valid for any prices u, because each point is in exactly one cluster, if the outliers count as one. So a
        clustering costs Σ u less the values of its clusters, each of which is admissible and has its centre in a
        slab of its group. Every box is either finished, or waits with a bound of its own.
        """
        groups, ceilings = self.task.groups, self.finished.copy()
        np.maximum.at(
            ceilings, groups.owners[self.unfinished[:, 2, SLAB].astype(np.int64)], self.unfinished[:, 2, BOUND]
        )
        if not np.isfinite(ceilings).all():
            return Evidence(0.0)
        allowance = self.task.error * (np.abs(self.prices).sum() + groups.counts @ np.abs(ceilings))
        value = float(self.prices.sum() - groups.counts @ ceilings - allowance)
        return Evidence(value if value > 0 else 0.0, "ruled prices", {"prices": self.prices, "ceilings": ceilings})

    def advance(self, problem: Problem, workers: Workers, seconds: float) -> "Proof":
        """Search on for about these nominal seconds. A long search is dealt into shares for the workers."""
        shares = max(1, min(int(seconds / tuning.PRICING_SLICE), len(self.unfinished)))
        taken, each = shares * tuning.BOXES_PER_SHARE, min(seconds / shares, 2 * tuning.PRICING_SLICE)
        jobs = [(self.task, self.unfinished[-taken:][share::shares], self.best, each) for share in range(shares)]
        answers = workers.map(problem, price, jobs)
        found = np.concatenate([self.found, *(answer.found for answer in answers)])
        return replace(
            self,
            unfinished=np.concatenate([self.unfinished[:-taken], *(answer.unfinished for answer in answers)]),
            best=np.array([answer.best for answer in answers]).max(axis=0),
            finished=np.max([self.finished, *(answer.ceilings for answer in answers)], axis=0),
            found=found[np.argsort(-found[:, -1])[: tuning.FOUND_PER_CLUSTER * (problem.k + 2)]],
            work=self.work + sum(answer.work for answer in answers),
        )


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
    tactics = float(tuning.SHRINK_FROM), float(tuning.SHRINK_BOLDNESS)
    task = PricingTask(tiled_prices(prices), groups, soft, hints, floors, slack, error, extent_of(problem), *tactics)
    return Proof(task, prices, first_boxes(groups, hints), best, np.full(len(best), -math.inf), np.zeros((0, d + 2)))
