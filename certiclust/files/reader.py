"""The way in, for every format and every command: a file as a table, as labels for one, or as a source of items."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np

from certiclust import instances
from certiclust._text import counted
from certiclust.core.errors import InputError
from certiclust.core.output import STANDARD_STREAM
from certiclust.files import formats
from certiclust.files.cells import Cells, Row, read_cells
from certiclust.files.dataset import Dataset
from certiclust.files.measurements import find_identifiers, without_notes, without_totals
from certiclust.files.numbers import decimal_mark, doubtful_cell, is_missing, is_number, two_readings, value_of
from certiclust.files.parsing import ReadOptions, parse_table
from certiclust.files.table import Table, folded
from certiclust.files.tuning import MANY_ROWS, SAMPLE_ROWS

GRAPHS = (".gml", ".graphml", ".net", ".paj")
UNSUPPORTED = (".xls", ".xlsb", ".ods", ".numbers", ".json", ".jsonl", ".npz", ".bz2", ".xz", ".zip", ".tar", ".pdf")
_DECLARED = (".npy", ".parquet", ".pq", ".arff", ".tsp")
_LABEL_NAME = re.compile(r"\s*(cluster|label|class|group|segment)s?(_\d+)?\s*", re.I)


def read_table(source: str | os.PathLike[str], **options: Any) -> Table:
    """Read a file in the format that its extension names, a bundled instance, or "-" for standard input.

    The options are those of the commands: `separator`, `decimal`, `header`, `encoding`, `sheet`, `missing` and
    `totals`. Where the file can be read in two ways, an InputError names the line and the option that settles it.
    """
    return Source(source, ReadOptions(**options)).table


class Source:
    """A file that is opened once, since it may be standard input. It comes before an instance of the same name."""

    def __init__(self, source: str | os.PathLike[str], options: ReadOptions) -> None:
        if options.decimal not in (None, ".", ",") or options.totals not in (None, "keep", "skip"):
            raise InputError("decimal must be '.' or ',', and totals 'keep' or 'skip'")
        marks = options.missing if isinstance(options.missing, list | tuple) else [options.missing]
        self.name, self.options = os.fspath(source), replace(options, missing=[str(mark) for mark in marks])
        self.suffix = Path(self.name.lower().removesuffix(".gz")).suffix
        is_bundled = instances.is_available(self.name) or self.name in instances.WORD_LISTS
        self.is_bundled = is_bundled and not Path(self.name).is_file()
        self.is_word_list = self.is_bundled and self.name in instances.WORD_LISTS
        self.has_cells = not self.is_bundled and self.suffix not in _DECLARED
        if not (is_bundled or self.name == STANDARD_STREAM or Path(self.name).exists()):
            raise InputError(f"there is no file {self.name}, and no such bundled instance: see `certiclust instances`")
        if self.suffix in UNSUPPORTED:
            raise InputError(f"{self.name} cannot be read as {self.suffix}: unpack it, or save it as CSV or .xlsx")

    @cached_property
    def cells(self) -> Cells:
        if self.suffix in GRAPHS:
            raise InputError(f"{self.name} holds a graph, which has no columns: map it with `certiclust som`")
        if not self.has_cells:
            table = self.table
            return Cells(table.source, lambda: chain([table.header] if table.header else [], table.rows()))
        if self.suffix in (".xlsx", ".xlsm"):
            return formats.read_sheet(self.name, self.options.sheet)
        return read_cells(self.name, self.options.encoding, self.options.separator)

    @cached_property
    def table(self) -> Table:
        table = replace(self._parse(), missing=self.options.missing)
        if self.is_bundled or self.suffix in (".npy", ".tsp"):
            return table
        table = without_notes(table) if self.has_cells else table
        marked = replace(table, unused=find_identifiers(table) | table.unused)
        data = marked if self.options.totals == "keep" else without_totals(marked, self.options.totals == "skip")
        # A total may have hidden that a column counts the rows.
        return marked if data is marked else replace(data, unused=find_identifiers(data) | data.unused)

    def _parse(self) -> Table:
        name, encoding = self.name, self.options.encoding
        if self.has_cells:
            return parse_table(self.cells, self.options)
        if self.is_word_list:
            raise InputError(f"{name} is a list of words, which has no columns: map it with `certiclust som`")
        if self.is_bundled:
            return formats.from_columns(name, list(instances.load(name).T), instances.columns(name))
        if self.suffix in (".arff", ".tsp"):
            return (formats.read_arff if self.suffix == ".arff" else formats.read_tsplib)(name, encoding)
        return formats.read_npy(name) if self.suffix == ".npy" else formats.read_parquet(name)


def read_labels(table: Table, choice: str | None, encoding: str | None) -> tuple[list[str], int | None]:
    """The label of each row, empty if it is missing, and the column that holds them unless a file does."""
    written = [name for name in table.names if re.fullmatch(r"cluster(_\d+)?", name, re.I)]
    if choice is None and len(written) > 1:
        raise InputError(f"{table.source} has the columns {' and '.join(written)}: choose one with --labels")
    try:
        column = table.find_column(choice or "cluster")
        labels = table.cells(column)
    except InputError as error:
        if choice is None or not Path(choice).is_file():
            raise InputError(f"{error}. Give --labels the column or the file that holds your labels") from None
        column, labels = None, _from_file(choice, table, encoding)
    labels = ["" if is_missing(label) or label in table.missing else normalize("NFC", label) for label in labels]
    spellings: dict[str | float, str] = {}
    for label in dict.fromkeys(labels):
        key = value_of(label) if is_number(label) and len(label) < 16 else folded(label).rstrip(".,;")
        if (first := spellings.setdefault(key, label)) != label:
            place = table.place(table.row(labels.index(label)))
            raise InputError(f"{place}: the labels {first!r} and {label!r} may be one: spell them alike, or rename one")
    return labels, column


def _from_file(name: str, table: Table, encoding: str | None) -> list[str]:
    """Labels may be words, so only their count shows whether the first line is a header."""
    source = Source(name, options := ReadOptions(header=0, decimal=".", encoding=encoding, totals="keep"))
    is_text_file = source.has_cells and source.suffix not in (".xlsx", ".xlsm")
    # Spaces belong to the labels, as in "big spender".
    own = parse_table(
        read_cells(name, encoding, None, spaces_separate=False) if is_text_file else source.cells, options
    )
    named = [column for column, cell in enumerate(own.row(0).cells) if _LABEL_NAME.fullmatch(cell)]
    follows_row_names = own.width == 2 and not named and len(set(own.cells(0))) == own.n_rows
    if len(named) != 1 and own.width > 1 and not follows_row_names:
        raise InputError(f"{own.source} has {own.width} columns: name the one with the labels, and no other, 'cluster'")
    labels = own.cells(named[0] if len(named) == 1 else own.width - 1)
    surely_header = _LABEL_NAME.fullmatch(labels[0]) and labels[0] not in labels[1:]
    maybe_header = labels[0] not in labels[1:] or not own.row(0).cells[0]  # pandas writes ",0" above an unnamed column.
    surplus = len(labels) - table.n_rows
    if not ((surplus == 0 and not surely_header) or (surplus == 1 and maybe_header)):
        raise InputError(
            f"{name} has {counted(len(labels), 'line')} for the {table.n_rows:,} rows of {table.source}: "
            "give one label for each row, with at most a header above them"
        )
    return labels[-table.n_rows :]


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
