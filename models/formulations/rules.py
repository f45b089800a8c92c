"""The rules of `certiclust.solve` as named constraints on the assignment `b` and the centres `mu`."""

import math
from typing import Any

import pyomo.environ as pyo

from certiclust.core.rules import Rules
from certiclust.models.formulations.base import Model, add_rows, indexed


def add_rules(model: Model, rules: Rules) -> None:
    """Add a component for each rule that forbids something, under the name of its option."""
    b, (least, most) = model.b, rules.load_limits
    sizes = rules.row_size.tolist()

    def load(k: int) -> Any:
        return sum(size * b[s, k] for s, size in enumerate(sizes))

    add_rows(model, "size_min", {k: load(k) >= limit for k, limit in indexed(least).items() if limit > 0})
    add_rows(model, "size_max", {k: load(k) <= limit for k, limit in indexed(most).items() if limit < math.inf})
    together = [(s, t, k) for s, t in rules.must_link.tolist() if s != t for k in model.K]
    add_rows(model, "must_link", {(s, t, k): b[s, k] - b[t, k] == 0 for s, t, k in together})
    apart = [(s, t, k) for s, t in rules.cannot_link.tolist() for k in model.K]
    add_rows(model, "cannot_link", {(s, t, k): b[s, k] + b[t, k] <= 1 for s, t, k in apart})
    if rules.outliers:
        model.outliers = pyo.Constraint(expr=sum(model.outlier.values()) == rules.outliers)
    fixing = {at: model.mu[at] == value for at, value in indexed(rules.fixed_centers).items()}
    add_rows(model, "fixed_centers", fixing)
    model.fixing_as_built = fixing
