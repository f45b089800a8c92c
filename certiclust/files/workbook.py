"""Excel workbooks, through openpyxl."""

import io
import warnings
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from certiclust.core.errors import InputError, require
from certiclust.files.numbers import is_number
from certiclust.files.text import check_size, read_bytes
from certiclust.files.tuning import SAMPLE_ROWS

MAX_SHEET_ROWS = 1_048_576
MAX_SHEET_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767


def read_sheet(source: str, sheet: str | None) -> tuple[str, list[tuple[int, list[str], Sequence[Any]]]]:
    """A sheet's title, and the number, text and values of its rows. The default passes over sheets of notes."""
    openpyxl = require("openpyxl", "excel", "Reading a workbook")
    data = io.BytesIO(read_bytes(source))
    try:
        check_size(source, sum(part.file_size for part in zipfile.ZipFile(data).infolist()))
        with warnings.catch_warnings(action="ignore"):  # They concern styles and extensions, which are not read.
            pages = openpyxl.load_workbook(data, read_only=True, data_only=True).worksheets
            if sheet is None:
                chosen = [page for page in pages if page.sheet_state == "visible"]
            elif not (chosen := [page for page in pages if page.title.casefold() == sheet.casefold()]):
                raise InputError(f"{source} has no sheet {sheet!r}: choose from {[page.title for page in pages]}")
            first = None
            for page in chosen:
                rows = _rows(page)
                if sum(any(map(is_number, cells)) for _, cells, _ in rows[:SAMPLE_ROWS]) > 1:
                    return page.title, rows
                first = first or ((page.title, rows) if rows else None)
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise InputError(f"{source} is not a workbook, or has a password ({error}): save it again as .xlsx") from error
    if first is None:
        raise InputError(f"{source} is empty")
    return first


def _rows(page: Any) -> list[tuple[int, list[str], Sequence[Any]]]:
    page.reset_dimensions()  # Some programs record a wrong size, and rows beyond it would be lost.
    rows: list[tuple[int, list[str], Sequence[Any]]] = []
    for number, row in enumerate(page.iter_rows(values_only=True), start=1):
        cells = ["" if value is None else str(value) for value in row]
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            rows.append((number, cells, row[: len(cells)]))
    width = max((len(cells) for _, cells, _ in rows), default=0)
    return [(number, cells + [""] * (width - len(cells)), values) for number, cells, values in rows]


def write_sheet(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    """Write values to a new workbook. Text is marked as text, so that none of it runs as a formula."""
    openpyxl = require("openpyxl", "excel", "Writing a workbook")
    book = openpyxl.Workbook(write_only=True)
    page = book.create_sheet("clusters")

    def cell(value: Any) -> Any:
        if isinstance(value, int) and abs(value) >= 10**15:  # Excel would round away the digits after the 15th.
            value = str(value)
        if not isinstance(value, str):
            return value
        if len(value) > MAX_CELL_CHARACTERS:  # openpyxl would cut it short in silence.
            raise InputError(f"the text {value[:20]!r}... is too long for a cell of a workbook: write .csv or .parquet")
        escaped = openpyxl.cell.cell.ILLEGAL_CHARACTERS_RE.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
        text = openpyxl.cell.WriteOnlyCell(page, escaped)
        text.data_type = "s"
        return text

    try:
        for row in rows:
            page.append([cell(value) for value in row])
    except BaseException:
        page.close()  # Or its writer complains when it is collected.
        raise
    book.save(path)
