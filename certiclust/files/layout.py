"""Where the header is and where the data starts, even if the names are numbers, such as years or wavelengths."""

import re
from collections.abc import Sequence
from itertools import pairwise

from certiclust.core.errors import InputError
from certiclust.files.cells import WHITESPACE, Cells, Row, usual_width
from certiclust.files.numbers import is_missing, is_number, is_text, value_of
from certiclust.files.tuning import FAR_SPREADS, FEW_ROWS, LAYOUT_ROWS, MANY_ROWS

PERIOD = re.compile(r"\s*(19|20)\d\d((0[1-9]|1[0-2])([0-3]\d)?)?\s*")
"""A year, perhaps with its month and day."""


def find_layout(cells: Cells, sample: list[Row], header_line: int | None) -> tuple[int, Row | None, int]:
    """The index of the first row of data, the header and the number of columns."""
    top = _Top(cells, sample)
    if header_line is not None:
        start = sum(row.line <= header_line for row in sample)
        header = sample[start - 1] if start else None
        if header_line and (header is None or header.line != header_line):
            raise InputError(f"{cells.source} has no column names on line {header_line}: check --header")
    else:
        start, header = (1, None) if top.declares_shape() else top.find_header()
    if start == len(sample):
        raise InputError(f"{cells.source} has no rows of data")
    if header is None:
        return start, None, top.width
    names = top.names(header)
    if len(names) == top.width - 1 and top.has_row_names(start):
        names = ["", *names]  # R leaves the column of row names without a name.
    return start, header._replace(cells=names), len(names)


class _Top:
    """The first rows of a file. A header is a row with text where the rows below have numbers."""

    def __init__(self, cells: Cells, rows: list[Row]) -> None:
        self.cells, self.rows, self.separator = cells, rows, cells.separator
        width = usual_width([row.cells for row in rows])
        columns = list(zip(*[row.cells for row in rows if len(row.cells) == width][-LAYOUT_ROWS:], strict=True))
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
        text, (count, *others) = self.cells.delimited, self.rows[0].cells
        if not (text and self.separator in (WHITESPACE, "\t") and count.isdecimal() and others == [str(self.width)]):
            return False
        n_rows = sum(not line.isspace() for line in text.lines()) - 1
        if n_rows != int(count) and self.width != 2:
            raise InputError(
                f"{self.cells.source} has {n_rows:,} rows, but its first line announces {int(count):,}: "
                "check that the file is complete, or delete that line"
            )
        return n_rows == int(count)

    def find_header(self) -> tuple[int, Row | None]:
        """The index of the first row of data, and the header if there is one."""
        rows = self.rows
        if not self.numeric:
            return 1, rows[0]
        first = self._first_data()
        worded = [index for index in range(first) if self._could_be_header(rows[index])]
        if self._numbers_are_names(first, rows[worded[-1]] if worded else None):
            return first + 1, rows[first]
        if not worded:
            start = next((index for index in range(first) if not self._is_title(rows[index])), first)
            self._refuse_split_numbers(start)
            return start, None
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

    def has_row_names(self, start: int) -> bool:
        """Between commas, one cell too many may be half a number, unless quotes or decimal points rule that out."""
        text, rows = self.cells.delimited, self.rows[start:]
        names, *others = zip(*(row.cells for row in rows), strict=False)
        if len(set(names)) < len(names) or not all(is_text(name) or name.isdecimal() for name in names):
            return False
        if text is None or self.separator != "," or text.utf8.startswith(b'"', text.offset(rows[0].line)):
            return True
        are_thousands = any(all(re.match(r"\d{3}\b", cell) for cell in cells) for cells in others)
        return not are_thousands and any("." in cell and is_number(cell) for cells in others for cell in cells)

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
        return sum(map(is_text, cells)) > sum(is_number(cell) and not PERIOD.fullmatch(cell) for cell in cells)

    def _could_be_units(self, row: Row) -> bool:
        """With one numeric column, or with digits, it might as well be a typo in the first row of data."""
        return len(self.numeric) > 1 and not any(cell[:1].isdigit() for cell in self._in_numeric_columns(row))

    def _is_title(self, row: Row) -> bool:
        """In a table without a header, anything that might be a row with missing values counts as one."""
        is_loose = self.separator == WHITESPACE and not any(map(is_missing, row.cells))
        return _is_comment(row) or (is_text(row.cells[0]) and (_has_one_cell(row) or is_loose))

    def _numbers_are_names(self, first: int, above: Row | None) -> bool:
        """Whether the first row of numbers is a header of years, wavelengths or pandas' 0, 1, 2. It stops if unsure."""
        row, below = self.rows[first], self.rows[first + 1 :][: 5 * LAYOUT_ROWS]
        own = [column for column in self.numeric if is_number(row.cell(column))]
        if not (own and below):
            return False
        names, columns = [row.cell(c).strip() for c in own], [[other.cell(c).strip() for other in below] for c in own]
        has_corner = not row.cells[0].strip() and all(other.cells[0].strip() for other in below)
        numbers = FirstNumbers(names, columns, is_labelled=has_corner or any(map(is_text, row.cells)))
        groups = self._in_numeric_columns(above) if above else []
        if groups and len(set(groups)) == len(groups) and all(groups[1:]) and not has_corner:  # A whole header.
            is_certain, is_possible = False, len(names) > 1 and numbers.are_only_periods
        else:
            is_possible = numbers.may_be_names() or (has_corner and numbers.count_from_zero)
            is_certain = numbers.must_be_names() or (is_possible and has_corner and not above)
        if is_possible and not is_certain:
            raise InputError(
                f"{self.cells.place(row)}: {', '.join(names[:4])} may be names of columns or data. "
                f"Pass --header {row.line} for names, or --header {above.line if above else 0} for data"
            )
        return is_certain

    def _refuse_split_numbers(self, start: int) -> None:
        """One name directly above 1,75 may head a column of numbers with commas, or be the title of two columns."""
        title, rows = self.rows[start - 1], self.rows[start:]
        is_named = start and self.separator == "," and len(title.cells) == 1 and title.line + 1 == rows[0].line
        if is_named and self.width > 1 and all(is_number(",".join(row.cells)) for row in rows):
            raise InputError(
                f"{self.cells.place(rows[0])}: {','.join(rows[0].cells)!r} may be one number or two. Pass "
                f"--separator ';' if it is one, or else write two column names on line {title.line}"
            )


def _is_comment(row: Row) -> bool:
    """Without the space it may be data, such as #ff0000 or #DIV/0!."""
    return row.cells[0] == "#" or row.cells[0].startswith("# ")


def _has_one_cell(row: Row) -> bool:
    return not "".join(row.cells[1:]).strip()


class FirstNumbers:
    """The numbers of a row beside the columns below them. `is_labelled` says that the row has text too."""

    def __init__(self, names: list[str], columns: list[list[str]], is_labelled: bool) -> None:
        self.pairs, self.is_labelled = list(zip(names, columns, strict=True)), is_labelled
        self.n, self.below = len(names), list(zip(*columns, strict=True))
        self.are_distinct, self.step = len(set(names)) == self.n, _even_step(names)
        self.count_from_zero = names == [str(number) for number in range(self.n)]
        self.are_periods = _all_periods(names) and 2 * sum(map(_all_periods, self.below)) < len(self.below)
        self.are_only_periods = self.are_periods and not any(PERIOD.fullmatch(c) for row in self.below for c in row)
        self.are_even = self.n >= 4 - is_labelled and self.step != 0 and not any(map(_even_step, self.below))
        self.have_other_form = all(map(_has_other_form, names, columns))
        self.are_unlike = all(_has_other_form(*pair) or _is_far(*pair) for pair in self.pairs)

    def may_be_names(self) -> bool:
        is_pandas = self.count_from_zero and len(self.below) >= MANY_ROWS
        if self.n == 1:  # One cell says little.
            is_year = self.is_labelled and self.are_only_periods
            return is_year or (self.have_other_form and len(self.below) > 2 and (is_pandas or _is_far(*self.pairs[0])))
        if not self.are_distinct:
            return self.are_only_periods
        stand_apart = self.are_unlike and len(self.below) >= 3 - self.is_labelled
        are_unseen = is_pandas and not any(name in column for name, column in self.pairs)
        return self.are_periods or self.are_even or stand_apart or are_unseen

    def must_be_names(self) -> bool:
        are_years = self.are_periods and (self.are_unlike or abs(self.step) == 1 or self.are_even)
        is_pandas = self.count_from_zero and self.have_other_form
        return self.n > 1 and self.are_distinct and (are_years or is_pandas or (self.are_even and self.n >= FEW_ROWS))


def _all_periods(cells: Sequence[str]) -> bool:
    return all(map(PERIOD.fullmatch, cells))


def _even_step(cells: Sequence[str]) -> float:
    """The step from each number to the next if it is always the same, or else 0."""
    steps = {round(right - left, 9) for left, right in pairwise(map(value_of, cells[:MANY_ROWS]))}
    return max(steps) if len(steps) == 1 and abs(max(steps)) > 0 else 0.0


def _has_other_form(name: str, column: list[str]) -> bool:
    """A whole number above fractions or amounts of money, or a percentage above other numbers."""
    if name.endswith("%"):
        return not any(cell.endswith("%") for cell in column)
    return name.isdecimal() and not any(cell.lstrip("-").isdecimal() for cell in column)


def _is_far(name: str, column: list[str]) -> bool:
    value, values = value_of(name), [value_of(cell) for cell in column if is_number(cell)]
    low, high = min(values, default=value), max(values, default=value)
    return max(low - value, value - high) > 2 * FAR_SPREADS * (high - low)
