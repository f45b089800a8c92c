"""Splitting the points into groups that each resemble the whole data set.

A sum of bounds over groups loses whatever the groups gain by placing their centres differently. They gain least
when each holds a like share of every cluster, spread alike and with the same mean.
"""

from collections.abc import Callable

import numpy as np

from certiclust.bnb import tuning
from certiclust.core.arrays import Floats, Ints
from certiclust.core.clustering import cluster_means
from certiclust.core.jit import kernel
from certiclust.core.problem import Problem


def balanced_order(problem: Problem, labels: Ints, n_groups: int, seed: int, check: Callable[[], None]) -> Ints:
    """Return an order of the points in which group g is `order[g::n_groups]`.

    Each cluster of `labels` is split round-robin, so every run of neighbours is shared among all groups. Nearby
    points then swap groups wherever that brings the groups' means closer to the cluster's. `check` is called
    between passes over the data.
    """
    order = np.argsort(labels, kind="stable")
    if n_groups == 1 or n_groups >= len(order):
        return order
    means = cluster_means(problem.points, problem.weights, labels, np.zeros((problem.k, problem.points.shape[1])))
    sorted_labels = labels[order]
    pulls = problem.weights[order, None] * (problem.points[order] - means[sorted_labels])
    imbalance = np.zeros((n_groups, *means.shape))
    np.add.at(imbalance, (np.arange(len(order)) % n_groups, sorted_labels), pulls)
    for offset in np.random.default_rng(seed).integers(1, n_groups, tuning.BALANCING_PASSES):
        check()
        _swap_towards_balance(order, sorted_labels, pulls, imbalance, offset)
    return order


@kernel
def _swap_towards_balance(order: Ints, labels: Ints, pulls: Floats, imbalance: Floats, offset: int) -> None:
    """Swap places `offset` apart, in place, where that lowers the sum of the squared imbalances.

    A point's pull is w(x − its cluster's mean), and `imbalance[g, c]` sums those of group g in cluster c.
    """
    for a in range(len(order) - offset):
        b, c = a + offset, labels[a]
        if labels[b] != c:
            continue
        g, h = a % len(imbalance), b % len(imbalance)
        change = 0.0
        for i in range(pulls.shape[1]):
            shift = pulls[b, i] - pulls[a, i]
            change += shift * (imbalance[g, c, i] - imbalance[h, c, i] + shift)
        if change < 0:
            order[a], order[b] = order[b], order[a]
            for i in range(pulls.shape[1]):
                shift = pulls[b, i] - pulls[a, i]
                imbalance[g, c, i] += shift
                imbalance[h, c, i] -= shift
                pulls[a, i], pulls[b, i] = pulls[b, i], pulls[a, i]
