"""Tables 1 and 2 of Hua, Shi and Cao, by their own method and by the default one.

python -m benchmarks.paper DATA_FOLDER [--methods] [--jobs N]
"""

import argparse
from functools import partial

import certiclust
from benchmarks.common import figure, print_header, print_row, read_points, timed
from certiclust import instances

# The set, k, the gap, and the paper's cost, nodes, seconds and cores at that gap. For Table 2 it says "at most 4 h".
TABLES = [
    ("pr2392", 2, 1e-3, "2.967e10", 253, 11 * 3600, 1),
    ("glass", 2, 1e-3, "819.63", 339, 9 * 3600, 1),
    ("Syn-210000", 3, 2.55e-2, "2.43e6 (another sample)", 6, 4 * 3600, 200),
]

METHODS = {
    "LB1": {"bound": "lb1"},
    "LB2 over points": {"bound": "lb2", "group_size": 1},
    "LB3, fixed": {"bound": "lb3"},
    "LB3, adaptive": {"bound": "lb3", "grouping": "adaptive"},
    "LB2 over groups": {"bound": "lb2"},
    "LB2 over groups, Pyomo": {"bound": "lb2", "backend": "pyomo"},
}


def measure(points, k, **options):
    """The cost, the nodes, the gap and the seconds of a run, once its kernels are loaded."""
    certiclust.solve(points[:: len(points) // 40], k, **options | {"node_limit": 2})
    result, seconds = timed(partial(certiclust.solve, points, k, **options))
    return f"{result.objective:.6g}", f"{result.nodes:,}", f"{result.gap:.3%}", figure(seconds)


def print_tables(folder, n_jobs):
    print_header("Set", "k", "Method", "Cores", "Cost", "Nodes", "Gap", "Seconds")
    for name, k, gap, cost, nodes, seconds, cores in TABLES:
        points = instances.syn(210_000) if name.startswith("Syn") else read_points(folder, name)
        run = partial(measure, points, k, gap=gap, time_limit=600, n_jobs=n_jobs)
        print_row(name, k, "the paper's figures, on other hardware", cores, cost, nodes, f"{gap:.2%}", figure(seconds))
        print_row("", "", "LB2 and UB2, as published", n_jobs, *run(bound="lb2", heuristic="ub2", as_published=True))
        print_row("", "", "LB2 over groups, UB2", n_jobs, *run(bound="lb2", heuristic="ub2"))
        print_row("", "", "default", n_jobs, *run())


def print_methods(folder, n_jobs):
    """Every lower bound with UB2, for a gap of 0.1% or ten seconds."""
    print_header("Set", "k", "Bound", "Cost", "Nodes", "Gap", "Seconds")
    for name, k in (("ruspini", 4), ("iris", 3)):
        run = partial(measure, read_points(folder, name), k, heuristic="ub2", gap=1e-3, time_limit=10, n_jobs=n_jobs)
        for method, options in METHODS.items():
            print_row(name, k, method, *run(**options))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("--methods", action="store_true", help="compare the paper's bounds with each other instead")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    (print_methods if args.methods else print_tables)(args.folder, args.jobs)
