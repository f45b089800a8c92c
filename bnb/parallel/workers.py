"""Where the work of a search runs. Results come back in order, so no answer depends on the number of workers."""

import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from functools import partial
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any, Self

from certiclust.bnb.contract import Item, Output, Workers
from certiclust.bnb.parallel.executor import Call, Remote, RemoteTask, Timed
from certiclust.bnb.parallel.threads import ThreadPool
from certiclust.core.clock import Clock
from certiclust.core.problem import Problem

if TYPE_CHECKING:
    from distributed import Client

THREADS_AFTER_SECONDS = 0.01
"""Starting and joining a thread costs about 1% of this, so shorter runs never start any."""

THREAD_WORTHY_SECONDS = 3e-4
"""Waking a thread and passing the interpreter's lock to and fro eats the gain on a smaller batch."""

REMOTE_WORTHY_SECONDS = 0.06
"""Less work than this does not pay for a round trip to an executor."""

TASK_OVERHEAD = 0.003
LONG_TASK = 0.25
"""About the seconds that Dask takes to pass on a task, and those of a task beside which that no longer counts."""

REMOTE_MEMORY = 0.95
"""An executor that was slower than the threads is tried again as this factor, at each batch, wears its record down."""

RECENT_WEIGHT = 0.2
"""The share of the latest item in the running estimate of an item's time."""


def count_workers(n_jobs: int | None) -> int:
    """The number of threads that `n_jobs` asks for. None and -1 mean the cores that this process may use."""
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cut_into_tasks(items: Sequence[Item], item_seconds: float, workers: int) -> list[Sequence[Item]]:
    """Runs of items for an executor: as many for each of its workers, and none long.

    Tasks leave one by one, so t of them take t · overhead + seconds / t at best, which is least at a square root.
    """
    seconds = len(items) * item_seconds
    even = workers * math.ceil(seconds / workers / LONG_TASK)
    tasks = max(1, min(len(items), even, round(math.sqrt(seconds / TASK_OVERHEAD))))
    return [items[first:last] for first, last in pairwise(len(items) * task // tasks for task in range(tasks + 1))]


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
        self._threads = count_workers(n_jobs)
        self._pool: ThreadPool | None = None
        self._remote = None if executor is None else Remote(problem, clock, executor)
        self._started = time.perf_counter()
        self._under_way = 0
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

    def start(self, function: Callable[[Problem, Item, Workers], Output], items: Sequence[Item]) -> Iterator[Output]:
        """Set `function(problem, item, workers)` going for each item, beside those of earlier calls. For the driver.

        The iterator waits for each outcome in turn, or computes it if no other worker was worth asking. An item in
        this process is lent all the workers that have none of their own. One elsewhere works alone.
        """
        kind, remote = _kind(function), self._remote
        self._under_way += len(items)
        seconds = self._item_seconds.get(kind, LONG_TASK)
        is_worth_sending = self._under_way > 1 and self._under_way * seconds >= REMOTE_WORTHY_SECONDS
        if items and is_worth_sending and remote is not None and remote.usable:
            parts = cut_into_tasks(items, seconds, remote.count_workers())
            return self._handed_over([self._start_soonest(function, part, kind, remote) for part in parts])
        return self._handed_over([self._start_here(function, items, kind)])

    def map(self, problem: Problem, function: Callable[[Problem, Item], Output], items: Sequence[Item]) -> list[Output]:
        if problem is not self._problem:  # An executor's workers hold only the problem of the run.
            return self._share(lambda _, item, __: function(problem, item), items, _kind(function), None)
        return self._share(partial(_without_workers, function), items, _kind(function), self._remote)

    def map_locally(self, function: Callable[[Item], Output], items: Sequence[Item]) -> list[Output]:
        return self._share(lambda _, item, __: function(item), items, _kind(function), None)

    def _start_soonest(self, call: Call, items: Sequence[Any], kind: Any, remote: Remote) -> Iterator[Any]:
        if self._threads > 1 and self._thread_pool().backlog <= remote.backlog:
            return self._start_here(call, items, kind)
        return (timed.outcome for timed in self._received(call, remote.send(call, items), kind, remote))

    def _start_here(self, call: Call, items: Sequence[Any], kind: Any) -> Iterator[Any]:
        timed = partial(self._timed, call, kind)
        if self._under_way > 1 and self._threads_would_pay(kind, self._under_way):
            return map(Future.result, [self._thread_pool().submit(timed, item) for item in items])
        return map(timed, items)

    def _handed_over(self, parts: list[Iterator[Output]]) -> Iterator[Output]:
        for outcome in chain(*parts):
            self._under_way -= 1
            yield outcome

    def _thread_pool(self) -> ThreadPool:
        self._pool = self._pool or ThreadPool(self._threads)
        return self._pool

    def _share(self, call: Call, items: Sequence[Any], kind: Any, remote: Remote | None) -> list[Any]:
        """Work through the items, and let other workers join as soon as the rest is worth their while."""
        outcomes: list[Any] = []
        for done, item in enumerate(items):
            left = len(items) - done
            if left > 1:
                if remote is not None and remote.usable and self._fills(kind, left, REMOTE_WORTHY_SECONDS):
                    if not remote.backlog and self._executor_would_pay(kind, left):
                        return outcomes + self._on_executor(call, items[done:], kind, remote)
                    remote = None
                if self._threads_would_pay(kind, left):
                    return outcomes + self._thread_pool().map(partial(self._timed, call, kind), items[done:])
            outcomes.append(self._timed(call, kind, item))
        return outcomes

    def _fills(self, kind: Any, count: int, seconds: float) -> bool:
        return kind in self._item_seconds and count * self._item_seconds[kind] >= seconds

    def _executor_would_pay(self, kind: Any, count: int) -> bool:
        octave = self._octave(kind, count)
        self._remote_pace[octave] = REMOTE_MEMORY * self._remote_pace.get(octave, 0.0)
        return self._remote_pace[octave] < 1 / min(count, self._threads)

    def _octave(self, kind: Any, count: int) -> int:
        return math.frexp(count * self._item_seconds[kind])[1]

    def _threads_would_pay(self, kind: Any, count: int) -> bool:
        if self._threads == 1 or time.perf_counter() - self._started < THREADS_AFTER_SECONDS:
            return False
        return kind not in self._item_seconds or self._fills(kind, count, THREAD_WORTHY_SECONDS)

    def _timed(self, call: Call, kind: Any, item: Any) -> Any:
        timed = Timed.of(call, self._problem, item, self)
        self._record(kind, timed.seconds)
        return timed.outcome

    def _record(self, kind: Any, seconds: float) -> None:
        usual = self._item_seconds.get(kind, seconds)
        self._item_seconds[kind] = usual + RECENT_WEIGHT * (seconds - usual)

    def _on_executor(self, call: Call, items: Sequence[Any], kind: Any, remote: Remote) -> list[Any]:
        self.check()
        octave, start = self._octave(kind, len(items)), time.perf_counter()
        parts = cut_into_tasks(items, self._item_seconds[kind], remote.count_workers())
        tasks = [remote.send(call, part) for part in parts]
        done = [timed for task in tasks for timed in self._received(call, task, kind, remote)]
        self._remote_pace[octave] = (time.perf_counter() - start) / (sum(timed.seconds for timed in done) + 1e-9)
        return [timed.outcome for timed in done]

    def _received(self, call: Call, task: RemoteTask, kind: Any, remote: Remote) -> Iterator[Timed]:
        """A task that the executor loses is computed here."""
        for timed in remote.receive(task) or (Timed.of(call, self._problem, item, self) for item in task.items):
            self._record(kind, timed.seconds)
            yield timed


def _without_workers(function: Callable[[Problem, Item], Output], problem: Problem, item: Item, _: Workers) -> Output:
    return function(problem, item)


def _kind(function: Callable[..., Any]) -> Any:
    """What calls of one function have in common, even if each is a new closure or partial."""
    while isinstance(function, partial):
        function = function.func
    return getattr(function, "__code__", type(function))
