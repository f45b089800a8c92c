"""Threads that take whole nodes, and join the batches of a node's pieces when no node waits for them."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

from certiclust.core.clock import Stopped
from certiclust.core.result import Status
from certiclust.core.threads import limit_blas


class ThreadPool:
    """Its threads start when first needed."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._threads = ThreadPoolExecutor(size, "certiclust", limit_blas)
        self._unfinished: set[Future[Any]] = set()
        self._closed = False

    @property
    def backlog(self) -> int:
        """How many calls of `submit` each thread must finish before one is free."""
        return len(self._unfinished) // self._size

    def close(self) -> None:
        self._closed = True
        self._threads.shutdown(cancel_futures=True)

    def check(self) -> None:
        """Raise `Stopped` in the work that is still running when the run has ended."""
        if self._closed:
            raise Stopped(Status.INTERRUPTED)

    def submit(self, function: Callable[[Any], Any], item: Any) -> Future[Any]:
        future = self._threads.submit(function, item)
        self._unfinished.add(future)
        future.add_done_callback(self._unfinished.discard)
        return future

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        """Return `function(item)` for each item in order, or raise a failure, once no item is running.

        The caller works on its own batch, so a batch finishes even if every thread is busy, and none can deadlock.
        """
        unclaimed, outcomes = deque(enumerate(items)), [None] * len(items)

        def work() -> None:
            try:
                while claimed := _claim(unclaimed):
                    outcomes[claimed[0]] = function(claimed[1])
            finally:
                unclaimed.clear()

        helpers = [self._threads.submit(work) for _ in range(min(self._size, len(items)) - 1)]
        try:
            work()
        finally:
            helpers = [helper for helper in helpers if not helper.cancel()]
            wait(helpers)
        for helper in helpers:
            helper.result()
        return outcomes


def _claim(unclaimed: deque[tuple[int, Any]]) -> tuple[int, Any] | None:
    try:
        return unclaimed.popleft()
    except IndexError:
        return None
