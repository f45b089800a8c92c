"""The two ways to split a region. Each keeps every clustering in some child, whatever it is told."""

from dataclasses import replace

import numpy as np

from certiclust.bnb.contract import Region
from certiclust.core.arrays import Floats


def pin_or_exclude(region: Region, cube: Floats) -> list[Region] | None:
    """Either no centre lies inside the cube, or some group has one in it. None if a child would equal its parent."""
    children = [replace(region, holes=np.concatenate([region.holes, cube[None]]))]
    for group, box in enumerate(region.boxes):
        pin = np.array([np.maximum(box[0], cube[0]), np.minimum(box[1], cube[1])])
        if (pin == box).all():
            return None
        if (pin[0] <= pin[1]).all():
            children.append(regroup(region, group, np.array([box, pin]), 1))
    return children


def bisect(region: Region) -> list[Region]:
    """Halve the widest box, with a child for each division of its centres. This makes the search converge.

    A region that is too small to halve has no children.
    """
    widths = region.boxes[:, 1] - region.boxes[:, 0]
    group, axis = np.unravel_index(widths.argmax(), widths.shape)
    return bisect_at(region, int(group), int(axis), 0.5 * region.boxes[group, :, axis].sum())


def bisect_at(region: Region, group: int, axis: int, cut: float) -> list[Region]:
    """Cut one group's box in two. There are no children unless the cut lies inside it."""
    if not region.boxes[group, 0, axis] < cut < region.boxes[group, 1, axis]:
        return []
    halves = np.repeat(region.boxes[group, None], 2, axis=0)
    halves[0, 1, axis] = halves[1, 0, axis] = cut
    return [regroup(region, group, halves, count) for count in range(region.counts[group] + 1)]


def regroup(region: Region, group: int, two_boxes: Floats, second_count: int) -> Region:
    """Deal a group's centres to two new groups."""
    boxes = np.concatenate([np.delete(region.boxes, group, axis=0), two_boxes])
    counts = np.append(np.delete(region.counts, group), [region.counts[group] - second_count, second_count])
    types = None if region.types is None else np.append(np.delete(region.types, group), [region.types[group]] * 2)
    kept = counts > 0
    return replace(region, boxes=boxes[kept], counts=counts[kept], types=None if types is None else types[kept])
