"""The Lagrangean dual LB2 of Hua, Shi and Cao, maximised by cutting planes on HiGHS."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from certiclust.core.arrays import EPSILON, Floats
from certiclust.core.clock import Clock, Stopped
from certiclust.core.errors import InputError
from certiclust.core.result import Status
from certiclust.core.validation import check_number
from certiclust.models.formulations.base import (
    Formulation,
    Model,
    check_boxes,
    frame_of,
    start_clock,
)
from certiclust.models.formulations.mssc import mssc_terms, set_multipliers, subproblem
from certiclust.models.master import Master, cost_at
from certiclust.models.solve import solve_within
from certiclust.models.tuning import GROUP_OVERHEAD, QUERY_STEP, SUBPROBLEM_GAP_SHARE


@dataclass(frozen=True, eq=False)
class Dual:
    """What is known of β^LD(M), the maximum of the Lagrangean dual.

    Attributes
    ----------
    lower_bound : float
        A proved bound on β^LD(M, λ) at `multipliers`. No centres in the boxes cost less.
    upper_bound : float
        No multipliers give more. This is not the cost of any clustering.
    multipliers : ndarray of shape (n_groups − 1, k, n_features)
        λ_g prices the difference between the centres of group g and those of group g + 1.
    status : Status
        "optimal" once the two bounds agree to the gap asked for.
    rounds : int
        How often the subproblems were solved.
    model : ConcreteModel
        The last master LP: maximise Σ_g theta[g] over `lam`, under the `cuts`. Its optimum is `upper_bound`.
    """

    lower_bound: float
    upper_bound: float
    multipliers: Floats
    status: Status
    rounds: int
    model: Model


def lagrangean_dual(
    X: ArrayLike,
    k: int,
    *,
    sample_weight: ArrayLike | None = None,
    boxes: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    gap: float = 1e-4,
    time_limit: float | None = 60.0,
) -> Dual:
    """Maximise β^LD(M, λ) = Σ_g min over μ in M of Q_g(μ) + (λ_g − λ_(g−1))·μ.

    The prices cancel when all groups take the same centres, so any λ gives a lower bound on z(M). The first round has
    λ = 0, which is LB1 for single points and LB3 for groups. Each solution μ of a `subproblem` gives a plane above
    that group's term, and an LP over the planes proposes the next λ.

    Parameters
    ----------
    X, k, sample_weight, boxes
        As for `mssc`.
    groups : array of shape (n_samples,), optional
        A label for each point's group. By default each point is a group, as in the paper's (7). Groups without
        weight are left out.
    gap : float
        The distance between the two bounds at which to stop, as a share of the cost of the best centres seen.
    """
    data = Formulation.checked(X, k, sample_weight)
    clock, gap = start_clock(time_limit), check_number(gap, "gap", most=1.0)
    n, d = data.points.shape
    labels = np.arange(n) if groups is None else np.asarray(groups)
    if labels.shape != (n,) or labels.dtype.kind not in "iu":
        raise InputError(f"groups must hold a whole number for each of the {n} rows")
    data.check_size("lb2", mssc_terms(n + GROUP_OVERHEAD * len(np.unique(labels)), d, data.k))
    members = [np.flatnonzero(labels == label) for label in np.unique(labels[data.weights > 0])]
    corners = check_boxes(data.hull if boxes is None else boxes, data.k, d)
    # The prices sum to 0, so the origin is free. One near the data keeps λ·μ from swamping the cost.
    origin, unit = frame_of(np.vstack([data.points, *corners]))
    points, corners = data.points - origin, corners - origin
    master = Master(points, data.weights, members, corners, unit)
    subproblems = [subproblem(points[rows], k, sample_weight=data.weights[rows], boxes=corners) for rows in members]

    best = query = np.zeros(master.shape)
    lower, rounds, status = 0.0, 0, None
    mean = corners.mean(axis=1)
    master.cut([mean] * len(members), mean)
    upper = cost = cost_at(points, data.weights, mean)
    with clock.catching_interrupts():
        try:
            while status is None:
                value, centers = _evaluate(subproblems, query, gap, clock)
                rounds += 1
                if value > lower:
                    lower, best = value, query
                mean = np.mean(centers, axis=0)
                cost = min(cost, cost_at(points, data.weights, mean))
                progress = master.cut(centers, mean)
                upper, proposal = master.solve()
                if upper - lower <= gap * cost:
                    status = Status.OPTIMAL
                elif not progress and np.array_equal(query, proposal):
                    status = Status.STALLED
                query = best + QUERY_STEP * (proposal - best) if progress else proposal
        except Stopped as stop:
            status = stop.status
    return Dual(lower, max(upper, lower), best, status, rounds, master.as_maximum())


def _evaluate(subproblems: list[Model], multipliers: Floats, gap: float, clock: Clock) -> tuple[float, list[Floats]]:
    """A lower bound on β^LD(M, λ), and the centres that each group chose."""
    bounds, centers, size = [], [], 0.0
    for model, prices in zip(subproblems, np.diff(multipliers, axis=0, prepend=0, append=0), strict=True):
        clock.check()
        set_multipliers(model, prices)
        result = solve_within(model, gap * SUBPROBLEM_GAP_SHARE, clock)
        bounds.append(result.lower_bound)
        centers.append(result.centers)
        size += abs(result.lower_bound) + abs(prices).sum() * abs(model.formulation.boxes(model)).max()
    return float(math.fsum(bounds) - 8 * EPSILON * size), centers
