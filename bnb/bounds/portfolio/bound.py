"""Whose step runs next. The choice rests on counts of work, never on the clock."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from certiclust.bnb.bounds.assignment import AssignmentBound
from certiclust.bnb.bounds.portfolio import tuning
from certiclust.bnb.bounds.portfolio.work_shares import Odds, odds_for
from certiclust.bnb.contract import Child, Region, Step, Task, Workers
from certiclust.bnb.geometry.box_tree import extent_of
from certiclust.core.problem import Problem, Rule


class Runner(NamedTuple):
    """One bound's account at the root."""

    state: Any = None
    work: float = 0.0
    value: float = 0.0
    estimate: float = 0.0
    exhausted: bool = False
    records: tuple[tuple[float, float], ...] = ((0.0, 0.0),)
    """Its value after various amounts of work."""

    def after(self, step: Step) -> "Runner":
        work, value, records = self.work + step.work, max(self.value, step.value), self.records
        if work > tuning.RECORD_SPACING * records[-1][0]:
            records += ((work, value),)
        return Runner(step.state, work, value, step.estimate, step.exhausted or step.children is not None, records)

    def promise(self, best: float, target: float) -> float:
        """The share of its own gap that the latter half of its work closed, or 0 if it will not catch `best`."""
        halfway = max(value for work, value in self.records if 2 * work <= self.work)
        left = (target - self.value) / (target - halfway)
        return 1 - left if (target - self.value) * left**tuning.DOUBLINGS_AHEAD <= target - best else 0.0


class Race(NamedTuple):
    odds: Odds
    assignment: Runner = Runner()
    semidefinite: Runner = Runner()
    children: Sequence[Child] | None = None
    """The assignment bound's, if it has branched."""

    def is_assignments_turn(self, best: float, target: float) -> bool:
        """After the assignment bound's head start, each gets work in proportion to its odds and its promise."""
        odds, assignment, semidefinite, _ = self
        if assignment.exhausted or semidefinite.exhausted:
            return semidefinite.exhausted
        if assignment.work < odds.head_start:
            return True
        promise = assignment.promise(best, target)
        if odds.on_assignment >= 1 and 2 * assignment.estimate > best + target:
            promise = max(promise, tuning.UNPROVED_PROMISE)
        share = odds.on_assignment * (tuning.LEAST_PROMISE + promise)
        rival_share = tuning.LEAST_PROMISE + semidefinite.promise(best, target)
        return assignment.work * rival_share < semidefinite.work * share

    def may_branch(self, best: float, target: float) -> bool:
        """Children get no semidefinite bound of their own, so a weak root first gives that one its turn."""
        odds, assignment, semidefinite, _ = self
        if odds.on_assignment < 1 and assignment.value < best:  # Each child would need a proof that is out of reach.
            return False
        if odds.are_longest or assignment.value > (1 - tuning.LOOSE_GAP) * target:
            return True
        return semidefinite.exhausted or semidefinite.work >= min(odds.opening, assignment.work)

    def is_over(self, best: float, target: float) -> bool:
        """Whether neither bound can be expected to gain any more."""
        odds, assignment, semidefinite, _ = self
        if assignment.exhausted:
            return semidefinite.exhausted or assignment.value > (1 - tuning.SETTLED_GAP) * target
        if not semidefinite.exhausted or odds.on_assignment >= 1:
            return False
        probation = max(tuning.LEAST_PROBATION, semidefinite.work) * (odds.on_assignment > 0)
        return assignment.work >= probation and assignment.value < best and not assignment.promise(best, target)


class AutoBound:
    """Lets the two bounds share the root. Valid because every value that it returns is one of theirs.

    Only the assignment bound branches. Its children inherit the best value of both, and are its alone, since the
    semidefinite bound knows nothing of regions.
    """

    valid_for = Rule.NONE

    def step(self, problem: Problem, task: Task, workers: Workers) -> Step:
        race = task.state
        if race is None and _is_root(problem, task.region):
            race = Race(odds_for(problem, task.incumbent.centers))
        if not isinstance(race, Race):
            return AssignmentBound().step(problem, task, workers)

        if race.is_assignments_turn(task.value, task.target):
            step = AssignmentBound().step(problem, replace(task, state=race.assignment.state), workers)
            race = race._replace(assignment=race.assignment.after(step), children=step.children)
        else:
            from certiclust.bnb.bounds.sdp import SemidefiniteBound  # Narrow data never waits for SciPy.

            step = SemidefiniteBound().step(problem, replace(task, state=race.semidefinite.state), workers)
            race = race._replace(semidefinite=race.semidefinite.after(step))
        best = max(task.value, step.value)
        if best >= task.target:
            return step
        if race.children and race.may_branch(best, task.target):
            return replace(step, state=None, children=race.children, exhausted=False)
        return replace(step, state=race, children=None, exhausted=race.is_over(best, task.target))


def _is_root(problem: Problem, region: Region) -> bool:
    return len(region.holes) == 0 and len(region.boxes) == 1 and bool((region.boxes[0] == extent_of(problem)).all())
