"""Labels, centres and cost on the caller's own data. Every reported objective comes from here."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from certiclust.core.arrays import Floats, Ints
from certiclust.core.clock import Stopped
from certiclust.core.jit import kernel, strict_kernel

_MOST_STEPS = 300  # A few are the rule. This only ends a cycle that rounding causes.
MANY_CENTERS = 32


class Clustering(NamedTuple):
    """The cost is that of these labels at these centres, which need be neither nearest nor means."""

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


def lloyd(
    points: Floats,
    weights: Floats,
    centers: Floats,
    check: Callable[[], None],
    boxes: Floats | None = None,
    multipliers: Floats | None = None,
) -> Clustering:
    """Lloyd's steps, until no label changes or `check` stops them after one.

    Each point ends with its nearest centre. `boxes`, of shape (k, 2, d), confine the centres. `multipliers` λ, of
    shape (k, d), add λ · μ to what each centre minimises, but not to the cost that is returned.
    """
    labels, k = nearest_center(points, centers), len(centers)
    low, high = np.full((2, k, 1), [[[-np.inf]], [[np.inf]]]) if boxes is None else boxes.transpose(1, 0, 2)
    with suppress(Stopped):
        for _ in range(_MOST_STEPS):
            means, totals = cluster_means(points, weights, labels, centers), np.bincount(labels, weights, k)
            for empty in np.flatnonzero(totals == 0):
                check()
                means[empty] = _most_useful_place(points, weights, means[labels], low[empty], high[empty])
            if multipliers is not None:
                with np.errstate(divide="ignore", invalid="ignore"):
                    means -= np.where(multipliers == 0, 0.0, multipliers / (2 * totals[:, None]))
            centers = means.clip(low, high)
            previous, labels = labels, nearest_center(points, centers)
            if (labels == previous).all():
                break
            check()
    return Clustering(labels, centers, cost_of(points, weights, labels, centers))


def _most_useful_place(points: Floats, weights: Floats, own_centers: Floats, low: Floats, high: Floats) -> Floats:
    """Where in its box a centre without points, which moves for free, would save a single point the most."""
    places = points.clip(low, high)
    savings = weights * (np.square(points - own_centers) - np.square(points - places)).sum(axis=1)
    place: Floats = places[savings.argmax()]
    return place


def extend_centers(points: Floats, weights: Floats, centers: Floats, k: int, rng: np.random.Generator) -> Floats:
    """Add points to at least one given centre until there are k, each drawn in proportion to its cost."""
    grown = list(centers)
    distances = np.square(points - centers[nearest_center(points, centers)]).sum(axis=1)
    while len(grown) < k:
        running_cost = np.cumsum(weights * distances)
        grown.append(points[running_cost.searchsorted(rng.random() * running_cost[-1])])
        distances = np.minimum(distances, np.square(points - grown[-1]).sum(axis=1))
    return np.array(grown)


def match_to_boxes(centers: Floats, boxes: Floats) -> Ints:
    """The order of the centres that puts each as close as possible to a box of its own."""
    if ((boxes[:, 0] <= centers) & (centers <= boxes[:, 1])).all():
        return np.arange(len(centers))
    from scipy.optimize import linear_sum_assignment  # Slow to import, and seldom needed.

    placed = centers.clip(boxes[:, None, 0], boxes[:, None, 1])
    order: Ints = linear_sum_assignment(np.square(placed - centers).sum(axis=2))[1]
    return order


def canonical_order(centers: Floats) -> Ints:
    """The lexicographic order of the centres, which depends on neither the seed nor the order of the rows."""
    # np.lexsort takes kilobytes for each column.
    return np.array(sorted(range(len(centers)), key=centers.tolist().__getitem__))


def class_breaks(points: Floats, labels: Ints) -> Floats | None:
    """The least value, then the greatest value of each cluster. None unless there is exactly one column.

    This is the form of Jenks's natural breaks: a class holds the values above one break, up to and including the
    next, and the first class also holds the least value. An empty cluster has no break. Breaks describe these
    rows: a new value between two classes joins the nearer centre.
    """
    if points.shape[1] != 1:
        return None
    greatest = np.full(labels.max() + 1, -np.inf)
    np.maximum.at(greatest, labels, points[:, 0])
    return np.append(points.min(), np.sort(greatest[np.isfinite(greatest)]))


def nearest_center(points: Floats, centers: Floats) -> Ints:
    """Label each point with its nearest centre, the first of them in a tie."""
    labels = np.empty(len(points), np.int64)
    axis = int(np.ptp(centers, axis=0).argmax()) if len(centers) >= MANY_CENTERS else -1
    order = np.argsort(centers[:, axis]) if axis >= 0 else np.arange(len(centers))
    starts = centers[order, axis].searchsorted(points[:, axis]) if axis >= 0 else labels
    _label(points, centers[order], order, axis, starts, labels)
    return labels


def cluster_means(points: Floats, weights: Floats, labels: Ints, fallback: Floats) -> Floats:
    """The weighted mean of each cluster. One without weight keeps its row of `fallback`."""
    means = fallback.copy()
    _average(points, weights, labels, means, np.zeros_like(means), np.zeros(len(means)))
    return means


@kernel
def _label(points: Floats, centers: Floats, names: Ints, axis: int, starts: Ints, labels: Ints) -> None:
    """Centres that are sorted along an axis are tried outwards from the point, until that axis alone is too far."""
    for s in range(len(points)):
        least, nearest = np.inf, 0
        start = starts[s] if axis >= 0 else 0
        for c, stop, step in (start, len(centers), 1), (start - 1, -1, -1):
            while c != stop and (axis < 0 or (points[s, axis] - centers[c, axis]) ** 2 <= least):
                distance = 0.0
                for i in range(points.shape[1]):
                    difference = points[s, i] - centers[c, i]  # Expanding the square would cancel on offset data.
                    distance += difference * difference
                if distance <= least and (distance < least or names[c] < nearest):
                    least, nearest = distance, names[c]
                c += step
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
