"""Rows that only the whole table shows to be no data: totals, footnotes, and "n 2" above two columns."""

import re
from collections import deque
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from certiclust.core.errors import InputError
from certiclust.files.cells import WHITESPACE, Row, split_text
from certiclust.files.numbers import is_number, is_text
from certiclust.files.table import Table
from certiclust.files.tuning import COUNTING_ROWS, FOOTER_ROWS, SAMPLE_ROWS, SHOWN_ROUNDING

_TOTAL = re.compile(r"((grand |sub)?totals?|totale|totaal|sum|summe|suma|somme|gesamt|mean|average|avg|all)\W*", re.I)


def without_shape_line(table: Table) -> Table:
    if table.header or table.margin or table.delimited is None or table.delimited.separator not in (WHITESPACE, "\t"):
        return table
    first = table.row(0)
    if list(first.cells) != [str(table.n_rows - 1), str(table.width)]:
        return table
    return _sliced(table, 1, table.n_rows, [first])


def without_footer(table: Table) -> Table:
    """Set aside the last rows that are totals or notes."""
    last = _last_rows(table)
    end = table.n_rows
    while len(last) > 1 and _is_footer(table, end - 1, last.pop(), last):
        end -= 1
    if end == table.n_rows:
        return table
    return _sliced(table, 0, end, list(islice(table.rows(), end, None)))


def _last_rows(table: Table) -> list[Row]:
    """Their lines are right only relative to each other, as a long text is not read again from its start."""
    text = table.delimited
    if text and table.n_rows > SAMPLE_ROWS:
        size = 4 * FOOTER_ROWS * len(text.utf8) // table.n_rows
        tail = b"".join(text.utf8[-size:].splitlines(keepends=True)[1:])
        with suppress(InputError):  # The cut may fall inside quotes.
            return list(deque(split_text(table.source, replace(text, utf8=tail)).rows(), FOOTER_ROWS))
    return list(deque(table.rows(), FOOTER_ROWS))


def _is_footer(table: Table, index: int, row: Row, before: list[Row]) -> bool:
    cells = [cell.strip() for cell in row.cells if cell.strip()]
    if _is_wordy(table, index):
        # A name with no values looks the same, unless the note stands apart or lacks the separators.
        first = next((back for back in range(len(before)) if not _is_wordy(table, index - 1 - back)), 0)
        apart = row.line - before[-1 - first].line > first + 1
        return is_text(cells[0]) and not any(map(is_number, cells)) and (apart or len(row.cells) == 1 < table.width)
    return _sums_up(table, index) if any(map(_TOTAL.fullmatch, cells)) else _is_unlabelled_total(table, index)


def _is_wordy(table: Table, index: int) -> bool:
    return not any(np.isfinite(values[index]) for values in table.numbers.values())


def _sums_up(table: Table, index: int) -> bool:
    """Whether some cell of the row is the sum or the mean of those above, perhaps but for one other such row."""
    for values in table.numbers.values():
        above = values[:index]
        total, count = np.sum(above, where=np.isfinite(above)), max(1, np.isfinite(above).sum())
        summaries = np.array([total, total / count, total - above[-1], (total - above[-1]) / max(1, count - 1)])
        if np.isclose(values[index], summaries, rtol=SHOWN_ROUNDING, atol=0).any():
            return True
    return False


def _is_unlabelled_total(table: Table, index: int) -> bool:
    """Exact sums in two or more columns and nothing else are no coincidence, unless the columns are mostly zeros."""
    filled = [values[: index + 1] for values in table.numbers.values() if np.isfinite(values[index])]
    return len(filled) > 1 and all(
        np.isclose(values[-1], values[:-1].sum(where=np.isfinite(values[:-1])), rtol=1e-9, atol=0)
        and np.count_nonzero(values[:-1]) >= COUNTING_ROWS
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
