"""What the k-means models share: their data, their sets and parameters, and the meaning of their variables.

Pyomo keeps the rule of each component. So rules are dictionaries here: a local function could not be pickled.
"""

import math
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import pyomo.environ as pyo
from numpy.typing import ArrayLike

from certiclust.core.arrays import Floats, Ints
from certiclust.core.clock import Clock
from certiclust.core.clustering import cost_of
from certiclust.core.errors import InputError
from certiclust.core.rules import OUTLIER, Rules
from certiclust.core.validation import check_cluster_count, check_number, check_points, check_weights
from certiclust.models.tuning import BYTES_PER_TERM, HALF_WIDTH, MOST_BYTES

Model: TypeAlias = Any
"""A `pyomo.environ.ConcreteModel`. Pyomo has no type annotations."""

Scales: TypeAlias = dict[str, tuple[Floats | float, float]]
"""For each variable's name, the origin and the unit in which a solver should see it."""

Values: TypeAlias = dict[str, Floats]
"""For each variable's name, its values in the order of its index."""


@dataclass(frozen=True, eq=False)
class Formulation:
    """The data behind a model, kept as `model.formulation`, and the link between its variables and a clustering.

    This class describes an assignment `b` and centres `mu`. Subclasses describe the models that differ.
    """

    points: Floats
    weights: Floats
    k: int
    rules: Rules | None = field(default=None, kw_only=True)
    """Those that the model was built with. Its rows, which can be changed, say what holds now."""
    variables: ClassVar[tuple[str, ...]] = ("b", "mu")
    """The names that `decode` reads."""
    rows: ClassVar[tuple[str, ...]] = ("assign",)
    """The constraints that make those variables describe a clustering and its cost."""

    @classmethod
    def checked(cls, X: ArrayLike, k: int, sample_weight: ArrayLike | None, any_k: bool = False) -> Self:
        points = check_points(X)
        weights = check_weights(sample_weight, len(points))
        with np.errstate(over="ignore"):
            extent = np.ptp(points, axis=0).max()
            if extent > 0 and not all(1e-280 < size < 1e280 for size in (extent**2, extent**2 * weights.max())):
                raise InputError(f"X spans {extent:.3g}, so its weighted squares do not fit a double: rescale X")
        # Copies, since the model must not change with the caller's arrays.
        return cls(points.copy(), weights.copy(), check_cluster_count(k, 2**31 if any_k else len(points)))

    @property
    def hull(self) -> Floats:
        """The corners of the bounding box of the points, which holds every centroid, and of any fixed centres."""
        spanned = self.points if self.rules is None else np.vstack([self.points, self.rules.fixed_centers])
        return np.array([spanned.min(axis=0), spanned.max(axis=0)])

    @property
    def outliers(self) -> int:
        return 0 if self.rules is None else self.rules.outliers

    @property
    def like_clusters(self) -> list[Ints]:
        """The sets of clusters that the rules cannot tell apart."""
        return [np.arange(self.k)] if self.rules is None else self.rules.like_clusters

    def counted(self, labels: Ints) -> tuple[Floats, Floats, Ints]:
        """The points, their weights and their labels, with outliers weightless in the first cluster."""
        return self.points, np.where(labels == OUTLIER, 0.0, self.weights), labels.clip(0)

    def cost(self, labels: Ints, centers: Floats) -> float:
        return cost_of(*self.counted(labels), np.ascontiguousarray(centers))

    def check_size(self, name: str, terms: int) -> None:
        n, d = self.points.shape
        if terms * BYTES_PER_TERM > MOST_BYTES:
            raise InputError(
                f"the {name} model of {n:,} rows, {d:,} columns and k={self.k} would take about "
                f"{terms * BYTES_PER_TERM / 1e9:,.0f} GB, above the limit of {MOST_BYTES / 1e9:g} GB: "
                "use a sample of the rows, or certiclust.solve, which needs no model"
            )

    def new_model(self, name: str, terms: int) -> Model:
        """A model with the points S, the clusters K, the features I, the coordinates x and the weights w."""
        self.check_size(name, terms)
        n, d = self.points.shape
        model = pyo.ConcreteModel(name)
        model.formulation = self
        model.S = pyo.RangeSet(0, n - 1)
        model.K = pyo.RangeSet(0, self.k - 1)
        model.I = pyo.RangeSet(0, d - 1)
        model.x = pyo.Param(model.S, model.I, initialize=indexed(self.points))
        model.w = pyo.Param(model.S, initialize=indexed(self.weights))
        return model

    def add_centers(self, model: Model, boxes: ArrayLike | None) -> None:
        """Add the centres `mu` between the mutable corners `mu_L` and `mu_U`, by default those of the points."""
        corners = check_boxes(self.hull if boxes is None else boxes, self.k, self.points.shape[1])
        for side, name in enumerate(("mu_L", "mu_U")):
            rules = {"initialize": indexed(corners[:, side]), "validate": partial(_corner_moved, side)}
            model.add_component(name, pyo.Param(model.K, model.I, mutable=True, within=pyo.Reals, **rules))
        model.mu = pyo.Var(model.K, model.I, bounds={at: (model.mu_L[at], model.mu_U[at]) for at in model.mu_L})
        model.default_corners = np.full(corners.shape, boxes is None)
        self.follow_boxes(model)

    def centers_seen(self, model: Model) -> list[Any]:
        """For each point, the variables that its distances are measured to, by centre and column."""
        return [[[model.mu[k, i] for i in model.I] for k in model.K]] * len(self.points)

    def corners(self, model: Model) -> Floats:
        """Shape (k, 2, d): `mu_L` and `mu_U`."""
        return np.stack([flat(side).reshape(self.k, -1) for side in (model.mu_L, model.mu_U)], axis=1)

    def move_corners(self, model: Model, corners: Floats) -> None:
        model.mu_L.store_values(indexed(corners[:, 0]), check=False)
        model.mu_U.store_values(indexed(corners[:, 1]), check=False)
        self.follow_boxes(model)

    def follow_boxes(self, model: Model) -> None:
        """Update whatever is computed from `mu_L` and `mu_U`."""

    def add_assignment(self, model: Model, domain: Any) -> None:
        """Add `b` and the rows (1d) that put each point in one cluster, or make it an `outlier`."""
        model.b = pyo.Var(model.S, model.K, within=domain)
        if self.outliers:
            model.outlier = pyo.Var(model.S, within=domain)
        left_out = model.outlier if self.outliers else [0] * len(model.S)
        rows = {s: sum(model.b[s, k] for k in model.K) + left_out[s] == 1 for s in model.S}
        model.assign = pyo.Constraint(model.S, rule=rows)

    def finish(self, model: Model, cost: Any) -> Model:
        """Add the objective, and note it and the defining rows as they were built."""
        model.cost = pyo.Objective(expr=cost)
        model.cost_as_built = (cost, len(getattr(cost, "args", ())))  # Pyomo's sums can grow in place.
        model.rows_as_built = {name: [row.expr for row in model.component(name).values()] for name in self.rows}
        return model

    def has_cost_as_built(self, model: Model) -> bool:
        expression, terms = model.cost_as_built
        active = [objective.expr for objective in model.component_data_objects(pyo.Objective, active=True)]
        return len(active) == 1 and active[0] is expression and len(getattr(expression, "args", ())) == terms

    def check_rows_as_built(self, model: Model) -> None:
        active = {id(row.expr) for row in model.component_data_objects(pyo.Constraint, active=True)}
        for name, expressions in model.rows_as_built.items():
            if not active.issuperset(map(id, expressions)):
                raise InputError(
                    f"rows of {name} were changed or removed, so a solution need not be a clustering of all points: "
                    "restore them, or solve the model with SolverFactory and read its variables yourself"
                )

    def boxes(self, model: Model) -> Floats:
        """Shape (k, 2, d): the present bounds of the centres."""
        return np.array([bounds_of(mu) for mu in model.mu.values()]).reshape(self.k, -1, 2).transpose(0, 2, 1)

    def fixing_rows(self, model: Model) -> dict[tuple[int, int], Any]:
        """The rows of `fixed_centers` that still hold as they were built, by centre and column."""
        built, rows = getattr(model, "fixing_as_built", {}), getattr(model, "fixed_centers", {})
        return {at: rows[at] for at in built if at in rows and rows[at].active and rows[at].expr is built[at]}

    def frame(self, model: Model) -> tuple[Floats, float]:
        """An origin and a unit that bring the points and the boxes within `HALF_WIDTH`."""
        return frame_of(np.vstack([self.points, *self.boxes(model)]))

    def scales(self, model: Model) -> Scales:
        origin, unit = self.frame(model)
        return {"mu": (np.tile(origin, self.k), unit)}

    def encode(self, labels: Ints, centers: Floats) -> Values:
        """The values of the variables that describe this clustering."""
        values = {"b": (labels[:, None] == np.arange(self.k)) * 1.0, "mu": centers}
        return values | {"outlier": (labels == OUTLIER) * 1.0} if self.outliers else values

    def decode(self, values: Values) -> tuple[Ints, Floats]:
        """The labels and the centres that these values describe. A fractional row goes to its largest share."""
        shares = values["b"].reshape(-1, self.k)
        labels = shares.argmax(axis=1)
        if self.outliers:
            labels[shares.sum(axis=1) < 0.5] = OUTLIER
        return labels, values["mu"].reshape(self.k, -1)

    def multipliers(self, model: Model) -> Floats:
        """The price of each coordinate of each centre."""
        return np.zeros((self.k, self.points.shape[1]))


def formulation_of(model: Model) -> Formulation:
    formulation = getattr(model, "formulation", None)
    if not isinstance(formulation, Formulation):
        raise InputError("model must be a k-means model from certiclust.models, such as mssc(X, k)")
    return formulation


def set_boxes(model: Model, boxes: ArrayLike) -> None:
    """Move the centres' boxes. The bounds of `mu` and the big-M follow.

    Parameters
    ----------
    boxes : array of shape (k, 2, n_features) or (2, n_features)
        The lower and the upper corner of each centre's box, or of one box for all.
    """
    formulation = formulation_of(model)
    if not hasattr(model, "mu_L"):
        raise InputError(f"the {model.name} model has no centres to confine: use mssc, subproblem or ub2")
    formulation.move_corners(model, check_boxes(boxes, formulation.k, formulation.points.shape[1]))
    model.default_corners[:] = False


def _corner_moved(side: int, model: Model, _: float, k: int, i: int) -> bool:
    """Pyomo validates a parameter just after each assignment to it, which is the one hook that it offers."""
    if hasattr(model, "default_corners"):  # Otherwise the model is still being built.
        model.default_corners[k, side, i] = False
        model.formulation.follow_boxes(model)
    return True


def check_boxes(boxes: ArrayLike, k: int, d: int) -> Floats:
    corners = check_array(boxes, "boxes", (k, 2, d), (2, d))
    if (corners[:, 0] > corners[:, 1]).any():
        center, column = np.argwhere(corners[:, 0] > corners[:, 1])[0]
        raise InputError(f"the box of centre {center} is empty in column {column}: give the lower corner first")
    return corners


def check_array(values: ArrayLike, name: str, *shapes: tuple[int, ...]) -> Floats:
    """Return finite numbers of one of these shapes, broadcast to the first."""
    wanted = f"{name} must be finite numbers of shape {' or '.join(map(str, shapes))}"
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(wanted) from error
    if array.shape not in shapes or not np.isfinite(array).all():
        raise InputError(wanted if array.shape in shapes else f"{wanted}, not {array.shape}")
    return np.broadcast_to(array, shapes[0])


def start_clock(time_limit: float | None) -> Clock:
    return Clock(None if time_limit is None else check_number(time_limit, "time_limit"))


def frame_of(points: Floats) -> tuple[Floats, float]:
    """The middle of the points, and a power of two as their unit, so that scaling rounds nothing."""
    low, high = points.min(axis=0), points.max(axis=0)
    return low + (high - low) / 2, power_of_two((high - low).max() / 2 / HALF_WIDTH)


def power_of_two(size: float) -> float:
    """The least power of two above `size`, or 1 for 0."""
    return math.ldexp(1.0, math.frexp(size)[1])


def bounds_of(variable: Any) -> tuple[float, float]:
    """A variable's range. A fixed variable has only its value."""
    if variable.fixed and variable.value is None:
        raise InputError(f"{variable.name} is fixed but has no value: pass one to fix()")
    lower, upper = (variable.value, variable.value) if variable.fixed else variable.bounds
    return -math.inf if lower is None else lower, math.inf if upper is None else upper


def indexed(array: Floats) -> dict[Any, float]:
    """An array as the dictionary that initialises a Pyomo component."""
    keys = range(len(array)) if array.ndim == 1 else np.ndindex(array.shape)
    return dict(zip(keys, array.ravel().tolist(), strict=True))


def add_rows(model: Model, name: str, rows: dict[Any, Any]) -> None:
    """Add a constraint with these indices, if there are any."""
    if rows:
        model.add_component(name, pyo.Constraint(list(rows), rule=rows))


def store(model: Model, values: Values) -> None:
    """Write values into the model's variables, except into fixed ones."""
    for name, array in values.items():
        for variable, value in zip(model.find_component(name).values(), array.ravel().tolist(), strict=True):
            if not variable.fixed:
                variable.set_value(value, skip_validation=True)


def flat(component: Any) -> Floats:
    """The values of an indexed variable or mutable parameter, with NaN where there is none."""
    return np.array([entry.value for entry in component.values()], dtype=np.float64)
