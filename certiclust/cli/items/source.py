"""A file that is opened once, since it may be standard input, and then looked at in several ways."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path

from certiclust import instances
from certiclust.cli.inputs import load_table, read_options
from certiclust.core.errors import InputError
from certiclust.files.cells import Cells, Row, read_cells
from certiclust.files.identifiers import find_identifiers
from certiclust.files.numbers import decimal_mark, parse
from certiclust.files.parsing import parse_table
from certiclust.files.table import Table
from certiclust.files.text import STANDARD_STREAM
from certiclust.instances.words import WORD_LISTS

GLIMPSE_ROWS = 2000
_WITHOUT_CELLS = (".npy", ".parquet", ".pq", ".tsp")


class Source:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args, self.suffix = args, Path(args.file).suffix.lower()
        is_file = args.file == STANDARD_STREAM or Path(args.file).exists()
        self.is_word_list = args.file in WORD_LISTS and not Path(args.file).is_file()
        self.has_cells = is_file and not self.is_word_list and self.suffix not in _WITHOUT_CELLS
        if instances.is_available(args.file) and not Path(args.file).is_file():
            self.has_cells = False

    @cached_property
    def cells(self) -> Cells:
        if not self.has_cells:
            table = self.table
            return Cells(table.source, lambda: _with_header(table))
        return read_cells(self.args.file, read_options(self.args))

    @cached_property
    def table(self) -> Table:
        if not self.has_cells:
            return load_table(self.args)
        table = parse_table(self.cells, read_options(self.args))
        return replace(table, unused=find_identifiers(table) | table.unused)

    def rows(self) -> Iterator[Row]:
        """The rows from the header on, with no spaces around their cells and no empty cells at their ends."""
        for row in self.cells.rows():
            cells = [cell.strip() for cell in row.cells]
            while cells and not cells[-1]:
                cells.pop()
            if cells and row.line >= (self.args.header or 0):
                yield Row(row.line, cells)

    @cached_property
    def glimpse(self) -> list[Row]:
        rows = list(islice(self.rows(), 20))
        if not rows:
            raise InputError(f"{self.cells.source} is empty")
        return rows if len(rows[-1].cells) > 20 else list(islice(self.rows(), GLIMPSE_ROWS))

    def place(self, row: Row) -> str:
        return f"{self.cells.source}, {'line' if self.cells.delimited else 'row'} {row.line}"

    def decimal_mark(self, cells: list[str]) -> str:
        """The mark that the user gave or that these cells show. 1,234 alone shows none."""
        if self.cells.delimited is None:
            return "."
        mark: str | None = self.args.decimal or decimal_mark(cells)
        doubtful = next((cell for cell in cells if "," in cell and parse(cell, ",") is not None), None)
        if mark is None and doubtful and self.cells.delimited.separator != ",":
            raise InputError(
                f"{self.cells.source}: {doubtful!r} can be read in two ways: pass --decimal . or --decimal ,"
            )
        return mark or "."


def _with_header(table: Table) -> Iterator[Row]:
    if table.header:
        yield table.header
    yield from table.rows()
