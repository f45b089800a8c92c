"""The inequalities that tighten the relaxation.

Let P_ij be 1/W if i and j share a cluster of weight W, and 0 otherwise, so that Z_ij = √(w_i·w_j)·P_ij. A cut gives
each of a few points a sign b, and says

    Σ_{b_i = −1} P_ii + Σ_{i<j} b_i·b_j·P_ij ≥ 0.

Valid because a cluster whose members' signs sum to t adds t(t − 1)/2W to the left side, and t is an integer. The
signs (−, +) give the pair cut P_ij ≤ P_ii, and (−, +, +) the triangle cut P_ij + P_ih ≤ P_ii + P_jh.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from certiclust.core.arrays import Floats
from certiclust.core.jit import kernel

Rows: TypeAlias = NDArray[np.int16]
"""One cut to a row: the number of its negative points, the number of all, the points (negative first), zeros."""

NEGATIVES, SIZE, POINTS = 0, 1, 2


@kernel
def subtract_cuts(matrix: Floats, rows: Rows, multipliers: Floats, scales: Floats, magnitudes: Floats) -> int:
    """Take each cut, times its multiplier, from a symmetric matrix in place. Malformed rows are left out.

    Adds the absolute values of each row's changes to `magnitudes`, and returns the number of cuts used.
    """
    used = 0
    for c in range(len(rows)):
        if multipliers[c] > 0 and _is_cut(rows, c, len(matrix)):
            used += 1
            negatives = rows[c, NEGATIVES]
            for p in range(rows[c, SIZE]):
                i = rows[c, POINTS + p]
                if p < negatives:
                    change = multipliers[c] * scales[i] * scales[i]
                    matrix[i, i] -= change
                    magnitudes[i] += change
                for q in range(p):
                    j = rows[c, POINTS + q]
                    change = 0.5 * multipliers[c] * scales[i] * scales[j]
                    magnitudes[i] += change
                    magnitudes[j] += change
                    if (p < negatives) != (q < negatives):
                        change = -change
                    matrix[i, j] -= change
                    matrix[j, i] -= change
    return used


@kernel
def _is_cut(rows: Rows, c: int, n: int) -> bool:
    """Whether the row names distinct points, all of which exist."""
    valid = POINTS + rows[c, SIZE] <= rows.shape[1]
    for p in range(POINTS, POINTS + rows[c, SIZE] if valid else 0):
        valid &= 0 <= rows[c, p] < n
        for q in range(POINTS, p):
            valid &= rows[c, p] != rows[c, q]
    return bool(valid)
