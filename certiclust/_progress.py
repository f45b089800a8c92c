"""A live line for terminals and notebooks. Logs and pipes get nothing."""

import math
import sys
import time
from typing import Self, TextIO

from certiclust._text import counted, figure, percent
from certiclust.core.result import Progress

REDRAW_SECONDS = 0.1


def progress_text(progress: Progress) -> str:
    costs = f"cost {figure(progress.objective)}  bound {figure(progress.lower_bound)}  gap {percent(progress.gap)}"
    return f"{costs}  {counted(progress.nodes, 'node')}  {progress.seconds:.1f} s"


class ProgressLine:
    """A `callback` that keeps one line up to date with the cost, the bound, the gap and the time.

    As a context manager, it wipes the line at the end.

    Examples
    --------
    >>> import certiclust
    >>> with ProgressLine() as progress:
    ...     result = certiclust.solve([0, 1, 5], 2, callback=progress)
    """

    def __init__(self, stream: TextIO | None = None) -> None:
        in_notebook = type(sys.stdout).__module__.startswith("ipykernel")
        self._stream = stream or (sys.stdout if in_notebook else sys.stderr)  # Notebooks paint standard error red.
        self._is_watched = (in_notebook and stream is None) or self._stream.isatty()
        self._drawn_at = -math.inf
        self._length = 0

    def __call__(self, progress: Progress) -> None:
        k = getattr(progress, "k", None)  # A sweep says which search is reporting.
        self.show(("" if k is None else f"k = {k}  ") + progress_text(progress))

    def show(self, text: str) -> None:
        """Replace the line with any text, unless it was drawn a moment ago."""
        if self._is_watched and time.monotonic() - self._drawn_at >= REDRAW_SECONDS:
            self._drawn_at = time.monotonic()
            self._draw(text)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._length:
            self._draw("")

    def _draw(self, text: str) -> None:
        # Spaces wipe the old line, as notebooks know no escape codes. A message that follows starts at the margin.
        self._stream.write(f"\r{text.ljust(self._length)}\r")
        self._stream.flush()
        self._length = len(text)
