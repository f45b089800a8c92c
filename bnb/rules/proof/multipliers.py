"""Good multipliers for the rows on one cluster. Any multipliers are valid, so a fault here only loosens a bound.

The hinge max(0, z) is rounded over a width, so that a point near 0 is a fractional member. Each multiplier is then
fitted in turn: that of a link in closed form, and that of a measure by a line search.
"""

from typing import NamedTuple

import numpy as np

from certiclust.bnb.geometry.simd import Lanes, doubles, larger, load, smaller, store, total, where
from certiclust.bnb.rules.proof.gains import Admissible, Items
from certiclust.bnb.rules.proof.line_search import CANCELLING, FIELDS, LEAST, MOST, RATE, next_step, wanted_load
from certiclust.core.arrays import Floats, Ints
from certiclust.core.jit import inline, lean_kernel

_MOST_STEPS = 40
_OUTWEIGHING = 1e4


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


class _Cluster(NamedTuple):
    """The arguments of `fit`."""

    shifted: Floats
    tiles: Ints
    amounts: Floats
    rows: Admissible
    soft: Softness
    multipliers: Floats
    searches: Floats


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
    searches: Floats,
    enough: float,
    haste: float,
) -> float:
    """Lower the rounded bound until it settles or is at most `enough`, and return it.

    `shifted` holds the shifted gains of these `tiles`, which the links index by position. It changes with the
    multipliers. A measure's fit also ends at a gain below the share `haste` of what the bound is above `enough`.
    """
    measures, value = len(rows.least), np.inf
    cluster = _Cluster(shifted, tiles, amounts, rows, soft, multipliers, searches)
    for _ in range(soft.sweeps):
        gained, limited = _fit_links(shifted, tiles, rows.links, soft, multipliers[measures:]), 0
        for r in range(measures - rows.tallies):
            if _is_limited(rows, r):
                first, value = _fit_measure(cluster, r, enough, haste)
                gained, limited = gained + first - value, limited + 1
        if not limited:
            _fit_tallies(cluster)
        if value <= enough or gained <= soft.tolerance or (limited <= 1 and not len(rows.links)):
            break
    if not limited:
        heights = doubles(0.0)
        for position in range(len(tiles)):
            gain = load(shifted, position)
            heights += _soft_gain(gain, membership(gain, soft, tiles[position]), soft, tiles[position])
        value = total(heights) + _constant(rows, multipliers)
    return value


@inline
def _is_limited(rows: Admissible, measure: int) -> bool:
    return bool(rows.least[measure] > -np.inf or rows.most[measure] < np.inf)


@inline
def _constant(rows: Admissible, multipliers: Floats) -> float:
    """The multipliers times the limits."""
    measures, constant = len(rows.least), 0.0
    for r in range(measures):
        if multipliers[r] != 0:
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
def _fit_measure(cluster: _Cluster, r: int, enough: float, haste: float) -> tuple[float, float]:
    """Return the value before and after.

    A measure is nearly a sum of tallies, so that taking turns with them would stall. They are fitted at each step.
    """
    rows, multipliers, step, first, value = cluster.rows, cluster.multipliers, 0.0, 0.0, 0.0
    for attempt in range(_MOST_STEPS):
        gained, carried, rate = _shift(cluster, r, step)
        if rows.tallies and _fit_tallies(cluster):
            gained, carried, rate = _shift(cluster, r, 0.0)
        value = gained + _constant(rows, multipliers)
        first, tolerance = first if attempt else value, max(cluster.soft.tolerance, haste and haste * (value - enough))
        limits, measured = (rows.least[r], rows.most[r]), (gained, carried, rate)
        step = next_step(cluster.searches[r], multipliers[r], step, limits, measured, value, tolerance)
        if step == 0 or value <= enough:
            break
    return first, value


@lean_kernel
def _fit_tallies(cluster: _Cluster) -> bool:
    """Exactly, in one turn each, since classes do not overlap. Return whether any of them moved."""
    rows, multipliers, tolerance, has_moved = cluster.rows, cluster.multipliers, 0.01 * cluster.soft.tolerance, False
    for r in range(len(rows.least) - rows.tallies, len(rows.least)):
        step, limits = 0.0, (rows.least[r], rows.most[r])
        for _ in range(_MOST_STEPS if _is_limited(rows, r) else 0):
            measured = _shift(cluster, r, step)
            value = measured[0] + _constant(rows, multipliers)
            step = next_step(cluster.searches[r], multipliers[r], step, limits, measured, value, tolerance)
            if step == 0:
                break
            has_moved = True
    return has_moved


@inline
def _shift(cluster: _Cluster, r: int, step: float) -> tuple[float, float, float]:
    """Move a measure's multiplier. Return the sum of the rounded hinges, the load, and how fast that falls here.

    That rate counts as 0 if the fractional members could not make up what the load misses.
    """
    shifted, tiles, soft, rows = cluster.shifted, cluster.tiles, cluster.soft, cluster.rows
    first_tally = len(rows.least) - rows.tallies
    cluster.multipliers[r] += step
    heights, loads, rates, undecided = doubles(0.0), doubles(0.0), doubles(0.0), doubles(0.0)
    for position in range(len(tiles)):
        tile = tiles[position]
        amount = load(cluster.amounts, (r, tile))
        gain = load(shifted, position) - step * amount
        store(shifted, position, gain)
        share = membership(gain, soft, tile)
        heights, loads = heights + _soft_gain(gain, share, soft, tile), loads + share * amount
        fractional = where(share * (1.0 - share) > 0.0, larger(amount, 0.0 - amount), 0.0)
        for tally in range(first_tally, len(rows.least) if r < first_tally else 0):
            if cluster.multipliers[tally] != 0:  # It holds its class's members as they are.
                fractional -= fractional * load(cluster.amounts, (tally, tile))
        rates, undecided = rates + fractional * fractional * load(soft.slopes, tile), undecided + fractional
    carried = total(loads)
    excess = carried - wanted_load(carried, cluster.multipliers[r], rows.least[r], rows.most[r])
    return total(heights), carried, total(rates) if abs(excess) < 0.5 * total(undecided) else 0.0


def open_searches(items: Items, soft: Softness) -> Floats:
    """For each measure, a line search with a first guess at the rate.

    Its multiplier may outweigh any gain, but not by so much that all are lost in rounding, as it would where no cluster
    can keep the rows.
    """
    searches = np.zeros((len(items.amounts), FIELDS))
    searches[:, MOST] = _OUTWEIGHING * items.dearest / items.finest
    searches[:, LEAST], searches[:, CANCELLING] = -searches[:, MOST], items.negatives
    searches[:, RATE] = np.square(items.totals / items.weights.size) / soft.widths[0, 0] + 1e-280
    return searches
