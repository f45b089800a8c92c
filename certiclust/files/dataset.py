"""The part of a table that is clustered: chosen columns, complete rows, weights and scaling."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from certiclust._text import counted
from certiclust.core.arrays import Bools, Floats, Ints
from certiclust.core.errors import InputError
from certiclust.files.identifiers import DOUBTFUL
from certiclust.files.numbers import is_number, is_text, value_of
from certiclust.files.table import Table, listing
from certiclust.files.tuning import FAR_SPREADS, SAMPLE_ROWS

_MOST_CLASSES = 10
_LAST_EXACT_INTEGER = 2**53
_NINES = re.compile(r"-9{2,}(\.9+)?|9{3,}(\.9)?")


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
    weights: Floats | None = None
    scaling: Scaling | None = None
    left_out: dict[int, str] = field(default_factory=dict)
    """Why each other column is no feature."""
    coded: Sequence[int] = ()
    """The features that are categories."""

    @property
    def names(self) -> list[str]:
        return [self.table.names[column] for column in self.columns]

    @cached_property
    def points(self) -> Floats:
        """What the solver gets."""
        return self.scaling.apply(self.values) if self.scaling else self.values

    def on_all_rows(self, values: Any) -> list[Any]:
        """Spread values for the kept rows over the whole table, with None for the others."""
        spread = np.full(self.table.n_rows, None, dtype=object)
        spread[self.kept] = values
        return list(spread.tolist())

    def describe(self) -> list[str]:
        """Sentences on what was read, used and left out."""
        table = self.table
        first, last = self.columns[0], self.columns[-1]
        is_span = table.header is None and first < last and self.columns == list(range(first, last + 1))
        used = f"{first + 1}-{last + 1}" if is_span else listing(self.names)
        lines = [
            f"Read {counted(table.n_rows, 'row')} from {table.source}.",
            f"Columns used{', standardized' * bool(self.scaling)}: {used}.",
        ]
        if self.left_out:
            lines.append(f"Not used: {_reasons(table, self.left_out)}.")
        if table.margin:
            lines.append(f"Not data: {listing([f'{table.unit} {row.line}' for row in table.margin])}.")
        if len(self.kept) < table.n_rows:
            lines.append(f"Rows left without a cluster for their missing values: {table.n_rows - len(self.kept):,}.")
        # A few whole numbers at either end of a table of fractions: that is how data sets store their classes.
        sample = self.values[:: max(1, len(self.values) // SAMPLE_ROWS)]
        whole, most = (sample == np.round(sample)).all(axis=0), min(_MOST_CLASSES, len(sample) // _MOST_CLASSES)
        for end in (0, -1):
            if whole[end] and not (whole.all() or self.coded) and 1 < (count := len(np.unique(sample[:, end]))) <= most:
                lines.append(f"If {self.names[end]} ({count} different whole numbers) is a class, --exclude it.")
        return lines


def select(
    table: Table,
    columns: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    weight_column: str | None = None,
    standardize: bool = False,
    drop_missing: bool = False,
    dropped: Bools | None = None,
) -> Dataset:
    """Choose the features: the named columns, or else all that hold measurements. `dropped` marks rows to omit."""
    features, left_out = choose_columns(table, table.find_columns(columns), exclude, weight_column)
    dataset = gather(table, features, left_out, drop_missing, dropped, {}, ())
    return replace(dataset, scaling=Scaling.standardizing(dataset.values, dataset.weights)) if standardize else dataset


def choose_columns(
    table: Table,
    chosen: list[int],
    exclude: str | Sequence[str],
    weight_column: str | None,
    added: Sequence[int] = (),
    set_aside: Mapping[int, str] | None = None,
) -> tuple[list[int], dict[int, str]]:
    """The features, and why the other columns are none. `added` ones join the chosen, or else the measurements."""
    left_out = dict.fromkeys(table.find_columns(exclude), "excluded")
    left_out |= {} if weight_column is None else {table.find_column(weight_column): "weights"}
    if not chosen:
        text = {column: "text" for column in range(table.width) if column not in table.numbers}
        empty = {column: "empty" for column, values in table.numbers.items() if np.isnan(values).all()}
        reasons = table.unused | text | empty | dict(set_aside or {})
        left_out = {column: why for column, why in reasons.items() if column not in added} | left_out
    if doubtful := [column for column, reason in left_out.items() if reason in DOUBTFUL]:
        raise InputError(
            f"{table.place(table.row(0), doubtful[0])}: the values are {left_out[doubtful[0]]}, and perhaps amounts. "
            "Leave the column out with --exclude, or list it in --columns"
        )
    features = [column for column in dict.fromkeys([*(chosen or range(table.width)), *added]) if column not in left_out]
    if not features:
        raise InputError(
            f"{table.source} has no column of numbers to cluster: it has {_reasons(table, left_out)}. "
            "See --columns and --categories"
        )
    return features, left_out


def gather(
    table: Table,
    features: list[int],
    left_out: dict[int, str],
    drop_missing: bool,
    dropped: Bools | None,
    codes: dict[int, Floats],
    with_gaps: Collection[int],
) -> Dataset:
    """The values of the complete rows. `codes` stand for columns of categories, and those `with_gaps` may have any."""
    weighting = [column for column, reason in left_out.items() if reason == "weights"]
    numbers = {c: codes[c] if c in codes else numbers_of(table, c) for c in features + weighting}
    needed = {column: values for column, values in numbers.items() if column not in with_gaps}
    kept = _complete_rows(replace(table, numbers=needed), drop_missing, dropped)
    for column in numbers.keys() - codes.keys() - set(weighting):
        _refuse_merged_integers(table, column)
    rows = kept if len(kept) < table.n_rows else slice(None)
    values = np.column_stack([numbers[column][rows] for column in features])
    weights = amounts(table, weighting[0], kept, "weight") if weighting else None
    return Dataset(table, features, kept, values, weights, None, left_out, list(codes))


def _reasons(table: Table, left_out: dict[int, str]) -> str:
    return listing([f"{table.names[column]} ({reason})" for column, reason in sorted(left_out.items())])


def numbers_of(table: Table, column: int) -> Floats:
    """A column's numbers, with NaN for the marks of a missing value. Text among them is always an error."""
    values = table.numbers.get(column)
    if values is None:
        row = next((row for row in table.rows() if is_text(row.cell(column))), table.row(0))
        raise InputError(
            f"{table.place(row, column)} holds categories or other text, such as {row.cell(column)[:60]!r}: "
            "leave the column out, or name it with --categories"
        )
    if np.isinf(values).any():
        row = table.row(int(np.isinf(values).argmax()))
        cell, advice = row.cell(column), "Correct it, name it with --missing, or --exclude the column"
        why = "is not written like the other numbers (see --decimal)" if is_number(cell) else "is not a finite number"
        if table.header is None and table.delimited and row == table.row(0):
            advice += f". If this line names the columns, pass --header {row.line}"
        raise InputError(f"{table.place(row, column)}: {cell[:60]!r} {why}. {advice}")
    if table.missing:
        values = np.where(np.isin(values, [value_of(mark) for mark in table.missing]), np.nan, values)
    for extreme in () if "none" in table.missing else (np.fmin.reduce(values), np.fmax.reduce(values)):
        if _NINES.fullmatch(mark := f"{extreme:.12g}") and _stands_apart(extreme, values):
            row = table.row(int((values == extreme).argmax()))
            raise InputError(
                f"{table.place(row, column)}: {mark} lies far from the other values, and may mark a missing one. "
                f"Pass --missing={mark} if so, or --missing none if it is a value"
            )
    return values


def _stands_apart(extreme: float, values: Floats) -> bool:
    """999 and -99 are common values too, so they must recur. Among positive numbers, any negative one is far."""
    rest = values[np.isfinite(values) & (values != extreme)]
    if len(rest) == 0 or (extreme > -999 and np.sum(values == extreme) < 2):
        return False
    gap, spread = abs(rest - extreme).min(), np.ptp(rest)
    return bool(gap > FAR_SPREADS * spread if extreme > 0 else gap > spread or rest.min() >= 0)


def _complete_rows(table: Table, drop_missing: bool, dropped: Bools | None) -> Ints:
    """The rows that have all their numbers."""
    incomplete = reduce(np.logical_or, map(np.isnan, table.numbers.values()), np.zeros(table.n_rows, bool))
    if incomplete.all() or (incomplete.any() and not drop_missing):
        index = int(incomplete.argmax())
        column = next(column for column, values in table.numbers.items() if np.isnan(values[index]))
        advice = "--exclude the columns that have them" if incomplete.all() else "pass --drop-missing to leave them out"
        raise InputError(
            f"{table.place(table.row(index), column)}: a value is missing. "
            f"{incomplete.sum():,} of {table.n_rows:,} rows have gaps: fill them in (see --impute), or {advice}"
        )
    return np.flatnonzero(~incomplete if dropped is None else ~(incomplete | dropped))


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


def amounts(table: Table, column: int, kept: Ints, noun: str) -> Floats:
    """The weights or sizes of these rows."""
    values = numbers_of(table, column)[kept]
    if not (values >= 0).all():
        row = table.row(int(kept[(values >= 0).argmin()]))
        fault = f"{row.cell(column)} is negative" if values[(values >= 0).argmin()] < 0 else "is missing"
        raise InputError(f"{table.place(row, column)}: the {noun} {fault}. Use 0 or more")
    if not values.any():
        raise InputError(f"{table.source}: every {noun} in {table.names[column]!r} is 0. At least one must be positive")
    return values
