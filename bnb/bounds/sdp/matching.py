"""Exchanging points between groups until any set of centres costs them about alike. No proof rests on this.

Groups with equal means still gain by turning their centres towards their own noise. What centres cost a point is,
besides its squared length, a piecewise linear function of it. Such functions have a small norm under the kernel

    K(x, y) = ‖x‖·‖y‖·((1 + cos(x, y))/2)⁴,

so they sum to nearly the same over two groups whose maximum mean discrepancy under K is small. That matches the moments
up to the fourth together, as in Dwivedi and Mackey's "Kernel thinning". A second term does so for each cluster's
weight and mean.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from certiclust.bnb.bounds.sdp import tuning
from certiclust.bnb.bounds.sdp.groups import VACANT, Grouping
from certiclust.bnb.contract import Workers
from certiclust.core.arrays import Floats, Ints, Singles
from certiclust.core.clustering import nearest_center
from certiclust.core.jit import kernel
from certiclust.core.problem import Problem


class Pairing(NamedTuple):
    """Of `n_groups` groups, those in every other run of `distance` are matched with their like in the next run."""

    n_groups: int
    distance: int

    @property
    def firsts(self) -> list[int]:
        return [group for group in range(self.n_groups - self.distance) if group // self.distance % 2 == 0]

    def work(self, problem: Problem) -> float:
        n, d = problem.points.shape
        entries = len(self.firsts) * (2 * n / self.n_groups) ** 2
        return float(entries * (tuning.MATCHING_WORK + tuning.COSINE_WORK * d))


def pairings_for(problem: Problem, counts: list[int]) -> tuple[Pairing, ...]:
    """Match the largest groups that are affordable with each other, and then the halves of each, and theirs.

    `counts` are the numbers of groups on the levels, fewest first.
    """
    for level, count in enumerate(counts):
        among = [Pairing(count, 2**digit) for digit in range(tuning.MATCHED_PARTNERS) if 2**digit < count]
        pairings = (*among, *(Pairing(finer, finer // 2) for finer in counts[level + 1 :]))
        is_affordable = sum(pairing.work(problem) for pairing in pairings) <= tuning.MOST_MATCHING
        if is_affordable and len(problem.points) <= count * tuning.LARGEST_MATCHED_GROUP:
            return pairings
    return ()


def matched(problem: Problem, centers: Floats, grouping: Grouping, pairing: Pairing, workers: Workers) -> Grouping:
    order, (count, distance) = grouping.order.copy(), pairing
    pairs = [(order[group::count], order[group + distance :: count]) for group in pairing.firsts]
    workers.map_locally(partial(_match, problem, centers, workers.check), pairs)
    return Grouping(order, grouping.shared)


def _match(problem: Problem, centers: Floats, check: Callable[[], None], pair: tuple[Ints, Ints]) -> None:
    """Exchange points of the same cluster between two groups, in place."""
    check()
    one, other = (np.flatnonzero(group != VACANT) for group in pair)
    rows = np.concatenate([pair[0][one], pair[1][other]])
    if len(one) == 0 or len(other) == 0:
        return
    points, weights = problem.points[rows], problem.weights[rows, None]
    labels = nearest_center(points, centers)
    by_cluster = np.argsort(labels, kind="stable")
    offsets = points - np.average(points, axis=0, weights=weights[:, 0])
    lengths = np.linalg.norm(offsets, axis=1, keepdims=True)
    pulls = weights * np.column_stack([points - centers[labels], np.full(len(rows), np.median(lengths))])
    scale = max((weights * lengths).max(), np.abs(pulls).max()) or 1.0
    directions, pulls, sizes = (
        values[by_cluster].astype(np.float32)
        for values in (offsets / np.where(lengths > 0, lengths, 1), pulls / scale, (weights * lengths / scale)[:, 0])
    )
    gram = directions @ directions.T.copy()
    _cosines_to_kernel(gram, sizes)
    edges = np.searchsorted(labels[by_cluster], np.arange(len(centers) + 1))
    for cluster in map(slice, edges, edges[1:]):
        gram[cluster, cluster] += np.float32(tuning.MEANS_SHARE) * pulls[cluster] @ pulls[cluster].T
    signs = np.where(by_cluster < len(one), 1, -1).astype(np.float32)
    imbalance, diagonal = gram @ signs, gram.diagonal().copy()
    for _ in range(tuning.MATCHING_PASSES):
        _exchange(gram, diagonal, edges, signs, imbalance)
    pair[0][one], pair[1][other] = rows[by_cluster[signs > 0]], rows[by_cluster[signs < 0]]


@kernel
def _cosines_to_kernel(gram: Singles, sizes: Singles) -> None:
    for i in range(len(gram)):
        for j in range(len(gram)):
            square = (np.float32(0.5) + np.float32(0.5) * gram[i, j]) ** 2
            gram[i, j] = square * square * sizes[i] * sizes[j]


@kernel
def _exchange(gram: Singles, diagonal: Singles, edges: Ints, signs: Singles, imbalance: Singles) -> None:
    """Give each point of the first group the exchange within its cluster that lowers sᵀKs most. `imbalance` is Ks."""
    two = np.float32(2)
    for cluster in range(len(edges) - 1):
        first, last = np.uint64(edges[cluster]), np.uint64(edges[cluster + 1])
        for a in range(first, last):
            if signs[a] < 0:
                continue
            least, partner = imbalance[a] - diagonal[a], a
            for b in range(first, last):
                change = diagonal[b] + imbalance[b] - two * gram[a, b]
                if change < least and signs[b] < 0:
                    least, partner = change, b
            if partner != a:
                signs[a], signs[partner] = -1, 1
                for b in range(len(gram)):
                    imbalance[b] += two * (gram[partner, b] - gram[a, b])
