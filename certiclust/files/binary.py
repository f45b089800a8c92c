"""Tables whose columns already have types: arrays, .npy and Parquet."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from certiclust.core.errors import InputError, require
from certiclust.files.cells import Row
from certiclust.files.table import Table, check_shape
from certiclust.files.tuning import BATCH_CELLS


def from_array(source: str, array: NDArray[Any], names: Sequence[str] | None = None) -> Table:
    check_shape(source, *array.shape)
    return Table(
        source,
        Row(0, names) if names else None,
        array.shape[1],
        len(array),
        numbers={column: np.asarray(values, dtype=np.float64) for column, values in enumerate(array.T)},
        rows=lambda: _rows(row.tolist() for row in np.asarray(array)),
    )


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
    return from_array(source, array[:, None] if array.ndim == 1 else array)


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

    def rows() -> Iterator[Row]:
        batches = table.to_batches(max(1, BATCH_CELLS // table.num_columns))
        return _rows(row for batch in batches for row in zip(*(part.to_pylist() for part in batch), strict=True))

    return Table(source, Row(0, table.column_names), table.num_columns, table.num_rows, numbers, rows, arrow=table)


def _rows(records: Iterable[Sequence[Any]]) -> Iterator[Row]:
    for number, values in enumerate(records, start=1):
        yield Row(number, ["" if value is None else str(value) for value in values], values)
