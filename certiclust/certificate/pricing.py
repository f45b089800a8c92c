"""Evidence of kind `prices`: a search of boxes, which shows that no cluster is worth more than a ceiling.

Give each point a price u. A set S of points with centroid m has the value Σ_S w (u − ‖x − m‖²), and a clustering costs
Σ w u less the values of its clusters. If m lies in a box [l, h], then, because Σ_S w (x − m) = 0,

    value(S) = Σ_S w · gain(x) − Σ_S w · Σ_i (m_i − l_i)(h_i − m_i),    gain(x) = u − Σ_i (x_i − l_i)(x_i − h_i).

The last term is not negative, so the sum of all positive w · gain bounds every such set. A box whose bound is above
the ceiling is cut in two. The rest of this file makes that quick: `_sift` and `_shrink`.

Rounding. Every bound is a sum whose terms, multiplied out, total in size at most 9 Σ w (|u| + far²), where far is a
point's greatest distance from the box in which it was last sifted. `SIZE` holds that sum. No term passes through more
roundings, of ε/2 each, than `_relative_error` counts.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from certiclust.certificate.file import UNDERFLOW, Arrays
from certiclust.certificate.tree import Region
from certiclust.core.arrays import EPSILON, Floats
from certiclust.core.jit import inline, kernel, lean_kernel

# A box is a table with these rows. Points that count throughout the box are folded into sums about CORNER.
LOW, HIGH, CORNER, MOMENT, FACTS = range(5)
# FACTS holds the number of undecided points, which come first in the arrays; Σ w and Σ w (u − ‖x − corner‖²) over the
# folded; their part of SIZE; the squared diagonal at the last sifting; and the number of siftings.
UNDECIDED, WEIGHT, HEIGHT, FOLDED_SIZE, SIZE, SIFTED_AT, SIFTINGS = range(7)

_MOST_BOXES = 4096
_MOST_UPDATES = 100  # Then the gains are computed afresh, so that their rounding errors cannot pile up.
_VISITS_PER_CALL = 50_000_000
_FAILED = -1


class _Points(NamedTuple):
    x: Floats
    """Shape (d, n)."""
    w: Floats
    u: Floats
    gains: Floats
    gains_box: Floats
    """The box that the gains belong to."""
    distances: Floats
    """Shape (3, n): room for `_sift`."""


def prices_reach(
    goal: float, points: Floats, weights: Floats, region: Region, arrays: Arrays, check: Callable[[], None]
) -> bool:
    """Whether the prices prove the goal. The file's ceilings only say how to share the room among the boxes."""
    prices = arrays.floats("prices", len(points))
    ceilings, k = arrays.floats("ceilings", len(region.counts)), region.counts.sum()
    revenue = math.fsum((weights * prices).tolist())
    rounding = 8 * EPSILON * (weights @ np.abs(prices) + region.counts @ np.abs(ceilings) + goal) + UNDERFLOW
    ceilings += (revenue - math.fsum(region.counts * ceilings) - goal - rounding) / k
    search = _Search(points, weights, prices, region, check)
    return all(search.stays_below(ceiling, box) for ceiling, box in zip(ceilings, region.boxes, strict=True))


def is_empty(region: Region, check: Callable[[], None]) -> bool:
    """Whether the holes cover some box: only then does a search with no points stay below a negative ceiling."""
    search = _Search(np.zeros((0, region.boxes.shape[2])), np.zeros(0), np.zeros(0), region, check)
    return any(search.stays_below(-1.0, box) for box in region.boxes)


class _Search:
    def __init__(
        self, points: Floats, weights: Floats, prices: Floats, region: Region, check: Callable[[], None]
    ) -> None:
        n, d = points.shape
        self._points = _Points(
            points.T.copy(), weights.copy(), prices.copy(), np.empty(n), np.empty((2, d)), np.empty((3, n))
        )
        self._holes, self._check = np.array(region.holes).reshape(-1, 2, d), check
        self._stack = np.empty((min(_MOST_BOXES, 64 + 2**24 // d), FACTS + 1, max(d, SIFTINGS + 1)))

    def stays_below(self, ceiling: float, box: Floats) -> bool:
        """Whether no set whose centroid lies in the box, and in no hole, has a value above the ceiling."""
        x, first = self._points.x, self._stack[0]
        first[:] = 0.0
        first[: CORNER + 1, : len(x)] = box[[0, 1, 0]]
        first[FACTS, UNDECIDED], first[FACTS, SIFTED_AT] = x.shape[1], np.inf
        is_free = len(self._holes) == 0 and bool(((box[0, :, None] <= x) & (x <= box[1, :, None])).all())
        waiting = 1
        while waiting > 0:
            self._check()
            waiting = _search(self._points, self._holes, float(ceiling), is_free, self._stack, waiting)
        return waiting == 0


@lean_kernel
def _search(points: _Points, holes: Floats, ceiling: float, is_free: bool, stack: Floats, waiting: int) -> int:
    """Work for a while on the last of the waiting boxes. Return how many are left, or `_FAILED`.

    With `is_free`, the first box holds every centroid. It is then enough to bound one set of the highest value, and
    that set has all points with u > ‖x − m‖² and none with less, or it could be improved.
    """
    d, visits, current, updates = len(points.x), 0, -1, 0
    while waiting and visits < _VISITS_PER_CALL:
        box, facts = stack[waiting - 1], stack[waiting - 1, FACTS]
        visits += (int(facts[UNDECIDED]) + len(holes) + 20) * d
        axis, place, is_covered = _face_of_hole(box, holes)
        diagonal, widest = _extent(box, d)
        if not is_covered and diagonal < facts[SIFTED_AT] / 16:
            facts[SIFTED_AT], current = diagonal, -1
            is_covered = _sift(points, box, is_free) <= ceiling
        if is_covered:
            waiting -= 1
            continue

        count = int(facts[UNDECIDED])
        if count != current or updates > _MOST_UPDATES:
            _fresh_gains(points, box)
            current, updates = count, 0
        gained, taken, moves = _update_gains(points, box)
        updates += moves
        rounding = _relative_error(points, box) * facts[SIZE] + UNDERFLOW
        surplus = _folded_gains(box, d) + gained + rounding - ceiling
        if surplus <= 0:
            waiting -= 1
            continue

        if axis < 0:
            excess = (taken + facts[WEIGHT]) * _squared_radius(box, d)  # Of the bound, over the value at the middle.
            if widest < 0 or not surplus - 2 * rounding <= excess * (1 + 1e-6):
                return _FAILED
            if is_free and surplus * d > 5 * excess:  # Otherwise a few halvings will do.
                updates += d
                if not _shrink(points, box, ceiling, diagonal):
                    waiting -= 1
                    continue
                shrunk, widest = _extent(box, d)
                if shrunk <= 0.8 * diagonal:
                    continue
            axis, place = widest, 0.5 * (box[LOW, widest] + box[HIGH, widest])
        if waiting == len(stack):
            return _FAILED
        for row in range(len(box)):
            for i in range(len(facts)):
                stack[waiting, row, i] = box[row, i]
        box[HIGH, axis] = stack[waiting, LOW, axis] = place
        waiting += 1
    return waiting


@inline
def _relative_error(points: _Points, box: Floats) -> float:
    d, n = points.x.shape
    return float(5 * EPSILON * (n + (d + 4) * (box[FACTS, SIFTINGS] + 4) + _MOST_UPDATES))


@inline
def _face_of_hole(box: Floats, holes: Floats) -> tuple[int, float, bool]:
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
def _extent(box: Floats, d: int) -> tuple[float, int]:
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
def _squared_radius(box: Floats, d: int) -> float:
    total = 0.0
    for i in range(d):
        total += (box[HIGH, i] - box[LOW, i]) ** 2 / 4
    return total


@inline
def _folded_gains(box: Floats, d: int) -> float:
    total = box[FACTS, HEIGHT]
    for i in range(d):
        low, high = box[LOW, i] - box[CORNER, i], box[HIGH, i] - box[CORNER, i]
        total += (low + high) * box[MOMENT, i] - low * high * box[FACTS, WEIGHT]
    return float(total)


@inline
def _sift(points: _Points, box: Floats, is_free: bool) -> float:
    """Fold the points that gain in every part of the box, and drop those that gain in none or are not in the best set.

    Return another bound, for boxes that are too narrow to halve: each undecided point at its least distance, and the
    folded ones at the best place for them together.
    """
    x, w, u, facts, d = points.x, points.w, points.u, box[FACTS], len(points.x)
    near, far, inner = points.distances[0], points.distances[1], points.distances[2]
    count = int(facts[UNDECIDED])
    for s in range(count):
        near[s] = far[s] = inner[s] = 0.0
    for i in range(d):
        low, high = box[LOW, i], box[HIGH, i]
        for s in range(count):
            above, below = x[i, s] - low, high - x[i, s]
            near[s] += min(above, below, 0.0) ** 2
            far[s] += max(above, below) ** 2
            inner[s] += max(above * below, 0.0)  # No part of the box adds more to a gain along this axis.
        shift, box[CORNER, i] = low - box[CORNER, i], low
        facts[HEIGHT] += shift * (2 * box[MOMENT, i] - facts[WEIGHT] * shift)
        box[MOMENT, i] -= facts[WEIGHT] * shift

    margin, bound, size = (d + 8) * EPSILON, 0.0, 0.0
    for s in range(count - 1, -1, -1):
        if u[s] > far[s] * (1 + margin) + UNDERFLOW:
            facts[WEIGHT] += w[s]
            facts[FOLDED_SIZE] += w[s] * (u[s] + far[s])
            height = u[s]
            for i in range(d):
                box[MOMENT, i] += w[s] * (x[i, s] - box[CORNER, i])
                height -= (x[i, s] - box[CORNER, i]) ** 2
            facts[HEIGHT] += w[s] * height
        elif u[s] + (0.0 if is_free else inner[s] * (1 + margin)) >= near[s] * (1 - margin) - UNDERFLOW:
            bound += w[s] * max(u[s] - near[s], 0.0)
            size += w[s] * (abs(u[s]) + far[s])
            continue
        count -= 1
        w[s], w[count], u[s], u[count] = w[count], w[s], u[count], u[s]
        for i in range(d):
            x[i, s], x[i, count] = x[i, count], x[i, s]
    facts[UNDECIDED], facts[SIZE], facts[SIFTINGS] = count, facts[FOLDED_SIZE] + size, facts[SIFTINGS] + 1

    for i in range(d if facts[WEIGHT] > 0 else 0):
        best = min(max(box[MOMENT, i] / facts[WEIGHT], 0.0), box[HIGH, i] - box[LOW, i])
        bound += best * (2 * box[MOMENT, i] - facts[WEIGHT] * best)
    return float(bound + facts[HEIGHT] + _relative_error(points, box) * facts[SIZE] + UNDERFLOW)


@inline
def _fresh_gains(points: _Points, box: Floats) -> None:
    count = int(box[FACTS, UNDECIDED])
    for s in range(count):
        points.gains[s] = points.u[s]
    for i in range(len(points.x)):
        low, high = points.gains_box[LOW, i], points.gains_box[HIGH, i] = box[LOW, i], box[HIGH, i]
        for s in range(count):
            points.gains[s] -= (points.x[i, s] - low) * (points.x[i, s] - high)


@inline
def _update_gains(points: _Points, box: Floats) -> tuple[float, float, int]:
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
def _shrink(points: _Points, box: Floats, ceiling: float, diagonal: float) -> bool:
    """Cut off the ends of each wide axis that cannot hold the centroid of the best set. False if nothing is left.

    If that centroid is at most t along an axis, adding λ (t − x) to the gains cannot lower their sum over the set, for
    any λ ≥ 0. So it lies above each t at which the bound from those gains is below the ceiling. That bound is convex
    in t, and so below the ceiling up to where a secant crosses it. The upper end is the mirror image. The choice of λ,
    which is best if gains are spread evenly, bears only on speed.
    """
    facts, count, d = box[FACTS], int(box[FACTS, UNDECIDED]), len(points.x)
    error = _relative_error(points, box)
    for i in range(d):
        low, width, x = box[LOW, i], box[HIGH, i] - box[LOW, i], points.x[i]
        if 5 * d * width**2 < diagonal:
            continue
        weight, moment = facts[WEIGHT], box[MOMENT, i] - facts[WEIGHT] * (low - box[CORNER, i])
        base = _folded_gains(box, d) + error * facts[SIZE] + UNDERFLOW - ceiling
        gained, taken, pull, stake, total, spread = _survey(x, points.w, points.gains, count, low, width)
        if base + gained <= 0:
            return False
        multiplier = 2.2 * math.sqrt(stake * (base + gained) / (total * spread))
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
        _update_gains(points, box)
    return True


@inline
def _crossing(at_start: float, at_end: float) -> float:
    """The share of the way over which a straight line stays negative."""
    return 0.0 if not at_start < 0 else 1.0 if at_end < 0 else at_start / (at_start - at_end)


@kernel
def _survey(
    x: Floats, w: Floats, gains: Floats, count: int, low: float, width: float
) -> tuple[float, float, float, float, float, float]:
    gained = taken = pull = stake = total = spread = 0.0
    for s in range(count):
        offset, weight = x[s] - low, w[s]
        stake += weight * abs(gains[s])
        total += weight
        spread += weight * (offset - width / 2) ** 2
        weight = weight if gains[s] > 0 else 0.0
        gained += weight * gains[s]
        taken += weight
        pull += weight * offset
    return gained, taken, pull, stake, total, spread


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
