"""Plain-text tables, figures and the live line, for terminals, notebooks and `repr`."""

import math
import re
import sys
import textwrap
import time
import unicodedata
from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Self, TextIO

from certiclust.core.result import Progress, outlook_text

REDRAW_SECONDS = 0.1

DISTINCT_SHARE = 0.9
"""A column with this many different values for each row names the rows in a report."""

LINE_WIDTH = 100
_LEAST_SHARE = 1e-6
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Spell out control characters, so that a user's text cannot steer the terminal."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def figure(value: float, digits: int = 6) -> str:
    """A number to so many significant digits, without an exponent while it has at most twelve before the point."""
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e12 else f"{value + 0.0:,.{digits}g}"


def percent(share: float) -> str:
    return f"{figure(100 * share, 3)}%" if not 0 < share < _LEAST_SHARE else "<0.0001%"


def at_most(share: float) -> str:
    """A percentage for a claim of "no more than", which stays true only if it is rounded up."""
    return percent(_rounded(max(share, _LEAST_SHARE), ROUND_CEILING))


def at_least(share: float) -> str:
    return f"{figure(100 * _rounded(share, ROUND_FLOOR), 3)}%"


def _rounded(share: float, rounding: str) -> float:
    return float(Context(prec=3, rounding=rounding).create_decimal(str(share)))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def paragraph(text: str) -> str:
    return textwrap.fill(printable(text), LINE_WIDTH, break_on_hyphens=False)


def tabulate(rows: Sequence[Sequence[str]], left: int = 1, last_left: int = 0) -> str:
    """Align rows of equal length: the first `left` and last `last_left` columns to the left, the others right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]

    def padded(column: int, cell: str) -> str:
        space = " " * (widths[column] - _width(cell))
        return space + cell if left <= column < len(widths) - last_left else cell + space

    return "\n".join("  ".join(padded(*place) for place in enumerate(row)).rstrip() for row in cells)


def _width(cell: str) -> int:
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in cell)


def progress_text(progress: Progress) -> str:
    costs = f"cost {figure(progress.objective)}  bound {figure(progress.lower_bound)}  gap {percent(progress.gap)}"
    line = f"{costs}  {counted(progress.nodes, 'node')}  {progress.seconds:.1f} s"
    return line if progress.remaining is None else f"{line}  {outlook_text(progress.remaining)}"


class ProgressLine:
    """A `callback` that keeps one line up to date with the cost, the bound, the gap and the time.

    Logs and pipes get nothing. As a context manager, it wipes the line at the end.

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
