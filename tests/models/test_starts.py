"""The heuristic that obeys a model, and the floor of plain k-means."""

import numpy as np
import pyomo.environ as pyo
import pytest

from certiclust import instances, models
from certiclust.core.clock import Clock
from certiclust.models import solve
from certiclust.models.solutions import SolveState
from certiclust.models.solvers.alternation import offer_starts


def test_a_solver_that_finds_nothing_still_has_a_start_and_a_floor(monkeypatch):
    monkeypatch.setattr(solve, "on_highs", lambda state: "time_limit")
    result = models.solve_highs(models.mssc(instances.load("iris"), 3, size_min=50), time_limit=None)
    assert result.objective == pytest.approx(81.2778)
    assert result.lower_bound == pytest.approx(78.8514, rel=2e-4)
    with pytest.raises(models.SolverError):
        models.solve_highs(models.mssc(instances.load("iris"), 3, size_min=50), assisted=False)


def test_centres_move_to_the_best_place_that_their_rows_allow(line):
    model = models.mssc(line, 2, boxes=[[-50], [50]])
    model.spread = pyo.Constraint(expr=model.mu[0, 0] - model.mu[1, 0] >= 32.8)
    state = SolveState(model, 1e-4, Clock())
    offer_starts(state, np.array([[3.0], [30.0]]))
    assert state.objective == pytest.approx(62.8 + 5 * 1**2 + 5**2)


def test_the_floor_is_not_used_where_the_model_may_be_cheaper(line, solve_model):
    trimmed = solve_model(models.mssc(line, 2, outliers=1))
    assert trimmed.lower_bound <= 5 == pytest.approx(trimmed.objective)
    model = models.mssc(line, 2, size_min=1)
    model.cost.set_value(model.cost.expr / 2)
    assert solve_model(model).objective == pytest.approx(31.4)


@pytest.mark.parametrize("start", [None, [[0.0], [20.0]]])
def test_a_fractional_point_of_ipopt_is_repaired(line, start):
    pytest.importorskip("cyipopt")
    model = models.ub2(line, 2)
    model.sizes = pyo.Constraint(model.K, rule=lambda m, k: sum(m.b[:, k]) >= 2.2)
    if start:
        models.warm_start(model, start)
    assert np.bincount(models.solve_ipopt(model).labels).tolist() == [3, 3]
