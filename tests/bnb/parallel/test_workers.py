"""Threads and executors, on small functions that report where they ran."""

import sys
import threading
import time
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest

from certiclust.bnb.parallel import executor as remote
from certiclust.bnb.parallel.workers import WorkerPool, cut_into_tasks
from certiclust.core.clock import Clock, Stopped
from certiclust.core.problem import Problem

PROBLEM = Problem(np.arange(10.0)[:, None], np.ones(10), 2)
BEGIN = threading.Event()


def point(problem, row):
    return problem.points[row, 0]


def lent_point(problem, row, _):
    return point(problem, row)


def is_lent_the_pool(_, __, lent):
    assert BEGIN.wait(20)
    return isinstance(lent, WorkerPool)


def wait_for_the_end(_, __, lent):
    while True:
        lent.check()


def own_threads():
    return [thread for thread in threading.enumerate() if thread.name.startswith("certiclust")]


def test_work_on_another_problem_than_the_runs_gets_that_problem(eager_workers):
    """A bound on a relaxation once priced the run's own points, and proved a ceiling that was too low."""
    other = Problem(-PROBLEM.points, PROBLEM.weights, 2)
    with ThreadPoolExecutor(2) as executor, WorkerPool(PROBLEM, Clock(), 2, executor) as workers:
        assert workers.map(other, point, range(10)) == list(range(0, -10, -1))


@pytest.mark.parametrize("n_jobs", [1, 2, 5, None, -1])
def test_results_come_in_order(eager_workers, n_jobs):
    with WorkerPool(PROBLEM, Clock(), n_jobs, None) as workers:
        assert workers.map(PROBLEM, point, range(10)) == list(range(10))
        assert workers.map_locally(abs, range(-50, 0)) == list(range(50, 0, -1))
        nested = workers.start(lambda problem, rows, lent: lent.map(problem, point, rows), [[1, 2], [], [3]])
        assert list(nested) == [[1, 2], [], [3]]
        assert workers.map(PROBLEM, point, []) == []


def test_items_really_run_side_by_side(eager_workers):
    meeting = threading.Barrier(3, timeout=20)
    with WorkerPool(PROBLEM, Clock(), 3, None) as workers:
        assert sorted(workers.map_locally(lambda _: meeting.wait(), range(3))) == [0, 1, 2]


def test_a_lone_node_gets_all_workers_and_the_callers_thread(eager_workers):
    with WorkerPool(PROBLEM, Clock(), 2, None) as workers:
        for _ in range(2):
            assert next(workers.start(lambda *job: (job[2], threading.get_ident()), [0])) == (
                workers,
                threading.get_ident(),
            )


@pytest.mark.parametrize("long_node", [0, 1])
def test_a_thread_that_has_finished_its_node_helps_with_another(eager_workers, long_node):
    both_started, both_pieces = threading.Barrier(2, timeout=20), threading.Barrier(2, timeout=20)

    def node(_, item, lent):
        both_started.wait()
        return sorted(lent.map_locally(lambda _: both_pieces.wait(), [0, 1])) if item == long_node else []

    with WorkerPool(PROBLEM, Clock(), 2, None) as workers:
        assert list(workers.start(node, [0, 1]))[long_node] == [0, 1]


def test_a_later_node_begins_while_an_earlier_one_is_under_way(eager_workers):
    meeting = threading.Barrier(2, timeout=20)

    def node(_, meets, __):
        return meeting.wait() if meets else None

    with WorkerPool(PROBLEM, Clock(), 2, None) as workers:
        first = workers.start(node, [False, True])
        assert next(first) is None
        second = workers.start(node, [True])
        assert {next(first), next(second)} == {0, 1}


def test_threads_and_an_executor_take_nodes_by_their_numbers(eager_workers):
    with ThreadPoolExecutor(4) as executor, WorkerPool(PROBLEM, Clock(), 2, executor) as workers:
        are_here = workers.start(is_lent_the_pool, range(12))
        BEGIN.set()
        assert sum(are_here) == 4


@pytest.mark.parametrize(
    ("items", "seconds", "workers", "tasks"), [(8, 0.04, 2, 2), (100, 0.04, 2, 16), (300, 0.04, 200, 63), (3, 1, 2, 3)]
)
def test_tasks_suit_the_workers_and_hold_each_item_once(items, seconds, workers, tasks):
    parts = cut_into_tasks(range(items), seconds, workers)
    assert len(parts) == tasks
    assert [item for part in parts for item in part] == list(range(items))


def test_a_short_run_starts_no_thread(monkeypatch):
    monkeypatch.setattr(time, "perf_counter", lambda: 0.0)
    with WorkerPool(PROBLEM, Clock(), 4, None) as workers:
        assert set(workers.map_locally(lambda _: threading.get_ident(), range(100))) == {threading.get_ident()}
        assert not own_threads()


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_an_interrupt_skips_the_remaining_items_and_ends_the_threads(eager_workers, n_jobs):
    clock, seen = Clock(), []

    def work(item):
        seen.append(item)
        clock.interrupted = True

    with pytest.raises(Stopped, match="interrupted"), WorkerPool(PROBLEM, clock, n_jobs, None) as workers:
        workers.map_locally(work, range(100))
    assert len(seen) <= n_jobs
    assert not own_threads()


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_an_error_in_one_node_stops_the_others_and_is_the_one_raised(eager_workers, error):
    meeting = threading.Barrier(2, timeout=20)

    def work(_, item, lent):
        meeting.wait()
        while item == 1:
            lent.check()
        raise error

    with pytest.raises(error), WorkerPool(PROBLEM, Clock(20), 2, None) as workers:
        list(workers.start(work, [0, 1]))


class Inline(Executor):
    """Runs tasks at once, and loses those whose turn is listed."""

    def __init__(self, lost):
        self.lost, self.turn = lost, 0

    def submit(self, function, *arguments):
        future = Future()
        self.turn += 1
        if self.turn in self.lost:
            future.set_exception(ConnectionError("the worker died"))
        else:
            future.set_result(function(*arguments))
        return future


def test_work_that_the_executor_loses_is_done_here(eager_workers, caplog):
    executor = Inline(lost={2, 5, 11})
    with WorkerPool(PROBLEM, Clock(), 1, executor) as workers:
        assert workers.map(PROBLEM, point, range(10)) == list(range(10))
        assert list(workers.start(lent_point, range(4))) == list(range(4))
    assert executor.turn == 13
    assert caplog.text.count("the worker died") == 1
    assert not remote.residents


def test_a_closed_executor_costs_no_answer(eager_workers, caplog):
    with ThreadPoolExecutor(1) as executor:
        pass
    with WorkerPool(PROBLEM, Clock(), 1, executor) as workers:
        assert workers.map(PROBLEM, point, range(10)) == workers.map(PROBLEM, point, range(10)) == list(range(10))
    assert "after shutdown" in caplog.text


def test_the_time_limit_ends_the_wait_for_an_executor_that_never_answers(eager_workers, ticking_clock):
    class Silent(Executor):
        def submit(self, *_):
            futures.append(Future())
            return futures[-1]

    futures = []
    with pytest.raises(Stopped, match="time_limit"), WorkerPool(PROBLEM, Clock(8), 1, Silent()) as workers:
        workers.map(PROBLEM, point, range(3))
    for thread in own_threads():
        thread.join()
    assert [future.cancelled() for future in futures] == [True, True]


def test_a_task_that_meets_the_time_limit_is_no_failure_of_the_executor(eager_workers, ticking_clock, caplog):
    class Watched(Inline):
        def submit(self, *task):
            futures.append(super().submit(*task))
            return futures[-1]

    futures = []
    with pytest.raises(Stopped, match="time_limit"), WorkerPool(PROBLEM, Clock(20), 1, Watched(lost=())) as workers:
        list(workers.start(wait_for_the_end, range(2)))
    assert [future.result() for future in futures] == [None, None]
    assert not caplog.text


def test_cheap_items_stay_here_even_with_an_executor(monkeypatch):
    monkeypatch.setattr(time, "perf_counter", lambda: 0.0)
    executor = Inline(lost=())
    with WorkerPool(PROBLEM, Clock(), 1, executor) as workers:
        assert workers.map(PROBLEM, point, range(10)) == list(range(10))
    assert executor.turn == 0


@pytest.mark.parametrize(("latency", "share_sent"), [(-0.9, (0.9, 1)), (4.0, (0.02, 0.1))])
def test_an_executor_gets_the_work_only_while_it_is_faster(monkeypatch, latency, share_sent):
    """Each item takes a second on a clock of our own, and the executor adds to that or takes from it."""
    seconds = [0.0]

    def work(_, __):
        seconds[0] += 1

    class Delayed(Inline):
        def submit(self, *task):
            seconds[0] += latency
            return super().submit(*task)

    monkeypatch.setattr(time, "perf_counter", lambda: seconds[0])
    monkeypatch.setattr(sys.modules[__name__], "work", work, raising=False)
    work.__qualname__ = "work"  # So that it pickles.
    executor = Delayed(lost=())
    with WorkerPool(PROBLEM, Clock(), 1, executor) as workers:
        for _ in range(100):
            workers.map(PROBLEM, work, range(3))
    assert share_sent[0] < executor.turn / 300 <= share_sent[1]


def test_a_process_gets_the_problem_once(eager_workers):
    """`getattr` stands in for a step, since another process cannot import the functions of this file."""

    class Counting(ProcessPoolExecutor):
        def submit(self, function, run, job, parcel, *rest):
            parcels.append(bool(parcel))
            return super().submit(function, run, job, parcel, *rest)

    parcels = []
    with Counting(1, get_context("spawn")) as executor, WorkerPool(PROBLEM, Clock(), 1, executor) as workers:
        for _ in range(3):
            assert workers.map(PROBLEM, getattr, ["k"] * 5) == [2] * 5
    assert sum(parcels) == 1
