"""The rows on one cluster's members, which each place of its centre prices with multipliers of its own."""

from typing import NamedTuple

import numpy as np

from certiclust.core.arrays import Floats
from certiclust.core.jit import kernel


class OwnRows(NamedTuple):
    """`entries`·z ≥ `limits` for the members z of one cluster."""

    entries: Floats
    """Shape (rows, n)."""
    limits: Floats
    largest: float
    """No multiplier exceeds this, which bounds the rounding that they cause."""


@kernel
def fit_multipliers(rows: OwnRows, excesses: Floats, width: float, multipliers: Floats) -> float:
    """Move the multipliers λ towards the best for these costs of joining, and take λ·entries off the costs.

    Returns λ·limits. Any λ from 0 to `rows.largest` is valid, so the search may be rough: it takes each row in turn to
    where members, with their shares smoothed over `width`, just meet it.
    """
    n, total = len(excesses), 0.0
    for r in range(len(multipliers)):
        for s in range(n):
            excesses[s] -= multipliers[r] * rows.entries[r, s]
    for r in range(len(multipliers)):
        start = at = multipliers[r]
        low, high, jump = -1.0, np.inf, width
        for _ in range(40):
            short, slope = rows.limits[r], 0.0
            for s in range(n):
                entry = rows.entries[r, s]
                share = 0.5 - (excesses[s] - (at - start) * entry) * (1 / width)
                short -= entry * min(max(share, 0.0), 1.0)
                slope += entry * entry * ((share > 0) & (share < 1))
            if abs(short) < 1e-6 or (short < 0 and at == 0) or (short > 0 and at == rows.largest):
                break
            low, high = (at, high) if short > 0 else (low, at)
            step = short * width / slope if slope > 0 else jump * np.sign(short)
            at, jump = min(max(at + step, 0.0), rows.largest), 4 * jump
            if not low < at < high:
                at = min((max(low, 0.0) + high) / 2, rows.largest)
        for s in range(n):
            excesses[s] -= (at - start) * rows.entries[r, s]
        multipliers[r] = at
        total += at * rows.limits[r]
    return total
