"""Why the semidefinite bound has its own ADMM: the plain relaxation by SCS, by Clarabel and by us.

    python -m benchmarks.conic DATA_FOLDER [--baseline FILE]

Needs the packages scs and clarabel. Their values are objectives at their own tolerances, and ours is proved.
"""

import argparse
import time
from unittest import mock

import clarabel
import numpy as np
import scs
from scipy import sparse

import certiclust
from benchmarks.common import figure, load_baseline, print_header, print_row, read_points, timed
from certiclust.bnb.bounds.sdp import tuning

CASES = [("sonar", 70, 2), ("sonar", 208, 2), ("accent", 329, 6)]
CLARABEL_ROWS = 100  # An interior-point step factors a matrix of n²/2 rows.


def conic_form(points, k, rows, columns):
    """Minimise cᵀx subject to b − Ax in the zero, non-negative and semidefinite cones; x is Z's scaled triangle."""
    n, count, entries = len(points), len(rows), np.arange(len(rows))
    apart = rows != columns
    cost = ((points[rows] - points[columns]) ** 2).sum(axis=1) / np.sqrt(2)
    halves = np.tile(np.where(apart, np.sqrt(0.5), 0.5), 2)
    sums = sparse.coo_array((halves, (np.r_[rows, columns], np.tile(entries, 2))), (n, count))
    identity = sparse.eye_array(count)
    matrix = sparse.csc_matrix(sparse.vstack([sums, sparse.coo_array([1.0 - apart]), -identity, -identity]))
    return matrix, np.r_[np.ones(n), k, np.zeros(2 * count)], cost


def by_scs(points, k):
    matrix, right, cost = conic_form(points, k, *np.triu_indices(len(points)))
    cones = {"z": len(points) + 1, "l": len(cost), "s": [len(points)]}
    solver = scs.SCS({"A": matrix, "b": right, "c": cost}, cones, verbose=False, time_limit_secs=30)
    return solver.solve()["info"]["dobj"]


def by_clarabel(points, k):
    matrix, right, cost = conic_form(points, k, *np.tril_indices(len(points)))
    n, count, settings = len(points), len(cost), clarabel.DefaultSettings()
    settings.verbose = False
    cones = [clarabel.ZeroConeT(n + 1), clarabel.NonnegativeConeT(count), clarabel.PSDTriangleConeT(n)]
    return (
        clarabel.DefaultSolver(sparse.csc_matrix((count, count)), cost, matrix, right, cones, settings).solve().obj_val
    )


def by_us(points, k):
    with mock.patch.object(tuning, "NEW_CUTS", 0):
        return with_cuts(points, k)


def with_cuts(points, k):
    return certiclust.solve(points, k, bound="sdp", n_jobs=1).lower_bound


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("--baseline", help="a program with lower_bound(points, k, seconds); it gets 5 seconds")
    args = parser.parse_args()
    solvers = {"SCS": by_scs, "Clarabel": by_clarabel, "ours": by_us, "ours with cuts": with_cuts}
    if args.baseline:
        solvers["baseline"] = lambda points, k: load_baseline(args.baseline).lower_bound(points, k, 5)
    with_cuts(read_points(args.folder, "sonar")[:30], 2)
    print_header("set", "n", "k", "solver", "bound", "CPU seconds")
    for name, n, k in CASES:
        points = read_points(args.folder, name)[:n]
        for title, solver in solvers.items():
            if solver is not by_clarabel or n <= CLARABEL_ROWS:
                bound, seconds = timed(lambda: solver(points, k), 1, time.process_time)  # noqa: B023
                print_row(name, n, k, title, f"{bound:.7g}", figure(seconds))


if __name__ == "__main__":
    main()
