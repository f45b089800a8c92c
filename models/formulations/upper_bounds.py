"""The upper bounds of Hua, Shi and Cao as models: UB1 assigns to given centres, and UB2 is a smooth program."""

from dataclasses import dataclass

import pyomo.environ as pyo
from numpy.typing import ArrayLike

from certiclust.core.arrays import Floats, Ints
from certiclust.core.errors import InputError
from certiclust.core.validation import check_points
from certiclust.models.formulations.base import Formulation, Model, Scales, Values, indexed
from certiclust.models.formulations.mssc import squared_distances, squares_of


@dataclass(frozen=True, eq=False)
class GivenCenters(Formulation):
    centers: Floats
    variables = ("b",)

    def boxes(self, model: Model) -> Floats:
        return self.centers[:, None].repeat(2, axis=1)

    def scales(self, model: Model) -> Scales:
        return {}

    def encode(self, labels: Ints, centers: Floats) -> Values:
        return {"b": super().encode(labels, centers)["b"]}

    def decode(self, values: Values) -> tuple[Ints, Floats]:
        return super().decode(values | {"mu": self.centers.copy()})


class Relaxed(Formulation):
    """UB2, whose assignment may be fractional."""


def ub1(X: ArrayLike, centers: ArrayLike, *, sample_weight: ArrayLike | None = None) -> Model:
    """UB1: the best assignment to fixed centres, as a linear model that any MILP solver reads.

    ::

        min  Σ_s,k w[s]·d[s,k]·b[s,k]     cost
        s.t. Σ_k b[s,k] = 1,  b binary    assign

    Here `d` is a parameter: the squared distance from each point to each centre. As it stands each point takes its
    nearest centre. The model is there for added constraints, on far more points than `mssc` can solve.
    """
    fixed = check_points(centers, "centers").copy()
    data = Formulation.checked(X, len(fixed), sample_weight, any_k=True)
    if fixed.shape[1] != data.points.shape[1]:
        raise InputError(f"centers has {fixed.shape[1]} columns and X has {data.points.shape[1]}: they must agree")
    formulation = GivenCenters(data.points, data.weights, data.k, fixed)
    model = formulation.new_model("ub1", terms=len(data.points) * (3 * data.k + fixed.shape[1]))
    formulation.add_assignment(model, pyo.Binary)
    model.d = pyo.Param(model.S, model.K, initialize=indexed(squared_distances(data.points, fixed)))
    return formulation.finish(model, sum(model.w[s] * model.d[s, k] * b for (s, k), b in model.b.items()))


def ub2(X: ArrayLike, k: int, *, sample_weight: ArrayLike | None = None, boxes: ArrayLike | None = None) -> Model:
    """UB2: k-means as a smooth, nonconvex program, each of whose local minima gives an upper bound.

    ::

        min  Σ_s,k w[s]·b[s,k]·Σ_i (x[s,i] − mu[k,i])²    cost
        s.t. Σ_k b[s,k] = 1,  0 ≤ b[s,k] ≤ 1              assign
             mu_L[k,i] ≤ mu[k,i] ≤ mu_U[k,i]

    The arguments are those of `mssc`. A local solver needs a start in which the centres differ: see `warm_start`.
    """
    formulation = Relaxed.checked(X, k, sample_weight)
    n, d = formulation.points.shape
    model = formulation.new_model("ub2", terms=n * formulation.k * (2 * d + 3))
    formulation.add_centers(model, boxes)
    formulation.add_assignment(model, pyo.UnitInterval)
    w, terms = formulation.weights.tolist(), zip(model.b.items(), squares_of(model), strict=True)
    return formulation.finish(model, sum(w[s] * b * square for ((s, _), b), square in terms))
