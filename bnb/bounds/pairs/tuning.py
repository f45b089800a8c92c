"""The constants of the pair bound. None of them bears on its validity."""

LEAST_NEIGHBOURS = 20
NEIGHBOURS_PER_POINT = 3
MOST_NEIGHBOURS = 10_000_000
"""Prices are found among these neighbours, these more for each point of a mean cluster, and at most
these in all."""

LEVELS = 16
LAST_SWEEPS = 15
SWEEPS_WORK = 1e-7
"""At most these heights are tried, and the last gets at most these pairs of sweeps more. Together they take about these
nominal seconds for each neighbour."""

COUNT_TOLERANCE = 1e-3
"""Tiny clusters imply exactly k over a whole range of heights, and any of those is best."""

MOST_PROOFS = 4
SETTLED = 0.02
"""Prices are mended after a proof at most so often. That and the sweeps end once they move this share of the gap."""
