"""The account of an exact solve: the best solution that satisfies every row, and the best bound."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Self

import numpy as np

from certiclust.core.arrays import Floats, Ints
from certiclust.core.clock import Clock
from certiclust.core.clustering import canonical_order
from certiclust.core.result import Progress, Result, Status, is_proved
from certiclust.models.errors import InfeasibleError, SolverError
from certiclust.models.formulations.base import Model, formulation_of, store
from certiclust.models.formulations.symmetry import check_symmetry_breaking
from certiclust.models.solutions import LocalSearch
from certiclust.models.solvers.compile import compile_model
from certiclust.models.tuning import ROUNDING, TOLERANCE

_ADVICE = {
    Status.TIME_LIMIT: "More time would help, but slowly. Without added constraints, certiclust.solve is far faster.",
    Status.STALLED: "The solver's tolerances leave this gap open on these data, so more time would not help.",
}


class SolveState:
    """Solvers only propose. A solution counts once it is checked against the model, at a cost recomputed here."""

    def __init__(self, model: Model, gap: float, clock: Clock) -> None:
        self.model, self.formulation, self.gap, self.clock = model, formulation_of(model), gap, clock
        self.program = compile_model(model)
        check_symmetry_breaking(model, self.program)
        self.search = LocalSearch(model)
        self.best: Floats | None = None
        self._clustering: tuple[Ints, Floats]
        """The labels and centres of `best`, which rescaling has not rounded."""
        self.objective, self.lower_bound, self.nodes = math.inf, -math.inf, 0
        self.history: list[Progress] = []
        present = self.program.present()
        if all(variable.value is not None for variable in model.component(self.formulation.variables[0]).values()):
            self.offer(present)
        self._offer_clustering(present, *self.search.descend(self.search.first_centers()))

    @property
    def closed(self) -> bool:
        """A model's objective can be negative, so that one of 0 proves nothing by itself."""
        settled = self.objective != 0 or self.lower_bound >= 0
        return self.best is not None and settled and is_proved(self.objective, self.lower_bound, self.gap)

    @property
    def start(self) -> Floats | None:
        return None if self.best is None else self.program.lifted(self.best)

    def run(self, method: Callable[[Self], Status]) -> Status:
        try:
            return method(self)
        except InfeasibleError as error:
            if self.best is None:
                raise
            raise SolverError("the solver calls the model infeasible, though a clustering satisfies it") from error

    def offer(self, columns: Floats) -> None:
        """Try a solver's labels after Lloyd's method, with their best centres, and with the solver's own centres."""
        x = columns[: len(self.program.variables)]
        labels, centers = self.formulation.decode(self.program.values(x))
        centroids = self.search.best_centers(labels, centers)
        for clustering in (self.search.descend(centroids), (labels, centroids), (labels, centers)):
            self._offer_clustering(x, *clustering)

    def prove(self, bound: float, nodes: int) -> None:
        self.lower_bound = max(self.lower_bound, bound)
        self.nodes += nodes
        if self.lower_bound > self.objective + 4 * TOLERANCE * abs(self.objective):
            raise SolverError(
                f"the solver claims a bound of {self.lower_bound:.10g} beside a solution of {self.objective:.10g}, "
                "so its proof is wrong: the data may span too many orders of magnitude"
            )
        self.lower_bound = min(self.lower_bound, self.objective)
        self.history.append(Progress(self.clock.elapsed, self.nodes, self.objective, self.lower_bound))

    def weaken(self, bound: float) -> None:
        """Admit solutions that the model excludes, which cost at least `bound`."""
        self.lower_bound = min(self.lower_bound, bound)
        self.history = [replace(step, lower_bound=min(step.lower_bound, bound)) for step in self.history]

    def result(self, end: Status) -> Result:
        """Load the best solution into the model. `end` is the reason to give if the gap is still open."""
        status = Status.OPTIMAL if self.closed else Status.STALLED if end == Status.OPTIMAL else end
        if self.best is None:
            raise SolverError(
                f"the solver ended ({status}) before it found a clustering that meets the constraints; none costs "
                f"less than {self.lower_bound:.8g}: allow more time, or load a feasible one with warm_start"
            )
        labels, centers = self._clustering
        store(self.model, self.program.values(self.best) | self.formulation.encode(labels, centers))
        return Result(
            labels=labels,
            centers=centers,
            objective=self.objective,
            lower_bound=self.lower_bound,
            status=status,
            nodes=self.nodes,
            seconds=self.clock.elapsed,
            history=tuple(self.history),
            advice=_ADVICE.get(status, ""),
        )

    def _offer_clustering(self, x: Floats, labels: Ints, centers: Floats) -> None:
        """Try a clustering in the numbering of `certiclust.solve`, and in its own. Added variables stay as in x."""
        for order in (canonical_order(centers), np.arange(len(centers))):
            if (centers[order] < self.search.boxes[:, 0]).any() or (centers[order] > self.search.boxes[:, 1]).any():
                continue
            clustering = np.argsort(order)[labels], centers[order]
            candidate = self.program.with_values(x, self.formulation.encode(*clustering))
            objective = self.program.objective(candidate)
            if objective + ROUNDING * abs(objective) < self.objective and self.program.violated(candidate) is None:
                self.best, self._clustering, self.objective = candidate, clustering, objective
