"""Dissimilarities that a file gives for pairs of items, as a matrix or as a graph.

A matrix, with or without labels, is square, one triangle or one run of numbers. A graph is a list of edges with two
nodes to a row, or GML, GraphML or Pajek.
"""

import math
import re
from collections import Counter
from itertools import dropwhile, islice
from typing import NamedTuple

import numpy as np

from certiclust._text import counted
from certiclust.core.arrays import Floats
from certiclust.core.errors import InputError
from certiclust.files.cells import WHITESPACE, Row, read_bytes, read_text, usual_width
from certiclust.files.formats import Tsplib
from certiclust.files.numbers import is_number, is_text, parse, parse_column, value_of
from certiclust.files.reader import GRAPHS, Items, ItemSource
from certiclust.files.table import Table

_MOST_MARGIN_ROWS = 20
_MARKED = re.compile(r"[.,]\d")
LENGTH_NAME = re.compile(r"dist(?!r)|dissimilar|length", re.I)
"""Values cannot show whether more means nearer or farther."""
_END_NAMES = [
    re.compile(rf"({words})[\W_]?(node)?[\W_]?(id|name)?", re.I)
    for words in (r"source|src|from|node[\W_]?[1a]", r"target|dst|dest|destination|to|node[\W_]?[2b]")
]
_HEADER_ROWS = 10

Edges = list[tuple[str, str, float]]


class Matrix(NamedTuple):
    values: Floats
    """NaN for an empty cell, and infinity for one that is no number."""
    labels: list[str] | None = None
    lines: list[int] | None = None
    is_certain: bool = False
    """Whether its shape, or the same labels above and beside it, leave no other reading."""

    @property
    def is_plausible(self) -> bool:
        diagonal = np.nan_to_num(self.values.diagonal(), posinf=1.0)
        return self.is_certain or (len(diagonal) > 2 and bool(np.mean(abs(diagonal) < 1e-6) > 0.9))


class _Line(NamedTuple):
    """Only the first cell of a row is kept as text, so that a large file is never held as strings."""

    number: int
    first: str
    values: Floats


def read_matrix(source: ItemSource, matrix: Matrix | None) -> Items:
    import pandas as pd

    if matrix is None:  # One column in the order of R's `dist` and SciPy's `pdist`.
        runs = [values for column, values in source.table.numbers.items() if column not in source.table.unused]
        if len(runs) == 1 and (triangle := _unfolded(runs[0], is_lower=False, has_diagonal=False)) is not None:
            matrix = Matrix(triangle)
    if matrix is None:
        raise InputError(
            f"{source.name} is no square matrix: it needs a row and a column for each of n items, "
            "or one column of n(n-1)/2 values"
        )
    given = np.where(np.isin(matrix.values, list(map(value_of, source.options.missing))), np.nan, matrix.values)
    n, values = len(given), np.where(np.isnan(given), given.T, given)
    names = matrix.labels if matrix.labels and all(matrix.labels) else [str(number) for number in range(1, n + 1)]
    np.fill_diagonal(values, np.nan_to_num(values.diagonal(), posinf=np.inf))
    if not np.isfinite(values).all():
        i, j = np.argwhere(np.isinf(given) if np.isinf(given).any() else np.isnan(values))[0]
        fault = "is missing" if np.isnan(values[i, j]) else "is no finite number"
        place = source.cells.place(Row(matrix.lines[i], ())) if matrix.lines else source.name
        raise InputError(f"{place}: the dissimilarity between {names[i]!r} and {names[j]!r} {fault}")
    note = f"Read a matrix of dissimilarities between {n:,} items from {source.name}."
    return Items(pd.DataFrame(values, index=names, copy=False), names, "item", source.listed("item", names), [note])


def find_matrix(source: ItemSource) -> Matrix | None:
    """The likelier of the square readings, with labels at the side or without, if there is one."""
    if source.suffix == ".tsp":
        return _from_tsplib(source.name, Tsplib(read_text(source.name, source.options.encoding)))
    if not source.has_cells:
        table = source.table
        columns = [column for column in table.numbers if table.unused.get(column) != "row names"]
        if len(columns) != table.n_rows:
            return None
        labels = [table.names[column] for column in columns] if table.header else None
        return Matrix(np.column_stack([table.numbers[column] for column in columns]), labels)

    seen = [cell for row in source.glimpse for cell in row.cells[1:]]
    mark, is_marked = source.decimal_mark(seen), _MARKED.search(" ".join(seen))
    rows, width = [], 0
    for row in source.rows():  # The label is parsed apart, or it would slow all the rest.
        if not is_marked and (is_marked := _MARKED.search(" ".join(row.cells[1:]))):  # Whole numbers so far.
            mark = source.decimal_mark(list(row.cells[1:]))
        parts = [parse_column(cells, mark, source.options.missing) for cells in (row.cells[:1], row.cells[1:])]
        rows.append(_Line(row.line, row.cells[0], np.concatenate(parts)))
        width = max(width, len(row.cells))
        if len(rows) > width + _MOST_MARGIN_ROWS:
            return None
    if triangle := _staircase(rows):
        return triangle
    while rows and not np.isfinite(rows[-1].values).any() and (len(rows[-1].values) > 1 or len(rows) > width):
        rows.pop()  # Footnotes.
    sides = (1,) if rows and is_text(rows[-1].first) else (0, 1)
    found = [matrix for side in sides if (matrix := _cut(source, rows, side))]
    best = max(found, key=lambda matrix: (matrix.is_certain, matrix.is_plausible), default=None)
    return best if best and best.is_plausible else _match_labels(source) or best


def _unfolded(values: Floats, is_lower: bool, has_diagonal: bool) -> Floats | None:
    """A triangle from its rows in one run, if so many values make one."""
    n, offset = math.isqrt(2 * len(values)) + (not has_diagonal), int(not has_diagonal)
    if n < 2 or (n - offset) * (n - offset + 1) != 2 * len(values):
        return None
    matrix = np.full((n, n), np.nan)
    matrix[np.tri(n, k=-offset, dtype=bool) if is_lower else np.tri(n, k=-offset, dtype=bool).T] = values
    return matrix


def _from_tsplib(name: str, file: Tsplib) -> Matrix | None:
    if not (section := file.section("EDGE_WEIGHT")):
        return None
    run, form, n = parse_column(section[1].split(), "."), file.field("EDGE_WEIGHT_FORMAT"), file.field("DIMENSION")
    if form == "FULL_MATRIX":
        side = math.isqrt(len(run))
        values = run.reshape(side, side) if side**2 == len(run) else None
    else:  # The columns of one triangle are the rows of the other.
        values = _unfolded(run, form.startswith("LOWER") == form.endswith("ROW"), "DIAG" in form) if form else None
    if values is None or str(len(values)) != n:
        raise InputError(f"{name} has {len(run):,} distances, which do not fit EDGE_WEIGHT_FORMAT and DIMENSION {n}")
    np.fill_diagonal(values, 0)  # Some files have a huge number there, to forbid staying put.
    return Matrix(values, is_certain=True)


def _staircase(rows: list[_Line]) -> Matrix | None:
    """A triangle with no header, whose rows grow or shrink by one. PHYLIP puts the number of items above it."""
    is_counted = len(rows[0].values) == 1 and rows[0].first == str(len(rows) - 1)
    rows = rows[is_counted:]
    if len(rows) < 3:
        return None
    side = is_text(rows[-1].first) or (is_counted and rows[-1].values[-1] != 0)
    parts = [row.values[int(side) :] for row in rows]
    steps, run = set(np.diff([len(part) for part in parts])), np.concatenate(parts)
    if steps not in ({1}, {-1}) or min(map(len, parts)) > 1 or np.isinf(run).any():
        return None
    is_lower = steps == {1}
    has_diagonal = all(len(part) and not part[-1 if is_lower else 0] > 0 for part in parts)
    values = _unfolded(run, is_lower, has_diagonal)
    if values is None or ((side or is_counted) and len(values) != len(rows)):
        return None
    return Matrix(values, [row.first for row in rows] if side else None, is_certain=bool(side or has_diagonal))


def _match_labels(source: ItemSource) -> Matrix | None:
    """A table in which each row is named after a column is a matrix, whatever other columns and totals it has."""
    try:
        table = source.table
    except InputError:
        return None
    columns = {table.names[column]: values for column, values in table.numbers.items()}
    for labels in map(table.cells, set(range(table.width)) - set(table.numbers)):
        absent = [label for label in labels if label not in columns]
        if absent and 2 * len(set(labels) & set(columns)) > len(labels):
            raise InputError(f"{source.name} has no column for the row {absent[0]!r}: add it, or pass --kind table")
        if not absent and len(set(labels)) == len(labels) > 1:
            values = np.column_stack([columns[label] for label in labels])
            return Matrix(values, labels, [row.line for row in table.rows()], is_certain=True)
    return None


def _cut(source: ItemSource, rows: list[_Line], side: int) -> Matrix | None:
    """Take the last rows as the matrix, after `side` columns of labels. The row above them may be its header."""

    def header_of(n: int) -> list[str]:
        return list(next(islice(source.rows(), len(rows) - n - 1, None)).cells[-n:]) if len(rows) > n else []

    n = max((len(row.values) for row in rows if np.isfinite(row.values).any()), default=0) - side
    if side and sorted(header_of(n + 1)) == sorted(row.first for row in rows[-n - 1 :]):
        n += 1  # A triangle without its diagonal.
    if not 1 < n <= len(rows) or any(np.isfinite(row.values).sum() > 1 for row in rows[: -n - 1]):
        return None
    header, values, lines = header_of(n), np.full((n, n), np.nan), [row.number for row in rows[-n:]]
    for i, row in enumerate(rows[-n:]):
        values[i, : len(row.values) - side] = row.values[side : side + n]
    labels = [row.first for row in rows[-n:]] if side else header
    if side and sorted(header) == sorted(labels):
        if len(above := rows[-n - 1].values) > n and _is_a_first_row(above, values):
            return None
        order = slice(None) if header == labels else [header.index(label) for label in labels]
        return Matrix(values[:, order], labels, lines, is_certain=True)
    return Matrix(values, labels if len(labels) == n else None, lines)


def _is_a_first_row(above: Floats, values: Floats) -> bool:
    """By symmetry, the first row and column of a bare matrix look like numeric labels. Its corner gives it away."""
    if not np.isfinite(above[1:]).all():
        return False
    could_be_labels = len(set(above[1:])) == len(values) and (above[1:] % 1 == 0).all()
    return bool(above[0] == 0 or (np.isnan(above[0]) and np.isnan(values[0, 0]) and not could_be_labels))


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
        first, second, place = row.cell(ends[0]), row.cell(ends[1]), source.cells.place(row)
        is_ragged = source.cells.separator == WHITESPACE and len(row.cells) != width and "{" not in row.cell(2)
        if not (first and second) or is_ragged:
            raise InputError(f"{place} is no edge: write two nodes, in quotes if they hold a separator")
        if (value := parse(cell, mark)) is None or value < 0:
            raise InputError(f"{place}: {cell!r} is no length: write a number from 0 up")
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
