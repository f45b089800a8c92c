"""The groups of LB2 and LB3, and the multipliers that balance them."""

import math

import numpy as np

from certiclust.bnb.bounds.balanced_groups import balanced_order
from certiclust.bnb.contract import Workers
from certiclust.bnb.paper import tuning
from certiclust.core.arrays import Floats, Ints
from certiclust.core.clustering import cluster_means, nearest_center
from certiclust.core.problem import Problem

GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


def form_groups(problem: Problem, centers: Floats, most: int, seed: int, workers: Workers) -> Ints:
    """A row of at most `most` points for each group, drawn evenly from these centres' clusters and padded with −1.

    A row is in the order in which the search assigns it: outliers first, then a stride by the golden ratio, which
    makes every stretch a fair sample of the group. Cluster by cluster, the search would take exponential time.
    """
    n = len(problem.points)
    count = math.ceil(n / most)
    size = math.ceil(n / count)
    labels = nearest_center(problem.points, centers)
    order = balanced_order(problem, labels, count, seed, workers.check)
    members = np.append(order, np.full(count * size - n, -1)).reshape(size, count).T
    costs = problem.weights * np.square(problem.points - centers[labels]).sum(axis=1)
    workers.check()
    is_outlier = costs[members] > tuning.OUTLIER_COST * costs.mean()
    rank = np.where(is_outlier, -costs[members], np.arange(size) * GOLDEN_RATIO % 1)
    rank[members < 0] = np.inf
    return np.ascontiguousarray(np.take_along_axis(members, rank.argsort(axis=1), axis=1))


def balancing_multipliers(problem: Problem, members: Ints, centers: Floats) -> Floats:
    """λ_gc = 2 Σ w_s (x_s − mean of cluster c), over the points of group g in that cluster.

    They sum to zero over the groups, and move every group's mean of a cluster onto the mean of the whole cluster. So
    the bound is exact unless some group gains by assigning its points otherwise.
    """
    labels = nearest_center(problem.points, centers)
    means = cluster_means(problem.points, problem.weights, labels, centers)
    groups, places = np.nonzero(members >= 0)
    points = members[groups, places]
    pulls = problem.weights[points, None] * (problem.points[points] - means[labels[points]])
    multipliers = np.zeros((len(members), *centers.shape))
    np.add.at(multipliers, (groups, labels[points]), 2 * pulls)
    return multipliers
