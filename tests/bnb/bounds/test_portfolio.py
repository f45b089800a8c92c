"""The choice between the bounds."""

import math
import subprocess
import sys

import numpy as np
import pytest

import certiclust
from certiclust import instances
from certiclust.bnb.bounds.assignment import AssignmentBound
from certiclust.bnb.bounds.portfolio import AutoBound
from certiclust.bnb.bounds.portfolio.bound import Account, Portfolio
from certiclust.bnb.bounds.portfolio.work_shares import Prior, effective_dimension
from certiclust.bnb.bounds.sdp import SemidefiniteBound
from certiclust.bnb.contract import Child, Evidence, Region, Step, Task
from certiclust.bnb.geometry.distances import evaluate
from certiclust.core.problem import Problem


def race(monkeypatch, dimension, assignment, semidefinite, steps=400):
    """Run `auto` over scripted bounds, each a function from its count of steps to the fields of a `Step`.

    The target is 1. Return the letters of the bounds that ran, the best value and the last step.
    """
    turns = []

    def scripted(letter, script):
        def step(self, problem, task, workers):
            turns.append(letter)
            count = (task.state or 0) + 1
            fields = script(count)
            return Step(Evidence(fields.pop("value")), 0.05, count, **fields)

        return step

    monkeypatch.setattr(AssignmentBound, "step", scripted("a", assignment))
    monkeypatch.setattr(SemidefiniteBound, "step", scripted("s", semidefinite))
    problem = Problem(np.random.default_rng(0).normal(size=(300, dimension)), np.ones(300), 2)
    start, state, value = evaluate(problem, np.zeros((2, dimension))), None, 0.0
    for _ in range(steps):
        step = AutoBound().step(problem, Task(Region.root(problem), state, value, 1.0, start, 0), None)
        state, value = step.state, max(value, step.value)
        if step.exhausted or step.children is not None or value >= 1:
            break
    return "".join(turns), value, step


def stuck(forecast=None):
    return lambda count: {"value": 0.5, "forecast": forecast}


def closing(steps):
    return lambda count: {"value": 0.9 + 0.1001 * count / steps, "forecast": 0.05 * (steps - count)}


def stalling(count):
    return {"value": 0.98, "exhausted": count >= 10, "forecast": math.inf}


def branching(forecast):
    return lambda count: {"value": 0.9, "forecast": forecast, "children": [Child(None, None)] if count == 3 else None}


def test_the_bound_with_the_shorter_forecast_gets_the_work_whatever_the_prior(monkeypatch):
    turns, value, _ = race(monkeypatch, 8, stuck(1e3), closing(60))
    assert turns.startswith("a") and turns.count("a") < 5 and value >= 1
    turns, value, _ = race(monkeypatch, 12, closing(60), stuck(1e3))
    assert 0 < turns.count("s") < 10 and value >= 1


def test_hopeless_pricing_ends_the_run_once_the_other_bound_has_stalled(monkeypatch):
    turns, value, last = race(monkeypatch, 12, stuck(1e9), stalling)
    assert last.exhausted and value == 0.98 and "a" in turns
    turns, _, last = race(monkeypatch, 30, stuck(), stalling)
    assert last.exhausted and "a" not in turns


def test_pricing_that_is_merely_slow_is_never_given_up(monkeypatch):
    turns, value, last = race(monkeypatch, 9, stuck(1e3), stalling)
    assert len(turns) == 400 and not last.exhausted and value == 0.98 and last.forecast == 1e3


def test_a_root_branches_at_once_unless_the_semidefinite_bound_may_do_better(monkeypatch):
    for dimension, forecast in (2, 1e3), (9, 0.01):
        turns, _, last = race(monkeypatch, dimension, branching(forecast), stalling)
        assert last.children and turns.count("s") < 10
    _, value, last = race(monkeypatch, 9, branching(100), stalling)
    assert last.children and value == 0.98
    last = race(monkeypatch, 12, branching(1e9), stalling)[2]
    assert last.exhausted and last.children is None


def test_the_effective_dimension_ignores_flat_axes_and_those_between_clusters():
    rng = np.random.default_rng(0)
    centers = 100 * rng.normal(size=(8, 20))
    points = (
        centers[rng.integers(8, size=400)] + rng.normal(size=(400, 5)) @ np.linalg.qr(rng.normal(size=(20, 5)))[0].T
    )
    assert effective_dimension(Problem(points, np.ones(400), 8), centers) == pytest.approx(5, abs=0.1)


def test_narrow_data_gets_exactly_the_assignment_bound():
    points = instances.load("iris")
    auto, direct = certiclust.solve(points, 4), certiclust.solve(points, 4, bound="assignment")
    assert (auto.lower_bound, auto.nodes) == (direct.lower_bound, direct.nodes)


def test_choosing_a_bound_does_not_load_the_semidefinite_one():
    code = "import sys, certiclust.bnb.bounds.portfolio; sys.exit('certiclust.bnb.bounds.sdp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_wide_data_is_solved_by_default():
    points = instances.load("wine")
    result = certiclust.solve((points - points.mean(axis=0)) / points.std(axis=0), 3)
    assert result.status == "optimal" and result.objective == pytest.approx(1277.928, abs=1e-3)


def test_wide_data_without_clusters_stalls_instead_of_using_up_the_time(monkeypatch):
    monkeypatch.setattr("certiclust.bnb.bounds.sdp.tuning.STALL_GAIN", 0.5)  # Only to be quick.
    result = certiclust.solve(np.random.default_rng(0).normal(size=(60, 60)), 3, time_limit=None)
    assert result.status == "stalled" and result.gap < 0.02


def test_a_hopeless_tree_still_gets_the_proof_of_its_root():
    short = Account(forecast=1e4, falls_short=True)
    waiting, proving = (Portfolio(Prior(4.0, 1.0), own) for own in (short, short._replace(next_rise=0.5)))
    assert waiting.odds < 0.1 < 10 < proving.odds
