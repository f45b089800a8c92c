"""Cutting a box down to where the highest point of rho can lie. See `boxes` for the terms.

This is what makes ten or twenty axes affordable: the narrow ones shrink without ever being split.
"""

import math

from certiclust.bnb.bounds.assignment.proof.boxes import WEIGHT, Points
from certiclust.bnb.geometry.simd import doubles, larger, largest, load, smaller, total
from certiclust.core.arrays import EPSILON, Floats
from certiclust.core.jit import inline


@inline
def shrink(
    points: Points,
    first: int,
    last: int,
    gains: Floats,
    members: Floats,
    taken: Floats,
    center: Floats,
    walls: Floats,
    surplus: float,
    offset_error: float,
    factor: float,
    relative_error: float,
    box: Floats,
) -> bool:
    """Shrink the box to where μ* can lie if rho(μ*) is within `surplus` of the anchor bound. False if nowhere.

    Valid because the members at such a μ* differ from the set `taken`, which attains the anchor bound, only by points
    whose gains z sum to at most the surplus in size. So for any θ ≥ 0, their Σ w (x − t) along an axis is at least

        f(t) = Σ_members w (x − t) + Σ_undecided w · (min(x − t − θ z, 0) + θ · max(z, 0)) − θ · surplus,

    and their centroid lies beyond every t with f(t) > 0. As f is concave, it is positive up to the zero of any secant.
    The upper side is the mirror image. With no anchor, the surplus is infinite and θ is 0. `offset_error` bounds the
    error in a member's offset.
    """
    weight, gained, stake = doubles(0.0), doubles(0.0), doubles(0.0)
    for tile in range(first, last):
        weights, gain = load(points.weights, tile), load(gains, tile)
        weight += weights
        gained += weights * larger(gain, 0.0)
        stake += weights * larger(gain, 0.0 - gain)
    credit, boldness = 0.0, 0.0
    if 0 < total(stake) * surplus < math.inf:
        credit = total(gained) - surplus - 4 * relative_error * (total(stake) + surplus)
        # With the spread of an axis this gives the best θ for gains that are even and independent of the axis.
        boldness = abs(factor) * math.sqrt(total(weight) / (total(stake) * surplus))

    for i in range(len(center)):
        low, high = box[0, i], box[1, i]
        spread, least, most = _extent(points, first, last, i, center[i])
        theta = boldness * spread
        middle = min(max(center[i] + taken[i] / taken[WEIGHT], low), high) if taken[WEIGHT] > 0 else low
        from_low, up_to_middle, down_to_middle, from_high = doubles(0.0), doubles(0.0), doubles(0.0), doubles(0.0)
        for tile in range(first, last):
            x, weights = load(points.coordinates, (tile, i)), load(points.weights, tile)
            penalty = theta * load(gains, tile)
            from_low += weights * smaller(x - low - penalty, 0.0)
            up_to_middle += weights * smaller(x - middle - penalty, 0.0)
            down_to_middle += weights * smaller(middle - x - penalty, 0.0)
            from_high += weights * smaller(high - x - penalty, 0.0)
        base = theta * credit - (members[WEIGHT] + total(weight)) * (offset_error + relative_error * (high - low))
        at_middle = members[i] + members[WEIGHT] * (center[i] - middle)
        at_low, at_high = at_middle + members[WEIGHT] * (middle - low), at_middle - members[WEIGHT] * (high - middle)
        floor = _limit(low, middle, high, base + at_low + total(from_low), base + at_middle + total(up_to_middle))
        ceiling = -_limit(
            -high, -middle, -low, base - at_high + total(from_high), base - at_middle + total(down_to_middle)
        )
        if members[WEIGHT] == 0:  # This one is exact, so it also works where coordinates are too coarse for the rest.
            floor, ceiling = max(floor, least), min(ceiling, most)
        if (floor > high and high < walls[1, i]) or (ceiling < low and low > walls[0, i]):
            return False
        box[0, i], box[1, i] = min(floor, high), max(ceiling, low)
        if box[0, i] > box[1, i]:
            return False
    return True


@inline
def _extent(points: Points, first: int, last: int, axis: int, center: float) -> tuple[float, float, float]:
    """Along one axis: the root of Σ w (x − center)², the least x and the greatest."""
    spread, least, most = doubles(0.0), doubles(math.inf), doubles(-math.inf)
    for tile in range(first, last):
        x = load(points.coordinates, (tile, axis))
        spread += load(points.weights, tile) * (x - center) * (x - center)
        least, most = smaller(least, x), larger(most, x)
    return math.sqrt(total(spread)), -largest(0.0 - least), largest(most)


@inline
def _limit(low: float, middle: float, high: float, at_low: float, at_middle: float) -> float:
    """How far up from `low` a concave, falling f is known to be positive. Infinite if that is past `high`."""
    if not at_low > 0:
        return low
    if at_middle > 0:
        return math.inf if middle == high else middle
    return max(low, low + (middle - low) * at_low / (at_low - at_middle) - 4 * EPSILON * max(abs(low), abs(middle)))
