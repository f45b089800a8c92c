"""BLAS has one thread during any search, and its own number afterwards."""

import threading

import numpy as np
import pytest
import scipy.linalg  # noqa: F401  Its BLAS must be loaded before the limits are set.
from threadpoolctl import threadpool_info

import certiclust
from certiclust.core.threads import limit_blas


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


@pytest.fixture(autouse=True)
def two_blas_threads():
    before = threadpool_info()
    limit_blas(2)
    yield
    limit_blas(before)


def test_even_a_small_table_is_solved_on_one_blas_thread():
    seen = []
    certiclust.solve(np.random.default_rng(0).random((30, 2)), 3, callback=lambda _: seen.append(blas_threads()))
    assert seen[0] == {1}
    assert blas_threads() == {2}


def test_solves_that_overlap_leave_the_threads_as_they_were(rectangle):
    """The first to start is the first to end, which is the order that nested limits get wrong."""
    first_began, second_began, first_ended, seen = threading.Event(), threading.Event(), threading.Event(), []

    def first():
        certiclust.solve(rectangle, 2, callback=lambda _: first_began.set() or not second_began.wait(60))
        first_ended.set()

    def outlast(_):
        second_began.set()
        first_ended.wait(60)
        seen.append(blas_threads())

    thread = threading.Thread(target=first)
    thread.start()
    first_began.wait(60)
    certiclust.solve(rectangle, 2, callback=outlast)
    thread.join()
    assert seen[0] == {1}
    assert blas_threads() == {2}
