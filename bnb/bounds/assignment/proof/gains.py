"""The anchor bound of `boxes`, kept up to date in single precision while one axis of a box changes at a time.

With the anchor p and the greatest distance R along each axis, a point's gain is u − ‖x‖² + Σ (2 p x − p² + R²): one
linear function for each axis. So a new interval on one axis changes all the gains by a multiple of one column, and a
box costs the same in any number of dimensions.

Lengths are relative to the centre of the first box, and are divided by a power of two that brings them all below 1.
So are the weights. No gain or term of one then exceeds a size that `localize` sums over the points, and each pass
adds a multiple of that size to the bound, for its rounding.
"""

import math
from typing import NamedTuple

from certiclust.bnb.bounds.assignment.proof.boxes import HEIGHT, WEIGHT, Points
from certiclust.bnb.geometry.simd import WIDTH, doubles, larger, largest, load, singles, store, total
from certiclust.core.arrays import Floats, Singles
from certiclust.core.jit import inline

UNIT_ROUNDOFF = 2.0**-24
UNDERFLOW = 2.0**-120
"""More than all the operations of a pass can lose on one point, where numbers are too small for a relative error."""


class LocalPoints(NamedTuple):
    """The undecided points of a box, and what the search of that box keeps about them."""

    offsets: Singles
    """Shape (d, tiles, WIDTH)."""
    weights: Singles
    gains: Singles
    """Shape (depth, tiles, WIDTH), without the terms that all points share."""
    axes: Floats
    """Shape (4, d), with the rows below."""


MOMENT, SPREAD, LOW_WALL, HIGH_WALL = range(4)
"""Σ w x over the members throughout, the root of Σ w x² over the undecided, and the walls."""


class Totals(NamedTuple):
    tiles: int
    length: float
    """The unit of the local lengths."""
    cost: float
    """The unit of the local gains."""
    members: float
    undecided: float
    """The weight of each."""
    stake: float
    """Σ w |gain| over the undecided."""
    rounding: float
    """A bound on what one pass, or one change of the gains, can lose."""
    sum_error: float
    """A computed sum of terms that are not negative is raised by this factor."""


# A part of the box is a table with a row for each corner, and a third with these fields.
SURPLUS = 0  # By how much its bound exceeds what is enough. Exact after halving, and an estimate otherwise.
BASE = 1  # The members' share of the bound, with all allowances, less what is enough.
SHARED = 2  # The terms of a gain that all points share.
SOURCE, PENDING_AXIS, PENDING = 3, 4, 5  # Its gains are that row of `gains`, plus a multiple of that column.
TAKEN = 6  # About the weight of the set that attains the bound.
FIELDS = 7


@inline
def axis_terms(local: LocalPoints, axis: int, low: float, high: float) -> tuple[float, float]:
    """2 p and R² − p², for the anchor of `place_anchor` in this interval."""
    if low <= local.axes[LOW_WALL, axis]:
        return 2 * low, high * (high - 2 * low)
    if high >= local.axes[HIGH_WALL, axis]:
        return 2 * high, low * (low - 2 * high)
    return low + high, -low * high


@inline
def change_of(local: LocalPoints, part: Floats, axis: int, low: float, high: float) -> tuple[float, float]:
    """The slope and the constant by which gains change if the part gets this interval."""
    old, new = axis_terms(local, axis, part[0, axis], part[1, axis]), axis_terms(local, axis, low, high)
    return new[0] - old[0], new[1] - old[1]


@inline
def narrow(local: LocalPoints, totals: Totals, part: Floats, axis: int, low: float, high: float) -> None:
    """Give a part, whose gains are up to date, a new interval. The next pass over it changes the gains."""
    slope, constant = change_of(local, part, axis, low, high)
    part[0, axis], part[1, axis], part[2, PENDING_AXIS], part[2, PENDING] = low, high, axis, slope
    part[2, SHARED] += constant
    part[2, BASE] += slope * local.axes[MOMENT, axis] + constant * totals.members + totals.rounding


@inline
def localize(
    points: Points,
    first: int,
    last: int,
    members: Floats,
    center: Floats,
    box: Floats,
    walls: Floats,
    enough: float,
    local: LocalPoints,
    part: Floats,
) -> Totals:
    """Copy the undecided points, and make the whole box the first part. It may not span from wall to wall."""
    d, count, price, weight, reach = len(center), last - first, doubles(0.0), doubles(0.0), 0.0
    for tile in range(first, last):
        price, weight = larger(price, load(points.prices, tile)), weight + load(points.weights, tile)
    for i in range(d):
        reach += (box[1, i] - box[0, i]) ** 2
    length = _power_of_two(math.sqrt(largest(price)) + math.sqrt(reach))  # An undecided point is within its price.
    mass = _power_of_two(total(weight) + members[WEIGHT])
    shrink, cost, folded = 1 / length, mass * length * length, members[WEIGHT] / mass

    height, shared, widths, folded_size = members[HEIGHT] / cost, 0.0, 0.0, abs(members[HEIGHT] / cost)
    for i in range(d):
        for side in range(2):
            part[side, i] = (box[side, i] - center[i]) * shrink
            local.axes[LOW_WALL + side, i] = (walls[side, i] - center[i]) * shrink
        local.axes[MOMENT, i] = members[i] / mass * shrink
        slope, constant = axis_terms(local, i, part[0, i], part[1, i])
        height, shared = height + slope * local.axes[MOMENT, i] + constant * folded, shared + constant
        local.axes[SPREAD, i], widths = slope, widths + (part[1, i] - part[0, i]) ** 2
        folded_size += 2 * (part[1, i] - part[0, i]) * abs(local.axes[MOMENT, i])

    size, stake = doubles(0.0), doubles(0.0)
    for tile in range(count):
        weights, gain = load(points.weights, first + tile) / mass, load(points.prices, first + tile) * shrink * shrink
        for i in range(d):
            offset = (load(points.coordinates, (first + tile, i)) - center[i]) * shrink
            store(local.offsets, (i, tile), offset)
            gain += offset * (local.axes[SPREAD, i] - offset)
        store(local.gains, (0, tile), gain)
        store(local.weights, tile, weights)
        size += weights * larger(gain, 0.0 - gain)
        stake += weights * larger(gain + shared, 0.0 - gain - shared)
    tiles = count + count % 2  # Passes take two tiles at a time.
    for tile in range(count, tiles):
        store(local.gains, (0, tile), 0.0)
        store(local.weights, tile, 0.0)
        for i in range(d):
            store(local.offsets, (i, tile), 0.0)

    undecided, sum_error = total(weight) / mass, math.exp(2 * UNIT_ROUNDOFF * (tiles + 8))
    sizes = total(size) + 2 * widths * undecided
    for i in range(d):
        squares = singles(0.0)
        for tile in range(tiles):
            squares += load(local.weights, tile) * load(local.offsets, (i, tile)) * load(local.offsets, (i, tile))
        local.axes[SPREAD, i] = math.sqrt(total(squares) * sum_error + UNDERFLOW * WIDTH * tiles)
        # A slope changes by at most twice the width, and by Cauchy and Schwarz this bounds Σ w |x|.
        sizes += 2 * (part[1, i] - part[0, i]) * local.axes[SPREAD, i] * math.sqrt(undecided)
    sizes += 2.0**-28 * (folded_size + 2 * widths * folded + abs(enough / cost))  # These are summed as doubles.
    rounding = 4 * UNIT_ROUNDOFF * sizes + UNDERFLOW * WIDTH * tiles
    part[2, BASE], part[2, SHARED] = height - enough / cost + 2 * rounding, shared
    part[2, SOURCE] = part[2, PENDING_AXIS] = part[2, PENDING] = 0
    return Totals(tiles, length, cost, folded, undecided, total(stake), rounding, sum_error)


@inline
def _power_of_two(value: float) -> float:
    """The least that is above the value."""
    return math.ldexp(1.0, math.frexp(value)[1])
