"""The exact baselines on HiGHS and SCIP beside `solve`, and the time to build and write models.

python -m benchmarks.baselines DATA_FOLDER [--time-limit 10]
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import figure, print_header, print_row, read_points, timed
from certiclust import models
from certiclust._analysis.compare import Contest, run_method

METHODS = ("auto", "highs-oa", "highs-peng-wei", "scip")
SAMPLES = [("iris", 20, 3), ("iris", 40, 2), ("ruspini", 75, 4), ("iris", 100, 3), ("iris", 150, 3)]
BUILDS = [
    ("mssc", "iris", 3, (".lp", ".mps", ".nl")),
    ("mssc", "pr2392", 10, (".lp", ".mps", ".nl")),
    ("ub2", "pr2392", 10, (".nl",)),
    ("peng_wei", "ruspini", 4, (".lp",)),
]


def compare_solvers(folder, time_limit):
    print(f"Seconds to prove a gap of 0.01% on one thread, building included, or the gap after {time_limit:g} s.\n")
    print_header("data", "rows", "k", "optimum", "solve", "(1) on HiGHS", "Peng-Wei on HiGHS", "(1) on SCIP")
    for method in METHODS:  # Load the libraries and the kernels off the clock.
        run_method(method, Contest(read_points(folder, "iris")[::25], 2))
    for name, n, k in SAMPLES:
        points = read_points(folder, name)
        points = points[np.linspace(0, len(points) - 1, n).astype(int)]
        entries = [run_method(method, Contest(points, k, time_limit=time_limit)) for method in METHODS]
        results = [entry.result for entry in entries if entry.result]
        least = min(result.objective for result in results)
        if any(result.lower_bound > least * (1 + 1e-12) for result in results):
            raise SystemExit(f"{name}, {n} rows, k={k}: a bound is above a known cost")
        print_row(name, n, k, f"{least:.6g}", *map(describe, entries))


def describe(entry):
    if not entry.result:
        return "not run"
    return figure(entry.seconds) if entry.result.status == "optimal" else f"gap {entry.result.gap:.1%}"


def time_exports(folder):
    print("\nSeconds to build a model and to write it.\n")
    print_header("model", "data", "k", "variables", "constraints", "build", ".lp", ".mps", ".nl")
    for builder, name, k, suffixes in BUILDS:
        model, seconds = timed(partial(getattr(models, builder), read_points(folder, name), k))
        with tempfile.TemporaryDirectory() as scratch:
            writes = {end: timed(partial(models.export, model, Path(scratch, "model" + end)))[1] for end in suffixes}
        cells = [figure(writes[end]) if end in writes else "" for end in (".lp", ".mps", ".nl")]
        print_row(builder, name, k, f"{model.nvariables():,}", f"{model.nconstraints():,}", figure(seconds), *cells)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("--time-limit", type=float, default=10.0)
    arguments = parser.parse_args()
    compare_solvers(arguments.folder, arguments.time_limit)
    time_exports(arguments.folder)
