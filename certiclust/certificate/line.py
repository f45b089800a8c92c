"""Evidence of kind `line`: a price for each cluster, on the first axis alone.

On a line some optimal clusters are intervals. Let F be any numbers on the n + 1 cuts between sorted points, and let top
be the greatest F[j] − F[i] − cost(i, j) over all intervals. Summing over k intervals, the optimum is at least
F[n] − F[0] − k · top. `_potentials` finds a good F and need not be trusted.
"""

from typing import TypeAlias

import numpy as np

from certiclust.certificate.file import UNDERFLOW
from certiclust.core.arrays import EPSILON, Floats
from certiclust.core.jit import strict_kernel

Run: TypeAlias = tuple[float, float, float, float, float, float, float]
"""Consecutive points, and the gap after the last: their length, Σ w, then Σ w · distance and Σ w · distance² from the
left end, the same from the right end, and Σ w w' (x − x')² over pairs, which is Σ w times their cost."""

_NOTHING = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
_RESTART = 32


def line_bound(points: Floats, weights: Floats, k: int, price: float) -> float:
    """Rounding: runs are joined by sums and products of positive numbers, at most 3 log₂ n + 33 joins deep, and a
    pair's term passes along four such chains of four roundings to a join.
    """
    order, levels = np.argsort(points[:, 0]), len(points).bit_length() + 1
    gaps, n = np.diff(points[order, 0], append=points[order[-1], 0]), len(points)
    blocks = _blocks_of(gaps, weights[order])
    potentials = _potentials(blocks, price)
    top, loss = _highest(blocks, potentials, 8 * (3 * levels + _RESTART) * EPSILON)
    top += levels * (loss + 2 * UNDERFLOW / weights.min())
    return float((potentials[n] - potentials[0]) * (1 - 2 * EPSILON) - k * max(top, 0.0) * (1 + 4 * EPSILON))


@strict_kernel
def _join(left: Run, right: Run) -> Run:
    (length, w, a, aa, b, bb, pairs), (other_length, v, c, cc, e, ee, other_pairs) = left, right
    return (
        length + other_length,
        w + v,
        a + (c + length * v),
        aa + (cc + length * (2 * c + length * v)),
        e + (b + other_length * w),
        ee + (bb + other_length * (2 * b + other_length * w)),
        (pairs + other_pairs) + (bb * v + cc * w + 2 * b * c),
    )


@strict_kernel
def _block(blocks: Floats, row: int) -> Run:
    run = blocks[row]
    return run[0], run[1], run[2], run[3], run[4], run[5], run[6]


@strict_kernel
def _blocks_of(gaps: Floats, weights: Floats) -> Floats:
    """Row n + s is point s, and each earlier row r joins rows 2r and 2r + 1."""
    n = len(gaps)
    blocks = np.zeros((2 * n, 7))
    for row in range(2 * n - 1, 0, -1):
        if row >= n:
            gap, weight = gaps[row - n], weights[row - n]
            run = (gap, weight, 0.0, 0.0, weight * gap, weight * gap * gap, 0.0)
        else:
            run = _join(_block(blocks, 2 * row), _block(blocks, 2 * row + 1))
        for field in range(7):
            blocks[row, field] = run[field]
    return blocks


@strict_kernel
def _run(blocks: Floats, start: int, stop: int) -> Run:
    left, right, start, stop = _NOTHING, _NOTHING, start + len(blocks) // 2, stop + len(blocks) // 2
    while start < stop:
        if start % 2:
            left = _join(left, _block(blocks, start))
        if stop % 2:
            right = _join(_block(blocks, stop - 1), right)
        start, stop = (start + 1) // 2, stop // 2
    return _join(left, right)


@strict_kernel
def _best_start(
    blocks: Floats, potentials: Floats, first: int, last: int, stop: int, height: float, error: float
) -> tuple[int, float, float]:
    """The i from first to last with the greatest height − F[i] − cost(i, stop); that value; and by how much the exact
    value of any i may exceed that of the chosen one, if each errs by `error` times the size of its terms.
    """
    best, highest, its_error, ceiling, run = last, -np.inf, 0.0, -np.inf, _NOTHING
    for i in range(last, first - 1, -1):
        is_fresh = (last - i) % _RESTART == 0  # A long chain of joins would gather rounding errors.
        run = _run(blocks, i, stop) if is_fresh else _join(_block(blocks, len(blocks) // 2 + i), run)
        cost = run[6] / run[1]
        value = height - potentials[i] - cost
        own_error = error * (abs(value) + cost)
        ceiling = max(ceiling, value + own_error)
        if value > highest:
            best, highest, its_error = i, value, own_error
    return best, highest, ceiling - highest + its_error


@strict_kernel
def _highest(blocks: Floats, potentials: Floats, error: float) -> tuple[float, float]:
    """The top, and the most that a choice of a start can have lost by rounding.

    Costs obey the quadrangle inequality, so the best start moves right with the end. The start for a middle end thus
    divides the search. If rounding picks one that is worse by δ, the other ends lose at most δ, once on each level.
    """
    n = len(potentials) - 1
    top, loss, waiting = -np.inf, 0.0, [(1, n, 0, n - 1)]
    while waiting:
        least_end, most_end, first, last = waiting.pop()
        if least_end <= most_end:
            end = (least_end + most_end) // 2
            start, value, lost = _best_start(blocks, potentials, first, min(last, end - 1), end, potentials[end], error)
            top, loss = max(top, value), max(loss, lost)
            waiting.append((least_end, end - 1, first, start))
            waiting.append((end + 1, most_end, start, last))
    return top, loss


@strict_kernel
def _potentials(blocks: Floats, price: float) -> Floats:
    """F[j] is the least cost of the first j points, plus the price for each interval.

    A stretch is taken up when F is final up to its left end. Its right end then tries the starts that can still win.
    """
    n = len(blocks) // 2
    potentials, starts = np.full(n + 1, np.inf), np.zeros(n + 1, np.int64)
    potentials[0] = 0.0
    waiting = [(0, n, 0, 0)]
    while waiting:
        left, right, first, last = waiting.pop()
        start, value, _ = _best_start(blocks, potentials, first, last, right, 0.0, 0.0)
        if price - value < potentials[right]:
            potentials[right], starts[right] = price - value, start
        if right - left > 1:
            middle = (left + right) // 2
            waiting.append((middle, right, left + 1, middle))
            waiting.append((left, middle, min(starts[left], starts[right]), starts[right]))
    return potentials
