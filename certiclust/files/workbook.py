"""Excel workbooks, through openpyxl."""

import io
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from datetime import date, time, timedelta
from decimal import Decimal
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from certiclust.core.errors import InputError, require
from certiclust.files.cells import Cells, Row
from certiclust.files.numbers import is_number
from certiclust.files.text import check_size, read_bytes
from certiclust.files.tuning import BATCH_CELLS, SAMPLE_ROWS

MAX_SHEET_ROWS = 1_048_576
MAX_SHEET_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767
EXACT_DIGITS = 15  # Excel rounds away any further ones.
_OWN_SHEET, _OWN_CREATOR = "clusters", "certiclust"
_LONGEST_GAP = 16
_UNREADABLE = (zipfile.BadZipFile, KeyError, SyntaxError)

Filled = dict[int, dict[int, Any]]
"""The cells in use, by row from 1 and column from 0."""


def read_sheet(source: str, sheet: str | None) -> Cells:
    """The named sheet, or else the first visible one that holds more than notes."""
    data, first = io.BytesIO(read_bytes(source)), None
    load = partial(require("openpyxl", "excel", "Reading a workbook").load_workbook, data, read_only=True)
    try:
        archive = zipfile.ZipFile(data)
        check_size(source, sum(part.file_size for part in archive.infolist()))
        with warnings.catch_warnings(action="ignore"):  # They concern styles and extensions, which are not read.
            pages = load().worksheets
            if sheet is None:
                chosen = [page for page in pages if page.sheet_state == "visible"]
            elif not (chosen := [page for page in pages if page.title.casefold() == sheet.casefold()]):
                raise InputError(f"{source} has no sheet {sheet!r}: choose from {[page.title for page in pages]}")
            is_stale = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
            for page in chosen:
                name = f"{source}, sheet {page.title!r}"
                cells = _as_cells(name, filled := _values(name, page, load, is_stale))
                if sum(any(map(is_number, row.cells)) for row in islice(cells.rows(), SAMPLE_ROWS)) > 1:
                    return cells
                first = first or (cells if filled else None)
    except _UNREADABLE as error:
        raise InputError(f"{source} is not a workbook, or has a password ({error}): save it again as .xlsx") from error
    if first is None:
        raise InputError(f"{source} is empty")
    return first


def _values(name: str, page: Any, load: Callable[..., Any], is_stale: bool) -> Filled:
    """A formula counts as its saved value. Programs that cannot calculate save none, or 0 and a flag to recalculate."""
    filled: Filled = {}
    formulas = set()
    for cell in _cells(page):
        if cell.data_type == "f":
            formulas.add((cell.row, cell.column))
        elif cell.value is not None and str(cell.value).strip():
            filled.setdefault(cell.row, {})[cell.column - 1] = cell.value
    saved = [c for c in _cells(load(data_only=True)[page.title]) if (c.row, c.column) in formulas] if formulas else []
    are_zeros = is_stale and all(cell.value == 0 for cell in saved)
    for cell in saved:
        if are_zeros or (cell.value is None and cell.data_type == "n"):
            raise InputError(
                f"{name}, cell {cell.coordinate} has a formula with no saved value: "
                "recalculate the workbook in Excel or LibreOffice (Ctrl-Shift-F9), and save it"
            )
        if cell.value is not None:
            filled.setdefault(cell.row, {})[cell.column - 1] = cell.value
    return dict(sorted(filled.items()))


def _cells(page: Any) -> Iterator[Any]:
    page.reset_dimensions()  # Some programs record a wrong size, and rows beyond it would be lost.
    return (cell for row in page.iter_rows() for cell in row if hasattr(cell, "row"))


def _as_cells(name: str, filled: Filled) -> Cells:
    """A long run of empty columns is cut short, so that a stray cell does not widen every row."""
    columns: list[int] = []
    for column in sorted(set().union(*filled.values())):
        columns += range(max(column - _LONGEST_GAP, columns[-1] + 1 if columns else 0), column + 1)
    if len(filled) * len(columns) > 100 * max(BATCH_CELLS, sum(map(len, filled.values()))):
        raise InputError(f"{name} has cells scattered over {len(columns):,} columns: clear those outside the table")

    def rows() -> Iterator[Row]:
        for number, row in filled.items():
            values = list(map(row.get, columns))
            yield Row(number, ["" if value is None else str(value) for value in values], values)

    return Cells(name, rows)


def is_own_workbook(path: Path) -> bool:
    """Whether `write_sheet` made it, and nobody has since added a sheet or saved it from a spreadsheet."""
    load = require("openpyxl", "excel", "Writing a workbook").load_workbook
    with suppress(*_UNREADABLE), warnings.catch_warnings(action="ignore"), closing(load(path, read_only=True)) as book:
        marks = (book.sheetnames, book.properties.creator, book.properties.lastModifiedBy)
        return marks == ([_OWN_SHEET], _OWN_CREATOR, _OWN_CREATOR)
    return False


def write_sheet(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    """Write values to a new workbook. Text is marked as text, so that none of it runs as a formula."""
    openpyxl = require("openpyxl", "excel", "Writing a workbook")
    book = openpyxl.Workbook(write_only=True)
    book.properties.creator = book.properties.lastModifiedBy = _OWN_CREATOR
    page = book.create_sheet(_OWN_SHEET)

    def cell(value: Any) -> Any:
        if _is_storable(value):
            return value
        if len(value := str(value)) > MAX_CELL_CHARACTERS:  # openpyxl would cut it short in silence.
            raise InputError(f"the text {value[:20]!r}... is too long for a cell of a workbook: write .csv or .parquet")
        escaped = openpyxl.cell.cell.ILLEGAL_CHARACTERS_RE.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
        text = openpyxl.cell.WriteOnlyCell(page, escaped)
        text.data_type = "s"
        return text if value else None

    try:
        for row in rows:
            page.append([cell(value) for value in row])
    except BaseException:
        page.close()  # Or its writer complains when it is collected.
        raise
    book.save(path)


def _is_storable(value: Any) -> bool:
    """Excel has no NaN, long integers, time zones or lists, so those become text."""
    if isinstance(value, int | float | Decimal):
        number = Decimal(value)
        return number.is_finite() and (isinstance(value, float) or len(number.as_tuple().digits) <= EXACT_DIGITS)
    return isinstance(value, date | time | timedelta | None) and not getattr(value, "tzinfo", None)
