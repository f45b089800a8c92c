"""Work on the workers of a `concurrent.futures.Executor`, each of which keeps one copy of the problem.

The executor does all scheduling and retrying. Nodes stay with the driver until their results arrive, so a task that
the executor fails to deliver is simply computed in this process.
"""

import itertools
import logging
import math
import os
import pickle
import socket
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from certiclust.bnb.contract import SerialWorkers, Workers
from certiclust.bnb.parallel import residents
from certiclust.core.clock import Clock, Stopped
from certiclust.core.problem import Problem
from certiclust.core.result import Status
from certiclust.core.threads import single_blas_thread

if TYPE_CHECKING:
    from distributed import Client

POLL_SECONDS = 0.05
"""How often a wait for other processes looks at the clock."""

FAREWELL_SECONDS = 0.25
"""How long the end of a run waits for Dask's workers to drop the problem. They do so later otherwise."""

COUNT_SECONDS = 1.0
"""How often Dask is asked for the number of its threads, since workers come and go."""

MOST_LOSSES = 3
"""An executor that loses this many tasks in a row gets no more."""

UNKNOWN_SIZE = 64
"""The workers that an executor is taken to have if it does not say."""

MOST_GUESTS = 4
"""Only a Dask client can be told that a run is over. Other workers keep the problems of this many runs."""

logger = logging.getLogger("certiclust")

Call: TypeAlias = Callable[[Problem, Any, Workers], Any]

_guests: dict[str, Problem] = {}


class Timed(NamedTuple):
    outcome: Any
    seconds: float

    @staticmethod
    def of(call: Call, problem: Problem, item: Any, workers: Workers) -> "Timed":
        workers.check()
        start = time.perf_counter()
        return Timed(call(problem, item, workers), time.perf_counter() - start)


class _Refusal(NamedTuple):
    """The reply of a worker that has yet to see the problem."""

    worker: tuple[str, int]


@dataclass(eq=False)
class RemoteTask:
    """Items that travel as one task, and the latest attempt at it."""

    items: Sequence[Any]
    job: bytes
    future: Future[Any] = field(init=False)
    serial: int = field(init=False)


class Remote:
    """One run's use of an executor, which it never shuts down."""

    def __init__(self, problem: Problem, clock: Clock, executor: "Executor | Client") -> None:
        self._losses = 0
        self._problem = problem
        self._clock = clock
        # Dask names a pure task by a hash of its bytes, which takes a quarter of the time that it spends on one.
        self._executor: Executor = executor if isinstance(executor, Executor) else executor.get_executor(pure=False)
        self._dask = None if isinstance(executor, Executor) else executor
        self._size: int = getattr(executor, "_max_workers", UNKNOWN_SIZE)  # An executor has no public word for it.
        self._counted = -math.inf
        self._run = f"certiclust-{uuid.uuid4()}"
        self._warned = False
        residents[self._run] = problem
        self._courier = ThreadPoolExecutor(1, "certiclust")  # Dask's calls block.
        self._serials = itertools.count()
        self._is_delivered = False
        self._awaited: list[RemoteTask] = []
        self._supplied: dict[tuple[str, int], int] = {}  # The serial of the last copy that each worker asked for.
        self._lock = threading.Lock()

    @property
    def usable(self) -> bool:
        return self._losses < MOST_LOSSES

    def count_workers(self) -> int:
        """How many tasks can run at once."""
        if self._dask is not None and time.monotonic() > self._counted + COUNT_SECONDS:
            self._size = max(1, sum((self._ask_dask(self._dask.nthreads) or {}).values()))
            self._counted = time.monotonic()
        return self._size

    @property
    def backlog(self) -> int:
        """How many tasks each worker must finish before one is free."""
        return sum(not task.future.done() for task in self._awaited.copy()) // self._size

    def close(self) -> None:
        """Cancel what waits, and free the workers' copies, which also stops the steps that are still using them."""
        residents.pop(self._run, None)
        if self._dask is None:
            self._courier.submit(lambda: [task.future.cancel() for task in reversed(self._awaited)])
        elif self._is_delivered:
            # This executor is the run's own view of the client. Cancelling its futures would race with their results.
            self._courier.submit(self._executor.shutdown, wait=False)
            wait([self._courier.submit(self._dask.unregister_worker_plugin, self._run)], FAREWELL_SECONDS)
        self._courier.shutdown(wait=False)

    def send(self, call: Call, items: Sequence[Any]) -> RemoteTask:
        """Have a worker compute `call(problem, item, workers)` for each item."""
        task = RemoteTask(items, pickle.dumps((call, items)))
        with self._lock:
            self._deliver_to_dask()
            self._submit(task, b"")
            self._awaited.append(task)
        return task

    def receive(self, task: RemoteTask) -> list[Timed] | None:
        """Wait for the outcomes of a task. None if the executor has lost it."""
        while True:
            self._wait_briefly(task.future)
            with self._lock:
                self._resend_refused()
                if task.future.done() and not _refusal(task.future):
                    self._awaited.remove(task)
                    break
        reply = self._result(task.future)
        self._losses = self._losses + 1 if reply is None else 0
        return None if reply is None else pickle.loads(reply)

    def _deliver_to_dask(self) -> None:
        if self._dask is not None and not self._is_delivered:
            from certiclust.bnb.parallel.dask_plugin import Resident

            self._is_delivered = True
            self._ask_dask(partial(self._dask.register_plugin, Resident(self._run, self._problem), name=self._run))

    def _ask_dask(self, request: Callable[[], Any]) -> Any:
        answer = self._courier.submit(request)
        while not answer.done():
            self._wait_briefly(answer)
        return self._result(answer)

    def _resend_refused(self) -> None:
        """An executor cannot address one worker, so a copy of the problem goes out for each that asks, until none does.

        A task that left before the last copy for its worker asks for nothing new.
        """
        for task in self._awaited:
            if refusal := _refusal(task.future):
                asks = self._supplied.get(refusal.worker, -1) < task.serial
                self._submit(task, pickle.dumps(self._problem) if asks else b"")
                if asks:
                    self._supplied[refusal.worker] = task.serial

    def _submit(self, task: RemoteTask, parcel: bytes) -> None:
        task.serial, seconds = next(self._serials), self._clock.remaining
        try:
            task.future = self._executor.submit(_serve, self._run, task.job, parcel, seconds, task.serial)
        except Exception as error:  # Each kind of executor has its own way to say that it is broken or closed.
            task.future = Future()
            task.future.set_exception(error)

    def _wait_briefly(self, future: Future[Any]) -> None:
        if not future.done():
            self._clock.check()
            wait([future], POLL_SECONDS)

    def _result(self, future: Future[Any]) -> Any:
        """None for a failure."""
        error = "cancelled" if future.cancelled() else future.exception()
        if error is None:
            return future.result()
        self._clock.check()
        if not self._warned:
            self._warned = True
            logger.warning("The executor failed (%r), so this process does the work that it lost.", error)
        return None


def _refusal(future: Future[Any]) -> _Refusal | None:
    reply = future.result() if future.done() and not future.cancelled() and future.exception() is None else None
    return reply if isinstance(reply, _Refusal) else None


def _serve(run: str, job: bytes, parcel: bytes, seconds: float, _serial: int) -> bytes | _Refusal | None:
    """Do one task on a worker. Jobs and replies travel as bytes, which no executor inspects or makes read-only.

    Dask would answer a repeated task from memory, were it not for the serial number. A task that is stopped
    returns None, since Dask would log an exception as a failure.
    """
    resident = residents.get(run)
    problem = resident or _guests.get(run)
    if problem is None:
        if not parcel:
            return _Refusal((socket.gethostname(), os.getpid()))
        problem = _guests[run] = pickle.loads(parcel)
        for old in list(_guests)[:-MOST_GUESTS]:
            _guests.pop(old, None)
    clock = Clock(seconds)

    def check() -> None:
        clock.check()
        if resident is not None and run not in residents:
            raise Stopped(Status.INTERRUPTED)

    call, items = pickle.loads(job)
    with single_blas_thread(), suppress(Stopped):
        return pickle.dumps([Timed.of(call, problem, item, SerialWorkers(check)) for item in items])
    return None
