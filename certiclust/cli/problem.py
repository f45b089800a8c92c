"""What a command clusters: the points, their weights and the rules. The same flags always give the same problem."""

from argparse import Namespace
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from certiclust._text import counted
from certiclust.cli.console import notice
from certiclust.cli.inputs import announce, load_dataset, load_table
from certiclust.cli.rules import balanced_limits
from certiclust.cli.saved import SavedData, opened, saved_result
from certiclust.core.arrays import Bools, Floats
from certiclust.core.errors import InputError
from certiclust.core.rules import check_rules
from certiclust.core.validation import check_weights
from certiclust.files import Table, read_table
from certiclust.files.dataset import amounts
from certiclust.files.table import listing
from certiclust.records.columns import Records
from certiclust.records.features import Features, read_categories, read_records, replay
from certiclust.records.links import BY_ROW, chains, read_links


@dataclass(frozen=True, eq=False)
class Posed:
    """`solve(dataset.points, k, dataset.weights, **rules_for(k))` is the problem."""

    dataset: Features
    described: list[int]
    """The columns of `--describe`."""
    rules: dict[str, Any] = field(default_factory=dict)
    """Keywords for `solve`, but for the limits that `balance` sets."""
    balance: float | None = None

    def rules_for(self, k: int) -> dict[str, Any]:
        if self.balance is None:
            return self.rules
        weights = check_weights(self.dataset.weights, len(self.dataset.kept))
        rules = check_rules(self.dataset.points, weights, k, **self.rules)
        least, most = balanced_limits(self.balance, rules.row_size, rules.outliers, k)
        return self.rules | {"size_min": least, "size_max": most}

    @cached_property
    def records(self) -> Records:
        """The columns to show in a profile."""
        others = [column for column in self.described if column not in self.dataset.columns]
        return self.dataset.records.beside(read_records(self.dataset.table, others, self.dataset.kept))


def load_problem(
    args: Namespace, table: Table | None = None, dropped: Bools | None = None, saved: SavedData | None = None
) -> Posed:
    """`dropped` marks rows to omit, and `saved` takes the place of the flags that choose and prepare columns."""
    if args.balance is not None and (args.size_min is not None or args.size_max is not None):
        raise InputError("--balance sets both limits: leave out --size-min and --size-max")
    if args.id_column and not args.links:
        raise InputError("--id-column names the rows in a file of links: give one with --links")
    table = table or load_table(args)
    described = table.find_columns(getattr(args, "describe", ()))
    uses = {
        "sizes": args.size_column,
        "groups": args.together,
        "identifiers": args.id_column != BY_ROW and args.id_column,
    }
    set_aside = dict.fromkeys(described, "described") | {
        table.find_column(name): use for use, name in uses.items() if name
    }
    if saved:
        dataset = load_like(args, saved, table, dropped)
    else:
        dataset = load_dataset(args, table, dropped=dropped, set_aside=set_aside)
    return Posed(dataset, described, _rules(args, dataset), args.balance)


def _rules(args: Namespace, dataset: Features) -> dict[str, Any]:
    table, must = dataset.table, []
    rules = {
        name: getattr(args, name) for name in ("size_min", "size_max", "outliers") if getattr(args, name) is not None
    }
    if args.size_column:
        rules["row_size"] = amounts(table, table.find_column(args.size_column), dataset.kept, "size")
    if args.together:
        column = table.find_column(args.together)
        must.append(chains(read_categories(table, [column])[column][0][dataset.kept]))
    if args.links:
        links = read_links(args.links, dataset, args.id_column, args.encoding)
        must.append(links.must)
        rules["cannot_link"] = links.cannot
        counts = f"{counted(len(links.must), 'must-link')} and {counted(len(links.cannot), 'cannot-link')}"
        notice(f"Read {counts} from {args.links}, between rows named by their {links.by}.")
    if must:
        rules["must_link"] = np.vstack(must)
    if args.fixed_centers:
        rules["fixed_centers"] = read_centers(args.fixed_centers, dataset, args.encoding, args.totals)
        notice(f"Read {counted(len(rules['fixed_centers']), 'fixed centre')} from {args.fixed_centers}.")
    return rules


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


def read_centers(
    source: str, dataset: Features, encoding: str | None, totals: str | None, k: int | None = None
) -> Floats:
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
    table = read_table(source, encoding=encoding, usual_decimal=dataset.table.decimal, totals=totals)
    columns = names
    if table.header is None or dataset.table.header is None:
        filled = [column for column, own in table.numbers.items() if not np.isnan(own).all()]
        columns = table.names if steps.categories else [table.names[column] for column in filled]
    if len(columns) != len(names):
        raise InputError(f"{source} holds centres of {len(columns)} columns: they need those in use, {listing(names)}")
    found = replay(table, steps, columns, drop_missing=True)
    for index in np.setdiff1d(np.arange(table.n_rows), found.kept).tolist():
        raise InputError(f"{table.place(table.row(index))}: a value is missing. A centre needs one in each column")
    return found.points
