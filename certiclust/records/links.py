"""Pairs of rows that must or cannot share a cluster, from a file of links or from a column of groups."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from certiclust.core.arrays import Floats, Ints
from certiclust.core.errors import InputError
from certiclust.files.cells import Cells, Row
from certiclust.files.dataset import Dataset
from certiclust.files.parsing import ReadOptions
from certiclust.files.reader import Source
from certiclust.files.table import Table, folded
from certiclust.records.preparation import category_key

BY_ROW = "row"
"""In place of a column of identifiers: the rows of data, counted from 1."""
_WORDS = {True: ("must", "must link", "together", "same"), False: ("cannot", "cannot link", "apart", "different")}
_KINDS = {word: must for must, words in _WORDS.items() for word in words}
_FORM = "a link is two rows and the word must or cannot, as in 3,17,must"


class Links(NamedTuple):
    must: Ints
    cannot: Ints
    """Pairs of positions among the clustered rows."""
    by: str
    """What named the rows."""


class _Line(NamedTuple):
    row: Row
    ends: list[str]
    must: bool


def read_links(source: str, dataset: Dataset, id_column: str | None, encoding: str | None) -> Links:
    """Without `id_column`, the one column that holds all the names is taken, or else the rows' numbers."""
    cells, table = Source(source, ReadOptions(encoding=encoding)).cells, dataset.table
    heading, lines = _lines(cells)
    named = {end for line in lines for end in line.ends}
    by, rows = _naming(dataset, named, cells.source) if id_column is None else _chosen_naming(table, id_column)
    for row in heading:
        if sum(category_key(cell) in rows for cell in row.cells) > 1 and row.cells[0].strip():
            raise InputError(f"{cells.place(row)}: {_FORM}")
    positions = np.full(table.n_rows, -1)
    positions[dataset.kept] = np.arange(len(dataset.kept))
    pairs: dict[bool, list[list[int]]] = {True: [], False: []}
    for line in lines:
        for end in line.ends:
            if len(found := rows.get(end, [])) != 1:
                raise InputError(
                    f"{cells.place(line.row)}: {len(found) or 'no'} rows of {table.source} have the {by} {end!r}. "
                    "Count the rows of data from 1, or name a column of distinct identifiers with --id-column"
                )
            if positions[found[0]] < 0:
                raise InputError(f"{cells.place(line.row)}: {end!r} is left out for a missing value. Drop the link")
        pairs[line.must].append(sorted(positions[rows[end][0]] for end in line.ends))
    must, cannot = (np.array(pairs[kind], np.int64).reshape(-1, 2) for kind in (True, False))
    return Links(must, cannot, by)


def chains(codes: Floats) -> Ints:
    """Pairs that join the rows with the same code. NaN joins none."""
    order = np.argsort(codes, kind="stable")
    is_same = codes[order[:-1]] == codes[order[1:]]
    return np.column_stack([order[:-1][is_same], order[1:][is_same]])


def _lines(cells: Cells) -> tuple[list[Row], list[_Line]]:
    """The rows above the first link, and the links. Columns after the third are notes."""
    rows = list(cells.rows())
    counts = Counter(column for row in rows for column, cell in enumerate(row.cells) if _kind(cell) is not None)
    if not counts:
        raise InputError(f"{cells.source} holds no link: {_FORM}")
    column = counts.most_common(1)[0][0]
    first, lines = next(index for index, row in enumerate(rows) if _kind(row.cell(column)) is not None), []
    start = int(first > 0 and not rows[first - 1].cell(0).strip())  # pandas and R write an index without a name.
    if column > start + 2:
        raise InputError(f"{cells.place(rows[first])} has more than two cells before its kind: {_FORM}")
    ends = [other for other in range(start, start + 3) if other != column]
    for row in rows[first:]:
        keys = [category_key(row.cell(end)) for end in ends]
        if (must := _kind(row.cell(column))) is None or not all(keys):
            raise InputError(f"{cells.place(row)}: {_FORM}")
        lines.append(_Line(row, keys, must))
    return rows[:first], lines


def _kind(cell: str) -> bool | None:
    return _KINDS.get(folded(cell.replace("-", " ").replace("_", " ")))


def _chosen_naming(table: Table, choice: str) -> tuple[str, dict[str, list[int]]]:
    if choice == BY_ROW and BY_ROW not in table.names:
        return "number", _rows_by([str(number) for number in range(1, table.n_rows + 1)])
    return table.names[column := table.find_column(choice)], _rows_by(table.cells(column))


def _naming(dataset: Dataset, named: set[str], source: str) -> tuple[str, dict[str, list[int]]]:
    """The naming that knows the most names. Two that know all of them must agree."""
    table = dataset.table
    namings = [("number", _rows_by([str(number) for number in range(1, table.n_rows + 1)]))]
    namings += [(table.names[column], _rows_by(table.cells(column))) for column in table.naming_columns]
    known = [sum(len(rows.get(name, ())) == 1 for name in named) for _, rows in namings]
    (by, rows), *others = [naming for naming, count in zip(namings, known, strict=True) if count == max(known)]
    for other, its_rows in others if max(known) == len(named) else ():
        if any(rows[name] != its_rows[name] for name in named):
            raise InputError(
                f"{source} may name the rows by {by} or by {other}: pass --id-column {other}, "
                f"or --id-column {BY_ROW if by == 'number' else by}"
            )
    return by, rows


def _rows_by(names: Sequence[str]) -> dict[str, list[int]]:
    rows: dict[str, list[int]] = {}
    for index, name in enumerate(names):
        rows.setdefault(category_key(name), []).append(index)
    return rows
