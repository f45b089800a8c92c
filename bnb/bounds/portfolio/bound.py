"""Whose step runs next. The choice rests on counts of work, never on the clock."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from certiclust.bnb.bounds.assignment import AssignmentBound
from certiclust.bnb.bounds.pairs import PairBound
from certiclust.bnb.bounds.portfolio import tuning
from certiclust.bnb.bounds.portfolio.work_shares import Prior, prior_for, suits_pairs
from certiclust.bnb.contract import Bound, Child, Step, Task, Workers
from certiclust.core.problem import Problem, Rule


class Account(NamedTuple):
    """Where one bound stands at the root."""

    state: Any = None
    work: float = 0.0
    value: float = 0.0
    forecast: float | None = None
    is_done: bool = False
    falls_short: bool = False
    """Whether it expects the root to stay open."""
    next_rise: float | None = None

    def after(self, step: Step, target: float) -> "Account":
        is_done = step.exhausted or step.children is not None
        work, falls_short = self.work + step.work, step.forecast is not None and step.estimate < target
        return Account(
            step.state, work, max(self.value, step.value), step.forecast, is_done, falls_short, step.next_rise
        )


class Portfolio(NamedTuple):
    prior: Prior
    assignment: Account = Account()
    semidefinite: Account = Account()
    children: Sequence[Child] | None = None
    """The assignment bound's, if it has branched."""
    pairs: Account = Account(is_done=True)
    """With many clusters the pair bound goes first, since the others are slow to prove anything."""

    @property
    def odds(self) -> float:
        """The work that the assignment bound deserves for each unit of the other's: by their forecasts, once known."""
        needed, rival = self.assignment.forecast, self.semidefinite.forecast
        if needed is None or self.prior.on_assignment == tuning.LONGEST_ODDS:
            return self.prior.on_assignment
        if self.assignment.falls_short:  # The semidefinite relaxation is hardly ever the tighter of the two.
            needed, rival = self.assignment.next_rise or needed, math.inf
        rival = min(max(self.prior.opening, self.semidefinite.work) if rival is None else rival, tuning.LONGEST_WAIT)
        odds = (rival / max(needed, 1e-9)) ** tuning.DECISIVENESS
        return float(min(max(odds, 1 / tuning.LONGEST_ODDS), tuning.LONGEST_ODDS))

    @property
    def is_assignment_hopeless(self) -> bool:
        return self.prior.on_assignment == 0 or (self.assignment.forecast or 0) > tuning.HOPELESS_WORK

    def is_assignment_next(self) -> bool:
        prior, assignment, semidefinite = self.prior, self.assignment, self.semidefinite
        if assignment.is_done or semidefinite.is_done:
            return semidefinite.is_done
        if assignment.work < prior.head_start and (assignment.forecast is None or self.odds == tuning.LONGEST_ODDS):
            return True
        return assignment.work < self.odds * semidefinite.work

    def may_branch(self, target: float) -> bool:
        """Children get no semidefinite bound of their own, so a long search first lets that one raise the root's."""
        assignment, semidefinite = self.assignment, self.semidefinite
        if (
            assignment.value >= max(semidefinite.value, (1 - tuning.LOOSE_GAP) * target)
            or self.odds == tuning.LONGEST_ODDS
        ):
            return True
        if semidefinite.is_done:
            return not self.is_assignment_hopeless
        return semidefinite.work >= tuning.SHARE_BEFORE_BRANCHING * ((assignment.forecast or 0) - tuning.BRIEF_SEARCH)

    def is_over(self, target: float) -> bool:
        """Whether neither bound can be expected to gain any more."""
        assignment, semidefinite = self.assignment, self.semidefinite
        if assignment.is_done:
            return semidefinite.is_done or (not self.children and assignment.value > (1 - tuning.SETTLED_GAP) * target)
        is_behind = assignment.value < max(semidefinite.value, self.pairs.value)
        return semidefinite.is_done and self.is_assignment_hopeless and is_behind

    @property
    def forecast(self) -> float | None:
        """That of the bound which should finish first, at its share of the work."""
        assignment, semidefinite = self.assignment, self.semidefinite
        if semidefinite.is_done:
            return assignment.forecast
        share = self.odds / (1 + self.odds)
        if assignment.forecast is None:
            is_ignored = self.prior.on_assignment < 1 and semidefinite.forecast is not None
            return (semidefinite.forecast or 0) / (1 - share) if is_ignored else None
        if semidefinite.forecast is None:
            return assignment.forecast / share if share > 0.5 else None
        return min(assignment.forecast / share, semidefinite.forecast / (1 - share))


class AutoBound:
    """Lets the bounds share the root. Valid because every value that it returns is one of theirs.

    Only the assignment bound branches. Its children inherit the best value of all, and are its alone, since the
    others know nothing of regions.
    """

    valid_for = Rule.NONE

    def assignment(self) -> Bound:
        return AssignmentBound()

    def semidefinite(self) -> Bound:
        from certiclust.bnb.bounds.sdp import SemidefiniteBound  # Narrow data never waits for SciPy.

        return SemidefiniteBound()

    def opening(self, problem: Problem, task: Task) -> Portfolio | None:
        """None unless the node is the root."""
        if not task.region.is_root(problem):
            return None
        prior = prior_for(problem, task.incumbent.centers)
        return Portfolio(prior, pairs=Account(is_done=not suits_pairs(problem, prior)))

    def step(self, problem: Problem, task: Task, workers: Workers) -> Step:
        both = task.state or self.opening(problem, task)
        if not isinstance(both, Portfolio):
            return self.assignment().step(problem, task, workers)

        if not both.pairs.is_done:
            step = PairBound().step(problem, replace(task, state=both.pairs.state), workers)
            return replace(step, state=both._replace(pairs=both.pairs.after(step, task.target)), exhausted=False)
        if both.is_assignment_next():
            step = self.assignment().step(problem, replace(task, state=both.assignment.state), workers)
            both = both._replace(assignment=both.assignment.after(step, task.target), children=step.children)
        else:
            step = self.semidefinite().step(problem, replace(task, state=both.semidefinite.state), workers)
            both = both._replace(semidefinite=both.semidefinite.after(step, task.target))
        if step.value >= task.target:
            return step
        if both.children and both.may_branch(task.target):
            return replace(step, state=None, children=both.children, exhausted=False, forecast=both.assignment.forecast)
        step = replace(step, forecast=both.forecast, next_rise=both.assignment.next_rise)
        return replace(step, state=both, children=None, exhausted=both.is_over(task.target))
