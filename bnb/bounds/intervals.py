"""The weight, mean and cost of any interval of sorted points, accurate to their last few digits.

Prefix sums would give these faster, but by subtraction, which loses everything when groups lie far apart. Here
intervals are only ever joined, and a join only adds and multiplies positive numbers.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from certiclust.core.arrays import EPSILON, Floats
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
