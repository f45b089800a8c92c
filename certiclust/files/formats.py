"""Tables in formats other than delimited text: arrays, .npy, Parquet, ARFF, TSPLIB and Excel workbooks."""

import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from certiclust.core.errors import InputError, require
from certiclust.files.cells import WHITESPACE, Cells, Delimited, Row, check_size, read_bytes, read_text, split_text
from certiclust.files.numbers import is_number
from certiclust.files.parsing import ReadOptions, parse_table
from certiclust.files.table import Table, check_shape
from certiclust.files.tuning import BATCH_CELLS, SAMPLE_ROWS

_LONGEST_GAP = 16
NO_WORKBOOK = (zipfile.BadZipFile, KeyError, SyntaxError)

Filled = dict[int, dict[int, Any]]
"""The cells in use, by row from 1 and column from 0."""


def from_columns(source: str, columns: Sequence[NDArray[Any]], names: Sequence[str] | None) -> Table:
    check_shape(source, len(columns[0]), len(columns))
    numbers = {number: np.asarray(own, float) for number, own in enumerate(columns) if own.dtype.kind in "biuf"}
    rows = partial(_column_rows, columns, lambda part: part.tolist())
    return Table(source, rows, Row(0, names) if names else None, len(columns), len(columns[0]), numbers)


def read_npy(source: str) -> Table:
    try:
        array = np.lib.format.open_memmap(source, mode="r")  # Mapped, so that its shape is checked before it is read.
    except ValueError as error:
        raise InputError(f"{source} is not a complete .npy file of numbers ({error}): save it again") from error
    if array.ndim not in (1, 2) or array.dtype.kind not in "biuf":
        raise InputError(
            f"{source} holds an array of shape {array.shape} and type {array.dtype}: "
            "save real numbers in the shape (rows, columns)"
        )
    check_shape(source, len(array), array[:1].size)
    return from_columns(source, list(np.atleast_2d(np.asarray(array).T)), None)


def read_parquet(source: str) -> Table:
    arrow = require("pyarrow", "parquet", "Reading Parquet")
    try:
        with Path(source).open("rb") as stream:
            file = require("pyarrow.parquet", "parquet", "Reading Parquet").ParquetFile(stream)
            check_shape(source, file.metadata.num_rows, len(file.schema_arrow))
            table = file.read()
    except arrow.ArrowException as error:
        raise InputError(f"{source} is not a complete Parquet file ({error}): save it again") from error
    is_numeric = (arrow.types.is_integer, arrow.types.is_floating, arrow.types.is_decimal)
    numbers = {
        number: column.cast(arrow.float64(), safe=False).to_numpy()
        for number, column in enumerate(table.columns)
        if any(test(column.type) for test in is_numeric)
    }
    names, index = table.column_names, (table.schema.pandas_metadata or {}).get("index_columns", [])
    unused = {column: "row names" for column in numbers if names[column] in index}
    rows = partial(_column_rows, table.columns, lambda part: part.to_pylist())
    return Table(source, rows, Row(0, names), len(names), table.num_rows, numbers, unused, arrow=table)


def read_arff(source: str, encoding: str | None) -> Table:
    """Weka's format. A nominal attribute is text, even if its values are digits."""
    from scipy.io import arff

    content = read_text(source, encoding)
    try:
        records, attributes = arff.loadarff(io.StringIO(content))
    except (arff.ArffError, ValueError, NotImplementedError, IndexError, StopIteration) as error:
        raise InputError(
            f"{source} cannot be read as ARFF with dense rows of numbers, dates and ASCII categories ({error!r}): "
            "correct it, or save it as CSV"
        ) from error
    columns = [records[name] for name in attributes.names()]
    return from_columns(source, [c.astype(str) if c.dtype.kind == "S" else c for c in columns], attributes.names())


def _column_rows(columns: Sequence[Any], as_list: Callable[[Any], list[Any]]) -> Iterator[Row]:
    size = max(1, BATCH_CELLS // len(columns))
    for start in range(0, len(columns[0]), size):
        batch = [as_list(column[start : start + size]) for column in columns]
        yield from map(_typed_row, count(start + 1), zip(*batch, strict=True))


def _typed_row(number: int, values: Sequence[Any]) -> Row:
    return Row(number, ["" if value is None else str(value) for value in values], values)


class Tsplib(NamedTuple):
    """The text of a file in the format of Reinelt, "TSPLIB: a traveling salesman problem library"."""

    content: str

    def field(self, name: str) -> str:
        found = re.search(rf"\b{name}\s*:?\s*(\w+)", self.content)
        return found[1] if found else ""

    def section(self, name: str) -> re.Match[str] | None:
        return re.search(rf"{name}_SECTION[ \t:]*(.*?)(?=[A-Z_]{{3,}}|\Z)", self.content, re.DOTALL)


def read_tsplib(source: str, encoding: str | None) -> Table:
    """Coordinates count as points of the plane or of space, whatever formula the file names for their distance."""
    file = Tsplib(read_text(source, encoding))
    if file.section("EDGE_WEIGHT"):  # Any coordinates are then for drawing only.
        raise InputError(f"{source} lists distances, and k-means needs coordinates: map it with `certiclust som`")
    if not (nodes := file.section("NODE_COORD")):
        raise InputError(f"{source} has no NODE_COORD_SECTION: is it a complete TSPLIB file?")
    header = " ".join(["node", "x", "y", "z"][: len(nodes[1].strip().partition("\n")[0].split()) or 3])
    above = file.content.count("\n", 0, nodes.start())  # Blank lines in their place keep the others' numbers.
    cells = split_text(source, Delimited(("\n" * above + header + nodes[1]).encode(), WHITESPACE, "utf-8"))
    table = parse_table(cells, ReadOptions(decimal=".", header=above + 1))
    if (declared := file.field("DIMENSION")) not in ("", str(table.n_rows)):
        raise InputError(f"{source} lists {table.n_rows:,} nodes, but its DIMENSION is {declared}: is it complete?")
    return replace(table, unused={0: "row numbers"}, decimal=None)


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
    except NO_WORKBOOK as error:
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
    return Cells(name, lambda: (_typed_row(number, list(map(row.get, columns))) for number, row in filled.items()))
