"""What the two searches of boxes share: holes, halving, and cutting off ends. `pricing.py` defines the gains.

Rounding. Every bound is a sum whose terms, multiplied out, total in size at most 9 Σ w (|u| + far²), where far is a
point's greatest distance from the box in which it was last sifted. `SIZE` holds that sum. No term passes through more
roundings, of ε/2 each, than `relative_error` counts.
"""

import math
from typing import NamedTuple

import numpy as np

from certiclust.certificate.file import UNDERFLOW
from certiclust.core.arrays import EPSILON, Floats
from certiclust.core.jit import inline, kernel

# A box is a table with these rows. Points that count throughout the box are folded into sums about CORNER.
LOW, HIGH, CORNER, MOMENT, FACTS = range(5)
# FACTS holds the number of undecided points, which come first in the arrays; Σ w and Σ w (u − ‖x − corner‖²) over the
# folded; their part of SIZE; the squared diagonal at the last sifting; and the number of siftings.
UNDECIDED, WEIGHT, HEIGHT, FOLDED_SIZE, SIZE, SIFTED_AT, SIFTINGS = range(7)

_MOST_BOXES = 4096
MOST_UPDATES = 100  # Then the gains are computed afresh, so that their rounding errors cannot pile up.
VISITS_PER_CALL = 50_000_000
FAILED = -1


class Points(NamedTuple):
    x: Floats
    """Shape (d, n)."""
    w: Floats
    u: Floats
    gains: Floats
    gains_box: Floats
    """The box that the gains belong to."""
    distances: Floats
    """Shape (3, n): room for `_sift`."""


def empty_stack(d: int) -> Floats:
    return np.empty((min(_MOST_BOXES, 64 + 2**24 // d), FACTS + 1, max(d, SIFTINGS + 1)))


@inline
def cut(stack: Floats, top: int, axis: int, place: float) -> None:
    """Keep the part of the top box below the place, and put the other part on top of it."""
    for row in range(stack.shape[1]):
        for i in range(stack.shape[2]):
            stack[top + 1, row, i] = stack[top, row, i]
    stack[top, HIGH, axis] = stack[top + 1, LOW, axis] = place


@inline
def relative_error(points: Points, box: Floats) -> float:
    d, n = points.x.shape
    return float(5 * EPSILON * (n + (d + 4) * (box[FACTS, SIFTINGS] + 4) + MOST_UPDATES))


@inline
def face_of_hole(box: Floats, holes: Floats) -> tuple[int, float, bool]:
    """The axis (or −1) and place of a hole's face that cuts through the box, and whether a hole covers the box."""
    axis, place = -1, 0.0
    for hole in range(len(holes) - 1, -1, -1):
        overlaps, own_axis, own_place = True, -1, 0.0
        for i in range(holes.shape[2]):
            overlaps &= box[LOW, i] < holes[hole, 1, i] and holes[hole, 0, i] < box[HIGH, i]
            for side in range(2):
                if own_axis < 0 and box[LOW, i] < holes[hole, side, i] < box[HIGH, i]:
                    own_axis, own_place = i, holes[hole, side, i]
        if overlaps and own_axis < 0:
            return -1, 0.0, True
        if overlaps:
            axis, place = own_axis, own_place
    return axis, place, False


@inline
def extent(box: Floats, d: int) -> tuple[float, int]:
    """The squared diagonal and the widest axis (or −1), of those axes that floating point can still halve."""
    diagonal, greatest, widest = 0.0, 0.0, -1
    for i in range(d):
        if box[LOW, i] < 0.5 * (box[LOW, i] + box[HIGH, i]) < box[HIGH, i]:
            square = (box[HIGH, i] - box[LOW, i]) ** 2
            diagonal += square
            if square > greatest:
                greatest, widest = square, i
    return diagonal, widest


@inline
def squared_radius(box: Floats, d: int) -> float:
    total = 0.0
    for i in range(d):
        total += (box[HIGH, i] - box[LOW, i]) ** 2 / 4
    return total


@inline
def folded_gains(box: Floats, d: int) -> float:
    total = box[FACTS, HEIGHT]
    for i in range(d):
        low, high = box[LOW, i] - box[CORNER, i], box[HIGH, i] - box[CORNER, i]
        total += (low + high) * box[MOMENT, i] - low * high * box[FACTS, WEIGHT]
    return float(total)


@inline
def update_gains(points: Points, box: Floats) -> tuple[float, float, int]:
    """Move the gains to this box. Return Σ w · gain and Σ w over those that are positive, and the passes made."""
    old, count, last = points.gains_box, int(box[FACTS, UNDECIDED]), len(points.x) - 1
    gained, taken, moves = 0.0, 0.0, 0
    for i in range(last + 1):
        if old[LOW, i] != box[LOW, i] or old[HIGH, i] != box[HIGH, i] or (i == last and moves == 0):
            before, after = (old[LOW, i], old[HIGH, i]), (box[LOW, i], box[HIGH, i])
            gained, taken = _move_gains(points.x[i], points.w, points.gains, count, before, after)
            old[LOW, i], old[HIGH, i] = after
            moves += 1
    return gained, taken, moves


@kernel
def _move_gains(
    x: Floats, w: Floats, gains: Floats, count: int, old: tuple[float, float], new: tuple[float, float]
) -> tuple[float, float]:
    gained = taken = 0.0
    for s in range(count):
        gain = gains[s] + (x[s] - old[0]) * (x[s] - old[1]) - (x[s] - new[0]) * (x[s] - new[1])
        gains[s], weight = gain, w[s]
        weight = weight if gain > 0 else 0.0
        gained += weight * gain
        taken += weight
    return gained, taken


@inline
def shrink(points: Points, box: Floats, ceiling: float, diagonal: float, band: float) -> bool:
    """Cut off the ends of each wide axis that cannot hold the centroid of the best set. False if nothing is left.

    If that centroid is at most t along an axis, adding λ (t − x) to the gains cannot lower their sum over the set, for
    any λ ≥ 0. So it lies above each t at which the bound from those gains is below the ceiling. That bound is convex
    in t, and so below the ceiling up to where a secant crosses it. The upper end is the mirror image. The choice of λ,
    which is best if the gains within `band` of 0 are spread evenly, bears only on speed.
    """
    facts, count, d = box[FACTS], int(box[FACTS, UNDECIDED]), len(points.x)
    error = relative_error(points, box)
    for i in range(d):
        low, width, x = box[LOW, i], box[HIGH, i] - box[LOW, i], points.x[i]
        if 5 * d * width**2 < diagonal:
            continue
        weight, moment = facts[WEIGHT], box[MOMENT, i] - facts[WEIGHT] * (low - box[CORNER, i])
        base = folded_gains(box, d) + error * facts[SIZE] + UNDERFLOW - ceiling
        gained, taken, pull, total, stake, near, spread = _survey(x, points.w, points.gains, count, low, width, band)
        if base + gained <= 0:
            return False
        multiplier = 2.2 * math.sqrt(stake * (base + gained) / (near * spread))
        if not multiplier < 1e100:
            continue
        middle = min(max((moment + pull) / (weight + taken), 0.0), width) if weight + taken > 0 else 0.0
        base += multiplier * (error * math.sqrt((weight + total) * facts[SIZE]) + UNDERFLOW)
        at_low, below, above, at_high = _tilted(x, points.w, points.gains, count, low, middle, width, multiplier)
        at_low, below = base + at_low - multiplier * moment, base + below + multiplier * (middle * weight - moment)
        above = base + above + multiplier * (moment - middle * weight)
        at_high = base + at_high + multiplier * (moment - width * weight)
        if below < 0 and above < 0:
            return False
        slip = 4 * EPSILON * (abs(low) + width)
        box[LOW, i] = max(low, low + middle * _crossing(at_low, below) - slip)
        box[HIGH, i] = min(box[HIGH, i], box[HIGH, i] - (width - middle) * _crossing(at_high, above) + slip)
        update_gains(points, box)
    return True


@inline
def _crossing(at_start: float, at_end: float) -> float:
    """The share of the way over which a straight line stays negative."""
    return 0.0 if not at_start < 0 else 1.0 if at_end < 0 else at_start / (at_start - at_end)


@kernel
def _survey(
    x: Floats, w: Floats, gains: Floats, count: int, low: float, width: float, band: float
) -> tuple[float, float, float, float, float, float, float]:
    gained = taken = pull = total = stake = near = spread = 0.0
    for s in range(count):
        offset, weight = x[s] - low, w[s]
        close = weight if abs(gains[s]) < band else 0.0
        total += weight
        stake += close * abs(gains[s])
        near += close
        spread += close * (offset - width / 2) ** 2
        weight = weight if gains[s] > 0 else 0.0
        gained += weight * gains[s]
        taken += weight
        pull += weight * offset
    return gained, taken, pull, total, stake, near, spread


@kernel
def _tilted(
    x: Floats, w: Floats, gains: Floats, count: int, low: float, middle: float, width: float, multiplier: float
) -> tuple[float, float, float, float]:
    """The sums of positive gains for a centroid at most 0, at most `middle`, at least that, and at least `width`."""
    at_low = below = above = at_high = 0.0
    for s in range(count):
        tilt = multiplier * (x[s] - low)
        at_low += w[s] * max(gains[s] - tilt, 0.0)
        below += w[s] * max(gains[s] - tilt + multiplier * middle, 0.0)
        above += w[s] * max(gains[s] + tilt - multiplier * middle, 0.0)
        at_high += w[s] * max(gains[s] + tilt - multiplier * width, 0.0)
    return at_low, below, above, at_high
