"""LB1: every point has centres of its own, which gives a closed form."""

from functools import partial

import numpy as np

from certiclust.bnb.contract import Evidence, Step, Task, Workers
from certiclust.bnb.paper.branching import bisect
from certiclust.bnb.paper.tuning import BATCH_SECONDS, STEP_SECONDS, visit_seconds
from certiclust.core.arrays import EPSILON, Floats
from certiclust.core.jit import kernel
from certiclust.core.problem import Problem
from certiclust.core.rules import Rule


class ClosedFormBound:
    """β(M) = Σ_s w_s min_c dist(x_s, M_c)².

    Valid because no centre in a box is nearer to a point than the box is. It falls short of z(M) in proportion to
    the boxes' width, so it converges, but slowly.
    """

    valid_for = Rule.NONE

    def step(self, problem: Problem, task: Task, workers: Workers) -> Step:
        boxes = task.region.center_boxes
        n, d = problem.points.shape
        point_seconds = problem.k * visit_seconds(d) / 4
        length = max(1, int(BATCH_SECONDS / point_seconds))
        runs = [slice(start, start + length) for start in range(0, n, length)]
        # Each difference is of two inputs and no term is negative, so all rounding is relative to the sum.
        value = sum(workers.map(partial(_bound_run, boxes), runs)) * (1 - (n + d + 4) * EPSILON)
        work = STEP_SECONDS / 4 + n * point_seconds
        if value >= task.target:
            return Step(Evidence(value, "lb1"), work)
        children = bisect(boxes, boxes[:, 1] - boxes[:, 0], None)
        return Step(
            Evidence(value, "lb1"), work, candidates=[boxes.mean(axis=1)], children=children, exhausted=children is None
        )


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
