"""The items of a map from a file: words, rows of a table, a matrix of dissimilarities or a graph."""

import os
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from certiclust.core.errors import InputError
from certiclust.files.cells import WHITESPACE, usual_width
from certiclust.files.dataset import Dataset, select
from certiclust.files.items import graphs, matrices
from certiclust.files.items.source import ItemOptions, Items, ItemSource
from certiclust.files.items.strings import is_heading, read_words
from certiclust.files.numbers import is_number, is_text
from certiclust.files.reader import GRAPHS
from certiclust.files.table import Table

_APPLIES_TO = {
    "metric": ("words", "table"),
    "edge_length": ("edges",),
    "largest_piece": ("edges",),
    "columns": ("words", "table", "edges"),
    "weight_column": ("words", "table"),
    "exclude": ("table",),
    "standardize": ("table",),
    "drop_missing": ("words", "table"),
}


def read_items(
    source: str | os.PathLike[str], choose: Callable[[Table], Dataset] | None = None, **options: Any
) -> Items:
    """Read what a map is made of. Where two kinds of file are likely, an InputError asks for `kind`.

    The options are those of `read_table` and `select`, and `kind`, `metric`, `edge_length` and `largest_piece`.
    `choose` takes the place of `select` for a table.
    """
    file = ItemSource(source, ItemOptions(**options))
    matrix = cache(partial(matrices.find_matrix, file))
    readers: dict[str, Callable[[ItemSource], Items]] = {
        "words": read_words,
        "table": partial(_read_rows, choose=choose),
        "edges": graphs.read_graph,
    }
    kind = file.options.kind or _find_kind(file, matrix)
    if kind not in (*readers, "matrix"):
        raise InputError(f"kind must be words, table, matrix or edges, not {kind!r}")
    for option, kinds in _APPLIES_TO.items():
        if getattr(file.options, option) and kind not in kinds:
            raise InputError(f"--{option.replace('_', '-')} does not apply, as {file.name} is read as --kind {kind}")
    return matrices.read_matrix(file, matrix()) if kind == "matrix" else readers[kind](file)


def _find_kind(source: ItemSource, find: Callable[[], matrices.Matrix | None]) -> str:
    from certiclust.dsom.spaces.strings import is_edit_distance  # Only a map is worth loading its kernels.

    options = source.options
    if source.is_word_list or is_edit_distance(options.metric):
        return "words"
    if options.edge_length or options.largest_piece or source.suffix in (".edges", ".edgelist", *GRAPHS):
        return "edges"
    if options.columns:
        first, *others = source.table.find_columns(options.columns)
        return "table" if others or first in source.table.numbers else "words"
    if options.exclude or options.standardize:
        return "table"
    if source.suffix != ".tsp" and graphs.named_ends(source):
        return "edges"
    if (matrix := find()) and matrix.is_plausible:
        return "matrix"
    return _by_content(source) if source.has_cells else "table"


def _by_content(source: ItemSource) -> str:
    rows = [row.cells for row in source.glimpse if not graphs.is_comment(row)] or [row.cells for row in source.glimpse]
    width = usual_width(rows)
    regular = [cells for cells in rows if len(cells) == width]
    columns = list(zip(*regular, strict=True))
    numeric = [2 * sum(map(is_number, cells)) > len(cells) for cells in columns]
    if width == 1:
        is_numeric = 2 * sum(any(map(is_number, cells)) for cells in rows) > len(rows)
        return "table" if is_numeric else "words"

    # In a connected graph, many nodes stand in both columns. Two columns of words or classes have nothing in common.
    first, second = map(set, columns[:2])
    linked = 10 * len(first & second) > min(len(first), len(second))
    is_ragged = 10 * len(regular) < 9 * len(rows) - 20
    if source.cells.separator == WHITESPACE and not any(numeric) and (is_ragged or width > 2 or not linked):
        return "words"
    if not any(numeric[:2]) and linked:
        return "edges"
    if not any(numeric) and any(map(is_heading, rows[0])):
        return "words"
    are_pairs = width <= 3 and linked and all(cell.isdecimal() for cells in columns[:2] for cell in cells[1:])
    are_named = is_text(columns[0][0]) and is_text(columns[1][0]) and not graphs.LENGTH_NAME.search(columns[-1][0])
    if any(numeric) and (not are_pairs or are_named or source.options.metric):
        return "table"
    other = "points (--kind table)" if any(numeric) else "strings (--kind words, with --columns to choose one)"
    raise InputError(f"{source.cells.source} could be an edge list (--kind edges) or {other}: say which")


def _name_column(data: Dataset) -> int | None:
    """The first column of text or identifiers that tells the rows apart, or else the first of all."""
    naming = sorted(column for column, why in data.left_out.items() if why in ("text", "identifiers", "row names"))
    telling = data.table.telling_column(naming)
    return next(iter(naming), None) if telling is None else telling


def _read_rows(source: ItemSource, choose: Callable[[Table], Dataset] | None) -> Items:
    """A row is named by a column of text or identifiers, and by its place in the file unless that is unique."""
    options, table, metric = source.options, source.table, source.options.metric or "euclidean"
    if metric == "precomputed":
        raise InputError("for a file of dissimilarities, pass --kind matrix in place of --metric precomputed")
    choices = options.columns, options.exclude, options.weight_column, options.standardize, options.drop_missing
    data = choose(table) if choose else select(table, *choices)
    points, column = data.points, _name_column(data)
    if metric in ("cosine", "correlation"):
        is_flat = (points == (0 if metric == "cosine" else points[:, :1])).all(axis=1)
        if is_flat.any():
            raise InputError(
                f"{table.place(table.row(int(data.kept[is_flat.argmax()])))} has no {metric} distance, as its values "
                f"are all {'zero' if metric == 'cosine' else 'equal'}: remove the row, or choose another --metric"
            )
    if column is None and not table.delimited and not table.margin:
        rows = [(number, "") for number in range(1, table.n_rows + 1)]
    else:
        rows = [(row.line, "" if column is None else row.cell(column).strip()) for row in table.rows()]
    unique = len({label for _, label in rows}) == len(rows)
    names = [label if unique else f"{label} ({line})" if label else f"{table.unit} {line}" for line, label in rows]
    return Items(points, [names[index] for index in data.kept], "row", data, data.describe(), metric)
