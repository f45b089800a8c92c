"""The node coordinates of a TSPLIB file (Reinelt, "TSPLIB: a traveling salesman problem library")."""

import re
from dataclasses import replace
from itertools import takewhile

from certiclust.core.errors import InputError
from certiclust.files.cells import WHITESPACE, Delimited, split_text
from certiclust.files.options import ReadOptions
from certiclust.files.parsing import parse_table
from certiclust.files.table import Table
from certiclust.files.text import read_text

_SECTIONS = ("NODE_COORD_SECTION", "DISPLAY_DATA_SECTION")
_KEYWORD = re.compile(r"EOF|[A-Z_]+_SECTION:?")


def read_tsplib(source: str, options: ReadOptions) -> Table:
    """Coordinates count as points of the plane or of space, whatever distance the file names."""
    content, encoding = read_text(source, options.encoding)
    lines = content.splitlines()
    start = next((index for index, line in enumerate(lines) if line.strip(" \t:") in _SECTIONS), None)
    if start is None:
        raise InputError(f"{source} has no NODE_COORD_SECTION: k-means needs coordinates, not distances alone")
    nodes = list(takewhile(lambda line: not _KEYWORD.fullmatch(line.strip()), lines[start + 1 :]))
    header = ["node", "x", "y", "z"][: next((len(line.split()) for line in nodes if line.strip()), 3)]
    section = "\n".join([*[""] * start, " ".join(header), *nodes])  # Blank lines keep the others' numbers.
    cells = split_text(source, Delimited(section.encode(), WHITESPACE, encoding))
    table = parse_table(cells, ReadOptions(decimal=".", header=start + 1))
    declared = re.search(r"\bDIMENSION\s*:?\s*(\d+)", content)
    if declared and int(declared[1]) != table.n_rows:
        raise InputError(f"{source} lists {table.n_rows:,} nodes, but its DIMENSION is {declared[1]}: is it complete?")
    return replace(table, unused={0: "row numbers"})
