"""Numbers as people and spreadsheets write them."""

import math
import re
from collections.abc import Collection, Iterable, Sequence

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
_AMOUNTS = {mark: re.compile(rf"([{_CURRENCIES} ]*{_FORMS[mark].pattern}[{_CURRENCIES} ]*)?") for mark in ".,"}
_LIKE_DIGITS = bytes.maketrans(b"23456789", b"1" * 8)  # The forms tell only 0 from the others.
_GAPS = dict.fromkeys(MISSING, "nan")
_BARE = {mark: str.maketrans(mark, ".", group + _SPACES + _CURRENCIES) for mark, group in (".,", ",.")}


def parse(cell: str, mark: str) -> float | None:
    """The value of a cell whose decimal mark is `mark`, or None if it is no number.

    Thousands separators, currency signs, per cent and the accountants' (1.5) and 1.5- are understood.
    """
    if _FORMS[mark].fullmatch(bare := cell.strip(_CURRENCIES + " ")):  # The usual case, at a third of the cost.
        return float(bare.translate(_BARE[mark]))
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
    return float(cell.translate(_BARE[mark])) / factor if _FORMS[mark].fullmatch(cell) else None


def value_of(cell: str) -> float:
    """The value under whichever mark gives one, or else NaN."""
    return next((value for mark in ".," if (value := parse(cell, mark)) is not None), math.nan)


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


def doubtful_cell(cells: Sequence[str], separator: str | None) -> str | None:
    """One that may hold thousands or decimals, among cells of which none shows the decimal mark.

    Between commas, a point marks decimals. Between semicolons it may be either. Elsewhere three digits after it pass
    for a fixed format, unless other numbers lack them or, in a spreadsheet's tabs, the last digit is always 0.
    """
    if separator in (None, ","):
        return None
    marked = [cell for cell in cells if ("." in cell or "," in cell) and is_number(cell)]
    is_uneven = bool(marked) and any("." not in cell and abs(value_of(cell)) > 0 for cell in cells)
    is_round = separator == "\t" and all(cell.rstrip(_CURRENCIES + _SPACES).endswith("0") for cell in marked)
    return next((cell for cell in marked if "," in cell or separator == ";" or is_uneven or is_round), None)


def two_readings(cell: str) -> str:
    first, second = (f"{parse(cell, mark):g}" for mark in ".,")
    return f"{cell!r} may mean {first} or {second}. Pass --decimal . for the first or --decimal , for the second"


def parse_plain(cells: Sequence[str], mark: str) -> Floats | None:
    """The values of cells that are all missing or bare numbers, or else None."""
    joined = "".join(cells)
    if "_" in joined or (mark == "," and "." in joined):  # float() would take 1_2 for 12.
        return None
    try:
        bare = cells if mark == "." else [cell.replace(",", ".") for cell in cells]
        return np.fromiter(map(float, map(_GAPS.get, bare, bare)), float, len(bare))
    except ValueError:
        return None


def parse_column(cells: Sequence[str], mark: str, missing: Collection[str] = ()) -> Floats:
    """The values of any cells, with NaN for a missing one and `UNREADABLE` for text that is not in `missing`."""

    def value(cell: str) -> float:
        if (number := parse(cell, mark)) is not None:
            return number
        return math.nan if is_missing(cell) or cell.strip() in missing else UNREADABLE

    if (values := parse_plain(cells, mark)) is None:
        values = _parse_money(cells, mark)
    return np.array([value(cell) for cell in cells]) if values is None else values


def _parse_money(cells: Sequence[str], mark: str) -> Floats | None:
    """The values of cells that are all empty or amounts, or else None. A million amounts have a few hundred forms."""
    is_amount = _AMOUNTS[mark].fullmatch
    if not all(map(is_amount, cells[:DECISIVE_CELLS])):
        return None
    joined = "\0".join(cells)
    forms = joined.encode(errors="replace").translate(_LIKE_DIGITS).split(b"\0")
    if len(forms) != len(cells) or not all(is_amount(form.decode()) for form in set(forms)):
        return None
    return parse_plain(joined.translate(_BARE[mark]).split("\0"), ".")
