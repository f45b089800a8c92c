"""Where the header is and where the data starts, told from the first rows."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from certiclust.core.errors import InputError
from certiclust.files.cells import WHITESPACE, Row, usual_width
from certiclust.files.numbers import is_missing, is_number, is_text

_TELLING_ROWS = 60
"""Enough rows for the data to outnumber any titles."""
_YEAR = re.compile(r"\s*(19|20)\d\d\s*")


class Layout(NamedTuple):
    start: int
    """The index of the first row of data."""
    header: Row | None
    width: int
    declared_rows: int | None = None
    """The n of a first line that reads "n d"."""


def find_layout(source: str, sample: list[Row], separator: str | None, header_line: int | None) -> Layout:
    width = usual_width([row.cells for row in sample])
    if header_line is None:
        if _declares_shape(sample, width, separator):
            return Layout(1, None, width, int(sample[0].cells[0]))
        start, header = _find_header(sample, width, separator)
    else:
        start = sum(row.line <= header_line for row in sample)
        header = sample[start - 1] if start else None
        if header_line and (header is None or header.line != header_line):
            raise InputError(f"{source} has no column names on line {header_line}: check --header")
    if start == len(sample):
        raise InputError(f"{source} has no rows of data")
    if header is None:
        if header_line is None:
            _refuse_split_decimals(source, sample, start, separator)
        return Layout(start, None, width)
    names = _names(header, separator)
    if len(names) == width - 1 and all(
        is_text(row.cells[0]) or row.cells[0] == str(number) for number, row in enumerate(sample[start:], start=1)
    ):
        names = ["", *names]  # R leaves the column of row names without a name.
    return Layout(start, header._replace(cells=names), len(names))


def _declares_shape(sample: list[Row], width: int, separator: str | None) -> bool:
    """Whether the first row is "n d". With two columns it may be data as well, which only the row count settles."""
    cells = sample[0].cells
    is_pair = separator in (WHITESPACE, "\t") and len(cells) == 2 and all(map(str.isdecimal, cells))
    return is_pair and len(sample) > 1 and cells[1] == str(width) and width != 2


def _find_header(sample: list[Row], width: int, separator: str | None) -> tuple[int, Row | None]:
    numeric = _numeric_columns(sample, width)
    if not numeric:
        return 1, sample[0]

    def cells_of(row: Row) -> list[str]:
        names = _names(row, separator)
        shift = len(names) == width - 1 and not any(map(is_number, names))
        return [names[column - shift] for column in numeric if 0 <= column - shift < len(names)]

    def names_columns(row: Row) -> bool:
        cells = cells_of(row)
        if separator == WHITESPACE and len(_names(row, separator)) not in (width - 1, width):
            return False
        if width > 1 and _filled(row) == 1 and row.cells[0].strip() and (len(row.cells) == 1 or len(numeric) > 1):
            return False
        return any(map(is_text, cells)) and all(_YEAR.fullmatch(cell) for cell in cells if is_number(cell))

    def is_data(row: Row) -> bool:
        return not row.cells[0].startswith("#") and 2 * sum(map(is_number, cells_of(row))) > len(numeric)

    first = next((index for index, row in enumerate(sample) if is_data(row) and not names_columns(row)), 0)
    if _numbers_name_columns([cells_of(row) for row in sample[first : first + _TELLING_ROWS]], sample[first]):
        return first + 1, sample[first]
    candidates = [index for index in range(first) if names_columns(sample[index])]
    if not candidates:
        titles = (index for index in range(first) if not _is_title(sample[index], separator))
        return next(titles, first), None
    # Group names above the header and units below it have gaps or repeats, and a title stands apart.
    block = [
        index for index in candidates if sample[candidates[-1]].line - sample[index].line == candidates[-1] - index
    ]
    best = max(block, key=lambda index: len(set(sample[index].cells) - {""}))
    start = best + 1
    while start in block and len(numeric) > 1 and not any(cell[:1].isdigit() for cell in cells_of(sample[start])):
        start += 1
    return start, sample[best]


def _numeric_columns(sample: list[Row], width: int) -> list[int]:
    rows = [row.cells for row in sample[-_TELLING_ROWS:] if len(row.cells) == width]
    counts = [(sum(map(is_number, cells)), sum(map(is_text, cells[1:]))) for cells in zip(*rows, strict=True)]
    return [column for column, (numbers, texts) in enumerate(counts) if numbers and numbers >= texts]


def _names(row: Row, separator: str | None) -> Sequence[str]:
    """The cells without the "# " that NumPy and gnuplot put before a header."""
    if separator == WHITESPACE and row.cells[0] == "#":
        return row.cells[1:]
    return [row.cells[0].removeprefix("# "), *row.cells[1:]]


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row.cells)


def _is_title(row: Row, separator: str | None) -> bool:
    """In a table without a header, anything that might be a row with missing values counts as one."""
    return row.cells[0].startswith("#") or (is_text(row.cells[0]) and (_filled(row) == 1 or separator == WHITESPACE))


def _numbers_name_columns(rows: list[list[str]], first: Row) -> bool:
    """Whether the first row is a header of years, wavelengths or pandas' 0, 1, 2: even steps that no other row has."""
    names, *others = rows
    if names and is_missing(names[0]) and not first.cells[0]:  # The corner above pandas' index.
        names, others = names[1:], [cells[1:] for cells in others]
        if names == [str(number) for number in range(len(names))] and not all(is_missing(cell) for cell in names):
            return bool(others)
    if not others or not _in_even_steps(names) or any(map(_in_even_steps, others[:3] if len(names) > 2 else [])):
        return False
    below = [cell for cells in others for cell in cells if not is_missing(cell)]
    if all(map(_YEAR.fullmatch, names)):
        return not any(map(_YEAR.fullmatch, others[0]))
    counts_from_zero = names[:2] == ["0", "1"]
    has_fractions = not any(cell.lstrip("-").isdecimal() for cell in below)
    return (counts_from_zero and has_fractions) or len(names) >= (4 if counts_from_zero else 6)


def _in_even_steps(cells: list[str]) -> bool:
    if not all(cell.strip().isdecimal() for cell in cells):
        return False
    steps = {int(right) - int(left) for left, right in pairwise(cells)}
    return len(steps) == 1 and min(steps) > 0


def _refuse_split_decimals(source: str, sample: list[Row], start: int, separator: str | None) -> None:
    """One name directly above 1,75 may head a column with decimal commas, or be the title of two columns."""
    if separator != "," or start == 0 or len(sample[start - 1].cells) > 1:
        return
    title, rows = sample[start - 1], sample[start:]
    if title.line + 1 == rows[0].line and all(
        len(row.cells) <= 2 and all(cell.lstrip("-").isdecimal() for cell in row.cells) for row in rows
    ):
        raise InputError(
            f"{source}, line {rows[0].line}: {','.join(rows[0].cells)!r} may be one number or two. Pass "
            f"--separator ';' if the comma is a decimal mark, or else write two column names on line {title.line}"
        )
