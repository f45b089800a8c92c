"""The inequalities that tighten the relaxation, and what the iteration and the certificate do with them.

Let P_ij be 1/W if i and j share a cluster of weight W, and 0 otherwise, so that Z_ij = √(w_i·w_j)·P_ij. A cut gives
each of a few points a sign b, and says

    Σ_{b_i = −1} P_ii + Σ_{i<j} b_i·b_j·P_ij ≥ 0.

Valid because a cluster whose members' signs sum to t adds t(t − 1)/2W to the left side, and t is an integer. The
signs (−, +) give the pair cut P_ij ≤ P_ii, and (−, +, +) the triangle cut P_ij + P_ih ≤ P_ii + P_jh.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from certiclust.bnb.bounds.sdp import tuning
from certiclust.core.arrays import Floats, Singles
from certiclust.core.jit import kernel

Rows: TypeAlias = NDArray[np.int16]
"""One cut to a row: the number of its negative points, the number of all, the points (negative first), zeros."""

NEGATIVES, SIZE, POINTS = 0, 1, 2
ROW_LENGTH = POINTS + tuning.LARGEST_CUT


class Cuts(NamedTuple):
    rows: Rows
    multipliers: Singles

    @staticmethod
    def none() -> "Cuts":
        return Cuts(np.zeros((0, ROW_LENGTH), np.int16), np.zeros(0, np.float32))

    def renewed(self, fresh: Rows) -> "Cuts":
        """Drop the cuts without a multiplier, and add those of `fresh` that are new."""
        active = self.multipliers > 0
        rows = np.concatenate([self.rows[active], fresh])
        multipliers = np.concatenate([self.multipliers[active], np.zeros(len(fresh), np.float32)])
        # Two cuts with one key only cost the pool a cut. The first point leads, so that a sweep reads row by row.
        mixed = rows @ np.random.default_rng(0).integers(2**62, size=ROW_LENGTH)
        kept = np.unique(rows[:, POINTS].astype(np.int64) << 48 | mixed & (2**48 - 1), return_index=True)[1]
        return Cuts(rows[kept], multipliers[kept])

    @property
    def terms(self) -> int:
        """The number of matrix entries that a sweep reads."""
        sizes = self.rows[:, SIZE]
        return int((sizes * (sizes + 1)).sum()) // 2


@kernel
def sweep(matrix: Singles, rows: Rows, multipliers: Singles, scales: Singles, diagonal_steps: Singles) -> None:
    """Hildreth's pass, in place on a lower triangle: project onto each cut in turn, or give back an earlier push.

    `scales` holds 1/√w, and `diagonal_steps` the inverse weight of each diagonal entry in the projection's norm.
    """
    half = np.float32(0.5)
    for c in range(len(rows)):
        negatives, size = rows[c, NEGATIVES], rows[c, SIZE]
        if size == 3 and negatives == 1:  # Most cuts are triangles, and run three times faster without loops.
            i, j, h = np.uint16(rows[c, POINTS]), np.uint16(rows[c, POINTS + 1]), np.uint16(rows[c, POINTS + 2])
            ij, ih, jh = (max(i, j), min(i, j)), (max(i, h), min(i, h)), (max(j, h), min(j, h))
            on_ii, on_ij = scales[i] * scales[i], scales[i] * scales[j]
            on_ih, on_jh = scales[i] * scales[h], scales[j] * scales[h]
            slack = on_ii * matrix[i, i] + on_jh * matrix[jh] - on_ij * matrix[ij] - on_ih * matrix[ih]
            norm = on_ii * on_ii * diagonal_steps[i] + half * (on_ij * on_ij + on_ih * on_ih + on_jh * on_jh)
            push = max(-multipliers[c], -slack / norm)
            if push != 0:
                multipliers[c] += push
                matrix[i, i] += push * on_ii * diagonal_steps[i]
                matrix[ij] -= half * push * on_ij
                matrix[ih] -= half * push * on_ih
                matrix[jh] += half * push * on_jh
            continue
        slack = norm = np.float32(0)
        for p in range(size):
            i = np.uint16(rows[c, POINTS + p])
            signed = -scales[i] if p < negatives else scales[i]
            if p < negatives:
                on_ii = signed * signed
                slack += on_ii * matrix[i, i]
                norm += on_ii * on_ii * diagonal_steps[i]
            for q in range(p):
                j = np.uint16(rows[c, POINTS + q])
                on_ij = signed * (-scales[j] if q < negatives else scales[j])
                slack += on_ij * matrix[max(i, j), min(i, j)]
                norm += half * on_ij * on_ij
        push = max(-multipliers[c], -slack / norm)
        if push != 0:
            multipliers[c] += push
            for p in range(size):
                i = np.uint16(rows[c, POINTS + p])
                signed = -scales[i] if p < negatives else scales[i]
                if p < negatives:
                    matrix[i, i] += push * signed * signed * diagonal_steps[i]
                for q in range(p):
                    j = np.uint16(rows[c, POINTS + q])
                    matrix[max(i, j), min(i, j)] += half * push * signed * (-scales[j] if q < negatives else scales[j])


@kernel
def subtract_cuts(matrix: Floats, rows: Rows, multipliers: Floats, scales: Floats, magnitudes: Floats) -> int:
    """Take each cut, times its multiplier, from a symmetric matrix in place.

    Adds the absolute values of each row's changes to `magnitudes`, and returns the number of cuts used.
    """
    used = 0
    for c in range(len(rows)):
        if multipliers[c] > 0:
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
