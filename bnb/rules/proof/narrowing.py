"""Shrinking and halving a box on its shifted gains alone, with the multipliers left as they are.

Let y be the offset from the place c of `gains` along one axis. If a set's centroid has y between l and h, then its y²
is at most (l + h) y − l h. That is linear, so its value at each member may take the place of that axis's part of r² in
the gains. A new interval on one axis therefore changes all the gains by a multiple of one column.
"""

import math
from typing import NamedTuple

from certiclust.bnb.bounds.assignment.proof.shrinking import secant_limit
from certiclust.bnb.geometry.simd import Lanes, doubles, larger, load, store, total, where
from certiclust.bnb.rules.proof.gains import Items
from certiclust.core.arrays import EPSILON, Floats
from certiclust.core.jit import inline

_MOST_MULTIPLIER = 2.0**30
_LEAST_AXIS = 0.2  # An axis is left alone if its squared width is below this share of the mean.

SLOPE, CONSTANT, WIDTH, REACH = range(4)
"""An axis's linear term in the gains, its width when the box was opened, and that of the box with all the points."""


class OpenBox(NamedTuple):
    """What is known about the box in hand, besides its corners."""

    shifted: Floats
    center: Floats
    """The place c."""
    spans: Floats
    """A row for each axis, with the fields above."""
    error: float


@inline
def open_box(box: Floats, extent: Floats, opened: OpenBox) -> float:
    """Put c in the middle of the box, and return r²."""
    radius, center = 0.0, opened.center
    for i in range(len(center)):
        center[i], span = 0.5 * (box[0, i] + box[1, i]), opened.spans[i]
        span[SLOPE], span[CONSTANT] = 0.0, max(center[i] - box[0, i], box[1, i] - center[i]) ** 2
        span[WIDTH], span[REACH] = box[1, i] - box[0, i], max(extent[1, i], box[1, i]) - min(extent[0, i], box[0, i])
        radius += span[CONSTANT]
    return radius


@inline
def squared_radius(box: Floats, d: int) -> float:
    radius = 0.0
    for i in range(d):
        radius += 0.25 * (box[1, i] - box[0, i]) ** 2
    return radius


@inline
def _change(opened: OpenBox, axis: int, low: float, high: float) -> tuple[float, float]:
    """The slope and the constant by which a unit of weight gains if the axis gets this interval."""
    low, high = low - opened.center[axis], high - opened.center[axis]
    return low + high - opened.spans[axis, SLOPE], -low * high - opened.spans[axis, CONSTANT]


@inline
def _changed_gains(items: Items, opened: OpenBox, tile: int, axis: int, slope: float, constant: float) -> Lanes:
    offsets = load(items.coordinates, (tile, axis)) - opened.center[axis]
    return load(opened.shifted, tile) + load(items.weights, tile) * (slope * offsets + constant)


@inline
def _rounding(items: Items, opened: OpenBox, axis: int, base: float, slope: float) -> float:
    """Covers the rounding of a change by at most this slope, about a place in the box as it was opened."""
    return float(opened.error * (abs(base) + 4 * items.weight * slope * opened.spans[axis, REACH]))


@inline
def shrink(
    items: Items,
    opened: OpenBox,
    box: Floats,
    weight_range: Floats,
    base: float,
    enough: float,
    band: float,
    boldness: float,
) -> float:
    """Narrow a box to where a cluster's centroid can lie if `base` plus its shifted gains exceeds enough.

    Return the base for the new gains, or −∞ if there is no such place. `band` is about what a member gains for
    each unit of its weight.

    Valid because "the centroid is at most t along this axis" is one more row, Σ w (t − x) z ≥ 0. With a multiplier θ
    each cluster's bound is a line in t whose slope is θ times its weight. Their maximum is convex, and so below enough
    up to where any secant reaches that. The upper side is the mirror image.
    """
    shifted, d, raised = opened.shifted, len(opened.center), 1 + opened.error
    radius = squared_radius(box, d)
    moved, slope, constant = 0, 0.0, 0.0  # Each pass makes the change of the one before.
    for i in range(d):
        low, high, center = box[0, i], box[1, i], opened.center[i]
        if 0.25 * (high - low) ** 2 * d <= _LEAST_AXIS * radius:
            continue
        gained, taken, pull, spread = doubles(0.0), doubles(0.0), doubles(0.0), doubles(0.0)
        for tile in range(len(shifted)):
            weights, offset = load(items.weights, tile), load(items.coordinates, (tile, i)) - center
            gain = _changed_gains(items, opened, tile, moved, slope, constant)
            store(shifted, tile, gain)
            members = where(gain > 0.0, weights, 0.0)
            gained, taken, pull = gained + larger(gain, 0.0), taken + members, pull + members * offset
            spread += larger(weights - larger(gain, 0.0 - gain) * (1 / band), 0.0) * offset * offset
        surplus = base - enough + total(gained) * raised
        if surplus <= 0:
            return -math.inf
        theta = boldness * math.sqrt(2 * surplus * band / total(spread))  # The best if gains lie evenly.
        theta = theta if 0 <= theta < _MOST_MULTIPLIER else _MOST_MULTIPLIER
        middle = min(max(center + total(pull) / total(taken), low), high) if total(taken) > 0 else low
        at_low, below, above, at_high = doubles(0.0), doubles(0.0), doubles(0.0), doubles(0.0)
        for tile in range(len(shifted)):
            gain, push, x = load(shifted, tile), theta * load(items.weights, tile), load(items.coordinates, (tile, i))
            at_low += larger(gain + push * (low - x), 0.0)
            at_high += larger(gain + push * (x - high), 0.0)
            push = push * (middle - x)
            below, above = below + larger(gain + push, 0.0), above + larger(gain - push, 0.0)
        start = base - enough + _rounding(items, opened, i, base - enough, theta)
        slopes = theta * weight_range[0], theta * weight_range[1]
        floor = _limit((low, middle, high), start + total(at_low) * raised, start + total(below) * raised, slopes)
        top = -_limit((-high, -middle, -low), start + total(at_high) * raised, start + total(above) * raised, slopes)
        if floor > top:
            return -math.inf
        box[0, i], box[1, i], moved, (slope, constant) = floor, top, i, _change(opened, i, floor, top)
        opened.spans[i, SLOPE] += slope
        opened.spans[i, CONSTANT] += constant
        base += _rounding(items, opened, i, base, opened.spans[i, WIDTH])
    for tile in range(len(shifted)):
        store(shifted, tile, _changed_gains(items, opened, tile, moved, slope, constant))
    return base


@inline
def _limit(places: tuple[float, float, float], at_low: float, at_middle: float, slopes: tuple[float, float]) -> float:
    """How far up no cluster is worth enough. Each one's own bound is a line in t, with a slope between these two."""
    step = -at_middle / slopes[0] if at_middle >= 0 else -at_middle / slopes[1]
    by_slope = places[1] + step - 4 * EPSILON * (abs(places[1]) + abs(step))
    by_secant = secant_limit(places, at_low, at_middle)
    return by_slope if by_slope > by_secant else by_secant


@inline
def bound_halves(
    items: Items, opened: OpenBox, box: Floats, axis: int, middle: float, base: float
) -> tuple[float, float]:
    """`base` plus the positive shifted gains, for the parts of the box below and above the middle."""
    down_slope, down_constant = _change(opened, axis, box[0, axis], middle)
    up_slope, up_constant = _change(opened, axis, middle, box[1, axis])
    down, up = doubles(0.0), doubles(0.0)
    for tile in range(len(opened.shifted)):
        down += larger(_changed_gains(items, opened, tile, axis, down_slope, down_constant), 0.0)
        up += larger(_changed_gains(items, opened, tile, axis, up_slope, up_constant), 0.0)
    start = base + _rounding(items, opened, axis, base, opened.spans[axis, WIDTH])
    return start + total(down) * (1 + opened.error), start + total(up) * (1 + opened.error)
