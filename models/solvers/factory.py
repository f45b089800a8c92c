"""`solve_bnb` as `pyomo.environ.SolverFactory("certiclust")`."""

import math
from typing import Any, Self

import pyomo.environ as pyo
from pyomo.common.collections import Bunch
from pyomo.core.expr.symbol_map import SymbolMap
from pyomo.opt import Solution, SolutionStatus, SolverResults, SolverStatus, TerminationCondition

from certiclust.core.errors import InfeasibleError, InputError
from certiclust.core.result import Result, Status
from certiclust.models.formulations.base import Model, formulation_of
from certiclust.models.solutions import NoSolutionError
from certiclust.models.solve import solve_bnb

_OPTIONS = ("gap", "time_limit", "node_limit", "n_jobs")
_ENDS = {
    Status.OPTIMAL: (SolverStatus.ok, TerminationCondition.optimal),
    Status.TIME_LIMIT: (SolverStatus.aborted, TerminationCondition.maxTimeLimit),
    Status.NODE_LIMIT: (SolverStatus.aborted, TerminationCondition.maxEvaluations),
    Status.INTERRUPTED: (SolverStatus.aborted, TerminationCondition.userInterrupt),
    Status.STALLED: (SolverStatus.warning, TerminationCondition.minStepLength),
}


class PyomoSolver:
    """Branch and bound on the centres of a certiclust.models.mssc model. Its `options` are those of `solve_bnb`."""

    name = "certiclust"

    def __init__(self, options: dict[str, Any] | None = None) -> None:
        self.options = Bunch(**options or {})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def available(self, exception_flag: bool = True) -> bool:
        return True

    def license_is_valid(self) -> bool:
        return True

    def warm_start_capable(self) -> bool:
        return True

    def solve(
        self,
        model: Model,
        *,
        options: dict[str, Any] | None = None,
        timelimit: float | None = None,
        load_solutions: bool = True,
        tee: bool = False,
        warmstart: bool = True,
    ) -> Any:
        """Return Pyomo's `SolverResults`. The model's values are always a start, whatever `warmstart` says.

        An infeasible model, or a limit that falls before any solution is found, is a status and not an error.
        """
        settings: dict[str, Any] = {**self.options, **(options or {})} | (
            {} if timelimit is None else {"time_limit": timelimit}
        )
        for name in settings.keys() - _OPTIONS:
            raise InputError(f"certiclust has no option {name!r}: its options are {', '.join(_OPTIONS)}")
        formulation_of(model)
        variables = list(model.component_data_objects(pyo.Var))
        earlier, results = [variable.value for variable in variables], SolverResults()
        problem, solver = results.problem, results.solver
        problem.name, problem.sense, problem.upper_bound, solver.name = model.name, pyo.minimize, math.inf, self.name
        try:
            result = solve_bnb(model, **settings)
        except InfeasibleError as error:
            solver.status, solver.termination_condition = SolverStatus.warning, TerminationCondition.infeasible
            problem.lower_bound, solver.message = math.inf, str(error)
        except NoSolutionError as error:
            solver.status, solver.termination_condition = _ENDS[error.status]
            problem.lower_bound, solver.message = error.lower_bound, str(error)
        else:
            solver.status, solver.termination_condition = _ENDS[result.status]
            problem.lower_bound, problem.upper_bound = result.lower_bound, result.objective
            solver.message, solver.wallclock_time = repr(result), result.seconds
            solver.statistics.branch_and_bound.number_of_bounded_subproblems = result.nodes
            if not load_solutions:
                _keep_solution(results, result, variables)
                for variable, value in zip(variables, earlier, strict=True):
                    variable.set_value(value, skip_validation=True)
        if tee:
            print(solver.message)
        return results


def _keep_solution(results: Any, result: Result, variables: list[Any]) -> None:
    """Put the model's values where `model.solutions.load_from` looks for them."""
    solution, symbols = Solution(), SymbolMap()
    solution.status = SolutionStatus.optimal if result.status == Status.OPTIMAL else SolutionStatus.feasible
    solution.gap = result.objective - result.lower_bound
    for variable in variables:
        symbols.addSymbol(variable, variable.name)
        solution.variable[variable.name] = {"Value": variable.value}
    results.solution.insert(solution)
    results._smap, results._smap_id = symbols, None


pyo.SolverFactory.register(PyomoSolver.name, doc=PyomoSolver.__doc__)(PyomoSolver)
