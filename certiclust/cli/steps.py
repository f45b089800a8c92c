"""The steps that commands share: check the outputs, read the input, and deliver the result."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from itertools import islice
from typing import Any

import numpy as np

from certiclust.cli.console import notice, print_json
from certiclust.core.arrays import Ints
from certiclust.core.errors import InputError
from certiclust.core.output import STANDARD_STREAM, check_output
from certiclust.files import Dataset, Items, Table, read_items, read_table, write_labelled
from certiclust.files.parsing import ReadOptions
from certiclust.files.reader import ItemOptions
from certiclust.files.tuning import SAMPLE_ROWS
from certiclust.files.writing import check_target
from certiclust.plots.canvas import check_picture
from certiclust.records.columns import DISTINCT_SHARE
from certiclust.records.features import Features, prepare
from certiclust.records.places import haversine

MOST_ROWS_SEARCHED = 100_000  # In a longer file, a pass to find a row's line would take longer than reading did.
LABEL_LENGTH = 20
STEP_FLAGS = ("standardize", "log", "categories", "impute", "geo", "flat")
_FEATURE_FLAGS = ("columns", "exclude", "weight_column", "drop_missing", *STEP_FLAGS)


def check_outputs(args: Namespace, *inputs: str | None) -> None:
    if args.output == STANDARD_STREAM and args.json:
        raise InputError("-o - and --json would both go to standard output: give -o a file")
    if args.output not in (None, STANDARD_STREAM):
        check_output(args.output, [args.file, *inputs])
        check_target(args.output, overwrite=args.overwrite)
    if args.plot is not None:
        check_output(args.plot, [args.file, args.output, *inputs])
        check_picture(args.plot)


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


def deliver(
    args: Namespace, report: object, dataset: Dataset, added: Mapping[str, Any], draw: Callable[[], None] | None = None
) -> None:
    """Write the files, and print the report or its JSON even if that fails or is interrupted.

    Files come first, since a reader such as `head` can end the program while it prints.
    """
    target = args.output
    try:
        if target:
            write_labelled(target, dataset, added, args.overwrite)
        if draw and (target := args.plot or getattr(args, "save", None)):
            draw()
    except BrokenPipeError:
        raise
    except OSError as error:  # Its own message would name the draft.
        raise InputError(f"{target} could not be written: {error.strerror or error}") from error
    finally:
        if isinstance(report, dict):
            print_json(report)
        else:
            print(report, file=sys.stderr if args.output == STANDARD_STREAM else sys.stdout, flush=True)


def unit_columns(labels: Ints, width: int, prototypes: list[str], regions: Ints | None) -> dict[str, Any]:
    """What `-o` adds for items in these units of a map that is so many units wide."""
    rows, columns = np.divmod(labels, width)
    added = {"unit": labels, "map_row": rows, "map_column": columns, "prototype": np.array(prototypes, object)[labels]}
    return added if regions is None else added | {"region": regions[labels]}


def name_rows(dataset: Dataset, positions: Iterable[int]) -> list[str]:
    """How a user finds these clustered rows in the file, as in "line 12 (Adelie)". -1 is no row."""
    table = dataset.table
    indices = [int(dataset.kept[position]) if position >= 0 else -1 for position in positions]
    if not (table.delimited or dataset.left_out or table.margin) or table.n_rows > MOST_ROWS_SEARCHED:
        return [f"data row {index + 1:,}" if index >= 0 else "" for index in indices]
    names, wanted, column = {-1: ""}, set(indices), _telling_column(dataset)
    for index, row in zip(range(max(indices) + 1), table.rows(), strict=False):
        if index in wanted:
            label = "" if column is None else " ".join(row.cell(column).split())
            shortened = label if len(label) <= LABEL_LENGTH else f"{label[: LABEL_LENGTH - 3]}..."
            names[index] = f"{table.unit} {row.line:,}" + (f" ({shortened})" if label else "")
    return [names[index] for index in indices]


def _telling_column(dataset: Dataset) -> int | None:
    """The first column of text or identifiers in which the rows differ."""
    table = dataset.table
    sample = list(islice(table.rows(), SAMPLE_ROWS))
    naming = (column for column in table.naming_columns if table.unused.get(column) != "row numbers")
    return next((c for c in naming if len({row.cell(c) for row in sample}) >= DISTINCT_SHARE * len(sample)), None)


def options_for(args: Namespace, kind: type[ReadOptions]) -> dict[str, Any]:
    return {field.name: getattr(args, field.name) for field in fields(kind) if field.name in args}
