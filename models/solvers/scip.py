"""The adapter to SCIP, which takes quadratic rows as they are, convex or not."""

import math
from typing import Any

import numpy as np

from certiclust.core.errors import InfeasibleError
from certiclust.core.result import Status
from certiclust.models.linear import LinearState
from certiclust.models.solutions import INFEASIBLE, SolverError, SolveState
from certiclust.models.tuning import SOLVER_TOLERANCE

_STATUSES = {
    "optimal": Status.OPTIMAL,
    "gaplimit": Status.OPTIMAL,
    "timelimit": Status.TIME_LIMIT,
    "userinterrupt": Status.INTERRUPTED,
}

_PARAMETERS = {
    "numerics/feastol": SOLVER_TOLERANCE,
    "misc/catchctrlc": False,  # SCIP's own handler prints.
    # Cuts barely move a big-M relaxation, and by default SCIP spends most of its time on them.
    "separating/maxroundsroot": 10,
    "separating/maxrounds": 1,
    "separating/aggregation/freq": -1,
    "heuristics/mpec/freq": -1,
}


def branch_and_cut(state: SolveState | LinearState, pyscipopt: Any) -> Status:
    program = state.program
    scip = pyscipopt.Model()
    scip.hideOutput()
    columns = [
        scip.addVar(vtype="I" if integer else "C", lb=_finite(lower), ub=_finite(upper))
        for integer, lower, upper in zip(program.integer, program.lower, program.upper, strict=True)
    ]
    terms = columns + [columns[first] * columns[second] for first, second in program.products]

    def combination(indices: Any, coefficients: Any) -> Any:
        return pyscipopt.quicksum(a * terms[j] for j, a in zip(indices.tolist(), coefficients.tolist(), strict=True))

    matrix = program.matrix
    for row, (lower, upper) in enumerate(zip(program.row_lower, program.row_upper, strict=True)):
        span = slice(matrix.indptr[row], matrix.indptr[row + 1])
        if math.isfinite(lower) or math.isfinite(upper):
            body = combination(matrix.indices[span], matrix.data[span])
            scip.addCons(pyscipopt.ExprCons(body, lhs=_finite(lower), rhs=_finite(upper)))
    cost = scip.addVar(lb=None, obj=1.0)  # SCIP's objective must be linear, and the model's need not be.
    scip.addCons(combination(program.cost.nonzero()[0], program.cost[program.cost != 0]) <= cost)
    offset = program.cost_offset / program.cost_unit
    scip.addObjoffset(offset)
    if state.best is not None:
        start = scip.createSol()
        values = [*state.best, program.cost @ program.lifted(state.best)]
        for column, value in zip([*columns, cost], values, strict=True):
            scip.setSolVal(start, column, value)
        scip.addSol(start)

    limits = {"limits/gap": state.gap / 2, "limits/time": min(state.clock.remaining, scip.infinity())}
    scip.setParams(_PARAMETERS | limits)

    def stop_if_asked(model: Any, _: Any) -> None:
        """Python sees a signal only while it runs, so SCIP calls back after each round, LP and node."""
        if state.clock.interrupted:
            model.interruptSolve()

    events = pyscipopt.SCIP_EVENTTYPE
    scip.attachEventHandlerCallback(stop_if_asked, [events.PRESOLVEROUND, events.LPEVENT, events.NODESOLVED])
    scip.optimizeNogil()
    end = scip.getStatus()
    if end == "infeasible":
        raise InfeasibleError(INFEASIBLE)
    if end not in _STATUSES:
        raise SolverError(f"SCIP ended with: {end}")
    for solution in scip.getSols():
        state.offer(np.array([solution[column] for column in columns]))
    state.prove(program.trusted(scip.getDualbound() - offset), scip.getNTotalNodes())
    return _STATUSES[end]


def _finite(bound: float) -> float | None:
    return float(bound) if math.isfinite(bound) else None
