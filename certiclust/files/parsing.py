"""From rows of cells to a table: which columns hold numbers, and their values."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from certiclust.core.arrays import Floats
from certiclust.core.errors import InputError
from certiclust.files.bulk import parse_in_bulk
from certiclust.files.cells import WHITESPACE, Cells, Row
from certiclust.files.layout import Layout, find_layout
from certiclust.files.margins import without_footer, without_shape_line
from certiclust.files.numbers import decimal_mark, is_number, parse, parse_column
from certiclust.files.options import ReadOptions
from certiclust.files.table import Table, check_shape
from certiclust.files.tuning import BATCH_CELLS, LAYOUT_ROWS, SAMPLE_ROWS

_PADDED_CODE = re.compile(r"0\d+")


def parse_table(cells: Cells, options: ReadOptions) -> Table:
    sample = _first_rows(cells)
    if not sample:
        raise InputError(f"{cells.source} is empty")
    separator = cells.delimited.separator if cells.delimited else None
    layout = find_layout(cells.source, sample, separator, options.header)
    header_line = layout.header.line if layout.header else None
    table = Table(
        cells.source,
        layout.header,
        layout.width,
        n_rows=0,
        numbers={},
        rows=lambda: islice(cells.rows(), layout.start, None),
        margin=[row for row in sample[: layout.start] if row.line != header_line],
        delimited=cells.delimited,
    )
    columns = _columns(table, sample[layout.start :])
    marks = _decimal_marks(table, columns, options.decimal)
    n_rows, numbers = parse_in_bulk(table, columns, marks) or _parse_in_batches(table, marks)
    table = replace(
        table,
        n_rows=n_rows,
        # A column that the sample found empty may have turned out to be text.
        numbers={
            column: values
            for column, values in numbers.items()
            if any(map(is_number, columns[column])) or _is_numeric(values)
        },
        unused={column: "codes with leading zeros" for column in marks if _are_codes(columns[column])},
    )
    check_shape(table.source, table.n_rows, table.width)
    table = without_footer(table) if options.header is not None else without_footer(without_shape_line(table))
    _check_declared_rows(table, layout)
    return table


def _first_rows(cells: Cells) -> list[Row]:
    sample, size = [], 0
    for row in islice(cells.rows(), SAMPLE_ROWS):
        check_shape(cells.source, 1, len(row.cells))
        sample.append(row)
        size += len(row.cells)
        if size > BATCH_CELLS and len(sample) > LAYOUT_ROWS:
            break
    return sample


def _is_numeric(values: Floats) -> bool:
    """A column stays numeric until text outnumbers its numbers, so that a typo is an error and drops nothing."""
    return bool(np.isfinite(values).sum() >= np.isinf(values).sum())


def _are_codes(cells: tuple[str, ...]) -> bool:
    return any(map(_PADDED_CODE.fullmatch, cells)) and all(cell.isdecimal() or not cell for cell in cells)


def _columns(table: Table, rows: list[Row]) -> list[tuple[str, ...]]:
    width = table.width
    return list(zip(*(row.cells if len(row.cells) == width else _fitted(table, row) for row in rows), strict=True))


def _fitted(table: Table, row: Row) -> list[str]:
    """Pad a short row, as spreadsheets leave out empty cells at the end. Refuse where that would be a guess."""
    cells, separator = list(row.cells), table.delimited.separator if table.delimited else None
    has_numbers = any(parse(cell, ".") is not None for cell in cells[:1] + cells[-1:])
    if "".join(cells[table.width :]).strip() or (separator == WHITESPACE and has_numbers):
        advice = "write NA for a missing value" if len(cells) < table.width else "put text with a separator in quotes"
        raise InputError(
            f"{table.place(row)} has {len(cells)} cells where {table.width} are expected, split at "
            f"{'spaces' if separator == WHITESPACE else repr(separator)}: {advice}, or pass --separator or --header"
        )
    return (cells + [""] * table.width)[: table.width]


def _decimal_marks(table: Table, columns: list[tuple[str, ...]], given: str | None) -> dict[int, str]:
    """The decimal mark of each column that is not text. A column that cannot tell follows the others."""
    own = [decimal_mark(cells) for cells in columns]
    told = [mark for mark in own if mark]
    usual = max(".,", key=told.count) if told else None
    marks = {}
    for column, cells in enumerate(columns):
        mark = given or own[column] or usual or "."
        if _is_numeric(parse_column(cells, own[column] or mark)):
            if mark == "," and table.delimited is None and _has_typed_fractions(table, column):
                mark = "."
            marks[column] = mark
            if not given and not usual:
                _refuse_ambiguous(table, column, cells)
    return marks


def _has_typed_fractions(table: Table, column: int) -> bool:
    """A workbook's own numbers are spelled with a point, whatever its text uses."""
    return any(isinstance(value, float) for row in table.rows() for value in (row.values or ())[column : column + 1])


def _refuse_ambiguous(table: Table, column: int, cells: tuple[str, ...]) -> None:
    """Stop at a number like 1,234 if nothing in the file says what it means. Between commas it is thousands."""
    separator = table.delimited.separator if table.delimited else ","
    doubtful = {",": "", ";": ".,"}.get(separator, ",")
    for index, cell in enumerate(cells):
        if any(mark in cell for mark in doubtful) and None not in (readings := (parse(cell, "."), parse(cell, ","))):
            raise InputError(
                f"{table.place(table.row(index), column)}: {cell!r} may mean {readings[0]:g} or {readings[1]:g}. "
                "Pass --decimal . for the first or --decimal , for the second"
            )


def _parse_in_batches(table: Table, marks: dict[int, str]) -> tuple[int, dict[int, Floats]]:
    parts: dict[int, list[Floats]] = {column: [] for column in marks}
    n_rows = 0
    for batch in _batches(table.rows(), max(1, BATCH_CELLS // table.width)):
        columns = _columns(table, batch)
        n_rows += len(batch)
        for column, mark in marks.items():
            parts[column].append(parse_column(columns[column], mark))
    return n_rows, {column: np.concatenate(values) for column, values in parts.items()}


def _batches(rows: Iterator[Row], size: int) -> Iterator[list[Row]]:
    while batch := list(islice(rows, size)):
        yield batch


def _check_declared_rows(table: Table, layout: Layout) -> None:
    if layout.declared_rows not in (None, table.n_rows):
        raise InputError(
            f"{table.source} has {table.n_rows:,} rows, but its first line announces {layout.declared_rows:,}: "
            "check that the file is complete, or delete that line"
        )
