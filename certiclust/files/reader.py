"""The way in, for every format and every command: from the name of a file to its cells and its table."""

import os
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from certiclust import instances
from certiclust.core.errors import InputError
from certiclust.core.output import STANDARD_STREAM
from certiclust.files import formats
from certiclust.files.cells import Cells, read_cells
from certiclust.files.identifiers import find_identifiers
from certiclust.files.margins import without_notes, without_totals
from certiclust.files.parsing import ReadOptions, parse_table
from certiclust.files.table import Table

GRAPHS = (".gml", ".graphml", ".net", ".paj")
UNSUPPORTED = (".xls", ".xlsb", ".ods", ".numbers", ".json", ".jsonl", ".npz", ".bz2", ".xz", ".zip", ".tar", ".pdf")
_DECLARED = (".npy", ".parquet", ".pq", ".arff", ".tsp")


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
