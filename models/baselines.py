"""Exact solves of a model, with whatever has been added to it, by a general-purpose solver."""

from collections.abc import Callable

from certiclust.core.clock import Clock
from certiclust.core.errors import InputError
from certiclust.core.result import Result, Status
from certiclust.core.validation import check_number
from certiclust.models.formulation import Model, formulation_of
from certiclust.models.ledger import Ledger
from certiclust.models.outer import outer_approximation
from certiclust.models.upper_bounds import Relaxed


def solve_highs(model: Model, *, gap: float = 1e-4, time_limit: float | None = 60.0) -> Result:
    """Solve a model on HiGHS, and load the solution into it."""
    return _solve(model, outer_approximation, gap, time_limit)


def _solve(model: Model, method: Callable[[Ledger], Status], gap: float, time_limit: float | None) -> Result:
    if isinstance(formulation_of(model), Relaxed):
        raise InputError("the ub2 model is for a local solver: use solve_ipopt, or build mssc for a proof")
    clock = Clock(None if time_limit is None else check_number(time_limit, "time_limit"))
    ledger = Ledger(model, check_number(gap, "gap", most=1.0), clock)
    with clock.catching_interrupts():
        return ledger.result(method(ledger))
