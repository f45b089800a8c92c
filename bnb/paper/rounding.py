"""The allowance for rounding in the paper's bounds."""

import math

import numpy as np

from certiclust.bnb.geometry.box_tree import extent_of
from certiclust.core.arrays import EPSILON, Floats
from certiclust.core.problem import Problem


def rounded_down(problem: Problem, values: Floats, size: int, boxes: Floats, multipliers: Floats) -> float:
    """The sum of the groups' values, less all that rounding can have added to it.

    A running mean of `size` points is off by at most `drift`, which moves a sum of squares Q over weight W by at most
    2·drift·√(W·Q) + W·drift², and a multiplier's term by |λ|·drift. Sums are off by a share of their terms' sizes.
    Multipliers cancel over the groups only up to rounding, and what remains of them can act over a box's width.
    """
    reach, weight = max(np.abs(extent_of(problem)).max(), np.abs(boxes).max()), problem.weights.sum()
    k, _, d = boxes.shape
    value = float(values.sum())
    widths = boxes[:, 1] - boxes[:, 0]
    slopes = np.abs(multipliers).sum(axis=0)
    linear = float(np.vdot(slopes, widths))
    squares = max(value, 0.0) + linear

    drift = 4 * size * EPSILON * math.sqrt(d) * reach
    from_means = drift * (2 * math.sqrt(weight * squares) + weight * drift + float(slopes.sum()))
    from_sums = 8 * EPSILON * (size + k * d + math.log2(len(problem.points)) + 16) * (squares + linear)
    # Along a contiguous axis NumPy sums pairwise, so the error of this sum is within the last line's.
    remainder = np.ascontiguousarray(multipliers.transpose(1, 2, 0)).sum(axis=2)
    return float(value - from_means - from_sums - np.vdot(np.abs(remainder), widths))
