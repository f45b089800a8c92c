"""The Lagrangean bound of a node under linear rows, which an exact search over each centre's box proves."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from certiclust.bnb.linear_rows.rows import Sides, parts_of
from certiclust.core.arrays import EPSILON, Floats
from certiclust.core.jit import inline, kernel
from certiclust.core.problem import Problem


class Proof(NamedTuple):
    value: float
    sites: Floats
    """Shape (k, d): the best place that was found for each centre."""
    boxes: Floats
    """The boxes, less parts in which no clustering costs below the target."""
    visits: int


class Cluster(NamedTuple):
    """One cluster's term of the dual."""

    points: Floats
    weights: Floats
    prices: Floats
    pull: Floats
    """The price of each coordinate of its centre."""


def prove(
    problem: Problem, sides: Sides, multipliers: Floats, boxes: Floats, sites: Floats, slack: float, target: float,
    budget: int, check: Callable[[], None],
) -> Proof:  # fmt: skip
    """Bound the cost of the clusterings that meet the rows and have a centre in each box.

    Valid because multipliers y of the right signs make y·(limits − matrix·v) at most 0 for each such clustering. With
    that added to the cost, and the rows dropped, the clusters are independent. With prices p = yᵀ·matrix, cluster c
    then costs at least

        min over μ in its box of  Σ_s min(0, w_s ‖x_s − μ‖² − p_cs) − p_c·μ.

    `_search_box` bounds that to within `slack`, or as well as `budget` visits of points allow. `sites` only give it
    values to beat. Where a centre's term is so high that the sum reaches `target`, its box is cut back.
    """
    (n, d), k = problem.points.shape, len(boxes)
    y = np.maximum(multipliers, sides.least_multipliers)
    prices, pulls, rest = parts_of(y @ sides.matrix, k, n, d)
    reach = np.maximum(abs(boxes).max(axis=1), abs(problem.points).max(axis=0))
    extents = np.concatenate([np.ones(k * n), reach.ravel(), abs(sides.others).max(axis=0)])
    size = abs(y) @ (abs(sides.matrix) @ extents + abs(sides.limits)) + 4 * problem.weights.sum() * (reach**2).sum()
    # Every sum has fewer terms than this, and their sizes add up to less than `size`.
    rounding = 8 * EPSILON * (n + d + k + len(y) + len(rest)) * size
    base = y @ sides.limits - (rest * sides.others).max(axis=0).sum() - rounding

    found, kept, least, visits = sites.clip(boxes[:, 0], boxes[:, 1]), boxes.copy(), np.zeros(k), 0
    clusters = [Cluster(problem.points, problem.weights, prices[c], pulls[c]) for c in range(k)]
    best = [value_at(clusters[c], found[c], np.empty(n)) for c in range(k)]
    room = max(0.0, target - base - sum(best)) + k * slack
    first: dict[bytes, int] = {}  # Clusters that nothing tells apart need one search.
    for c in range(k):
        terms = prices[c], pulls[c], boxes[c]
        if (twin := first.setdefault(b"".join(term.tobytes() for term in terms), c)) < c:
            least[c], kept[c], found[c], best[c] = least[twin], kept[twin], found[twin], best[twin]
            continue
        check()
        least[c], used = _search_box(clusters[c], kept[c], found[c], best[c], slack, best[c] + room, budget)
        visits += used
    value = float(base + least.sum())
    may_cut = (value + (np.array(best) + room - least) - rounding >= target) & (kept[:, 0] <= kept[:, 1]).all(axis=1)
    return Proof(value, found, np.where(may_cut[:, None, None], kept, boxes), visits)


@kernel
def value_at(cluster: Cluster, site: Floats, excesses: Floats) -> float:
    """The cluster's term at one place. It writes what joining costs each point."""
    total = 0.0
    for s in range(len(excesses)):
        excesses[s] = cluster.weights[s] * distance(cluster.points, s, site) - cluster.prices[s]
    for i in range(len(site)):
        total -= cluster.pull[i] * site[i]
    for s in range(len(excesses)):
        total += min(0.0, excesses[s])
    return total


@inline
def distance(points: Floats, s: int, site: Floats) -> float:
    total = 0.0
    for i in range(len(site)):
        total += (points[s, i] - site[i]) ** 2
    return total


@inline
def lowest_place(weight: float, moment: float, low: float, high: float) -> float:
    """Where weight·μ² − 2·moment·μ is least."""
    if weight > 0:
        return min(max(moment / weight, low), high)
    return high if moment > 0 else low


@kernel
def _search_box(
    cluster: Cluster, box: Floats, site: Floats, best: float, slack: float, cutoff: float, budget: int
) -> tuple[float, int]:
    """Return a bound on one cluster's term, and the visits. A better place replaces `site`, and `box` shrinks to hold
    every part whose bound is below `cutoff`.

    Over a part of the box, g = w·‖x − μ‖² − p lies between some `low` and `high`. A point with high ≤ 0 adds g, one
    with low ≥ 0 adds nothing, and for any other min(0, g) lies above its chord. The sum of these is a round quadratic
    in μ, whose least value over the part has a closed form. Only the undecided points go on to the two halves.
    """
    points, weights, prices, pull = cluster
    (n, d), levels = points.shape, 64
    parts, depths = np.empty((levels + 2, 2, d)), np.zeros(levels + 2, np.int64)
    undecided, counts = np.empty((levels + 2, n), np.int32), np.zeros(levels + 2, np.int64)
    # The moments, the weight and the constant of the quadratic: of the decided points, and with the chords.
    decided, chords, place = np.zeros((levels + 2, d + 2)), np.empty(d + 2), np.zeros(d)
    squares = np.empty(n)
    for s in range(n):
        undecided[0, s], squares[s] = s, weights[s] * distance(points, s, place)
    for i in range(d):
        decided[0, i] = pull[i] / 2
        parts[0, 0, i], parts[0, 1, i], box[0, i], box[1, i] = box[0, i], box[1, i], np.inf, -np.inf
    counts[0], top, least, visits = n, 0, np.inf, 0
    while top >= 0:
        source, level, count = depths[top], depths[top] + 1, 0
        for i in range(d + 2):
            decided[level, i], chords[i] = decided[source, i], 0.0
        for position in range(counts[source]):
            s, near, far = undecided[source, position], 0.0, 0.0
            for i in range(d):
                below, above = parts[top, 0, i] - points[s, i], points[s, i] - parts[top, 1, i]
                near += max(max(below, above), 0.0) ** 2
                far += min(below, above) ** 2
            low, high = weights[s] * near - prices[s], weights[s] * far - prices[s]
            if high <= 0:
                for i in range(d):
                    decided[level, i] += weights[s] * points[s, i]
                decided[level, d] += weights[s]
                decided[level, d + 1] += squares[s] - prices[s]
            elif low < 0:
                share = low / (low - high)
                for i in range(d):
                    chords[i] += share * weights[s] * points[s, i]
                chords[d] += share * weights[s]
                chords[d + 1] += share * (squares[s] - prices[s] - high)
                undecided[level, count] = s
                count += 1
        counts[level] = count
        visits += counts[source] + 4

        weight, bound, value, axis = decided[level, d] + chords[d], decided[level, d + 1] + chords[d + 1], 0.0, 0
        for i in range(d):
            moment = decided[level, i] + chords[i]
            place[i] = lowest_place(weight, moment, parts[top, 0, i], parts[top, 1, i])
            bound += place[i] * (weight * place[i] - 2 * moment)
            value += place[i] * (decided[level, d] * place[i] - 2 * decided[level, i])
            if parts[top, 1, i] - parts[top, 0, i] > parts[top, 1, axis] - parts[top, 0, axis]:
                axis = i
        if bound < best - slack:
            value += decided[level, d + 1]
            for position in range(count):
                s = undecided[level, position]
                value += min(0.0, weights[s] * distance(points, s, place) - prices[s])
            if value < best:
                best = value
                for i in range(d):
                    site[i] = place[i]
        if bound < best - slack and count > 0 and level < levels and visits < budget:
            for i in range(d):
                parts[top + 1, 0, i], parts[top + 1, 1, i] = parts[top, 0, i], parts[top, 1, i]
            middle = (parts[top, 0, axis] + parts[top, 1, axis]) / 2
            side = 1 if place[axis] < middle else 0  # The half with the lowest place goes first.
            parts[top + 1, side, axis] = parts[top, 1 - side, axis] = middle
            depths[top] = depths[top + 1] = level
            top += 1
            continue
        least = min(least, bound)
        if bound < cutoff:
            for i in range(d):
                box[0, i], box[1, i] = min(box[0, i], parts[top, 0, i]), max(box[1, i], parts[top, 1, i])
        top -= 1
    return least, visits
