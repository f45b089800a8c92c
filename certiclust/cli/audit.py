"""`certiclust audit`: a clustering of the user's own against the optimum."""

from argparse import Namespace
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from certiclust import Audit, Status, audit, plots
from certiclust._text import paragraph
from certiclust.cli.console import ExitCode
from certiclust.cli.inputs import STEP_FLAGS, load_table
from certiclust.cli.outputs import check_outputs, deliver
from certiclust.cli.problem import load_problem, load_table_like
from certiclust.cli.report import draw_panels, draw_rows, summary_of
from certiclust.cli.row_names import name_rows
from certiclust.cli.rules import in_users_terms
from certiclust.cli.rules_report import rules_text
from certiclust.cli.saved import PLAIN_VERSION, SavedData, describe_data, describe_result, finite, opened, saved_data
from certiclust.cli.search import check_search_options, search_options
from certiclust.core.errors import InputError
from certiclust.files.labels import read_labels
from certiclust.records.features import Features

NAMED_ROWS = 10


def run(args: Namespace) -> int:
    check_search_options(args)
    check_outputs(args, args.labels, args.saved, args.links, args.fixed_centers)
    saved = _saved(args) if args.saved else None
    table = load_table_like(args, saved) if saved else load_table(args)
    labels, column = read_labels(table, args.labels, args.encoding)
    args.exclude = args.exclude + ([] if column is None else [table.names[column]])
    unlabelled = np.array([not label for label in labels])
    if unlabelled.all() or (unlabelled.any() and not args.drop_missing):
        place = table.place(table.row(int(unlabelled.argmax())))
        raise InputError(f"{place} has no label: fill it in, or pass --drop-missing to leave such rows out")
    posed = load_problem(args, table, unlabelled, saved)
    dataset, own = posed.dataset, np.array(labels)[posed.dataset.kept]
    summary = summary_of(posed, own) if posed.described else None
    k = len(set(own.tolist()) - ({"-1", "-1.0"} if args.outliers else set()))
    with search_options(args) as options, in_users_terms(dataset):
        report = audit(dataset.points, own, sample_weight=dataset.weights, **options, **posed.rules_for(max(k, 1)))

    panels: list[Any] = [partial(draw_rows, dataset, plots.moves, audit=report)]
    text = _text(dataset, report)
    if report.best.rules:
        text += "\n\n" + paragraph(rules_text(dataset, report.best, report.best.rules))
    if summary:
        panels.append(partial(plots.profile, replace(summary, noun="given cluster")))
        text += f"\n\nYour clusters:\n\n{summary}"
    added = {"best_cluster": report.best_labels, "moves": np.where(report.labels != report.best_labels, "yes", "no")}
    deliver(
        args, _record(dataset, report) if args.json else text, dataset, added, partial(draw_panels, args.plot, panels)
    )
    return ExitCode.INTERRUPTED if report.best.status == Status.INTERRUPTED else ExitCode.DONE


def _saved(args: Namespace) -> SavedData:
    for flag in ("exclude", *STEP_FLAGS):
        if getattr(args, flag):
            raise InputError(f"--saved brings the columns and their preparation: leave out --{flag}")
    with opened(args.saved) as record:
        return saved_data(args.saved, record)


def _text(dataset: Features, report: Audit) -> str:
    if len(report.moved) == 0:
        return str(report)
    rest = len(report.moved) - NAMED_ROWS
    more = f", and {rest:,} more (-o writes them all)" if rest > 0 else ""
    return f"{report}\n\n" + paragraph(f"These move: {', '.join(name_rows(dataset, report.moved[:NAMED_ROWS]))}{more}.")


def _record(dataset: Features, report: Audit) -> dict[str, Any]:
    return {
        "format_version": PLAIN_VERSION,
        "objective": report.objective,
        "excess_at_least": finite(report.excess_at_least),
        "excess_at_most": finite(report.excess_at_most),
        "moved": dataset.kept[report.moved],
        "best_labels": dataset.on_all_rows(report.best_labels),
        "best": describe_data(dataset) | describe_result(dataset, report.best),
    }
