"""Which bounds run under rules."""

import math
from dataclasses import dataclass, replace

from certiclust.bnb.contract import Bound, Evidence, Region, Step, Task, Workers
from certiclust.bnb.geometry.distances import evaluate
from certiclust.bnb.heuristics.local import descend
from certiclust.bnb.heuristics.swaps import SwapSearch
from certiclust.bnb.rules.prepare import free_problem, rules_of
from certiclust.core.arrays import EPSILON
from certiclust.core.clustering import Clustering
from certiclust.core.problem import Problem, Rule


def ruled_bound(name: str) -> Bound:
    if name == "sdp":
        from certiclust.bnb.bounds.sdp import SemidefiniteBound

        return FreeBound(SemidefiniteBound())
    from certiclust.bnb.bounds.portfolio import AutoBound

    return FreeBound(AutoBound())


@dataclass(frozen=True)
class FreeBound:
    """A plain bound at the root of the problem without its rules. It never branches.

    Valid because a clustering that obeys restrictions costs at least its points' inner sums of squares plus the cost
    of its partition at the centroids.
    """

    plain: Bound
    valid_for = Rule.RESTRICTIONS

    def step(self, problem: Problem, task: Task, workers: Workers) -> Step:
        free, inner = free_problem(problem), math.fsum(rules_of(problem).inner)
        if not 1 < free.k < len(free.points):
            return Step(Evidence(0.0), 0.0, exhausted=True)
        state, best = task.state or (None, self._opening(free, task, workers))
        target = best.cost - (task.incumbent.cost - task.target) * min(1.0, (best.cost + inner) / task.incumbent.cost)
        if target <= 0:
            return Step(Evidence(0.0), 0.0, exhausted=True)
        value = min(max(task.value - inner, 0.0), 0.99 * target)
        own = replace(task, region=Region.root(free), state=state, value=value, target=target, incumbent=best)
        step = self.plain.step(free, own, workers)
        polished = [descend(free, centers, workers.check)[0] for centers in step.candidates]
        found = min([best, *polished], key=lambda clustering: clustering.cost)
        value, kind = (step.value + inner) * (1 - 4 * EPSILON), f"free {step.evidence.kind}"
        return replace(
            step,
            evidence=Evidence(value, kind, step.evidence.arrays),
            state=(step.state, found),
            candidates=[found.centers] if found is not best or task.state is None else [],
            children=None,
            exhausted=step.exhausted or step.children is not None or step.value >= target,
        )

    @staticmethod
    def _opening(free: Problem, task: Task, workers: Workers) -> Clustering:
        start = evaluate(free, task.incumbent.centers)
        found = SwapSearch().explore(free, start, 0.0, task.seed, workers)
        return min([start, *found], key=lambda clustering: clustering.cost)
