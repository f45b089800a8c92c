"""What the parts of one step share."""

from copy import copy

import numpy as np

from certiclust.bnb.bounds.assignment import tuning
from certiclust.bnb.bounds.assignment.policy import Standing
from certiclust.bnb.bounds.assignment.proof.bound import dual_value, revenue_of
from certiclust.bnb.bounds.assignment.sites import Heights
from certiclust.bnb.bounds.assignment.state import DualState
from certiclust.bnb.contract import Evidence, Task, Workers
from certiclust.bnb.geometry.distances import evaluate
from certiclust.bnb.heuristics.coarsening import levels_of
from certiclust.core.arrays import Floats
from certiclust.core.problem import Problem


class Workspace:
    """One node during one step: its task, its own copy of the state, and the evidence and the work so far."""

    def __init__(self, problem: Problem, task: Task, workers: Workers) -> None:
        self.problem, self.task, self.workers, self.region = problem, task, workers, task.region
        self.levels = levels_of(problem, workers.check)
        self.state: DualState = copy(task.state) if task.state else DualState.cold(self.levels, task.incumbent)
        self.rng = np.random.default_rng(task.seed)
        self.cost, self.unit = task.incumbent.cost, task.incumbent.cost / problem.k
        self.is_root = task.region.is_root(problem)
        self.evidence, self.estimate, self.work = Evidence(0.0), 0.0, 0.0
        self.enter_level()

    @property
    def value(self) -> float:
        return max(self.task.value, self.evidence.value)

    def enter_level(self) -> None:
        self.summary, incumbent = self.levels[self.state.level].problem, self.task.incumbent
        self.incumbent = evaluate(self.summary, incumbent.centers) if self.state.level else incumbent

    def floors_below(self, tops: Floats) -> Floats:
        """For each group, the height from which a new site is worth keeping."""
        return tops - tuning.FLOOR * self.state.smoothing * self.unit

    def assess(self, seen: Heights) -> Standing:
        """Also notes the estimate, each group's top, and the floor from which a site is worth keeping."""
        state, counts, cost = self.state, self.region.counts, self.cost
        known, self.tops = seen.tops(len(counts), len(state.sites.groups))
        self.floors = self.floors_below(known)
        gap = (self.incumbent.cost - dual_value(revenue_of(self.summary, state.prices), counts, self.tops)) / cost
        self.estimate = (1 - gap) * cost
        return Standing(
            tolerance=max(1 - self.task.target / cost, 1e-12),
            proved_gap=1 - self.value / cost,
            gap=gap,
            excess=(tuning.DISCOUNT_WEIGHT * state.discount + float(counts @ (self.tops - known))) / cost,
            move=abs(self.estimate - state.estimate) / cost,
            smoothing=state.smoothing,
            hidden=self.levels[state.level].hidden / cost,
            rounds=state.rounds,
            ascent_work=state.ascent_work,
            proof_work=state.proof_work,
            loose_work=state.loose_work,
            search_work=state.search_work,
            proof_cost=state.proof_cost,
            horizon=tuning.HORIZON / self.problem.k,
            has_cheap_branches=not self.is_root and state.proof_cost < state.ascent_work,
        )
