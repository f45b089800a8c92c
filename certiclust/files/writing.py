"""The user's rows, as they came, with columns added: as text, a workbook or Parquet."""

import heapq
import io
import os
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from datetime import date, time, timedelta
from decimal import Decimal
from functools import lru_cache, partial
from itertools import count, islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from certiclust.core.errors import InputError, require
from certiclust.core.output import STANDARD_STREAM, replacing
from certiclust.files.cells import WHITESPACE, Row
from certiclust.files.dataset import Dataset
from certiclust.files.formats import NO_WORKBOOK
from certiclust.files.numbers import is_number
from certiclust.files.reader import GRAPHS, UNSUPPORTED
from certiclust.files.table import Table

Record = tuple[Row, int | None, Sequence[Any]]
"""A row, its index if it is data, and the cells to add to it."""

_PLAIN_NUMBER = re.compile(r"0|-?[1-9][0-9]*|-?(0|[1-9][0-9]*)\.([0-9]*[1-9]|0)")
"""Spelled just as the number would be again."""
_FORMULA = re.compile(r"\s*[=+\-@]\s*\S")
"""How a cell starts if a spreadsheet would evaluate it."""
_LINE_END = re.compile(r"[\r\n]")
_SPECIAL = re.compile(r'["\r\n\t;]|^ ')
"""Spreadsheets split at tabs or semicolons in some countries, whatever the file uses."""
_CACHED_ENDINGS = 4096
MAX_SHEET_ROWS = 1_048_576
MAX_SHEET_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767
EXACT_DIGITS = 15  # Excel rounds away any further ones.
_OWN_SHEET, _OWN_CREATOR = "clusters", "certiclust"


def check_target(target: str, table: Table | None = None, overwrite: bool = False) -> None:
    """Refuse, before the work, a format that cannot hold the table, or a workbook with the user's own sheets."""
    path, suffix = Path(target), Path(target).suffix.lower()
    if suffix in (*UNSUPPORTED, *GRAPHS, ".gz", ".arff", ".npy", ".tsp", ".xlsm", ".png", ".svg"):
        raise InputError(f"rows cannot be written as {suffix}: end {target} in .csv, .tsv, .txt, .xlsx or .parquet")
    if suffix == ".parquet":
        require("pyarrow", "parquet", "Writing Parquet")
    if suffix == ".xlsx":
        require("openpyxl", "excel", "Writing a workbook")
        if table and (table.n_rows + len(table.margin) >= MAX_SHEET_ROWS or table.width >= MAX_SHEET_COLUMNS):
            raise InputError(f"{table.source} does not fit on a sheet: end {target} in .csv or .parquet")
        if not overwrite and path.is_file() and path.stat().st_size and not is_own_workbook(path):
            raise InputError(f"{target} holds work that would be lost: write to another name, or pass --overwrite")


def write_labelled(
    target: str | os.PathLike[str], dataset: Dataset, added: Mapping[str, Any], overwrite: bool = False
) -> None:
    """Write all rows of the dataset's table with the added columns, which hold a value for each row that it kept.

    The extension names the format, and "-" is standard output. `overwrite` allows replacing a workbook of the user's.
    """
    table, text, suffix = dataset.table, dataset.table.delimited, Path(target).suffix.lower()
    check_target(os.fspath(target), table, overwrite)
    added = {_free_name(table, name): dataset.on_all_rows(values) for name, values in added.items()}
    separator = "\t" if suffix in (".tsv", ".tab") else text.separator if text else ","
    separator = "," if suffix == ".csv" and separator == WHITESPACE else separator
    if target == STANDARD_STREAM:
        stream = io.TextIOWrapper(sys.stdout.buffer, encoding="utf-8", newline="")  # Whatever the locale.
        try:
            return _write_lines(stream, table, _records(table, added), separator)
        finally:
            stream.detach()
    with replacing(target) as path:
        if suffix == ".parquet":
            _write_parquet(path, dataset, added)
        elif suffix == ".xlsx":
            write_sheet(path, _typed_rows(dataset, _records(table, added)))
        else:
            encoding = text.encoding if text else _encoding_for(table)
            with path.open("w", encoding=encoding, errors="backslashreplace", newline="") as file:
                _write_lines(file, table, _records(table, added), separator)


def _encoding_for(table: Table) -> str:
    """Excel takes CSV for UTF-8 only after a byte-order mark, which plain ASCII does not need."""
    rows = table.rows() if len(table.numbers) < table.width else ()
    is_ascii = "".join(table.names).isascii() and all("".join(row.cells).isascii() for row in rows)
    return "utf-8" if is_ascii else "utf-8-sig"


def _free_name(table: Table, name: str) -> str:
    taken = {other.casefold() for other in table.names}
    return next(
        free for number in count(1) if (free := name if number == 1 else f"{name}_{number}").casefold() not in taken
    )


def _records(table: Table, added: Mapping[str, Sequence[Any]]) -> Iterator[Record]:
    """Each row of the file, in order."""
    shape_line = [str(table.n_rows), str(table.width)]  # An "n d" would no longer be true.
    others: list[Record] = [(row, None, ()) for row in table.margin if list(row.cells) != shape_line]
    others += [(table.header, None, tuple(added))] if table.header else []
    data: Iterable[Record] = zip(table.rows(), count(), zip(*added.values(), strict=True))
    in_order = sorted(others, key=lambda record: record[0].line)
    return iter(heapq.merge(in_order, data, key=lambda record: record[0].line))


def _write_lines(file: IO[str], table: Table, records: Iterable[Record], separator: str) -> None:
    """Copy each line as it is where that is safe, so that its quotes and spaces stay the user's."""
    text, width = table.delimited, table.width
    newline = "\r\n" if text and next(text.lines(), "").endswith("\r\n") else "\n"
    lines, number = text.lines() if text and text.separator == separator else iter(()), 0
    wordy = [column for column in range(width) if column not in table.numbers or np.isinf(table.numbers[column]).any()]
    quote = partial(_quoted, separator=separator)
    ending = lru_cache(_CACHED_ENDINGS)(lambda extra: "".join(separator + quote(value) for value in extra) + newline)
    for row, index, extra in records:
        line = next(islice(lines, max(0, row.line - number - 1), None), "").rstrip("\r\n")
        cells, number = row.cells, row.line
        if extra and len(cells) != width:
            cells, line = [*cells, *[""] * width][:width], ""
        words = cells if index is None else [cells[column] for column in wordy]
        if not line or any(map(_is_formula, words)) or ('"' in line and _LINE_END.search("".join(cells))):
            line = separator.join(map(quote, cells))
        file.write(line + ending(extra))


def _quoted(value: Any, separator: str) -> str:
    """One cell as RFC 4180 has it, with an apostrophe before text that a spreadsheet would run as a formula."""
    cell = "" if value is None else str(value)
    if _is_formula(cell):
        cell = f"'{cell}"
    if separator in cell or _SPECIAL.search(cell) or (not cell and separator == WHITESPACE):
        return '"' + cell.replace('"', '""') + '"'
    return cell


def _is_formula(cell: str) -> bool:
    return _FORMULA.match(cell) is not None and not is_number(cell)


def _carried_columns(dataset: Dataset) -> dict[int, list[Any]]:
    """The columns that are no features, each with its own type, or as numbers if no digit changes, or as text."""
    table, features = dataset.table, set(dataset.columns) - set(dataset.coded)
    columns: dict[int, list[Any]] = {column: [] for column in range(table.width) if column not in features}
    for row in table.rows() if columns else ():
        for column, values in columns.items():
            values.append(row.cell(column) if row.values is None else row.values[column])
    for column in columns.keys() & table.numbers.keys() if table.delimited else ():
        cells = columns[column]
        if all(not cell or (len(cell) <= EXACT_DIGITS and _PLAIN_NUMBER.fullmatch(cell)) for cell in cells):
            columns[column] = [float(cell) if "." in cell else int(cell) if cell else None for cell in cells]
    return columns


def _typed_rows(dataset: Dataset, records: Iterable[Record]) -> Iterator[list[Any]]:
    table = dataset.table
    carried = _carried_columns(dataset) if table.delimited else {}

    def typed(row: Row, index: int, column: int) -> Any:
        value = carried[column][index] if column in carried else float(table.numbers[column][index])
        return value if column in carried or np.isfinite(value) else row.cell(column)

    for row, index, extra in records:
        if index is None or row.values is not None:
            yield [*(row.values or row.cells)[: table.width if extra else None], *extra]
        else:
            yield [*(typed(row, index, column) for column in range(table.width)), *extra]


def _write_parquet(path: Path, dataset: Dataset, added: Mapping[str, Sequence[Any]]) -> None:
    arrow, table = require("pyarrow", "parquet", "Writing Parquet"), dataset.table
    if (result := table.arrow) is None:
        measured = set(dataset.columns) - set(dataset.coded)
        columns = {column: arrow.array(table.numbers[column], from_pandas=True) for column in measured}
        for column, values in _carried_columns(dataset).items():
            try:
                columns[column] = arrow.array(values)
            except (arrow.ArrowException, OverflowError):  # A workbook's column may mix types.
                columns[column] = arrow.array([None if value is None else str(value) for value in values])
        result = arrow.table([columns[column] for column in range(table.width)], names=table.names)
    for name, own in added.items():
        result = result.append_column(name, arrow.array(own))
    require("pyarrow.parquet", "parquet", "Writing Parquet").write_table(result, path)


def is_own_workbook(path: Path) -> bool:
    """Whether `write_sheet` made it, and nobody has since added a sheet or saved it from a spreadsheet."""
    load = require("openpyxl", "excel", "Writing a workbook").load_workbook
    with suppress(*NO_WORKBOOK), warnings.catch_warnings(action="ignore"), closing(load(path, read_only=True)) as book:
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
