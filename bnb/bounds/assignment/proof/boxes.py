"""Upper bounds on rho over one box.

Write rho(μ) = Σ w · max(0, u − ‖x − μ‖²), and call the points with u > ‖x − μ‖² the members at μ. The search looks
for one highest point μ* of rho in a group's region. Moving towards the centroid m of its members would raise rho, so
along each axis μ* is m, unless a wall is in the way. A box may be dropped as soon as it cannot hold that point.

`relative_error` exceeds the rounding of any sum here. Differences are taken before squares, and sums are kept
relative to the box's centre, so errors scale with the prices and the box and not with the data's extent.
"""

import math
from typing import NamedTuple

from certiclust.bnb.geometry.box_tree import squared_distances
from certiclust.bnb.geometry.simd import (
    WIDTH,
    Lanes,
    bits,
    doubles,
    first_lane,
    larger,
    largest,
    load,
    smaller,
    store,
    total,
    where,
)
from certiclust.core.arrays import Floats, Ints
from certiclust.core.jit import inline


class Points(NamedTuple):
    """Priced points in tiles."""

    coordinates: Floats
    weights: Floats
    prices: Floats


# The moments of a set of points about a centre c: Σ w (x − c) for each axis, then Σ w, then Σ w (u − ‖x − c‖²).
WEIGHT, HEIGHT = -2, -1


@inline
def recenter(moments: Floats, old: Floats, new: Floats) -> None:
    for i in range(len(old)):
        shift = new[i] - old[i]
        moments[HEIGHT] += shift * (2 * moments[i] - moments[WEIGHT] * shift)
        moments[i] -= moments[WEIGHT] * shift


@inline
def _distance_range(coordinates: Floats, tile: int, box: Floats) -> tuple[Lanes, Lanes]:
    """The least and the greatest squared distance from each point to the box."""
    near, far = doubles(0.0), doubles(0.0)
    for i in range(box.shape[1]):
        x = load(coordinates, (tile, i))
        below, above = box[0, i] - x, x - box[1, i]
        outside, across = larger(larger(below, above), 0.0), smaller(below, above)
        near, far = near + outside * outside, far + across * across
    return near, far


@inline
def _add_moments(sums: Floats, points: Points, tile: int, weights: Lanes, prices: Lanes, center: Floats) -> None:
    d = len(center)
    for i in range(d):
        offset = load(points.coordinates, (tile, i)) - center[i]
        store(sums, i, load(sums, i) + weights * offset)
        prices -= offset * offset
    store(sums, d, load(sums, d) + weights)
    store(sums, d + 1, load(sums, d + 1) + weights * prices)


@inline
def _collect(sums: Floats, base: Floats, moments: Floats) -> None:
    """Set `moments` to `base` plus the sums over the lanes, and clear those."""
    for i in range(len(moments)):
        moments[i] = base[i] + total(load(sums, i))
        store(sums, i, 0.0)


@inline
def sift(
    source: Points,
    chosen: Ints,
    box: Floats,
    center: Floats,
    relative_error: float,
    members: Floats,
    relaxed: Floats,
    target: Points,
    start: int,
    sums: Floats,
) -> int:
    """Sort the chosen tiles' points by whether they are members everywhere in the box, nowhere, or undecided.

    The first are added to the moments `members`. The undecided are copied to `target` from tile `start` on, and the
    tile after the last is returned, or -1 if they did not fit. `relaxed` gets the moments for `chord_bound`.
    """
    end, room, d = start * WIDTH, (len(target.weights) - 1) * WIDTH, len(center)
    sure, unsure = sums[: d + 2], sums[d + 2 :]
    for tile in chosen:
        near, far = _distance_range(source.coordinates, tile, box)
        near, far = near * (1 - relative_error), far * (1 + relative_error)
        prices, weights = load(source.prices, tile), load(source.weights, tile)
        inside = bits(far < prices)
        undecided = bits(near < prices) & ~inside & bits(weights > 0.0)
        if inside:
            _add_moments(sure, source, tile, where(far < prices, weights, 0.0), prices, center)
        if undecided:
            share = where(near < prices, where(far < prices, 0.0, weights * (prices - near) / (far - near)), 0.0)
            _add_moments(unsure, source, tile, share, far, center)
        while undecided and end < room:
            lane = first_lane(undecided)
            undecided &= undecided - 1
            for i in range(d):
                target.coordinates[end >> 3, i, end & 7] = source.coordinates[tile, i, lane]
            target.weights[end >> 3, end & 7] = source.weights[tile, lane]
            target.prices[end >> 3, end & 7] = source.prices[tile, lane]
            end += 1
    _collect(sure, members, members)
    _collect(unsure, members, relaxed)
    if end >= room:
        return -1
    while end & 7:
        for i in range(d):
            target.coordinates[end >> 3, i, end & 7] = target.coordinates[end >> 3, i, 0]
        target.weights[end >> 3, end & 7] = target.prices[end >> 3, end & 7] = 0.0
        end += 1
    return end >> 3


@inline
def peak(moments: Floats, center: Floats, limits: Floats, place: Floats) -> float:
    """The greatest Σ w (u − ‖x − μ‖²) of a set over μ within the limits. `place` gets that μ."""
    height = moments[HEIGHT]
    for i in range(len(center)):
        mean = moments[i] / moments[WEIGHT] if moments[WEIGHT] > 0 else 0.0
        offset = min(max(mean, limits[0, i] - center[i]), limits[1, i] - center[i])
        height += offset * (2 * moments[i] - moments[WEIGHT] * offset)
        place[i] = center[i] + offset
    return float(height)


@inline
def chord_bound(relaxed: Floats, center: Floats, box: Floats, place: Floats) -> float:
    """A bound on rho at every point of the box.

    Valid because an undecided point's squared distance stays between `near` and `far`, where the convex
    max(0, u − distance) lies below its chord, (u − near) / (far − near) · (far − distance). The sum of the chords and
    the members' own terms is one concave quadratic, whose peak over the box is exact.
    """
    return peak(relaxed, center, box, place)


@inline
def squared_radius(box: Floats, anchor: Floats, relative_error: float) -> float:
    """The greatest squared distance from the anchor to the box, rounded up."""
    radius = 0.0
    for i in range(len(anchor)):
        radius += max(anchor[i] - box[0, i], box[1, i] - anchor[i]) ** 2
    return radius * (1 + relative_error)


@inline
def anchor_bound(
    points: Points,
    first: int,
    last: int,
    members: Floats,
    center: Floats,
    box: Floats,
    anchor: Floats,
    relative_error: float,
    taken: Floats,
    sums: Floats,
) -> float:
    """A bound on rho(μ*) if μ* lies in the box. `taken` gets the moments of the set that attains it.

    For any anchor p, the members S at μ*, with weight W and centroid m, satisfy

        rho(μ*) = Σ_S w (u − ‖x − p‖² + ‖μ* − p‖²) + 2 W (m − μ*) · (μ* − p).

    The last term is zero along axes where μ* is not on a wall, and not positive where the anchor is on or behind
    that wall, as `place_anchor` ensures. Replacing ‖μ* − p‖ by its greatest value in the box and taking each undecided
    point only if its term, its gain, is then positive can only raise the sum.
    """
    radius, lost = squared_radius(box, anchor, relative_error), 0.0
    for tile in range(first, last):
        prices = load(points.prices, tile)
        gain = prices + radius - squared_distances(points.coordinates, tile, anchor)
        _add_moments(sums, points, tile, where(gain > 0.0, load(points.weights, tile), 0.0), prices, center)
    _collect(sums, members, taken)
    for i in range(len(center)):
        shift = anchor[i] - center[i]
        lost += shift * (taken[WEIGHT] * shift - 2 * taken[i])
        radius += 4 * relative_error * max(shift * shift, (box[1, i] - center[i]) ** 2, (box[0, i] - center[i]) ** 2)
    return float(taken[HEIGHT] - lost + taken[WEIGHT] * radius)


@inline
def find_walls(box: Floats, own: Floats, holes: Floats, walls: Floats) -> None:
    """The faces that can stop a point of this box from moving along an axis: its group's own, and those of holes.

    The box lies outside every hole. Holes are open, so one is in the way only if it touches the box along that axis
    and no other axis parts the two.
    """
    for side in range(2):
        for i in range(box.shape[1]):
            walls[side, i] = own[side, i]
    for hole in holes:
        parting, axis = 0, 0
        for i in range(box.shape[1]):
            if box[0, i] >= hole[1, i] or box[1, i] <= hole[0, i]:
                parting, axis = parting + 1, i
        if parting == 1 and box[0, axis] == hole[1, axis]:
            walls[0, axis] = box[0, axis]
        if parting == 1 and box[1, axis] == hole[0, axis]:
            walls[1, axis] = box[1, axis]


@inline
def place_anchor(box: Floats, center: Floats, walls: Floats, anchor: Floats) -> bool:
    """Put the anchor at the centre of the box, but on each wall that the box touches.

    Return False if the box spans from wall to wall, where no anchor is valid.
    """
    valid = True
    for i in range(len(anchor)):
        on_low, on_high = box[0, i] <= walls[0, i], box[1, i] >= walls[1, i]
        anchor[i] = box[0, i] if on_low else box[1, i] if on_high else center[i]
        valid &= not (on_low and on_high and box[0, i] < box[1, i])
    return valid


@inline
def clip_to_points(points: Points, first: int, last: int, walls: Floats, box: Floats) -> bool:
    """With no members throughout, cut a box to the extent of the undecided. False if μ* cannot lie in it.

    Valid because their centroid lies within that extent. It is exact, so it works where coordinates are too coarse
    for any other argument.
    """
    for i in range(box.shape[1]):
        least, most = doubles(math.inf), doubles(-math.inf)
        for tile in range(first, last):
            x = load(points.coordinates, (tile, i))
            least, most = smaller(least, x), larger(most, x)
        floor, ceiling, low, high = -largest(0.0 - least), largest(most), box[0, i], box[1, i]
        if first == last or (floor > high and high < walls[1, i]) or (ceiling < low and low > walls[0, i]):
            return False
        box[0, i], box[1, i] = min(max(floor, low), high), max(min(ceiling, high), low)
    return True
