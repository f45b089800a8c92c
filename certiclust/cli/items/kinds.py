"""Which of the four kinds a file is. Where two readings are likely, the user is asked."""

from certiclust.cli.items.edges import is_comment, named_ends
from certiclust.cli.items.matrices import is_matrix
from certiclust.cli.items.source import Source
from certiclust.cli.items.words import is_heading
from certiclust.core.errors import InputError
from certiclust.dsom.spaces.strings import is_edit_distance
from certiclust.files.cells import WHITESPACE, usual_width
from certiclust.files.dataset import find_columns
from certiclust.files.numbers import is_number, is_text


def find_kind(source: Source) -> str:
    args = source.args
    if source.is_word_list or is_edit_distance(args.metric):
        return "words"
    if args.edge_length or args.largest_piece or source.suffix in (".edges", ".edgelist"):
        return "edges"
    if args.columns:
        n_text = sum(column not in source.table.numbers for column in find_columns(source.table, args.columns))
        return "words" if n_text == len(find_columns(source.table, args.columns)) == 1 else "table"
    if args.exclude or args.standardize:
        return "table"
    if not source.has_cells:
        return "matrix" if is_matrix(source) else "table"
    rows = [row.cells for row in source.glimpse if not is_comment(row)] or [row.cells for row in source.glimpse]
    if named_ends(source):
        return "edges"
    if is_matrix(source):
        return "matrix"
    return _by_content(source, [list(cells) for cells in rows])


def _by_content(source: Source, rows: list[list[str]]) -> str:
    width = usual_width(rows)
    regular = [cells for cells in rows if len(cells) == width]
    columns = list(zip(*regular, strict=True))
    numeric = [2 * sum(map(is_number, cells)) > len(cells) for cells in columns]
    if width == 1:
        return "table" if numeric[0] else "words"

    # In a connected graph, many nodes stand in both columns. Two columns of words or classes have nothing in common.
    first, second = map(set, columns[:2])
    linked = 10 * len(first & second) > min(len(first), len(second))
    spaced = source.cells.delimited is not None and source.cells.delimited.separator == WHITESPACE
    is_ragged = 10 * len(regular) < 9 * len(rows) - 20
    if spaced and not any(numeric) and (is_ragged or width > 2 or not linked):
        return "words"
    if not any(numeric[:2]) and linked:
        return "edges"
    if not any(numeric) and any(is_heading(cell) for cell in rows[0]):
        return "words"
    if not any(numeric):
        raise _doubt(source, "an edge list (--kind edges) or strings (--kind words, with --columns to choose one)")
    if width <= 3 and linked and all(cell.isdecimal() for cells in columns[:2] for cell in cells[1:]):
        if source.args.metric or (is_text(columns[0][0]) and is_text(columns[1][0])):
            return "table"
        raise _doubt(source, "an edge list (--kind edges) or points (--kind table)")
    return "table"


def _doubt(source: Source, readings: str) -> InputError:
    return InputError(f"{source.cells.source} could be {readings}: say which")
