"""The search within one box: halving and shrinking on the gains alone, until its points are worth sifting again."""

from typing import NamedTuple

from certiclust.bnb.bounds.assignment.proof.gains import (
    BASE,
    HIGH_WALL,
    LOW_WALL,
    MOMENT,
    PENDING,
    PENDING_AXIS,
    SHARED,
    SOURCE,
    SURPLUS,
    TAKEN,
    LocalPoints,
    Totals,
    change_of,
    narrow,
)
from certiclust.bnb.bounds.assignment.proof.shrinking import shrink_axis
from certiclust.bnb.geometry.simd import larger, load, singles, store, total
from certiclust.core.arrays import Floats
from certiclust.core.jit import inline

PASS_OVERHEAD = 22
"""The work around one pass, in tiles."""


class Tactics(NamedTuple):
    """The constants of the same names in `tuning`, which kernels must not freeze."""

    shrink_boldness: float
    shrink_from: float
    shrunk: float
    least_axis: float
    sift_again: float


@inline
def subdivide(
    local: LocalPoints, totals: Totals, parts: Floats, tactics: Tactics, offset_error: float, budget: int
) -> tuple[int, int]:
    """Search the first part, depth first. Return how many parts are left, each with its exact surplus, and the work.

    A part at position p of the stack reads its gains from a row up to p, and writes them to row p.
    """
    d, waiting, passes, cost = local.offsets.shape[0], 1, 0, totals.tiles + PASS_OVERHEAD
    first_size = _measure(local, parts[0], d)[0]
    while waiting:
        part = parts[waiting - 1]
        size, axis = _measure(local, part, d)
        if passes and (size < tactics.sift_again * first_size or passes * cost > budget or waiting == len(parts)):
            break
        alive, before = True, size / tactics.shrunk * 2
        while alive and size < tactics.shrunk * before and size < before:
            if not part[2, SURPLUS] * d > tactics.shrink_from * part[2, TAKEN] * size:  # A few halvings will do.
                break
            for i in range(d):
                if alive and (part[1, i] - part[0, i]) ** 2 * d > tactics.least_axis * size:
                    alive = shrink_axis(local, totals, part, waiting - 1, i, tactics.shrink_boldness, offset_error)
                    passes += 3
            before = size
            size, axis = _measure(local, part, d)
        waiting += (_halve(local, totals, parts, waiting - 1, axis) if alive else 0) - 1
        passes += 1
    return waiting, passes * cost


@inline
def _measure(local: LocalPoints, part: Floats, d: int) -> tuple[float, int]:
    """The squared diagonal, and the widest axis. An anchor on a wall doubles an axis's width."""
    size, widest, axis = 0.0, 0.0, 0
    for i in range(d):
        square = (part[1, i] - part[0, i]) ** 2
        size += square
        square *= 4.0 if part[0, i] <= local.axes[LOW_WALL, i] or part[1, i] >= local.axes[HIGH_WALL, i] else 1.0
        if square > widest:
            widest, axis = square, i
    return size, axis


@inline
def _halve(local: LocalPoints, totals: Totals, parts: Floats, top: int, axis: int) -> int:
    """Replace the top part by those of its halves that may hold more than enough, the higher last. Return how many."""
    part, fields = parts[top], parts[top][2]
    low, high = part[0, axis], part[1, axis]
    middle = 0.5 * (low + high)
    down_slope, down_constant = change_of(local, part, axis, low, middle)
    up_slope, up_constant = change_of(local, part, axis, middle, high)
    source, moved, pending = int(fields[SOURCE]), int(fields[PENDING_AXIS]), fields[PENDING]
    down_shared, up_shared = fields[SHARED] + down_constant, fields[SHARED] + up_constant
    down, up, other_down, other_up = singles(0.0), singles(0.0), singles(0.0), singles(0.0)
    for pair in range(0, totals.tiles, 2):
        for tile in range(pair, pair + 2):  # Two sums for each half hide the latency of the additions.
            gain = load(local.gains, (source, tile)) + pending * load(local.offsets, (moved, tile))
            store(local.gains, (top, tile), gain)
            offset, weights = load(local.offsets, (axis, tile)), load(local.weights, tile)
            down, other_down = other_down, down + weights * larger(gain + down_slope * offset + down_shared, 0.0)
            up, other_up = other_up, up + weights * larger(gain + up_slope * offset + up_shared, 0.0)
    fields[SOURCE], base, moment = top, fields[BASE] + totals.rounding, local.axes[MOMENT, axis]
    lower = base + down_slope * moment + down_constant * totals.members + total(down + other_down) * totals.sum_error
    upper = base + up_slope * moment + up_constant * totals.members + total(up + other_up) * totals.sum_error

    count = 2 - int(lower <= 0) - int(upper <= 0)
    for row in range(3 * (count == 2)):
        for i in range(part.shape[1]):
            parts[top + 1, row, i] = part[row, i]
    for rank in range(count):
        is_upper, half = (lower <= 0) if count == 1 else (upper > lower) == rank, parts[top + rank]
        narrow(local, totals, half, axis, middle if is_upper else low, high if is_upper else middle)
        half[2, SURPLUS] = upper if is_upper else lower
    return count
