"""The rows of a table that are no data: footnotes, and totals or means of other rows.

A row is judged by the chance that data would match so closely by coincidence. Its name can confirm a match, and never
stands in for one.
"""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from certiclust.core.arrays import Floats
from certiclust.core.errors import InputError
from certiclust.files import tuning
from certiclust.files.cells import Row
from certiclust.files.numbers import is_number, is_text
from certiclust.files.table import Table, listing

_TOTAL = re.compile(r"\b(sub)?(total[es]?|totaal|sum|summe|suma|gesamt)\b", re.I)
_STATISTIC = re.compile(r"\W*(mean|average|avg|sd|std|stdev|min|max|count)\b", re.I)
_STATISTIC_ROWS = 500
_UNITS = 10.0 ** np.arange(9, -10, -1)

IsNamed = Callable[[int, bool, float], bool]
"""Whether the row at an index is called a total (if true) or another statistic, given its chance so far."""


class _Match(NamedTuple):
    chance: float
    rows: Sequence[int] = ()
    is_certain: bool = False


def without_notes(table: Table) -> Table:
    """Set aside text below the table. A name without values looks the same, unless it stands apart or alone."""
    end, columns = table.n_rows, table.numbers.values()
    while end > max(1, table.n_rows - tuning.LAYOUT_ROWS) and not any(np.isfinite(own[end - 1]) for own in columns):
        end -= 1
    if end == table.n_rows or not columns:
        return table
    last, *rows = islice(table.rows(), end - 1, None)
    notes = []
    for index, row in reversed(list(enumerate(rows))):
        is_apart = row.line > last.line + index + 1 or len(row.cells) == 1 < table.width
        if not is_apart or not any(map(is_text, row.cells)) or any(map(is_number, row.cells)):
            break
        notes.append(end + index)
    return _without(table, notes)


def without_totals(table: Table, skip_doubtful: bool) -> Table:
    """Set aside the rows that surely sum up others, below or above them, and stop at those that may."""
    if not table.numbers.keys() - table.unused.keys():
        return table
    moments: list[Floats] = []
    # Subtotals come again at the end, since a grand total above them hides where the first group starts.
    for find, step in ((_subtotals, 1), (_subtotals, -1), (_closing_rows, 1), (_closing_rows, -1), (_subtotals, 1)):
        measured = [values for c, values in table.numbers.items() if c not in table.unused][: tuning.SUMMARY_COLUMNS]
        order = range(table.n_rows)[::step]
        with np.errstate(all="ignore"):  # Gaps, constant columns and huge values merely fail to match.
            moments = moments or [_moments(values) for values in measured]
            match = find([values[::step] for values in measured], np.array(moments).T, _namer(table, order))
        if match.chance >= tuning.DOUBTFUL_CHANCE:
            continue
        rest = _without(table, [order[index] for index in match.rows])
        if not (match.is_certain or skip_doubtful):
            rows = [row for row in rest.margin if row not in table.margin]
            raise InputError(
                f"{table.source}, {listing([f'{table.unit} {row.line}' for row in rows])}: "
                f"{', '.join(rows[0].cells[:4])[:60]!r} may be a total or mean of other rows. "
                "Pass --totals skip if so, or --totals keep if it is data"
            )
        table, moments = rest, []
    return table


def _namer(table: Table, order: range) -> IsNamed:
    row_at = cache(table.row)

    def is_named(index: int, is_total: bool, chance: float) -> bool:
        if order[index] > 10 * tuning.SAMPLE_ROWS and chance >= tuning.DOUBTFUL_CHANCE:
            return False  # A weak match is not worth a pass over a long file.
        cells = row_at(order[index]).cells
        if is_total:
            return any(map(_TOTAL.search, cells))
        # "Average" may also be a grade, which other rows have too.
        return any(_STATISTIC.match(cell) and sum(cell in row.cells for row in table.rows()) == 1 for cell in cells)

    return is_named


def _closing_rows(columns: list[Floats], moments: Floats, is_named: IsNamed) -> _Match:
    """The block of last rows that is least likely to match the statistics of the rows above by chance."""
    n, best = len(columns[0]), _Match(1.0)
    for size in range(1, min(tuning.SUMMARY_ROWS, (n - 1) // 2) + 1):
        block = np.column_stack([values[-size:] for values in columns])
        sample = np.column_stack([values[: -size : 1 + n // _STATISTIC_ROWS] for values in columns])
        above = _Statistics(sample, *(moments - _moments(block))[:4])
        matches = [above.match(row, index, is_named) for index, row in enumerate(block, start=n - size)]
        if (chance := math.prod(match.chance for match in matches)) < best.chance:
            rows = [index for match in matches for index in match.rows]
            best = _Match(chance, rows, all(match.is_certain for match in matches))
    return best


class _Statistics:
    def __init__(self, sample: Floats, count: Floats, nonzero: Floats, total: Floats, squares: Floats) -> None:
        self.sample, self.nonzero, self.total = np.where(np.isfinite(sample), sample, np.nan), nonzero, total
        low, high = np.fmin.reduce(self.sample), np.fmax.reduce(self.sample)
        self.spread, self.reach, self.unit = high - low, np.fmax(-low, high), _unit(self.sample)
        scatter = squares - total**2 / count
        self.central = np.array([total / count, np.sqrt(scatter / count), np.sqrt(scatter / (count - 1))])
        self.others = np.array([low, high, count])

    def match(self, row: Floats, index: int, is_named: IsNamed) -> _Match:
        """Constant columns show nothing. A row that is no statistic counts against its block."""
        telling, unit = np.isfinite(row) & (self.spread > 0), np.minimum(self.unit, _unit(row[None]))
        half = np.where(self.nonzero < tuning.FEW_ROWS, np.inf, self.total / 2)  # Subtotals count each row twice.
        miss = np.minimum(abs(row - self.total), abs(row - half))
        doubles = abs(2 * self.reach - self.total) <= tuning.SUM_ROUNDING * self.total  # As 1, 2, 4, 8 does.
        sums = telling & (miss <= tuning.SUM_ROUNDING * abs(row)) & (row != 0) & (self.nonzero > 1)
        sums &= ~doubles | (self.nonzero < tuning.FEW_ROWS)
        rounding = np.minimum(_unit(row[None]), np.maximum(unit, 1.0)) / 2 + 1e-9 * abs(row)
        means = telling & ~sums & (abs(row - self.central) <= rounding).any(axis=0)
        agrees = telling.any() and (sums | means)[telling].all()
        if not (agrees or sums.any()):
            is_other = (abs(row - self.others) <= rounding).any(axis=0)[telling].all() and is_named(index, False, 1.0)
            return _Match(0.1, [index], is_certain=True) if is_other else _Match(10.0)  # Max may be a person.
        as_close = np.maximum(2 * rounding / self.spread, (abs(self.sample - row) <= rounding).mean(axis=0))
        as_exact = (2 * miss + unit) / abs(row) / np.where(abs(row) > self.reach, self.nonzero, 1)
        chance = np.prod(as_exact[sums]) * np.prod(as_close[means].clip(max=1))
        chance *= math.comb(telling.sum(), (sums | means).sum()) if sums.any() else tuning.WEAK_MATCH
        named = is_named(index, sums.any(), chance)
        chance = min(chance, 1.0) * (tuning.NAMED_CHANCE if named else 1.0)
        is_certain = agrees and (named or (sums.sum() > 1 and chance < tuning.CERTAIN_CHANCE))
        return _Match(chance, [index] if chance < 1 else [], is_certain)


def _subtotals(columns: list[Floats], moments: Floats, is_named: IsNamed) -> _Match:
    """Rows that each add up those since the one before. Columns that find the same rows confirm each other."""
    chances: dict[tuple[int, ...], float] = {}
    for values, (_, _, whole, _, largest) in zip(columns, moments.T.tolist(), strict=True):
        head = values[:_STATISTIC_ROWS]
        if (head < 0).any() or (head[1:] >= head[:-1]).all():  # Fibonacci's numbers are no subtotals.
            continue
        most = min(2 * largest, 0.45 * whole)  # No value is larger, except perhaps a grand total.
        unit, total, count = _unit(head[:, None])[0], 0.0, 0
        rows, by_value = [-1], {}  # Each value counts once, or 1, 2, 3, 1, 2, 3 would convince.
        for index, value in enumerate(values):
            if total > most or index > rows[-1] + tuning.SAMPLE_ROWS:
                break
            if count > 1 and (miss := abs(value - total)) <= tuning.SUM_ROUNDING * total:
                rows.append(index)
                by_value[value], total, count = min(1.0, (2 * miss + unit) / total / count), 0.0, 0
            elif 0 < value < math.inf:
                total, count = total + value, count + 1
        rows = rows[1:]
        if len(rows) < 2 and min(rows, default=len(values)) >= len(values) - 2:  # That would be a grand total.
            continue
        prior = chances.get(tuple(rows), tuning.WEAK_MATCH * len(columns))
        chances[tuple(rows)] = prior * math.prod(by_value.values())
    matches = [_Match(c * (tuning.NAMED_CHANCE if is_named(r[0], True, c) else 1), r) for r, c in chances.items()]
    return min(matches, default=_Match(1.0))


def _moments(values: Floats) -> Floats:
    """The count of values and of those but 0, their sum, the sum of their squares, and the largest."""
    finite = np.isfinite(values)
    filled = values if finite.all() else np.where(finite, values, 0.0)
    counts = [np.count_nonzero(flags, axis=0 if values.ndim > 1 else None) for flags in (finite, filled != 0)]
    return np.array([*counts, filled.sum(axis=0), np.einsum("i...,i...", filled, filled), filled.max(axis=0)])


def _unit(values: Floats) -> Floats:
    """For each column, the largest power of ten of which its values are multiples."""
    multiples = values[: tuning.LAYOUT_ROWS] / _UNITS[:, None, None]
    fits = ~(abs(multiples - multiples.round()) > 1e-12 * abs(multiples)).any(axis=1)
    return np.asarray(_UNITS[np.where(fits.any(axis=0), fits.argmax(axis=0), -1)])


def _without(table: Table, indices: Sequence[int]) -> Table:
    if not indices:
        return table
    gone, kept = set(indices), np.delete(np.arange(table.n_rows), indices)
    margin: list[Row] = [row for index, row in enumerate(islice(table.rows(), max(gone) + 1)) if index in gone]
    return replace(
        table,
        n_rows=len(kept),
        numbers={column: values[kept] for column, values in table.numbers.items()},
        rows=lambda: (row for index, row in enumerate(table.rows()) if index not in gone),
        margin=sorted([*table.margin, *margin], key=lambda row: row.line),
        arrow=table.arrow and table.arrow.take(kept),
    )
