"""The cheapest split of sorted points into intervals, at a price for each, and the bound that it proves.

Prefix sums would give an interval's cost faster, but by subtraction, which loses everything when groups lie far apart.
Here intervals are only ever joined, and a join only adds and multiplies positive numbers.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from certiclust.bnb import tuning
from certiclust.bnb.contract import Evidence
from certiclust.core.arrays import EPSILON, Floats, Ints
from certiclust.core.jit import inline, lean_kernel

Summary: TypeAlias = tuple[float, float, float, float]
"""An interval's weight, the distances from its mean to its first and to its last point, and its cost."""


class Line(NamedTuple):
    """Sorted points, and the summaries of all blocks of 2, 4, 8... points that start at a multiple of their size."""

    x: Floats
    weights: Floats
    blocks: Floats
    """Shape (n, 4). The row of a block is the index of the point that starts its second half."""


def sorted_line(x: Floats, weights: Floats) -> Line:
    order = np.argsort(x)
    line = Line(x[order], weights[order], np.empty((len(x), 4)))
    _summarize_blocks(line.x, line.weights, line.blocks)
    return line


def relative_error(n: int) -> float:
    """A bound on the relative rounding error in a summary, or in a cost derived from two, on a line of n points.

    A summary is at most 3·log2(n) joins deep. Its weight gains a rounding at each, and its distances gain the
    errors of two weights, hence the square. A cost is quadratic in the distances.
    """
    return 2 * (3 * n.bit_length() + 2) ** 2 * EPSILON


class Segmentation(NamedTuple):
    cuts: Ints
    """Interval c holds the sorted points from cuts[c] up to cuts[c + 1]."""
    cost: float

    @property
    def size(self) -> int:
        return len(self.cuts) - 1


def prove_at(line: Line, k: int, price: float, check: Callable[[], None]) -> tuple[Evidence, Segmentation, float]:
    """The bound for this price, the cheapest segmentation, and the allowance for rounding that the bound gave up.

    Why it is valid: for any price λ ≥ 0, let F be the least cost + λ·(number of intervals) over all segmentations.
    The best k intervals are among those, so the optimum is at least F − λk.

    Rounding can make a pass prefer the wrong one of two starts for an interval, but only by a relative error in the
    difference of their F. These differences telescope, so each of the k intervals is charged a few such errors in F.
    The sum over the intervals that were found, however many, adds one rounding for each.
    """
    price = max(0.0, float(price))
    found = _cheapest(line, price, check)
    total = found.cost + price * found.size
    allowance = (4 * (k + 1) * relative_error(len(line.x)) + found.size * EPSILON) * total
    return Evidence(total - price * k - allowance, "line", {"price": np.array(price)}), found, allowance


def costed(line: Line, cuts: Ints) -> Segmentation:
    return Segmentation(cuts, float(summaries_of(line, cuts)[:, 3].sum()))


def summaries_of(line: Line, cuts: Ints) -> Floats:
    summaries = np.empty((len(cuts) - 1, 4))
    _summarize_each(*line, cuts, summaries)
    return summaries


def _cheapest(line: Line, price: float, check: Callable[[], None]) -> Segmentation:
    n, length = len(line.x), max(1, tuning.POINTS_PER_CALL)
    totals, last_cut = np.zeros(n + 1), np.zeros(n + 1, np.int64)
    queue, head, tail = np.zeros((n + 1, 2), np.int64), 0, 1
    for first in range(1, n + 1, length):
        check()
        stop = min(first + length, n + 1)
        head, tail = _extend_prefixes(line, price, totals, last_cut, queue, head, tail, first, stop)
    cuts = [n]
    while cuts[-1] > 0:
        cuts.append(last_cut.item(cuts[-1]))
    return costed(line, np.array(cuts[::-1]))


@inline
def join(left: Summary, gap: float, right: Summary) -> Summary:
    """The summary of two adjacent intervals, whose facing points are `gap` apart."""
    weight = left[0] + right[0]
    distance = left[2] + gap + right[1]
    left_share, right_share = left[0] / weight, right[0] / weight
    cost = left[3] + right[3] + left[0] * right_share * distance * distance
    return weight, left[1] + right_share * distance, right[2] + left_share * distance, cost


@inline
def block(weights: Floats, blocks: Floats, start: int, size: int) -> Summary:
    if size == 1:
        return weights[start], 0.0, 0.0, 0.0
    row = start + size // 2
    return blocks[row, 0], blocks[row, 1], blocks[row, 2], blocks[row, 3]


@inline
def summarize(x: Floats, weights: Floats, blocks: Floats, start: int, stop: int) -> Summary:
    """The summary of the points from start up to stop, joined from blocks that first grow and then shrink."""
    summary = (weights[start], 0.0, 0.0, 0.0)
    at = start + 1
    size = at & -at
    while at < stop:
        while size > stop - at:
            size //= 2
        summary = join(summary, x[at] - x[at - 1], block(weights, blocks, at, size))
        at += size
        size = at & -at
    return summary


@lean_kernel
def _summarize_blocks(x: Floats, weights: Floats, blocks: Floats) -> None:
    half = min(1, len(x))  # A literal 1 would make numba compile `block` twice.
    while 2 * half <= len(x):
        for middle in range(half, len(x) - half + 1, 2 * half):
            left, right = block(weights, blocks, middle - half, half), block(weights, blocks, middle, half)
            summary = join(left, x[middle] - x[middle - 1], right)
            for field in range(4):
                blocks[middle, field] = summary[field]
        half *= 2


@lean_kernel
def _extend_prefixes(
    line: Line, price: float, totals: Floats, last_cut: Ints, queue: Ints, head: int, tail: int, first: int, stop: int
) -> tuple[int, int]:
    """Set totals[j] to F of the first j points, and last_cut[j] to the start of its last interval.

    A later start that beats an earlier one for some j does so for every greater j. So rows head to tail of the queue
    hold the starts that can still win, each with the j from which it does.
    """
    x, weights, blocks = line
    for j in range(first, stop):
        while head + 1 < tail and queue[head + 1, 1] <= j:
            head += 1
        start = last_cut[j] = queue[head, 0]
        totals[j] = totals[start] + summarize(x, weights, blocks, start, j)[3] + price
        wins_from = j + 1
        while tail > head and j < len(x):
            rival, rival_from = queue[tail - 1, 0], max(queue[tail - 1, 1], j + 1)
            wins_from = _overtakes(x, weights, blocks, rival, j, totals[j] - totals[rival], rival_from)
            if wins_from > rival_from:
                break
            tail -= 1
        if wins_from <= len(x):
            queue[tail, 0], queue[tail, 1] = j, wins_from
            tail += 1
    return head, tail


@inline
def _overtakes(x: Floats, weights: Floats, blocks: Floats, early: int, late: int, handicap: float, stop: int) -> int:
    """The first end, from `stop` on, at which starting an interval late saves `handicap`; past the line if none does.

    The saving is the cost of joining the skipped points to the interval, not a difference of two large costs.
    """
    skipped, gap = summarize(x, weights, blocks, early, late), x[late] - x[late - 1]
    interval = summarize(x, weights, blocks, late, stop)
    if join(skipped, gap, (interval[0], interval[1], 0.0, 0.0))[3] >= handicap:
        return stop
    size, growing = stop & -stop, True
    while size > 0:
        if stop + size <= len(x):
            longer = join(interval, x[stop] - x[stop - 1], block(weights, blocks, stop, size))
            if join(skipped, gap, (longer[0], longer[1], 0.0, 0.0))[3] < handicap:
                interval, stop = longer, stop + size
                size = stop & -stop if growing else size // 2
                continue
        size, growing = size // 2, False
    return stop + 1


@lean_kernel
def _summarize_each(x: Floats, weights: Floats, blocks: Floats, cuts: Ints, summaries: Floats) -> None:
    for c in range(len(summaries)):
        summary = summarize(x, weights, blocks, cuts[c], cuts[c + 1])
        for field in range(4):
            summaries[c, field] = summary[field]
