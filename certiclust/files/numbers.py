"""Numbers as people and spreadsheets write them."""

import math
import re
from collections.abc import Iterable, Sequence

import numpy as np

from certiclust.core.arrays import Floats
from certiclust.files.tuning import DECISIVE_CELLS

MISSING = frozenset(
    spelling
    for word in ("", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none", "?", "-", "--", "–", "—", ".")
    for spelling in (word, word.upper(), word.title())
) | {"NaN"}

UNREADABLE = math.inf
"""Stands for a cell that is neither missing nor a finite number. NaN stands for a missing one."""

_SPACES = " \u00a0\u202f\u2009'’"
_DIGIT = re.compile(r"\d")
_CURRENCIES = "$€£¥₹"
_CURRENCY = re.compile(rf"\s*[{_CURRENCIES}]\s*")
_FORMS = {
    mark: re.compile(
        # Groups of two are India's lakhs and crores.
        rf"[-+]?(?=[{mark}]?\d)(?:\d*|[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}})"
        rf"(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, group in ((".", "," + _SPACES), (",", "." + _SPACES))
}
_WITHOUT_SPACES = str.maketrans("", "", _SPACES)


def parse(cell: str, mark: str) -> float | None:
    """The value of a cell whose decimal mark is `mark`, or None if it is no number.

    Thousands separators, currency signs, per cent and the accountants' (1.5) and 1.5- are understood.
    """
    if _FORMS[mark].fullmatch(bare := cell.strip(_CURRENCIES + " ")):  # The usual case, at a third of the cost.
        return _float(bare, mark)
    if not _DIGIT.search(cell):
        return None
    cell = _CURRENCY.sub("", cell.strip(), count=1).replace("−", "-")
    factor = 1.0
    if cell.endswith("%"):
        cell, factor = cell[:-1].rstrip(), 100.0
    if cell.startswith("(") and cell.endswith(")"):
        cell = "-" + cell[1:-1]
    elif cell.endswith("-"):
        cell = "-" + cell[:-1]
    return _float(cell, mark) / factor if _FORMS[mark].fullmatch(cell) else None


def is_number(cell: str) -> bool:
    return parse(cell, ".") is not None or parse(cell, ",") is not None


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
            if abs(lead) >= DECISIVE_CELLS:
                break
    return None if lead == 0 else "." if lead > 0 else ","


def parse_plain(cells: Sequence[str], mark: str) -> Floats | None:
    """The values of cells that are all missing or bare numbers, or else None."""
    joined = "".join(cells)
    if "_" in joined or (mark == "," and "." in joined):  # float() would take 1_2 for 12.
        return None
    try:
        bare = cells if mark == "." else [cell.replace(",", ".") for cell in cells]
        return np.array([math.nan if cell in MISSING else float(cell) for cell in bare])
    except ValueError:
        return None


def parse_column(cells: Sequence[str], mark: str) -> Floats:
    """The values of any cells, with NaN for a missing one and `UNREADABLE` for text."""
    values = parse_plain(cells, mark)
    return np.array([_value(cell, mark) for cell in cells]) if values is None else values


def _value(cell: str, mark: str) -> float:
    value = math.nan if is_missing(cell) else parse(cell, mark)
    return UNREADABLE if value is None else value


def _float(cell: str, mark: str) -> float:
    cell = cell.replace(",", "") if mark == "." else cell.replace(".", "").replace(",", ".")
    try:
        return float(cell)
    except ValueError:
        return float(cell.translate(_WITHOUT_SPACES))
