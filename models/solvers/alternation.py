"""A heuristic that obeys the model: assign by UB1 under the added rows, move the centres, and repeat."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations

import numpy as np

from certiclust.core.arrays import Bools, Floats
from certiclust.core.clock import Clock, ShareOfTime
from certiclust.core.errors import InfeasibleError
from certiclust.models import tuning
from certiclust.models.formulations.base import Model
from certiclust.models.formulations.mssc import squared_distances
from certiclust.models.guards import breaks_symmetry
from certiclust.models.reading import Program
from certiclust.models.solutions import LocalSearch, SolveState
from certiclust.models.solvers.highs import Highs


def without_distances(model: Model, program: Program) -> tuple[Program, Bools]:
    """The linear rows on the assignment, the centres and added variables, without `order`; and the columns kept."""
    kept = ~program.columns_of("d", "d_star", "mu_g")
    rows = ~program.rows_with(np.append(~kept, np.ones(len(program.products), bool)))
    if breaks_symmetry(model):
        rows &= ~program.rows_of("order")
    return program.restricted(rows, kept, np.zeros(len(kept))), kept


def offer_starts(state: SolveState, centers: Floats) -> None:
    """Offer the local minima near these centres, until the gap is closed or a share of the time is spent."""
    share = ShareOfTime(state.clock, tuning.START_SHARE * state.clock.remaining)
    heuristic = Alternation(state.model, state.program, share)
    found = heuristic.from_each_numbering(centers)
    while not state.closed and (x := next(found, None)) is not None:
        state.offer(heuristic.in_whole(x))


class Alternation:
    """Its points are columns of `program`, the part of the model without distances. They still have to be checked."""

    def __init__(self, model: Model, whole: Program, clock: Clock) -> None:
        self.search, self.formulation, self.clock = LocalSearch(model), model.formulation, clock
        program, self._kept = without_distances(model, whole)
        self._present = whole.present()
        self.program = replace(program, integer=program.integer | program.columns_of("b"))

    def in_whole(self, x: Floats) -> Floats:
        columns = self._present.copy()
        columns[self._kept] = x
        return columns

    def from_each_numbering(self, centers: Floats) -> Iterator[Floats]:
        """The model may tell clusters apart, so that it matters which centre starts as which."""
        k = len(centers)
        orders = permutations(range(k)) if k <= tuning.MOST_PERMUTED else (np.roll(range(k), c) for c in range(k))
        for order in orders:
            if (x := self.descend(centers[list(order)])) is not None:
                yield x

    def descend(self, centers: Floats) -> Floats | None:
        """A local minimum near these centres, or None if no point was found."""
        best, least = None, np.inf
        centers = centers.clip(self.search.boxes[:, 0], self.search.boxes[:, 1])
        while self.clock.remaining > 0 and (x := self._assign(centers)) is not None:
            x = self.with_best_centers(x)
            labels, centers = self.formulation.decode(self.program.values(x))
            if (cost := self.formulation.cost(labels, centers)) >= least * (1 - tuning.LEAST_DESCENT):
                break
            best, least = x, cost
        return best

    def _assign(self, centers: Floats) -> Floats | None:
        """The cheapest assignment to these centres. If rows forbid them, it is the cheapest that any centres allow."""
        program = self.program
        cost = np.zeros(len(program.variables))
        cost[program.spans["b"]] = (self.search.weights[:, None] * squared_distances(self.search.points, centers)).flat
        held = program.bounds.copy()
        held[:, program.spans["mu"]] = centers.ravel()
        for bounds in (held, program.bounds):
            try:
                highs = Highs(replace(program, bounds=bounds).with_cost(cost), self.clock)
                return highs.run(gap=tuning.ASSIGNMENT_GAP, most_nodes=tuning.ASSIGNMENT_NODES).columns
            except InfeasibleError:
                continue
        return None

    def with_best_centers(self, x: Floats) -> Floats:
        """Keep the integers of a feasible point. The best centres are the clipped means, or else a QP finds them."""
        program = self.program
        x = np.where(program.integer, x.round(), x)
        labels, centers = self.formulation.decode(program.values(x))
        moved = program.with_values(x, {"mu": self.search.best_centers(labels, centers)})
        if program.violated(moved) is None:
            return moved
        points, weights, labels = self.formulation.counted(labels)
        members = (labels == np.arange(len(centers))[:, None]) * weights / self.formulation.weights.max()
        span, (curvature, slope) = program.spans["mu"], np.zeros((2, len(x)))
        curvature[span] = members.sum(axis=1).repeat(points.shape[1])
        slope[span] = -(members @ (points - program.origin[span][: points.shape[1]])).ravel() / program.unit[span]
        free = ~program.integer
        quadratic = replace(program.restricted(program.rows_with(free), free, x), cost=slope[free])
        if (columns := Highs(quadratic, self.clock).run_quadratic(curvature[free])) is not None:
            x[free] = columns
        return x
