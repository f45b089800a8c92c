"""`certiclust assign`: give new rows the nearest of the saved centres."""

from __future__ import annotations

import argparse
from dataclasses import replace
from typing import TYPE_CHECKING

from certiclust._text import tabulate
from certiclust.cli.console import ExitCode, notice, print_json
from certiclust.cli.inputs import add_drop_missing, add_file_argument, add_format_arguments, load_table
from certiclust.cli.outputs import add_output_arguments, check_outputs, check_room, print_report
from certiclust.core.errors import InputError

if TYPE_CHECKING:
    from certiclust.cli.saved import Saved
    from certiclust.files.dataset import Dataset
    from certiclust.files.table import Table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("result", metavar="RESULT", help="what `certiclust solve --json` printed")
    add_file_argument(parser)
    parser.add_argument("-k", type=int, help="which result to use, if RESULT is a sweep")
    parser.add_argument(
        "--columns", action="append", default=[], metavar="LIST", help="the columns that stand for the saved ones"
    )
    add_drop_missing(parser)
    add_output_arguments(parser, "a cluster column, by default to standard output")
    add_format_arguments(parser)


def run(args: argparse.Namespace) -> int:
    import numpy as np

    from certiclust.cli.saved import FORMAT_VERSION, read_saved
    from certiclust.core.clustering import cost_of, nearest_center
    from certiclust.files.labelled import on_all_rows, write_labelled

    if args.file.lower().endswith(".json"):  # Either order is natural, and only one can be meant.
        args.result, args.file = args.file, args.result
    if args.output is None and not args.json:
        args.output = "-"
    check_outputs(args, args.result)
    saved = read_saved(args.result, args.k)
    dataset = _saved_features(args, load_table(args), saved)
    check_room(args, dataset.table)
    notice(*dataset.describe())

    labels = nearest_center(dataset.points, saved.centers)
    cost = cost_of(dataset.points, np.ones(len(labels)), labels, saved.centers)
    if not np.isfinite(cost):
        raise InputError(f"{dataset.table.source} has values too large for their distances: check its units")
    all_labels = on_all_rows(dataset.table, dataset.kept, labels)
    sizes = np.bincount(labels, minlength=len(saved.centers))
    if args.output:
        write_labelled(args.output, dataset.table, {"cluster": all_labels})
    if args.json:
        print_json({"format_version": FORMAT_VERSION, "objective": cost, "sizes": sizes, "labels": all_labels})
    else:
        rows = [[str(cluster), f"{size:,}", f"{size / len(labels):.1%}"] for cluster, size in enumerate(sizes)]
        print_report(args, tabulate([["cluster", "rows", "share"], *rows]))
    return ExitCode.DONE


def _saved_features(args: argparse.Namespace, table: Table, saved: Saved) -> Dataset:
    """The saved columns, by name or else by position, under the saved scaling."""
    from certiclust.files.dataset import select

    columns = args.columns
    if not columns:
        if saved.named != (table.header is not None) or (not saved.named and table.width != saved.width):
            raise InputError(
                f"the columns of {table.source} cannot be matched with those of {args.result} by name or position: "
                f"list with --columns those that stand for {', '.join(saved.columns)}"
            )
        columns = saved.columns
    dataset = select(table, columns, drop_missing=args.drop_missing)
    if len(dataset.columns) != len(saved.columns):
        raise InputError(f"--columns must list {len(saved.columns)}, one for each of {', '.join(saved.columns)}")
    return replace(dataset, scaling=saved.scaling)
