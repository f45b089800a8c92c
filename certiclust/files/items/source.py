"""A file from which the items of a map are read, and what comes of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from certiclust.core.errors import InputError
from certiclust.files import formats
from certiclust.files.cells import Row
from certiclust.files.dataset import Dataset
from certiclust.files.numbers import decimal_mark, doubtful_cell, two_readings
from certiclust.files.parsing import ReadOptions
from certiclust.files.reader import Source
from certiclust.files.tuning import MANY_ROWS, SAMPLE_ROWS


@dataclass(frozen=True)
class ItemOptions(ReadOptions):
    kind: str | None = None
    metric: str | None = None
    edge_length: str | None = None
    largest_piece: bool = False
    columns: str | Sequence[str] = ()
    exclude: str | Sequence[str] = ()
    weight_column: str | None = None
    standardize: bool = False
    drop_missing: bool = False


@dataclass(frozen=True, eq=False)
class Items:
    """`X`, `metric` and `metric_params` are as a map takes them."""

    X: Any
    names: Sequence[str]
    noun: str
    dataset: Dataset
    """The rows to write again, which of them are the items, and their weights."""
    notes: Sequence[str]
    """Sentences on how the file was read."""
    metric: str = "precomputed"
    metric_params: dict[str, Any] | None = None


class ItemSource(Source):
    options: ItemOptions

    def rows(self) -> Iterator[Row]:
        """The rows from the header on, with no spaces around their cells and no empty cells at their ends."""
        for row in self.cells.rows():
            cells = [cell.strip() for cell in row.cells]
            while cells and not cells[-1]:
                cells.pop()
            if cells and row.line >= (self.options.header or 0):
                yield Row(row.line, cells)

    @cached_property
    def glimpse(self) -> list[Row]:
        rows = list(islice(self.rows(), MANY_ROWS))
        if not rows:
            raise InputError(f"{self.cells.source} is empty")
        return rows if len(rows[-1].cells) > MANY_ROWS else list(islice(self.rows(), SAMPLE_ROWS))

    def decimal_mark(self, cells: list[str]) -> str:
        """The mark that the user gave or that these cells show. It stops at 1,234 if they show none."""
        mark = (self.options.decimal or decimal_mark(cells)) if self.cells.delimited else "."
        if mark is None and (doubtful := doubtful_cell(cells, self.cells.separator)):
            row = next(row for row in self.rows() if doubtful in row.cells)
            raise InputError(f"{self.cells.place(row)}: {two_readings(doubtful)}")
        return mark or "."

    def listed(self, noun: str, names: Sequence[str], left_out: Sequence[str] = ()) -> Dataset:
        """A table of names, for items that come from none."""
        table = formats.from_columns(self.name, [np.array([*names, *left_out], dtype=object)], [noun])
        return Dataset(table, [], np.arange(len(names)), np.empty((len(names), 0)))
