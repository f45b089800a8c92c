"""From a user's table to prepared points: which columns hold what, and sentences that say so."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from certiclust._text import counted, figure
from certiclust.core.arrays import Bools, Floats, Ints
from certiclust.core.errors import InputError
from certiclust.files.dataset import Dataset, choose_columns, gather, numbers_of
from certiclust.files.numbers import is_missing
from certiclust.files.parsing import read_columns
from certiclust.files.table import Table, listing
from certiclust.records.columns import Records
from certiclust.records.places import DEGREE_RANGES, find_places
from certiclust.records.preparation import Preparation, category_key

MOST_CATEGORIES = 100
"""Each is a coordinate. A column with more is a list of names."""

Choice = str | Sequence[str]


@dataclass(frozen=True, eq=False, kw_only=True)
class Features(Dataset):
    """A dataset whose points come from a preparation. Its `values` are those of its `records`."""

    records: Records
    preparation: Preparation

    @cached_property
    def points(self) -> Floats:
        return self.preparation.apply(self.records)

    @property
    def are_places(self) -> bool:
        """Whether the features are a place and nothing else, so that the points are in kilometres."""
        return len(self.preparation.places) == len(self.columns)

    def describe(self) -> list[str]:
        steps, lines = self.preparation, super().describe()
        if steps.places:
            lines.append(f"Places on the Earth, not in a plane (see --flat): {', '.join(steps.places)}.")
        if steps.log:
            lines.append(f"On a logarithmic scale: {listing(list(steps.log))}.")
        if counts := [f"{name} ({len(own)})" for name, own in steps.categories.items()]:
            lines.append(f"Categories: {listing(counts)}.")
        gaps = zip(steps.columns, np.isnan(self.values).sum(axis=0), strict=True) if steps.fill else ()
        if filled := [f"{count:,} in {name} with {_shown(steps.fill[name])}" for name, count in gaps if count]:
            lines.append(f"Gaps filled: {listing(filled)}.")
        for name in steps.categories:
            if unseen := [f"{one!r} ({counted(n, 'row')})" for one, n in steps.unseen(self.records, name).items()]:
                lines.append(f"New in {name}, and taken as the average of the known categories: {listing(unseen)}.")
        return lines


def prepare(
    table: Table,
    columns: Choice = (),
    exclude: Choice = (),
    weight_column: str | None = None,
    *,
    standardize: bool = False,
    drop_missing: bool = False,
    log: Choice = (),
    categories: Choice = (),
    impute: bool = False,
    geo: Choice = (),
    flat: bool = False,
    gower: bool = False,
    dropped: Bools | None = None,
    set_aside: Mapping[int, str] | None = None,
) -> Features:
    """Choose and prepare the features, as the options of the same names do on the command line.

    `gower` scales by range and takes text as categories, unless it names the rows. `dropped` marks rows to omit, and
    `set_aside` gives the columns that have another use, and are features only if they are named.
    """
    logged, coded, placed = (table.find_columns(choice or ()) for choice in (log, categories, geo))
    chosen = table.find_columns(columns) or placed
    if geo and (flat or len(placed) != 2):
        raise InputError("--geo takes two columns, the latitude and then the longitude, and does not go with --flat")
    if gower:
        spared = {*coded, *table.numbers, *table.find_columns(exclude), *(() if chosen else set_aside or ())}
        texts = read_categories(table, [column for column in chosen or range(table.width) if column not in spared])
        coded += [c for c, (_, own) in texts.items() if chosen or len(own) <= min(MOST_CATEGORIES, table.n_rows / 2)]
    named = logged + coded + placed
    features, left_out = choose_columns(table, chosen, exclude, weight_column, named, set_aside)
    if clash := [column for column in named if named.count(column) > 1 or column in left_out]:
        raise InputError(
            f"the column {table.names[clash[0]]!r} has two uses: name it in only one of "
            "--log, --categories, --geo, --exclude and --weight-column"
        )
    names = [table.names[column] for column in features]
    places = [table.names[column] for column in placed] or ([] if flat or gower or named else find_places(names))
    filled = [name for name in names if impute and name not in places]
    dataset, records = _read(table, features, left_out, names, coded, places, filled, drop_missing, dropped)
    for name, own in records.categories.items():
        if len(own) > MOST_CATEGORIES:
            raise InputError(
                f"{table.source}, column {name!r} has {len(own):,} categories, above the limit of {MOST_CATEGORIES}: "
                "merge the rare ones, or leave the column out"
            )
    # Categories and places have no unit in common with other columns. Places alone keep their kilometres.
    is_scaled = len(places) < len(names) and (standardize or coded or places)
    scale = "range" if gower else "variance" if is_scaled else None
    steps = Preparation.fit(records, dataset.weights, [table.names[column] for column in logged], impute, scale)
    return _with_steps(dataset, records, steps)


def replay(
    table: Table,
    steps: Preparation,
    columns: Choice = (),
    weight_column: str | None = None,
    drop_missing: bool = False,
    dropped: Bools | None = None,
) -> Features:
    """Prepare a table as an earlier one was. `columns` stand for the fitted ones, which are otherwise found by name."""
    features, left_out = choose_columns(table, table.find_columns(columns or steps.columns), (), weight_column)
    if len(features) != len(steps.columns):
        raise InputError(f"--columns must list {len(steps.columns)}, one for each of {', '.join(steps.columns)}")
    coded = [column for column, name in zip(features, steps.columns, strict=True) if name in steps.categories]
    read = _read(table, features, left_out, steps.columns, coded, steps.places, list(steps.fill), drop_missing, dropped)
    return _with_steps(*read, steps)


def read_records(table: Table, columns: Sequence[int], kept: Ints) -> Records:
    """Any columns, with their gaps, to describe clusters by. Text and codes are categories."""
    coded = read_categories(table, [c for c in columns if c not in table.numbers or table.unused.get(c) == "codes"])
    values = np.empty((len(kept), len(columns)))
    for position, column in enumerate(columns):
        values[:, position] = (coded[column][0] if column in coded else numbers_of(table, column))[kept]
    return Records([table.names[c] for c in columns], values, {table.names[c]: own for c, (_, own) in coded.items()})


def read_categories(table: Table, columns: Sequence[int]) -> dict[int, tuple[Floats, list[str]]]:
    """For each column, the position of each row's category or NaN, and the categories in their commonest spelling."""
    found = {}
    for column, cells in zip(columns, read_columns(table, columns, "category"), strict=True):
        if hasattr(cells, "codes"):
            codes, spellings = cells.codes, list(cells.categories)
        else:
            seen: dict[str, int] = {}
            codes, spellings = np.array([seen.setdefault(cell, len(seen)) for cell in cells]), list(seen)
        keys = ["" if _is_gap(cell.strip(), table.missing) else category_key(cell) for cell in spellings]
        by_count = sorted(zip(np.bincount(codes, minlength=len(keys)).tolist(), spellings, keys, strict=True))
        names = {key: " ".join(cell.split()) for _, cell, key in by_count if key}
        positions = {key: position for position, key in enumerate(sorted(names, key=_natural_order))}
        found[column] = (
            np.array([positions.get(key, np.nan) for key in keys], float)[codes],
            [names[key] for key in positions],
        )
    return found


def _is_gap(cell: str, marks: Sequence[str]) -> bool:
    """As a category, "none" is an answer. `--missing none` makes "NA" one too."""
    if cell.casefold() == "none":
        return cell != "none" and cell in marks
    return not cell or cell in marks or (is_missing(cell) and "none" not in marks)


def _natural_order(key: str) -> tuple[int, str]:
    return len(key) if key.isdecimal() else 0, key


def _read(
    table: Table,
    features: list[int],
    left_out: dict[int, str],
    names: list[str],
    coded: list[int],
    places: Sequence[str],
    filled: list[str],
    drop_missing: bool,
    dropped: Bools | None,
) -> tuple[Dataset, Records]:
    """The features under these names. Those that are `filled` keep their gaps."""
    column_of, found = dict(zip(names, features, strict=True)), read_categories(table, coded)
    codes = {column: own for column, (own, _) in found.items()}
    dataset = gather(table, features, left_out, drop_missing, dropped, codes, {column_of[name] for name in filled})
    records = Records(names, dataset.values, {name: found[c][1] for name, c in column_of.items() if c in found}, places)
    for name, (kind, (least, most)) in zip(places, DEGREE_RANGES.items(), strict=False):
        if (wrong := (records[name] < least) | (records[name] > most)).any():
            row, column = table.row(int(dataset.kept[wrong.argmax()])), column_of[name]
            raise InputError(
                f"{table.place(row, column)}: {row.cell(column)} is no {kind}, which lies from {least} to {most} "
                "degrees. Correct it, name the latitude and then the longitude with --geo, or pass --flat for a plane"
            )
    return dataset, records


def _with_steps(dataset: Dataset, records: Records, steps: Preparation) -> Features:
    own = {field.name: getattr(dataset, field.name) for field in fields(dataset)}
    return replace(Features(**own, records=replace(records, log=steps.log), preparation=steps), scaling=steps.scaling)


def _shown(value: float | str) -> str:
    return repr(value) if isinstance(value, str) else figure(value)
