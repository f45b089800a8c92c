"""From a Pyomo model to sparse arrays, in units that suit the absolute tolerances of solvers.

Each active constraint is taken in, or the model is refused.
"""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.common.gc_manager import PauseGC
from pyomo.core.expr import identify_variables, replace_expressions
from pyomo.repn import generate_standard_repn
from scipy import sparse

from certiclust.core.arrays import EPSILON, Bools, Floats, Ints
from certiclust.core.errors import InputError
from certiclust.models.formulations.base import Model, Values, bounds_of, power_of_two
from certiclust.models.formulations.mssc import check_big_m
from certiclust.models.tuning import BIG_M_RATIO, LARGEST_BIG_M, LARGEST_COST, SOLVER_TOLERANCE, TOLERANCE, WIDEST_RATIO

_STRUCTURE = (pyo.Block, pyo.Set, pyo.SetOf, pyo.RangeSet, pyo.BuildAction, pyo.BuildCheck)
_PASSIVE = (*_STRUCTURE, pyo.Param, pyo.Var, pyo.BooleanVar, pyo.Expression, pyo.Suffix)
_LOCK = threading.RLock()


@dataclass(frozen=True, eq=False)
class Program:
    """Minimise `cost`·v subject to `row_lower` ≤ `matrix`·v ≤ `row_upper` and `lower` ≤ x ≤ `upper`.

    x has a column for each variable, whose value in the model is `origin` + `unit`·x. v is x followed by the
    `products` of pairs of columns. The model's objective is `cost_offset` + `cost_unit`·(`cost`·v).
    """

    variables: list[Any]
    spans: dict[str, slice]
    """The columns of each variable component."""
    origin: Floats
    unit: Floats
    bounds: Floats
    """Shape (2, columns), in the model's units."""
    integer: Bools
    products: Ints
    constraints: list[Any]
    matrix: Any
    row_lower: Floats
    row_upper: Floats
    cost: Floats
    cost_offset: float
    cost_unit: float

    @cached_property
    def lower(self) -> Floats:
        return np.asarray((self.bounds[0] - self.origin) / self.unit)

    @cached_property
    def upper(self) -> Floats:
        return np.asarray((self.bounds[1] - self.origin) / self.unit)

    @cached_property
    def continuous(self) -> Bools:
        """Which entries of v are not integer columns."""
        return np.concatenate([~self.integer, np.ones(len(self.products), bool)])

    @cached_property
    def _sizes(self) -> Any:
        return abs(self.matrix)

    def lifted(self, x: Floats) -> Floats:
        return np.concatenate([x, x[self.products].prod(axis=1)])

    def objective(self, x: Floats) -> float:
        return self.cost_offset + self.cost_unit * float(self.cost @ self.lifted(x))

    def trusted(self, bound: float) -> float:
        """A solver's bound on `cost`·v in the model's units, less what its tolerances could have added.

        It is never below what the variables' own bounds prove, which takes no tolerance.
        """
        n = len(self.variables)
        allowance = TOLERANCE * (1 + np.abs(self.cost[self.continuous]).sum()) + SOLVER_TOLERANCE * n
        plain = -math.inf if self.cost[n:].any() else least(self.cost[:n], self.lower, self.upper).sum()
        return self.in_model_units(max(bound - allowance, plain))

    def in_model_units(self, bound: float) -> float:
        return float(self.cost_offset + self.cost_unit * bound - 4 * EPSILON * abs(self.cost_offset))

    def rows_of(self, *names: str) -> Bools:
        """Which rows belong to these constraint components."""
        return np.array([constraint.parent_component().name in names for constraint in self.constraints], dtype=bool)

    def columns_of(self, *names: str) -> Bools:
        """Which columns belong to these variable components."""
        chosen = np.zeros(len(self.variables), bool)
        for name in self.spans.keys() & names:
            chosen[self.spans[name]] = True
        return chosen

    def rows_with(self, entries: Bools) -> Bools:
        """Which rows hold any of these entries of v."""
        return np.asarray(self._sizes @ entries > 0)

    def restricted(self, rows: Bools, columns: Bools, x: Floats) -> "Program":
        """These linear rows on these columns, with the other columns held as in x, and no objective."""
        matrix, before = self.matrix[rows][:, : len(columns)], np.append(0, columns.cumsum()).tolist()
        held = matrix @ np.where(columns, 0.0, x)
        return Program(
            variables=list(compress(self.variables, columns)),
            spans={name: slice(before[span.start], before[span.stop]) for name, span in self.spans.items()},
            origin=self.origin[columns],
            unit=self.unit[columns],
            bounds=self.bounds[:, columns],
            integer=self.integer[columns],
            products=self.products[:0],
            constraints=list(compress(self.constraints, rows)),
            matrix=matrix[:, columns],
            row_lower=self.row_lower[rows] - held,
            row_upper=self.row_upper[rows] - held,
            cost=np.zeros(before[-1]),
            cost_offset=0.0,
            cost_unit=1.0,
        )

    def with_cost(self, cost: Floats, offset: float = 0.0) -> "Program":
        """The program with the objective `offset` + `cost`·v."""
        unit = power_of_two(np.abs(cost).max() / LARGEST_COST)
        return replace(self, cost=cost / unit, cost_offset=offset, cost_unit=unit)

    def violated(self, x: Floats, tolerance: float = TOLERANCE) -> Any:
        """A variable or a constraint that x breaks, or None."""
        v = self.lifted(x)
        rows, slack = self.matrix @ v, tolerance * np.maximum(1, self._sizes @ abs(v * self.continuous))
        rows_hold = (rows >= self.row_lower - slack) & (rows <= self.row_upper + slack)
        columns_hold = (x >= self.lower - tolerance) & (x <= self.upper + tolerance)
        columns_hold &= ~self.integer | (np.abs(x - x.round()) <= tolerance)
        if not columns_hold.all():
            return self.variables[np.argmin(columns_hold)]
        return None if rows_hold.all() else self.constraints[np.argmin(rows_hold)]

    def present(self) -> Floats:
        """The model's present values as columns. A variable without one is as near to 0 as it may be."""
        x = (np.array([variable.value for variable in self.variables], dtype=np.float64) - self.origin) / self.unit
        return np.where(np.isnan(x), np.clip(0.0, self.lower, self.upper), x)

    def with_values(self, x: Floats, values: Values) -> Floats:
        x = x.copy()
        for name, array in values.items():
            span = self.spans[name]
            x[span] = (array.ravel() - self.origin[span]) / self.unit[span]
        return x

    def values(self, x: Floats) -> Values:
        """The columns in the model's units, with integers rounded and bounds met exactly."""
        x = x[: len(self.variables)]
        unscaled = np.clip(self.origin + self.unit * np.where(self.integer, x.round() + 0.0, x), *self.bounds)
        return {name: unscaled[span] for name, span in self.spans.items()}

    def require_linear(self, solver: str) -> None:
        rows = self.matrix[:, len(self.variables) :].nonzero()[0]
        if len(self.products):
            name = self.constraints[rows[0]].name if len(rows) else "the objective"
            raise InputError(f"{name} is not linear, and {solver} takes only linear additions to this model")


def least(slopes: Floats, lower: Floats, upper: Floats) -> Floats:
    """The least of slope·v for v between its bounds."""
    return slopes * np.where(slopes > 0, lower, np.where(slopes < 0, upper, 0.0))


@contextmanager
def reading() -> Iterator[None]:
    """Walk a model's expressions alone, since Pyomo's walkers keep state in globals, and without garbage collection."""
    with _LOCK, PauseGC():
        yield


def objective_of(model: Model, may_maximize: bool) -> Any:
    objectives = list(model.component_data_objects(pyo.Objective, active=True))
    if len(objectives) != 1 or not (may_maximize or objectives[0].sense == pyo.minimize):
        raise InputError(
            "the model must have one active objective, to be minimised: deactivate others, negate a maximum"
        )
    return objectives[0]


def check_components(model: Model, *also_known: type) -> None:
    """Refuse disjunctions, logic and the like, over which some of Pyomo's own writers pass in silence."""
    for kind in model.collect_ctypes(active=True) - {*_PASSIVE, pyo.Constraint, pyo.Objective, *also_known}:
        raise InputError(f"the model has a {kind.__name__}, which cannot be passed on: state it as plain constraints")


def compile_model(model: Model, with_objective: bool = True, may_maximize: bool = False) -> Program:
    """Read the model as it stands now. Anything beyond quadratic constraints is refused, and a maximum negated."""
    check_components(model)
    check_big_m(model)
    variables: list[Any] = []
    spans = {}
    for component in model.component_objects(pyo.Var):
        if not component.is_reference():
            spans[component.name] = slice(len(variables), len(variables) + len(component))
            variables += component.values()
    constraints = list(model.component_data_objects(pyo.Constraint, active=True))
    origin, unit, rescaled = np.zeros(len(variables)), np.ones(len(variables)), np.zeros(len(variables), bool)
    for name, scale in (model.formulation.scales(model) if hasattr(model, "formulation") else {}).items():
        (origin[spans[name]], unit[spans[name]]), rescaled[spans[name]] = scale, True
    with reading():
        reader = _Reader(variables, origin)
        rows = [(constraint, *constraint.to_bounded_expression(evaluate_bounds=True)) for constraint in constraints]
        constants = np.array([reader.read(constraint, body) for constraint, _, body, _ in rows])
        objective = objective_of(model, may_maximize or not with_objective)
        sign = 1 if objective.sense == pyo.minimize else -1
        offset = reader.read(objective, objective.expr if with_objective else 0.0)

    products = np.array(list(reader.products), dtype=np.int64).reshape(-1, 2)
    shape = (len(constraints) + 1, len(variables) + len(products))
    terms = sparse.csr_array((reader.coefficients, reader.indices, reader.starts), shape, dtype=np.float64)
    terms.eliminate_zeros()
    terms.data *= np.concatenate([unit, unit[products].prod(axis=1)])[terms.indices]
    matrix, cost = terms[:-1], terms[-1:].toarray().ravel()
    integer = np.array([_is_integer(variable) for variable in variables], dtype=bool)
    for column in np.flatnonzero(integer & rescaled):
        raise InputError(f"{variables[column].name} must stay continuous: tie it to an integer variable of your own")
    row_unit = _row_units(matrix, constraints, products, rescaled, integer)
    for row in np.flatnonzero(np.diff(matrix.indptr) == 0):  # All its variables are fixed, so their values size it.
        _, lower, body, upper = rows[row]
        values = [constants[row], lower, upper, *(variable.value for variable in identify_variables(body))]
        row_unit[row] = min(row_unit[row], max(abs(value or 0.0) for value in values) or 1.0)
    matrix.data /= row_unit.repeat(np.diff(matrix.indptr))
    row_lower = np.array([-math.inf if row[1] is None else row[1] for row in rows]) - constants
    row_upper = np.array([math.inf if row[3] is None else row[3] for row in rows]) - constants
    return Program(
        variables=variables,
        spans=spans,
        origin=origin,
        unit=unit,
        bounds=np.array([bounds_of(variable) for variable in variables], dtype=np.float64).T,
        integer=integer,
        products=products,
        constraints=constraints,
        matrix=matrix,
        row_lower=row_lower / row_unit,
        row_upper=row_upper / row_unit,
        cost=cost,
        cost_offset=0.0,
        cost_unit=1.0,
    ).with_cost(sign * cost, sign * offset)


class _Reader:
    """Collects expressions as rows of coefficients, with each variable measured from its origin."""

    def __init__(self, variables: list[Any], origin: Floats) -> None:
        self.origin = origin.tolist()
        self.columns = {id(variable): column for column, variable in enumerate(variables)}
        self.shifts = {
            id(variable): variable + at
            for variable, at in zip(variables, self.origin, strict=True)
            if at and not variable.fixed
        }
        self.nonlinear: set[int] = set()  # The components that have had a nonlinear row, whose other rows will too.
        self.products: dict[tuple[int, int], int] = {}
        self.starts, self.indices = [0], list[int]()
        self.coefficients: list[float] = []

    def read(self, owner: Any, expression: Any) -> float:
        """Append a row and return its constant."""
        linear = id(owner.parent_component()) not in self.nonlinear
        if linear:
            form = generate_standard_repn(expression, quadratic=False)
            linear = form.nonlinear_expr is None
        if not linear:  # Shift before multiplying out, or a large offset would cancel all the digits.
            self.nonlinear.add(id(owner.parent_component()))
            form = generate_standard_repn(replace_expressions(expression, self.shifts))
        if form.nonlinear_expr is not None:
            raise InputError(f"{owner.name} is neither linear nor quadratic: export to .nl for a general solver")
        try:
            columns = [self.columns[id(variable)] for variable in form.linear_vars]
            pairs = [sorted(self.columns[id(variable)] for variable in pair) for pair in form.quadratic_vars]
        except KeyError:
            raise InputError(f"{owner.name} uses a variable of another model: use this model's own") from None
        self.indices += columns
        self.indices += [len(self.columns) + self.products.setdefault((a, b), len(self.products)) for a, b in pairs]
        self.coefficients += (*form.linear_coefs, *form.quadratic_coefs)
        self.starts.append(len(self.indices))
        shifts = [a * self.origin[column] for a, column in zip(form.linear_coefs, columns, strict=True) if linear]
        if not math.isfinite(sum((form.constant, *form.linear_coefs, *form.quadratic_coefs))):
            raise InputError(f"{owner.name} has a coefficient that is NaN or infinite: give it a finite value")
        return math.fsum([form.constant, *shifts])


def _is_integer(variable: Any) -> bool:
    if not variable.is_continuous() and not variable.is_integer():
        raise InputError(f"{variable.name} is neither continuous nor integer: state its domain with binary variables")
    return bool(variable.is_integer())


def _row_units(matrix: Any, constraints: list[Any], products: Ints, rescaled: Bools, integer: Bools) -> Floats:
    """The size of each row, such that a big-M does not drown its other terms.

    It is that of its rescaled terms if it has any. Otherwise it is that of its largest term, which in a row with
    integers counts only up to a multiple of the median.
    """
    rows = np.arange(len(constraints)).repeat(np.diff(matrix.indptr))

    def largest(columns: Bools) -> Floats:
        chosen, sizes = np.concatenate([columns, columns[products].any(axis=1)]), np.zeros(len(constraints))
        np.maximum.at(sizes, rows, abs(matrix.data) * chosen[matrix.indices])
        return sizes

    ours, theirs = largest(rescaled), largest(~rescaled & ~integer)
    unbalanced = (np.minimum(ours, theirs) > 0) & (np.maximum(ours, theirs) > WIDEST_RATIO * np.minimum(ours, theirs))
    if unbalanced.any():
        raise InputError(
            f"{constraints[np.argmax(unbalanced)].name} mixes variables whose scales differ by over "
            f"{WIDEST_RATIO:g}, which a solver's tolerance would blur: rescale X or the added variables"
        )
    sizes, has_integers = largest(np.ones_like(integer)), largest(integer) > 0
    ascending = abs(matrix.data)[np.lexsort((abs(matrix.data), rows))]
    medians = ascending[((matrix.indptr[:-1] + matrix.indptr[1:] - 1) // 2)[has_integers]]
    greatest = sizes[has_integers]
    sizes[has_integers] = np.clip(BIG_M_RATIO * medians, greatest / LARGEST_BIG_M, greatest)
    units: Floats = np.ldexp(0.5, np.frexp(np.where(ours > 0, ours, sizes))[1])
    return units
