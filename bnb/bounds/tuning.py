"""The constants of the bound on a line and of the balanced groups. None of them bears on validity."""

POINTS_PER_CALL = 100_000
"""A pass along the line returns to Python this often, for the time limit and Ctrl-C."""

SECONDS_PER_POINT = 5e-7
"""The nominal cost of a pass."""

MOST_PASSES = 100
"""Only a safeguard against a cycle caused by rounding."""

BALANCING_PASSES = 24
"""Each pass offers every point one swap between groups. More of them no longer raise the bound."""
