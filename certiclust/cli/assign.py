"""`certiclust assign`: give new rows the nearest of the saved centres."""

from argparse import Namespace
from dataclasses import replace

import numpy as np

from certiclust._text import tabulate
from certiclust.cli.console import ExitCode
from certiclust.cli.saved import FORMAT_VERSION, Saved, read_saved
from certiclust.cli.steps import announce, check_outputs, deliver, load_table
from certiclust.core.clustering import cost_of, nearest_center
from certiclust.core.errors import InputError
from certiclust.files import Dataset, select


def run(args: Namespace) -> int:
    if args.file.lower().endswith(".json"):  # Either order is natural, and only one can be meant.
        args.result, args.file = args.file, args.result
    if args.output is None and not args.json:
        args.output = "-"
    check_outputs(args, args.result)
    saved = read_saved(args.result, args.k)
    dataset = _saved_features(args, saved)
    announce(args, dataset, dataset.describe())

    labels = nearest_center(dataset.points, saved.centers)
    cost = cost_of(dataset.points, np.ones(len(labels)), labels, saved.centers)
    if not np.isfinite(cost):
        raise InputError(f"{dataset.table.source} has values too large for their distances: check its units")
    sizes = np.bincount(labels, minlength=len(saved.centers))
    record = {
        "format_version": FORMAT_VERSION,
        "objective": cost,
        "sizes": sizes,
        "labels": dataset.on_all_rows(labels),
    }
    rows = [[str(cluster), f"{size:,}", f"{size / len(labels):.1%}"] for cluster, size in enumerate(sizes)]
    deliver(
        args, record if args.json else tabulate([["cluster", "rows", "share"], *rows]), dataset, {"cluster": labels}
    )
    return ExitCode.DONE


def _saved_features(args: Namespace, saved: Saved) -> Dataset:
    """The saved columns, by name or else by position, read and scaled as they were then."""
    table = load_table(args, usual_decimal=saved.decimal, missing=[*saved.missing, *args.missing])
    is_alike = saved.named == (table.header is not None) and (saved.named or table.width == saved.width)
    if not (args.columns or is_alike):
        raise InputError(
            f"the columns of {table.source} cannot be matched with those of {args.result} by name or position: "
            f"list with --columns those that stand for {', '.join(saved.columns)}"
        )
    dataset = select(table, args.columns or saved.columns, drop_missing=args.drop_missing)
    if len(dataset.columns) != len(saved.columns):
        raise InputError(f"--columns must list {len(saved.columns)}, one for each of {', '.join(saved.columns)}")
    return replace(dataset, scaling=saved.scaling)
