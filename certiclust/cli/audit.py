"""`certiclust audit`: a clustering of the user's own against the optimum."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from certiclust._text import paragraph
from certiclust.cli.console import ExitCode, print_json
from certiclust.cli.inputs import add_input_arguments, load_dataset, load_table, name_rows
from certiclust.cli.outputs import add_output_arguments, check_outputs, check_room, print_report
from certiclust.cli.search import add_search_arguments, check_search_options, search_options
from certiclust.core.errors import InputError
from certiclust.core.result import Status

if TYPE_CHECKING:
    from certiclust._analysis.audit import Audit
    from certiclust.files.dataset import Dataset
    from certiclust.files.table import Table

NAMED_ROWS = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--labels",
        default="cluster",
        metavar="COLUMN_OR_FILE",
        help="the column with your labels, or a file with one for each row (default: %(default)s)",
    )
    add_output_arguments(parser, "the best cluster under your names", plot="the best clusters and the rows that move")
    add_input_arguments(parser)
    add_search_arguments(parser)


def run(args: argparse.Namespace) -> int:
    import numpy as np

    from certiclust._analysis.audit import audit
    from certiclust.files.labelled import on_all_rows, write_labelled
    from certiclust.files.numbers import is_missing

    check_search_options(args)
    check_outputs(args, args.labels)
    table = load_table(args)
    check_room(args, table)
    labels = _read_labels(args, table)
    unlabelled = np.array([is_missing(label) for label in labels])
    if unlabelled.all() or (unlabelled.any() and not args.drop_missing):
        place = table.place(table.row(int(unlabelled.argmax())))
        raise InputError(f"{place} has no label: fill it in, or pass --drop-missing to leave such rows out")
    dataset = load_dataset(args, table, unlabelled)
    with search_options(args) as options:
        report = audit(dataset.points, np.array(labels)[dataset.kept], sample_weight=dataset.weights, **options)

    best_labels = on_all_rows(table, dataset.kept, report.best_labels)
    if args.output:
        moves = on_all_rows(table, dataset.kept, np.where(report.labels != report.best_labels, "yes", "no"))
        write_labelled(args.output, table, {"best_cluster": best_labels, "moves": moves})
    if args.plot:
        _plot(args.plot, dataset, report)
    if args.json:
        print_json(_record(dataset, report, best_labels))
    else:
        print_report(args, f"{report}{_moved_rows(dataset, report)}")
    return ExitCode.INTERRUPTED if report.best.status == Status.INTERRUPTED else ExitCode.DONE


def _read_labels(args: argparse.Namespace, table: Table) -> list[str]:
    """One label for each row of the table. A column that holds them is taken out of the features."""
    from certiclust.files.dataset import find_column
    from certiclust.files.labels import read_labels

    try:
        column = find_column(table, args.labels)
    except InputError as error:
        if not Path(args.labels).is_file():
            raise InputError(f"{error}. Give --labels the column or the file that holds your labels") from None
        return read_labels(args.labels, table)
    args.exclude = [*args.exclude, table.names[column]]
    return table.cells(column)


def _moved_rows(dataset: Dataset, report: Audit) -> str:
    if len(report.moved) == 0:
        return ""
    rest = len(report.moved) - NAMED_ROWS
    more = f", and {rest:,} more (-o writes them all)" if rest > 0 else ""
    return "\n\n" + paragraph(f"These move: {', '.join(name_rows(dataset, report.moved[:NAMED_ROWS]))}{more}.")


def _record(dataset: Dataset, report: Audit, best_labels: list[Any]) -> dict[str, Any]:
    from certiclust.cli.saved import FORMAT_VERSION, describe_data, describe_result, finite

    return {
        "format_version": FORMAT_VERSION,
        "objective": report.objective,
        "excess_at_least": finite(report.excess_at_least),
        "excess_at_most": finite(report.excess_at_most),
        "moved": dataset.kept[report.moved],
        "best_labels": best_labels,
        "best": describe_data(dataset) | describe_result(dataset, report.best),
    }


def _plot(target: str, dataset: Dataset, report: Audit) -> None:
    from certiclust import plots
    from certiclust.plots.canvas import picture

    with picture(target) as figure:
        plots.moves(dataset.for_plots, report, figure.add_subplot(), columns=dataset.names)
