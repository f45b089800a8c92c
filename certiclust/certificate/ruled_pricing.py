"""Evidence of kind `ruled prices`: the argument of `pricing.py`, for the sets that the rules allow.

A price u is here for a whole point, so a gain is u − inner − w · Σ_i (x_i − l_i)(x_i − h_i). A fixed centre is a box
of one place, and the outliers are one more cluster, in which a gain is u. The rules are rows on the members z of one
cluster: least ≤ a · z ≤ most, and z_s + z_t ≤ 1 for a cannot-link. Adding each row's slack, times a
multiplier of the right sign, cannot lower a sum of gains. So no set is worth more than the multipliers times the limits
plus all positive shifted gains. Any multipliers will do, and each box looks for its own.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from certiclust.certificate import boxes
from certiclust.certificate.boxes import FACTS, FAILED, HEIGHT, HIGH, LOW, SIZE, UNDECIDED, Points
from certiclust.certificate.file import UNDERFLOW, Arrays
from certiclust.certificate.frame import Working
from certiclust.certificate.pricing import ceilings_for
from certiclust.certificate.rules import cluster_types, load_limits
from certiclust.certificate.tree import Region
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
    (points, weights, _, _), point_of, others = working.frame, working.point_of, cluster_types(rules, k).others
    prices, (sizes, least, most) = arrays.floats("prices", len(points)), load_limits(rules, len(point_of), k)
    ceilings = ceilings_for(goal, prices, np.append(region.counts, np.ones(len(others), np.int64)), arrays)
    places = [*region.boxes, *np.concatenate([working.fixed, points[:1]])[: len(others), None].repeat(2, axis=1)]
    stakes, apart = float(np.abs(prices).sum()), working.apart
    terms = len(point_of) + points.shape[1]
    for group, (ceiling, box, kind) in enumerate(zip(ceilings, places, [*region.types, *others], strict=True)):
        kept = np.ones(len(points), bool)
        kept[[point for point, banned_from in region.bans if banned_from == kind]] = False
        if kind < k:
            kept[apart[apart[:, 0] == apart[:, 1], 0]] = False  # Such a point can only be an outlier.
            links = (kept.cumsum() - 1)[apart[kept[apart].all(axis=1)]]
            rows = _rows(np.bincount(point_of, sizes)[kept], least[kind], most[kind], links, terms)
            inner = working.inner * (1 - 2 * rows.error)  # So each gain covers the rounding of its own `inner`.
            own = _points(points[kept], weights[kept], (prices - inner)[kept])
        else:
            rows = _rows(np.bincount(point_of)[kept], rules["outliers"], rules["outliers"], apart[:0], terms)
            own = _points(points[kept], 0 * weights[kept], prices[kept])
        if not _stays_below(ceiling, own, rows, stakes, box, region.holes if group < len(region.boxes) else (), check):
            return False
    return True


def _points(points: Floats, weights: Floats, margins: Floats) -> Points:
    n, d = points.shape
    return Points(points.T.copy(), weights, margins, np.empty(n), np.empty((2, d)), np.empty((0, 0)))


def _rows(amounts: Floats | Ints, least: float, most: float, links: Ints, terms: int) -> _Rows:
    changes = (1 + _MOST_STEPS * _SWEEPS) * np.bincount(links.ravel(), minlength=1).max()  # Of one gain in a box.
    error, on_links = float(4 * EPSILON * (terms + len(links) + changes + 16)), np.zeros(len(links))
    return _Rows(
        amounts.astype(np.float64), float(least), float(most), links.copy(), on_links, np.empty(len(amounts)), error
    )


def _stays_below(
    ceiling: float,
    points: Points,
    rows: _Rows,
    stakes: float,
    box: Floats,
    holes: tuple[Floats, ...],
    check: Callable[[], None],
) -> bool:
    d, n = points.x.shape
    stack, waiting = boxes.empty_stack(d), 1
    stack[0] = 0.0
    stack[0, : HIGH + 1, :d], stack[0, FACTS, UNDECIDED] = box, n
    sizes = stakes, float(rows.amounts.sum()), float(points.w.sum())
    reach = float(np.square(np.ptp(np.concatenate([points.x.T, box]), axis=0)).sum())
    while waiting > 0:
        check()
        waiting = _search(points, rows, sizes, reach, np.array(holes).reshape(-1, 2, d), float(ceiling), stack, waiting)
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

    `sizes` are the sums of |u|, of a, and of w. No point is further than √reach from any part of a box.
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
    """Each is too low by at most `error` · (|u| + 4 w r²), where r is half the box's diagonal."""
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
        gains[rows.links[link, 1]] -= rows.on_links[link]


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
        s, t, old = rows.links[link, 0], rows.links[link, 1], rows.on_links[link]
        step = max(0.5 * (gains[s] + gains[t] - multiplier * (amounts[s] + amounts[t])), -old)
        gains[s], gains[t], rows.on_links[link] = gains[s] - step, gains[t] - step, old + step
        constant, size = constant + old + step, size + old + abs(step)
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
