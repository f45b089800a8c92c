"""Ward's merging, the start for clusters of a few points each. Seeding leaves those far from a good clustering."""

import numpy as np

from certiclust.bnb import tuning
from certiclust.bnb.contract import Workers
from certiclust.bnb.heuristics.neighbours import nearest_neighbours
from certiclust.core.arrays import Bools, Floats, Ints
from certiclust.core.clustering import cluster_means
from certiclust.core.jit import lean_kernel
from certiclust.core.problem import Problem


def merged_centers(problem: Problem, workers: Workers) -> Floats:
    """Merge neighbouring clusters, the cheapest pairs first and many at a time, until k are left."""
    centers, sizes, edges = problem.points, problem.weights, np.zeros((2, 0), np.int64)
    while (needed := len(centers) - problem.k) > 0:
        workers.check()
        if edges.shape[1] < len(centers):
            rows = nearest_neighbours(Problem(centers, sizes, 1), max(2, tuning.WARD_NEIGHBOURS), workers)[0].rows
            edges = np.array([np.arange(len(rows)).repeat(rows.shape[1]), rows.ravel()])
        costs, partners = np.full(len(centers), np.inf), np.arange(len(centers))
        _cheapest_partners(centers, sizes, edges, costs, partners)
        labels = np.arange(len(centers))
        _pair_off(np.argsort(costs)[: max(2, needed)], partners, needed, labels, np.zeros(len(centers), np.bool_))
        kept, labels = np.unique(labels, return_inverse=True)
        centers, sizes = cluster_means(centers, sizes, labels, centers[kept]), np.bincount(labels, sizes)
        edges = labels[edges]
        edges = edges.compress(edges[0] != edges[1], axis=1)
    return centers


@lean_kernel
def _cheapest_partners(centers: Floats, sizes: Floats, edges: Ints, costs: Floats, partners: Ints) -> None:
    for edge in range(edges.shape[1]):
        a, b, cost = edges[0, edge], edges[1, edge], 0.0
        for i in range(centers.shape[1]):
            cost += (centers[a, i] - centers[b, i]) ** 2
        cost *= sizes[a] * sizes[b] / (sizes[a] + sizes[b])
        for own, other in (a, b), (b, a):
            if a != b and cost < costs[own]:
                costs[own], partners[own] = cost, other


@lean_kernel
def _pair_off(order: Ints, partners: Ints, needed: int, labels: Ints, is_taken: Bools) -> None:
    """In this order, give each cluster its partner's label, unless either has merged already."""
    for own in order:
        other = partners[own]
        if needed and other != own and not (is_taken[own] or is_taken[other]):
            labels[own], is_taken[own], is_taken[other], needed = other, True, True, needed - 1
