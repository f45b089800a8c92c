"""Plain-text tables and figures, for terminals and for `repr`."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

from certiclust.bnb.options import Options
from certiclust.core.result import Result, Status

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


def status_text(result: Result) -> str:
    """The status for a reader, who would take "optimal" at its word whatever gap was asked for."""
    return "gap reached" if result.status == Status.OPTIMAL and result.gap > Options.gap else result.status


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
