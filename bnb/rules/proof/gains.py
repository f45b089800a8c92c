"""An upper bound on the value of every admissible cluster whose centroid lies in a box.

At prices u, a set S with the centre μ has the value Σ_S (u − inner − w ‖x − μ‖²). If μ is its centroid and lies within
r of a place c, that is at most the sum over S of the *gains* u − inner − w (‖x − c‖² − r²). The rules on one cluster
are linear rows on its members. Adding each row's slack, times a multiplier of the right sign, cannot lower the sum,
and only *shifts* the gains. So the value is at most the multipliers times the limits plus all positive shifted gains.
"""

from typing import NamedTuple

import numpy as np

from certiclust.bnb.geometry.box_tree import tiled, tiles_of
from certiclust.bnb.geometry.simd import WIDTH, doubles, larger, load, store, total
from certiclust.bnb.rules.prepare import rules_of
from certiclust.core.arrays import EPSILON, Floats, Ints
from certiclust.core.jit import inline
from certiclust.core.problem import Problem, built_once

FREE, FIXED, LEFT_OUT = range(3)
"""The roles of a cluster: its centre is its centroid, its centre is given, or it holds the outliers."""

_NO_POINT = -1e30  # The gain of a banned point, and the price in a lane that fills up the last tile.


class Items(NamedTuple):
    """The points and their rules, in tiles."""

    coordinates: Floats
    weights: Floats
    inner: Floats
    amounts: Floats
    """Shape (measures, tiles, WIDTH)."""
    totals: Floats
    negatives: Floats
    finest: Floats
    """For each measure: the sum of the sizes of its amounts, that of its negative ones, and the least size above 0."""
    weight: float
    dearest: float
    """About the most that a clustering can cost."""


class Admissible(NamedTuple):
    """The rows on the members z of one cluster."""

    least: Floats
    most: Floats
    """For each measure: least ≤ amounts · z ≤ most."""
    tallies: int
    """So many measures, the last ones, count the members in classes that do not overlap."""
    links: Ints
    """Pairs of points with z_a + z_b ≤ 1."""
    banned: Ints
    """Points with z = 0."""


@built_once
def items_of(problem: Problem) -> Items:
    tiles, rules = tiles_of(problem), rules_of(problem)
    amounts = np.array([tiled(row) for row in rules.amounts]).reshape(len(rules.amounts), *tiles.weights.shape)
    sizes, spread = np.abs(rules.amounts), np.square(np.ptp(problem.points, axis=0)).sum()
    return Items(
        tiles.coordinates,
        tiles.weights,
        tiled(rules.inner),
        amounts,
        sizes.sum(axis=1),
        -rules.amounts.clip(max=0).sum(axis=1),
        np.where(sizes > 0, sizes, np.inf).min(axis=1),
        float(problem.weights.sum()),
        float(problem.weights.sum() * max(spread, 1.0) + rules.inner.sum()),
    )


def tiled_prices(prices: Floats) -> Floats:
    """Rounded up by more than `fill_gains` can lose of them."""
    raised = tiled(prices + 8 * EPSILON * np.abs(prices))
    raised.ravel()[len(prices) :] = _NO_POINT
    return raised


@inline
def fill_gains(items: Items, prices: Floats, role: int, place: Floats, squared_radius: float, gains: Floats) -> None:
    """Each gain is rounded up. A point that is left out costs nothing."""
    error = (len(place) + 8) * EPSILON
    kept, allowed = (1 - error) * (role != LEFT_OUT), squared_radius * (1 + error)
    for tile in range(len(gains)):
        distance = doubles(0.0)
        for i in range(len(place)):
            offset = load(items.coordinates, (tile, i)) - place[i]
            distance += offset * offset
        weights = load(items.weights, tile)
        store(
            gains, tile, load(prices, tile) + weights * allowed - kept * (weights * distance + load(items.inner, tile))
        )


@inline
def shifted_bound(
    items: Items, rows: Admissible, gains: Floats, multipliers: Floats, error: float, shifted: Floats
) -> tuple[float, float]:
    """Write the shifted gains. Return the bound, and its part that does not come from them.

    There is a multiplier for each measure, then one for each link. One of the wrong sign is set to 0. `error`
    exceeds the relative rounding of any sum over the rows or the links. A gain whose rounding matters is no larger
    than its shifted gain plus its shifts.
    """
    measures, base, shifts, positive = len(rows.least), 0.0, 0.0, doubles(0.0)
    for r in range(measures):
        limit = rows.most[r] if multipliers[r] > 0 else rows.least[r]
        if abs(multipliers[r] * limit) < np.inf:
            base, shifts = base + multipliers[r] * limit, shifts + abs(multipliers[r]) * (abs(limit) + items.totals[r])
        else:
            multipliers[r] = 0.0
    for tile in range(len(gains)):
        gain = load(gains, tile)
        for r in range(measures):
            gain -= multipliers[r] * load(items.amounts, (r, tile))
        store(shifted, tile, gain)
    for point in rows.banned:
        shifted[point // WIDTH, point % WIDTH] = _NO_POINT
    for link in range(len(rows.links)):
        a, b, multiplier = rows.links[link, 0], rows.links[link, 1], multipliers[measures + link]
        if 0 < multiplier < np.inf:
            shifted[a // WIDTH, a % WIDTH] -= multiplier
            shifted[b // WIDTH, b % WIDTH] -= multiplier
            base, shifts = base + multiplier, shifts + 3 * multiplier
        else:
            multipliers[measures + link] = 0.0
    for tile in range(len(gains)):
        positive += larger(load(shifted, tile), 0.0)
    base += 2 * error * shifts
    return base + total(positive) * (1 + error), base
