"""The exact baselines on HiGHS and SCIP beside `solve`, and the time to build and write models.

python -m benchmarks.baselines DATA_FOLDER [--time-limit 10]
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyomo.environ as pyo

from benchmarks.common import figure, print_header, print_row, read_points, timed
from certiclust import models
from certiclust._analysis.compare import ComparedProblem, run_method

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
        run_method(method, ComparedProblem(read_points(folder, "iris")[::25], 2))
    for name, n, k in SAMPLES:
        points = read_points(folder, name)
        points = points[np.linspace(0, len(points) - 1, n).astype(int)]
        entries = [run_method(method, ComparedProblem(points, k, time_limit=time_limit)) for method in METHODS]
        print_row(name, n, k, least_cost(entries), *map(describe, entries))


def at_least(size, model):
    model.sizes = pyo.Constraint(model.K, rule=lambda m, k: sum(m.b[:, k]) >= size)


def five_cannot_links(model):
    pairs = [(0, 1), (51, 53), (60, 61), (100, 102), (110, 115)]
    model.apart = pyo.Constraint(pairs, model.K, rule=lambda m, s, t, k: m.b[s, k] + m.b[t, k] <= 1)


def share_of(is_member, model):
    group = [s for s in model.S if is_member(model.formulation.points[s], s)]
    model.share = pyo.Constraint(model.K, rule=lambda m, k: sum(m.b[s, k] for s in group) >= 0.35 * sum(m.b[:, k]))


def half_plane(model):
    model.large_petals = pyo.Constraint(expr=model.mu[0, 2] + model.mu[0, 3] >= 8.5)


EXTENDED = [
    ("iris", 3, "sizes of at least 50", partial(at_least, 50)),
    ("iris", 3, "five cannot-links", five_cannot_links),
    ("iris", 3, "one centre in a half-plane", half_plane),
    ("iris", 3, "35% with sepals 3 cm wide or more", partial(share_of, lambda point, _: point[1] >= 3)),
    ("iris", 3, "35% from the first 75 rows", partial(share_of, lambda _, row: row < 75)),
    ("pcb3038", 5, "sizes of at least 600", partial(at_least, 600)),
]


def compare_extended(folder, time_limit):
    print("\nThe same for formulation (1) with added constraints. HiGHS and SCIP get no start and no floor.\n")
    print_header("data", "k", "constraints", "least cost", "solve_bnb", "HiGHS", "SCIP")
    run_method("bnb", ComparedProblem(read_points(folder, "iris")[::25], 2, extend=partial(at_least, 3)))
    for name, k, wording, extend in EXTENDED:
        task = ComparedProblem(read_points(folder, name), k, time_limit=time_limit, extend=extend)
        entries = [run_method(method, task) for method in ("bnb", "highs-oa", "scip")]
        print_row(name, k, wording, least_cost(entries), *map(describe, entries))


def least_cost(entries):
    results = [entry.result for entry in entries if entry.result]
    least = min((result.objective for result in results), default=np.inf)
    if any(result.lower_bound > least * (1 + 1e-12) for result in results):
        raise SystemExit("a bound is above a known cost")
    return f"{least:.6g}"


def describe(entry):
    if not entry.result:
        return "no result"
    result = entry.result
    return figure(entry.seconds) if result.status == "optimal" else f"cost {result.objective:.4g}, gap {result.gap:.2%}"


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
    compare_extended(arguments.folder, arguments.time_limit)
    time_exports(arguments.folder)
