"""Numbers as people and spreadsheets write them."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from certiclust.core.arrays import Floats

MISSING = frozenset(
    spelling
    for word in ("", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none", "?", "-", "--", "–", "—", ".")
    for spelling in (word, word.upper(), word.title())
) | {"NaN"}

UNREADABLE = math.inf
"""Stands for a cell that is neither missing nor a finite number. NaN stands for a missing one."""

_SPACES = " \u00a0\u202f\u2009'’"
_CURRENCY = re.compile(r"\s*[$€£¥₹]\s*")
_FORMS = {
    mark: re.compile(
        # Groups of two are India's lakhs and crores.
        rf"[-+]?(?=[{mark}]?\d)(?:\d*|[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}})"
        rf"(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, group in ((".", "," + _SPACES), (",", "." + _SPACES))
}
_TO_PLAIN = {".": str.maketrans("", "", "," + _SPACES), ",": str.maketrans(",", ".", "." + _SPACES)}


def parse(cell: str, mark: str) -> float | None:
    """The value of a cell whose decimal mark is `mark`, or None if it is no number.

    Thousands separators, currency signs, per cent and the accountants' (1.5) and 1.5- are understood.
    """
    cell = _CURRENCY.sub("", cell.strip(), count=1).replace("−", "-")
    factor = 1.0
    if cell.endswith("%"):
        cell, factor = cell[:-1].rstrip(), 100.0
    if cell.startswith("(") and cell.endswith(")"):
        cell = "-" + cell[1:-1]
    elif cell.endswith("-"):
        cell = "-" + cell[:-1]
    return float(cell.translate(_TO_PLAIN[mark])) / factor if _FORMS[mark].fullmatch(cell) else None


def is_number(cell: str) -> bool:
    return cell.isdecimal() or any(parse(cell, mark) is not None for mark in _FORMS)


def is_missing(cell: str) -> bool:
    return cell.strip() in MISSING


def is_text(cell: str) -> bool:
    return not is_missing(cell) and not is_number(cell)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that more of the cells need. 12,5 needs a comma; 12 and 1,234 can do with either."""
    lead = 0
    for cell in cells:
        if "." in cell or "," in cell:
            lead += (parse(cell, ".") is not None) - (parse(cell, ",") is not None)
            if abs(lead) > _DECISIVE_LEAD:
                break
    return None if lead == 0 else "." if lead > 0 else ","


_DECISIVE_LEAD = 20


def parse_column(cells: Sequence[str], mark: str) -> Floats:
    """The values of the cells, with NaN for a missing one and `UNREADABLE` for text."""
    joined = "\n".join(cells)
    if "_" not in joined and (mark == "." or "." not in joined):  # float() would take 1_2 for 12.
        plain = cells if mark == "." else [cell.replace(",", ".") for cell in cells]
        with suppress(ValueError):
            return np.array([math.nan if cell in MISSING else float(cell) for cell in plain])
    return np.array([_value(cell, mark) for cell in cells])


def _value(cell: str, mark: str) -> float:
    value = math.nan if is_missing(cell) else parse(cell, mark)
    return UNREADABLE if value is None else value
