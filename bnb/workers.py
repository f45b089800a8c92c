"""Where the work of a search runs. Results come back in order, so no answer depends on the number of workers."""

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from functools import partial
from typing import Any, Self

from certiclust.bnb.contract import Crew, Item, Outcome
from certiclust.bnb.remote import Call, Remote
from certiclust.bnb.serial import SerialCrew
from certiclust.core.clock import Clock, Stopped
from certiclust.core.problem import Problem
from certiclust.core.result import Status

THREADS_AFTER_SECONDS = 0.01
"""Starting and joining threads costs about 1% of this, so shorter runs never start any."""

THREAD_WORTHY_SECONDS = 3e-4
"""Waking a thread and passing the interpreter's lock to and fro eats the gain on a smaller batch."""

REMOTE_TASK_SECONDS = 0.03
"""A task costs Dask some milliseconds, so items travel in groups of this much work, and only if they fill two."""

__all__ = ["SerialCrew", "Workers", "count_workers"]


def count_workers(n_jobs: int | None) -> int:
    """The number of threads that `n_jobs` asks for. None and -1 mean the cores that this process may use."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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
        self._remote = None if executor is None else Remote(problem, clock, executor)
        self._serial = SerialCrew(problem, self.check)
        self._started = time.perf_counter()
        self._item_seconds: dict[Any, float] = {}
        self._abandoned = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._threads is not None:
            self._threads.shutdown()
        if self._remote is not None:
            self._remote.close()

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
        return self._share(function, items, _kind(function), self._remote)

    def map(self, function: Callable[[Problem, Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
        """Return `function(problem, item)` for each item, in order."""
        return self._share(partial(_without_crew, function), items, _kind(function), self._remote)

    def map_locally(self, function: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
        """Return `function(item)` for each item, in order, from threads of this process."""
        return self._share(lambda _, item, __: function(item), items, _kind(function), None)

    def _share(self, call: Call, items: Sequence[Any], kind: Any, remote: Remote | None) -> list[Any]:
        """Work through the items, and let other workers join as soon as the rest is worth their while."""
        outcomes: list[Any] = []
        for done, item in enumerate(items):
            self.check()
            left = len(items) - done
            if remote is not None and remote.usable:
                if kind not in self._item_seconds:
                    outcomes.append(self._timed(call, item, kind))
                    continue
                if left > 1 and left * self._item_seconds[kind] >= 2 * REMOTE_TASK_SECONDS:
                    return outcomes + self._on_executor(call, items[done:], kind, remote)
            if self._threads_would_pay(kind, left):
                return outcomes + self._in_threads(call, items[done:], kind)
            outcomes.append(self._timed(call, item, kind))
        return outcomes

    def _timed(self, call: Call, item: Any, kind: Any) -> Any:
        start = time.perf_counter()
        outcome = call(self._problem, item, self._serial)
        self._record(kind, time.perf_counter() - start)
        return outcome

    def _on_executor(self, call: Call, items: Sequence[Any], kind: Any, remote: Remote) -> list[Any]:
        done = remote.compute(call, items, 1 + int(REMOTE_TASK_SECONDS / (self._item_seconds[kind] + 1e-9)))
        for timed in done.values():
            self._record(kind, timed.seconds)
        redone = iter(self._share(call, [item for index, item in enumerate(items) if index not in done], kind, None))
        return [done[index].outcome if index in done else next(redone) for index in range(len(items))]

    def _threads_would_pay(self, kind: Any, count: int) -> bool:
        if self._helpers == 0 or count < 2 or time.perf_counter() - self._started < THREADS_AFTER_SECONDS:
            return False
        return count * self._item_seconds.get(kind, THREAD_WORTHY_SECONDS) >= THREAD_WORTHY_SECONDS

    def _record(self, kind: Any, seconds: float) -> None:
        self._item_seconds[kind] = (self._item_seconds.get(kind, seconds) + seconds) / 2

    def _in_threads(self, call: Call, items: Sequence[Any], kind: Any) -> list[Any]:
        outcomes: list[Any] = [None] * len(items)
        unclaimed = iter(range(len(items)))
        failures: list[BaseException] = []

        def work() -> None:
            try:
                for index in unclaimed:
                    self.check()
                    outcomes[index] = self._timed(call, items[index], kind)
            except BaseException as failure:
                failures.append(failure)
                self._abandoned = True

        if self._threads is None:
            self._threads = ThreadPoolExecutor(self._helpers, "certiclust")
        helpers: list[Future[None]] = [self._threads.submit(work) for _ in range(min(self._helpers, len(items) - 1))]
        work()
        wait([helper for helper in helpers if not helper.cancel()])
        if failures:
            self._abandoned = False
            raise failures[0]  # Later ones may only be the other threads giving up.
        return outcomes


def _without_crew(function: Callable[[Problem, Item], Outcome], problem: Problem, item: Item, _: Crew) -> Outcome:
    return function(problem, item)


def _kind(function: Callable[..., Any]) -> Any:
    """What calls of one function have in common, even if each is a new closure or partial."""
    while isinstance(function, partial):
        function = function.func
    return getattr(function, "__code__", type(function))
