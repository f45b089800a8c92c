"""Which bounds run under rules."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from certiclust.bnb.bounds.portfolio.bound import AutoBound, Portfolio
from certiclust.bnb.bounds.portfolio.work_shares import prior_for
from certiclust.bnb.contract import Bound, Evidence, Region, Step, Task, Workers
from certiclust.bnb.geometry.distances import evaluate
from certiclust.bnb.heuristics.local import descend
from certiclust.bnb.heuristics.swaps import SwapSearch
from certiclust.bnb.rules import tuning
from certiclust.bnb.rules.bound import RuledAssignmentBound
from certiclust.bnb.rules.prepare import free_problem, rules_of
from certiclust.bnb.rules.proof.groups import is_root
from certiclust.core.arrays import EPSILON
from certiclust.core.clustering import Clustering, nearest_center
from certiclust.core.errors import InputError
from certiclust.core.problem import Problem, Rule


def ruled_bound(name: str, rules: Rule) -> Bound:
    if name == "sdp":
        return RuledAutoBound().semidefinite()
    if name not in ("auto", "assignment"):
        raise InputError(f"bound={name!r} cannot prove anything about the rules: leave it out")
    return RuledAssignmentBound() if name == "assignment" or Rule.OUTLIERS in rules else RuledAutoBound()


class _FreeFirst(NamedTuple):
    state: Any


class RuledAutoBound(AutoBound):
    """Shares the root as without rules. The free optimum's bound goes first if it may close the root, or is cheap."""

    valid_for = Rule.RESTRICTIONS

    def assignment(self) -> Bound:
        return RuledAssignmentBound()

    def semidefinite(self) -> Bound:
        from certiclust.bnb.rules.semidefinite import RuledSemidefiniteBound  # Narrow data never waits for SciPy.

        return RuledSemidefiniteBound()

    def opening(self, problem: Problem, task: Task) -> Portfolio | None:
        if not is_root(problem, task.region):
            return None
        prior = prior_for(free_problem(problem), task.incumbent.centers)
        if problem.rules != Rule.LINKS and prior.on_assignment:  # The semidefinite bound sees no other rule.
            prior = prior._replace(on_assignment=max(prior.on_assignment, tuning.ODDS_ON_ASSIGNMENT))
        return Portfolio(prior)

    def step(self, problem: Problem, task: Task, workers: Workers) -> Step:
        if task.state is None and is_root(problem, task.region) and _suits_free_bound(problem, task.incumbent):
            task = replace(task, state=_FreeFirst(None))
        if not isinstance(task.state, _FreeFirst):
            return super().step(problem, task, workers)
        step = FreeBound(AutoBound()).step(problem, replace(task, state=task.state.state), workers)
        is_over = step.exhausted or (step.estimate < task.target and not _is_large(problem))
        state = self.opening(problem, task) if is_over else _FreeFirst(step.state)
        return replace(step, state=state, exhausted=False, forecast=None)


def _is_large(problem: Problem) -> bool:
    return bool(problem.points.size > tuning.LARGE)


def _suits_free_bound(problem: Problem, incumbent: Clustering) -> bool:
    """Whether the data is large, or the rules seem not to bind."""
    if _is_large(problem):
        return True
    is_nearest = (nearest_center(problem.points, incumbent.centers) == incumbent.labels)[problem.weights > 0]
    return bool(is_nearest.all() and not len(rules_of(problem).fixed))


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
            estimate=found.cost + inner,
            exhausted=step.exhausted or step.children is not None or step.value >= target,
        )

    @staticmethod
    def _opening(free: Problem, task: Task, workers: Workers) -> Clustering:
        start = evaluate(free, task.incumbent.centers)
        found = SwapSearch().explore(free, start, 0.0, task.seed, workers)
        return min([start, *found], key=lambda clustering: clustering.cost)
