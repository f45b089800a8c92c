"""The ground truth for small inputs: every partition, with no code shared with the package."""

from functools import cache
from itertools import permutations

import numpy as np


@cache
def partitions(n, k):
    """Every way to put n points into exactly k non-empty clusters, as rows of labels."""
    rows = [(0,)]
    for _ in range(n - 1):
        rows = [(*row, label) for row in rows for label in range(min(max(row) + 2, k))]
    return np.array([row for row in rows if max(row) == k - 1])


def all_clusterings(points, weights, k):
    """The cost and the centroids of every partition."""
    labels = partitions(len(points), k)
    shares = (labels[:, None, :] == np.arange(k)[:, None]) * weights
    centroids = shares @ points / shares.sum(axis=2, keepdims=True)
    residuals = points - np.take_along_axis(centroids, labels[:, :, None], axis=1)
    return (residuals**2).sum(axis=2) @ weights, centroids


def optimum(points, weights, k):
    return all_clusterings(points, weights, k)[0].min()


def region_optimum(points, weights, region):
    """The least cost among the clusterings that a region stands for, or infinity."""
    boxes = region.center_boxes
    costs, centroids = all_clusterings(points, weights, len(boxes))
    centroids = centroids[:, :, None, :]
    fits = ((centroids >= boxes[:, 0]) & (centroids <= boxes[:, 1])).all(axis=3)
    fits &= ~((centroids > region.holes[:, 0]) & (centroids < region.holes[:, 1])).all(axis=3).any(2, keepdims=True)
    slots = np.arange(len(boxes))
    allowed = np.any([fits[:, slots, order].all(axis=1) for order in permutations(slots)], axis=0)
    return costs[allowed].min(initial=np.inf)


def random_instance(rng, most_points=9):
    """Points, weights and k, drawn from the shapes that trip solvers. Rows may repeat."""
    n, d = rng.integers(5, most_points + 1), rng.integers(1, 7)
    shape = rng.choice(["gaussian", "lattice", "duplicates", "clusters", "heavy tails"])
    points = rng.normal(size=(n, d))
    if shape == "lattice":
        points = rng.integers(0, 3, size=(n, d)).astype(float)
    elif shape == "duplicates":
        points[-2:] = points[:2]
    elif shape == "clusters":
        points += 4 * rng.normal(size=(3, d))[rng.integers(3, size=n)]
    elif shape == "heavy tails":
        points *= np.exp(2 * rng.normal(size=(n, 1)))
    weights = [np.ones(n), rng.integers(1, 5, size=n).astype(float), np.exp(2 * rng.normal(size=n))][rng.integers(3)]
    return points, weights, int(rng.integers(2, 5))
