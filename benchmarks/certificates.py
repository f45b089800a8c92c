"""What it costs to write a certificate and to check it, in processor time on one thread.

    python -m benchmarks.certificates DATA_FOLDER                   # paper, classic and plane-small
    python -m benchmarks.certificates DATA_FOLDER awkward iris:3
    python -m benchmarks.certificates DATA_FOLDER --trials 3000     # random awkward problems, as in the soak
    python -m benchmarks.certificates DATA_FOLDER sizes --rules     # suites, or trials, under rules

The exit status is 1 if a certificate fails, other than one that is reported as not checked.
"""

import argparse
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path
from statistics import median

from threadpoolctl import threadpool_limits

import certiclust
from benchmarks.common import figure, print_header, print_row, read_points, timed
from benchmarks.rules import rules_of
from benchmarks.soak import solve as solve_trial
from benchmarks.suites import select
from benchmarks.trials import draw, draw_ruled
from certiclust.core.jit import compile_seconds


def warm(call):
    """The outcome and the seconds, taken again if they included compilation."""
    before = compile_seconds()
    measured = timed(call, 2, time.process_time, enough=0.3)
    return warm(call) if compile_seconds() > before else measured


def verdict(points, path, weights, result, gap):
    try:
        checked = certiclust.verify(points, path, weights)
    except certiclust.NotCheckedError:
        return "not checked"
    except certiclust.CertificateError as error:
        return f"FAILED: {error}"
    return "FAILED: the gap" if result.status == "optimal" and checked.gap > gap else "verified"


def problems(args):
    if not args.rules:
        return [(name, k, {}) for name, k, _ in select(args.names)]
    ruled = [instance for suite in args.names for instance in certiclust.instances.ruled_catalogue(suite)]
    return [(instance.name, instance.k, rules_of(instance, args.folder)) for instance in ruled]


def on_instances(args, path):
    verdicts, ratios, late = Counter(), [], 0
    print_header("instance", "k", "status", "nodes", "solve ms", "with file ms", "check ms", "ratio", "kB", "verdict")
    for name, k, rules in problems(args)[:: args.every]:
        points = read_points(args.folder, name)
        solve = partial(certiclust.solve, points, k, n_jobs=1, time_limit=args.time_limit, **rules)
        plain, (result, writing) = warm(solve)[1], warm(partial(solve, certificate=path))
        outcome, checking = warm(partial(verdict, points, path, None, result, 1e-4))
        times = (figure(1e3 * seconds) for seconds in (plain, writing, checking))
        size = figure(path.stat().st_size / 1e3)
        print_row(name, k, result.status, result.nodes, *times, figure(checking / plain), size, outcome)
        verdicts[outcome] += 1
        ratios.append(checking / plain)
        late += checking > 10 * plain + 1
    print(f"\n- Check / solve: {median(ratios):.2f} in the median and {max(ratios):.2f} at most.")
    print(f"- Checks that took more than ten times the solve plus a second: {late}.")
    return verdicts


def on_trials(args, path):
    verdicts = Counter()
    for seed in range(args.trials):
        trial = draw_ruled(seed) if args.rules else draw(seed, args.most_points)
        try:
            result = solve_trial(trial, 0.3, certificate=path)
        except certiclust.InfeasibleError:
            continue
        outcome = verdict(trial.points, path, trial.weights, result, trial.options["gap"])
        verdicts[outcome] += 1
        if outcome.startswith("FAILED"):
            print(f"seed {seed}: {result.status}: {outcome}: {trial.description}", file=sys.stderr, flush=True)
    return verdicts


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", help="holds NAME.csv for each data set: features only, no header")
    parser.add_argument("names", nargs="*", default=["paper", "classic", "plane-small"], help="suites, sets or NAME:K")
    parser.add_argument("--time-limit", type=float, default=60.0, metavar="SECONDS")
    parser.add_argument("--trials", type=int, default=0, help="check this many random problems instead")
    parser.add_argument("--most-points", type=int, default=11, help="in a random problem")
    parser.add_argument("--rules", action="store_true", help="take suites, or trials, that have rules")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every N-th instance")
    args = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        verdicts = (on_trials if args.trials else on_instances)(args, Path(folder, "proof.npz"))
    print("- " + ", ".join(f"{outcome}: {count}" for outcome, count in verdicts.most_common()) + ".")
    return int(any(outcome.startswith("FAILED") for outcome in verdicts))


if __name__ == "__main__":
    sys.exit(main())
