"""The part of a table that is clustered: chosen columns, complete rows, weights and scaling."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from certiclust._text import counted
from certiclust.core.arrays import Bools, Floats, Ints
from certiclust.core.errors import InputError
from certiclust.files.numbers import is_number, is_text
from certiclust.files.table import Table
from certiclust.files.tuning import SAMPLE_ROWS

_LISTED_NAMES = 16
_MOST_CLASSES = 10
_LAST_EXACT_INTEGER = 2**53


class Scaling(NamedTuple):
    """The map from the user's units to those in which distances are measured."""

    offset: Floats
    scale: Floats

    @classmethod
    def standardizing(cls, values: Floats, weights: Floats | None) -> "Scaling":
        """Mean 0 and variance 1, as scikit-learn's StandardScaler. A constant column becomes 0."""
        shifted = values - values[0 if weights is None else weights.argmax()]
        extent = np.abs(shifted).max(axis=0)
        shifted /= np.where(extent > 0, extent, 1.0)  # So that the squares neither overflow nor underflow.
        mean = np.average(shifted, axis=0, weights=weights)
        deviation = extent * np.sqrt(np.average((shifted - mean) ** 2, axis=0, weights=weights))
        return cls(np.average(values, axis=0, weights=weights), np.where(deviation > 0, deviation, 1.0))

    def apply(self, values: Floats) -> Floats:
        return (values - self.offset) / self.scale

    def undo(self, points: Floats) -> Floats:
        return points * self.scale + self.offset


@dataclass(frozen=True, eq=False)
class Dataset:
    table: Table
    columns: list[int]
    kept: Ints
    """The rows of the table that are clustered."""
    values: Floats
    """The features of those rows, in the user's units."""
    weights: Floats | None
    scaling: Scaling | None
    left_out: dict[int, str]
    """Why each other column is no feature."""

    @property
    def names(self) -> list[str]:
        return [self.table.names[column] for column in self.columns]

    @cached_property
    def points(self) -> Floats:
        """What the solver gets."""
        return self.scaling.apply(self.values) if self.scaling else self.values

    @property
    def for_plots(self) -> Floats:
        """Up to two columns are drawn in the user's units. A projection of more must be of what was clustered."""
        return self.values if len(self.columns) <= 2 else self.points

    def in_user_units(self, points: Floats) -> Floats:
        return self.scaling.undo(points) if self.scaling else points

    def describe(self) -> list[str]:
        """Sentences on what was read, used and left out."""
        table = self.table
        first, last = self.columns[0], self.columns[-1]
        is_span = table.header is None and first < last and self.columns == list(range(first, last + 1))
        used = f"{first + 1}-{last + 1}" if is_span else _listing(self.names)
        lines = [
            f"Read {counted(table.n_rows, 'row')} from {table.source}.",
            f"Columns used{', standardized' * bool(self.scaling)}: {used}.",
        ]
        if self.left_out:
            reasons = [f"{table.names[column]} ({reason})" for column, reason in sorted(self.left_out.items())]
            lines.append(f"Not used: {_listing(reasons)}.")
        if table.margin:
            lines.append(f"Not data: {_listing([f'{table.unit} {row.line}' for row in table.margin])}.")
        if len(self.kept) < table.n_rows:
            lines.append(f"Rows left without a cluster for their missing values: {table.n_rows - len(self.kept):,}.")
        for column, count in self._possible_classes():
            lines.append(f"If {table.names[column]} ({count} different whole numbers) is a class, --exclude it.")
        return lines

    def _possible_classes(self) -> list[tuple[int, int]]:
        """A few whole numbers at either end of a table of fractions: that is how data sets store their classes."""
        sample = self.values[:: max(1, len(self.values) // SAMPLE_ROWS)]
        whole = (sample == np.round(sample)).all(axis=0)
        counts = {end: len(np.unique(sample[:, end])) for end in (0, -1) if whole[end] and not whole.all()}
        most = min(_MOST_CLASSES, len(sample) // _MOST_CLASSES)
        return [(self.columns[end], count) for end, count in counts.items() if 1 < count <= most]


def select(
    table: Table,
    columns: Sequence[str] = (),
    exclude: Sequence[str] = (),
    weight_column: str | None = None,
    standardize: bool = False,
    drop_missing: bool = False,
    dropped: Bools | None = None,
) -> Dataset:
    """Choose the features: the named columns, or else all that hold measurements. `dropped` marks rows to omit."""
    left_out = dict.fromkeys(find_columns(table, exclude), "excluded")
    weighting = [] if weight_column is None else [find_column(table, weight_column)]
    left_out |= dict.fromkeys(weighting, "weights")
    if columns:
        features = [column for column in find_columns(table, columns) if column not in left_out]
    else:
        left_out = _no_measurements(table) | left_out
        features = [column for column in range(table.width) if column not in left_out]
    if not features:
        found = _listing([f"{table.names[column]} ({reason})" for column, reason in sorted(left_out.items())])
        raise InputError(f"{table.source} has no column of numbers to cluster: it has {found}. See --columns")
    kept = _complete_rows(table, features + weighting, drop_missing, dropped)
    for column in features:
        _refuse_merged_integers(table, column)
    rows = kept if len(kept) < table.n_rows else slice(None)
    values = np.column_stack([table.numbers[column][rows] for column in features])
    weights = _weights(table, weighting[0], kept) if weighting else None
    scaling = Scaling.standardizing(values, weights) if standardize else None
    return Dataset(table, features, kept, values, weights, scaling, left_out)


def find_columns(table: Table, choices: Sequence[str]) -> list[int]:
    """Resolve names, numbers from 1 and ranges such as 2-10, each alone or in a list with commas."""
    found: list[int] = []
    for choice in choices:
        for part in [choice] if _named(table, choice) else choice.split(","):
            span = re.fullmatch(r"\s*(\d+)-(\d+)\s*", part)
            if span and not _named(table, part):
                first, last = sorted(find_column(table, end) for end in span.groups())
                found += range(first, last + 1)
            else:
                found.append(find_column(table, part))
    return list(dict.fromkeys(found))


def find_column(table: Table, choice: str) -> int:
    """A name comes before a number, so that a column called 2024 can be chosen."""
    if matches := _named(table, choice):
        return matches[0]
    if choice.strip().isdecimal() and 1 <= int(choice) <= table.width:
        return int(choice) - 1
    raise InputError(f"{table.source} has no column {choice!r}: its columns are {_listing(table.names)}")


def _named(table: Table, name: str) -> list[int]:
    if name in table.names:
        return [table.names.index(name)]
    return [column for column, other in enumerate(table.names) if _folded(other) == _folded(name)]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", " ".join(name.split())).casefold()


def _no_measurements(table: Table) -> dict[int, str]:
    text = {column: "text" for column in range(table.width) if column not in table.numbers}
    return table.unused | text | {column: "empty" for column, values in table.numbers.items() if np.isnan(values).all()}


def _complete_rows(table: Table, columns: list[int], drop_missing: bool, dropped: Bools | None) -> Ints:
    """The rows with a number in each of the columns. Text among the numbers is always an error."""
    incomplete = np.zeros(table.n_rows, dtype=bool)
    for column in columns:
        if column not in table.numbers or np.isinf(table.numbers[column]).any():
            raise _unreadable(table, column)
        incomplete |= np.isnan(table.numbers[column])
    if incomplete.all() or (incomplete.any() and not drop_missing):
        index = int(incomplete.argmax())
        column = next(column for column in columns if np.isnan(table.numbers[column][index]))
        advice = "--exclude the columns that have them" if incomplete.all() else "pass --drop-missing to leave them out"
        raise InputError(
            f"{table.place(table.row(index), column)}: a value is missing. "
            f"{incomplete.sum():,} of {table.n_rows:,} rows have gaps: fill them in, or {advice}"
        )
    return np.flatnonzero(~incomplete if dropped is None else ~(incomplete | dropped))


def _unreadable(table: Table, column: int) -> InputError:
    if column in table.numbers:
        row = table.row(int(np.isinf(table.numbers[column]).argmax()))
    else:
        row = next((row for row in table.rows() if is_text(row.cell(column))), table.row(0))
    cell = row.cell(column)
    fault = "is not written like the other numbers (see --decimal)" if is_number(cell) else "is not a finite number"
    advice = "Correct it, or --exclude the column"
    if table.header is None and table.delimited and row == table.row(0):
        advice += f". If this line names the columns, pass --header {row.line}"
    return InputError(f"{table.place(row, column)}: {cell[:60]!r} {fault}. {advice}")


def _refuse_merged_integers(table: Table, column: int) -> None:
    """Different integers that round to one double would be "proved" to cost nothing in one cluster."""
    values = table.numbers[column]
    huge = np.abs(values) >= _LAST_EXACT_INTEGER
    if not huge.any() or len(np.unique(values[huge])) == huge.sum():
        return
    first: dict[float, int] = {}
    for value, row in compress(zip(values, table.rows(), strict=True), huge):
        cell = row.cell(column).strip()
        if re.fullmatch(r"[+-]?\d+", cell) and first.setdefault(value, int(cell)) != int(cell):
            raise InputError(
                f"{table.place(row, column)}: floating point cannot tell {cell} from {first[value]}. "
                "Subtract an offset, use a coarser unit, or --exclude the column"
            )


def _weights(table: Table, column: int, kept: Ints) -> Floats:
    weights = table.numbers[column][kept]
    if (weights < 0).any():
        row = table.row(int(kept[(weights < 0).argmax()]))
        raise InputError(f"{table.place(row, column)}: the weight {row.cells[column]} is negative. Use 0 or more")
    if not weights.any():
        raise InputError(f"{table.source}: every weight in {table.names[column]!r} is 0. At least one must be positive")
    return weights


def _listing(items: Sequence[str]) -> str:
    if len(items) <= _LISTED_NAMES:
        return ", ".join(items)
    return f"{', '.join(items[: _LISTED_NAMES - 1])}, ..., {items[-1]} ({len(items):,} in all)"
