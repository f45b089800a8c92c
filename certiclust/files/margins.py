"""Rows that only the whole table shows to be no data: totals, footnotes, and "n 2" above two columns."""

import re
from dataclasses import replace
from itertools import islice

import numpy as np

from certiclust.files.cells import WHITESPACE, Row
from certiclust.files.numbers import is_number, is_text
from certiclust.files.table import Table

_FOOTER_ROWS = 10
_TOTAL = re.compile(r"((grand |sub)?totals?|totale|totaal|sum|summe|suma|somme|gesamt|mean|average|avg|all)\W*", re.I)
_ROUNDING = 0.005
"""The relative error of a total or a mean as a spreadsheet displays it."""


def without_shape_line(table: Table) -> Table:
    if table.header or table.margin or table.delimited is None or table.delimited.separator not in (WHITESPACE, "\t"):
        return table
    first = table.row(0)
    if list(first.cells) != [str(table.n_rows - 1), str(table.width)]:
        return table
    return _sliced(table, 1, table.n_rows, [first])


def without_footer(table: Table) -> Table:
    """Set aside the last rows that are totals or notes. Their numbers are looked at first, as the rows are far."""
    start = table.n_rows
    while start > max(1, table.n_rows - _FOOTER_ROWS) and (_is_wordy(table, start - 1) or _sums_up(table, start - 1)):
        start -= 1
    if start == table.n_rows:
        return table
    rows = list(islice(table.rows(), start - 1, None))
    end = table.n_rows
    while end > start and _is_footer(table, end - 1, rows[end - start], rows[: end - start]):
        end -= 1
    return _sliced(table, 0, end, rows[end - start + 1 :])


def _is_footer(table: Table, index: int, row: Row, before: list[Row]) -> bool:
    cells = [cell.strip() for cell in row.cells if cell.strip()]
    if _is_wordy(table, index):
        # A name with no values looks the same, unless the note stands apart or lacks the separators.
        apart = row.line - before[0].line > len(before)
        return is_text(cells[0]) and not any(map(is_number, cells)) and (apart or len(row.cells) == 1 < table.width)
    return any(map(_TOTAL.fullmatch, cells)) or _is_unlabelled_total(table, index)


def _is_wordy(table: Table, index: int) -> bool:
    return not any(np.isfinite(values[index]) for values in table.numbers.values())


def _sums_up(table: Table, index: int) -> bool:
    """Whether some cell of the row is the sum or the mean of those above, perhaps but for one other such row."""
    for values in table.numbers.values():
        above = values[:index]
        total, count = np.sum(above, where=np.isfinite(above)), max(1, np.isfinite(above).sum())
        summaries = np.array([total, total / count, total - above[-1], (total - above[-1]) / max(1, count - 1)])
        slack = _ROUNDING if table.n_rows < _LONG else 1e-9
        if np.isclose(values[index], summaries, rtol=[_ROUNDING, slack, _ROUNDING, slack], atol=0).any():
            return True
    return False


_LONG = 100_000
"""An ordinary last row often lies near the mean, and in a longer table it is too dear to look each time."""


def _is_unlabelled_total(table: Table, index: int) -> bool:
    """Two or more exact sums of five or more rows are no coincidence, unless the columns are mostly zeros."""
    filled = [values[: index + 1] for values in table.numbers.values() if np.isfinite(values[index])]
    return len(filled) > 1 and all(
        np.count_nonzero(values[:-1]) >= 5 and np.isclose(values[-1], np.nansum(values[:-1]), rtol=1e-9, atol=0)
        for values in filled
    )


def _sliced(table: Table, start: int, stop: int, margin: list[Row]) -> Table:
    return replace(
        table,
        n_rows=stop - start,
        numbers={column: values[start:stop] for column, values in table.numbers.items()},
        rows=lambda: islice(table.rows(), start, stop),
        margin=[*table.margin, *margin],
    )
