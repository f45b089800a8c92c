"""Where the header is and where the data starts, told from the first rows."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from certiclust.core.errors import InputError
from certiclust.files.cells import WHITESPACE, Row, usual_width
from certiclust.files.numbers import is_missing, is_number, is_text
from certiclust.files.tuning import EVEN_STEP_NAMES, LAYOUT_ROWS

_YEAR = re.compile(r"\s*(19|20)\d\d\s*")


class Layout(NamedTuple):
    start: int
    """The index of the first row of data."""
    header: Row | None
    width: int
    declared_rows: int | None = None
    """The n of a first line that reads "n d"."""


def find_layout(source: str, sample: list[Row], separator: str | None, header_line: int | None) -> Layout:
    top = _Top(sample, separator)
    if header_line is not None:
        start = sum(row.line <= header_line for row in sample)
        header = sample[start - 1] if start else None
        if header_line and (header is None or header.line != header_line):
            raise InputError(f"{source} has no column names on line {header_line}: check --header")
    elif top.declares_shape():
        return Layout(1, None, top.width, int(sample[0].cells[0]))
    else:
        start, header = top.find_header()
        if header is None and separator == "," and start:
            _refuse_split_decimals(source, sample[start - 1], sample[start:])
    if start == len(sample):
        raise InputError(f"{source} has no rows of data")
    if header is None:
        return Layout(start, None, top.width)
    names = top.names(header)
    # Between commas, one cell too many is more likely a decimal comma.
    if len(names) == top.width - 1 and separator != "," and _have_row_names(sample[start:]):
        names = ["", *names]  # R leaves the column of row names without a name.
    return Layout(start, header._replace(cells=names), len(names))


class _Top:
    """The first rows of a file. A header is a row with text where the rows below have numbers."""

    def __init__(self, rows: list[Row], separator: str | None) -> None:
        self.rows, self.separator = rows, separator
        self.width = usual_width([row.cells for row in rows])
        columns = list(zip(*[row.cells for row in rows if len(row.cells) == self.width][-LAYOUT_ROWS:], strict=True))
        while not "".join(columns[-1]).strip():  # A separator at the end of each row.
            columns.pop()
        self.width = len(columns)
        self.numeric = [
            column
            for column, cells in enumerate(columns)
            if sum(map(is_number, cells)) >= max(1, sum(map(is_text, cells[1:])))
        ]

    def declares_shape(self) -> bool:
        """Whether the first row is "n d". Above two columns it may be data, which only the row count settles."""
        cells = self.rows[0].cells
        is_pair = self.separator in (WHITESPACE, "\t") and len(cells) == 2 and all(map(str.isdecimal, cells))
        return is_pair and cells[1] == str(self.width) and self.width != 2

    def find_header(self) -> tuple[int, Row | None]:
        """The index of the first row of data, and the header if there is one."""
        rows = self.rows
        if not self.numeric:
            return 1, rows[0]
        first = self._first_data()
        if _numbers_are_names([self._in_numeric_columns(row) for row in rows[first:][:LAYOUT_ROWS]], rows[first]):
            return first + 1, rows[first]
        worded = [index for index in range(first) if self._could_be_header(rows[index])]
        if not worded:
            return next((index for index in range(first) if not self._is_title(rows[index])), first), None
        # A title stands apart. Group names above the header, and units below it, have gaps or repeats.
        block = [index for index in worded if rows[worded[-1]].line - rows[index].line == worded[-1] - index]
        header = max(block, key=lambda index: len(set(rows[index].cells) - {""}))
        start = header + 1
        while start in block and self._could_be_units(rows[start]):
            start += 1
        return start, rows[header]

    def names(self, row: Row) -> Sequence[str]:
        """The cells without the "# " that NumPy and gnuplot put before a header."""
        if self.separator == WHITESPACE and row.cells[0] == "#":
            return row.cells[1:]
        return [row.cells[0].removeprefix("# "), *row.cells[1:]]

    def _in_numeric_columns(self, row: Row) -> list[str]:
        cells = self.names(row)
        if len(cells) == self.width - 1 and not any(map(is_number, cells)):
            cells = ["", *cells]
        return [cells[column] for column in self.numeric if column < len(cells)]

    def _first_data(self) -> int:
        """The first row that is mostly numbers, or failing that the first with any."""
        for least in (len(self.numeric) // 2 + 1, 1):
            for index, row in enumerate(self.rows):
                has_numbers = sum(map(is_number, self._in_numeric_columns(row))) >= least
                if has_numbers and not _is_comment(row) and not self._could_be_header(row):
                    return index
        return 0

    def _could_be_header(self, row: Row) -> bool:
        if self.separator == WHITESPACE and len(self.names(row)) not in (self.width - 1, self.width):
            return False
        if self.width > 1 and _has_one_cell(row) and (len(row.cells) == 1 or len(self.numeric) > 1):
            return False
        cells = self._in_numeric_columns(row)
        return sum(map(is_text, cells)) > sum(is_number(cell) and not _YEAR.fullmatch(cell) for cell in cells)

    def _could_be_units(self, row: Row) -> bool:
        """With one numeric column, or with digits, it might as well be a typo in the first row of data."""
        return len(self.numeric) > 1 and not any(cell[:1].isdigit() for cell in self._in_numeric_columns(row))

    def _is_title(self, row: Row) -> bool:
        """In a table without a header, anything that might be a row with missing values counts as one."""
        is_loose = self.separator == WHITESPACE and not any(map(is_missing, row.cells))
        return _is_comment(row) or (is_text(row.cells[0]) and (_has_one_cell(row) or is_loose))


def _is_comment(row: Row) -> bool:
    """Without the space it may be data, such as #ff0000 or #DIV/0!."""
    return row.cells[0] == "#" or row.cells[0].startswith("# ")


def _has_one_cell(row: Row) -> bool:
    return not "".join(row.cells[1:]).strip()


def _have_row_names(rows: list[Row]) -> bool:
    return all(is_text(row.cells[0]) or row.cells[0] == str(number) for number, row in enumerate(rows, start=1))


def _numbers_are_names(rows: list[list[str]], first: Row) -> bool:
    """Whether the first row is a header of years, wavelengths or pandas' 0, 1, 2: even steps unlike those below."""
    names, *others = rows
    if not others:
        return False
    if not first.cells[0] and list(first.cells[1:]) == [str(number) for number in range(len(first.cells) - 1)]:
        return True  # The empty corner stands above pandas' index.
    if not _in_even_steps(names) or (len(names) > 2 and _in_even_steps(others[0])):
        return False
    if all(map(_YEAR.fullmatch, names)):
        return not any(map(_YEAR.fullmatch, others[0]))
    whole_below = any(cell.lstrip("-").isdecimal() for cells in others for cell in cells)
    return len(names) >= EVEN_STEP_NAMES or (names[:2] == ["0", "1"] and not whole_below)


def _in_even_steps(cells: list[str]) -> bool:
    if not all(cell.strip().isdecimal() for cell in cells):
        return False
    steps = {float(right) - float(left) for left, right in pairwise(cells)}
    return len(steps) == 1 and min(steps) > 0


def _refuse_split_decimals(source: str, title: Row, rows: list[Row]) -> None:
    """One name directly above 1,75 may head a column with decimal commas, or be the title of two columns."""
    are_halves = all(len(row.cells) <= 2 and all(cell.lstrip("-").isdecimal() for cell in row.cells) for row in rows)
    if are_halves and len(title.cells) == 1 and title.line + 1 == rows[0].line:
        raise InputError(
            f"{source}, line {rows[0].line}: {','.join(rows[0].cells)!r} may be one number or two. Pass "
            f"--separator ';' if the comma is a decimal mark, or else write two column names on line {title.line}"
        )
