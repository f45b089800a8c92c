"""The paper's branching: halve one side of one centre's box."""

import numpy as np

from certiclust.bnb.contract import Child, Region
from certiclust.core.arrays import Floats


def bisect(boxes: Floats, scores: Floats, state: object) -> list[Child] | None:
    """Cut the side with the highest score at its midpoint. None if no side is wide enough to have a midpoint.

    Any k centres can be numbered in order of their first coordinates, so the tree need only cover those that are.
    Each half is shrunk to that order, and dropped if nothing is left.
    """
    middles = boxes.mean(axis=1)
    can_cut = (boxes[:, 0] < middles) & (middles < boxes[:, 1])
    if not can_cut.any():
        return None
    center, axis = np.unravel_index(np.where(can_cut, scores, -np.inf).argmax(), scores.shape)
    children = []
    for corner in (1, 0):
        half = boxes.copy()
        half[center, corner, axis] = middles[center, axis]
        half[:, 0, 0] = np.maximum.accumulate(half[:, 0, 0])
        half[::-1, 1, 0] = np.minimum.accumulate(half[::-1, 1, 0])
        if (half[:, 0, 0] <= half[:, 1, 0]).all():
            children.append(Child(Region.of_boxes(half), state))
    return children
