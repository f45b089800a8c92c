"""`certiclust solve`: from a file to labelled rows, a report and a figure."""

import re
from argparse import Namespace
from dataclasses import replace

import certiclust
from certiclust import Result, Status, plots, summarize
from certiclust._analysis.summary import dominance_notice
from certiclust._analysis.sweep import SweepInterrupted, sweep
from certiclust._text import paragraph
from certiclust.cli.console import ExitCode, notice
from certiclust.cli.saved import describe_data, describe_result, finite, read_saved
from certiclust.cli.search import check_search_options, search_options
from certiclust.cli.steps import check_outputs, deliver, load_dataset, name_rows
from certiclust.core.arrays import Floats
from certiclust.core.errors import InputError
from certiclust.core.validation import check_weights
from certiclust.files import Dataset, read_table, select
from certiclust.plots.canvas import picture


def run(args: Namespace) -> int:
    spans = _parse_spans(args.k)
    is_sweep = not args.k.strip().isdecimal()
    if is_sweep and args.init:
        raise InputError("--init holds the centres for one k: leave it out of a sweep")
    check_search_options(args)
    check_outputs(args, args.init)
    dataset = load_dataset(args)
    if (most := max(span[-1] for span in spans)) > len(dataset.kept):
        raise InputError(f"-k {most} is above the number of rows, {len(dataset.kept):,}: ask for fewer clusters")
    results = _sweep(args, dataset, sorted(set().union(*spans))) if is_sweep else [_solve(args, dataset, most)]
    return ExitCode.INTERRUPTED if any(result.status == Status.INTERRUPTED for result in results) else ExitCode.DONE


def _solve(args: Namespace, dataset: Dataset, k: int) -> Result:
    init, weights = _starting_centers(args, dataset, k) if args.init else None, dataset.weights
    with search_options(args) as options:
        result = certiclust.solve(
            dataset.points, k, sample_weight=weights, init=init, keep_tree=args.keep_tree, **options
        )
    summary = summarize(dataset.values, result, sample_weight=weights, columns=dataset.names, clustered=dataset.points)

    def draw() -> None:
        with picture(args.plot, columns=2 + args.keep_tree) as figure:
            panels = figure.subplots(1, 2 + args.keep_tree)
            plots.clusters(dataset.for_plots, result, panels[0], columns=dataset.names, sample_weight=weights)
            plots.progress(result, panels[1])
            if args.keep_tree:
                plots.tree(result, panels[2])

    if args.json:
        notice(*filter(None, [summary.notice]))
        report: object = describe_data(dataset) | describe_result(dataset, result)
    else:
        report = replace(summary, typical_names=name_rows(dataset, summary.typical_rows))
    deliver(args, report, dataset, {"cluster": result.labels}, draw)
    return result


def _sweep(args: Namespace, dataset: Dataset, ks: list[int]) -> list[Result]:
    try:
        with search_options(args) as options:
            results = sweep(dataset.points, ks, sample_weight=dataset.weights, keep_tree=args.keep_tree, **options)
    except SweepInterrupted as interrupt:
        results = interrupt.sweep

    def draw() -> None:
        with picture(args.plot) as figure:
            plots.elbow(results, figure.add_subplot())

    pairs = zip(results, results.silhouettes, strict=True)
    records = (describe_result(dataset, result) | {"silhouette": finite(silhouette)} for result, silhouette in pairs)
    report = describe_data(dataset) | {"results": list(records)} if args.json else results
    deliver(args, report, dataset, {f"cluster_k{len(result.centers)}": result.labels for result in results}, draw)
    if dominance := dominance_notice(dataset.points, check_weights(dataset.weights, len(dataset.kept)), dataset.names):
        notice(paragraph(dominance))
    return list(results)


def _starting_centers(args: Namespace, dataset: Dataset, k: int) -> Floats:
    """The centres of `--init`, which are in the user's units, in the units that are clustered."""
    if args.init.lower().endswith(".json"):
        saved = read_saved(args.init, k)
        centers = saved.scaling.undo(saved.centers) if saved.scaling else saved.centers
        if sorted(saved.columns) == sorted(dataset.names):
            centers = centers[:, [saved.columns.index(name) for name in dataset.names]]
    else:
        table = read_table(args.init, encoding=args.encoding, usual_decimal=dataset.table.decimal, totals="keep")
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
