"""The adapter to this package's own branch and bound."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from certiclust._solve import solve_ruled
from certiclust.bnb.contract import Evidence, Region, Workers
from certiclust.bnb.linear_rows.bound import LinearRowsBound
from certiclust.bnb.linear_rows.rows import Count, Rows
from certiclust.bnb.options import Options
from certiclust.bnb.parallel.workers import WorkerPool
from certiclust.bnb.search.driver import Search
from certiclust.bnb.search.state import SearchState
from certiclust.core.arrays import Floats, Ints
from certiclust.core.clock import Clock, ShareOfTime
from certiclust.core.clustering import Clustering
from certiclust.core.errors import FewDistinctPointsWarning, InfeasibleError, InputError
from certiclust.core.problem import Problem
from certiclust.core.result import Result, Status
from certiclust.core.rules import Rules, check_rules, renumbered
from certiclust.core.threads import single_blas_thread
from certiclust.models import tuning
from certiclust.models.formulations.base import Formulation, flat, power_of_two
from certiclust.models.solutions import INFEASIBLE, SolveState
from certiclust.models.solvers.alternation import Alternation, offer_starts
from certiclust.models.solvers.assignment_milp import assignment_bound
from certiclust.models.solvers.recognition import (
    implied_ranges,
    is_in_rows,
    known_rules,
    like_clusters,
    refuse_beyond_linear_rows,
)


def free_optimum(data: Formulation, gap: float, clock: Clock) -> Result:
    """Plain k-means on the model's data, in a share of the time."""
    no_rules = check_rules(data.points, data.weights, data.k)
    return _solve(data, no_rules, gap, ShareOfTime(clock, _seconds_for_a_start(clock)), n_jobs=1)


def _seconds_for_a_start(clock: Clock) -> float:
    return min(tuning.START_SHARE * clock.remaining, tuning.MOST_START_SECONDS)


def _solve(data: Formulation, rules: Rules, gap: float, clock: Clock, **limits: Any) -> Result:
    options = Options(gap=max(gap, tuning.LEAST_GAP), **limits)
    with warnings.catch_warnings(action="ignore", category=FewDistinctPointsWarning), single_blas_thread():
        return solve_ruled(data.points, data.weights, rules, options, clock)


def branch_on_centers(state: SolveState, node_limit: int | None, n_jobs: int | None) -> Status:
    """Solve under the rules that the rows contain. If that does not settle the model, search under all its rows."""
    heuristic, data, clock = Alternation(state.model, state.program, state.clock), state.formulation, state.clock
    refuse_beyond_linear_rows(state.model, state.program, heuristic.program)
    centers = state.search.first_centers()
    state.prove(0.0, 0)
    if not clock.interrupted and (known := known_rules(state.model, heuristic.program)) is not None:
        is_small = known.member_rows is not None and len(data.points) <= tuning.FEW_POINTS
        seconds = clock.remaining if known.is_complete else _seconds_for_a_start(clock)
        seconds = min(seconds, tuning.BRIEF_SECONDS) if is_small else seconds
        try:
            rules = check_rules(data.points, data.weights, data.k, **known.options)
            rules = replace(rules, member_rows=known.member_rows)
            relaxed = _solve(data, rules, state.gap, ShareOfTime(clock, seconds), node_limit=node_limit, n_jobs=n_jobs)
        except InfeasibleError:
            raise
        except InputError:  # It found no clustering, or cannot take these numbers. The search below may do better.
            pass
        else:
            back = np.argsort(known.order)
            centers, present = relaxed.centers[back], state.program.present()
            state.offer(state.program.with_values(present, data.encode(renumbered(relaxed.labels, back), centers)))
            state.prove(relaxed.lower_bound, relaxed.nodes)
            is_same_problem = known.is_complete and state.objective <= relaxed.objective * (1 + tuning.TOLERANCE)
            has_given_up = relaxed.status == Status.STALLED or (is_small and relaxed.status == Status.TIME_LIMIT)
            if is_same_problem and not has_given_up:
                return relaxed.status
    offer_starts(state, centers)
    if state.closed:
        return Status.OPTIMAL
    with single_blas_thread():
        return _SearchOfModel(state, heuristic).run(centers, node_limit)


class _SearchOfModel:
    """The search under linear rows, with the model as its heuristic and its MILP solver.

    The search works in the units of the program, with the memberships by cluster. It is told of a clustering only
    once `SolveState` has checked it against the whole model.
    """

    def __init__(self, state: SolveState, heuristic: Alternation) -> None:
        self.state, self.heuristic, self.program = state, heuristic, heuristic.program
        program, data = self.program, state.formulation
        (n, d), k, columns = data.points.shape, data.k, np.arange(len(program.variables))
        self.origin, self.unit = program.origin[program.spans["mu"]][:d], float(program.unit[program.spans["mu"]][0])
        weight_unit = power_of_two(data.weights.max())
        self.cost_unit = weight_unit * self.unit**2
        self.problem = Problem((data.points - self.origin) / self.unit, data.weights / weight_unit, k)
        others = columns[is_in_rows(program) & ~program.columns_of("b", "mu")]
        self.columns = np.r_[columns[program.spans["b"]].reshape(n, k).T.flat, columns[program.spans["mu"]], others]
        """The program's column for each entry of the search's v."""
        ranges = np.array([program.lower, program.upper])[:, self.columns]
        corners = implied_ranges(program)[:, program.spans["mu"]].reshape(2, k, d)
        self.boxes = np.ascontiguousarray(corners.transpose(1, 0, 2))
        narrowed = np.flatnonzero((ranges[0, : k * n] > 0) | (ranges[1, : k * n] < 1))
        rows = Rows(
            program.matrix[:, self.columns], program.row_lower, program.row_upper, ranges[:, k * (n + d) :].copy()
        )
        self.rows = rows.with_counts(tuple(Count(np.array([column]), *ranges[:, column]) for column in narrowed))
        # No clustering in the boxes costs as much, so a bound that reaches this proves that there is none.
        self.ceiling = 2 * float(data.weights @ flat(state.model.N)) / self.cost_unit + 1
        self.offers = 0

    def run(self, centers: Floats, node_limit: int | None) -> Status:
        state, floor = self.state, Evidence(self.state.lower_bound / self.cost_unit)
        stand_in = Clustering(np.zeros(len(self.problem.points), np.int64), self._working(centers), self.ceiling)
        tree = SearchState.at_root((self._best() or [stand_in])[0], Region.of_boxes(self.boxes), floor, False)
        bound = LinearRowsBound(self.rows, like_clusters(self.program, self.problem.k), self._sums(), self)
        search = Search(self.problem, bound, self, tree, self._target, seed=0)
        before = state.nodes

        def report(value: float) -> None:
            if state.best is None and value >= self._target(self.ceiling):
                raise InfeasibleError(INFEASIBLE)
            state.prove(value * self.cost_unit, before + tree.started - state.nodes)

        with WorkerPool(self.problem, state.clock, 1, None) as workers:
            status = search.run(workers, node_limit, report)
        report(tree.lower_bound)
        return status

    def _target(self, cost: float) -> float:
        return cost * (1 - 0.999 * self.state.gap * (cost < self.ceiling))

    def _sums(self) -> list[list[Ints]]:
        """First the members of a cluster that its added rows cannot tell apart, and then each integer by itself."""
        (n, _), k = self.problem.points.shape, self.problem.k
        added = sparse.csc_array(self.program.matrix[~self.program.rows_of("assign")][:, self.columns[: k * n]])
        alike: dict[tuple[int, bytes, bytes], list[int]] = {}
        for column in range(k * n):
            entries = slice(added.indptr[column], added.indptr[column + 1])
            key = column // n, added.indices[entries].tobytes(), added.data[entries].tobytes()
            alike.setdefault(key, []).append(column)
        counts = [np.array(columns) for (_, rows, _), columns in alike.items() if rows]
        integers = np.flatnonzero(self.program.integer[self.columns])
        return [[*integers[integers >= k * n, None], *counts], list(integers[integers < k * n, None])]

    def bound(self, boxes: Floats, counts: tuple[Count, ...]) -> tuple[float, list[Clustering]]:
        rows, known = self.rows.with_counts(counts), len(self.rows.lower)
        added = rows.matrix[known:]
        matrix = sparse.csr_array((added.data, self.columns[added.indices], added.indptr), (len(counts), self._width))
        value, x = assignment_bound(self.heuristic, boxes, (matrix, rows.lower[known:], rows.upper[known:]))
        return value / self.cost_unit, self._offer(None if x is None else self.heuristic.with_best_centers(x))

    def complete(self, columns: Floats) -> list[Clustering]:
        x = np.clip(np.zeros(self._width), self.program.lower, self.program.upper)
        x[self.columns] = columns
        if abs(x - x.round())[self.program.integer].max() > tuning.NEARLY_WHOLE:
            return []
        return self._offer(self.heuristic.with_best_centers(x))

    def explore(self, problem: Problem, best: Clustering, work: float, seed: int, workers: Workers) -> Iterator[Any]:
        return iter(())

    def polish(self, problem: Problem, centers: Floats, region: Region, workers: Workers) -> Clustering:
        """HiGHS takes longer than a node does, so it descends from ever fewer of the centres that are proposed."""
        self.offers += 1
        is_due = self.offers in tuning.POLISHED_OFFERS
        found = self._offer(self.heuristic.descend(self.origin + self.unit * centers) if is_due else None)
        return found[0] if found else Clustering(np.zeros(0, np.int64), centers, math.inf)

    @property
    def _width(self) -> int:
        return len(self.program.variables)

    def _working(self, centers: Floats) -> Floats:
        return (centers - self.origin) / self.unit

    def _offer(self, x: Floats | None) -> list[Clustering]:
        if x is None:
            return []
        self.state.offer(self.heuristic.in_whole(x))
        return self._best()

    def _best(self) -> list[Clustering]:
        if self.state.best is None:
            return []
        labels, centers = self.state.clustering
        return [Clustering(labels, self._working(centers), self.state.objective / self.cost_unit)]
