"""A graph from a list of edges with two nodes to a row, or from GML, GraphML or Pajek."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import dropwhile
from unicodedata import normalize

from certiclust._text import counted
from certiclust.core.errors import InputError
from certiclust.files.cells import WHITESPACE, Row, read_bytes, read_text, usual_width
from certiclust.files.items.source import Items, ItemSource
from certiclust.files.numbers import is_number, parse
from certiclust.files.reader import GRAPHS
from certiclust.files.table import Table, spelling_key

LENGTH_NAME = re.compile(r"dist(?!r)|dissimilar|length", re.I)
"""Values cannot show whether more means nearer or farther."""
_END_NAMES = [
    re.compile(rf"({words})[\W_]?(node)?[\W_]?(id|name)?", re.I)
    for words in (r"source|src|from|node[\W_]?[1a]", r"target|dst|dest|destination|to|node[\W_]?[2b]")
]
_HEADER_ROWS = 10
Edges = list[tuple[str, str, float]]


def named_ends(source: ItemSource) -> tuple[Row, list[int]] | None:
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


def read_graph(source: ItemSource) -> Items:
    """Edges lose their direction, and of several between two nodes the shortest counts."""
    import networkx as nx

    nodes, edges, length, numeric = _from_format(source) if source.suffix in GRAPHS else _from_rows(source)
    graph = nx.MultiGraph()
    graph.add_nodes_from(nodes)
    graph.add_weighted_edges_from(edges, "length")
    notes = [f"Read {counted(len(edges), 'edge')} among {counted(len(graph), 'node')} from {source.name}."]
    if twins := _spelled_alike(graph):
        notes.append(f"{twins[0]!r} and {twins[1]!r} count as two nodes: spell them alike if they are one.")
    has_all_pairs = all(len(graph[node]) - (node in graph[node]) == len(graph) - 1 for node in graph)
    if length:
        notes.append(f"Lengths used: {length}.")
    elif numeric:
        advice = f"If {numeric[0]!r} holds lengths or dissimilarities, name it with --edge-length"
        if has_all_pairs:
            raise InputError(f"{source.name} joins all pairs, so that each would be one step apart. {advice}")
        notes.append(f"Each edge counts as one step. {advice}.")
    if length and has_all_pairs:  # A detour must not shorten a dissimilarity that is given.
        graph.remove_edges_from(list(nx.selfloop_edges(graph)))
        matrix = nx.to_pandas_adjacency(graph, weight="length", multigraph_weight=min)
        return Items(matrix, list(graph), "node", source.listed("node", list(graph)), notes)

    largest = max(nx.connected_components(graph), key=len)
    left_out = [node for node in graph if node not in largest]
    if left_out and not source.options.largest_piece:
        raise InputError(
            f"the graph is in {nx.number_connected_components(graph):,} pieces, and {left_out[0]!r} is outside the "
            f"largest: join the pieces by edges, or pass --largest-piece to map its {len(largest):,} nodes"
        )
    graph.remove_nodes_from(left_out)
    listed = source.listed("node", list(graph), left_out)
    return Items(graph, list(graph), "node", listed, notes, "shortest_path", {"weight": "length"} if length else None)


def _spelled_alike(nodes: Iterable[str]) -> tuple[str, str] | None:
    """The first two that may be one. They are not merged, since identifiers may differ in case alone."""
    first: dict[str, str] = {}
    return next(((twin, node) for node in nodes if (twin := first.setdefault(spelling_key(node), node)) != node), None)


def _length_name(source: ItemSource, numeric: list[str]) -> str | None:
    named = list(filter(LENGTH_NAME.search, numeric))
    if len(named) > 1 and not source.options.edge_length:
        raise InputError(f"{source.name} has the lengths {' and '.join(named)}: choose one with --edge-length")
    return source.options.edge_length or next(iter(named), None)


def _from_format(source: ItemSource) -> tuple[list[str], Edges, str | None, list[str]]:
    """The nodes, the edges, the name of their lengths, and the names of all that edges have in numbers."""
    import networkx as nx

    name, is_xml = source.name, source.suffix == ".graphml"  # XML names its own encoding.
    content = read_bytes(name) if is_xml else read_text(name, source.options.encoding)
    try:
        if is_xml:
            graph = nx.parse_graphml(content)
        elif source.suffix == ".gml":
            graph = nx.parse_gml(content, label=None)
        elif re.search(r"(?im)^\*(arcs|edges)list", str(content)):  # networkx takes the second neighbour for a weight.
            raise ValueError("it has lists of neighbours in place of edges")
        else:
            graph = nx.parse_pajek(content)
        nx.utils.arbitrary_element(graph)
    except (nx.NetworkXException, ValueError, SyntaxError, LookupError, NameError, StopIteration) as error:
        raise InputError(f"{name} is no graph in {source.suffix} ({error}): save it as a list of edges") from error
    names = {node: str(own.get("label", own.get("name", node))) for node, own in graph.nodes(data=True)}
    names = names if len(set(names.values())) == len(names) else {node: str(node) for node in graph}
    attributes = (item for *_, own in graph.edges(data=True) for item in own.items())
    numeric = sorted({name for name, value in attributes if isinstance(value, int | float)})
    length = _length_name(source, numeric)
    edges = [(names[a], names[b], own.get(length) if length else 1.0) for a, b, own in graph.edges(data=True)]
    for first, second, value in edges:
        if not (isinstance(value, int | float) and value >= 0):
            raise InputError(f"{source.name}: the edge {first!r} - {second!r} needs a {length!r} of 0 or more")
    return list(names.values()), edges, length, numeric


def _from_rows(source: ItemSource) -> tuple[list[str], Edges, str | None, list[str]]:
    """As `_from_format`. Nodes are known only from their edges."""
    named = None if source.options.header == 0 else named_ends(source)
    header, rows = _split_header(source, named[0].line if named else source.options.header)
    table = Table(source.cells.source, lambda: iter(rows), header, len((header or rows[0]).cells), len(rows), {})
    ends = table.find_columns(source.options.columns) or (named[1] if named else [0, 1])
    if len(ends) != 2:
        raise InputError("--columns must name the two columns of nodes, as in --columns from,to")
    others = [column for column in range(table.width) if column not in ends]
    numeric = [table.names[column] for column in others if any(is_number(row.cell(column)) for row in rows)]
    length = _length_name(source, [table.names[column] for column in others])
    cells = table.cells(table.find_column(length)) if length else ["1"] * len(rows)
    mark, width, edges = source.decimal_mark(cells), usual_width([row.cells for row in rows]), []
    for row, cell in zip(rows, cells, strict=True):
        first, second = (normalize("NFC", row.cell(end).replace("\N{NO-BREAK SPACE}", " ")) for end in ends)
        is_ragged = source.cells.separator == WHITESPACE and len(row.cells) != width and "{" not in row.cell(2)
        if not (first and second) or is_ragged:
            raise InputError(
                f"{source.cells.place(row)} is no edge: write two nodes, in quotes if they hold a separator"
            )
        if (value := parse(cell, mark)) is None or value < 0:
            raise InputError(f"{source.cells.place(row)}: {cell!r} is no length: write a number from 0 up")
        edges.append((first, second, value))
    return [], edges, length, numeric


def _split_header(source: ItemSource, line: int | None) -> tuple[Row | None, list[Row]]:
    """Two names that no other row has are a header: as an edge, they would be cut off from the graph."""
    uncommented = (row for row in source.rows() if not is_comment(row))
    rows = list(dropwhile(lambda row: len(row.cells) < 2 or row.line < (line or 0), uncommented))
    names = Counter(cell for row in rows for cell in row.cells)
    is_alone = len(rows) > 1 and all(names[cell] == 1 and not is_number(cell) for cell in rows[0].cells)
    has_header = is_alone if line is None else line > 0
    if len(rows) <= has_header:
        raise InputError(f"{source.cells.source} has no edges: write two nodes on each line")
    return (rows[0], rows[1:]) if has_header else (None, rows)
