"""What `backend="pyomo"` runs: the group subproblem on HiGHS and UB2 on Ipopt, both as Pyomo models.

This is the search's only use of `certiclust.models`, and it is imported only on request, since Pyomo is slow to load.
"""

import numpy as np

from certiclust import models
from certiclust.bnb.contract import Workers
from certiclust.bnb.geometry.distances import evaluate
from certiclust.bnb.paper.batches import Batch, Solved
from certiclust.core.arrays import Floats
from certiclust.core.clustering import Clustering
from certiclust.core.problem import Problem

GAP_SHARE = 0.05
"""The share of the run's gap that a subproblem may leave open. Its own gap is relative to a cost that λ·μ inflates."""

TIME_SHARE = 0.1
LEAST_SECONDS = 0.5
"""A solver cannot hear the run's clock, so one call gets no more than a run may overstep its time limit by."""

SECONDS_PER_BINARY = 0.01
"""The nominal work of a subproblem."""


def group_size(k: int) -> int:
    """HiGHS slows down quickly with the number of binaries."""
    return 8 if k <= 3 else 6


def solve_group(gap: float, time_limit: float | None, problem: Problem, batch: Batch) -> Solved:
    """Bound Q for the first group of the batch, by outer approximation. The bound holds even if time runs out."""
    members, multipliers = batch.members[0][batch.members[0] >= 0], batch.multipliers[0]
    points, weights = problem.points[members], problem.weights[members]
    model = models.subproblem(points, problem.k, sample_weight=weights, boxes=batch.boxes, multipliers=multipliers)
    models.warm_start(model, batch.anchor)
    result = models.solve_highs(model, gap=GAP_SHARE * gap, time_limit=_seconds_per_call(time_limit))
    value = result.lower_bound - np.vdot(multipliers, batch.anchor)
    return Solved(np.array([value]), result.centers[None], np.empty((1, 0)), SECONDS_PER_BINARY * len(model.b))


def solve_ub2(
    time_limit: float | None, problem: Problem, centers: Floats, boxes: Floats, workers: Workers
) -> Clustering:
    """Take UB2 from these centres to a local minimum, and round it."""
    workers.check()
    model = models.ub2(problem.points, problem.k, sample_weight=problem.weights, boxes=boxes)
    models.warm_start(model, centers)
    workers.check()
    found = models.solve_ipopt(model, time_limit=_seconds_per_call(time_limit))
    return evaluate(problem, found.centers)


def _seconds_per_call(time_limit: float | None) -> float | None:
    return None if time_limit is None else LEAST_SECONDS + TIME_SHARE * time_limit
