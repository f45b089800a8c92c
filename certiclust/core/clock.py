"""The time limit and Ctrl-C: the two things that stop a run from outside."""

import math
import time
from contextlib import AbstractContextManager

from certiclust.core.jit import compile_seconds
from certiclust.core.result import Status
from certiclust.core.signals import diverting_interrupts


def now() -> float:
    """Seconds on a clock that stands still during compilation. Tests of time limits replace this function."""
    return time.monotonic() - compile_seconds()


class Stopped(Exception):
    """Unwinds work in progress when the run must end. Whatever was proved before it still stands."""

    def __init__(self, status: Status) -> None:
        super().__init__(status)
        self.status = status


class Clock:
    """Says when a run must end. It never steers a search, so that answers do not depend on the machine's load."""

    interrupted = False

    def __init__(self, limit: float | None = None) -> None:
        self.limit = math.inf if limit is None else limit
        self._start = now()

    @property
    def elapsed(self) -> float:
        return now() - self._start

    @property
    def remaining(self) -> float:
        return max(0.0, self.limit - self.elapsed)

    def check(self) -> None:
        """Raise `Stopped` if the run must end."""
        if self.interrupted:
            raise Stopped(Status.INTERRUPTED)
        if self.elapsed >= self.limit:
            raise Stopped(Status.TIME_LIMIT)

    def catching_interrupts(self) -> AbstractContextManager[None]:
        """Turn the first Ctrl-C into a request to stop. A second one raises KeyboardInterrupt as usual.

        An exception that arrives while a kernel returns surfaces as a SystemError, hence a flag.
        """
        return diverting_interrupts(lambda: setattr(self, "interrupted", True))


class ShareOfTime(Clock):
    """A limit for one part of a run. An interrupt is the whole run's, and leaves this part no time."""

    def __init__(self, whole: Clock, limit: float) -> None:
        super().__init__(limit)
        self._whole = whole

    @property
    def interrupted(self) -> bool:
        return self._whole.interrupted

    @interrupted.setter
    def interrupted(self, value: bool) -> None:
        self._whole.interrupted = value

    @property
    def remaining(self) -> float:
        return 0.0 if self.interrupted else super().remaining
