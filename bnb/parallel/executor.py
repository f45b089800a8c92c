"""Work on the workers of a `concurrent.futures.Executor`, each of which keeps one copy of the problem.

The executor does all scheduling and retrying. Nodes stay with the driver until their results arrive, so an item that
the executor fails to deliver is simply handed back, to be computed in this process.
"""

import itertools
import logging
import os
import pickle
import socket
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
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

MOST_GUESTS = 4
"""Only a Dask client can be told that a run is over. Other workers keep the problems of this many runs."""

logger = logging.getLogger("certiclust")

Call: TypeAlias = Callable[[Problem, Any, Workers], Any]

_guests: dict[str, Problem] = {}


class Timed(NamedTuple):
    outcome: Any
    seconds: float


class _Missing(NamedTuple):
    """The reply of a worker that has yet to see the problem."""

    worker: tuple[str, int]


class Remote:
    """One run's use of an executor, which it never shuts down."""

    def __init__(self, problem: Problem, clock: Clock, executor: "Executor | Client") -> None:
        self.usable = True
        self._problem = problem
        self._clock = clock
        self._executor: Executor = executor if isinstance(executor, Executor) else executor.get_executor()
        self._dask = None if isinstance(executor, Executor) else executor
        self._run = f"certiclust-{uuid.uuid4()}"
        self._warned = False
        residents[self._run] = problem
        self._courier = ThreadPoolExecutor(1, "certiclust")  # Dask's calls block.
        self._serials = itertools.count()
        self._delivery: Future[Any] | None = None
        self._lock = threading.Lock()

    def close(self) -> None:
        """Free the workers' copies, which also stops the steps that are still using them."""
        residents.pop(self._run, None)
        if self._dask is not None and self._delivery is not None:
            wait([self._courier.submit(self._dask.unregister_worker_plugin, self._run)], FAREWELL_SECONDS)
        self._courier.shutdown(wait=False)

    def compute(self, call: Call, items: Sequence[Any], per_task: int) -> dict[int, Timed]:
        """Return `call(problem, item, workers)` by the index of the item, for all items but those that failed."""
        self._deliver_to_dask()
        done: dict[int, Timed] = {}
        starts, lacking = list(range(0, len(items), per_task)), set[tuple[str, int]]()
        while starts:
            # An executor cannot address one worker, so send a copy for each that asked, until none asks.
            parcels = [pickle.dumps(self._problem)] * len(lacking) if lacking else []
            parcels += [b""] * len(starts)
            jobs = [pickle.dumps((call, items[start : start + per_task])) for start in starts]
            replies = dict(zip(starts, self._gather(list(map(self._submit, jobs, parcels))), strict=True))
            for start, reply in replies.items():
                if isinstance(reply, bytes):
                    done.update(enumerate(pickle.loads(reply), start))
            starts = [start for start, reply in replies.items() if isinstance(reply, _Missing)]
            lacking = {replies[start].worker for start in starts}
        self.usable = bool(done)
        return done

    def _deliver_to_dask(self) -> None:
        with self._lock:
            if self._dask is not None and self._delivery is None:
                from certiclust.bnb.parallel.dask_plugin import Resident

                plugin = Resident(self._run, self._problem)
                self._delivery = self._courier.submit(self._dask.register_plugin, plugin, name=self._run)
                self._gather([self._delivery])

    def _submit(self, job: bytes, parcel: bytes) -> Future[Any]:
        try:
            return self._executor.submit(_serve, self._run, job, parcel, self._clock.remaining, next(self._serials))
        except Exception as error:  # Each kind of executor has its own way to say that it is broken or closed.
            failed: Future[Any] = Future()
            failed.set_exception(error)
            return failed

    def _gather(self, futures: list[Future[Any]]) -> list[Any]:
        """The results in order, with None for a failure."""
        try:
            while pending := [future for future in futures if not future.done()]:
                self._clock.check()
                wait(pending, POLL_SECONDS)
        except BaseException:
            self._courier.submit(lambda: [future.cancel() for future in reversed(futures)])
            raise
        return [self._result(future) for future in futures]

    def _result(self, future: Future[Any]) -> Any:
        error = "cancelled" if future.cancelled() else future.exception()
        if error is None:
            return future.result()
        self._clock.check()
        if not self._warned and not isinstance(error, Stopped):
            self._warned = True
            logger.warning("The executor failed (%r), so this process does the work that it lost.", error)
        return None


def _serve(run: str, job: bytes, parcel: bytes, seconds: float, _serial: int) -> bytes | _Missing:
    """Do one task on a worker. Jobs and replies travel as bytes, which no executor inspects or makes read-only.

    Dask would answer a repeated task from memory, were it not for the serial number.
    """
    resident = residents.get(run)
    problem = resident or _guests.get(run)
    if problem is None:
        if not parcel:
            return _Missing((socket.gethostname(), os.getpid()))
        problem = _guests[run] = pickle.loads(parcel)
        for old in list(_guests)[:-MOST_GUESTS]:
            _guests.pop(old, None)
    clock = Clock(seconds)

    def check() -> None:
        clock.check()
        if resident is not None and run not in residents:
            raise Stopped(Status.INTERRUPTED)

    call, items = pickle.loads(job)
    workers = SerialWorkers(check)

    def timed(item: Any) -> Timed:
        start = time.perf_counter()
        return Timed(call(problem, item, workers), time.perf_counter() - start)

    with single_blas_thread():
        return pickle.dumps(workers.map_locally(timed, items))
