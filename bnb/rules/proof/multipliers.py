"""Good multipliers for the rows on one cluster. Any multipliers are valid, so a fault here only loosens a bound.

The hinge max(0, z) is rounded over a width, so that a point near 0 is a fractional member. Each multiplier is then
fitted in turn: that of a link in closed form, and that of a measure by a safeguarded Newton's method.
"""

from typing import NamedTuple

import numpy as np

from certiclust.bnb.geometry.simd import Lanes, doubles, larger, load, smaller, store, total, where
from certiclust.bnb.rules.proof.gains import Admissible
from certiclust.core.arrays import Floats, Ints
from certiclust.core.jit import inline, lean_kernel

_MOST_NEWTON_STEPS = 40


class Softness(NamedTuple):
    widths: Floats
    slopes: Floats
    """For each point, in tiles: the width of the rounded part of its hinge, and one over that."""
    tolerance: float
    """A fit ends when a step would gain less than this."""
    sweeps: int
    """The most passes over the links."""

    @staticmethod
    def of(widths: Floats, tolerance: float, sweeps: int) -> "Softness":
        widths = np.maximum(widths, 1e-280)
        return Softness(widths, 1 / widths, tolerance, sweeps)


@inline
def membership(shifted: Lanes, soft: Softness, tile: int) -> Lanes:
    return smaller(larger(shifted * load(soft.slopes, tile) + 0.5, 0.0), 1.0)


@inline
def _soft_gain(shifted: Lanes, share: Lanes, soft: Softness, tile: int) -> Lanes:
    return share * (shifted + (0.5 - 0.5 * share) * load(soft.widths, tile))


@lean_kernel
def fit(
    shifted: Floats,
    tiles: Ints,
    amounts: Floats,
    rows: Admissible,
    soft: Softness,
    multipliers: Floats,
    ranges: Floats,
    enough: float,
) -> tuple[float, bool]:
    """Lower the rounded bound until it settles or is at most `enough`. Return it, and whether it settled.

    `shifted` holds the shifted gains of these `tiles`, which the links index by position. It changes with the
    multipliers. For each measure `ranges` has the least and the greatest multiplier to try, and the latest estimate
    of how fast the load falls with the multiplier.
    """
    measures, value = len(rows.least), np.inf
    for _ in range(soft.sweeps):
        gained, limited = _fit_links(shifted, tiles, rows.links, soft, multipliers[measures:]), 0
        for r in range(measures):
            if rows.least[r] > -np.inf or rows.most[r] < np.inf:
                others = _constant(rows, multipliers, r)
                limits, own = (rows.least[r], rows.most[r]), multipliers[r : r + 1]
                first, value = _fit_measure(shifted, tiles, amounts[r], limits, soft, own, ranges[r], enough - others)
                gained, value, limited = gained + first - value, value + others, limited + 1
        if value <= enough:
            return value, False
        if settled := gained <= soft.tolerance or (limited <= 1 and not len(rows.links)):
            break
    if not limited:
        heights = doubles(0.0)
        for position in range(len(tiles)):
            gain = load(shifted, position)
            heights += _soft_gain(gain, membership(gain, soft, tiles[position]), soft, tiles[position])
        value = total(heights) + _constant(rows, multipliers, -1)
    return value, settled


@inline
def _constant(rows: Admissible, multipliers: Floats, but: int) -> float:
    """The multipliers times the limits, but for one measure."""
    measures, constant = len(rows.least), 0.0
    for r in range(measures):
        if r != but and multipliers[r] != 0:
            constant += multipliers[r] * (rows.most[r] if multipliers[r] > 0 else rows.least[r])
    for link in range(len(rows.links)):
        constant += multipliers[measures + link]
    return constant


@inline
def _fit_links(shifted: Floats, tiles: Ints, links: Ints, soft: Softness, multipliers: Floats) -> float:
    """One sweep. Return about what it gained."""
    gained = 0.0
    for link in range(len(links)):
        a, b, old = np.uint32(links[link, 0]), np.uint32(links[link, 1]), multipliers[link]
        at_a, at_b = (a >> 3, a & 7), (b >> 3, b & 7)
        gain_a, gain_b = shifted[at_a], shifted[at_b]
        width_a, width_b = soft.widths[tiles[a >> 3], a & 7], soft.widths[tiles[b >> 3], b & 7]
        is_slack = min(gain_a + 0.5 * width_a, gain_b + 0.5 * width_b) + old <= 0
        if is_slack and old == 0:
            continue
        step = -old if is_slack else (gain_a * width_b + gain_b * width_a) / (width_a + width_b)
        step = max(step, -old)
        share_a, share_b = min(max(gain_a / width_a + 0.5, 0.0), 1.0), min(max(gain_b / width_b + 0.5, 0.0), 1.0)
        gained += 0.5 * abs(step * (share_a + share_b - 1))
        shifted[at_a], shifted[at_b], multipliers[link] = gain_a - step, gain_b - step, old + step
    return gained


@inline
def _fit_measure(
    shifted: Floats,
    tiles: Ints,
    amounts: Floats,
    limits: tuple[float, float],
    soft: Softness,
    multiplier: Floats,
    own_range: Floats,
    enough: float,
) -> tuple[float, float]:
    """Return the value before and after."""
    (least, most), low, high, step, before, first, value = limits, -np.inf, np.inf, 0.0, 0.0, 0.0, 0.0
    for attempt in range(_MOST_NEWTON_STEPS):
        multiplier[0] += step
        heights, loads, slopes, undecided = doubles(0.0), doubles(0.0), doubles(0.0), doubles(0.0)
        for position in range(len(tiles)):
            tile = tiles[position]
            amount = load(amounts, tile)
            gain = load(shifted, position) - step * amount
            store(shifted, position, gain)
            share = membership(gain, soft, tile)
            heights, loads = heights + _soft_gain(gain, share, soft, tile), loads + share * amount
            fractional = where(share * (1.0 - share) > 0.0, amount, 0.0)
            slopes, undecided = slopes + fractional * amount * load(soft.slopes, tile), undecided + fractional
        own, carried, slope = multiplier[0], total(loads), total(slopes)
        wanted = most if own > 0 else least if own < 0 else min(max(carried, least), most)
        value, excess = total(heights) + own * wanted, carried - wanted
        first = first if attempt else value
        if attempt:  # Between the points the load is flat, and only secants say how far the next one is.
            own_range[2] = max((before - carried) / step, 0.25 * own_range[2], 1e-280)
        low, high, before = own if excess > 0 else low, high if excess > 0 else own, carried
        is_smooth = slope > 0 and abs(excess) < 0.5 * total(undecided)
        new = own + excess / (slope if is_smooth else own_range[2])
        # Away from the rounded parts a short step says nothing, and only a bracket limits what is left to gain.
        reach = abs(new - own) if is_smooth else high - low
        new = min(max(new if low <= new <= high else 0.5 * (low + high), own_range[0]), own_range[1])
        step = (0.0 if new * own < 0 and least < most else new) - own
        if value <= enough or excess == 0 or not abs(step) > 0 or (abs(excess) * reach <= soft.tolerance):
            break
    return first, value


def open_ranges(amounts: Floats, soft: Softness) -> Floats:
    """Ranges for `fit` that allow any multiplier, with a first guess at the slopes."""
    ranges = np.empty((len(amounts), 3))
    ranges[:, 0], ranges[:, 1] = -np.inf, np.inf
    ranges[:, 2] = np.abs(amounts[:, :: 1 + amounts.shape[1] // 16]).mean(axis=(1, 2)) ** 2 / soft.widths[0, 0] + 1e-280
    return ranges
