"""`certiclust solve`: from a file to labelled rows, a report and a figure."""

import re
from argparse import Namespace
from functools import partial
from typing import Any

import numpy as np

import certiclust
from certiclust import Result, Status, plots
from certiclust._analysis.stability import Stability, stability
from certiclust._analysis.sweep import SweepInterrupted, sweep
from certiclust._text import paragraph, tabulate
from certiclust.cli.console import ExitCode, notice
from certiclust.cli.outputs import check_outputs, deliver
from certiclust.cli.problem import Posed, load_problem, read_centers
from certiclust.cli.report import draw_panels, draw_rows, notice_of, summary_of
from certiclust.cli.rules import in_users_terms
from certiclust.cli.rules_report import Comparison, rule_columns, rules_text
from certiclust.cli.saved import describe_data, describe_result, finite
from certiclust.cli.search import check_search_options, search_options
from certiclust.core.errors import InputError
from certiclust.core.output import STANDARD_STREAM, check_output
from certiclust.core.problem import Rule

_LEAST_COMPARED_SECONDS = 2.0
_COMPARED_SHARE = 0.1


def run(args: Namespace) -> int:
    spans = _parse_spans(args.k)
    is_sweep = not args.k.strip().isdecimal()
    for flag in ("init", "describe", "plot_progress", "certificate", "resume") if is_sweep else ():
        if getattr(args, flag):
            raise InputError(f"--{flag.replace('_', '-')} is for one k: leave it out of a sweep")
    if args.plot_progress and not args.plot:
        raise InputError("--plot-progress adds to a picture: name one with --plot")
    check_search_options(args)
    inputs = args.init, args.links, args.fixed_centers
    check_outputs(args, *inputs, args.resume)
    if STANDARD_STREAM in (args.certificate, args.resume):
        raise InputError("--certificate or --resume names a file, not a standard stream")
    if args.certificate:
        check_output(args.certificate, [args.file, args.output, args.plot, *inputs])
    posed = load_problem(args)
    if args.stability and (posed.rules or posed.balance is not None):
        raise InputError("--stability does not go with rules, which a resample of the rows would not keep")
    if (most := max(span[-1] for span in spans)) > len(posed.dataset.kept):
        raise InputError(f"-k {most} is above the number of rows, {len(posed.dataset.kept):,}: ask for fewer clusters")
    was_interrupted = _sweep(args, posed, sorted(set().union(*spans))) if is_sweep else _solve(args, posed, most)
    return ExitCode.INTERRUPTED if was_interrupted else ExitCode.DONE


def _solve(args: Namespace, posed: Posed, k: int) -> bool:
    dataset, weights = posed.dataset, posed.dataset.weights
    init = read_centers(args.init, dataset, args.encoding, "keep", k) if args.init else None
    if init is not None and len(init) != k:
        raise InputError(f"{args.init} holds {len(init)} centres: --init needs {k}")
    records = posed.records  # A fault in a described column shows before the search.
    with search_options(args) as options, in_users_terms(dataset):
        once = {"init": init, "keep_tree": args.keep_tree, "certificate": args.certificate, "resume": args.resume}
        result = certiclust.solve(dataset.points, k, weights, **once, **options, **posed.rules_for(k))
        comparison = _compare(posed, result, options)
        stabilities, was_interrupted = _stabilities(args, posed, [result], options)
    summary, remarks = summary_of(posed, result), []
    if result.rules:
        remarks.append(paragraph(f"{rules_text(dataset, result, result.rules)} {comparison or ''}"))
    for own in stabilities:
        summary.facts["stability"] = ["" if np.isnan(value) else f"{value:.2f}" for value in own.jaccard]
        remarks.append(paragraph(str(own)))

    def draw() -> None:
        fixed = result.centers[: result.n_fixed]
        panels: list[Any] = [partial(draw_rows, dataset, plots.clusters, fixed, result=result, sample_weight=weights)]
        if summary.columns and (len(records.names) > 2 or records.categories or posed.described):
            panels.append(partial(plots.profile, summary))
        if args.plot_progress:
            panels.append(partial(plots.progress, result))
        if args.keep_tree:
            panels.append(partial(plots.tree, result))
        draw_panels(args.plot, panels)

    if args.json:
        notice(*filter(None, [paragraph(summary.notice)]))
        more = {"profile": _profile(summary)} | ({"without_rules": comparison.record()} if comparison else {})
        report: object = describe_data(dataset) | describe_result(dataset, result) | _fields(stabilities) | more
    else:
        report = "\n\n".join([repr(summary), *remarks])
    deliver(args, report, dataset, {"cluster": result.labels} | rule_columns(result), draw)
    return was_interrupted or bool(comparison and comparison.free.status == Status.INTERRUPTED)


def _compare(posed: Posed, result: Result, options: dict[str, Any]) -> Comparison | None:
    """Solve once more without the rules, for about as long, and within a tenth of the time limit."""
    if not (result.rules and result.rules.kinds) or result.status == Status.INTERRUPTED:
        return None
    outliers = result.rules.outliers if result.rules.kinds != Rule.OUTLIERS else 0
    seconds = min(max(result.seconds, _LEAST_COMPARED_SECONDS), _COMPARED_SHARE * options["time_limit"])
    own: dict[str, Any] = options | {"time_limit": seconds, "init": result.centers, "outliers": outliers or None}
    return Comparison(result, certiclust.solve(posed.dataset.points, result.rules.k, posed.dataset.weights, **own))


def _sweep(args: Namespace, posed: Posed, ks: list[int]) -> bool:
    dataset = posed.dataset
    with search_options(args) as options, in_users_terms(dataset):
        try:
            results = sweep(
                dataset.points, ks, dataset.weights, keep_tree=args.keep_tree, rules=posed.rules_for, **options
            )
        except SweepInterrupted as interrupt:
            results = interrupt.sweep
        stabilities, was_interrupted = _stabilities(args, posed, list(results), options)
    if args.json:
        records = [
            describe_result(dataset, result) | {"silhouette": finite(width)} | _fields(stabilities[place : place + 1])
            for place, (result, width) in enumerate(zip(results, results.silhouettes, strict=True))
        ]
        report: object = describe_data(dataset) | {"results": records}
    else:
        report = "\n\n".join([repr(results), *_stability_table(ks, stabilities)])
    added = {f"cluster_k{len(result.centers)}": result.labels for result in results}
    deliver(args, report, dataset, added, partial(draw_panels, args.plot, [partial(plots.elbow, results)]))
    notice(*filter(None, [paragraph(notice_of(dataset, results[-1]))]))
    return was_interrupted


def _stabilities(
    args: Namespace, posed: Posed, results: list[Result], options: dict[str, Any]
) -> tuple[list[Stability], bool]:
    """One for each result if they are asked for, and whether the user has interrupted, which costs only these."""
    was_interrupted = any(result.status == Status.INTERRUPTED for result in results)
    if was_interrupted or not args.stability:
        return [], was_interrupted
    points, weights = posed.dataset.points, posed.dataset.weights
    each = options | {"time_limit": args.time_limit / len(results)}
    try:
        return [stability(points, result, weights, args.stability, **each) for result in results], False
    except KeyboardInterrupt:
        return [], True


def _stability_table(ks: list[int], stabilities: list[Stability]) -> list[str]:
    if not stabilities:
        return []
    rows = [
        [str(k), "  ".join(f"{value:.2f}" for value in own.jaccard)] for k, own in zip(ks, stabilities, strict=True)
    ]
    worst = max(stabilities, key=lambda own: own.unproved)
    return [tabulate([["k", "stability of each cluster"], *rows], left=0, last_left=1), paragraph(str(worst))]


def _fields(stabilities: list[Stability]) -> dict[str, Any]:
    return {"stability": list(map(finite, stabilities[0].jaccard))} if stabilities else {}


def _profile(summary: certiclust.Summary) -> list[dict[str, Any]]:
    statistics = (one for column in summary.profile.shown for one in summary.profile.statistics(column))
    return [
        {"column": one.column, "statistic": one.name, "values": list(map(finite, one.values))} for one in statistics
    ]


def _parse_spans(text: str) -> list[range]:
    """Ranges, not yet lists, so that a huge one is refused before it is spelled out."""
    parts = [re.fullmatch(r"\s*(\d{1,18})\s*(?:(?:-|–|\.\.)\s*(\d{1,18})\s*)?", part) for part in text.split(",")]
    spans = [range(int(part[1]), int(part[2] or part[1]) + 1) if part else range(0) for part in parts]
    if not all(span and span.start > 0 for span in spans):
        raise InputError(f"-k takes a whole number of at least 1, a range such as 2-10, or a list, not {text!r}")
    return spans
