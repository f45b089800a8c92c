"""Labels, centres and cost on the caller's own data. Every reported objective comes from here."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from certiclust.core.arrays import Floats, Ints
from certiclust.core.clock import Stopped
from certiclust.core.jit import kernel, strict_kernel

_MOST_STEPS = 300  # A few are the rule. This only ends a cycle that rounding causes.


class Clustering(NamedTuple):
    labels: Ints
    centers: Floats
    cost: float


def from_labels(points: Floats, weights: Floats, labels: Ints, k: int) -> Clustering:
    """Keep the partition, renumber its clusters canonically, and take their means as centres."""
    centers = cluster_means(points, weights, labels, np.repeat(points[:1], k, axis=0))
    order = canonical_order(centers)
    return Clustering(np.argsort(order)[labels], centers[order], cost_of(points, weights, labels, centers))


def from_centers(points: Floats, weights: Floats, centers: Floats) -> Clustering:
    """Keep the centres, order them canonically, and give each row the nearest."""
    centers = centers[canonical_order(centers)]
    labels = nearest_center(points, centers)
    return Clustering(labels, centers, cost_of(points, weights, labels, centers))


def settle(points: Floats, weights: Floats, centers: Floats, check: Callable[[], None]) -> Floats:
    """Lloyd's steps, until each centre is the mean of the rows nearest to it or `check` stops them after one."""
    labels = nearest_center(points, centers)
    with suppress(Stopped):
        for _ in range(_MOST_STEPS):
            centers = cluster_means(points, weights, labels, centers)
            check()
            previous, labels = labels, nearest_center(points, centers)
            if (labels == previous).all():
                break
    return centers


def canonical_order(centers: Floats) -> Ints:
    """The lexicographic order of the centres, which depends on neither the seed nor the order of the rows."""
    return np.lexsort(centers.T[::-1])


def nearest_center(points: Floats, centers: Floats) -> Ints:
    """Label each point with its nearest centre, the first of them in a tie."""
    labels = np.empty(len(points), np.int64)
    _label(points, centers, labels)
    return labels


def cluster_means(points: Floats, weights: Floats, labels: Ints, fallback: Floats) -> Floats:
    """The weighted mean of each cluster. One without weight keeps its row of `fallback`."""
    means = fallback.copy()
    _average(points, weights, labels, means, np.zeros_like(means), np.zeros(len(means)))
    return means


@kernel
def _label(points: Floats, centers: Floats, labels: Ints) -> None:
    for s in range(len(points)):
        least, nearest = np.inf, 0
        for c in range(len(centers)):
            distance = 0.0
            for i in range(points.shape[1]):
                difference = points[s, i] - centers[c, i]  # Expanding the square would cancel on offset data.
                distance += difference * difference
            if distance < least:
                least, nearest = distance, c
        labels[s] = nearest


@strict_kernel
def _average(points: Floats, weights: Floats, labels: Ints, means: Floats, sums: Floats, totals: Floats) -> None:
    """Sums run relative to each cluster's first point, so that a large offset costs no digits."""
    for s in range(len(points)):
        c = labels[s]
        if weights[s] > 0:
            for i in range(points.shape[1]):
                if totals[c] == 0:
                    means[c, i] = points[s, i]
                sums[c, i] += weights[s] * (points[s, i] - means[c, i])
            totals[c] += weights[s]
    for c in range(len(means)):
        if totals[c] > 0:
            for i in range(points.shape[1]):
                means[c, i] += sums[c, i] / totals[c]


@kernel
def cost_of(points: Floats, weights: Floats, labels: Ints, centers: Floats) -> float:
    """The weighted sum of squared distances from the points to the centres that the labels name."""
    cost = 0.0
    for s in range(len(points)):
        if weights[s] > 0:
            distance = 0.0
            for i in range(points.shape[1]):
                difference = points[s, i] - centers[labels[s], i]
                distance += difference * difference
            cost += weights[s] * distance
    return cost
