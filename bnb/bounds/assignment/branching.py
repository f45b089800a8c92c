"""Splitting a region so that neither part can keep the fractional masses."""

import numpy as np

from certiclust.bnb.bounds.assignment import tuning
from certiclust.bnb.bounds.assignment.rounding import Masses
from certiclust.bnb.region import Region
from certiclust.core.arrays import Floats


def split_by_cube(region: Region, masses: Masses) -> list[Region] | None:
    """Regions that cover this one, none of which can keep these masses. None if no cube separates them."""
    cube = _fractional_cube(*masses)
    return None if cube is None else _pin_or_exclude(region, cube)


def _fractional_cube(places: Floats, masses: Floats, radii: Floats) -> Floats | None:
    """A wide cube whose mass is far from 0 and from 1, and far from its faces."""
    seeds = np.argsort(-masses)[: tuning.BRANCH_SITES]
    places, masses, radii = places[seeds], masses[seeds], radii[seeds]
    axes = np.argsort(-np.ptp(places, axis=0))[: tuning.BRANCH_AXES]
    apart = np.zeros((len(places), len(places)))
    for axis in axes:
        np.maximum(apart, np.abs(places[:, axis, None] - places[:, axis]), out=apart)
    apart /= radii[:, None]
    best, cube = 0.0, None
    for width in tuning.CUBE_WIDTHS:
        inside, around = (apart < 0.5 * width) @ masses, (apart < 1.5 * width) @ masses
        scores = np.minimum(inside, 1 - around) ** 3 * width * radii
        j = scores.argmax()
        if scores[j] > best and min(inside[j], 1 - around[j]) > tuning.LEAST_FRACTION:
            best, cube = scores[j], np.repeat([[-np.inf], [np.inf]], places.shape[1], axis=1)
            cube[:, axes] = places[j, axes] + width * radii[j] * np.array([[-1.0], [1.0]])
    return cube


def _pin_or_exclude(region: Region, cube: Floats) -> list[Region] | None:
    """Either no centre lies inside the cube, or some group has one in it. None if a child would equal its parent."""
    children = [Region(region.boxes, region.counts, np.concatenate([region.holes, cube[None]]))]
    for group, box in enumerate(region.boxes):
        pin = np.array([np.maximum(box[0], cube[0]), np.minimum(box[1], cube[1])])
        if (pin == box).all():
            return None
        if (pin[0] <= pin[1]).all():
            children.append(_regroup(region, group, np.array([box, pin]), 1))
    return children


def bisect(region: Region) -> list[Region]:
    """Halve the widest box, with a child for each division of its centres. This makes the search converge.

    A region that is too small to halve has no children.
    """
    widths = region.boxes[:, 1] - region.boxes[:, 0]
    group, axis = np.unravel_index(widths.argmax(), widths.shape)
    low, high = region.boxes[group, :, axis]
    if not low < 0.5 * (low + high) < high:
        return []
    halves = np.repeat(region.boxes[group, None], 2, axis=0)
    halves[0, 1, axis] = halves[1, 0, axis] = 0.5 * (low + high)
    return [_regroup(region, int(group), halves, count) for count in range(region.counts[group] + 1)]


def _regroup(region: Region, group: int, two_boxes: Floats, second_count: int) -> Region:
    """Deal a group's centres to two new groups."""
    boxes = np.concatenate([np.delete(region.boxes, group, axis=0), two_boxes])
    counts = np.append(np.delete(region.counts, group), [region.counts[group] - second_count, second_count])
    return Region(boxes[counts > 0], counts[counts > 0], region.holes)
