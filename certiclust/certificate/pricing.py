"""Evidence of kind `prices`: a search of boxes, which shows that no cluster is worth more than a ceiling.

Give each point a price u. A set S of points with centroid m has the value Σ_S w (u − ‖x − m‖²), and a clustering costs
Σ w u less the values of its clusters. If m lies in a box [l, h], then, because Σ_S w (x − m) = 0,

    value(S) = Σ_S w · gain(x) − Σ_S w · Σ_i (m_i − l_i)(h_i − m_i),    gain(x) = u − Σ_i (x_i − l_i)(x_i − h_i).

The last term is not negative, so the sum of all positive w · gain bounds every such set. A box whose bound is above
the ceiling is cut in two. The rest makes that quick: `_sift`, and `boxes.shrink`.
"""

import math
from collections.abc import Callable

import numpy as np

from certiclust.certificate.boxes import (
    CORNER,
    FACTS,
    FAILED,
    FOLDED_SIZE,
    HEIGHT,
    HIGH,
    LOW,
    MOMENT,
    MOST_UPDATES,
    SIFTED_AT,
    SIFTINGS,
    SIZE,
    UNDECIDED,
    VISITS_PER_CALL,
    WEIGHT,
    Points,
    cut,
    empty_stack,
    extent,
    face_of_hole,
    folded_gains,
    relative_error,
    shrink,
    squared_radius,
    update_gains,
)
from certiclust.certificate.file import UNDERFLOW, Arrays
from certiclust.certificate.tree import Region
from certiclust.core.arrays import EPSILON, Floats, Ints
from certiclust.core.jit import inline, lean_kernel


def prices_reach(
    goal: float, points: Floats, weights: Floats, region: Region, arrays: Arrays, check: Callable[[], None]
) -> bool:
    """Whether the prices prove the goal for the region."""
    prices = arrays.floats("prices", len(points))
    ceilings = ceilings_for(goal, weights * prices, region.counts, arrays)
    search = _Search(points, weights, prices, region, check)
    return all(search.stays_below(ceiling, box) for ceiling, box in zip(ceilings, region.boxes, strict=True))


def ceilings_for(goal: float, payments: Floats, counts: Ints, arrays: Arrays) -> Floats:
    """Values of the groups' clusters that leave the goal. The file's only say how to share out the room."""
    ceilings = arrays.floats("ceilings", len(counts))
    rounding = 8 * EPSILON * (np.abs(payments).sum() + counts @ np.abs(ceilings) + abs(goal)) + UNDERFLOW
    ceilings += (math.fsum(payments.tolist()) - math.fsum(counts * ceilings) - goal - rounding) / counts.sum()
    return ceilings


def is_empty(region: Region, check: Callable[[], None]) -> bool:
    """Whether the holes cover some box: only then does a search with no points stay below a negative ceiling."""
    search = _Search(np.zeros((0, region.boxes.shape[2])), np.zeros(0), np.zeros(0), region, check)
    return any(search.stays_below(-1.0, box) for box in region.boxes)


class _Search:
    def __init__(
        self, points: Floats, weights: Floats, prices: Floats, region: Region, check: Callable[[], None]
    ) -> None:
        n, d = points.shape
        self._points = Points(
            points.T.copy(), weights.copy(), prices.copy(), np.empty(n), np.empty((2, d)), np.empty((3, n))
        )
        self._holes, self._check = np.array(region.holes).reshape(-1, 2, d), check
        self._stack = empty_stack(d)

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
def _search(points: Points, holes: Floats, ceiling: float, is_free: bool, stack: Floats, waiting: int) -> int:
    """Work for a while on the last of the waiting boxes. Return how many are left, or `FAILED`.

    With `is_free`, the first box holds every centroid. It is then enough to bound one set of the highest value, and
    that set has all points with u > ‖x − m‖² and none with less, or it could be improved.
    """
    d, visits, current, updates = len(points.x), 0, -1, 0
    while waiting and visits < VISITS_PER_CALL:
        box, facts = stack[waiting - 1], stack[waiting - 1, FACTS]
        visits += (int(facts[UNDECIDED]) + len(holes) + 20) * d
        axis, place, is_covered = face_of_hole(box, holes)
        diagonal, widest = extent(box, d)
        if not is_covered and diagonal < facts[SIFTED_AT] / 16:
            facts[SIFTED_AT], current = diagonal, -1
            is_covered = _sift(points, box, is_free) <= ceiling
        if is_covered:
            waiting -= 1
            continue

        count = int(facts[UNDECIDED])
        if count != current or updates > MOST_UPDATES:
            _fresh_gains(points, box)
            current, updates = count, 0
        gained, taken, moves = update_gains(points, box)
        updates += moves
        rounding = relative_error(points, box) * facts[SIZE] + UNDERFLOW
        surplus = folded_gains(box, d) + gained + rounding - ceiling
        if surplus <= 0:
            waiting -= 1
            continue

        if axis < 0:
            excess = (taken + facts[WEIGHT]) * squared_radius(box, d)  # Of the bound, over the value at the middle.
            if widest < 0 or not surplus - 2 * rounding <= excess * (1 + 1e-6):
                return FAILED
            if is_free and surplus * d > 5 * excess:  # Otherwise a few halvings will do.
                updates += d
                if not shrink(points, box, ceiling, diagonal, np.inf):
                    waiting -= 1
                    continue
                shrunk, widest = extent(box, d)
                if shrunk <= 0.8 * diagonal:
                    continue
            axis, place = widest, 0.5 * (box[LOW, widest] + box[HIGH, widest])
        if waiting == len(stack):
            return FAILED
        cut(stack, waiting - 1, axis, place)
        waiting += 1
    return waiting


@inline
def _sift(points: Points, box: Floats, is_free: bool) -> float:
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

    margin, bound, size, stakes = (d + 8) * EPSILON, 0.0, 0.0, 0.0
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
            size, stakes = size + w[s] * (abs(u[s]) + far[s]), stakes + w[s] * abs(u[s])
            continue
        count -= 1
        w[s], w[count], u[s], u[count] = w[count], w[s], u[count], u[s]
        for i in range(d):
            x[i, s], x[i, count] = x[i, count], x[i, s]
    facts[UNDECIDED], facts[SIZE], facts[SIFTINGS] = count, facts[FOLDED_SIZE] + size, facts[SIFTINGS] + 1
    if size > 1000 * stakes:  # The box dwarfs the clusters in it, so that sifting does more than the gains.
        facts[SIFTED_AT] = np.inf

    for i in range(d if facts[WEIGHT] > 0 else 0):
        best = min(max(box[MOMENT, i] / facts[WEIGHT], 0.0), box[HIGH, i] - box[LOW, i])
        bound += best * (2 * box[MOMENT, i] - facts[WEIGHT] * best)
    return float(bound + facts[HEIGHT] + relative_error(points, box) * facts[SIZE] + UNDERFLOW)


@inline
def _fresh_gains(points: Points, box: Floats) -> None:
    count = int(box[FACTS, UNDECIDED])
    for s in range(count):
        points.gains[s] = points.u[s]
    for i in range(len(points.x)):
        low, high = points.gains_box[LOW, i], points.gains_box[HIGH, i] = box[LOW, i], box[HIGH, i]
        for s in range(count):
            points.gains[s] -= (points.x[i, s] - low) * (points.x[i, s] - high)
