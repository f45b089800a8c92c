"""The constants of the pair bound. None of them bears on its validity."""

LEAST_NEIGHBOURS = 20
NEIGHBOURS_PER_POINT = 3
MOST_NEIGHBOURS = 10_000_000
"""Prices are found among these neighbours, these more for each point of a mean cluster, and at most
these in all."""

LEVELS = 16
LAST_SWEEPS = 3
"""It tries these heights, and stays at the last for these pairs of sweeps."""

COUNT_TOLERANCE = 1e-3
"""Tiny clusters imply exactly k over a whole range of heights, and any of those is best."""

MOST_PROOFS = 4
SETTLED = 0.02
"""It mends the prices after a proof at most so often, and only if that may take this share off the gap."""
