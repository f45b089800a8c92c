"""LB1: every point has centres of its own, which gives a closed form."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from certiclust.bnb.contract import Evidence, Step, Task, Workers
from certiclust.bnb.paper import tuning
from certiclust.bnb.paper.branching import bisect
from certiclust.bnb.paper.subproblems import GroupSolver, Subproblems, solve_groups
from certiclust.core.arrays import EPSILON, Floats
from certiclust.core.jit import kernel
from certiclust.core.problem import Problem, Rule


@dataclass(frozen=True)
class ClosedFormBound:
    """β(M) = Σ_s w_s min_c dist(x_s, M_c)².

    Valid because no centre in a box is nearer to a point than the box is. It falls short of z(M) in proportion to
    the boxes' width, so it converges, but slowly.
    """

    solver: GroupSolver | None = None
    """Solves each point's subproblem, in place of the closed form."""

    valid_for = Rule.RESTRICTIONS

    def step(self, problem: Problem, task: Task, workers: Workers) -> Step:
        boxes, (n, d) = task.region.center_boxes, problem.points.shape
        if self.solver is None:
            point_seconds = problem.k * tuning.visit_seconds(d) * tuning.CLOSED_FORM_SHARE
            length = max(1, int(tuning.BATCH_SECONDS / point_seconds))
            runs = [slice(start, start + length) for start in range(0, n, length)]
            evidence = Evidence(
                _rounded_down(problem, sum(workers.map(problem, partial(_bound_run, boxes), runs))), "lb1"
            )
            work = tuning.STEP_SECONDS * tuning.CLOSED_FORM_SHARE + n * point_seconds
        else:
            single_points = Subproblems.first(np.arange(n)[:, None], boxes, boxes.mean(axis=1))
            evidence, (*_, work) = solve_groups(problem, self.solver, single_points, workers)
        if evidence.value >= task.target:
            return Step(evidence, work)
        children = bisect(boxes, boxes[:, 1] - boxes[:, 0], None)
        return Step(evidence, work, candidates=[boxes.mean(axis=1)], children=children, exhausted=children is None)


def distance_to_boxes(problem: Problem, boxes: Floats) -> float:
    """β(M) in one call."""
    return _rounded_down(problem, _bound_run(boxes, problem, slice(None)))


def _rounded_down(problem: Problem, total: float) -> float:
    """Each difference is of two inputs and no term is negative, so all rounding is relative to the sum."""
    return total * (1 - (sum(problem.points.shape) + 4) * EPSILON)


def _bound_run(boxes: Floats, problem: Problem, run: slice) -> float:
    return _distance_to_boxes(problem.points[run], problem.weights[run], boxes)


@kernel
def _distance_to_boxes(points: Floats, weights: Floats, boxes: Floats) -> float:
    total = 0.0
    for s in range(len(points)):
        least = np.inf
        for c in range(len(boxes)):
            distance = 0.0
            for i in range(points.shape[1]):
                distance += (points[s, i] - min(max(points[s, i], boxes[c, 0, i]), boxes[c, 1, i])) ** 2
            least = min(least, distance)
        total += weights[s] * least
    return total
