"""What the semidefinite bound says about the work that is left."""

import math

import numpy as np
import pytest

import certiclust
from certiclust.bnb.bounds.sdp import SemidefiniteBound, tuning
from certiclust.bnb.bounds.sdp.trend import Proof, Trend
from certiclust.bnb.contract import Region, SerialWorkers, Task
from certiclust.bnb.geometry.distances import evaluate
from certiclust.core.problem import Problem


def trend_of(gap_after, goal=1 - 1e-4):
    return Trend(1.0, goal, (Proof(0, 0.0), *(Proof(rounds, 1 - gap_after(rounds)) for rounds in (2, 4, 6, 9))))


def all_steps(points, k):
    problem = Problem(points, np.ones(len(points)), k)
    best = evaluate(problem, certiclust.solve(points, k, bound="sdp", gap=0.05).centers)
    steps, state, value, target = [], None, 0.0, best.cost * (1 - 1e-4)
    while value < target and not (steps and steps[-1].exhausted):
        task = Task(Region.root(problem), state, value, target, best, 0)
        steps.append(SemidefiniteBound().step(problem, task, SerialWorkers(lambda: None)))
        state, value = steps[-1].state, max(value, steps[-1].value)
    return steps, target


def test_a_trend_is_followed_to_the_goal_and_a_flat_one_has_no_end():
    assert trend_of(lambda rounds: 10 ** -(rounds**0.5 / 2)).closing_round() == pytest.approx(64)
    assert trend_of(lambda rounds: 10 ** -(rounds**0.5 / 2), goal=1.0).closing_round() == math.inf
    assert trend_of(lambda _: 0.01).closing_round() == math.inf
    assert Trend(1.0, 0.99, (Proof(0, 0.0), Proof(2, 0.9))).closing_round() is None


def test_the_forecast_of_one_matrix_is_within_a_factor_of_three():
    rng = np.random.default_rng(0)
    steps, target = all_steps(rng.normal(size=(150, 20)) + 0.5 * rng.normal(size=(3, 20))[np.arange(150) % 3], 3)
    spent = np.cumsum([step.work for step in steps])
    totals = [so_far + step.forecast for so_far, step in zip(spent[1:], steps[1:], strict=True)]
    assert steps[-1].value >= target and len(totals) > 2
    assert all(spent[-1] / 3 < total < 3 * spent[-1] for total in totals)


def test_groups_give_no_forecast_while_a_rise_is_ahead_and_see_no_near_end_when_they_fall_short(monkeypatch):
    for name, value in {"LARGEST_MATRIX": 64, "SHARED_POINTS": 4, "SMALLEST_GROUP": 25, "STEP_WORK": 1e-3}.items():
        monkeypatch.setattr(tuning, name, value)
    steps, target = all_steps(np.random.default_rng(1).normal(size=(240, 8)), 3)
    first = next(i for i, step in enumerate(steps) if step.forecast is not None)
    last = [step.forecast for step in steps if step.forecast is not None][-1]
    assert steps[first].value > max(step.value for step in steps[:first]) > 0
    assert steps[-1].value < target and last > 100 * sum(step.work for step in steps)
