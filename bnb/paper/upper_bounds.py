"""The upper bounds of Hua, Shi and Cao: UB1 fixes the centres, and UB2 solves an NLP to a local minimum."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from certiclust.bnb.contract import Heuristic, Region, Workers
from certiclust.bnb.geometry.distances import evaluate
from certiclust.bnb.options import Options
from certiclust.core.arrays import Floats
from certiclust.core.clustering import Clustering, lloyd, match_to_boxes
from certiclust.core.problem import Problem


def make_heuristic(options: Options) -> Heuristic:
    if options.backend == "compiled":
        return FixedCenters(evaluate) if options.heuristic == "ub1" else LocalMinimum(descend_in_boxes)
    from certiclust.bnb.paper import pyomo_backend

    if options.heuristic == "ub1":
        return FixedCenters(partial(pyomo_backend.solve_ub1, options.time_limit))
    return LocalMinimum(partial(pyomo_backend.solve_ub2, options.time_limit))


@dataclass(frozen=True)
class FixedCenters:
    """UB1: the cost of the centres that the lower bound proposes, as they stand."""

    assign: Callable[[Problem, Floats], Clustering]

    def explore(
        self, problem: Problem, best: Clustering, work: float, seed: int, workers: Workers
    ) -> Iterator[Clustering]:
        return iter(())

    def polish(self, problem: Problem, centers: Floats, region: Region, workers: Workers) -> Clustering:
        workers.check()
        return self.assign(problem, centers)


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
        start = centers[match_to_boxes(centers, boxes)].clip(boxes[:, 0], boxes[:, 1])
        return self.minimize(problem, start, boxes, workers)


def descend_in_boxes(problem: Problem, centers: Floats, boxes: Floats, workers: Workers) -> Clustering:
    """Minimise over b and over μ in turn, until neither moves: Lloyd's algorithm with each mean clipped to its box."""
    return lloyd(problem.points, problem.weights, centers, workers.check, boxes)
