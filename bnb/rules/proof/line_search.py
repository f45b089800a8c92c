"""The least value of a convex function of one multiplier, by Newton's method inside a bracket of tangents."""

import numpy as np

from certiclust.core.arrays import Floats
from certiclust.core.jit import inline

LEAST, MOST, RATE, CANCELLING, _LAST_LOAD, _LOW, _HIGH, FIELDS = 0, 1, 2, 3, 4, 5, 8, 11
"""A search is a row of numbers. The first four outlast it: the least and the greatest multiplier to try, the latest
estimate of how fast the load falls with it, and the size of the negative amounts. The last six are the multiplier,
value and excess on each side of the best."""

_LOAD_PRECISION = 1e-9  # A smaller share of excess is rounding, and would send the multiplier anywhere.


@inline
def wanted_load(load: float, multiplier: float, least: float, most: float) -> float:
    """The limit that a multiplier stands for, or without one the nearest load that is allowed."""
    return most if multiplier > 0 else least if multiplier < 0 else min(max(load, least), most)


@inline
def next_step(
    search: Floats,
    multiplier: float,
    step: float,
    limits: tuple[float, float],
    measured: tuple[float, float, float],
    value: float,
    tolerance: float,
) -> float:
    """The change to try next, or 0 if it would gain less than the tolerance. `step` is the last one, or 0 at first.

    `measured` has the sum of the positive gains, the load, and how fast that falls right here, or 0 if unknown.
    """
    (least, most), (gained, load, rate) = limits, measured
    wanted = wanted_load(load, multiplier, least, most)
    excess = load - wanted
    if step == 0:
        search[_LOW], search[_HIGH] = -np.inf, np.inf
    else:  # Between the points the load is flat, and only secants say how far the next one is.
        search[RATE] = max((search[_LAST_LOAD] - load) / step, 0.25 * search[RATE], 1e-280)
    side = _LOW if excess > 0 else _HIGH
    search[side], search[side + 1], search[side + 2], search[_LAST_LOAD] = multiplier, value, excess, load

    # One huge member must not make the step so long that the other gains are lost in rounding.
    least_rate = excess * excess / (4 * (gained + abs(multiplier * load))) if excess * load > 0 else 0.0
    new, crossing = multiplier + excess / (rate if rate > 0 else max(search[RATE], least_rate)), _crossing(search)
    # Where the load is flat a short step says nothing, and only the tangents limit what is left to gain.
    gain = min(excess * (crossing - multiplier), excess * (new - multiplier) if rate > 0 else np.inf)
    new = min(max(new if search[_LOW] <= new <= search[_HIGH] else crossing, search[LEAST]), search[MOST])
    new = 0.0 if new * multiplier < 0 and least < most else new
    goes_on = (
        abs(excess) > _LOAD_PRECISION * (abs(wanted) + search[CANCELLING]) and gain > tolerance and abs(new) < np.inf
    )
    return new - multiplier if goes_on else 0.0


@inline
def _crossing(search: Floats) -> float:
    """Where the tangents on the two sides cross, or the side that is not known yet."""
    low, high = search[_LOW], search[_HIGH]
    if high == np.inf or low == -np.inf:
        return float(high if high == np.inf else low)
    way = (search[_LOW + 1] - search[_HIGH + 1] - search[_HIGH + 2] * (high - low)) / (
        search[_LOW + 2] - search[_HIGH + 2]
    )
    return float(low + way if 0 < way < high - low else 0.5 * (low + high))
