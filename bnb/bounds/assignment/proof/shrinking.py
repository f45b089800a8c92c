"""Cutting a box down to where the highest point of rho can lie. See `boxes` and `gains` for the terms.

This is what makes ten or twenty axes affordable: the narrow ones shrink without ever being split.
"""

import math

from certiclust.bnb.bounds.assignment.proof.gains import (
    BASE,
    HIGH_WALL,
    LOW_WALL,
    MOMENT,
    PENDING,
    PENDING_AXIS,
    SHARED,
    SOURCE,
    SPREAD,
    SURPLUS,
    TAKEN,
    UNDERFLOW,
    UNIT_ROUNDOFF,
    LocalPoints,
    Totals,
    narrow,
)
from certiclust.bnb.geometry.simd import WIDTH, larger, load, singles, store, total, where
from certiclust.core.arrays import EPSILON, Floats
from certiclust.core.jit import inline

_MOST_MULTIPLIER = 2.0**30  # Far from overflow, since lengths are below 1.


@inline
def shrink_axis(
    local: LocalPoints, totals: Totals, part: Floats, row: int, axis: int, boldness: float, offset_error: float
) -> bool:
    """Narrow a part to where μ* can lie if rho(μ*) is more than enough. False if nowhere. Its gains go to `row`.

    Valid because the members S at such a μ* have gains that sum to more than enough. If their centroid is at most t
    along the axis, adding λ (t − x) to each gain, for any λ ≥ 0, cannot lower that sum. So it lies beyond every t with

        f(t) = Σ_members w (gain + λ (t − x)) + Σ_undecided w · max(0, gain + λ (t − x)) − enough < 0.

    As f is convex, it is negative up to the zero of any secant. The upper side is the mirror image. `offset_error`
    bounds the error in a member's offset.
    """
    fields, low, high, moment = part[2], part[0, axis], part[1, axis], local.axes[MOMENT, axis]
    source, moved, pending, shared = int(fields[SOURCE]), int(fields[PENDING_AXIS]), fields[PENDING], fields[SHARED]
    weight, gained, pull = singles(0.0), singles(0.0), singles(0.0)
    for tile in range(totals.tiles):
        gain = load(local.gains, (source, tile)) + pending * load(local.offsets, (moved, tile))
        store(local.gains, (row, tile), gain)
        taken = where(gain + shared > 0.0, load(local.weights, tile), 0.0)
        weight, gained = weight + taken, gained + taken * (gain + shared)
        pull += taken * load(local.offsets, (axis, tile))
    fields[SOURCE], fields[PENDING] = row, 0.0
    fields[SURPLUS], fields[TAKEN] = fields[BASE] + total(gained) * totals.sum_error, totals.members + total(weight)
    if fields[SURPLUS] <= 0:
        return False

    # The best λ if the gains are spread evenly, and independently of the axis.
    multiplier = math.sqrt(totals.stake * fields[SURPLUS] / totals.undecided) / (boldness * local.axes[SPREAD, axis])
    multiplier = multiplier if 0 <= multiplier < _MOST_MULTIPLIER else _MOST_MULTIPLIER
    middle = min(max((moment + total(pull)) / fields[TAKEN], low), high) if fields[TAKEN] > 0 else low
    to_low, to_middle, to_high = multiplier * low, multiplier * middle, multiplier * high
    at_low, below, above, at_high = singles(0.0), singles(0.0), singles(0.0), singles(0.0)
    for tile in range(totals.tiles):
        gain, weights = load(local.gains, (row, tile)), load(local.weights, tile)
        offset = load(local.offsets, (axis, tile))
        down, up = gain - multiplier * offset, gain + multiplier * offset
        at_low += weights * larger(down + (shared + to_low), 0.0)
        below += weights * larger(down + (shared + to_middle), 0.0)
        above += weights * larger(up + (shared - to_middle), 0.0)
        at_high += weights * larger(up + (shared - to_high), 0.0)
    reach = max(-low, high)
    size = local.axes[SPREAD, axis] * math.sqrt(totals.undecided) + reach * totals.undecided
    error = 8 * UNIT_ROUNDOFF * size + UNDERFLOW * WIDTH * totals.tiles + 8 * EPSILON * abs(moment)
    base = fields[BASE] + multiplier * (error + totals.members * (offset_error + 8 * EPSILON * reach))
    down_base, up_base, raised = base - multiplier * moment, base + multiplier * moment, totals.sum_error
    floor = secant_limit(
        (low, middle, high),
        down_base + to_low * totals.members + total(at_low) * raised,
        down_base + to_middle * totals.members + total(below) * raised,
    )
    ceiling = -secant_limit(
        (-high, -middle, -low),
        up_base - to_high * totals.members + total(at_high) * raised,
        up_base - to_middle * totals.members + total(above) * raised,
    )
    if (floor > high and high < local.axes[HIGH_WALL, axis]) or (ceiling < low and low > local.axes[LOW_WALL, axis]):
        return False
    narrow(local, totals, part, axis, min(floor, high), max(ceiling, low))
    return bool(part[0, axis] <= part[1, axis])


@inline
def secant_limit(places: tuple[float, float, float], at_low: float, at_middle: float) -> float:
    """How far up from the first place a convex, rising f is known to be negative. Infinite if past the last."""
    low, middle, high = places
    if not at_low < 0:
        return low
    if at_middle < 0:
        return math.inf if middle == high else middle
    return max(low, low + (middle - low) * at_low / (at_low - at_middle) - 4 * EPSILON * max(abs(low), abs(middle)))
