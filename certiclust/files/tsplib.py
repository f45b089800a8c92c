"""The node coordinates of a TSPLIB file (Reinelt, "TSPLIB: a traveling salesman problem library")."""

import re
from dataclasses import replace
from itertools import takewhile

from certiclust.core.errors import InputError
from certiclust.files.cells import WHITESPACE, Cells, Delimited, Row
from certiclust.files.options import ReadOptions
from certiclust.files.parsing import parse_table
from certiclust.files.table import Table
from certiclust.files.text import read_text

_SECTIONS = ("NODE_COORD_SECTION", "DISPLAY_DATA_SECTION")
_KEYWORD = re.compile(r"EOF|[A-Z_]+_SECTION:?")


def read_tsplib(source: str, options: ReadOptions) -> Table:
    """Coordinates count as points of the plane or of space, whatever distance the file names."""
    content, encoding = read_text(source, options.encoding)
    rows = [Row(number, line.split()) for number, line in enumerate(content.splitlines(), start=1) if line.strip()]
    start = next((index for index, row in enumerate(rows) if row.cells[0].rstrip(":") in _SECTIONS), None)
    if start is None:
        raise InputError(f"{source} has no NODE_COORD_SECTION: k-means needs coordinates, not distances alone")
    nodes = list(takewhile(lambda row: not _KEYWORD.fullmatch(row.cells[0]), rows[start + 1 :]))
    declared = re.search(r"\bDIMENSION\s*:?\s*(\d+)", content)
    if declared and int(declared[1]) != len(nodes):
        raise InputError(f"{source} lists {len(nodes):,} nodes, but its DIMENSION is {declared[1]}: is it complete?")
    header = Row(rows[start].line, ["node", "x", "y", "z"][: len(nodes[0].cells) if nodes else 3])
    cells = Cells(source, lambda: iter([header, *nodes]), Delimited(b"", WHITESPACE, encoding))
    table = parse_table(cells, ReadOptions(decimal=".", header=header.line))
    return replace(table, unused={0: "row numbers"})
