"""Where the work of a search runs. Results come back in order, so no answer depends on the number of workers."""

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from functools import partial
from typing import Any, Self

from certiclust.bnb.contract import Crew, Item, Outcome
from certiclust.core.clock import Clock, Stopped
from certiclust.core.problem import Problem
from certiclust.core.result import Status

THREADS_AFTER_SECONDS = 0.01
"""Starting and joining threads costs about 1% of this, so shorter runs never start any."""

THREAD_WORTHY_SECONDS = 3e-4
"""Waking a thread and passing the interpreter's lock to and fro eats the gain on a smaller batch."""


def count_workers(n_jobs: int | None) -> int:
    """The number of threads that `n_jobs` asks for. None and -1 mean the cores that this process may use."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class SerialCrew:
    """A crew of one: the thread that calls it."""

    def __init__(self, problem: Problem, check: Callable[[], None]) -> None:
        self._problem = problem
        self._check = check

    def check(self) -> None:
        self._check()

    def map(self, function: Callable[[Problem, Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
        return self.map_locally(partial(function, self._problem), items)

    def map_locally(self, function: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
        outcomes = []
        for item in items:
            self._check()
            outcomes.append(function(item))
        return outcomes


class Workers:
    """The `Crew` of one run. Leaving its `with` block ends every thread that it started.

    The caller's thread always takes part, and calls for help only when past calls of the same function say that
    help would pay. Those timings decide where an item is computed, never what is computed.
    """

    def __init__(self, problem: Problem, clock: Clock, n_jobs: int | None, executor: Executor | None) -> None:
        self._problem = problem
        self._clock = clock
        self._helpers = count_workers(n_jobs) - 1
        self._threads: ThreadPoolExecutor | None = None
        self._started = time.perf_counter()
        self._item_seconds: dict[Any, float] = {}
        self._abandoned = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._threads is not None:
            self._threads.shutdown()

    def check(self) -> None:
        """Raise `Stopped` if the run must end."""
        self._clock.check()
        if self._abandoned:
            raise Stopped(Status.INTERRUPTED)

    def run(self, function: Callable[[Problem, Item, Crew], Outcome], items: Sequence[Item]) -> list[Outcome]:
        """Return `function(problem, item, crew)` for each node of a batch. A lone node is lent all the workers."""
        if len(items) == 1:
            self.check()
            return [function(self._problem, items[0], self)]
        crew = SerialCrew(self._problem, self.check)
        return self._share(lambda item: function(self._problem, item, crew), items, _kind(function))

    def map(self, function: Callable[[Problem, Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
        """Return `function(problem, item)` for each item, in order."""
        return self._share(partial(function, self._problem), items, _kind(function))

    def map_locally(self, function: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
        """Return `function(item)` for each item, in order, from threads of this process."""
        return self._share(function, items, _kind(function))

    def _share(self, function: Callable[[Item], Outcome], items: Sequence[Item], kind: Any) -> list[Outcome]:
        """Work through the items, and let other threads join as soon as the rest is worth their while."""
        outcomes: list[Outcome] = []
        for done, item in enumerate(items):
            self.check()
            start = time.perf_counter()
            if self._threads_would_pay(kind, len(items) - done, start):
                return outcomes + self._in_threads(function, items[done:], kind)
            outcomes.append(function(item))
            self._record(kind, time.perf_counter() - start)
        return outcomes

    def _threads_would_pay(self, kind: Any, count: int, moment: float) -> bool:
        if self._helpers == 0 or count < 2 or moment - self._started < THREADS_AFTER_SECONDS:
            return False
        return count * self._item_seconds.get(kind, THREAD_WORTHY_SECONDS) >= THREAD_WORTHY_SECONDS

    def _record(self, kind: Any, seconds: float) -> None:
        self._item_seconds[kind] = (self._item_seconds.get(kind, seconds) + seconds) / 2

    def _in_threads(self, function: Callable[[Item], Outcome], items: Sequence[Item], kind: Any) -> list[Outcome]:
        outcomes: list[Any] = [None] * len(items)
        unclaimed = iter(range(len(items)))
        failures: list[BaseException] = []

        def work() -> None:
            try:
                for index in unclaimed:
                    self.check()
                    start = time.perf_counter()
                    outcomes[index] = function(items[index])
                    self._record(kind, time.perf_counter() - start)
            except BaseException as failure:
                failures.append(failure)  # The first is the cause. Later ones only follow from the next line.
                self._abandoned = True

        if self._threads is None:
            self._threads = ThreadPoolExecutor(self._helpers, "certiclust")
        helpers: list[Future[None]] = [self._threads.submit(work) for _ in range(min(self._helpers, len(items) - 1))]
        work()
        wait([helper for helper in helpers if not helper.cancel()])
        if failures:
            self._abandoned = False
            raise next((failure for failure in failures if not isinstance(failure, Stopped)), failures[0])
        return outcomes


def _kind(function: Callable[..., Any]) -> Any:
    """What calls of one function have in common, even if each is a new closure or partial."""
    while isinstance(function, partial):
        function = function.func
    return getattr(function, "__code__", type(function))
