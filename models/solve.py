"""Exact solves of a model, with whatever has been added to it, by a general-purpose solver."""

from collections.abc import Callable
from functools import partial

from certiclust.core.clock import Clock
from certiclust.core.errors import InputError, require
from certiclust.core.result import Result, Status
from certiclust.core.validation import check_number
from certiclust.models.errors import InfeasibleError, SolverError
from certiclust.models.formulations.base import Model, formulation_of, start_clock
from certiclust.models.formulations.peng_wei import CoMembership, require_complete
from certiclust.models.formulations.upper_bounds import Relaxed
from certiclust.models.solvers.outer_approximation import outer_approximation
from certiclust.models.solvers.scip import branch_and_cut
from certiclust.models.solvers.state import Ledger
from certiclust.models.solvers.triangles import lazy_triangles


def solve_highs(model: Model, *, gap: float = 1e-4, time_limit: float | None = 60.0) -> Result:
    """Solve a model on HiGHS, and load the best solution into it.

    `mssc` and `subproblem` are solved by outer approximation, `peng_wei` with lazy triangle cuts, and `ub1` as it is.
    Added variables and linear constraints are kept, as are convex sums of squares except in `peng_wei`. Anything else
    is refused. The model's present values are the start, if they are feasible.

    Parameters
    ----------
    model : a model from `mssc`, `subproblem`, `peng_wei` or `ub1`
    gap : float
        The relative gap at which the solution counts as optimal.
    time_limit : float or None
        In seconds. Reading the model counts, but is not cut short.

    Returns
    -------
    Result
        `objective` and `lower_bound` refer to the model's own objective and constraints. Clusters are numbered as
        `certiclust.solve` numbers them, unless the model tells them apart.

    Raises
    ------
    InfeasibleError
        If no clustering meets the constraints.
    SolverError
        If the time ran out before one was found.
    """
    return solve_within(model, gap, start_clock(time_limit))


def solve_within(model: Model, gap: float, clock: Clock) -> Result:
    """`solve_highs` as part of a longer run, which shares its time limit and its Ctrl-C."""
    formulation = formulation_of(model)
    if isinstance(formulation, CoMembership):
        return _solve(model, partial(lazy_triangles, positions=formulation.pair_positions()), gap, clock)
    return _solve(model, outer_approximation, gap, clock)


def solve_scip(model: Model, *, gap: float = 1e-4, time_limit: float | None = 60.0) -> Result:
    """Solve a model directly on SCIP, as `solve_highs` does on HiGHS. Added constraints may be any quadratics."""
    pyscipopt = require("pyscipopt", "scip", "solve_scip")
    require_complete(model)
    return _solve(model, partial(branch_and_cut, pyscipopt=pyscipopt), gap, start_clock(time_limit))


def _solve(model: Model, method: Callable[[Ledger], Status], gap: float, clock: Clock) -> Result:
    if isinstance(formulation_of(model), Relaxed):
        raise InputError("the ub2 model is for a local solver: use solve_ipopt, or build mssc for a proof")
    ledger = Ledger(model, check_number(gap, "gap", most=1.0), clock)
    try:
        with clock.catching_interrupts():
            return ledger.result(method(ledger))
    except InfeasibleError as error:
        if ledger.best is None:
            raise
        raise SolverError("the solver calls the model infeasible, though a known clustering satisfies it") from error
