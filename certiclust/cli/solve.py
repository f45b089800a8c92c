"""`certiclust solve`: from a file to labelled rows, a report and a figure."""

from __future__ import annotations

import argparse
import re
from dataclasses import replace
from typing import TYPE_CHECKING

from certiclust.cli.console import ExitCode, notice, print_json
from certiclust.cli.inputs import add_input_arguments, load_dataset, name_rows
from certiclust.cli.outputs import add_output_arguments, check_outputs, check_room, print_report
from certiclust.cli.search import add_search_arguments, check_search_options, search_options
from certiclust.core.errors import InputError
from certiclust.core.result import Result, Status

if TYPE_CHECKING:
    from certiclust._analysis.sweep import Sweep
    from certiclust.core.arrays import Floats
    from certiclust.files.dataset import Dataset


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-k", "--clusters", dest="k", required=True, help="the number of clusters; 2-10 or 2,4,8 sweeps"
    )
    add_output_arguments(parser, "a cluster column", plot="the clusters and the progress, or a sweep's elbow")
    add_input_arguments(parser)
    add_search_arguments(parser)
    parser.add_argument("--init", metavar="FILE", help="start from these centres: a table, or a saved --json result")
    parser.add_argument("--keep-tree", action="store_true", help="add the search tree to --json and --plot")


def run(args: argparse.Namespace) -> int:
    spans = _parse_spans(args.k)
    is_sweep = not args.k.strip().isdecimal()
    if is_sweep and args.init:
        raise InputError("--init holds the centres for one k: leave it out of a sweep")
    check_search_options(args)
    check_outputs(args, args.init)
    dataset = load_dataset(args)
    check_room(args, dataset.table)
    if (most := max(span[-1] for span in spans)) > len(dataset.kept):
        raise InputError(f"-k {most} is above the number of rows, {len(dataset.kept):,}: ask for fewer clusters")
    ks = sorted(set().union(*spans))
    results = _sweep(args, dataset, ks) if is_sweep else [_solve(args, dataset, most)]
    return ExitCode.INTERRUPTED if any(result.status == Status.INTERRUPTED for result in results) else ExitCode.DONE


def _solve(args: argparse.Namespace, dataset: Dataset, k: int) -> Result:
    from certiclust import solve, summarize
    from certiclust.cli.saved import describe_data, describe_result

    init = _starting_centers(args, dataset, k) if args.init else None
    with search_options(args) as options:
        result = solve(dataset.points, k, sample_weight=dataset.weights, init=init, keep_tree=args.keep_tree, **options)
    summary = summarize(
        dataset.values, result, sample_weight=dataset.weights, columns=dataset.names, clustered=dataset.points
    )
    _write_files(args, dataset, result)
    if args.json:
        notice(*filter(None, [summary.notice]))
        print_json(describe_data(dataset) | describe_result(dataset, result))
    else:
        print_report(args, replace(summary, typical_names=name_rows(dataset, summary.typical_rows)))
    return result


def _sweep(args: argparse.Namespace, dataset: Dataset, ks: list[int]) -> list[Result]:
    from certiclust._analysis.summary import dominance_notice
    from certiclust._analysis.sweep import SweepInterrupted, sweep
    from certiclust._text import paragraph
    from certiclust.cli.saved import describe_data, describe_sweep
    from certiclust.core.validation import check_weights

    try:
        with search_options(args) as options:
            results = sweep(dataset.points, ks, sample_weight=dataset.weights, keep_tree=args.keep_tree, **options)
    except SweepInterrupted as interrupt:
        results = interrupt.sweep
    _write_files(args, dataset, results)
    if args.json:
        print_json(describe_data(dataset) | describe_sweep(dataset, results))
    else:
        print_report(args, results)
    if dominance := dominance_notice(dataset.points, check_weights(dataset.weights, len(dataset.kept)), dataset.names):
        notice(paragraph(dominance))
    return list(results)


def _write_files(args: argparse.Namespace, dataset: Dataset, outcome: Result | Sweep) -> None:
    """Files come before the report, since a reader such as `head` can end the program while it prints."""
    from certiclust.files.labelled import on_all_rows, write_labelled

    if args.output:
        named = (
            {"cluster": outcome} if isinstance(outcome, Result) else {f"cluster_k{len(r.centers)}": r for r in outcome}
        )
        added = {name: on_all_rows(dataset.table, dataset.kept, result.labels) for name, result in named.items()}
        write_labelled(args.output, dataset.table, added)
    if args.plot:
        _plot(args.plot, dataset, outcome)


def _plot(target: str, dataset: Dataset, outcome: Result | Sweep) -> None:
    from certiclust import plots
    from certiclust.plots.canvas import picture

    if not isinstance(outcome, Result):
        with picture(target) as figure:
            plots.elbow(outcome, figure.add_subplot())
        return
    count = 2 if outcome.tree is None else 3
    with picture(target, columns=count) as figure:
        panels = figure.subplots(1, count)
        plots.clusters(dataset.for_plots, outcome, panels[0], columns=dataset.names, sample_weight=dataset.weights)
        plots.progress(outcome, panels[1])
        if outcome.tree is not None:
            plots.tree(outcome, panels[2])


def _starting_centers(args: argparse.Namespace, dataset: Dataset, k: int) -> Floats:
    """The centres of `--init`, which are in the user's units, in the units that are clustered."""
    from certiclust.cli.saved import read_saved
    from certiclust.files.dataset import select
    from certiclust.files.reader import read_table

    if args.init.lower().endswith(".json"):
        saved = read_saved(args.init, k)
        centers = saved.scaling.undo(saved.centers) if saved.scaling else saved.centers
        if sorted(saved.columns) == sorted(dataset.names):
            centers = centers[:, [saved.columns.index(name) for name in dataset.names]]
    else:
        table = read_table(args.init)
        by_name = table.header is not None and dataset.table.header is not None
        centers = select(replace(table, unused={}), dataset.names if by_name else ()).values
    if centers.shape != (k, len(dataset.columns)):
        raise InputError(
            f"{args.init} holds {len(centers)} centres of {centers.shape[1]} columns: "
            f"--init needs {k} of {len(dataset.columns)}"
        )
    return dataset.scaling.apply(centers) if dataset.scaling else centers


def _parse_spans(text: str) -> list[range]:
    """Ranges, not yet lists, so that a huge one is refused before it is spelled out."""
    parts = [re.fullmatch(r"\s*(\d{1,18})\s*(?:(?:-|–|\.\.)\s*(\d{1,18})\s*)?", part) for part in text.split(",")]
    spans = [range(int(part[1]), int(part[2] or part[1]) + 1) if part else range(0) for part in parts]
    if not all(span and span.start > 0 for span in spans):
        raise InputError(f"-k takes a whole number of at least 1, a range such as 2-10, or a list, not {text!r}")
    return spans
