"""The time of 10×10 maps on one thread: fits beside a baseline program, 100,000 words, and the other features.

python -m benchmarks.map_speed DATA_FOLDER [--baseline FILE] [--cpu]

DATA_FOLDER holds words/words20k.txt and words/words100k.txt, one word to a line.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from scipy.spatial.distance import pdist, squareform
from sklearn.manifold import trustworthiness
from threadpoolctl import threadpool_limits

from benchmarks import common
from benchmarks.common import figure, print_header, print_row
from certiclust import DissimilaritySOM, RelationalSOM, dsom
from certiclust.instances import words

SCORED_ITEMS = 5000


def quality(D, labels):
    some = np.sort(np.random.default_rng(0).permutation(len(D))[:SCORED_ITEMS])
    scores = dsom.preservation(D[np.ix_(some, some)], labels[some], dsom.Grid(10, 10))
    return f"{scores.trustworthiness:.3f} / {scores.continuity:.3f}"


def contests(D, baseline):
    """Our maps, each group with the baseline's best settings for that kind. Its matrix is squared beforehand."""
    squares = (np.square(D, dtype=np.uint16) // 255).astype(np.uint8) if D.dtype == np.uint8 else D * D
    grid, everything = baseline and baseline.HexGrid(), {"max_samples": None}
    long = {"n_epochs": 100, "init": "random", **everything}
    sampled = len(D) > DissimilaritySOM().max_samples
    yield (
        lambda: baseline.fit(D, grid, "ECGRm", "exact", (5, 0.7))[0],
        {"median, default": DissimilaritySOM()}
        | ({"median, all items": DissimilaritySOM(**everything)} if sampled else {})
        | {"median, baseline's settings": DissimilaritySOM(sigma=(5, 0.7), **long)},
    )
    yield (
        lambda: baseline.fit_relational(squares, grid, (5, 2), 50),
        {"relational, default": RelationalSOM()}
        | ({"relational, all items": RelationalSOM(**everything)} if sampled else {})
        | {"relational, baseline's settings": RelationalSOM(balance=False, sigma=(5, 2), **long | {"n_epochs": 50})},
    )
    paper = DissimilaritySOM(matching="ks", collisions="branch_and_bound", sigma=(5, 0.3), **long)
    yield lambda: baseline.fit(D, grid, "KS", "bb", (5, 0.3))[0], {"the paper's map": paper}


def time_fits(folder, baseline, timed):
    """Our times include the check of the matrix and the search for duplicates."""
    print_header("Items", "Map", "Seconds", "M1 / M2", "Baseline's seconds", "Its M1 / M2", "Speed-up")
    many = (folder / "words" / "words20k.txt").read_text(encoding="utf-8").split()
    for strings, storage in [(words(), {}), (many, {"dtype": np.uint8, "score_multiplier": 255})]:
        D = cdist(strings, strings, scorer=Levenshtein.normalized_distance, **storage)
        for theirs, ours in contests(D[:200, :200].copy(), baseline):  # Compile, or load, outside the timing.
            for call in [theirs] * bool(baseline) + [partial(som.fit, D[:200, :200]) for som in ours.values()]:
                call()
        for theirs, ours in contests(D, baseline):
            labels, their_seconds = timed(theirs) if baseline else (None, None)
            for name, som in ours.items():
                seconds = timed(partial(som.fit, D))[1]
                beside = (
                    (figure(their_seconds), quality(D, labels), f"{their_seconds / seconds:.1f}×") if baseline else ()
                )
                print_row(f"{len(D):,}", name, figure(seconds), quality(D, som.labels_), *(beside or [""] * 3))


def time_commands(folder, cpu):
    """Whole processes. The system reports the greatest peak so far, so the smaller run comes first."""
    print_header("`certiclust som`", "Seconds", "Peak MB")
    large = str(folder / "words" / "words100k.txt")
    with tempfile.TemporaryDirectory() as scratch:
        for arguments in (["stems"], [large, "--method", "median"], [large], [large, "--plot", f"{scratch}/map.png"]):
            before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
            command = [sys.executable, "-m", "certiclust", "som", *arguments, "-o", f"{scratch}/units.csv"]
            subprocess.run(command, check=True, capture_output=True)
            wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
            seconds = sum(after[:2]) - sum(before[:2]) if cpu else wall
            print_row(" ".join(Path(word).name for word in arguments), figure(seconds), after.ru_maxrss // 1024)


def time_features(timed):
    print_header("Call", "Seconds")
    rng = np.random.default_rng(0)
    points, many = rng.normal(size=(3000, 10)), rng.normal(size=(100_000, 10))
    graph = nx.connected_watts_strogatz_graph(10_000, 6, 0.02, seed=0)
    D, on_map = squareform(pdist(points)), RelationalSOM(metric="euclidean").fit(points)
    median, positions = DissimilaritySOM(metric="euclidean").fit(points), on_map.grid_.positions[on_map.labels_]
    calls = {
        "relational fit, 3,000 vectors": lambda: RelationalSOM(metric="euclidean").fit(points),
        "median fit, 3,000 vectors": lambda: DissimilaritySOM(metric="euclidean").fit(points),
        "median fit, 3,000 vectors, 30×30": lambda: DissimilaritySOM((30, 30), "euclidean").fit(points),
        "relational fit, graph of 10,000 nodes": lambda: RelationalSOM().fit(graph),
        "relational predict, 100,000 vectors": lambda: on_map.predict(many),
        "median predict, 100,000 vectors": lambda: median.predict(many),
        "M1 and M2 for every k, 3,000 items": lambda: dsom.preservation(D, on_map.labels_, on_map.grid_),
        "scikit-learn's M1 for one k, without ties": lambda: trustworthiness(D, positions, metric="precomputed"),
    }
    for name, call in calls.items():
        print_row(name, figure(timed(call)[1]))


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--baseline", help="a program with HexGrid, fit and fit_relational")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, for a busy machine")
    args = parser.parse_args(argv)
    timed = partial(common.timed, repeats=5, clock=time.process_time if args.cpu else time.perf_counter, enough=4.0)
    time_commands(args.folder, args.cpu)  # First, since a child's peak memory includes its parent's.
    with threadpool_limits(1):
        print()
        time_fits(args.folder, args.baseline and common.load_baseline(args.baseline), timed)
        print()
        time_features(timed)


if __name__ == "__main__":
    main()
