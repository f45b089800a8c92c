"""Look for a false proof or a crash in thousands of random problems.

    python -m benchmarks.soak                  # 3,000 trials
    python -m benchmarks.soak --first 417 -n 1 # repeat the trial of one seed
    python -m benchmarks.soak --rules          # the same under random rules, against enumeration

Up to 11 points, the truth comes from enumeration. With `--most-points` above that, a second search with another seed
and KMeans supply clusterings that no bound may exceed. Some of the small trials are also solved by the HiGHS
baseline, and each side's bound must lie below the other's cost. The exit status is 1 after any fault.
"""

import argparse
import sys
import tempfile
import warnings
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans

import certiclust
from benchmarks.common import print_header, print_row
from benchmarks.trials import MOST_ENUMERATED, draw, draw_ruled, optimum, ruled_clusterings

ROUNDING = 1e-13
"""The relative error of the reference values themselves."""


def squared_distances(points, centers):
    return ((points[:, None] - centers) ** 2).sum(axis=2)


def cost_of(trial, centers):
    return trial.weights @ squared_distances(trial.points, centers).min(axis=1)


class Unverified(Exception):
    pass


def solve(trial, time_limit):
    """Every run is also put to the independent checker."""
    with warnings.catch_warnings(), tempfile.TemporaryDirectory() as folder:
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", certiclust.FewDistinctPointsWarning)
        path, options = Path(folder) / "proof", trial.options | trial.rules
        result = certiclust.solve(
            trial.points, trial.k, trial.weights, time_limit=time_limit, certificate=path, **options
        )
        with suppress(certiclust.NotCheckedError):
            checked = certiclust.verify(trial.points, path, trial.weights)
            if result.status == "optimal" and checked.gap > trial.options["gap"]:
                raise Unverified(f"the checker proves only a gap of {checked.gap}")
    return result


def best_known(trial, time_limit):
    """The optimum if it can be enumerated, or else the best cost among other clusterings."""
    if len(trial.points) <= MOST_ENUMERATED:
        return optimum(trial.points, trial.weights, trial.k)
    with warnings.catch_warnings(action="ignore"):
        kmeans = KMeans(trial.k, n_init=10, random_state=0).fit(trial.points, sample_weight=trial.weights)
        other = certiclust.solve(
            trial.points, trial.k, sample_weight=trial.weights, node_limit=1, time_limit=time_limit
        )
    return min(cost_of(trial, kmeans.cluster_centers_), cost_of(trial, other.centers))


def faults_in(result, trial, best):
    """The promises of `solve` that this result breaks."""
    distances = squared_distances(trial.points, result.centers)
    own = distances[np.arange(len(distances)), result.labels]
    bounds = [progress.lower_bound for progress in result.history] + [result.lower_bound]
    promises = {
        "a lower bound is above the optimum": max(bounds) <= best * (1 + ROUNDING),
        "optimal without the gap": result.status != "optimal" or result.gap <= trial.options["gap"],
        "the gap is not between 0 and 1": 0 <= result.gap <= 1,
        "the objective is not the cost of the labels": np.isclose(result.objective, trial.weights @ own, 1e-9, 0),
        "a row is not with its nearest centre": (own <= distances.min(axis=1) * (1 + 1e-9)).all(),
        "there are not k centres": result.centers.shape == (trial.k, trial.points.shape[1]),
        "the node limit is broken": result.nodes <= trial.options.get("node_limit", np.inf),
    }
    return [fault for fault, kept in promises.items() if not kept]


def faults_under_rules(trial, time_limit):
    """How a trial with rules ended, and the promises that it breaks."""
    labels, costs, _ = ruled_clusterings(trial.points, trial.weights, trial.k, **trial.rules)
    try:
        result = solve(trial, time_limit)
    except certiclust.InfeasibleError as error:
        return "infeasible", [f"rules that can be met were refused: {error}"] * bool(len(costs))
    own = costs[(labels == result.labels).all(axis=1)]
    bounds = [progress.lower_bound for progress in result.history] + [result.lower_bound]
    rounded = trial.weights.sum() * trial.points.shape[1] * (4 * np.spacing(np.abs(trial.points).max())) ** 2
    promises = {
        "a rule is broken": len(own) == 1,
        "a lower bound is above the optimum": max(bounds) <= costs.min(initial=np.inf) * (1 + ROUNDING),
        "optimal without the gap": result.status != "optimal" or result.gap <= trial.options["gap"],
        "the objective is not the cost of the labels": np.allclose(result.objective, own, 1e-9, rounded),
    }
    return result.status, [fault for fault, kept in promises.items() if not kept]


def disagreements_with_highs(result, trial, time_limit):
    model = certiclust.models.mssc(trial.points, trial.k, sample_weight=trial.weights)
    with warnings.catch_warnings(action="ignore"):
        baseline = certiclust.models.solve_highs(model, time_limit=time_limit)
    if result.lower_bound > baseline.objective * (1 + 1e-9):
        yield "our bound is above the cost that HiGHS found"
    if baseline.lower_bound > result.objective * (1 + 1e-9):
        yield "the bound of HiGHS is above our cost"


def examine(trial, time_limit, with_highs=False):
    """How the trial ended, and its faults."""
    try:
        if trial.rules:
            return faults_under_rules(trial, time_limit)
        result = solve(trial, time_limit)
        faults = faults_in(result, trial, best_known(trial, time_limit))
        if with_highs:
            faults += disagreements_with_highs(result, trial, time_limit)
    except Exception as error:
        return "crashed", [repr(error)]
    if result.status == "interrupted":
        raise KeyboardInterrupt
    return result.status, faults


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("-n", "--trials", type=int, default=3000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--most-points", type=int, default=MOST_ENUMERATED)
    parser.add_argument("--highs-every", type=int, default=30, metavar="N", help="0 for never (default: 30)")
    parser.add_argument("--time-limit", type=float, default=1.0, metavar="SECONDS", help="for each trial")
    parser.add_argument("--rules", action="store_true", help="give each trial sizes, links, outliers or fixed centres")
    args = parser.parse_args(argv)

    counts = Counter()
    for seed in range(args.first, args.first + args.trials):
        trial = draw_ruled(seed) if args.rules else draw(seed, args.most_points)
        with_highs = args.highs_every > 0 and seed % args.highs_every == 0 and len(trial.points) <= MOST_ENUMERATED
        status, faults = examine(trial, args.time_limit, with_highs)
        bound = trial.options.get("bound", "auto")
        counts.update([(bound, "trials"), (bound, status)] + [(bound, "faults")] * bool(faults))
        counts[bound, "with HiGHS"] += with_highs and not trial.rules
        if faults or (status not in ("optimal", "infeasible") and "node_limit" not in trial.options):
            print(f"seed {seed}: {'; '.join(faults) or status}: {trial.description}", file=sys.stderr, flush=True)
    columns = ["trials", "with HiGHS", "optimal", "node_limit", "time_limit", "stalled", "infeasible", "faults"]
    print_header("bound", *columns)
    for bound in sorted({bound for bound, _ in counts}):
        print_row(bound, *(counts[bound, column] for column in columns))
    return int(any(column == "faults" for _, column in counts))


if __name__ == "__main__":
    sys.exit(main())
