"""Searches that share some cores and one time limit. They take turns, so that a hard one starves no other."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from certiclust.core.clock import Clock

Output = TypeVar("Output")


class _Seats:
    """A semaphore that serves in order of arrival. Python's own lets the thread that just left come straight back."""

    def __init__(self, count: int) -> None:
        self._free = count
        self._waiting: deque[threading.Event] = deque()
        self._lock = threading.Lock()

    def ask(self) -> threading.Event:
        """Join the queue. The event is set when a seat is free."""
        ticket = threading.Event()
        with self._lock:
            self._waiting.append(ticket)
            self._serve()
        return ticket

    def free(self, count: int = 1) -> None:
        with self._lock:
            self._free += count
            self._serve()

    def _serve(self) -> None:
        while self._free and self._waiting:
            self._free -= 1
            self._waiting.popleft().set()


class Turn(Clock):
    """One search's view of the shared clock: it ends when that does, but its own time stands still while it waits."""

    def __init__(self, shared: Clock, seats: _Seats, seconds: float) -> None:
        self._shared, self._seats, self._seconds = shared, seats, seconds
        self._ticket = seats.ask()
        self._used, self._since = 0.0, 0.0

    @property
    def interrupted(self) -> bool:  # type: ignore[override]
        return self._shared.interrupted

    @property
    def elapsed(self) -> float:
        return self._used + self._shared.elapsed - self._since

    @property
    def remaining(self) -> float:
        return self._shared.remaining

    def check(self) -> None:
        self._shared.check()

    def give_way(self) -> None:
        """Go to the back of the queue if the turn is over. Waiting changes when a search ends, never its answer."""
        if self._shared.elapsed - self._since >= self._seconds:
            self._used, self._ticket = self.elapsed, self._seats.ask()
            self._seats.free()
            self._wait()

    def take(self, job: Callable[["Turn"], Output]) -> Output:
        self._wait()
        try:
            return job(self)
        except BaseException:
            self._shared.interrupted = True  # The others' work would be thrown away.
            raise
        finally:
            self._seats.free()

    def _wait(self) -> None:
        self._ticket.wait()
        self._since = self._shared.elapsed


def take_turns(jobs: Sequence[Callable[[Turn], Output]], clock: Clock, at_once: int) -> list[Output]:
    """Run each job in a thread of its own, `at_once` of them at a time. Each has had a turn by half time."""
    seats, seconds = _Seats(at_once), clock.remaining * at_once / (2 * len(jobs))
    turns = [Turn(clock, seats, seconds) for _ in jobs]
    with ThreadPoolExecutor(len(jobs), "certiclust") as threads:
        try:
            return list(threads.map(Turn.take, turns, jobs))
        except BaseException:  # Leaving the block waits for the threads, so none may be left searching or queueing.
            clock.interrupted = True
            seats.free(len(jobs))
            raise
