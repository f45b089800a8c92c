"""`certiclust compare`: our methods and the installed baselines on one problem."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from certiclust._text import figure, paragraph, percent, tabulate
from certiclust.bnb.options import Options
from certiclust.cli import compare_maps
from certiclust.cli.console import ExitCode, notice, print_json
from certiclust.cli.inputs import add_input_arguments, load_dataset
from certiclust.cli.search import parse_share
from certiclust.core.errors import InputError
from certiclust.core.result import Status

if TYPE_CHECKING:
    from certiclust._analysis.compare import Entry

DEFAULT_METHODS = "auto,assignment,sdp,lb1,lb2,lb3,highs-oa,highs-peng-wei,scip"
DEFAULT_SECONDS = 5.0
"""Most baselines use all that they are given, so the whole table takes several times this."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_problem_arguments(parser)
    _add_method_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print the table as JSON")


def _add_method_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("k-means methods")
    group.add_argument(
        "--methods",
        default=DEFAULT_METHODS,
        metavar="LIST",
        help=f"from lb2-pyomo, lb3-pyomo and the default: {DEFAULT_METHODS.replace(',', ', ')}",
    )
    group.add_argument(
        "--time-limit", type=float, default=DEFAULT_SECONDS, metavar="SECONDS", help="for each (default: %(default)g)"
    )
    group.add_argument("--gap", type=parse_share, default=Options.gap, help="to prove (default: %(default)g)")
    group.add_argument("--jobs", type=int, default=1, metavar="N", help="our threads (default: 1, like the baselines)")


def add_problem_arguments(parser: argparse.ArgumentParser) -> None:
    """A k-means problem or a map, as `export` takes it too."""
    parser.add_argument("-k", "--clusters", dest="k", type=int, help="the number of clusters")
    add_input_arguments(parser)
    compare_maps.add_arguments(parser)


def check_problem(args: argparse.Namespace, add_kmeans_arguments: Callable[[argparse.ArgumentParser], None]) -> None:
    """Ask for one kind of problem, and refuse the options of the other, which would be ignored."""
    if (args.k is None) == (args.map is None):
        raise InputError("give either -k for k-means, as in -k 3, or --map for a map, as in --map 5x5")
    other = argparse.ArgumentParser()
    (add_kmeans_arguments if args.map else compare_maps.add_arguments)(other)
    for name, default in vars(other.parse_args([])).items():
        if getattr(args, name) != default:
            raise InputError(f"--{name.replace('_', '-')} applies only with {'-k' if args.map else '--map'}")


def run(args: argparse.Namespace) -> int:
    check_problem(args, _add_method_arguments)
    if args.map:
        return compare_maps.run(args)
    from certiclust._analysis.compare import METHODS, Contest, run_method
    from certiclust._progress import ProgressLine
    from certiclust.core.validation import check_choice, check_cluster_count

    methods = [check_choice(name, "--methods", METHODS) for name in args.methods.replace(",", " ").split() or [""]]
    Options(gap=args.gap, time_limit=args.time_limit, n_jobs=args.jobs)
    dataset = load_dataset(args)
    k = check_cluster_count(args.k, len(dataset.points))
    contest = Contest(dataset.points, k, dataset.weights, args.gap, args.time_limit, args.jobs)
    entries, code = [], ExitCode.DONE
    with ProgressLine() as line:
        try:
            for number, method in enumerate(methods, 1):
                line.show(f"running {method} ({number} of {len(methods)}) for up to {args.time_limit:g} s")
                entries.append(entry := run_method(method, contest))
                if entry.result and entry.result.status == Status.INTERRUPTED:
                    raise KeyboardInterrupt
        except KeyboardInterrupt:  # The rows so far are still worth printing.
            code = ExitCode.INTERRUPTED
    if args.json:
        print_json({"k": k, "methods": [_record(entry) for entry in entries]})
    else:
        print(tabulate([("method", "status", "cost", "bound", "gap", "nodes", "seconds"), *map(_row, entries)], left=2))
    notice(*(paragraph(f"{entry.method} gave no result: {entry.reason}") for entry in entries if not entry.result))
    return code


def _row(entry: Entry) -> list[str]:
    if not (result := entry.result):
        return [entry.method, "no result", *"-----"]
    costs = figure(result.objective, 8), figure(result.lower_bound, 8)
    return [entry.method, result.status, *costs, percent(result.gap), f"{result.nodes:,}", f"{entry.seconds:.3f}"]


def _record(entry: Entry) -> dict[str, Any]:
    if not entry.result:
        return {"method": entry.method, "status": None, "reason": entry.reason}
    fields = {name: getattr(entry.result, name) for name in ("status", "objective", "lower_bound", "gap", "nodes")}
    return {"method": entry.method, **fields, "seconds": entry.seconds}
