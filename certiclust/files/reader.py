"""The one reader of tables, for every format and every command."""

from dataclasses import replace
from pathlib import Path

from certiclust.files.binary import read_npy, read_parquet
from certiclust.files.cells import read_cells
from certiclust.files.identifiers import find_identifiers
from certiclust.files.options import AUTOMATIC, ReadOptions
from certiclust.files.parsing import parse_table
from certiclust.files.table import Table
from certiclust.files.tsplib import read_tsplib


def read_table(source: str, options: ReadOptions = AUTOMATIC) -> Table:
    """Read a file in the format that its extension names. Any other file, and "-", is a text table."""
    suffix = Path(source).suffix.lower()
    if suffix == ".npy":
        return read_npy(source)
    if suffix == ".tsp":
        return read_tsplib(source, options)
    table = read_parquet(source) if suffix in (".parquet", ".pq") else parse_table(read_cells(source, options), options)
    return replace(table, unused=find_identifiers(table) | table.unused)
