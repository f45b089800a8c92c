"""The one adapter to HiGHS.

It calls highspy itself. Pyomo's interface redirects the process's standard output around each solve, which is not
safe beside threads, and it neither rescales a model nor lets a run be stopped from outside.
"""

import math
from dataclasses import dataclass
from typing import Any

import highspy
import numpy as np
from scipy import sparse

from certiclust.core.arrays import EPSILON, Bools, Floats
from certiclust.core.clock import Clock
from certiclust.core.errors import InfeasibleError
from certiclust.core.result import Status
from certiclust.models.formulations.base import Model, store
from certiclust.models.reading import Program, compile_model, least
from certiclust.models.solutions import INFEASIBLE, SolverError
from certiclust.models.tuning import QP_ITERATIONS, SOLVER_TOLERANCE, TOLERANCE

_End = highspy.HighsModelStatus
_OPTIONS = {
    "output_flag": False,
    "mip_abs_gap": 0.0,
    "mip_feasibility_tolerance": SOLVER_TOLERANCE,
    "small_matrix_value": 1e-12,
    # These models are searched through many cheap nodes from a good start. Sub-MIPs, strong branching, restarts and
    # cuts below the root take two to three times as long as that search.
    "mip_heuristic_effort": 0.0,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_pscost_minreliable": 0,
    "mip_allow_restart": False,
    "mip_allow_cut_separation_at_nodes": False,
}


@dataclass(frozen=True, eq=False)
class HighsRun:
    """The end of one run, in the model's units."""

    status: Status
    objective: float
    """Infinite if no solution was found."""
    lower_bound: float
    nodes: int
    columns: Floats | None
    """The solution in the program's units, with its products."""


def solve_linear(model: Model) -> HighsRun:
    """Minimise any linear or mixed-integer linear Pyomo model, and load the solution into it."""
    program = compile_model(model)
    program.require_linear("HiGHS")
    run = Highs(program, Clock()).run()
    if run.columns is not None:
        store(model, program.values(run.columns))
    return run


class Highs:
    """A program, or some of its rows, held by HiGHS. Rows can be added between runs. Each product is a free column."""

    def __init__(self, program: Program, clock: Clock, rows: Bools | slice = slice(None)) -> None:
        self.program, self.clock = program, clock
        self._solver = highspy.Highs()
        self._set(**_OPTIONS)
        self._rows: list[tuple[Any, Floats, Floats]] = []
        self._lower = np.pad(program.lower, (0, len(program.products)), constant_values=-np.inf)
        self._upper = np.pad(program.upper, (0, len(program.products)), constant_values=np.inf)
        self._all = np.arange(len(program.cost), dtype=np.int32)
        self._integers = np.flatnonzero(program.integer).astype(np.int32)
        _check(self._solver.addVars(len(self._all), self._lower, self._upper))
        _check(self._solver.changeColsCost(len(self._all), self._all, program.cost))
        self.add_own_rows(rows)

        def stop_if_asked(event: Any) -> None:
            if clock.interrupted or clock.remaining == 0:
                event.interrupt()

        for event in (self._solver.cbMipInterrupt, self._solver.cbSimplexInterrupt, self._solver.cbIpmInterrupt):
            event.subscribe(stop_if_asked)

    def add_own_rows(self, rows: Bools | slice) -> None:
        self.add_rows(self.program.matrix[rows], self.program.row_lower[rows], self.program.row_upper[rows])

    def add_rows(self, matrix: Any, lower: Floats, upper: Floats) -> None:
        """Add lower ≤ matrix·v ≤ upper, from a matrix in compressed rows."""
        _check(self._solver.addRows(len(lower), lower, upper, matrix.nnz, matrix.indptr, matrix.indices, matrix.data))
        self._rows.append((matrix, lower, upper))

    def run(
        self, *, gap: float = 0.0, start: Floats | None = None, relaxed: bool = False, most_nodes: int = 2**31 - 1
    ) -> HighsRun:
        """Solve the program or its LP relaxation. `start` is a feasible point with its products."""
        integral = len(self._integers) > 0 and not relaxed
        kinds = np.full(len(self._integers), integral, dtype=np.uint8)
        _check(self._solver.changeColsIntegrality(len(kinds), self._integers, kinds))
        offset = self.program.cost_offset / self.program.cost_unit
        self._solver.changeObjectiveOffset(offset)  # The relative gap depends on it.
        if start is not None and integral:
            self._solver.setSolution(len(start), self._all, start)
        # For an LP, HiGHS counts the time of all earlier runs against the limit.
        self._set(mip_rel_gap=gap, time_limit=self.clock.remaining + (0 if integral else self._solver.getRunTime()))
        self._set(mip_max_nodes=most_nodes)
        self._set(presolve="on" if integral else "off")  # An LP that is stopped early has duals only without it.
        self._solver.run()
        status, info, solution = self._status(), self._solver.getInfo(), self._solver.getSolution()
        found = info.primal_solution_status == highspy.kSolutionStatusFeasible
        columns = np.array(solution.col_value) if found else None
        claims_bound = integral and info.valid and status != Status.STALLED
        bound = self.program.trusted(info.mip_dual_bound - offset if claims_bound else -math.inf)
        if not integral and solution.dual_valid:
            bound = max(bound, self._dual_bound(np.array(solution.row_dual), np.array(solution.col_value)))
        cost = math.inf if columns is None else float(self.program.cost @ columns)
        objective = self.program.cost_offset + self.program.cost_unit * cost
        return HighsRun(status, objective, bound, max(info.mip_node_count, 0), columns)

    def run_fixed(self, columns: Floats) -> HighsRun | None:
        """Solve the LP in which the integer columns are fixed at these, or return None if it is infeasible."""
        integers, values = self._integers, columns[self._integers].round()
        self._solver.changeColsBounds(len(integers), integers, values, values)
        try:
            return self.run(relaxed=True)
        except InfeasibleError:
            return None
        finally:
            self._solver.changeColsBounds(len(integers), integers, self._lower[integers], self._upper[integers])

    def run_quadratic(self, curvature: Floats) -> Floats | None:
        """Minimise `cost`·v + Σ curvature·v² / 2 without integrality. None if HiGHS finds no minimum."""
        n, triangular = len(curvature), highspy.HessianFormat.kTriangular
        _check(self._solver.passHessian(n, n, triangular, np.arange(n + 1, dtype=np.int32), self._all, curvature))
        self._set(time_limit=self.clock.remaining, qp_iteration_limit=QP_ITERATIONS * (n + 1))
        self._solver.run()
        solved = self._solver.getModelStatus() == _End.kOptimal
        return np.array(self._solver.getSolution().col_value) if solved else None

    def _dual_bound(self, duals: Floats, columns: Floats) -> float:
        """The Lagrangean bound of these row prices, which is valid however roughly they were computed.

        For any y, c·v = y·(A·v) + (c − Aᵀy)·v, and each term is at least its least value between its bounds.
        Only a column with no bound on the side that matters has its reduced cost taken on trust, if that is tiny.
        """
        matrices, lowers, uppers = zip(*self._rows, strict=True)
        matrix, row_lower, row_upper = sparse.vstack(matrices), np.concatenate(lowers), np.concatenate(uppers)
        duals = np.where(np.isfinite(least(duals, row_lower, row_upper)), duals, 0.0)
        reduced = self.program.cost - matrix.T @ duals
        by_row, by_column = least(duals, row_lower, row_upper), least(reduced, self._lower, self._upper)
        by_column = np.where(np.isinf(by_column) & (np.abs(reduced) <= TOLERANCE), -abs(reduced * columns), by_column)
        reach = np.nan_to_num(np.maximum(abs(self._lower), abs(self._upper)), posinf=0.0) + abs(columns)
        size = abs(by_row).sum() + (abs(self.program.cost) + abs(matrix.T) @ abs(duals)) @ reach
        return self.program.in_model_units(by_row.sum() + by_column.sum() - 64 * EPSILON * size)

    def _status(self) -> Status:
        end = self._solver.getModelStatus()
        if end == _End.kOptimal:
            return Status.OPTIMAL
        if end in (_End.kTimeLimit, _End.kInterrupt):
            return Status.INTERRUPTED if self.clock.interrupted else Status.TIME_LIMIT
        if end == _End.kSolutionLimit:
            return Status.NODE_LIMIT
        if end == _End.kInfeasible:
            raise InfeasibleError(INFEASIBLE)
        if end in (_End.kNotset, _End.kUnknown, _End.kSolveError):  # Numerical trouble. Earlier bounds still stand.
            return Status.STALLED
        raise SolverError(f"HiGHS ended with: {self._solver.modelStatusToString(end)}")

    def _set(self, **options: Any) -> None:
        for name, value in options.items():
            _check(self._solver.setOptionValue(name, value))


def _check(status: Any) -> None:
    if status == highspy.HighsStatus.kError:
        raise SolverError("HiGHS refused the model: look for coefficients or bounds of extreme size")
