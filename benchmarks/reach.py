"""How far the default settings reach in many dimensions.

    python -m benchmarks.reach DATA_FOLDER [grid] [middle] [huge]

`grid` varies n, the dimension and k (at most 2 minutes), `middle` is real data of 8 to 16 dimensions (at most 100
seconds), and `huge` is 100,000 × 384 beside KMeans(n_init=10) (about 3 minutes).
"""

import argparse
import resource
import sys

import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import load_diabetes
from sklearn.decomposition import PCA

import certiclust
from benchmarks.common import figure, print_header, print_row, read_points, timed
from certiclust.bnb.bounds.portfolio.work_shares import effective_dimension
from certiclust.core.problem import Problem

GRID_SECONDS = 10
GRID = [  # n, d, k, and the distance between clusters in standard deviations
    (300, 6, 4, 3),
    (300, 50, 4, 3),
    (300, 50, 4, 0),
    (300, 50, 20, 5),
    (1000, 12, 4, 3),
    (1000, 50, 10, 5),
    (1000, 50, 4, 0),
    (2000, 200, 10, 5),
    (10_000, 6, 4, 3),
    (10_000, 50, 10, 5),
    (100_000, 20, 5, 4),
    (10_000, 50, 200, 5),
]


def mixture(n, d, k, distance):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n, d)) + distance / np.sqrt(2 * d) * rng.normal(size=(k, d))[rng.integers(k, size=n)]


def embeddings(n=100_000, d=384, topics=200):
    """Unit vectors around overlapping topics of unequal size, with the variance of axis i falling as 1/i."""
    rng, spread = np.random.default_rng(0), np.arange(1, d + 1) ** -0.5
    centers = rng.normal(size=(topics, d)) * spread
    points = centers[rng.choice(topics, n, p=rng.dirichlet(np.ones(topics)))] + rng.normal(size=(n, d)) * spread
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def report(name, points, k, **options):
    result, seconds = timed(lambda: certiclust.solve(points, k, **options), 1)
    dimension = effective_dimension(Problem(points, np.ones(len(points)), k), result.centers)
    n, d = points.shape
    print_row(name, f"{n:,}", d, f"{dimension:.0f}", k, f"{result.gap:.3%}", result.status, figure(seconds))
    return result


def grid(folder):
    for n, d, k, distance in GRID:
        name = f"clusters {distance} σ apart" if distance else "no clusters"
        report(name, mixture(n, d, k, distance), k, time_limit=GRID_SECONDS)


def middle(folder):
    diabetes, digits = load_diabetes().data, read_points(folder, "digits")
    report("diabetes, standardised", diabetes / diabetes.std(axis=0), 4)
    for components in 12, 16:
        report(
            f"digits, {components} components",
            PCA(components, svd_solver="full").fit_transform(digits),
            10,
            time_limit=20,
        )


def huge(folder):
    points = embeddings()
    result = report("embeddings", points, 20)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    peer, seconds = timed(lambda: KMeans(20, n_init=10, random_state=0).fit(points), 1)
    print(f"\nEmbeddings: cost {result.objective:.7g} with a peak of {peak:.1f} GB, data included.", end=" ")
    print(f"KMeans(n_init=10): cost {peer.inertia_:.7g} in {figure(seconds)} s.")


def main():
    parts = {"grid": grid, "middle": middle, "huge": huge}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}; by default all")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(parts):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    for warm_up in mixture(60, 20, 3, 1), mixture(200, 5, 3, 3), mixture(6000, 100, 10, 5):  # Load the kernels.
        certiclust.solve(warm_up, 10, time_limit=1.5)
    print_header("data", "n", "columns", "effective dimension", "k", "gap", "status", "seconds")
    for name, part in parts.items():
        if name in (args.parts or parts):
            part(args.folder)


if __name__ == "__main__":
    main()
