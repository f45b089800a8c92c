"""`certiclust audit`: a clustering of the user's own against the optimum."""

from argparse import Namespace
from typing import Any

import numpy as np

from certiclust import Audit, Status, audit, plots
from certiclust._text import paragraph
from certiclust.cli.console import ExitCode
from certiclust.cli.saved import FORMAT_VERSION, describe_data, describe_result, finite
from certiclust.cli.search import check_search_options, search_options
from certiclust.cli.steps import check_outputs, deliver, load_dataset, load_table, name_rows
from certiclust.core.errors import InputError
from certiclust.files import Dataset
from certiclust.files.reader import read_labels
from certiclust.plots.canvas import picture

NAMED_ROWS = 10


def run(args: Namespace) -> int:
    check_search_options(args)
    check_outputs(args, args.labels)
    table = load_table(args)
    labels, column = read_labels(table, args.labels, args.encoding)
    args.exclude += [] if column is None else [table.names[column]]
    unlabelled = np.array([not label for label in labels])
    if unlabelled.all() or (unlabelled.any() and not args.drop_missing):
        place = table.place(table.row(int(unlabelled.argmax())))
        raise InputError(f"{place} has no label: fill it in, or pass --drop-missing to leave such rows out")
    dataset = load_dataset(args, table, unlabelled)
    with search_options(args) as options:
        report = audit(dataset.points, np.array(labels)[dataset.kept], sample_weight=dataset.weights, **options)

    def draw() -> None:
        with picture(args.plot) as figure:
            plots.moves(dataset.for_plots, report, figure.add_subplot(), columns=dataset.names)

    added = {"best_cluster": report.best_labels, "moves": np.where(report.labels != report.best_labels, "yes", "no")}
    deliver(args, (_record if args.json else _text)(dataset, report), dataset, added, draw)
    return ExitCode.INTERRUPTED if report.best.status == Status.INTERRUPTED else ExitCode.DONE


def _text(dataset: Dataset, report: Audit) -> str:
    if len(report.moved) == 0:
        return str(report)
    rest = len(report.moved) - NAMED_ROWS
    more = f", and {rest:,} more (-o writes them all)" if rest > 0 else ""
    return f"{report}\n\n" + paragraph(f"These move: {', '.join(name_rows(dataset, report.moved[:NAMED_ROWS]))}{more}.")


def _record(dataset: Dataset, report: Audit) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "objective": report.objective,
        "excess_at_least": finite(report.excess_at_least),
        "excess_at_most": finite(report.excess_at_most),
        "moved": dataset.kept[report.moved],
        "best_labels": dataset.on_all_rows(report.best_labels),
        "best": describe_data(dataset) | describe_result(dataset, report.best),
    }
