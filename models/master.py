"""The master problem of the Lagrangean dual."""

import numpy as np
import pyomo.environ as pyo

from certiclust.core.arrays import Floats, Ints
from certiclust.models.formulations.base import (
    Model,
    Scales,
    flat,
    power_of_two,
    squared_distances,
)
from certiclust.models.solvers.highs import solve_linear
from certiclust.models.tuning import TOLERANCE


def cost_at(points: Floats, weights: Floats, centers: Floats) -> float:
    """Σ Q_s(μ): each point pays for its nearest centre."""
    return float(weights @ squared_distances(points, centers).min(axis=1))


class Master:
    """The LP over λ, in which theta[g] lies below the planes found for group g."""

    def __init__(self, points: Floats, weights: Floats, members: list[Ints], corners: Floats, unit: float) -> None:
        self.groups = [(points[rows], weights[rows]) for rows in members]
        self.unit, self.weight = unit, power_of_two(weights.mean())
        # A price steeper than Q_g can be anywhere in the boxes gains nothing, so these limits keep an optimal λ.
        reach = np.abs(points[:, None, None] - corners).max(axis=2)
        slopes = np.array([2 * np.tensordot(weights[rows], reach[rows], 1) for rows in members])
        limits = np.minimum(slopes.cumsum(axis=0)[:-1], slopes[::-1].cumsum(axis=0)[-2::-1][: len(slopes) - 1])
        self.shape = limits.shape
        model = self.model = pyo.ConcreteModel("lb2")
        model.formulation = self
        model.lam = pyo.Var(list(np.ndindex(self.shape)), bounds=lambda _, *at: (-limits[at].item(), limits[at].item()))
        model.theta = pyo.Var(range(len(members)))
        model.cuts = pyo.ConstraintList()
        model.beta = pyo.Objective(expr=-sum(model.theta.values()))
        self.lam = np.array(list(model.lam.values()), dtype=object).reshape(self.shape)

    def scales(self, _: Model) -> Scales:
        return {"lam": (0.0, self.weight * self.unit), "theta": (0.0, self.weight * self.unit**2)}

    def cut(self, centers: list[Floats], common: Floats) -> bool:
        """Add each group's plane at its own centres and at common ones, if it cuts off the master's last point."""
        known = len(self.model.cuts)
        for g, ((points, weights), own) in enumerate(zip(self.groups, centers, strict=True)):
            theta = self.model.theta[g]
            for mu in (own,) if own is common else (own, common):
                plane = cost_at(points, weights, mu)
                for link, sign in ((g, 1), (g - 1, -1)):
                    if 0 <= link < len(self.lam):
                        plane += sum(
                            a * lam for a, lam in zip((sign * mu).ravel().tolist(), self.lam[link].flat, strict=True)
                        )
                if theta.value is None or theta.value > pyo.value(plane) + 10 * TOLERANCE * self.weight * self.unit**2:
                    self.model.cuts.add(theta <= plane)
        return len(self.model.cuts) > known

    def solve(self) -> tuple[float, Floats]:
        return -solve_linear(self.model).objective, flat(self.model.lam).reshape(self.shape)

    def as_maximum(self) -> Model:
        """The adapter to HiGHS minimises, but a reader expects LB2's own sense."""
        self.model.beta.set_value(sum(self.model.theta.values()))
        self.model.beta.sense = pyo.maximize
        return self.model
