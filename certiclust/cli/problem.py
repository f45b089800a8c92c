"""What a command clusters: the points, their weights and the rules. The same flags always give the same problem."""

from argparse import Namespace
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from certiclust.cli.saved import SavedData, opened, saved_result
from certiclust.cli.steps import announce, load_dataset, load_table
from certiclust.core.arrays import Bools, Floats
from certiclust.core.errors import InputError
from certiclust.files import Table, read_table
from certiclust.records.columns import Records
from certiclust.records.features import Features, read_records, replay


@dataclass(frozen=True, eq=False)
class Posed:
    """`solve(dataset.points, k, dataset.weights)` is the problem."""

    dataset: Features
    described: list[int]
    """The columns of `--describe`."""

    @cached_property
    def records(self) -> Records:
        """The columns to show in a profile."""
        others = [column for column in self.described if column not in self.dataset.columns]
        return self.dataset.records.beside(read_records(self.dataset.table, others, self.dataset.kept))


def load_problem(
    args: Namespace, table: Table | None = None, dropped: Bools | None = None, saved: SavedData | None = None
) -> Posed:
    """`dropped` marks rows to omit, and `saved` takes the place of the flags that choose and prepare columns."""
    table = table or load_table(args)
    described = table.find_columns(getattr(args, "describe", ()))
    if saved:
        dataset = load_like(args, saved, table, dropped)
    else:
        dataset = load_dataset(args, table, dropped=dropped, set_aside=dict.fromkeys(described, "described"))
    return Posed(dataset, described)


def load_table_like(args: Namespace, saved: SavedData) -> Table:
    return load_table(args, usual_decimal=saved.decimal, missing=[*saved.missing, *args.missing])


def load_like(args: Namespace, saved: SavedData, table: Table, dropped: Bools | None = None) -> Features:
    """The saved columns, by name or else by position, prepared as they were then."""
    is_alike = saved.named == (table.header is not None) and (saved.named or table.width == saved.width)
    if not (args.columns or is_alike):
        raise InputError(
            f"the columns of {table.source} cannot be matched with those of {saved.source} by name or position: "
            f"list with --columns those that stand for {', '.join(saved.steps.columns)}"
        )
    dataset = replay(table, saved.steps, args.columns, getattr(args, "weight_column", None), args.drop_missing, dropped)
    announce(args, dataset, dataset.describe())
    return dataset


def read_centers(source: str, dataset: Features, encoding: str | None, k: int | None = None) -> Floats:
    """Centres in the user's units, from a table or a saved result, as points. `k` chooses from a saved sweep."""
    steps, names = replace(dataset.preparation, fill={}), dataset.preparation.columns
    if source.lower().endswith(".json"):
        with opened(source) as record:
            saved = saved_result(source, record, k)
        centers = saved.data.steps.undo(saved.centers)
        if sorted(centers.names) != sorted(names) and len(centers.names) == len(names) and not centers.categories:
            centers = replace(centers, names=names)
        if sorted(centers.names) != sorted(names) or centers.categories.keys() != steps.categories.keys():
            raise InputError(f"{source} holds centres of other columns: they must be {', '.join(names)}")
        return steps.apply(centers.only(names))
    table = read_table(source, encoding=encoding, usual_decimal=dataset.table.decimal, totals="keep")
    if table.header is not None and dataset.table.header is not None:
        return replay(table, steps).points
    columns = (
        range(table.width) if steps.categories else [c for c, own in table.numbers.items() if not np.isnan(own).all()]
    )
    if len(columns) != len(names):
        raise InputError(
            f"{source} holds centres of {len(columns)} columns: they need the {len(names)} in use, {', '.join(names)}"
        )
    return replay(table, steps, [table.names[column] for column in columns]).points
