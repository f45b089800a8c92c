"""Tables in formats that declare their columns: arrays, .npy, Parquet, ARFF and TSPLIB."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from certiclust.core.errors import InputError, require
from certiclust.files.cells import WHITESPACE, Delimited, Row, split_text
from certiclust.files.parsing import ReadOptions, parse_table
from certiclust.files.table import Table, check_shape
from certiclust.files.text import read_text
from certiclust.files.tuning import BATCH_CELLS


def from_columns(source: str, columns: Sequence[NDArray[Any]], names: Sequence[str] | None) -> Table:
    check_shape(source, len(columns[0]), len(columns))
    numbers = {number: np.asarray(own, float) for number, own in enumerate(columns) if own.dtype.kind in "biuf"}

    def rows() -> Iterator[Row]:
        size = max(1, BATCH_CELLS // len(columns))
        return _rows(
            [own[start : start + size].tolist() for own in columns] for start in range(0, len(columns[0]), size)
        )

    return Table(source, Row(0, names) if names else None, len(columns), len(columns[0]), numbers, rows)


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

    def rows() -> Iterator[Row]:
        batches = table.to_batches(max(1, BATCH_CELLS // len(names)))
        return _rows([part.to_pylist() for part in batch] for batch in batches)

    return Table(source, Row(0, names), len(names), table.num_rows, numbers, rows, unused, arrow=table)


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


def _rows(batches: Iterable[list[list[Any]]]) -> Iterator[Row]:
    for number, values in enumerate((row for batch in batches for row in zip(*batch, strict=True)), start=1):
        yield Row(number, ["" if value is None else str(value) for value in values], values)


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
