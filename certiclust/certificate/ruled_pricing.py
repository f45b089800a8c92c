"""Evidence of kind `ruled prices`: the argument of `pricing.py`, for the sets that the rules allow.

A price u is here for a whole point, so a gain is u − inner − w · Σ_i (x_i − l_i)(x_i − h_i). A fixed centre is a box
of one place, and the outliers are one more cluster, in which a gain is u. The rules are rows on the members z of one
cluster: least ≤ a · z ≤ most, and for a link z_s + z_t ≤ 1 or z_s − z_t = 0. Adding each row's slack, times a
multiplier of the right sign, cannot lower a sum of gains. So no set is worth more than the multipliers times the limits
plus all positive shifted gains. Any multipliers will do, and each box looks for its own.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from certiclust.certificate import boxes
from certiclust.certificate.boxes import FACTS, FAILED, HEIGHT, HIGH, LOW, SIZE, UNDECIDED, Points
from certiclust.certificate.file import LARGEST, UNDERFLOW, Arrays
from certiclust.certificate.frame import Working
from certiclust.certificate.pricing import ceilings_for
from certiclust.certificate.rules import load_limits
from certiclust.certificate.tree import APART, Region
from certiclust.core.arrays import EPSILON, Floats, Ints
from certiclust.core.jit import inline, kernel, lean_kernel

_MOST_STEPS, _SWEEPS = 30, 2
_MOST_FITS = 1000  # In a box that cannot be halved.
_MULTIPLIER = boxes.FOLDED_SIZE  # Nothing is folded here, so a box keeps the multiplier of the load in that place.


class _Rows(NamedTuple):
    """The rows on one cluster, and their multipliers."""

    amounts: Floats
    least: float
    most: float
    links: Ints
    """Two points and a sign: 1 if they are apart, and −1 if together."""
    on_links: Floats
    gains: Floats
    """Less the links' multipliers."""
    error: float
    """It exceeds the relative rounding of any sum here."""


def ruled_prices_reach(
    goal: float,
    working: Working,
    k: int,
    rules: Mapping[str, Any],
    region: Region,
    arrays: Arrays,
    check: Callable[[], None],
) -> bool:
    """Whether the prices prove the goal for the clusterings of the region that obey the rules."""
    (points, weights, _, _), point_of, left_out = working.frame, working.point_of, rules.get("outliers", 0)
    n, d = points.shape
    prices, (sizes, least, most) = arrays.floats("prices", n), load_limits(rules, len(point_of), k)
    apart = working.apart
    links = np.concatenate([np.column_stack([apart, np.full(len(apart), APART)]), np.reshape(region.links, (-1, 3))])
    links, barred = links[links[:, 0] != links[:, 1]].astype(np.int64), apart[apart[:, 0] == apart[:, 1], 0]
    margins = prices - working.inner
    margins[barred] = -LARGEST  # A point that cannot link with itself is an outlier.

    counts = np.append(region.counts, np.ones(len(working.fixed) + bool(left_out), np.int64))
    ceilings, amounts = ceilings_for(goal, prices, counts, arrays), np.bincount(point_of, sizes)
    groups = [(box, kind, region.holes) for box, kind in zip(region.boxes, region.types, strict=True)]
    groups += [(np.array([place, place]), kind, ()) for kind, place in enumerate(working.fixed)]
    stakes = float(np.abs(prices).sum() + working.inner.sum())
    for ceiling, (box, kind, holes) in zip(ceilings, groups, strict=False):
        rows = _rows(amounts, least[kind], most[kind], links, len(point_of) + d)
        if not _stays_below(ceiling, points, weights, margins, stakes, rows, box, holes, check):
            return False
    if not left_out:
        return True
    rows, nothing = _rows(np.bincount(point_of), left_out, left_out, links[:0], len(point_of) + d), np.zeros(n)
    return _stays_below(ceilings[-1], points, nothing, prices, stakes, rows, points[[0, 0]], (), check)


def _rows(amounts: Floats | Ints, least: float, most: float, links: Ints, terms: int) -> _Rows:
    changes = (1 + _MOST_STEPS * _SWEEPS) * np.bincount(
        links[:, :2].ravel(), minlength=1
    ).max()  # Of one gain in a box.
    error = float(4 * EPSILON * (terms + len(links) + changes + 16))
    on_links, gains = np.zeros(len(links)), np.empty(len(amounts))
    return _Rows(amounts.astype(np.float64), float(least), float(most), links, on_links, gains, error)


def _stays_below(
    ceiling: float,
    points: Floats,
    weights: Floats,
    margins: Floats,
    stakes: float,
    rows: _Rows,
    box: Floats,
    holes: tuple[Floats, ...],
    check: Callable[[], None],
) -> bool:
    """`margins` are the prices less the inner sums, and `stakes` is the sum of the sizes of both."""
    n, d = points.shape
    own = Points(points.T.copy(), weights.copy(), margins, np.empty(n), np.empty((2, d)), np.empty((0, 0)))
    stack, waiting = boxes.empty_stack(d), 1
    stack[0] = 0.0
    stack[0, : HIGH + 1, :d], stack[0, FACTS, UNDECIDED] = box, n
    sizes = stakes, float(rows.amounts.sum()), float(weights.sum())
    reach = float(np.square(np.ptp(np.concatenate([points, box]), axis=0)).sum())
    while waiting > 0:
        check()
        waiting = _search(own, rows, sizes, reach, np.array(holes).reshape(-1, 2, d), float(ceiling), stack, waiting)
    return waiting == 0


@lean_kernel
def _search(
    points: Points,
    rows: _Rows,
    sizes: tuple[float, float, float],
    reach: float,
    holes: Floats,
    ceiling: float,
    stack: Floats,
    waiting: int,
) -> int:
    """Work for a while on the last of the waiting boxes. Return how many are left, or `FAILED`.

    `sizes` are the sums of |u| + inner, of a, and of w. No point is further than √reach from any part of a box.
    """
    (d, n), (stakes, total, weight), visits = points.x.shape, sizes, 0
    while waiting and visits < boxes.VISITS_PER_CALL:
        box, visits = stack[waiting - 1], visits + (n + len(holes) + 20) * (d + 8) + 30 * len(rows.links)
        axis, place, is_covered = boxes.face_of_hole(box, holes)
        (diagonal, widest), radius = boxes.extent(box, d), boxes.squared_radius(box, d)
        bound = base = -np.inf
        for _ in range(0 if is_covered else 1 if max(axis, widest) >= 0 else _MOST_FITS):
            _fill_gains(points, rows, box)
            bound, base = _fit(rows, box[FACTS], stakes + 4 * weight * radius, total, ceiling)
            if bound <= ceiling:
                break
        if is_covered or bound <= ceiling:
            waiting -= 1
            continue
        if max(axis, widest) < 0 or waiting == len(stack) or not math.isfinite(bound):
            return FAILED

        if axis < 0:
            gained, taken = _hand_over(points, rows, box, base, weight * reach)
            if (bound - ceiling) * d > 5 * taken * radius > 0:  # Otherwise a few halvings will do.
                if not boxes.shrink(points, box, ceiling, diagonal, gained / taken):
                    waiting -= 1
                    continue
                shrunk, widest = boxes.extent(box, d)
                if shrunk <= 0.8 * diagonal:
                    continue
            axis, place = widest, 0.5 * (box[LOW, widest] + box[HIGH, widest])
        boxes.cut(stack, waiting - 1, axis, place)
        waiting += 1
    return waiting


@inline
def _fill_gains(points: Points, rows: _Rows, box: Floats) -> None:
    """Each is too low by at most `error` · (|u| + inner + 4 w r²), where r is half the box's diagonal."""
    gains = rows.gains
    for s in range(len(gains)):
        gains[s] = 0.0
    for i in range(len(points.x)):
        low, high = box[LOW, i], box[HIGH, i]
        for s in range(len(gains)):
            gains[s] += (points.x[i, s] - low) * (points.x[i, s] - high)
    kept = 1 - (len(points.x) + 8) * EPSILON
    for s in range(len(gains)):
        gains[s] = points.u[s] - kept * points.w[s] * gains[s]
    for link in range(len(rows.links)):
        gains[rows.links[link, 0]] -= rows.on_links[link]
        gains[rows.links[link, 1]] -= rows.on_links[link] * rows.links[link, 2]


@inline
def _fit(rows: _Rows, facts: Floats, size: float, total: float, ceiling: float) -> tuple[float, float]:
    """Lower the bound until it is under the ceiling or seems to stay above. Return it, and its part besides the gains.

    The bound is convex in the load's multiplier. That follows a tangent down to the ceiling, and once it has passed the
    lowest point, goes to where the last tangents from both sides cross. Rounding matters only in a gain that is no
    larger than its shifted gain plus its shifts, so `size` gathers the shifts.
    """
    left, right, last, multiplier = (0.0, 0.0), (0.0, 0.0), np.inf, facts[_MULTIPLIER]
    bound = base = np.inf
    for _ in range(_MOST_STEPS):
        facts[_MULTIPLIER], constant = multiplier, 0.0
        for _ in range(_SWEEPS):
            constant, moved = _sweep(rows, multiplier)
            size += moved
        gained, load = _positive_gains(rows.gains, rows.amounts, multiplier)
        limit = rows.most if multiplier > 0 else rows.least if multiplier < 0 else min(max(load, rows.least), rows.most)
        rounding = rows.error * (size + gained + abs(multiplier) * (total + abs(limit))) + UNDERFLOW
        base = constant + multiplier * limit + rounding
        bound, slope = base + gained, limit - load
        is_falling, last = len(rows.links) > 0 and last - bound > 0.1 * (bound - ceiling), bound
        if not bound > ceiling or (slope == 0 and not is_falling):
            break
        if slope != 0:
            tangent = bound - slope * multiplier, slope
            left, right = (tangent, right) if slope < 0 else (left, tangent)
            step = multiplier - 1.5 * (bound - ceiling) / slope
            if left[1] < 0 < right[1]:
                step = (left[0] - right[0]) / (right[1] - left[1])
                if left[0] + left[1] * step - ceiling > 0.7 * (bound - ceiling):
                    break
            multiplier = 0.0 if step * multiplier < 0 else step
    return bound, base


@inline
def _sweep(rows: _Rows, multiplier: float) -> tuple[float, float]:
    """Hildreth's method for the least sum of squared shifted gains, which also makes the bound least.

    Return the links' multipliers times their limits, and the size of those multipliers and of their changes.
    """
    gains, amounts, constant, size = rows.gains, rows.amounts, 0.0, 0.0
    for link in range(len(rows.links)):
        s, t, sign, old = rows.links[link, 0], rows.links[link, 1], rows.links[link, 2], rows.on_links[link]
        step = 0.5 * (gains[s] - multiplier * amounts[s] + sign * (gains[t] - multiplier * amounts[t]))
        step = max(step, -old) if sign == APART else step
        gains[s], gains[t], rows.on_links[link] = gains[s] - step, gains[t] - sign * step, old + step
        constant, size = constant + (old + step) * (sign == APART), size + abs(old) + abs(step)
    return constant, size


@kernel
def _positive_gains(gains: Floats, amounts: Floats, multiplier: float) -> tuple[float, float]:
    gained = load = 0.0
    for s in range(len(gains)):
        gain, amount = gains[s] - multiplier * amounts[s], amounts[s]
        gained += 0.0 if gain < 0 else gain
        load += amount if gain > 0 else 0.0
    return gained, load


@kernel
def _hand_over(points: Points, rows: _Rows, box: Floats, base: float, spread: float) -> tuple[float, float]:
    """Put the shifted gains in the form that `shrink` takes. Return Σ w · gain and Σ w over those that are positive."""
    multiplier, weightless, gained, taken, size = box[FACTS, _MULTIPLIER], 0.0, 0.0, 0.0, 0.0
    for s in range(len(rows.gains)):
        gain, weight = rows.gains[s] - multiplier * rows.amounts[s], points.w[s]
        points.gains[s] = gain / weight if weight > 0 else 0.0
        weightless += gain if gain > 0 and weight == 0 else 0.0
        gained += gain if gain > 0 else 0.0
        taken += weight if gain > 0 else 0.0
        size += abs(gain)
    for i in range(len(points.x)):
        points.gains_box[LOW, i], points.gains_box[HIGH, i] = box[LOW, i], box[HIGH, i]
    box[FACTS, HEIGHT], box[FACTS, SIZE] = base + weightless + rows.error * size, abs(base) + size + 2 * spread
    return gained, taken
