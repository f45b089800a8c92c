"""The big-M models of Hua, Shi and Cao: formulation (1), its extensive forms (4, 8), and the subproblem Q (3, 7)."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import pyomo.environ as pyo
from numpy.typing import ArrayLike

from certiclust.core.arrays import Floats, Ints
from certiclust.core.errors import InputError
from certiclust.core.rules import OUTLIER, RULE_NAMES, check_rules
from certiclust.models.formulations import base
from certiclust.models.formulations.base import Formulation, Model, Scales, Values, check_boxes, flat, indexed
from certiclust.models.formulations.rules import add_rules


class BigM(Formulation):
    rows: ClassVar[tuple[str, ...]] = ("assign", "link_lower", "link_upper", "distance")

    def farthest(self, boxes: Floats) -> Floats:
        """The squared distance from each point to the farthest corner of any box."""
        sides = (np.maximum(self.points - low, high - self.points) for low, high in boxes)
        return np.asarray(np.max([(side**2).sum(axis=1) for side in sides], axis=0))

    def follow_boxes(self, model: Model) -> None:
        model.N.store_values(indexed(self.farthest(self.corners(model))), check=False)

    def scales(self, model: Model) -> Scales:
        area = self.frame(model)[1] ** 2
        return super().scales(model) | {"d": (0.0, area), "d_star": (0.0, area)}

    def encode(self, labels: Ints, centers: Floats) -> Values:
        distances = squared_distances(self.points, centers)
        own = np.where(labels == OUTLIER, 0.0, distances[np.arange(len(labels)), labels])
        return super().encode(labels, centers) | {"d": distances, "d_star": own}


class Subproblem(BigM):
    def multipliers(self, model: Model) -> Floats:
        return flat(model.lam).reshape(self.k, -1)


@dataclass(frozen=True, eq=False)
class Extensive(BigM):
    groups: Ints
    """Each point's group, counted from 0."""
    rows = (*BigM.rows, "same_centers", "first_group")

    def _copied(self, values: Floats) -> Floats:
        return np.tile(values.ravel(), self.groups.max() + 1)

    def scales(self, model: Model) -> Scales:
        origin, unit = self.frame(model)
        return super().scales(model) | {"mu_g": (self._copied(np.tile(origin, self.k)), unit)}

    def encode(self, labels: Ints, centers: Floats) -> Values:
        return super().encode(labels, centers) | {"mu_g": self._copied(centers)}

    def add_centers(self, model: Model, boxes: ArrayLike | None) -> None:
        super().add_centers(model, boxes)
        model.G = pyo.RangeSet(0, int(self.groups.max()))
        ranges = {(g, *at): (model.mu_L[at], model.mu_U[at]) for g in model.G for at in model.mu}
        mu_g = model.mu_g = pyo.Var(model.G, model.K, model.I, bounds=ranges)
        links = {(g, k, i): mu_g[g, k, i] - mu_g[g + 1, k, i] == 0 for g, k, i in ranges if g + 1 in model.G}
        model.same_centers = pyo.Constraint(list(links), rule=links)
        first = {at: mu - mu_g[0, at] == 0 for at, mu in model.mu.items()}
        model.first_group = pyo.Constraint(model.K, model.I, rule=first)

    def centers_seen(self, model: Model) -> list[Any]:
        copies = [[[model.mu_g[g, k, i] for i in model.I] for k in model.K] for g in model.G]
        return [copies[g] for g in self.groups]


def mssc(
    X: ArrayLike,
    k: int,
    *,
    sample_weight: ArrayLike | None = None,
    boxes: ArrayLike | None = None,
    symmetry_breaking: bool = False,
    size_min: ArrayLike | None = None,
    size_max: ArrayLike | None = None,
    row_size: ArrayLike | None = None,
    must_link: ArrayLike | None = None,
    cannot_link: ArrayLike | None = None,
    outliers: float | None = None,
    fixed_centers: ArrayLike | None = None,
) -> Model:
    """Formulation (1): minimum sum-of-squares clustering as a convex mixed-integer program.

    ::

        min  Σ_s w[s]·d_star[s]                                          cost                     (1a)
        s.t. −N[s]·(1 − b[s,k]) ≤ d_star[s] − d[s,k] ≤ N[s]·(1 − b[s,k])   link_lower, link_upper   (1b)
             d[s,k] ≥ Σ_i (x[s,i] − mu[k,i])²                            distance                 (1c)
             Σ_k b[s,k] = 1,  b binary                                   assign                   (1d, 1e)
             mu_L[k,i] ≤ mu[k,i] ≤ mu_U[k,i]

    N[s] is the squared distance from point s to the farthest corner of any box. It is recomputed whenever
    the mutable `mu_L` or `mu_U` changes. All indices count from 0, and all values are in the units of X.

    Parameters
    ----------
    X : array of shape (n_samples, n_features)
    k : int
    sample_weight : array of shape (n_samples,), optional
    boxes : array of shape (k, 2, n_features) or (2, n_features), optional
        The lower and upper corners between which the centres lie. By default they start as those of the data, and
        this package's solvers move them out as far as added constraints require.
    symmetry_breaking : bool
        Add the rows `order`, which sort the centres by the first column that varies. Only clusters that the rules
        cannot tell apart are sorted against each other. That loses no clustering as long as the rest of the model
        treats those alike. This package's solvers and `export` check it.
    size_min, size_max, row_size, must_link, cannot_link, outliers, fixed_centers
        The rules of `certiclust.solve`. Each but `row_size` becomes a constraint of the same name. With outliers,
        the binary `outlier[s]` joins the sum in `assign`.
    """
    given = dict(locals())
    data = BigM.checked(X, k, sample_weight)
    rules = check_rules(data.points, data.weights, data.k, **{name: given[name] for name in RULE_NAMES})
    formulation = replace(data, rules=deepcopy(rules))
    model = _build("mssc", formulation, boxes)
    add_rules(model, rules)
    if symmetry_breaking:
        if any(np.ptp(formulation.boxes(model)[alike], axis=0).any() for alike in formulation.like_clusters):
            raise InputError("symmetry_breaking needs the same box for every centre: with these boxes, leave it off")
        axis = int(np.argmax(np.ptp(formulation.points, axis=0) > 0))
        mu = list(model.mu[:, axis])
        rows = {c: mu[c] <= mu[after] for alike in formulation.like_clusters for c, after in pairwise(alike.tolist())}
        model.order = pyo.Constraint(list(rows), rule=rows)
        model.order_as_built = list(rows.values())
    return formulation.finish(model, pyo.sum_product(model.w, model.d_star))


def extensive_form(
    X: ArrayLike,
    k: int,
    *,
    sample_weight: ArrayLike | None = None,
    boxes: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> Model:
    """Problems (4) and (8): each group of points has its own copy of the centres, and rows make the copies equal.

    It has the components of `mssc`, with `mu_g[g]` in place of `mu` in `distance`, and these rows::

        mu_g[g,k,i] = mu_g[g+1,k,i]    same_centers   (4b, 8b)
        mu[k,i] = mu_g[0,k,i]          first_group

    Its optimum is z(M). LB2 dualises `same_centers`. Without those rows the optimum is LB1 for single points and LB3
    for groups.

    Parameters
    ----------
    boxes : array of shape (k, 2, n_features) or (2, n_features), optional
        The node M, by default the data's bounding box. It is a constraint, and is never widened.
    groups : array of shape (n_samples,), optional
        A label for each point's group. `G` numbers the labels in rising order. By default each point is a group.
    """
    data = BigM.checked(X, k, sample_weight)
    numbers = np.unique(check_groups(groups, len(data.points)), return_inverse=True)[1]
    formulation = Extensive(data.points, data.weights, data.k, numbers)
    model = _build("extensive_form", formulation, data.hull if boxes is None else boxes)
    return formulation.finish(model, pyo.sum_product(model.w, model.d_star))


def check_groups(groups: ArrayLike | None, n: int) -> Ints:
    labels = np.arange(n) if groups is None else np.asarray(groups)
    if labels.shape != (n,) or labels.dtype.kind not in "iu":
        raise InputError(f"groups must hold a whole number for each of the {n} rows")
    return labels


def subproblem(
    X: ArrayLike,
    k: int,
    *,
    sample_weight: ArrayLike | None = None,
    boxes: ArrayLike,
    multipliers: ArrayLike | None = None,
) -> Model:
    """The subproblem Q of one scenario or one group, with its own copy of the centres and prices on that copy.

    It has the components of `mssc`, and the objective Σ_s w[s]·d_star[s] + Σ_k,i lam[k,i]·mu[k,i]. For group g of
    (7), the mutable `lam` is λ_g − λ_(g−1). With `lam` at 0 the optimum is the group's term of LB3, and for a single
    point it is that point's term of LB1.

    Parameters
    ----------
    X : array of shape (n_group, n_features)
        The group's points. There may be fewer than k.
    boxes : array of shape (k, 2, n_features) or (2, n_features)
        The node M. It has no default, since a group's own extent says nothing of where the shared centres lie.
    multipliers : array of shape (k, n_features), optional
    """
    formulation = Subproblem.checked(X, k, sample_weight, any_k=True)
    model = _build("subproblem", formulation, check_boxes(boxes, formulation.k, formulation.points.shape[1]))
    model.lam = pyo.Param(model.K, model.I, mutable=True, within=pyo.Reals, initialize=0.0)
    if multipliers is not None:
        set_multipliers(model, multipliers)
    return formulation.finish(model, pyo.sum_product(model.w, model.d_star) + pyo.sum_product(model.lam, model.mu))


def set_multipliers(model: Model, multipliers: ArrayLike) -> None:
    """Set the prices `lam` of a `subproblem` from an array of shape (k, n_features)."""
    if not isinstance(getattr(model, "formulation", None), Subproblem):
        raise InputError("only a model from subproblem() has multipliers")
    model.lam.store_values(indexed(base.check_array(multipliers, "multipliers", (len(model.K), len(model.I)))))


def check_big_m(model: Model) -> None:
    """Refuse centres that can go farther than N allows for, since (1b) would then cut off clusterings."""
    formulation = getattr(model, "formulation", None)
    if isinstance(formulation, BigM):
        short = flat(model.N) < formulation.farthest(formulation.boxes(model))
        if short.any():
            raise InputError(
                f"the big-M N[{np.argmax(short)}] is too small for where mu may go: move the boxes with set_boxes"
            )


def squared_distances(points: Floats, centers: Floats) -> Floats:
    return np.column_stack([((points - center) ** 2).sum(axis=1) for center in centers])


def mssc_terms(n: int, d: int, k: int) -> int:
    return n * k * (3 * d + 10)


def squares_of(model: Model) -> Iterator[Any]:
    """‖x[s] − mu[k]‖² in the order of (s, k), from plain lists: indexing a component costs more than an expression."""
    for point, centers in zip(model.formulation.points.tolist(), model.formulation.centers_seen(model), strict=True):
        for center in centers:
            yield sum((x - mu) ** 2 for x, mu in zip(point, center, strict=True))


def _build(name: str, formulation: BigM, boxes: ArrayLike | None) -> Model:
    n, columns = formulation.points.shape
    model = formulation.new_model(name, mssc_terms(n, columns, formulation.k))
    model.N = pyo.Param(model.S, mutable=True, within=pyo.NonNegativeReals, initialize=0.0)
    formulation.add_centers(model, boxes)
    formulation.add_assignment(model, pyo.Binary)
    model.d = pyo.Var(model.S, model.K, within=pyo.NonNegativeReals)
    model.d_star = pyo.Var(model.S, within=pyo.NonNegativeReals)

    lower, upper, distance = {}, {}, {}
    for ((s, k), d), square in zip(model.d.items(), squares_of(model), strict=True):
        own, slack = model.d_star[s], model.N[s] * (1 - model.b[s, k])
        lower[s, k], upper[s, k] = d - own <= slack, own - d <= slack
        distance[s, k] = square <= d
    model.link_lower = pyo.Constraint(model.S, model.K, rule=lower)
    model.link_upper = pyo.Constraint(model.S, model.K, rule=upper)
    model.distance = pyo.Constraint(model.S, model.K, rule=distance)
    return model
