"""Threads that work through batches of items. An item may open a batch of its own, which idle threads then join."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from certiclust.core.clock import Stopped
from certiclust.core.result import Status
from certiclust.core.threads import limit_blas


@dataclass(eq=False)
class _Batch:
    function: Callable[[Any], Any]
    unclaimed: deque[tuple[int, Any]]
    outcomes: list[Any]
    running: int = 0
    failures: list[BaseException] = field(default_factory=list)


class ThreadPool:
    """The caller's thread and some helpers, which start when first needed.

    A thread always works on its own batch, so a batch finishes even if every helper is busy, and none can deadlock.
    """

    def __init__(self, helpers: int) -> None:
        self._helpers = helpers
        self._threads = ThreadPoolExecutor(helpers, "certiclust", limit_blas)
        self._changed = threading.Condition()
        self._open: list[_Batch] = []
        self._closed = False

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._threads.shutdown()

    def check(self) -> None:
        """Raise `Stopped` in the items that are still running after one of the outermost batch has failed."""
        if self._closed or any(batch.failures for batch in self._open[:1]):
            raise Stopped(Status.INTERRUPTED)

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        """Return `function(item)` for each item in order, or raise the first failure, once no item is running."""
        batch = _Batch(function, deque(enumerate(items)), [None] * len(items))
        with self._changed:
            outermost = not self._open
            self._open.append(batch)
            self._changed.notify_all()
        try:
            for _ in range(min(self._helpers, len(items) - 1)):
                self._threads.submit(self._work_on, batch)
            while next_batch := self._wait_for_work(batch, outermost):
                self._work_on(next_batch)
        finally:
            with self._changed:
                self._open.remove(batch)
        if batch.failures:
            raise batch.failures[0]  # Later ones may only be the other threads giving up.
        return batch.outcomes

    def _wait_for_work(self, own: _Batch, help_others: bool) -> _Batch | None:
        """A batch with unclaimed items, or None once `own` is finished."""
        with self._changed:
            while own.unclaimed or own.running:
                if self._closed:
                    raise Stopped(Status.INTERRUPTED)
                for batch in self._open if help_others else [own]:
                    if batch.unclaimed:
                        return batch
                self._changed.wait()
        return None

    def _work_on(self, batch: _Batch) -> None:
        while True:
            with self._changed:
                if not batch.unclaimed:
                    return
                index, item = batch.unclaimed.popleft()
                batch.running += 1
            try:
                batch.outcomes[index] = batch.function(item)
            except BaseException as failure:
                with self._changed:
                    batch.failures.append(failure)
                    batch.unclaimed.clear()
            with self._changed:
                batch.running -= 1
                if not (batch.running or batch.unclaimed):
                    self._changed.notify_all()
