"""Exact solves of a model, with whatever has been added to it, by a general-purpose solver."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import combinations

import numpy as np
import pyomo.environ as pyo

from certiclust.core.clock import Clock, Stopped
from certiclust.core.errors import InfeasibleError, InputError, require
from certiclust.core.result import Result, Status
from certiclust.core.validation import check_number
from certiclust.models.formulations.base import Model, formulation_of, start_clock
from certiclust.models.formulations.mssc import Relaxed
from certiclust.models.formulations.peng_wei import CoMembership, require_complete
from certiclust.models.guards import additions, breaks_symmetry, margins, may_bind
from certiclust.models.solutions import SolveState
from certiclust.models.solvers.cutting_planes import lazy_triangles, outer_approximation
from certiclust.models.solvers.scip import branch_and_cut

Method = Callable[[SolveState], Status]


def solve_highs(model: Model, *, gap: float = 1e-4, time_limit: float | None = 60.0) -> Result:
    """Solve a model on HiGHS, and load the best solution into it.

    `mssc` and `subproblem` are solved by outer approximation, `peng_wei` with lazy triangle cuts, and `ub1` as it is.
    Added variables and linear constraints are kept, as are convex sums of squares except in `peng_wei`. Anything else
    is refused. The model's present values are the start, if they are feasible.

    The result's `objective` and `lower_bound` refer to the model's own objective and constraints. Clusters are numbered
    as `certiclust.solve` numbers them, unless the model tells them apart. `InfeasibleError` is raised if no clustering
    meets the constraints, and `SolverError` if the time ran out before one was found.

    Parameters
    ----------
    model : a model from `mssc`, `subproblem`, `peng_wei` or `ub1`
    gap : float
        The relative gap at which the solution counts as optimal.
    time_limit : float or None
        In seconds. Reading the model counts, but is not cut short.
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


def _solve(model: Model, method: Method, gap: float, clock: Clock) -> Result:
    if isinstance(formulation_of(model), Relaxed):
        raise InputError("the ub2 model is for a local solver: use solve_ipopt, or build mssc for a proof")
    model.formulation.check_rows_as_built(model)
    gap = check_number(gap, "gap", most=1.0)
    with clock.catching_interrupts():
        if may_bind(model):
            return _solve_without_default_box(model, method, gap, clock)
        if np.any(getattr(model, "default_corners", False)):
            next(margins(model))  # An earlier solve may have widened them.
        state = SolveState(model, gap, clock)
        return state.result(state.run(method))


def _solve_without_default_box(model: Model, method: Method, gap: float, clock: Clock) -> Result:
    """Widen the default box until no solution outside it can be better.

    A centre outside is farther than the margin from every point. If its cluster has weight, that alone costs the least
    weight times the margin squared. `_bound_with_empty_clusters` covers the rest.
    """
    if not model.formulation.has_cost_as_built(model):
        raise InputError("with another objective, nothing tells how far out the centres may go: pass boxes to mssc")
    lightest, result = min(weight for weight in model.formulation.weights if weight > 0), None
    for margin in margins(model):
        with suppress(InfeasibleError):
            state = SolveState(model, gap, clock)
            end = state.run(method)
            solved_in_box = state.closed
            state.weaken(float(lightest * margin**2))
            if state.closed or not solved_in_box:
                state.weaken(_bound_with_empty_clusters(model, method, gap, clock))
            result = state.result(end)
            if state.closed or not solved_in_box:
                return result
    if result is None:
        raise InfeasibleError(f"no centres within {margin:.3g} of the data meet the constraints: loosen them")
    return result


def _bound_with_empty_clusters(model: Model, method: Method, gap: float, clock: Clock) -> float:
    """A bound on the solutions in which only centres without weight lie outside the box.

    For each set of such centres, dropping the rows on them gives a relaxation that lets them move into the box. None
    is needed if each added row holds one centre alone: they can then take their places in any solution in the box.
    """
    held = [centers for _, centers in additions(model)]
    if all(len(centers) == 1 and None not in centers for centers in held):
        return math.inf
    centers, bound = set().union(*held) - {None}, math.inf
    for empty in (chosen for size in range(1, len(model.K)) for chosen in combinations(centers, size)):
        relaxed = model.clone()
        for row, on in additions(relaxed):
            if on.intersection(empty):
                row.deactivate()
        if breaks_symmetry(relaxed):
            relaxed.order.deactivate()
        members = [relaxed.b[s, k] for s in relaxed.S for k in empty if relaxed.w[s] > 0]
        relaxed.add_component("no members", pyo.Constraint(expr=sum(members) == 0))
        try:
            clock.check()
            state = SolveState(relaxed, gap, clock)
            state.run(method)
            bound = min(bound, state.lower_bound)
        except InfeasibleError:
            continue
        except Stopped:
            return 0.0
    return bound
