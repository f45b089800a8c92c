"""A matrix of dissimilarities, with or without labels: square, one triangle, or one run of numbers."""

import math
import re
from itertools import islice
from typing import NamedTuple

import numpy as np

from certiclust.core.arrays import Floats
from certiclust.core.errors import InputError
from certiclust.files.cells import Row, read_text
from certiclust.files.formats import Tsplib
from certiclust.files.items.source import Items, ItemSource
from certiclust.files.numbers import is_text, parse_column, value_of

_MOST_MARGIN_ROWS = 20
_MARKED = re.compile(r"[.,]\d")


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
