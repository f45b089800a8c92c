"""What `backend="pyomo"` runs: the subproblems and UB1 on HiGHS and UB2 on Ipopt, all as Pyomo models.

This is the search's only use of `certiclust.models`, and it is imported only on request, since Pyomo is slow to load.
"""

import numpy as np

from certiclust.bnb.contract import Workers
from certiclust.bnb.geometry.distances import evaluate
from certiclust.bnb.paper import tuning
from certiclust.bnb.paper.subproblems import Solutions, Subproblems
from certiclust.core.arrays import Floats
from certiclust.core.clock import Clock
from certiclust.core.clustering import Clustering
from certiclust.core.problem import Problem
from certiclust.core.result import DEFAULT_GAP
from certiclust.models.formulations.base import set_boxes
from certiclust.models.formulations.mssc import set_multipliers, subproblem
from certiclust.models.formulations.upper_bounds import ub1, ub2
from certiclust.models.solutions import read_clustering, warm_start
from certiclust.models.solvers.cutting_planes import solve_as_built
from certiclust.models.solvers.ipopt import solve_ipopt


def solve_group(gap: float, time_limit: float | None, problem: Problem, subproblems: Subproblems) -> Solutions:
    """Bound Q for the first group, by outer approximation. The bound holds even if time runs out."""
    members, boxes, anchor, (multipliers, *_), _ = subproblems
    rows = members[0][members[0] >= 0]
    points, weights = problem.points[rows], problem.weights[rows]
    # A model leaves the store while it is in use, since other threads may be solving the same group at other nodes.
    built = problem.derived.setdefault("subproblems", {})
    key = problem.k, rows.tobytes()
    if (model := built.pop(key, None)) is None:
        model = subproblem(points, problem.k, sample_weight=weights, boxes=boxes)
    set_boxes(model, boxes)
    set_multipliers(model, multipliers)
    warm_start(model, anchor)
    result = solve_as_built(model, tuning.GAP_SHARE * gap, Clock(_seconds_per_call(time_limit)))
    if len(built) < tuning.MOST_KEPT_MODELS:
        built[key] = model
    value, work = result.lower_bound - np.vdot(multipliers, anchor), tuning.SECONDS_PER_BINARY * len(model.b)
    return Solutions(np.array([value]), result.centers[None], np.empty((1, 0)), work)


def solve_ub1(time_limit: float | None, problem: Problem, centers: Floats) -> Clustering:
    model = ub1(problem.points, centers, sample_weight=problem.weights)
    warm_start(model, centers)
    solve_as_built(model, DEFAULT_GAP, Clock(_seconds_per_call(time_limit)))
    return read_clustering(model)


def solve_ub2(
    time_limit: float | None, problem: Problem, centers: Floats, boxes: Floats, workers: Workers
) -> Clustering:
    """Take UB2 from these centres to a local minimum, and round it."""
    workers.check()
    model = ub2(problem.points, problem.k, sample_weight=problem.weights, boxes=boxes)
    warm_start(model, centers)
    workers.check()
    found = solve_ipopt(model, time_limit=_seconds_per_call(time_limit))
    return evaluate(problem, found.centers)


def _seconds_per_call(time_limit: float | None) -> float | None:
    return None if time_limit is None else tuning.LEAST_SECONDS + tuning.TIME_SHARE * time_limit
