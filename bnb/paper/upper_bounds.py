"""The upper bounds of Hua, Shi and Cao: UB1 fixes the centres, and UB2 solves an NLP to a local minimum."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from certiclust.bnb.contract import Heuristic, Workers
from certiclust.bnb.geometry.distances import evaluate
from certiclust.bnb.options import Options
from certiclust.bnb.region import Region
from certiclust.core.arrays import Floats
from certiclust.core.clustering import Clustering, cluster_means, cost_of, nearest_center
from certiclust.core.problem import Problem

MOST_DESCENT_STEPS = 100
"""By then each step gains next to nothing, and any centres give a valid upper bound."""


def make_heuristic(options: Options) -> Heuristic:
    if options.heuristic == "ub1":
        return FixedCenters()
    if options.backend == "compiled":
        return LocalMinimum(descend_in_boxes)
    from certiclust.bnb.paper import pyomo_backend

    return LocalMinimum(partial(pyomo_backend.solve_ub2, options.time_limit))


class FixedCenters:
    """UB1: the cost of the centres that the lower bound proposes, as they stand."""

    def explore(
        self, problem: Problem, best: Clustering, work: float, seed: int, workers: Workers
    ) -> Iterator[Clustering]:
        return iter(())

    def polish(self, problem: Problem, centers: Floats, region: Region, workers: Workers) -> Clustering:
        return evaluate(problem, centers)


@dataclass(frozen=True)
class LocalMinimum:
    """UB2: a local minimum of Σ_s Σ_c w_s b_sc ‖x_s − μ_c‖² over fractional assignments b and centres μ in the node."""

    minimize: Callable[[Problem, Floats, Floats, Workers], Clustering]
    """Takes the centres to start from, and a box for each that holds it."""

    def explore(
        self, problem: Problem, best: Clustering, work: float, seed: int, workers: Workers
    ) -> Iterator[Clustering]:
        if work == 0:
            yield self.polish(problem, best.centers, Region.root(problem), workers)

    def polish(self, problem: Problem, centers: Floats, region: Region, workers: Workers) -> Clustering:
        boxes = region.center_boxes
        return self.minimize(problem, _fit_into(boxes, centers), boxes, workers)


def descend_in_boxes(problem: Problem, centers: Floats, boxes: Floats, workers: Workers) -> Clustering:
    """Minimise over b and over μ in turn, until neither moves: Lloyd's algorithm with each mean clipped to its box."""
    for _ in range(MOST_DESCENT_STEPS):
        workers.check()
        labels = nearest_center(problem.points, centers)
        means = cluster_means(problem.points, problem.weights, labels, centers)
        for empty in np.flatnonzero(np.bincount(labels, minlength=len(centers)) == 0):
            means[empty] = _most_useful_place(problem, means[labels], boxes[empty])
        before, centers = centers, means.clip(boxes[:, 0], boxes[:, 1])
        if (centers == before).all():
            break
    return Clustering(labels, centers, cost_of(problem.points, problem.weights, labels, centers))


def _most_useful_place(problem: Problem, own_centers: Floats, box: Floats) -> Floats:
    """Where in its box a centre without points, which moves for free, would save a single point the most."""
    points, places = problem.points, problem.points.clip(*box)
    savings = problem.weights * (np.square(points - own_centers) - np.square(points - places)).sum(axis=1)
    place: Floats = places[savings.argmax()]
    return place


def _fit_into(boxes: Floats, centers: Floats) -> Floats:
    """Put one of the centres into each box, moving them as little as possible."""
    if ((boxes[:, 0] <= centers) & (centers <= boxes[:, 1])).all():
        return centers
    from scipy.optimize import linear_sum_assignment  # Slow to import, and the paper's own nodes seldom get here.

    placed = centers.clip(boxes[:, None, 0], boxes[:, None, 1])
    fitted: Floats = placed[linear_sum_assignment(np.square(placed - centers).sum(axis=2))]
    return fitted
