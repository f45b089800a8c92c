"""Exact k-means on a line, by dynamic programming.

Optimal clusters on a line are intervals. The limit on their number is replaced by a price for each, as in Grønlund
et al., "Fast exact k-means, k-medians and Bregman divergence clustering in 1D". One pass over the points then finds
the cheapest partition, in time and memory that do not depend on k, and a few passes find the price that buys k.
"""

from typing import NamedTuple

import numpy as np

from certiclust.bnb.bounds.intervals import Line, block, join, relative_error, sorted_line, summarize
from certiclust.bnb.contract import Evidence, Step, Task, Workers
from certiclust.core.arrays import Floats, Ints
from certiclust.core.jit import inline, lean_kernel
from certiclust.core.problem import Problem
from certiclust.core.rules import Rule

POINTS_PER_CALL = 100_000
"""A pass returns to Python this often, for the time limit and Ctrl-C."""

SECONDS_PER_POINT = 5e-7
"""The nominal cost of a pass."""

MOST_PASSES = 100
"""Only a safeguard against a cycle caused by rounding. The bound is valid after any number of passes."""


class Partition(NamedTuple):
    cuts: Ints
    """Interval c holds the sorted points from cuts[c] up to cuts[c + 1]."""
    cost: float

    @property
    def size(self) -> int:
        return len(self.cuts) - 1


class LineBound:
    """The optimum of a problem with one axis, less an allowance for rounding. The region is ignored.

    Why it is valid: for any price λ ≥ 0, let F be the least cost + λ·(number of intervals) over all partitions.
    The best k intervals are among those, so the optimum is at least F − λk. Interval costs obey the quadrangle
    inequality, so the optimum is convex in k and some λ makes this an equality.

    Rounding can make a pass prefer the wrong one of two starts for an interval, but only by a relative error in the
    difference of their F. These differences telescope, so each of the k intervals is charged a few such errors in F.
    """

    valid_for = Rule.RESTRICTIONS

    def step(self, problem: Problem, task: Task, workers: Workers) -> Step:
        line, k = sorted_line(problem.points[:, 0], problem.weights), problem.k
        n = len(line.x)
        fewer, more = _costed(line, np.array([0, n])), Partition(np.arange(n + 1), 0.0)
        best = _splice(line, fewer, more, k)
        price = 2 * min(task.incumbent.cost, best.cost) / k  # The slope, if costs fall as 1/k².
        value, passes = 0.0, 0
        while passes < MOST_PASSES:
            passes += 1
            found = _cheapest_partition(line, price, workers)
            total = found.cost + price * found.size
            allowance = 4 * (k + 1) * relative_error(n) * total
            value = max(value, total - price * k - allowance)
            narrowed = fewer.size < found.size < more.size
            fewer, more = (found, more) if found.size <= k else (fewer, found)
            best = min(best, _splice(line, fewer, more, k), key=lambda partition: partition.cost)
            highest_price = 2 * best.cost  # Some exact price is below this, and a far higher one drowns the costs.
            if best.cost - value <= 2 * allowance and price <= 2 * highest_price:
                break
            chord = (fewer.cost - more.cost) / (more.size - fewer.size)
            bracketed = fewer.size > 1 and more.size < n
            price = min(highest_price, price * (found.size / k) ** 3 if narrowed and not bracketed else max(chord, 0))
        centers = line.x[best.cuts[:-1]] + _summaries(line, best.cuts)[:, 1]
        return Step(
            Evidence(value, "line"), passes * n * SECONDS_PER_POINT, candidates=[centers[:, None]], exhausted=True
        )


def _splice(line: Line, fewer: Partition, more: Partition, k: int) -> Partition:
    """Exactly k intervals: follow `more`, then cross to `fewer` where one of its intervals holds one of the former.

    If both are cheapest at some price, the quadrangle inequality makes the result so too. This settles ties.
    """
    lead = k - fewer.size
    crossing = int(np.argmax(more.cuts[lead + 1 : k + 1] <= fewer.cuts[1:]))
    return _costed(line, np.append(more.cuts[: crossing + lead + 1], fewer.cuts[crossing + 1 :])) if lead else fewer


def _costed(line: Line, cuts: Ints) -> Partition:
    return Partition(cuts, float(_summaries(line, cuts)[:, 3].sum()))


def _summaries(line: Line, cuts: Ints) -> Floats:
    summaries = np.empty((len(cuts) - 1, 4))
    _summarize_each(*line, cuts, summaries)
    return summaries


def _cheapest_partition(line: Line, price: float, workers: Workers) -> Partition:
    n = len(line.x)
    totals, last_cut = np.zeros(n + 1), np.zeros(n + 1, np.int64)
    queue, head, tail = np.zeros((n + 1, 2), np.int64), 0, 1
    for first in range(1, n + 1, POINTS_PER_CALL):
        workers.check()
        stop = min(first + POINTS_PER_CALL, n + 1)
        head, tail = _extend_prefixes(*line, float(price), totals, last_cut, queue, head, tail, first, stop)
    cuts = [n]
    while cuts[-1] > 0:
        cuts.append(last_cut.item(cuts[-1]))
    return _costed(line, np.array(cuts[::-1]))


@lean_kernel
def _extend_prefixes(
    x: Floats,
    weights: Floats,
    blocks: Floats,
    price: float,
    totals: Floats,
    last_cut: Ints,
    queue: Ints,
    head: int,
    tail: int,
    first: int,
    stop: int,
) -> tuple[int, int]:
    """Set totals[j] to F of the first j points, and last_cut[j] to the start of its last interval.

    A later start that beats an earlier one for some j does so for every greater j. So rows head to tail of the queue
    hold the starts that can still win, each with the j from which it does.
    """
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
