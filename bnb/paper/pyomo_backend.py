"""What `backend="pyomo"` runs: the subproblems and UB1 on HiGHS and UB2 on Ipopt, all as Pyomo models.

This is the search's only use of `certiclust.models`, and it is imported only on request, since Pyomo is slow to load.
"""

import numpy as np

from certiclust import models
from certiclust.bnb.contract import Workers
from certiclust.bnb.geometry.distances import evaluate
from certiclust.bnb.paper import tuning
from certiclust.bnb.paper.subproblems import Solutions, Subproblems
from certiclust.core.arrays import Floats
from certiclust.core.clustering import Clustering
from certiclust.core.problem import Problem


def solve_group(gap: float, time_limit: float | None, problem: Problem, subproblems: Subproblems) -> Solutions:
    """Bound Q for the first group, by outer approximation. The bound holds even if time runs out."""
    members, boxes, anchor, (multipliers, *_), _ = subproblems
    rows = members[0][members[0] >= 0]
    points, weights = problem.points[rows], problem.weights[rows]
    model = models.subproblem(points, problem.k, sample_weight=weights, boxes=boxes, multipliers=multipliers)
    models.warm_start(model, anchor)
    result = models.solve_highs(model, gap=tuning.GAP_SHARE * gap, time_limit=_seconds_per_call(time_limit))
    value, work = result.lower_bound - np.vdot(multipliers, anchor), tuning.SECONDS_PER_BINARY * len(model.b)
    return Solutions(np.array([value]), result.centers[None], np.empty((1, 0)), work)


def solve_ub1(time_limit: float | None, problem: Problem, centers: Floats) -> Clustering:
    model = models.ub1(problem.points, centers, sample_weight=problem.weights)
    models.warm_start(model, centers)
    models.solve_highs(model, time_limit=_seconds_per_call(time_limit))
    return models.read_clustering(model)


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
    return None if time_limit is None else tuning.LEAST_SECONDS + tuning.TIME_SHARE * time_limit
