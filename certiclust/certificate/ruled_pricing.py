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
from certiclust.certificate.boxes import FACTS, FAILED, HIGH, LOW
from certiclust.certificate.file import UNDERFLOW, Arrays
from certiclust.certificate.frame import Working
from certiclust.certificate.pricing import ceilings_for
from certiclust.certificate.rules import cluster_types, load_limits, weight_limits
from certiclust.certificate.tree import Region
from certiclust.core.arrays import EPSILON, Floats, Ints
from certiclust.core.jit import inline, kernel, lean_kernel

_MOST_STEPS, _SWEEPS = 30, 2
_MOST_FITS = 1000  # In a box that cannot be halved.
_MULTIPLIER = boxes.FOLDED_SIZE  # Nothing is folded here, so a box keeps the multiplier of the load in that place.


class _Points(NamedTuple):
    x: Floats
    """Shape (d, n)."""
    w: Floats
    u: Floats
    """Less `inner`."""
    gains: Floats
    """Room for `_shrink`."""


class _Rows(NamedTuple):
    """The rows on one cluster, and their multipliers."""

    amounts: Floats
    least: float
    most: float
    lightest: float
    heaviest: float
    """The limits on a set's weight that follow."""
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
            rows = _rows(np.bincount(point_of, sizes)[kept], weights[kept], least[kind], most[kind], links, terms)
            inner = working.inner * (1 - 2 * rows.error)  # So each gain covers the rounding of its own `inner`.
            own = _points(points[kept], weights[kept], (prices - inner)[kept])
        else:
            own = _points(points[kept], 0 * weights[kept], prices[kept])
            rows = _rows(np.bincount(point_of)[kept], own.w, rules["outliers"], rules["outliers"], apart[:0], terms)
        if not _stays_below(ceiling, own, rows, stakes, box, region.holes if group < len(region.boxes) else (), check):
            return False
    return True


def _points(points: Floats, weights: Floats, margins: Floats) -> _Points:
    return _Points(points.T.copy(), weights, margins, np.empty(len(points)))


def _rows(amounts: Floats | Ints, weights: Floats, least: float, most: float, links: Ints, terms: int) -> _Rows:
    changes = (1 + _MOST_STEPS * _SWEEPS) * np.bincount(links.ravel(), minlength=1).max()  # Of one gain in a box.
    error, on_links = float(4 * EPSILON * (terms + len(links) + changes + 16)), np.zeros(len(links))
    limits = float(least), float(most), *weight_limits(amounts.astype(np.float64), weights, least, most, error)
    return _Rows(amounts.astype(np.float64), *limits, links.copy(), on_links, np.empty(len(amounts)), error)


def _stays_below(
    ceiling: float,
    points: _Points,
    rows: _Rows,
    stakes: float,
    box: Floats,
    holes: tuple[Floats, ...],
    check: Callable[[], None],
) -> bool:
    d = len(points.x)
    stack, waiting = boxes.empty_stack(d), 1
    stack[0] = 0.0
    stack[0, : HIGH + 1, :d] = box
    sizes = stakes, float(rows.amounts.sum()), float(points.w.sum())
    reach = float(np.ptp(np.concatenate([points.x.T, box]), axis=0).max())
    while waiting > 0:
        check()
        waiting = _search(points, rows, sizes, reach, np.array(holes).reshape(-1, 2, d), float(ceiling), stack, waiting)
    return waiting == 0


@lean_kernel
def _search(
    points: _Points,
    rows: _Rows,
    sizes: tuple[float, float, float],
    reach: float,
    holes: Floats,
    ceiling: float,
    stack: Floats,
    waiting: int,
) -> int:
    """Work for a while on the last of the waiting boxes. Return how many are left, or `FAILED`.

    `sizes` are the sums of |u|, of a, and of w. No point is further than `reach` from any part of a box on any axis.
    """
    (d, n), (stakes, total, weight), visits = points.x.shape, sizes, 0
    while waiting and visits < boxes.VISITS_PER_CALL:
        box, visits = stack[waiting - 1], visits + (n + len(holes) + 20) * (d + 8) + 30 * len(rows.links)
        axis, place, is_covered = boxes.face_of_hole(box, holes)
        (diagonal, widest), radius = boxes.extent(box, d), boxes.squared_radius(box, d)
        bound = base = -np.inf
        for _ in range(0 if is_covered else 1 if max(axis, widest) >= 0 else _MOST_FITS):
            _fill_gains(points, rows, box, radius)
            bound, base = _fit(rows, box[FACTS], stakes, total, ceiling)
            if bound <= ceiling:
                break
        if is_covered or bound <= ceiling:
            waiting -= 1
            continue
        if max(axis, widest) < 0 or waiting == len(stack) or not math.isfinite(bound):
            return FAILED

        if axis < 0:
            taken = _taken_weight(rows.gains, rows.amounts, box[FACTS, _MULTIPLIER], points.w)
            if (bound - ceiling) * d > 2.5 * taken * radius > 0:  # Otherwise a few halvings will do.
                if not _shrink(points, rows, box, base - ceiling, reach, weight, (bound - base) / taken):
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
def _fill_gains(points: _Points, rows: _Rows, box: Floats, radius: float) -> None:
    """Each is too low by at most `error` · |u|. `radius` is the square of half the box's diagonal."""
    gains = rows.gains
    for s in range(len(gains)):
        gains[s] = 0.0
    for i in range(len(points.x)):
        low, high = box[LOW, i], box[HIGH, i]
        for s in range(len(gains)):
            gains[s] += (points.x[i, s] - low) * (points.x[i, s] - high)
    kept = 1 - (len(points.x) + 8) * EPSILON
    for s in range(len(gains)):
        gains[s] = points.u[s] + points.w[s] * (4 * rows.error * radius - kept * gains[s])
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
def _taken_weight(gains: Floats, amounts: Floats, multiplier: float, w: Floats) -> float:
    taken = 0.0
    for s in range(len(gains)):
        weight = w[s]
        taken += weight if gains[s] > multiplier * amounts[s] else 0.0
    return taken


@inline
def _shrink(
    points: _Points, rows: _Rows, box: Floats, surplus: float, reach: float, weight: float, band: float
) -> bool:
    """Cut off the ends of each wide axis that hold no centroid of a set above the ceiling. False if nothing is left.

    A set is above it only if `surplus` plus its shifted gains is positive. If its centroid is at most t along an axis,
    adding θ w (t − x) to its gains cannot lower their sum, for any θ ≥ 0. The choice of θ, which is best if the gains
    within `band` of 0 are spread evenly, bears only on speed. The upper end is the mirror image.
    """
    gains, (diagonal, _), raised = points.gains, boxes.extent(box, len(points.x)), 1 + rows.error
    for s in range(len(gains)):
        gains[s] = rows.gains[s] - box[FACTS, _MULTIPLIER] * rows.amounts[s]
    for i in range(len(points.x)):
        low, high, x = box[LOW, i], box[HIGH, i], points.x[i]
        if 5 * len(points.x) * (high - low) ** 2 < diagonal:
            continue
        gained, taken, pull, spread = _survey(x, points.w, gains, 0.5 * (low + high), band)
        if surplus + gained * raised <= 0:
            return False
        theta = math.sqrt(2 * band * (surplus + gained) / spread)
        if not 0 < theta < 1e100:
            continue
        middle = min(max(0.5 * (low + high) + pull / taken, low), high) if taken > 0 else low
        at_low, below, above, at_high = _tilted(x, points.w, gains, (low, middle, high), theta)
        base = surplus + rows.error * (abs(surplus) + 4 * theta * weight * reach) + UNDERFLOW
        slopes = theta * rows.lightest, theta * rows.heaviest
        box[LOW, i] = max(low, _excluded_up_to(low, middle, base + at_low * raised, base + below * raised, slopes))
        box[HIGH, i] = min(
            high, -_excluded_up_to(-high, -middle, base + at_high * raised, base + above * raised, slopes)
        )
        if box[LOW, i] > box[HIGH, i]:
            return False
        for s in range(len(gains)):  # From −(x − low)(x − high) to the same for the new ends.
            gains[s] += points.w[s] * (
                (box[LOW, i] - low) * (x[s] - high) + (box[HIGH, i] - high) * (x[s] - box[LOW, i])
            )
        surplus += rows.error * (abs(surplus) + 4 * (high - low) * weight * reach) + UNDERFLOW
    return True


@inline
def _excluded_up_to(low: float, middle: float, at_low: float, at_middle: float, slopes: tuple[float, float]) -> float:
    """Each set's sum is a line in t whose slope is θ times its weight, and which is at most these values at two places.

    So it is negative up to where their secant crosses 0, and to where a line from the middle does at the worse slope.
    """
    step = -at_middle / (slopes[0] if at_middle >= 0 else slopes[1])
    if at_low < 0 <= at_middle:
        by_secant = (low - middle) * at_middle / (at_middle - at_low)
        step = step if step > by_secant else by_secant
    return middle + step - 8 * EPSILON * (abs(middle) + abs(step)) if abs(step) < np.inf else low


@kernel
def _survey(x: Floats, w: Floats, gains: Floats, origin: float, band: float) -> tuple[float, float, float, float]:
    """Σ gain, Σ w and Σ w (x − origin) over the positive gains, and the spread of the points whose gain is near 0."""
    gained = taken = pull = spread = 0.0
    for s in range(len(gains)):
        offset, weight = x[s] - origin, w[s]
        spread += max(weight - abs(gains[s]) * (1 / band), 0.0) * offset * offset
        weight = weight if gains[s] > 0 else 0.0
        gained += 0.0 if gains[s] < 0 else gains[s]
        taken += weight
        pull += weight * offset
    return gained, taken, pull, spread


@kernel
def _tilted(
    x: Floats, w: Floats, gains: Floats, places: tuple[float, float, float], theta: float
) -> tuple[float, float, float, float]:
    """The sums of positive gains for a centroid at most the first two places, and at least the last two."""
    (low, middle, high), at_low, below, above, at_high = places, 0.0, 0.0, 0.0, 0.0
    for s in range(len(gains)):
        tilt = theta * w[s]
        at_low += max(gains[s] + tilt * (low - x[s]), 0.0)
        below += max(gains[s] + tilt * (middle - x[s]), 0.0)
        above += max(gains[s] + tilt * (x[s] - middle), 0.0)
        at_high += max(gains[s] + tilt * (x[s] - high), 0.0)
    return at_low, below, above, at_high
