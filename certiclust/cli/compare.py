"""`certiclust compare`: our methods and the installed baselines on one problem, of k-means or of a map."""

from argparse import Namespace
from typing import Any

import numpy as np

import certiclust
from certiclust import ProgressLine, Status
from certiclust._analysis.compare import METHODS, ComparedProblem, Entry, run_method
from certiclust._text import figure, paragraph, percent, tabulate
from certiclust.bnb.options import Options
from certiclust.cli import flags
from certiclust.cli.console import ExitCode, notice, print_json
from certiclust.cli.inputs import load_items, measurable
from certiclust.cli.problem import load_problem
from certiclust.core.result import status_text
from certiclust.core.validation import check_choice, check_cluster_count, check_number
from certiclust.dsom import compare_treatments
from certiclust.dsom.arrays import Reals
from certiclust.dsom.tuning import EPOCHS

_COMPARED_EPOCHS = 5  # Collisions are many at first and few in the end. The slow baselines take seconds for each.


def run(args: Namespace) -> int:
    flags.check_problem(args, flags.methods)
    if args.map:
        return _compare_treatments(args)
    methods = [check_choice(name, "--methods", METHODS) for name in args.methods.replace(",", " ").split() or [""]]
    Options(gap=args.gap, time_limit=args.time_limit, n_jobs=args.jobs)
    posed = load_problem(args)
    dataset = posed.dataset
    k = check_cluster_count(args.k, len(dataset.points))
    task = ComparedProblem(dataset.points, k, dataset.weights, args.gap, args.time_limit, args.jobs, posed.rules_for(k))
    entries, code = [], ExitCode.DONE
    with ProgressLine() as line:
        try:
            for number, method in enumerate(methods, 1):
                line.show(f"running {method} ({number} of {len(methods)}) for up to {args.time_limit:g} s")
                entries.append(entry := run_method(method, task))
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
    effort = f"{result.nodes:,}", f"{entry.seconds:.3f}"
    return [entry.method, status_text(result), *costs, percent(result.gap), *effort]


def _record(entry: Entry) -> dict[str, Any]:
    if not entry.result:
        return {"method": entry.method, "status": None, "reason": entry.reason}
    fields = {name: getattr(entry.result, name) for name in ("status", "objective", "lower_bound", "gap", "nodes")}
    return {"method": entry.method, **fields, "seconds": entry.seconds}


def _compare_treatments(args: Namespace) -> int:
    """Print each treatment's gap and time on the cost matrices of a fit."""
    epochs = sorted(set(args.epoch or np.linspace(1, EPOCHS, _COMPARED_EPOCHS).round().astype(int).tolist()))
    matrices = cost_matrices(args, epochs)
    compared = compare_treatments(matrices)
    n_units, n_candidates = matrices[0].shape
    if args.json:
        treatments = [row._asdict() for row in compared]
        print_json({"units": n_units, "candidates": n_candidates, "epochs": epochs, "treatments": treatments})
        return ExitCode.DONE
    rows = [
        (name, f"{gap:z.4%}", f"{worst_gap:z.4%}", figure(collisions, 3), figure(1000 * seconds, 3))
        for name, gap, worst_gap, collisions, seconds in compared
    ]
    print(f"Prototypes for {n_units:,} units among {n_candidates:,} items, in epochs {', '.join(map(str, epochs))}.\n")
    print(tabulate([("treatment", "mean gap", "worst gap", "collisions", "CPU ms"), *rows]))
    print("\nThe gap is the cost above the least that distinct prototypes can have. Only collisions can go below it.")
    return ExitCode.DONE


def cost_matrices(args: Namespace, epochs: list[int]) -> list[Reals]:
    """The choice of distinct prototypes as it arises in these epochs of fitting a median map."""
    for epoch in epochs:
        check_number(epoch, "--epoch", 1, EPOCHS)
    items = load_items(args)
    X, metric = measurable(items.X, items.metric)
    som = certiclust.DissimilaritySOM(args.map, metric, metric_params=items.metric_params, topology=args.grid)
    numbered = zip(range(1, max(epochs) + 1), som.cost_matrices(X, items.dataset.weights), strict=False)
    return [costs for epoch, costs in numbered if epoch in epochs]
