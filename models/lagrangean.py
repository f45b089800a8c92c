"""The Lagrangean dual LB2 of Hua, Shi and Cao, maximised by cutting planes on HiGHS."""

from dataclasses import dataclass

import numpy as np
import pyomo.environ as pyo
from numpy.typing import ArrayLike

from certiclust.bnb.contract import SerialWorkers
from certiclust.bnb.options import Options
from certiclust.bnb.paper import group_solver
from certiclust.bnb.paper.subproblems import Subproblems, solve_groups
from certiclust.bnb.prepare import check_weight_range, frame_rows
from certiclust.core.arrays import Floats, Ints
from certiclust.core.clock import Clock, Stopped
from certiclust.core.clustering import from_centers
from certiclust.core.problem import Problem
from certiclust.core.result import Status, is_proved
from certiclust.core.validation import check_number
from certiclust.models.exporting import scale_fault
from certiclust.models.formulations import base
from certiclust.models.formulations.base import Formulation, Model, Scales
from certiclust.models.formulations.mssc import check_groups, mssc_terms
from certiclust.models.solvers.highs import solve_linear
from certiclust.models.tuning import GROUP_OVERHEAD, QUERY_STEP, TOLERANCE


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
        The last master LP: maximise Σ_g theta[g] over `lam`, under the `cuts`. `upper_bound` is its optimum,
        or above it where the data mix scales.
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
    λ = 0, which is LB1 for single points and LB3 for groups. The compiled search solves each `subproblem`. Its
    centres μ give a plane above that group's term, and an LP over the planes proposes the next λ.

    Parameters
    ----------
    X, k, sample_weight, boxes
        As for `mssc`.
    groups : array of shape (n_samples,), optional
        A label for each point's group. By default each point is a group, as in the paper's (7). Groups without
        weight are left out.
    gap : float
        The distance between the two bounds at which to stop, as a share of the upper one. A maximum of 0, which is
        usual for single points in one wide box, has no such share, and ends as "stalled" with both bounds near 0.
    """
    data = Formulation.checked(X, k, sample_weight)
    clock, gap = base.start_clock(time_limit), check_number(gap, "gap", most=1.0)
    n, d = data.points.shape
    labels = check_groups(groups, n)
    sizes = np.unique(labels, return_counts=True)[1]
    data.check_size("lb2", mssc_terms(n + GROUP_OVERHEAD * len(sizes), d, data.k) + len(sizes) * int(sizes.max()))
    has_weight = data.weights > 0
    members = [np.flatnonzero(has_weight & (labels == label)) for label in np.unique(labels[has_weight])]
    corners = base.check_boxes(data.hull if boxes is None else boxes, data.k, d)
    # The prices sum to 0, so the origin is free. One near the data keeps λ·μ from swamping the cost.
    check_weight_range(data.weights)
    frame, working, weights = frame_rows(np.vstack([data.points, *corners]), data.weights, Clock(), turn=False)
    points, corners = working[:n], working[n:].reshape(corners.shape)
    master = Master(frame.length * points, data.weights, members, frame.length * corners)
    problem, workers = Problem(points, weights, data.k), SerialWorkers(clock.check)
    table = np.full((len(members), max(map(len, members))), -1)
    for row, rows in zip(table, members, strict=True):
        row[: len(rows)] = rows
    mean, solver = corners.mean(axis=1), group_solver(Options())
    subproblems = Subproblems.first(table, corners, mean)

    best = query = np.zeros(master.shape)
    lower, rounds, status = 0.0, 0, None
    master.cut(np.broadcast_to(frame.length * mean, (len(members), *mean.shape)))
    upper = from_centers(points, weights, mean).cost * frame.cost_unit
    with clock.catching_interrupts():
        try:
            while status is None:
                prices = np.diff(query, axis=0, prepend=0, append=0) * (frame.length / frame.cost_unit)
                evidence, solved = solve_groups(problem, solver, subproblems._replace(multipliers=prices), workers)
                subproblems, rounds = subproblems._replace(tails=solved.tails), rounds + 1
                if (value := frame.original_bound(evidence.value)) > lower:
                    lower, best = value, query
                progress = master.cut(frame.length * solved.centers)
                ceiling, proposal = master.solve()
                upper = min(upper, ceiling)
                if is_proved(upper, lower, gap):
                    status = Status.OPTIMAL
                elif not np.isfinite(proposal).all() or (not progress and np.array_equal(query, proposal)):
                    status = Status.STALLED
                query = best + QUERY_STEP * (proposal - best) if progress else proposal
        except Stopped as stop:
            status = stop.status
    # The adapter to HiGHS minimises, but a reader expects LB2's own sense.
    master.model.beta.set_value(sum(master.model.theta.values()))
    master.model.beta.sense = pyo.maximize
    master.model.scale_fault = scale_fault(frame.length * working, data.weights, has_centers=True, has_pairs=False)
    return Dual(lower, max(upper, lower), best, status, rounds, master.model)


class Master:
    """The LP over λ, in which theta[g] lies below the planes found for group g."""

    def __init__(self, points: Floats, weights: Floats, members: list[Ints], corners: Floats) -> None:
        self.groups = [(points[rows], weights[rows]) for rows in members]
        self.unit, self.weight = base.frame_of(np.vstack([points, *corners]))[1], base.power_of_two(weights.mean())
        # A price steeper than Q_g can be anywhere in the boxes gains nothing, so these limits keep an optimal λ.
        reach = np.abs(points[:, None, None] - corners).max(axis=2)
        slopes = np.array([2 * np.tensordot(weights[rows], reach[rows], 1) for rows in members])
        limits = np.minimum(slopes.cumsum(axis=0)[:-1], slopes[::-1].cumsum(axis=0)[-2::-1][: len(slopes) - 1])
        self.shape = limits.shape
        model = self.model = pyo.ConcreteModel("lb2")
        model.formulation, model.is_linear_program = self, True
        ranges = {at: (-limit, limit) for at, limit in base.indexed(limits).items()}
        model.lam = pyo.Var(list(ranges), bounds=ranges)
        model.theta = pyo.Var(range(len(members)))
        model.cuts = pyo.ConstraintList()
        model.beta = pyo.Objective(expr=-sum(model.theta.values()))
        self.lam = np.array(list(model.lam.values()), dtype=object).reshape(self.shape)

    def scales(self, _: Model) -> Scales:
        return {"lam": (0.0, self.weight * self.unit), "theta": (0.0, self.weight * self.unit**2)}

    def cut(self, centers: Floats) -> bool:
        """Add each group's plane at its own centres and at the groups' mean, if it cuts off the master's last point."""
        known, common = len(self.model.cuts), centers[0] + (centers - centers[0]).mean(axis=0)
        for g, ((points, weights), own) in enumerate(zip(self.groups, centers, strict=True)):
            theta = self.model.theta[g]
            for mu in (own,) if np.array_equal(own, common) else (own, common):
                plane = from_centers(points, weights, mu).cost
                for link, sign in ((g, 1), (g - 1, -1)):
                    if 0 <= link < len(self.lam):
                        slopes = (sign * mu).ravel().tolist()
                        plane += sum(a * lam for a, lam in zip(slopes, self.lam[link].flat, strict=True))
                if theta.value is None or theta.value > pyo.value(plane) + 10 * TOLERANCE * self.weight * self.unit**2:
                    self.model.cuts.add(theta <= plane)
        return len(self.model.cuts) > known

    def solve(self) -> tuple[float, Floats]:
        """A ceiling on the dual, from the LP's duals, so that no tolerance can lower it. Also the next λ."""
        return -solve_linear(self.model).lower_bound, base.flat(self.model.lam).reshape(self.shape)
