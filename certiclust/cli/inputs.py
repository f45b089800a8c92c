"""From the flags of a command to the table, the features or the items that it reads."""

from argparse import Namespace
from collections.abc import Iterable
from dataclasses import fields
from typing import Any

from certiclust.cli.console import notice
from certiclust.core.errors import InputError
from certiclust.files import Dataset, Items, Table, read_items, read_table
from certiclust.files.items.source import ItemOptions
from certiclust.files.parsing import ReadOptions
from certiclust.files.writing import check_target
from certiclust.records.features import Features, prepare
from certiclust.records.places import haversine

STEP_FLAGS = ("standardize", "log", "categories", "impute", "geo", "flat")
_FEATURE_FLAGS = ("columns", "exclude", "weight_column", "drop_missing", *STEP_FLAGS)


def load_table(args: Namespace, **changed: Any) -> Table:
    return read_table(args.file, **options_for(args, ReadOptions) | changed)


def load_dataset(args: Namespace, table: Table | None = None, **choices: Any) -> Features:
    """`choices` are those of `prepare` for which there is no flag."""
    dataset = _prepared(args, table or load_table(args), **choices)
    announce(args, dataset, dataset.describe())
    return dataset


def load_items(args: Namespace) -> Items:
    """What a map is made of. Steps of preparation, and the metrics of records, make the file a table."""
    options = options_for(args, ItemOptions)
    shown = [*getattr(args, "describe", ()), *filter(None, [getattr(args, "color", None)])]
    if args.metric in ("gower", "haversine") or shown or any(getattr(args, flag) for flag in STEP_FLAGS[1:]):
        if args.kind not in (None, "table"):
            raise InputError(f"the options that prepare or show columns are for a table, not for --kind {args.kind}")
        options["kind"] = "table"

    def choose(table: Table) -> Features:
        described = dict.fromkeys(table.find_columns(getattr(args, "describe", ())), "described")
        is_flat = args.flat or args.metric not in (None, "haversine")
        return _prepared(args, table, set_aside=described, gower=args.metric == "gower", flat=is_flat)

    items = read_items(args.file, choose, **options)
    announce(args, items.dataset, items.notes)
    if args.metric == "haversine" and not getattr(items.dataset, "are_places", False):
        raise InputError("--metric haversine takes a latitude and a longitude alone: name them with --geo")
    return items


def measurable(X: Any, metric: str) -> tuple[Any, Any]:
    """Prepared points and the name of their metric, as a map takes them."""
    if metric == "haversine":
        return list(map(tuple, X.tolist())), haversine
    return X, "cityblock" if metric == "gower" else metric


def _prepared(args: Namespace, table: Table, **choices: Any) -> Features:
    return prepare(table, **{name: getattr(args, name) for name in _FEATURE_FLAGS} | choices)


def announce(args: Namespace, dataset: Dataset, notes: Iterable[str]) -> None:
    """Say how the file was read, and make sure before the work that its rows fit in the output."""
    notice(*notes)
    if "overwrite" in args and args.output:
        check_target(args.output, dataset.table, args.overwrite)


def options_for(args: Namespace, kind: type[ReadOptions]) -> dict[str, Any]:
    return {field.name: getattr(args, field.name) for field in fields(kind) if field.name in args}
