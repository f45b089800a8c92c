"""An analyst's steps, each beside what one would otherwise call.

    python -m benchmarks.analysis DATA_FOLDER [NAME ...] [--cpu]

A sweep is for k = 2 to 10 with silhouettes. Its peer is KMeans(n_init=10) with `silhouette_score` on a sample of the
same size. The command is timed from the start of Python, beside a script with pandas and KMeans(n_init=10).
"""

import argparse
import io
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score
from threadpoolctl import threadpool_limits

import certiclust
from benchmarks.common import figure, print_header, print_row, read_points, timed

KS = range(2, 11)
PEER_SCRIPT = """
import sys, pandas, sklearn.cluster
table = pandas.read_csv(sys.argv[1], header=None)
table["cluster"] = sklearn.cluster.KMeans(3, n_init=10, random_state=0).fit_predict(table)
table.to_csv(sys.argv[2], index=False)
"""


def heuristic_sweep(points):
    fits = (KMeans(k, n_init=10, random_state=0).fit_predict(points) for k in KS)
    return [silhouette_score(points, labels, sample_size=2000, random_state=0) for labels in fits]


def saved(draw):
    ax = Figure().add_subplot()
    draw(ax)
    ax.figure.savefig(io.BytesIO())


def steps(points, folder):
    """Each step's name, our call, its peer's name, and the peer's call."""
    source, target = str(folder / "in.csv"), str(folder / "out.csv")
    np.savetxt(source, points, delimiter=",", fmt="%.10g")
    result, model = certiclust.solve(points, 3), KMeans(5, random_state=0).fit(points)

    def sweep(n_jobs):
        return certiclust.sweep(points, KS, n_jobs=n_jobs)

    def python(*words):
        return partial(subprocess.run, [sys.executable, *words], check=True, capture_output=True)

    return [
        ("sweep, one thread", lambda: sweep(1).silhouettes, "scikit-learn", partial(heuristic_sweep, points)),
        (
            "sweep, one thread",
            partial(sweep, 1),
            "solve for each k",
            lambda: [certiclust.solve(points, k, n_jobs=1) for k in KS],
        ),
        ("sweep, two threads", partial(sweep, 2), "one thread", partial(sweep, 1)),
        ("audit", partial(certiclust.audit, points, model), "solve", partial(certiclust.solve, points, 5)),
        ("summary", lambda: repr(certiclust.summarize(points, result)), "solve", partial(certiclust.solve, points, 3)),
        (
            "plot",
            partial(saved, partial(certiclust.plots.clusters, points, result)),
            "scatter",
            partial(saved, lambda ax: ax.scatter(*points.T[:2], c=result.labels)),
        ),
        (
            "solve -k 3 -o",
            python("-m", "certiclust", "solve", source, "-k", "3", "-o", target),
            "a script",
            python("-c", PEER_SCRIPT, source, target),
        ),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("names", nargs="*", default=["iris", "pcb3038"])
    parser.add_argument("--cpu", action="store_true", help="measure processor time, with that of child processes")
    args = parser.parse_args()
    clock = (lambda: time.process_time() + sum(os.times()[2:4])) if args.cpu else time.perf_counter
    print_header("data", "step", "seconds", "peer", "seconds", "ratio")
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        for name in args.names:
            for step, ours, peer, theirs in steps(read_points(args.folder, name), Path(folder)):
                own, other = (timed(call, clock=clock, enough=2.0)[1] for call in (ours, theirs))
                print_row(name, step, figure(own), peer, figure(other), figure(own / other))


if __name__ == "__main__":
    main()
