"""Every way to end a run early leaves a clustering and a valid bound."""

import itertools
import signal
import threading

import numpy as np
import pytest
from sklearn.cluster import KMeans

from certiclust import GlobalKMeans, instances, solve

HARD = np.random.default_rng(0).random((500, 10))
"""With k = 8, far beyond what can be proved."""


def assert_usable(result, points):
    distances = ((points[:, None] - result.centers) ** 2).sum(axis=2)
    assert np.array_equal(result.labels, distances.argmin(axis=1))
    assert result.objective == pytest.approx(distances.min(axis=1).sum())
    assert 0 <= result.lower_bound <= KMeans(len(result.centers), n_init=3, random_state=0).fit(points).inertia_
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("certiclust")]


@pytest.fixture
def ctrl_c(monkeypatch):
    """A real SIGINT, at the thirtieth look at a clock that otherwise stands still. Returns the count of looks."""
    looks = itertools.count()

    def now():
        if next(looks) == 30:
            signal.raise_signal(signal.SIGINT)
        return 0.0

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # Background jobs start with it ignored.
    monkeypatch.setattr("certiclust.core.clock.now", now)
    yield looks
    signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_a_hard_problem_comes_back_on_time_with_an_honest_gap(ticking_clock, eager_workers, n_jobs):
    result = solve(HARD, 8, time_limit=60, n_jobs=n_jobs)
    assert_usable(result, HARD)
    assert result.status == "time_limit"
    assert 60 <= result.seconds <= 66
    assert 1e-4 < result.gap < 1
    assert result.advice


def test_the_bound_is_valid_wherever_the_time_runs_out(ticking_clock):
    iris = instances.load("iris")
    for limit in range(1000):
        result = solve(iris, 3, time_limit=limit, n_jobs=1)
        assert_usable(result, iris)
        assert result.lower_bound <= 78.851442
        if result.status != "time_limit":
            break
    assert limit > 2
    assert result.status == "optimal"


@pytest.mark.parametrize("limit", [1, 2, 11])
def test_the_node_limit_is_met_exactly(limit):
    iris = instances.load("iris")
    result = solve(iris, 3, bound="lb1", node_limit=limit)
    assert_usable(result, iris)
    assert (result.status, result.nodes) == ("node_limit", limit)


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_ctrl_c_keeps_the_clustering_and_leaves_no_worker(ctrl_c, eager_workers, n_jobs):
    result = solve(HARD, 8, n_jobs=n_jobs)
    assert_usable(result, HARD)
    assert result.status == "interrupted"
    assert result.lower_bound > 0
    assert next(ctrl_c) < 40
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_fit_passes_ctrl_c_on_and_keeps_what_it_found(ctrl_c):
    model = GlobalKMeans(8)
    with pytest.raises(KeyboardInterrupt):
        model.fit(HARD)
    assert_usable(model.result_, HARD)


def test_a_callback_can_stop_the_run():
    seen = []
    result = solve(HARD, 8, callback=lambda progress: seen.append(progress) or True)
    assert_usable(result, HARD)
    assert result.status == "interrupted"
    assert result.lower_bound >= seen[0].lower_bound


def test_an_error_in_a_callback_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        solve(HARD, 8, callback=lambda _: 1 / 0)
