"""A row whose variables are all fixed is judged at the scale of its own numbers."""

import pyomo.environ as pyo
import pytest

from certiclust import InfeasibleError, models


def with_a_fixed_row(points, scale, least):
    model = models.mssc(points * scale, 2)
    model.mu[0, 1].fix(0.5 * scale)
    model.high_enough = pyo.Constraint(expr=model.mu[0, 1] >= least * scale)
    return model


@pytest.mark.parametrize("solve", [models.solve_highs, models.solve_bnb])
@pytest.mark.parametrize("scale", [1.0, 1e-9])
def test_a_broken_row_is_infeasible_at_any_scale(rectangle, solve, scale):
    assert solve(with_a_fixed_row(rectangle, scale, 0.5)).objective == pytest.approx(scale**2, rel=1e-3, abs=0)
    with pytest.raises(InfeasibleError):
        solve(with_a_fixed_row(rectangle, scale, 0.6))
