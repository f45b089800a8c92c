"""The pool of cuts, and the search for violated ones by greedy growth and vectorised exchanges of one point."""

from typing import NamedTuple, TypeAlias

import numpy as np

from certiclust.bnb.bounds.sdp import tuning
from certiclust.bnb.bounds.sdp.cuts import NEGATIVES, POINTS, SIZE, Rows
from certiclust.core.arrays import Floats, Ints, Singles
from certiclust.core.jit import inline, kernel, lean_kernel

INDEX_MASK = 4095
"""A score's last 12 bits are replaced by its index. That is room for more than `tuning.SEARCHED_POINTS` points."""

_Scratch: TypeAlias = tuple[Singles, Ints, Singles]


class CutPool(NamedTuple):
    rows: Rows
    multipliers: Singles

    @staticmethod
    def empty() -> "CutPool":
        return CutPool(np.zeros((0, POINTS + max(2, tuning.LARGEST_CUT)), np.int16), np.zeros(0, np.float32))

    def renewed(self, fresh: Rows) -> "CutPool":
        """Drop the cuts without a multiplier, and add those of `fresh` that are new."""
        active = self.multipliers > 0
        rows = np.concatenate([self.rows[active], fresh])
        multipliers = np.concatenate([self.multipliers[active], np.zeros(len(fresh), np.float32)])
        # Two cuts with one key only cost the pool a cut. A sweep is fastest over cuts of one shape, row by row.
        mixed = rows @ np.random.default_rng(0).integers(2**62, size=rows.shape[1])
        size, negatives, first = (rows[:, column].astype(np.int64) for column in (SIZE, NEGATIVES, POINTS))
        kept = np.unique(size << 59 | negatives << 55 | first << 40 | mixed & (2**40 - 1), return_index=True)[1]
        return CutPool(rows[kept], multipliers[kept])

    @property
    def terms(self) -> int:
        """The number of matrix entries that a sweep reads."""
        sizes = self.rows[:, SIZE]
        return int((sizes * (sizes + 1)).sum()) // 2


def separate(shares: Singles, scales: Singles, pool: CutPool, grow: bool, rng: np.random.Generator) -> Rows:
    """The deepest cuts that P = `shares` violates: pairs, triangles and, with `grow`, variations of the pool's."""
    n = len(shares)
    rows = np.zeros((n * tuning.TRIANGLE_SEEDS, pool.rows.shape[1]), np.int16)
    _seed_pairs(shares, rng.random(len(rows)), rows, np.empty(n, np.int64))
    additions = np.zeros((len(rows), 2), np.int64)
    additions[:, 0] = n > 2
    pairs = len(rows)
    if grow and pool.multipliers.any():
        strength = np.cumsum(pool.multipliers, dtype=np.float64)
        seeds = pool.rows[np.searchsorted(strength, np.sort(rng.random(n * tuning.GROWN_SEEDS)) * strength[-1])]
        signs = np.array([[0, 0], [1, 0], [-1, 0], [1, -1], [-1, 1]])[rng.integers(5, size=len(seeds))]
        rows, additions = np.concatenate([rows, seeds]), np.concatenate([additions, signs])
    depths, field = np.empty(len(rows), np.float32), np.empty(min(n, tuning.SEARCHED_POINTS), np.float32)
    firsts = (rng.integers(-(-n // len(field)), size=len(rows)) * len(field)).clip(max=n - len(field))
    members = np.empty((2, rows.shape[1] - POINTS), np.int64)
    _vary(shares, scales, rows, additions, firsts, pairs, depths, (shares.diagonal().copy(), members, field))
    count = min(tuning.NEW_CUTS * n, int((depths > 0).sum()))
    deepest: Rows = rows[np.argpartition(-depths, count - 1)[:count]]
    return deepest


@kernel
def _seed_pairs(shares: Singles, draws: Floats, rows: Rows, partners: Ints) -> None:
    """Pair each i with random j where P_ij > P_ii/2: if P ≥ 0, every violated triangle holds such a pair."""
    n = len(shares)
    each = len(rows) // n
    for i in range(n):
        count = 0
        for j in range(n):
            partners[count] = j
            count += (j != i) & (2 * shares[i, j] > shares[i, i])
        if count == 0:
            partners[0] = (i + 1) % n
        for c in range(i * each, (i + 1) * each):
            rows[c, NEGATIVES], rows[c, SIZE] = 1, 2
            rows[c, POINTS], rows[c, POINTS + 1] = i, partners[int(draws[c] * count)]


@lean_kernel
def _vary(
    shares: Singles,
    scales: Singles,
    rows: Rows,
    additions: Ints,
    firsts: Ints,
    pairs: int,
    depths: Singles,
    scratch: _Scratch,
) -> None:
    """Give each row the best points for the signs in `additions`, in place, and record its depth.

    Past the first `pairs` rows, each member is then exchanged if a point is better. Row c searches the points from
    `firsts[c]` on for which `field`, which is Σ b_i·P_i, has room.
    """
    diagonal, members, field = scratch
    points, signs = members[0], members[1]
    for c in range(len(rows)):
        size, first = int(np.int64(rows[c, SIZE])), firsts[c]
        for h in range(len(field)):
            field[h] = 0
        for p in range(size):
            points[p], signs[p] = rows[c, POINTS + p], -1 if p < rows[c, NEGATIVES] else 1
            _add_row(field, first, shares, points[p], signs[p])
        for a in range(2):
            if additions[c, a] != 0 and size < min(len(points), len(field)):
                signs[size] = additions[c, a]
                points[size] = _best_point(field, first, diagonal, points, size, signs[size])
                if c >= pairs:
                    _add_row(field, first, shares, points[size], signs[size])
                size += 1
        for turn in range(size if pairs <= c and size < len(field) else 0):
            p = (turn + c) % size
            _add_row(field, first, shares, points[p], -signs[p])
            rival, gain = _best_point(field, first, diagonal, points, size, signs[p]), 0.0
            for q in range(size):
                if q != p:
                    gain += signs[p] * signs[q] * (shares[points[q], points[p]] - shares[points[q], rival])
            if gain + (signs[p] < 0) * (diagonal[points[p]] - diagonal[rival]) > 0:
                points[p] = rival
            _add_row(field, first, shares, points[p], signs[p])
        depths[c] = _depth(shares, scales, points, signs, size)
        if c < pairs and _depth(shares, scales, points, signs, size - 1) > depths[c]:
            size -= 1
            depths[c] = _depth(shares, scales, points, signs, size)
        rows[c, NEGATIVES], rows[c, SIZE] = 0, size
        for p in range(len(points)):
            rows[c, POINTS + p] = 0
        for p in range(size):  # In order of sign and index, so that equal cuts have equal rows.
            place = 0
            for q in range(size):
                place += signs[q] < signs[p] or (signs[q] == signs[p] and points[q] < points[p])
            rows[c, POINTS + place] = points[p]
            rows[c, NEGATIVES] += signs[p] < 0


@inline
def _add_row(field: Singles, first: int, shares: Singles, point: int, sign: int) -> None:
    factor, row = np.float32(sign), shares[point, first:]
    for h in range(len(field)):
        field[h] += factor * row[h]


@inline
def _best_point(field: Singles, first: int, diagonal: Singles, points: Ints, size: int, sign: int) -> int:
    """The point outside the cut that would violate it most with this sign.

    The members' entries of `field` become NaN, which keeps them out of this search and of later ones for the cut.
    """
    for p in range(size):
        if 0 <= points[p] - first < len(field):
            field[points[p] - first] = np.nan
    factor, own, diagonal = np.float32(-sign), np.float32(sign < 0), diagonal[first:]
    best = np.int32(-(2**31))
    for h in range(len(field)):  # A maximum of integers vectorises, where one of floats with its index does not.
        score = factor * field[h] - own * diagonal[h]
        key = np.float32(score if score > -np.inf else -np.inf).view(np.int32)
        ordered = key ^ ((key >> 31) & 0x7FFFFFFF)
        best = max(best, np.int32((ordered & ~INDEX_MASK) | h))
    return first + int(best & INDEX_MASK)


@inline
def _depth(shares: Singles, scales: Singles, points: Ints, signs: Ints, size: int) -> float:
    """The cut's violation over the norm of its coefficients on Z."""
    slack, norm = 0.0, 0.0
    for p in range(size):
        i = points[p]
        if signs[p] < 0:
            slack += shares[i, i]
        for q in range(p):
            slack += signs[p] * signs[q] * shares[i, points[q]]
            norm += (np.float64(scales[i]) * scales[points[q]]) ** 2
    return float(-slack / np.sqrt(norm))
