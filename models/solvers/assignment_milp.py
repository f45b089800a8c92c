"""The assignment MILP: a bound at small boxes that keeps every linear row and the integrality of `b`."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from certiclust.core.arrays import EPSILON, Floats
from certiclust.core.errors import InfeasibleError
from certiclust.models import tuning
from certiclust.models.formulations.mssc import squared_distances
from certiclust.models.solvers.alternation import Alternation
from certiclust.models.solvers.highs import Highs
from certiclust.models.solvers.recognition import is_in_rows


def assignment_bound(
    heuristic: Alternation, boxes: Floats, more_rows: tuple[Any, Floats, Floats]
) -> tuple[float, Floats | None]:
    """Bound the solutions that meet the added rows and have their centres in these boxes, and return HiGHS's point.

    Valid because no centre is nearer to a point than its box is. That falls short in proportion to the box's width.
    A centre that no row or bound holds back does best at its cluster's centroid μ, so only such solutions need count.
    Then Σ w ‖x − μ‖² = Σ w (‖x − c‖² − ‖μ − c‖²) for the middle c of the box, and ‖μ − c‖ is at most half its
    diagonal. That falls short only with the square of the width. The value rests on HiGHS's tolerances.

    The boxes, the rows and the point are in the units of `heuristic.program`, and the bound is in the model's.
    """
    program, formulation = heuristic.program, heuristic.formulation
    span, (k, _, d), limits = program.spans["mu"], boxes.shape, heuristic.search.boxes
    origin, unit = program.origin[span][:d], program.unit[span][0]
    points = (formulation.points - origin) / unit
    holds_hull = (limits[:, 0] <= formulation.hull[0]) & (formulation.hull[1] <= limits[:, 1])
    is_centroid = (holds_hull & ~is_in_rows(program)[span].reshape(k, d)).all(axis=1)
    to_box = np.square(points[:, None] - points[:, None].clip(boxes[:, 0], boxes[:, 1])).sum(axis=2)
    to_middle, radii = squared_distances(points, boxes.mean(axis=1)), np.square(np.ptp(boxes, axis=1) / 2).sum(axis=1)
    rounding = 8 * (d + 4) * EPSILON * (np.square(points).sum(axis=1).max() + np.square(boxes).sum(axis=2).max())
    cost = np.zeros(len(program.variables))
    distances = np.where(is_centroid, to_middle - radii, to_box) - rounding
    cost[program.spans["b"]] = (unit**2 * formulation.weights[:, None] * distances).flat

    bounds = program.bounds.copy()
    corners = origin + unit * boxes.transpose(1, 0, 2)
    bounds[:, span] = np.nextafter(corners.reshape(2, -1), [[-np.inf], [np.inf]])
    highs = Highs(replace(program, bounds=bounds).with_cost(cost), heuristic.clock)
    highs.add_rows(*more_rows)
    try:
        run = highs.run(gap=tuning.ASSIGNMENT_GAP, most_nodes=tuning.ASSIGNMENT_NODES)
    except InfeasibleError:
        return math.inf, None
    return run.lower_bound, run.columns
