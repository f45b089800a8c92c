"""Ctrl-C, and the SIGTERM of `timeout` or a batch system, which the commands treat alike."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def interrupting_on_termination() -> Iterator[None]:
    """Have SIGTERM raise KeyboardInterrupt, unless the program has its own plan for it."""
    if not _in_main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, _interrupt_once)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


@contextmanager
def diverting_interrupts(request_stop: Callable[[], None]) -> Iterator[None]:
    """Call `request_stop` in place of the first KeyboardInterrupt. A second Ctrl-C raises it as usual."""
    raising: dict[int, Callable[..., None]]
    raising = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: _interrupt_once}
    diverted = [number for number in raising if _in_main_thread() and signal.getsignal(number) is raising[number]]

    def divert(number: int, _: object) -> None:
        request_stop()
        signal.signal(number, signal.default_int_handler if number == signal.SIGINT else _ignore)

    for number in diverted:
        signal.signal(number, divert)
    try:
        yield
    finally:
        for number in diverted:
            if signal.getsignal(number) is divert:
                signal.signal(number, raising[number])


def _interrupt_once(*_: object) -> None:
    signal.signal(signal.SIGTERM, _ignore)
    raise KeyboardInterrupt


def _ignore(*_: object) -> None:
    """`timeout` sends SIGTERM twice, to the process and to its group. The second must not cut the ending short."""


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
