"""A real Dask cluster of two worker processes, on the loopback interface."""

import os
import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest

from certiclust import solve

distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")

POINTS = np.random.default_rng(0).normal(size=(24, 2))
OPTIONS = {"bound": "lb3", "group_size": 6, "node_limit": 60, "time_limit": 120}
"""A weak bound makes many cheap nodes."""


@pytest.fixture(scope="module")
def client():
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **addresses) as cluster:
        yield cluster.get_client()


def watched(client, on_submit):
    """The client, with an executor that first tells `on_submit` how many bytes of the problem each task carries."""
    executor = client.get_executor()
    submit = executor.submit
    executor.submit = lambda *task, **options: on_submit(len(task[3])) or submit(*task, **options)
    methods = {name: getattr(client, name) for name in ("register_plugin", "unregister_worker_plugin", "nthreads")}
    return SimpleNamespace(get_executor=lambda **_: executor, **methods)


def answer(result):
    return result.status, result.centers.tolist(), result.lower_bound, result.nodes


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_the_answer_is_that_of_one_thread_and_no_task_carries_the_data(client, eager_workers, caplog):
    expected, sizes = solve(POINTS, 3, n_jobs=1, **OPTIONS), []
    assert answer(solve(POINTS, 3, n_jobs=1, executor=watched(client, sizes.append), **OPTIONS)) == answer(expected)
    assert len(sizes) > 20
    assert not any(sizes)
    assert "executor failed" not in caplog.text
    count_problems = "len(__import__('sys').modules['certiclust.bnb.parallel.executor'].residents)"
    wait_until(lambda: not any(client.run(eval, count_problems).values()))


def test_the_client_or_its_executor_may_be_passed(client, eager_workers, caplog):
    options = OPTIONS | {"node_limit": 20}
    expected = answer(solve(POINTS, 3, n_jobs=1, **options))
    assert answer(solve(POINTS, 3, executor=client, **options)) == expected
    assert answer(solve(POINTS, 3, executor=client.get_executor(), **options)) == expected
    assert "executor failed" not in caplog.text


def test_the_answer_under_rules_is_that_of_one_thread(client, eager_workers, caplog):
    options, sizes = {"row_size": np.arange(24.0) ** 2, "size_max": 1100, "node_limit": 8, "time_limit": 120}, []
    expected = solve(POINTS, 4, n_jobs=1, **options)
    result = solve(POINTS, 4, executor=watched(client, sizes.append), **options)
    assert answer(result) == answer(expected)
    assert result.labels.tolist() == expected.labels.tolist()
    assert sizes
    assert "executor failed" not in caplog.text


def test_a_worker_killed_with_nodes_in_hand_changes_nothing(client, eager_workers, caplog):
    expected, sizes, killed = solve(POINTS, 3, n_jobs=1, **OPTIONS), [], threading.Event()
    address, pid = min(client.run(os.getpid).items())
    victim = psutil.Process(pid)

    def kill_once_busy():
        try:
            wait_until(lambda: client.processing()[address])
            killed.set()
        finally:
            victim.kill()

    killer = threading.Thread(target=kill_once_busy)

    def on_submit(size):
        sizes.append(size)
        if len(sizes) == 10:
            victim.suspend()  # So that it cannot finish what it is given.
            killer.start()

    result = solve(POINTS, 3, executor=watched(client, on_submit), **OPTIONS)
    killer.join()
    assert killed.is_set()
    assert answer(result) == answer(expected)
    assert "executor failed" not in caplog.text
