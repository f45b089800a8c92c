"""The paper's branching: halve one side of one centre's box."""

import numpy as np

from certiclust.bnb.contract import Child, Region
from certiclust.bnb.geometry.halving import halves
from certiclust.core.arrays import Floats


def bisect(boxes: Floats, scores: Floats, state: object) -> list[Child] | None:
    """Cut the side with the highest score at its midpoint. None if no side is wide enough to have a midpoint."""
    middles = boxes.mean(axis=1)
    can_cut = (boxes[:, 0] < middles) & (middles < boxes[:, 1])
    if not can_cut.any():
        return None
    center, axis = np.unravel_index(np.where(can_cut, scores, -np.inf).argmax(), scores.shape)
    return children_at(boxes, int(center), int(axis), middles[center, axis], state)


def children_at(boxes: Floats, center: int, axis: int, place: float, state: object) -> list[Child]:
    """All clusters are alike, and keep their centres in order along the first axis."""
    return [Child(Region.of_boxes(half), state) for half in halves(boxes, center, axis, place, [slice(None)], 0)]
