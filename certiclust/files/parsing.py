"""From rows of cells to a table of numbers: by pandas' parser if the file is long and regular, or else row by row."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

import numpy as np

from certiclust.core.arrays import Floats
from certiclust.core.errors import InputError
from certiclust.files.cells import WHITESPACE, Cells, Row
from certiclust.files.layout import find_layout
from certiclust.files.numbers import (
    MISSING,
    decimal_mark,
    doubtful_cell,
    is_number,
    is_text,
    parse,
    parse_column,
    parse_plain,
    two_readings,
)
from certiclust.files.table import Table, check_shape
from certiclust.files.tuning import BATCH_CELLS, BULK_BYTES, LAYOUT_ROWS, SAMPLE_ROWS

Columns = list[tuple[str, ...]]
_CODE = re.compile(r"0\d+|\+[\d ]{8,}")
_LEADING_ZERO = rb'0(?<![^%b\r\n" ]0)\d++(?![^%b\r\n" ])'
_PADDED = re.compile(rb"\W [-\d]")
_LONE_RETURN = re.compile(rb"\r(?!\n)")


@dataclass(frozen=True)
class ReadOptions:
    """What a user can say about a file. None leaves the choice to the reader."""

    separator: str | None = None
    """One character. A space stands for any run of spaces and tabs."""
    decimal: str | None = None
    header: int | None = None
    """The line that holds the column names, or 0 if there is none."""
    encoding: str | None = None
    sheet: str | None = None
    missing: Sequence[str] = ()
    totals: str | None = None
    usual_decimal: str | None = None
    """The mark of an earlier file, which holds where this one's numbers show none."""


def parse_table(cells: Cells, options: ReadOptions) -> Table:
    sample = _first_rows(cells)
    start, header, width = find_layout(cells, sample, options.header)
    margin = [row for row in sample[:start] if header is None or row.line != header.line]
    table = Table(cells.source, lambda: islice(cells.rows(), start, None), header, width, 0, {}, margin=margin)
    table = replace(table, delimited=cells.delimited, missing=options.missing)
    columns = _columns(table, sample[start:])
    own = {column: decimal_mark(cells) for column, cells in enumerate(columns)}
    numeric = [c for c, mark in own.items() if _is_numeric(parse_column(columns[c], mark or ".", options.missing))]
    usual = options.decimal or _usual_mark(table, sample[-1], {c: columns[c] for c in numeric}, options.usual_decimal)
    marks = {column: options.decimal or own[column] or usual for column in numeric}
    if len(numeric) < width and len(sample) > LAYOUT_ROWS:
        later = cells.scattered()  # Text that gives way to numbers after the sample is judged on the whole column.
        marks |= {c: usual for c in own if c not in marks and 3 * sum(is_number(r.cell(c)) for r in later) > len(later)}
    if cells.delimited is None:  # A workbook's own numbers are spelled with a point, whatever its text uses.
        marks |= {c: "." for row in table.rows() for c in marks if row.values and isinstance(row.values[c], float)}
    n_rows, numbers = parse_in_bulk(table, columns, marks) or _parse_in_batches(table, marks)
    check_shape(table.source, n_rows, width)
    settled = {c for c in numeric if any(map(is_number, columns[c]))}  # One that was empty may turn out to be text.
    numbers = {c: values for c, values in numbers.items() if c in settled or _is_numeric(values)}
    table = replace(table, n_rows=n_rows, numbers=numbers, decimal=usual if usual == "," else options.decimal)
    return replace(table, unused=dict.fromkeys(_find_codes(table, columns), "codes"))


def _first_rows(cells: Cells) -> list[Row]:
    sample, size = [], 0
    for row in islice(cells.rows(), SAMPLE_ROWS):
        check_shape(cells.source, 1, len(row.cells))
        sample.append(row)
        size += len(row.cells)
        if size > BATCH_CELLS and len(sample) > LAYOUT_ROWS:
            break
    if not sample:
        raise InputError(f"{cells.source} is empty")
    return sample


def _is_numeric(values: Floats) -> bool:
    """A column stays numeric until text outnumbers its numbers, so that a typo is an error and drops nothing."""
    return bool(np.isfinite(values).sum() >= np.isinf(values).sum())


def _find_codes(table: Table, sample: Columns) -> list[int]:
    """The columns of digits, with no fractions, in which any cell has a leading zero, or an early one a plus."""
    digits = [
        column
        for column, values in table.numbers.items()
        if all(cell.isdecimal() or _CODE.fullmatch(cell) or not is_number(cell) for cell in sample[column])
        and not np.any(abs(np.modf(values)[0]) > 0)
    ]
    codes = [column for column in digits if any(map(_CODE.fullmatch, sample[column]))]
    rest, text = [column for column in digits if column not in codes], table.delimited
    if not rest or table.n_rows <= len(sample[0]):
        return codes
    if text and not re.search(_LEADING_ZERO % ((re.escape(text.separator.encode()) + b"\t",) * 2), text.utf8):
        return codes
    heads = (np.array(own, "U8" if isinstance(own, tuple) else "S8") for own in read_columns(table, rest, "S8"))
    starts = (np.strings.lstrip(own).astype(f"{own.dtype.kind}2") for own in heads)
    padded = (np.isin(own, np.array([f"0{digit}" for digit in range(10)], own.dtype)).any() for own in starts)
    return codes + [column for column, is_padded in zip(rest, padded, strict=True) if is_padded]


def read_columns(table: Table, columns: Sequence[int], dtype: str) -> list[Any]:
    """The text of some columns: from pandas in this type if the file is long and regular, or else as tuples."""
    if not columns:
        return []
    frame = _read_in_bulk(table, dict.fromkeys(columns, dtype), usecols=columns, na_filter=False)
    if frame is not None and len(frame) == table.n_rows:
        return [frame[column].values for column in columns]
    return list(zip(*([row.cell(column) for column in columns] for row in table.rows()), strict=True))


def _columns(table: Table, rows: list[Row]) -> Columns:
    width = table.width
    return list(zip(*(row.cells if len(row.cells) == width else _fitted(table, row) for row in rows), strict=True))


def _batches(table: Table) -> Iterator[Columns]:
    rows = table.rows()
    while batch := list(islice(rows, max(1, BATCH_CELLS // table.width))):
        yield _columns(table, batch)


def _fitted(table: Table, row: Row) -> list[str]:
    """Pad a short row, as spreadsheets leave out empty cells at the end. Refuse where that would be a guess."""
    cells, separator = list(row.cells), table.separator
    has_numbers = any(parse(cell, ".") is not None for cell in cells[:1] + cells[-1:])
    if "".join(cells[table.width :]).strip() or (separator == WHITESPACE and has_numbers):
        advice = "write NA for a missing value" if len(cells) < table.width else "put text with a separator in quotes"
        raise InputError(
            f"{table.place(row)} has {len(cells)} cells where {table.width} are expected, split at "
            f"{'spaces' if separator == WHITESPACE else repr(separator)}: {advice}, or pass --separator or --header"
        )
    return (cells + [""] * table.width)[: table.width]


def _usual_mark(table: Table, last: Row, sample: dict[int, tuple[str, ...]], earlier: str | None) -> str:
    """The decimal mark of the columns that cannot tell their own. It stops at 1,234 if nothing in the file tells."""
    separator = table.separator
    if separator == "," and table.width == 1:
        separator = WHITESPACE  # No comma has shown the file's convention.
    elif separator == "," and earlier == ",":
        separator, earlier = ";", None  # The two conventions clash, so neither may be assumed.
    doubt = None
    nothing: Columns = [()] * table.width
    for batch in chain([nothing], _rest(table, last) if separator not in (None, ",") else ()):
        columns = {column: cells + batch[column] for column, cells in sample.items()}
        if told := [mark for cells in columns.values() if (mark := decimal_mark(cells))]:
            return max(".,", key=told.count)
        doubts = ((column, cell) for column, cells in columns.items() if (cell := doubtful_cell(cells, separator)))
        doubt = doubt or next(doubts, None)
    if doubt and not earlier:
        row = next(row for row in table.rows() if row.cell(doubt[0]) == doubt[1])
        raise InputError(f"{table.place(row, doubt[0])}: {two_readings(doubt[1])}")
    return earlier or "."


def _rest(table: Table, last: Row) -> Iterator[Columns]:
    """All rows, unless those after the sample's `last` have just as many points and commas, and so tell no more."""
    rest = table.delimited.utf8[table.delimited.offset(last.line) :].rstrip() if table.delimited else b""
    line, n_lines = rest[: rest.find(b"\n") + 1], rest.count(b"\n") + 1
    if any(rest.count(mark) != n_lines * line.count(mark) for mark in b".,") and re.search(rb"[.,]\d", rest):
        yield from _batches(table)


def _parse_in_batches(table: Table, marks: dict[int, str]) -> tuple[int, dict[int, Floats]]:
    parts: dict[int, list[Floats]] = {column: [] for column in marks}
    n_rows = 0
    for columns in _batches(table):
        n_rows += len(columns[0])
        for column, mark in marks.items():
            parts[column].append(parse_column(columns[column], mark, table.missing))
    return n_rows, {column: np.concatenate(values) for column, values in parts.items()}


def parse_in_bulk(
    table: Table, sample: Sequence[Sequence[str]], marks: dict[int, str]
) -> tuple[int, dict[int, Floats]] | None:
    """The number of rows and the values of the columns in `marks`, or None if the file is short or irregular.

    pandas converts the columns whose `sample` is plain, and hands over the others, such as money, as text.
    """
    if not marks or not (text := table.delimited) or len(text.utf8) < BULK_BYTES:
        return None
    decimal = max(".,", key=list(marks.values()).count)
    plain = {
        column for column, mark in marks.items() if mark == decimal and parse_plain(sample[column], mark) is not None
    }
    types = dict.fromkeys(range(table.width), "S1") | dict.fromkeys(marks, "O") | dict.fromkeys(plain, "f8")
    gaps = [*MISSING, *filter(is_text, table.missing)]
    if (frame := _read_in_bulk(table, types, decimal=decimal, na_values=gaps, keep_default_na=False)) is None:
        return None
    numbers = {
        column: frame[column].to_numpy() if column in plain else parse_column(frame[column].fillna("").tolist(), mark)
        for column, mark in marks.items()
    }
    start = text.offset(table.row(0).line)
    return (len(frame), numbers) if _has_same_rows(text.utf8, start, text.separator, len(frame), numbers) else None


def _read_in_bulk(table: Table, types: dict[int, str], **options: Any) -> Any:
    """A DataFrame, or None if the file is short or pandas cannot read it."""
    text = table.delimited
    if text is None or len(text.utf8) < BULK_BYTES or b"\0" in text.utf8:
        return None
    if b"\r" in text.utf8 and _LONE_RETURN.search(text.utf8):  # pandas can lose the empty cell that follows one.
        return None
    import pandas as pd

    start = text.offset(table.row(0).line)
    # Skipping spaces slows pandas by a quarter, and matters only before a quote or a mark of a missing value.
    is_spaced = text.utf8.find(b" ", start) > 0 and (
        b' "' in text.utf8 or _PADDED.search(text.utf8, start, start + 4096)
    )
    file = io.BytesIO(text.utf8)
    file.seek(start)
    layout = {"sep": r"\s+" if text.separator == WHITESPACE else text.separator, "skipinitialspace": bool(is_spaced)}
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):  # A first row that is too long.
            return pd.read_csv(
                file, names=range(table.width), index_col=False, dtype=types, engine="c", **layout, **options
            )
    except (ValueError, pd.errors.ParserWarning):
        return None


def _has_same_rows(data: bytes, start: int, separator: str, n_rows: int, numbers: dict[int, Floats]) -> bool:
    """Whether pandas saw the rows that `Table.rows` gives, so that labels and messages will point to the right ones."""
    end = len(data)
    while data[end - 1 : end].isspace():
        end -= 1
    if b'"' in data and np.count_nonzero(np.frombuffer(data, np.uint8)[start:end] == ord("\n")) + 1 != n_rows:
        return False  # A stray quote may have swallowed rows.
    missing = [np.isnan(values) for values in numbers.values()]
    if separator == WHITESPACE:  # pandas pads a short row, though any of its cells may be the absent one.
        return not any(gaps.any() for gaps in missing)
    blank_row = rb"[\r\n][ \t\"%b]+(?:[\r\n]|$)" % re.escape(separator.encode())
    return not (np.logical_and.reduce(missing).any() and re.compile(blank_row).search(data, start))
