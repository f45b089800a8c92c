"""A user's table: its rows as they came, and the numbers in its columns."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

from certiclust.core.arrays import Floats
from certiclust.core.errors import InputError
from certiclust.core.validation import MAX_VALUES
from certiclust.files.cells import Delimited, Row
from certiclust.files.tuning import MAX_COLUMNS


@dataclass(frozen=True, eq=False)
class Table:
    """Columns are numbered from 0 here, and from 1 in all that users see."""

    source: str
    header: Row | None
    width: int
    n_rows: int
    numbers: dict[int, Floats]
    """The numeric columns. NaN marks a missing cell, and an infinity one that is no finite number."""
    rows: Callable[[], Iterator[Row]]
    """Starts a pass over the rows of data."""
    unused: dict[int, str] = field(default_factory=dict)
    """Why a numeric column is no feature unless it is asked for."""
    margin: Sequence[Row] = ()
    """Titles, units, totals and footnotes: the rows that are neither header nor data."""
    delimited: Delimited | None = None
    arrow: Any = None
    """The pyarrow table, if the file was Parquet."""

    @cached_property
    def names(self) -> list[str]:
        """A distinct name for each column."""
        given = [" ".join(name.split()) for name in self.header.cells] if self.header else [""] * self.width
        names: dict[str, None] = {}
        for number, name in enumerate(given, start=1):
            names[f"{name} (column {number})" if name in names else name or f"column {number}"] = None
        return list(names)

    def row(self, index: int) -> Row:
        return next(islice(self.rows(), index, None))

    def cells(self, column: int) -> list[str]:
        """The text of a column, without the spaces around it."""
        return [row.cell(column).strip() for row in self.rows()]

    def place(self, row: Row, column: int | None = None) -> str:
        """Where a row or a cell is, as in "sales.csv, line 5, column 'price'"."""
        place = f"{self.source}, {self.unit} {row.line}"
        if column is None:
            return place
        name = self.names[column]
        return f"{place}, {name}" if re.fullmatch(r"column \d+", name) else f"{place}, column {name!r}"

    @property
    def unit(self) -> str:
        return "line" if self.delimited else "row"


def check_shape(source: str, n_rows: int, width: int) -> None:
    if n_rows == 0 or width == 0:
        raise InputError(f"{source} has no rows of data")
    if width > MAX_COLUMNS:
        raise InputError(f"{source} has {width:,} columns, above the limit of {MAX_COLUMNS:,}: put one point per row")
    if n_rows * width > MAX_VALUES:
        raise InputError(f"{source} has {n_rows * width:,} values, above the limit of {MAX_VALUES:,}: use a sample")
