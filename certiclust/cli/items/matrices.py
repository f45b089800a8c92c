"""A square matrix of dissimilarities, with or without labels above and beside it, full or as one triangle."""

from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from certiclust.cli.console import notice
from certiclust.cli.items.items import Items
from certiclust.cli.items.source import Source
from certiclust.core.arrays import Floats
from certiclust.core.errors import InputError
from certiclust.files.cells import Row
from certiclust.files.numbers import is_text, parse_column

_MOST_MARGIN_ROWS = 20


class _Matrix(NamedTuple):
    values: Floats
    """NaN for an empty cell, and infinity for one that is no number."""
    labels: list[str] | None
    lines: list[int]
    labels_agree: bool = False
    """Whether the same labels stand above and beside it."""

    @property
    def is_plausible(self) -> bool:
        diagonal = np.nan_to_num(self.values.diagonal(), posinf=1.0)
        return self.labels_agree or (len(diagonal) > 2 and bool(np.mean(abs(diagonal) < 1e-6) > 0.9))


def is_matrix(source: Source) -> bool:
    matrix = _find(source)
    return matrix is not None and matrix.is_plausible


def read(source: Source) -> Items:
    matrix = _find(source)
    if matrix is None:
        raise InputError(f"{source.cells.source} is no square matrix: it needs a row and a column for each item")
    values, n = matrix.values, len(matrix.values)
    names = matrix.labels if matrix.labels and all(matrix.labels) else [str(number) for number in range(1, n + 1)]
    values = np.where(np.isnan(values), values.T, values)
    np.fill_diagonal(values, np.nan_to_num(values.diagonal(), posinf=np.inf))
    if not np.isfinite(values).all():
        i, j = np.argwhere(~np.isfinite(values) & ~np.isfinite(matrix.values))[0]
        i, j = (j, i) if np.isinf(matrix.values[j, i]) and np.isnan(matrix.values[i, j]) else (i, j)
        fault = "is missing" if np.isnan(values[i, j]) else "is no finite number"
        place = source.place(Row(matrix.lines[i], ()))
        raise InputError(f"{place}: the dissimilarity between {names[i]!r} and {names[j]!r} {fault}")
    notice(f"Read a matrix of dissimilarities between {n:,} items from {source.cells.source}.")
    return Items(pd.DataFrame(values, index=names, copy=False), names, "item")


@lru_cache(maxsize=1)
def _find(source: Source) -> _Matrix | None:
    """The likelier of the square readings, with labels at the side or without, if there is one."""
    if not source.has_cells:
        table = source.table
        if len(table.numbers) != table.n_rows:
            return None
        labels = [table.names[column] for column in table.numbers] if table.header else None
        return _Matrix(np.column_stack(list(table.numbers.values())), labels, list(range(1, table.n_rows + 1)))

    # Only the first cell of a row is kept as text, so a large file is never held as strings.
    mark = source.decimal_mark([cell for row in source.glimpse for cell in row.cells])
    rows, width = [], 0
    for row in source.rows():
        parts = parse_column(row.cells[:1], mark), parse_column(row.cells[1:], mark)  # A label would slow all the rest.
        rows.append((row.line, row.cells[0], np.concatenate(parts)))
        width = max(width, len(row.cells))
        if len(rows) > width + _MOST_MARGIN_ROWS:
            return None
    while rows and not np.isfinite(rows[-1][2]).any() and (len(rows[-1][2]) > 1 or len(rows) > width):
        rows.pop()  # Footnotes.
    sides = (1,) if rows and is_text(rows[-1][1]) else (0, 1)
    found = [matrix for side in sides if (matrix := _cut(source, rows, side))]
    best = max(found, key=lambda matrix: (matrix.labels_agree, matrix.is_plausible), default=None)
    return best if best and best.is_plausible else _match_labels(source) or best


def _match_labels(source: Source) -> _Matrix | None:
    """A table in which each row is named after a column is a matrix, whatever other columns and totals it has."""
    try:
        table = source.table
    except InputError:
        return None
    columns, rows = {table.names[column]: values for column, values in table.numbers.items()}, list(table.rows())
    for column in set(range(table.width)) - set(table.numbers):
        labels = ["".join(row.cells[column : column + 1]).strip() for row in rows]
        if len(set(labels) & set(columns)) == len(labels) > 1:
            values = np.column_stack([columns[label] for label in labels])
            return _Matrix(values, labels, [row.line for row in rows], labels_agree=True)
    return None


def _cut(source: Source, rows: list[tuple[int, str, Floats]], side: int) -> _Matrix | None:
    """Take the last rows as the matrix, after `side` columns of labels. The row above them may be its header."""
    widths = [len(values) for _, _, values in rows if np.isfinite(values).any()]
    n = max(widths, default=0) - side
    header = _header(source, rows, n + 1)
    if side and header is not None and len(header) == n + 1 and set(header) == {row[1] for row in rows[-n - 1 :]}:
        n += 1  # A triangle without its diagonal.
    if not 1 < n <= len(rows) or any(np.isfinite(values).sum() > 1 for _, _, values in rows[: -n - 1]):
        return None
    header, values = _header(source, rows, n), np.full((n, n), np.nan)
    for i, (_, _, cells) in enumerate(rows[-n:]):
        values[i, : len(cells) - side] = cells[side : side + n]
    lines, labels = [row[0] for row in rows[-n:]], [row[1] for row in rows[-n:]] if side else header
    if side and header is not None and len(header) == n and set(header) == set(labels or ()):
        if len(above := rows[-n - 1][2]) > n and _is_a_first_row(above, values):
            return None
        order = slice(None) if header == labels else [header.index(label) for label in labels or ()]
        return _Matrix(values[:, order], labels, lines, labels_agree=True)
    return _Matrix(values, labels if labels and len(labels) == n else None, lines)


def _is_a_first_row(above: Floats, values: Floats) -> bool:
    """By symmetry, the first row and column of a bare matrix look like numeric labels. Its corner gives it away."""
    if not np.isfinite(above[1:]).all():
        return False
    could_be_labels = len(set(above[1:])) == len(values) and (above[1:] % 1 == 0).all()
    return bool(above[0] == 0 or (np.isnan(above[0]) and np.isnan(values[0, 0]) and not could_be_labels))


def _header(source: Source, rows: list[tuple[int, str, Floats]], n: int) -> list[str] | None:
    if len(rows) <= n:
        return None
    return list(next(islice(source.rows(), len(rows) - n - 1, None)).cells[-n:])
