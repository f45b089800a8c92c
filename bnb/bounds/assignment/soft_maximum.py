"""The smoothed form of `count` times the highest rho, which gives each site a fractional number of centres."""

import math

from certiclust.bnb.bounds.assignment import tuning
from certiclust.core.arrays import Floats
from certiclust.core.jit import inline

_MOST_PASSES = 60
_LARGEST_EXPONENT = 600.0
_ROUNDING = 1e-9  # A whole quotient that came out too high would leave no mass for the sites below the cap.


@inline
def soft_maximum(heights: Floats, count: int, temperature: float, most: float, masses: Floats) -> float:
    """The greatest Σ y · (height − temperature · log y) over masses 0 ≤ y ≤ `most` that sum to `count`.

    Without the cap, one site far above the rest would take all the mass, and the ascent would see one area at a time.
    """
    most = max(most, 2 * count / len(heights))
    level = _level_of(heights, math.ceil(count / most - _ROUNDING), temperature)
    for j in range(len(heights)):
        exponent = min((heights[j] - level) / temperature, _LARGEST_EXPONENT)
        masses[j] = math.exp(exponent) if exponent > -tuning.NEGLIGIBLE_EXPONENT else 0.0
    # Any guess at the capped sites gives a scale that is too low, and each scale gives a better guess.
    limit, scale, value, left = 1.0, 0.0, 0.0, 0.0
    for _ in range(_MOST_PASSES):
        value, left, free = 0.0, float(count), 0.0
        for j in range(len(heights)):
            if masses[j] > limit:
                value, left = value + most * heights[j], left - most
            else:
                free += masses[j]
        if free == 0 or not left / free > scale:  # Rounding can cap the last site that has any mass.
            break
        scale = left / free
        limit = most / scale
    for j in range(len(heights)):
        masses[j] = min(masses[j] * scale, most)
    return value + left * level - temperature * (left * math.log(scale) + (count - left) * math.log(most))


@inline
def _level_of(heights: Floats, rank: int, precision: float) -> float:
    """A height that fewer than `rank` sites exceed, but only just."""
    low = high = heights[0]
    for j in range(len(heights)):
        low, high = min(low, heights[j]), max(high, heights[j])
    for _ in range(_MOST_PASSES):
        if rank == 1 or high - low <= precision:
            break
        middle, above = 0.5 * (low + high), 0
        for j in range(len(heights)):
            above += heights[j] > middle
        low, high = (middle, high) if above >= rank else (low, middle)
    return float(high)
