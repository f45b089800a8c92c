"""An edge list: two nodes to a row, and perhaps more columns."""

import re
from collections import Counter
from itertools import dropwhile

import networkx as nx

from certiclust._text import counted
from certiclust.cli.console import notice
from certiclust.cli.items.items import Items
from certiclust.cli.items.source import Source
from certiclust.core.errors import InputError
from certiclust.files.cells import WHITESPACE, Row, usual_width
from certiclust.files.dataset import find_column, find_columns
from certiclust.files.numbers import parse
from certiclust.files.table import Table

_END_NAMES = [
    re.compile(rf"({words})[\W_]?(node)?[\W_]?(id|name)?", re.IGNORECASE)
    for words in (r"source|src|from|node[\W_]?[1a]", r"target|dst|dest|destination|to|node[\W_]?[2b]")
]
_HEADER_ROWS = 10


def named_ends(source: Source) -> tuple[Row, list[int]] | None:
    """A header with names such as "source" and "target", and the columns that have them."""
    width = usual_width([row.cells for row in source.glimpse])
    for row in source.glimpse[:_HEADER_ROWS]:
        found = [[column for column, cell in enumerate(row.cells) if name.fullmatch(cell)] for name in _END_NAMES]
        if all(found) and not is_comment(row) and len(row.cells) >= width:
            return row, [columns[0] for columns in found]
    return None


def is_comment(row: Row) -> bool:
    """A node may be a hashtag, so a comment takes a space after its mark."""
    return row.cells[0].partition(" ")[0] in ("#", "%")


def read(source: Source) -> Items:
    args = source.args
    named = None if args.header == 0 else named_ends(source)
    header, rows = _split_header(source, named[0].line if named else args.header)
    table = Table(source.cells.source, header, len((header or rows[0]).cells), len(rows), {}, lambda: iter(rows))
    ends = find_columns(table, args.columns) or (named[1] if named else [0, 1])
    if len(ends) != 2:
        raise InputError("--columns must name the two columns of nodes, as in --columns from,to")
    length = find_column(table, args.edge_length) if args.edge_length else None
    graph = _connect(source, rows, ends, length)
    notice(f"Read {counted(len(rows), 'edge')} among {counted(len(graph), 'node')} from {table.source}.")
    if length is None and table.width > 2:
        notice("Each edge counts as one step. If a column holds lengths, name it with --edge-length.")

    largest = max(nx.connected_components(graph), key=len)
    left_out = [node for node in graph if node not in largest]
    if left_out and not args.largest_piece:
        raise InputError(
            f"the graph is in {nx.number_connected_components(graph):,} pieces, and {left_out[0]!r} is outside the "
            f"largest: join the pieces by edges, or pass --largest-piece to map its {len(largest):,} nodes"
        )
    graph.remove_nodes_from(left_out)
    params = None if length is None else {"weight": "length"}
    return Items(graph, list(graph), "node", "shortest_path", params, left_out=left_out)


def _split_header(source: Source, line: int | None) -> tuple[Row | None, list[Row]]:
    """Two names that no other row has are a header: as an edge, they would be cut off from the graph."""
    uncommented = (row for row in source.rows() if not is_comment(row))
    rows = list(dropwhile(lambda row: len(row.cells) < 2 or row.line < (line or 0), uncommented))
    if not rows:
        raise InputError(f"{source.cells.source} has no edges: write two nodes on each line")
    names = Counter(cell for row in rows for cell in row.cells)
    is_alone = len(rows) > 1 and all(names[cell] == 1 and not cell.isdecimal() for cell in rows[0].cells)
    has_header = is_alone if line is None else line > 0
    if has_header and len(rows) == 1:
        raise InputError(f"{source.cells.source} has a header, but no edges")
    return (rows[0], rows[1:]) if has_header else (None, rows)


def _connect(source: Source, rows: list[Row], ends: list[int], length: int | None) -> nx.MultiGraph:
    graph, width = nx.MultiGraph(), usual_width([row.cells for row in rows])
    spaced = source.cells.delimited is not None and source.cells.delimited.separator == WHITESPACE
    mark = "." if length is None else source.decimal_mark([_cell(row, length) for row in rows])
    for row in rows:
        first, second = (_cell(row, column) for column in ends)
        if not (first and second) or (spaced and len(row.cells) != width and "{" not in _cell(row, 2)):
            raise InputError(f"{source.place(row)} is no edge: write two nodes, in quotes if they hold a separator")
        value = 1.0 if length is None else parse(_cell(row, length), mark)
        if value is None or value < 0:
            raise InputError(f"{source.place(row)}: {_cell(row, length or 0)!r} is no length: write a number from 0 up")
        graph.add_edge(first, second, length=value)
    return graph


def _cell(row: Row, column: int) -> str:
    return row.cells[column] if column < len(row.cells) else ""
