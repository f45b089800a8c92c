"""Certified k-means beside scikit-learn's KMeans(n_init=10), warm, on suites or single instances.

    python -m benchmarks.suites DATA_FOLDER                       # paper, classic and plane-small
    python -m benchmarks.suites DATA_FOLDER awkward iris pcb3038:50 syn-210000:3 --jobs -1
    python -m benchmarks.suites DATA_FOLDER outside line          # inputs that are in no published suite

The exit status is 1 if any lower bound exceeds the cost of a known clustering.
"""

import argparse
import ast
import math
import sys
import time
from dataclasses import dataclass
from functools import partial
from statistics import geometric_mean, median

import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

import certiclust
from benchmarks.common import figure, load_baseline, print_header, print_row, read_points, timed
from certiclust import instances
from certiclust.core.jit import compile_seconds

ROUNDING = 1e-9
"""Reference values have ten digits."""

MISS = 1e-4
"""KMeans misses when it costs this much more than our clustering."""

GROUPS = {
    "outside": "pcb3038:10,50 birch1:100 photograph:8 uniform-2000x2:10 uniform-2000x3:10 blob-2000x2:10 "
    "lattice-40x40:10",
    "hard": "pcb3038:100 photograph:16 blob-2000x3:10",
    "many-clusters": "pcb3038:500,2000 d15112:1000,10000 digits:200,1000,1700",
    "line": "blob-1000x1:5 blob-100000x1:5,256 blob-1000000x1:10",
}
"""Names for lists of instances that have no reference values."""


@dataclass(frozen=True)
class Measurement:
    name: str
    k: int
    shape: tuple
    best_known: float
    result: certiclust.Result
    seconds: float
    kmeans_costs: list
    kmeans_seconds: float
    baseline_gap: float | None
    baseline_seconds: float | None

    @property
    def kmeans_excesses(self):
        return [cost / self.result.objective - 1 for cost in self.kmeans_costs]

    @property
    def flag(self):
        if self.result.lower_bound > min(self.best_known, *self.kmeans_costs) * (1 + ROUNDING):
            return "**FALSE BOUND**"
        excess = self.result.objective / self.best_known - 1
        return f"{excess:+.1e} on best known" if math.isfinite(self.best_known) and abs(excess) > 1e-6 else ""


def select(names):
    """(name, k, best known cost) for each suite, data set in the catalogue, or NAME:K[,K...]."""
    known = {(entry.name, entry.k): entry.best_known for entry in instances.catalogue()}
    for text in (text for name in names for text in GROUPS.get(name, name).split()):
        name, _, counts = text.partition(":")
        if counts:
            pairs = [(name, int(k)) for k in counts.split(",")]
        else:
            pairs = [(entry.name, entry.k) for entry in instances.catalogue() if name in (entry.suite, entry.name)]
        if not pairs:
            raise certiclust.InputError(
                f"{text!r} is not one of {', '.join([*instances.suites(), *GROUPS])}: write NAME:K"
            )
        yield from ((*pair, known.get(pair, math.inf)) for pair in pairs)


def warm_timed(call, args):
    """Like `timed`, but a lone measurement that included compilation is taken again."""
    clock = time.process_time if args.cpu else time.perf_counter
    before = compile_seconds()
    measured = timed(call, args.repeats, clock)
    return timed(call, args.repeats, clock) if compile_seconds() - before > 0.02 * measured[1] else measured


def measure(name, k, best_known, args, baseline):
    points = read_points(args.folder, name)
    options = {"gap": args.gap, "time_limit": args.time_limit, "n_jobs": args.jobs} | dict(args.option)
    result, seconds = warm_timed(partial(certiclust.solve, points, k, **options), args)
    kmeans_costs = []

    def run_kmeans():
        kmeans_costs.append(KMeans(k, n_init=10, random_state=len(kmeans_costs)).fit(points).inertia_)

    _, kmeans_seconds = warm_timed(run_kmeans, args)
    baseline_gap = baseline_seconds = None
    if baseline:
        (cost, bound, _), baseline_seconds = warm_timed(
            partial(baseline.solve, points, k, args.time_limit, args.gap), args
        )
        baseline_gap = 1 - bound / cost
    return Measurement(
        name, k, points.shape, best_known, result, seconds, kmeans_costs, kmeans_seconds, baseline_gap, baseline_seconds
    )


def cells(row):
    columns = {
        "instance": row.name,
        "n": row.shape[0],
        "d": row.shape[1],
        "k": row.k,
        "status": row.result.status,
        "gap": f"{row.result.gap:.1e}",
        "nodes": row.result.nodes,
        "ms": figure(1e3 * row.seconds),
        "KMeans ms": figure(1e3 * row.kmeans_seconds),
        "ours / KMeans": figure(row.seconds / row.kmeans_seconds),
        "KMeans excess": f"{round(row.kmeans_excesses[0], 9) + 0.0:.3%}",
    }
    if row.baseline_seconds:
        columns["baseline gap"] = f"{row.baseline_gap:.1e}"
        columns["baseline ms"] = figure(1e3 * row.baseline_seconds)
        columns["ours / baseline"] = figure(row.seconds / row.baseline_seconds)
    return columns | {"note": row.flag}


def summarize(rows, gap):
    ours = geometric_mean(row.seconds for row in rows)
    kmeans = geometric_mean(row.kmeans_seconds for row in rows)
    slowest = max(rows, key=lambda row: row.seconds)
    print(f"\n- Optimal: {sum(row.result.status == 'optimal' for row in rows)} of {len(rows)}.", end=" ")
    print(f"Slowest: {slowest.name}, k = {slowest.k}, {figure(slowest.seconds)} s.")
    print(
        f"- Geometric mean: {figure(1e3 * ours)} ms, {figure(ours / kmeans)} times KMeans ({figure(1e3 * kmeans)} ms)."
    )
    if rows[0].baseline_seconds:
        baseline = geometric_mean(row.baseline_seconds for row in rows)
        closed = sum(row.baseline_gap <= gap for row in rows)
        print(f"- {figure(ours / baseline)} times the baseline ({figure(1e3 * baseline)} ms), which closes {closed}.")
    misses = [row.kmeans_excesses[0] for row in rows if row.kmeans_excesses[0] > MISS]
    sizes = f", by {median(misses):.2%} in the median and {max(misses):.2%} at most" if misses else ""
    print(
        f"- KMeans with seed 0 costs over {MISS:.2%} more than our clustering on {len(misses)} of {len(rows)}{sizes}."
    )
    print(f"- Lower bounds above the cost of a known clustering: {count_false_bounds(rows)}.")


def count_false_bounds(rows):
    return sum("FALSE" in row.flag for row in rows)


def option(text):
    name, _, value = text.partition("=")
    return name, value if value.islower() and value.isidentifier() else ast.literal_eval(value)


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", help="holds NAME.csv for each data set: features only, no header")
    parser.add_argument("names", nargs="*", default=["paper", "classic", "plane-small"], help="suites, sets or NAME:K")
    parser.add_argument("--jobs", type=int, default=1, help="threads for every solver; -1 is all (default: 1)")
    parser.add_argument("--gap", type=float, default=1e-4)
    parser.add_argument("--time-limit", type=float, default=60.0, metavar="SECONDS")
    parser.add_argument("--repeats", type=int, default=3, help="the best of this many runs, within a second, counts")
    parser.add_argument("--cpu", action="store_true", help="measure processor time, for a machine that is busy")
    parser.add_argument("--option", type=option, action="append", default=[], metavar="NAME=VALUE", help="for solve")
    parser.add_argument(
        "--baseline", metavar="FILE", help="a program with solve(X, k, seconds, gap) -> cost, bound, nodes"
    )
    args = parser.parse_args(argv)

    baseline = load_baseline(args.baseline) if args.baseline else None
    for d in (2, 4):
        sample = np.random.default_rng(0).random((40, d))
        certiclust.solve(sample, 4)
        KMeans(4).fit(sample)
        if baseline:
            baseline.solve(sample, 4, 60)
    rows = []
    with threadpool_limits(args.jobs if args.jobs > 0 else None):
        for name, k, best_known in list(select(args.names)):
            rows.append(measure(name, k, best_known, args, baseline))
            if len(rows) == 1:
                print_header(*cells(rows[0]))
            print_row(*cells(rows[-1]).values())
    summarize(rows, args.gap)
    return 1 if count_false_bounds(rows) else 0


if __name__ == "__main__":
    sys.exit(main())
