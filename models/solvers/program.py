"""A model as sparse arrays, in units that suit the absolute tolerances of solvers."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from certiclust.core.arrays import EPSILON, Bools, Floats, Ints
from certiclust.core.errors import InputError
from certiclust.models.formulations.base import Values
from certiclust.models.tuning import SOLVER_TOLERANCE, TOLERANCE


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

    def violated(self, x: Floats) -> Any:
        """A variable or a constraint that x breaks, or None."""
        v = self.lifted(x)
        rows, slack = self.matrix @ v, TOLERANCE * np.maximum(1, self._sizes @ abs(v * self.continuous))
        rows_hold = (rows >= self.row_lower - slack) & (rows <= self.row_upper + slack)
        columns_hold = (x >= self.lower - TOLERANCE) & (x <= self.upper + TOLERANCE)
        columns_hold &= ~self.integer | (np.abs(x - x.round()) <= TOLERANCE)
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
