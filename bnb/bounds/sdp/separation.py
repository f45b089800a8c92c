"""The pool of cuts, and the search for violated ones by greedy growth and vectorised exchanges of one point."""

from typing import NamedTuple, TypeAlias

import numpy as np

from certiclust.bnb.bounds.sdp import tuning
from certiclust.bnb.bounds.sdp.cuts import NEGATIVES, POINTS, SIZE, Rows
from certiclust.core.arrays import Floats, Indices, Ints, Singles
from certiclust.core.jit import kernel

INDEX_MASK = 4095
"""A score's last 12 bits are replaced by its index. That is room for more than `tuning.LARGEST_MATRIX` points."""

_Scratch: TypeAlias = tuple[Singles, Ints, Singles, Singles]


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
        # Two cuts with one key only cost the pool a cut. The first point leads, so that a sweep reads row by row.
        mixed = rows @ np.random.default_rng(0).integers(2**62, size=rows.shape[1])
        kept = np.unique(rows[:, POINTS].astype(np.int64) << 48 | mixed & (2**48 - 1), return_index=True)[1]
        return CutPool(rows[kept], multipliers[kept])

    @property
    def terms(self) -> int:
        """The number of matrix entries that a sweep reads."""
        sizes = self.rows[:, SIZE]
        return int((sizes * (sizes + 1)).sum()) // 2


class Violated(NamedTuple):
    rows: Rows
    depths: Singles
    """How far each cut is violated, as a distance."""


def separate(shares: Singles, scales: Singles, pool: CutPool, grow: bool, rng: np.random.Generator) -> Violated:
    """Cuts that P = `shares` violates: pairs and triangles, and, with `grow`, variations of the pool's strongest."""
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
    depths, (field, scores) = np.empty(len(rows), np.float32), np.empty((2, n), np.float32)
    members = np.empty((2, rows.shape[1] - POINTS), np.int64)
    _vary(shares, scales, rows, additions, pairs, depths, (shares.diagonal().copy(), members, field, scores))
    return Violated(rows[depths > 0], depths[depths > 0])


def deepest(found: tuple[Violated, ...], count: int) -> Rows:
    rows, depths = (np.concatenate(column) for column in zip(*found, strict=True))
    return rows[np.argsort(-depths, kind="stable")[:count]]


@kernel
def _seed_pairs(shares: Singles, draws: Floats, rows: Rows, partners: Ints) -> None:
    """Pair each i with random j where P_ij > P_ii/2: if P ≥ 0, every violated triangle holds such a pair."""
    n = len(shares)
    each = len(rows) // n
    for i in range(n):
        partners[0], count = (i + 1) % n, 0
        for j in range(n):
            if j != i and 2 * shares[i, j] > shares[i, i]:
                partners[count] = j
                count += 1
        for c in range(i * each, (i + 1) * each):
            rows[c, NEGATIVES], rows[c, SIZE] = 1, 2
            rows[c, POINTS], rows[c, POINTS + 1] = i, partners[int(draws[c] * count)]


@kernel
def _vary(
    shares: Singles, scales: Singles, rows: Rows, additions: Ints, pairs: int, depths: Singles, scratch: _Scratch
) -> None:
    """Give each row the best points for the signs in `additions`, in place, and record its depth.

    Past the first `pairs` rows, each member is then exchanged for the best point. `field` is Σ b_i·P_i.
    """
    diagonal, members, field, scores = scratch
    points, signs, keys = members[0], members[1], scores.view(np.int32)
    for c in range(len(rows)):
        size = int(np.int64(rows[c, SIZE]))
        for h in range(len(field)):
            field[h] = 0
        for p in range(size):
            points[p], signs[p] = rows[c, POINTS + p], -1 if p < rows[c, NEGATIVES] else 1
            _add_row(field, shares, points[p], signs[p])
        for a in range(2):
            if additions[c, a] != 0 and size < min(len(points), len(field)):
                signs[size] = additions[c, a]
                points[size] = _best_point(field, diagonal, points, signs, size, size + 1, scores, keys)
                if c >= pairs:
                    _add_row(field, shares, points[size], signs[size])
                size += 1
        for turn in range(size if c >= pairs else 0):
            p = (turn + c) % size
            _add_row(field, shares, points[p], -signs[p])
            points[p] = _best_point(field, diagonal, points, signs, p, size, scores, keys)
            _add_row(field, shares, points[p], signs[p])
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


@kernel
def _add_row(field: Singles, shares: Singles, point: int, sign: int) -> None:
    factor, row = np.float32(sign), shares[point]
    for h in range(len(field)):
        field[h] += factor * row[h]


@kernel
def _best_point(
    field: Singles, diagonal: Singles, points: Ints, signs: Ints, place: int, size: int, scores: Singles, keys: Indices
) -> int:
    """The point outside the cut that violates it most at `place`. `keys` views the bits of `scores`."""
    factor, own = np.float32(-signs[place]), np.float32(signs[place] < 0)
    for h in range(len(field)):
        scores[h] = factor * field[h] - own * diagonal[h]
    for p in range(size):
        if p != place:
            scores[points[p]] = -np.inf
    best = np.int32(-(2**31))
    for h in range(len(keys)):  # A maximum of integers vectorises, where one of floats with its index does not.
        ordered = keys[h] ^ ((keys[h] >> 31) & 0x7FFFFFFF)
        best = max(best, np.int32((ordered & ~INDEX_MASK) | h))
    return int(best & INDEX_MASK)


@kernel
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
