"""k-means under rules, warm, on the suites of `instances.ruled_catalogue`.

    python -m benchmarks.rules DATA_FOLDER trimmed balanced
    python -m benchmarks.rules DATA_FOLDER sizes --jobs 1 --peer  # beside k-means-constrained with its defaults
    python -m benchmarks.rules DATA_FOLDER links --every 10

The exit status is 1 if any lower bound exceeds the cost of a known clustering.
"""

import argparse
import csv
import sys
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from threadpoolctl import threadpool_limits

import certiclust
from benchmarks.common import figure, print_header, print_row, read_points, timed
from certiclust import instances


def rules_of(instance, folder):
    rules = {name: getattr(instance, name) for name in ("size_min", "size_max", "outliers")}
    if instance.links:
        lines = list(csv.reader((Path(folder) / f"{instance.links}.csv").read_text(encoding="utf-8").splitlines()))
        for name, code in ("must_link", "ML"), ("cannot_link", "CL"):
            rules[name] = [(int(a), int(b)) for a, b, kind in lines if kind == code]
    return rules


def run_peer(points, instance):
    """The cost that k-means-constrained finds, and its seconds on one thread."""
    from k_means_constrained import KMeansConstrained

    peer = KMeansConstrained(instance.k, size_min=instance.size_min, size_max=instance.size_max, random_state=0)
    with threadpool_limits(1):
        fitted, seconds = timed(partial(peer.fit, points), enough=0.3)
    return float(((points - fitted.cluster_centers_[fitted.labels_]) ** 2).sum()), seconds


def run_suite(suite, args):
    """Print its table, and return whether every bound is valid."""
    print_header(
        suite,
        "k",
        "status",
        "gap",
        "nodes",
        "seconds",
        "above best known",
        *["peer seconds", "peer above us"] * args.peer,
    )
    results, ratios, is_valid = [], [], True
    for instance in instances.ruled_catalogue(suite)[:: args.every]:
        points, known = read_points(args.folder, instance.name), instance.best_known
        solve = partial(certiclust.solve, points, instance.k, n_jobs=args.jobs, **rules_of(instance, args.folder))
        result = solve(time_limit=args.time_limit)
        seconds = (
            min(result.seconds, solve().seconds)
            if result.status == "optimal" and result.seconds < 0.5
            else result.seconds
        )
        cells = [
            result.status,
            f"{result.gap:.1e}",
            result.nodes,
            figure(seconds),
            f"{result.objective / known - 1:.1e}" if known else "",
        ]
        is_valid &= not known or result.lower_bound <= known * (1 + 1e-6) + 0.05 * (suite == "links-dense")
        if args.peer and instance.size_max:
            cost, peer_seconds = run_peer(points, instance)
            cells += [figure(peer_seconds), f"{cost / result.objective - 1:.1e}"]
            ratios += [seconds / peer_seconds] * (result.status == "optimal")
        print_row(instance.links or instance.name, instance.k, *cells)
        results.append(result)
    proved, widest = sum(result.status == "optimal" for result in results), max(result.gap for result in results)
    print(f"\n{proved} of {len(results)} proved. The widest gap is {widest:.2%}.")
    if ratios:
        print(f"The proofs took {geometric_mean(ratios):.2f} of the peer's time, in the geometric mean.")
    return is_valid


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("suites", nargs="+")
    parser.add_argument("--time-limit", type=float, default=10.0, metavar="SECONDS")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="run only every N-th instance")
    parser.add_argument("--peer", action="store_true", help="also run k-means-constrained, where there are sizes")
    args = parser.parse_args(argv)
    verdicts = [run_suite(suite, args) for suite in args.suites]
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
