"""The user's rows, as they came, with columns added."""

import io
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import count
from pathlib import Path
from typing import IO, Any

import numpy as np

from certiclust.core.arrays import Ints
from certiclust.core.errors import InputError, require
from certiclust.core.output import replacing
from certiclust.files.cells import UNSUPPORTED, WHITESPACE, Row
from certiclust.files.lines import Record, quoted, write_lines
from certiclust.files.table import Table
from certiclust.files.text import STANDARD_STREAM
from certiclust.files.workbook import MAX_SHEET_COLUMNS, MAX_SHEET_ROWS, write_sheet

_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?")


def check_format(target: str, table: Table | None = None) -> None:
    """Refuse, before the work, an output whose format cannot be written or cannot hold the table."""
    suffix = Path(target).suffix.lower()
    if suffix in (*UNSUPPORTED, ".npy", ".tsp", ".xlsm", ".png", ".svg"):
        raise InputError(f"rows cannot be written as {suffix}: end {target} in .csv, .tsv, .txt, .xlsx or .parquet")
    if suffix == ".parquet":
        require("pyarrow", "parquet", "Writing Parquet")
    if suffix == ".xlsx":
        require("openpyxl", "excel", "Writing a workbook")
        if table and (table.n_rows + len(table.margin) >= MAX_SHEET_ROWS or table.width >= MAX_SHEET_COLUMNS):
            raise InputError(f"{table.source} does not fit on a sheet: end {target} in .csv or .parquet")


def on_all_rows(table: Table, kept: Ints, values: Any) -> list[Any]:
    """Spread values for the kept rows over the whole table, with None for the others."""
    spread = np.full(table.n_rows, None, dtype=object)
    spread[kept] = values
    return list(spread.tolist())


def write_labelled(target: str, table: Table, added: Mapping[str, Sequence[Any]]) -> None:
    """Write the table and the added columns, which hold one value or None for each of its rows."""
    added = {_free_name(table, name): values for name, values in added.items()}
    suffix = Path(target).suffix.lower()
    if suffix == ".parquet":
        with replacing(target) as path:
            _write_parquet(path, table, added)
    elif suffix == ".xlsx":
        with replacing(target) as path:
            write_sheet(path, ([*_typed(table, row, index), *extra] for row, index, extra in _records(table, added)))
    else:
        text = table.delimited
        separator = {".tsv": "\t", ".tab": "\t"}.get(suffix, text.separator if text else ",")
        if suffix == ".csv" and separator == WHITESPACE:
            separator = ","
        with _opened(target, text.encoding if text else _encoding_for(table)) as file:
            write_lines(file, table, _records(table, added), separator)


def write_rows(target: str, rows: Iterable[Sequence[Any]]) -> None:
    """Write rows that come from no table as CSV, or as TSV or a workbook if the extension says so."""
    suffix = Path(target).suffix.lower()
    if suffix == ".xlsx":
        with replacing(target) as path:
            write_sheet(path, rows)
        return
    with _opened(target, "utf_8") as file:
        separator = "\t" if suffix == ".tsv" else ","
        file.writelines(separator.join(quoted(value, separator) for value in row) + "\n" for row in rows)


@contextmanager
def _opened(target: str, encoding: str) -> Iterator[IO[str]]:
    if target == STANDARD_STREAM:
        stream = io.TextIOWrapper(sys.stdout.buffer, encoding="utf-8", newline="")  # Whatever the locale.
        try:
            yield stream
        finally:
            stream.detach()
        return
    with replacing(target) as path, path.open("w", encoding=encoding, errors="backslashreplace", newline="") as file:
        yield file


def _encoding_for(table: Table) -> str:
    """Excel takes CSV for UTF-8 only after a byte-order mark, which a table of numbers does not need."""
    return "utf_8" if len(table.numbers) == table.width and "".join(table.names).isascii() else "utf_8_sig"


def _free_name(table: Table, name: str) -> str:
    taken = {other.casefold() for other in table.names}
    return next(free for number in count(1) if (free := name if number == 1 else f"{name}_{number}") not in taken)


def _records(table: Table, added: Mapping[str, Sequence[Any]]) -> Iterator[Record]:
    """Each row of the file, in order."""
    shape_line = [str(table.n_rows), str(table.width)]  # An "n d" would no longer be true.
    margin = [row for row in table.margin if list(row.cells) != shape_line]
    others: list[tuple[Row, None, Sequence[Any]]] = [(row, None, ()) for row in margin]
    if table.header:
        others.append((table.header, None, tuple(added)))
    others.sort(key=lambda record: record[0].line)
    first_line = table.row(0).line
    yield from (record for record in others if record[0].line < first_line)
    yield from zip(table.rows(), count(), zip(*added.values(), strict=True))
    yield from (record for record in others if record[0].line > first_line)


def _typed(table: Table, row: Row, index: int | None) -> list[Any]:
    """The cells of a row for a workbook: measurements as numbers, and all else as the text that it was."""
    values = list(row.cells if row.values is None else row.values)
    if row.values is None and index is not None:
        for column, numbers in table.numbers.items():
            if np.isfinite(numbers[index]) and (column not in table.unused or _PLAIN_NUMBER.fullmatch(values[column])):
                values[column] = float(numbers[index])
    values += [None] * (table.width - len(values))
    return [_storable(value) for value in values[: table.width if index is not None else None]]


def _storable(value: Any) -> Any:
    """Excel has no NaN, time zones or lists, so those become text."""
    if isinstance(value, float | Decimal):
        return value if np.isfinite(float(value)) else str(value)
    is_native = isinstance(value, int | str | date | time | timedelta | None) and not getattr(value, "tzinfo", None)
    return (None if value == "" else value) if is_native else str(value)


def _write_parquet(path: Path, table: Table, added: Mapping[str, Sequence[Any]]) -> None:
    arrow = require("pyarrow", "parquet", "Writing Parquet")
    result = table.arrow
    if result is None:
        numbers = {
            column: arrow.array(values, from_pandas=True)
            for column, values in table.numbers.items()
            if column not in table.unused and not np.isinf(values).any()
        }
        texts: dict[int, list[str]] = {column: [] for column in range(table.width) if column not in numbers}
        for row in table.rows() if texts else ():
            for column, cells in texts.items():
                cells.append(row.cell(column))
        result = arrow.table([(numbers | texts)[column] for column in range(table.width)], names=table.names)
    for name, values in added.items():
        result = result.append_column(name, arrow.array(values))
    require("pyarrow.parquet", "parquet", "Writing Parquet").write_table(result, path)
