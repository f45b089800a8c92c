"""Random nodes, their true values by enumeration, and a way to run a bound on one node."""

from itertools import product
from typing import NamedTuple

import numpy as np
import pytest
from enumeration import random_instance

from certiclust.bnb.contract import Region, SerialWorkers, Task
from certiclust.bnb.options import Options
from certiclust.bnb.paper import make_bound
from certiclust.bnb.paper.subproblems import Subproblems
from certiclust.core.clustering import Clustering
from certiclust.core.problem import Problem


class Node(NamedTuple):
    problem: Problem
    boxes: np.ndarray
    centers: np.ndarray
    """Arbitrary centres in the boxes."""

    @property
    def workers(self):
        return SerialWorkers(lambda: None)

    def cost(self, centers):
        return np.square(self.problem.points[:, None] - centers).sum(axis=2).min(axis=1) @ self.problem.weights

    def least(self, multipliers=0.0):
        """The least cost + λ·(μ − centers) of any μ in the boxes, over all k^n assignments. With λ = 0 it is z(M)."""
        points, weights, k = self.problem.points, self.problem.weights, self.problem.k
        labels = np.array(list(product(range(k), repeat=len(points))))
        shares = (labels[:, None, :] == np.arange(k)[:, None]) * weights
        with np.errstate(divide="ignore", invalid="ignore"):  # An empty cluster's centre runs to a corner.
            free = np.nan_to_num((shares @ points - multipliers / 2) / shares.sum(axis=2, keepdims=True))
        centers = free.clip(self.boxes[:, 0], self.boxes[:, 1])
        squares = np.square(points - np.take_along_axis(centers, labels[:, :, None], axis=1)).sum(axis=2) @ weights
        return (squares + (multipliers * (centers - self.centers)).sum(axis=(1, 2))).min()

    def as_one_group(self, multipliers=None, tails=None):
        multipliers = np.zeros_like(self.centers) if multipliers is None else multipliers
        return Subproblems(
            np.arange(len(self.problem.points))[None], self.boxes, self.centers, multipliers[None], tails
        )

    def task(self, state=None):
        incumbent = Clustering(None, self.centers, self.cost(self.centers))
        return Task(Region.of_boxes(self.boxes), state, 0.0, np.inf, incumbent, 0, keep_evidence=True)

    def steps(self, state=None, **options):
        """Every step of a bound on this node, up to the one that branches."""
        bound = make_bound(Options(**options))
        steps = [bound.step(self.problem, self.task(state), self.workers)]
        while steps[-1].children is None and not steps[-1].exhausted:
            steps.append(bound.step(self.problem, self.task(steps[-1].state), self.workers))
        return steps


@pytest.fixture
def random_nodes():
    """Boxes of all kinds: the root's, wide and narrow ones, flat ones, and several centres in the same box."""

    def draw(count, most_points=7, most_k=3):
        for seed in range(count):
            rng = np.random.default_rng(seed)
            points, weights, k = random_instance(rng, most_points)
            k, d = min(k, most_k), points.shape[1]
            low, high = points.min(axis=0), points.max(axis=0)
            radii = rng.choice([0.0, 0.1, 0.5, 2.0], size=(k, 1, 1)) * rng.random((k, 2, d)) * (high - low)
            boxes = (points[rng.integers(len(points), size=k), None] + [[-1], [1]] * radii).clip(low, high)
            boxes[1] = boxes[rng.choice(2, p=[0.2, 0.8])]
            if seed % 5 == 0:
                boxes[:] = low, high
            yield Node(Problem(points, weights, k), boxes, rng.uniform(boxes[:, 0], boxes[:, 1])), rng

    return draw
