"""Nested groups that each resemble the whole data set.

A sum of bounds over groups is valid because, for fixed centres, the cost is linear in the weights. If the groups'
weights add up to each point's own, the best centres for all the data cost each group at least its own optimum.
"""

from typing import NamedTuple

import numpy as np

from certiclust.bnb.bounds.balanced_groups import deal
from certiclust.bnb.bounds.sdp import tuning
from certiclust.bnb.bounds.spectral import spectral_bound
from certiclust.bnb.contract import Workers
from certiclust.bnb.geometry.distances import two_nearest
from certiclust.core.arrays import Floats, Ints
from certiclust.core.problem import Problem

VACANT = -1
"""The place of a shared point in the order. Closing it up would shift all later points to other groups."""


class Grouping(NamedTuple):
    """For any count of groups, group g holds `order[g::count]` and an equal part of each shared point.

    So groups g and g + count/2 together are group g of count/2.
    """

    order: Ints
    shared: Ints

    def group(self, problem: Problem, index: int, count: int) -> tuple[Floats, Floats]:
        """The points and the weights of one group."""
        own = self.order[index::count]
        rows = np.concatenate([own[own != VACANT], self.shared])
        weights = problem.weights[rows]
        weights[len(rows) - len(self.shared) :] /= count
        return problem.points[rows], weights


def group_counts(n: int, k: int) -> tuple[int, int]:
    """The most groups that are worth bounding, and the fewest that fit in a matrix each. They differ by doublings."""
    most = fewest = -(-n // (tuning.LARGEST_MATRIX - tuning.SHARED_POINTS))
    while n // (2 * most) >= max(tuning.SMALLEST_GROUP, tuning.GROUP_POINTS_PER_CLUSTER * k):
        most *= 2
    return most, fewest


def grouping_of(problem: Problem, centers: Floats, count: int, seed: int, workers: Workers) -> Grouping:
    """Deal the points to `count` groups, but share out those that no one group could stand in for.

    Those are outliers, heavy points and the members of tiny clusters. A group with such a point would bend its
    centres to it, and a group without would have a centre to spare.
    """
    n, weights = len(problem.points), problem.weights
    nearest, distances, _ = (values.ravel()[:n] for values in two_nearest(problem, centers))
    labels = nearest.astype(np.int64)
    influence = weights * (distances + weights @ distances / problem.k / np.bincount(labels, weights)[labels])
    shared = np.argsort(-influence, kind="stable")[: tuning.SHARED_POINTS]
    shared = shared[influence[shared] > tuning.SHARED_INFLUENCE * influence.mean()]
    dealt = weights.copy()
    dealt[shared] = 0
    order = deal(Problem(problem.points, dealt, problem.k), labels, count, seed, workers.check)
    return Grouping(np.where(dealt[order] > 0, order, VACANT), shared)


def spectral_value(problem: Problem, grouping: Grouping, count: int, index: int) -> float:
    """The spectral bound of one group."""
    return spectral_bound(*grouping.group(problem, index, count), problem.k)
