"""Where the work of a search runs. Results come back in order, so no answer depends on the number of workers."""

import math
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from certiclust.bnb.contract import Item, Output, Workers
from certiclust.bnb.parallel.executor import Call, Remote
from certiclust.bnb.parallel.threads import ThreadPool
from certiclust.core.clock import Clock
from certiclust.core.problem import Problem

if TYPE_CHECKING:
    from distributed import Client

THREADS_AFTER_SECONDS = 0.01
"""Starting and joining a thread costs about 1% of this, so shorter runs never start any."""

THREAD_WORTHY_SECONDS = 3e-4
"""Waking a thread and passing the interpreter's lock to and fro eats the gain on a smaller batch."""

REMOTE_TASK_SECONDS = 0.03
"""A task costs Dask some milliseconds, so items travel in groups of this much work, and only if they fill two."""

REMOTE_MEMORY = 0.95
"""An executor that was slower than the threads is tried again as this factor, at each batch, wears its record down."""

RECENT_WEIGHT = 0.2
"""The share of the latest item in the running estimate of an item's time."""


def count_workers(n_jobs: int | None) -> int:
    """The number of threads that `n_jobs` asks for. None and -1 mean the cores that this process may use."""
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class WorkerPool:
    """The `Workers` of one run. Leaving its `with` block ends every thread that it started.

    The caller's thread calls for help only when past calls of the same function say that help would pay. Those
    timings decide where an item is computed, never what is computed.
    """

    def __init__(
        self, problem: Problem, clock: Clock, n_jobs: int | None, executor: "Executor | Client | None"
    ) -> None:
        self._problem = problem
        self._clock = clock
        self._helpers = count_workers(n_jobs) - 1
        self._pool: ThreadPool | None = None
        self._remote = None if executor is None else Remote(problem, clock, executor)
        self._started = time.perf_counter()
        self._item_seconds: dict[Any, float] = {}
        self._remote_pace: dict[int, float] = {}  # Wall time for each second of work, by the octave of a batch's work.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for part in (self._pool, self._remote):
            if part is not None:
                part.close()

    def check(self) -> None:
        self._clock.check()
        if self._pool is not None:
            self._pool.check()

    def run(self, function: Callable[[Problem, Item, Workers], Output], items: Sequence[Item]) -> list[Output]:
        """Return `function(problem, item, workers)` for each node of a batch.

        A node in this process is lent all the workers that have no node of their own. One elsewhere works alone.
        """
        return self._share(function, items, _kind(function), self._remote)

    def map(self, problem: Problem, function: Callable[[Problem, Item], Output], items: Sequence[Item]) -> list[Output]:
        if problem is not self._problem:  # An executor's workers hold only the problem of the run.
            return self._share(lambda _, item, __: function(problem, item), items, _kind(function), None)
        return self._share(partial(_without_workers, function), items, _kind(function), self._remote)

    def map_locally(self, function: Callable[[Item], Output], items: Sequence[Item]) -> list[Output]:
        return self._share(lambda _, item, __: function(item), items, _kind(function), None)

    def _share(self, call: Call, items: Sequence[Any], kind: Any, remote: Remote | None) -> list[Any]:
        """Work through the items, and let other workers join as soon as the rest is worth their while."""
        outcomes: list[Any] = []
        for done, item in enumerate(items):
            left = len(items) - done
            if left > 1:
                if remote is not None and remote.usable and self._fills(kind, left, 2 * REMOTE_TASK_SECONDS):
                    if self._executor_would_pay(kind, left):
                        return outcomes + self._on_executor(call, items[done:], kind, remote)
                    remote = None
                if self._threads_would_pay(kind, left):
                    self._pool = self._pool or ThreadPool(self._helpers)
                    return outcomes + self._pool.map(partial(self._timed, call, kind), items[done:])
            outcomes.append(self._timed(call, kind, item))
        return outcomes

    def _fills(self, kind: Any, count: int, seconds: float) -> bool:
        return kind in self._item_seconds and count * self._item_seconds[kind] >= seconds

    def _executor_would_pay(self, kind: Any, count: int) -> bool:
        octave = self._octave(kind, count)
        self._remote_pace[octave] = REMOTE_MEMORY * self._remote_pace.get(octave, 0.0)
        return self._remote_pace[octave] < 1 / min(count, self._helpers + 1)

    def _octave(self, kind: Any, count: int) -> int:
        return math.frexp(count * self._item_seconds[kind])[1]

    def _threads_would_pay(self, kind: Any, count: int) -> bool:
        if self._helpers == 0 or time.perf_counter() - self._started < THREADS_AFTER_SECONDS:
            return False
        return kind not in self._item_seconds or self._fills(kind, count, THREAD_WORTHY_SECONDS)

    def _timed(self, call: Call, kind: Any, item: Any) -> Any:
        self.check()
        start = time.perf_counter()
        outcome = call(self._problem, item, self)
        self._record(kind, time.perf_counter() - start)
        return outcome

    def _record(self, kind: Any, seconds: float) -> None:
        usual = self._item_seconds.get(kind, seconds)
        self._item_seconds[kind] = usual + RECENT_WEIGHT * (seconds - usual)

    def _on_executor(self, call: Call, items: Sequence[Any], kind: Any, remote: Remote) -> list[Any]:
        self.check()
        octave, start = self._octave(kind, len(items)), time.perf_counter()
        done = remote.compute(call, items, 1 + int(REMOTE_TASK_SECONDS / (self._item_seconds[kind] + 1e-9)))
        work = sum(timed.seconds for timed in done.values())
        self._remote_pace[octave] = (time.perf_counter() - start) / (work + 1e-9)
        for timed in done.values():
            self._record(kind, timed.seconds)
        redone = iter(self._share(call, [item for index, item in enumerate(items) if index not in done], kind, None))
        return [done[index].outcome if index in done else next(redone) for index in range(len(items))]


def _without_workers(function: Callable[[Problem, Item], Output], problem: Problem, item: Item, _: Workers) -> Output:
    return function(problem, item)


def _kind(function: Callable[..., Any]) -> Any:
    """What calls of one function have in common, even if each is a new closure or partial."""
    while isinstance(function, partial):
        function = function.func
    return getattr(function, "__code__", type(function))
