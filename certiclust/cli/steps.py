"""The steps that commands share: check the outputs, read the input, and deliver the result."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from typing import Any

from certiclust.cli.console import notice, print_json
from certiclust.core.arrays import Bools
from certiclust.core.errors import InputError
from certiclust.core.output import STANDARD_STREAM, check_output
from certiclust.files import Dataset, Items, Table, read_items, read_table, select, write_labelled
from certiclust.files.parsing import ReadOptions
from certiclust.files.reader import ItemOptions
from certiclust.files.writing import check_target
from certiclust.plots.canvas import check_picture

MOST_ROWS_SEARCHED = 100_000  # In a longer file, a pass to find a row's line would take longer than reading did.
LABEL_LENGTH = 20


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
    return read_table(args.file, **_options(args, ReadOptions) | changed)


def load_dataset(args: Namespace, table: Table | None = None, dropped: Bools | None = None) -> Dataset:
    choices = (args.columns, args.exclude, args.weight_column, args.standardize, args.drop_missing)
    dataset = select(table or load_table(args), *choices, dropped)
    announce(args, dataset, dataset.describe())
    return dataset


def load_items(args: Namespace) -> Items:
    items = read_items(args.file, **_options(args, ItemOptions))
    announce(args, items.dataset, items.notes)
    return items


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
        if draw and (target := args.plot):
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


def name_rows(dataset: Dataset, positions: Iterable[int]) -> list[str]:
    """How a user finds these clustered rows in the file, as in "line 12 (Adelie)". -1 is no row."""
    table, column = dataset.table, dataset.name_column
    indices = [int(dataset.kept[position]) if position >= 0 else -1 for position in positions]
    if not (table.delimited or dataset.left_out or table.margin) or table.n_rows > MOST_ROWS_SEARCHED:
        return [f"data row {index + 1:,}" if index >= 0 else "" for index in indices]
    names, wanted = {-1: ""}, set(indices)
    for index, row in zip(range(max(indices) + 1), table.rows(), strict=False):
        if index in wanted:
            label = "" if column is None else " ".join(row.cell(column).split())
            shortened = label if len(label) <= LABEL_LENGTH else f"{label[: LABEL_LENGTH - 3]}..."
            names[index] = f"{table.unit} {row.line:,}" + (f" ({shortened})" if label else "")
    return [names[index] for index in indices]


def _options(args: Namespace, kind: type[ReadOptions]) -> dict[str, Any]:
    return {field.name: getattr(args, field.name) for field in fields(kind) if field.name in args}
