"""Exact solves of the linear models that hold no clustering: a map's prototypes, and the master problem of LB2."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import pyomo.environ as pyo

from certiclust.core.arrays import Floats
from certiclust.core.clock import Clock
from certiclust.core.result import Status, is_proved, relative_gap
from certiclust.models.formulations.base import Model, store
from certiclust.models.reading import compile_model, objective_of
from certiclust.models.solutions import SolverError
from certiclust.models.solvers.highs import Highs


@dataclass(frozen=True)
class LinearResult:
    """The outcome for a model that holds no clustering. Its solution is in the model."""

    objective: float
    bound: float
    """No solution is better: a lower bound on a minimum, and an upper bound on a maximum."""
    status: Status
    nodes: int
    seconds: float

    @property
    def gap(self) -> float:
        return abs(relative_gap(self.objective, self.bound))


class LinearState:
    """The best solution and bound, of the objective as a minimum. A solution counts once it is checked."""

    def __init__(self, model: Model, gap: float, clock: Clock) -> None:
        self.model, self.gap, self.clock = model, gap, clock
        self.program = compile_model(model, may_maximize=True)
        self.best: Floats | None = None
        self.objective, self.lower_bound, self.nodes = math.inf, -math.inf, 0
        self.offer(self.program.present())

    def offer(self, columns: Floats) -> None:
        x = self.program.with_values(columns[: len(self.program.variables)], self.program.values(columns))
        if self.program.violated(x) is None and (objective := self.program.objective(x)) < self.objective:
            self.best, self.objective = x, objective

    def prove(self, bound: float, nodes: int) -> None:
        self.lower_bound, self.nodes = bound, nodes

    def result(self, method: Callable[[Self], Status]) -> LinearResult:
        """Solve the model, and load the best solution into it."""
        end = method(self)
        if self.best is None:
            raise SolverError(f"the solver ended ({end}) before it found a solution: allow more time")
        store(self.model, self.program.values(self.best))
        bound = min(self.lower_bound, self.objective)
        proved = is_proved(self.objective, bound, self.gap)
        status = Status.OPTIMAL if proved else Status.STALLED if end == Status.OPTIMAL else end
        sign = 1 if objective_of(self.model, may_maximize=True).sense == pyo.minimize else -1
        return LinearResult(sign * self.objective, sign * bound, status, self.nodes, self.clock.elapsed)


def branch_and_cut_on_highs(state: LinearState) -> Status:
    state.program.require_linear("HiGHS")
    run = Highs(state.program, state.clock).run(gap=state.gap / 2, start=state.best)
    if run.columns is not None:
        state.offer(run.columns)
    state.prove(run.lower_bound, run.nodes)
    return run.status
