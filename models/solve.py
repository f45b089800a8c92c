"""Exact solves of a model, with whatever has been added to it, by a general-purpose solver."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
import pyomo.environ as pyo

from certiclust.core.arrays import Floats
from certiclust.core.clock import Clock, Stopped
from certiclust.core.errors import InfeasibleError, InputError, require
from certiclust.core.result import Result, Status
from certiclust.core.validation import check_integer, check_number
from certiclust.models.formulations.base import Model, formulation_of, start_clock
from certiclust.models.formulations.mssc import BigM
from certiclust.models.formulations.peng_wei import require_complete
from certiclust.models.formulations.upper_bounds import Relaxed
from certiclust.models.guards import additions, breaks_symmetry, is_changed, margins, may_bind, only_restricts
from certiclust.models.linear import LinearResult, LinearState, branch_and_cut_on_highs
from certiclust.models.reading import compile_model
from certiclust.models.solutions import SolveState
from certiclust.models.solvers.alternation import offer_starts, without_distances
from certiclust.models.solvers.cutting_planes import on_highs
from certiclust.models.solvers.highs import Highs
from certiclust.models.solvers.scip import branch_and_cut

Method = Callable[[SolveState], Status]


def solve_highs(
    model: Model, *, gap: float = 1e-4, time_limit: float | None = 60.0, assisted: bool = True
) -> Result | LinearResult:
    """Solve a model on HiGHS, and load the best solution into it.

    `mssc`, `extensive_form` and `subproblem` are solved by outer approximation, `peng_wei` with lazy triangle cuts, and
    the linear models as they are. Added variables and linear constraints are kept, as are convex sums of squares in the
    first three. Anything else is refused. The model's present values are the start, if they are feasible.

    The result's `objective` and `lower_bound` refer to the model's own objective and constraints. Clusters are numbered
    as `certiclust.solve` numbers them, unless the model tells them apart. `InfeasibleError` is raised if no clustering
    meets the constraints, and `SolverError` if the time ran out before one was found.

    Parameters
    ----------
    model : any model of this package but `ub2`
        `prototypes` and the master problem of LB2 hold no clustering, and give a `LinearResult`.
    gap : float
        The relative gap at which the solution counts as optimal.
    time_limit : float or None
        In seconds. Reading the model counts, but is not cut short.
    assisted : bool
        If an `mssc` model has rules, boxes or additions, start from a heuristic that obeys them, and from the bound of
        plain k-means. Pass False for a proof that owes nothing to this package's own search.
    """
    gap, clock = check_number(gap, "gap", most=1.0), start_clock(time_limit)
    if _holds_no_clustering(model):
        with clock.catching_interrupts():
            return LinearState(model, gap, clock).result(branch_and_cut_on_highs)
    return _solve(model, on_highs, gap, clock, assisted)


def solve_scip(
    model: Model, *, gap: float = 1e-4, time_limit: float | None = 60.0, assisted: bool = True
) -> Result | LinearResult:
    """Solve a model directly on SCIP, as `solve_highs` does on HiGHS. Added constraints may be any quadratics."""
    method = partial(branch_and_cut, pyscipopt=require("pyscipopt", "scip", "solve_scip"))
    gap, clock = check_number(gap, "gap", most=1.0), start_clock(time_limit)
    if _holds_no_clustering(model):
        with clock.catching_interrupts():
            return LinearState(model, gap, clock).result(method)
    require_complete(model)
    return _solve(model, method, gap, clock, assisted)


def solve_bnb(
    model: Model,
    *,
    gap: float = 1e-4,
    time_limit: float | None = 60.0,
    node_limit: int | None = None,
    n_jobs: int | None = None,
) -> Result:
    """Solve an `mssc` model by branching on its centres, and load the best solution into it.

    It keeps linear constraints on `b`, `mu` and bounded variables of your own, fixed variables, and boxes. Anything
    else is refused by name. Rows that state sizes, links, outliers or fixed centres go to the bound of
    `certiclust.solve`. If other rows matter, a Lagrangean bound prices them all, and HiGHS solves the assignment at
    small boxes. Every solution is checked against the whole model.

    The result and the errors are those of `solve_highs`. `SolverFactory("certiclust")` runs this function.

    Parameters
    ----------
    gap, time_limit
        As for `solve_highs`.
    node_limit : int, optional
        The most nodes of each search.
    n_jobs : int, optional
        The threads for the rules of `certiclust.solve`. The search under other rows has one.
    """
    from certiclust.models.solvers.bnb import branch_on_centers, free_optimum

    gap, clock = check_number(gap, "gap", most=1.0), start_clock(time_limit)
    if type(formulation_of(model)) is not BigM:
        raise InputError(f"solve_bnb takes only the mssc model, not {model.name}: use solve_highs or solve_scip")
    node_limit = None if node_limit is None else check_integer(node_limit, "node_limit")
    n_jobs = n_jobs if n_jobs in (None, -1) else check_integer(n_jobs, "n_jobs")
    model.formulation.check_rows_as_built(model)
    with clock.catching_interrupts():
        needs_floor = may_bind(model) and only_restricts(model)
        floor = free_optimum(model.formulation, gap, clock).lower_bound if needs_floor else 0.0
        return _solve_in_boxes(
            model, partial(branch_on_centers, node_limit=node_limit, n_jobs=n_jobs), gap, clock, floor
        )


def _holds_no_clustering(model: Model) -> bool:
    return getattr(model, "is_linear_program", False) is True


def _solve(model: Model, method: Method, gap: float, clock: Clock, assisted: bool) -> Result:
    formulation = formulation_of(model)
    if isinstance(formulation, Relaxed):
        raise InputError("the ub2 model is for a local solver: use solve_ipopt, or build mssc for a proof")
    formulation.check_rows_as_built(model)
    with clock.catching_interrupts():
        floor = -math.inf
        if assisted and type(formulation) is BigM and is_changed(model):
            from certiclust.models.solvers.bnb import free_optimum

            free = free_optimum(formulation, gap, clock)
            floor = free.lower_bound if only_restricts(model) else floor
            method = partial(_with_start, free.centers, floor, method)
        return _solve_in_boxes(model, method, gap, clock, floor)


def _solve_in_boxes(model: Model, method: Method, gap: float, clock: Clock, floor: float) -> Result:
    if may_bind(model):
        return _solve_without_default_box(model, method, gap, clock, floor)
    if np.any(getattr(model, "default_corners", False)):
        next(margins(model))  # An earlier solve may have widened them.
    state = SolveState(model, gap, clock)
    return state.result(state.run(method))


def _with_start(centers: Floats, floor: float, method: Method, state: SolveState) -> Status:
    state.prove(floor, 0)
    offer_starts(state, centers)
    return method(state)


def _solve_without_default_box(model: Model, method: Method, gap: float, clock: Clock, floor: float) -> Result:
    """Widen the default box until no solution outside it can be better.

    A centre outside is farther than the margin from every point. If its cluster has weight, that alone costs the least
    weight times the margin squared. `_bound_with_empty_clusters` covers the rest. No solution costs less than `floor`,
    so margins too narrow to prove even that are skipped.
    """
    if not model.formulation.has_cost_as_built(model):
        raise InputError("with another objective, nothing tells how far out the centres may go: pass boxes to mssc")
    lightest, result = min(weight for weight in model.formulation.weights if weight > 0), None
    for margin in margins(model, least=math.sqrt(max(floor, 0) * (1 - gap) / lightest)):
        with suppress(InfeasibleError):
            state = SolveState(model, gap, clock)
            end = state.run(method)
            solved_in_box = state.closed
            state.weaken(max(floor, float(lightest * margin**2)))
            if state.closed or not solved_in_box:
                state.weaken(max(floor, _bound_with_empty_clusters(state, method)))
            result = state.result(end)
            if state.closed or not solved_in_box:
                return result
    if result is not None:
        return result
    failure = f"no centres within {margin:.3g} of the data meet the constraints"
    if _may_hold_farther_out(model, clock):
        raise InputError(f"{failure}, though some farther out may: loosen them, or pass boxes to mssc")
    raise InfeasibleError(f"{failure}: loosen them")


def _may_hold_farther_out(model: Model, clock: Clock) -> bool:
    """Whether all added rows are linear and free of distances, and HiGHS finds no clash without the default corners."""
    program, formulation = without_distances(model, compile_model(model))[0], model.formulation
    if not {id(row) for row, _ in additions(model)} <= set(map(id, program.constraints)):
        return False
    boxes, bounds = formulation.boxes(model), program.bounds.copy()
    opened = np.where(model.default_corners & (boxes == formulation.corners(model)), [[-np.inf], [np.inf]], boxes)
    bounds[:, program.spans["mu"]] = opened.transpose(1, 0, 2).reshape(2, -1)
    try:
        Highs(replace(program, bounds=bounds), clock).run()
    except InfeasibleError:
        return False
    return True


def _bound_with_empty_clusters(in_box: SolveState, method: Method) -> float:
    """A bound on the solutions in which only centres without weight lie outside the box.

    For each set of such centres, dropping the rows on them gives a relaxation that lets them move into the box. None
    is needed if each added row holds one centre alone: they can then take their places in a solution in the box.
    """
    model, gap, clock = in_box.model, in_box.gap, in_box.clock
    held = [centers for _, centers in additions(model)]
    if in_box.best is not None and all(len(centers) == 1 and None not in centers for centers in held):
        return math.inf
    centers, bound = set().union(*held) - {None}, math.inf
    most = len(model.K) if model.formulation.outliers else len(model.K) - 1
    for empty in (chosen for size in range(1, most + 1) for chosen in combinations(centers, size)):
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
