"""A sweep gives each k its optimum, never rises, and shares one time limit fairly."""

import pickle
import signal
import threading
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import silhouette_score

import certiclust
from certiclust import InputError, instances, solve, sweep
from certiclust._analysis import silhouette
from certiclust._analysis.scheduler import share_time
from certiclust._analysis.sweep import reconcile
from certiclust.core.clock import Clock

UNIFORM = np.random.default_rng(0).random((60, 3))


def assert_consistent(points, results):
    for result in results:
        distances = ((points[:, None] - result.centers) ** 2).sum(axis=2)
        assert result.labels.tolist() == distances.argmin(axis=1).tolist()
        assert result.lower_bound <= result.objective == pytest.approx(distances.min(axis=1).sum())
        assert (result.history[-1].objective, result.history[-1].lower_bound) == (result.objective, result.lower_bound)


def test_rectangle(rectangle):
    results = sweep(rectangle, range(1, 5))
    assert [result.objective for result in results] == [17, 1, 0.5, 0]
    assert {result.status for result in results} == {"optimal"}


def test_results_keep_the_order_asked_for_and_survive_pickling(rectangle):
    results = pickle.loads(pickle.dumps(sweep(rectangle, iter([3, 1, 2]))))
    assert (results.ks, results[1:].ks, results[-1].objective, results.for_k(3).objective) == (
        [3, 1, 2],
        [1, 2],
        1,
        0.5,
    )
    with pytest.raises(InputError, match="no result for k=4"):
        results.for_k(4)


def test_each_k_agrees_with_solve_for_any_number_of_jobs():
    iris = instances.load("iris")
    one, three = (sweep(iris, range(2, 7), n_jobs=n_jobs) for n_jobs in (1, 3))
    for k, first, second in zip(one.ks, one, three, strict=True):
        assert (first.centers.tolist(), first.lower_bound) == (second.centers.tolist(), second.lower_bound)
        assert first.objective == pytest.approx(solve(iris, k).objective, rel=1e-4)


@pytest.mark.parametrize("time_limit", [0, 5, 30, 200])
def test_never_rises_when_time_runs_out(ticking_clock, time_limit):
    results = sweep(UNIFORM, range(1, 25), time_limit=time_limit, n_jobs=1)
    assert "time_limit" in {result.status for result in results}
    assert (np.diff(results.objectives) <= 0).all() and (np.diff(results.lower_bounds) <= 0).all()
    assert_consistent(UNIFORM, results)


def test_costs_pass_upwards_and_bounds_downwards(rectangle):
    two, three = solve(rectangle, 2), solve(rectangle, 3)
    unproved = replace(two, lower_bound=0.0, status=certiclust.Status.TIME_LIMIT)
    poor = replace(three, objective=8.0, status=certiclust.Status.TIME_LIMIT)
    results = reconcile(rectangle, np.ones(4), [unproved, poor], gap=1e-4)
    assert [(result.objective, result.status) for result in results] == [(1, "time_limit"), (0.5, "optimal")]
    assert results[0].lower_bound == three.lower_bound
    assert_consistent(rectangle, results)


def run_simulated(monkeypatch, needs, limit):
    """Searches that need so many seconds each, and halve their gap in each second."""
    now, attempts = [0.0], []
    monkeypatch.setattr("certiclust.core.clock.now", lambda: now[0])

    def search(k, clock):
        attempts.append((k, seconds := min(needs[k], clock.remaining)))
        now[0] += seconds
        status = "optimal" if seconds == needs[k] else "time_limit"
        return certiclust.Result(None, None, 1.0, 1 - 0.5**seconds, status, 1, seconds)

    return share_time(search, list(range(len(needs))), Clock(limit), threads=1), attempts


def test_searches_that_never_finish_get_equal_time(monkeypatch):
    assert run_simulated(monkeypatch, [np.inf] * 4, 40)[1] == [(0, 10), (1, 10), (2, 10), (3, 10)]


def test_a_hard_search_starves_no_other_and_gets_the_time_that_they_leave(monkeypatch):
    results, attempts = run_simulated(monkeypatch, [np.inf, 15, 1, 1], 48)
    assert attempts == [(0, 12), (1, 12), (2, 1), (3, 1), (0, 22)]
    results, attempts = run_simulated(monkeypatch, [20, 1, 1, 1], 40)
    assert {result.status for result in results} == {"optimal"}


def test_there_is_no_thread_for_each_k():
    threads = set()
    sweep(np.arange(200), range(1, 100), n_jobs=1, callback=lambda _: threads.add(threading.current_thread()))
    assert len(threads) == 1


def test_a_wide_gap_is_not_called_optimal():
    results = sweep(UNIFORM, [4], gap=0.9, bound="lb1")
    assert results[0].status == "optimal" and "gap reached" in repr(results) and "optimal" not in repr(results)


def test_ctrl_c_is_passed_on_with_the_results_so_far():
    def press_ctrl_c(progress):
        if progress.k == 3 and not pressed.is_set():
            pressed.set()
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            while signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
                pressed.wait(0)

    pressed = threading.Event()
    with pytest.raises(KeyboardInterrupt) as caught:
        sweep(UNIFORM, range(2, 6), callback=press_ctrl_c, n_jobs=1, time_limit=None)
    assert [result.status for result in caught.value.sweep] == ["optimal", *["interrupted"] * 3]
    assert_consistent(UNIFORM, caught.value.sweep)
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("certiclust")]


def test_a_callback_stops_the_sweep_and_its_errors_come_through():
    assert sweep(UNIFORM, range(2, 6), callback=lambda progress: True, n_jobs=1)[-1].status == "interrupted"
    with pytest.raises(ZeroDivisionError):
        sweep(UNIFORM, range(2, 6), callback=lambda progress: 1 / 0)


def test_silhouette_is_scikit_learns_and_weights_repeat_rows():
    counts = np.arange(len(UNIFORM)) % 3
    results = sweep(UNIFORM, [1, 2, 30], sample_weight=counts, gap=0.9)
    expected = [silhouette_score(UNIFORM.repeat(counts, axis=0), r.labels.repeat(counts)) for r in results[1:]]
    assert results.silhouettes == pytest.approx([np.nan, *expected], nan_ok=True, abs=1e-7)


def test_silhouette_of_many_rows_comes_from_a_sample(monkeypatch):
    monkeypatch.setattr(silhouette, "MOST_ROWS", 300)
    points = instances.load("syn-900")
    results = sweep(points, [3])
    assert results.silhouettes[0] == pytest.approx(silhouette_score(points, results[0].labels), abs=0.04)


def test_table(rectangle):
    lines = repr(sweep(rectangle, range(1, 4))).splitlines()
    assert lines[2].split()[:2] + lines[2].split()[-4:] == ["2", "1", "94.1%", "2", "0.754", "optimal"]
    assert "highest at k = 2" in " ".join(lines)


@pytest.mark.parametrize(
    ("ks", "options", "message"),
    [
        (3, {}, "such as range"),
        ([], {}, "from 1 to 1,000 values"),
        ([1] * 1001, {}, "from 1 to 1,000 values"),
        (range(2, 10**12), {}, "k=5 is above the number of rows"),
        ([2], {"init": None}, "no option init"),
        ([2], {"callback": 1}, "callback must be"),
    ],
)
def test_refusals(rectangle, ks, options, message):
    with pytest.raises(InputError, match=message):
        sweep(rectangle, ks, **options)
