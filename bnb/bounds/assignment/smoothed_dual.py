"""Better prices for fixed sites: L-BFGS on the smoothed dual. A heuristic, on which no proof depends.

Each price moves in units of its own scale, and only the changes enter the sums. Single precision is therefore
enough for any gap.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from certiclust.bnb.bounds.assignment import tuning
from certiclust.bnb.bounds.assignment.lbfgs import (
    DONE,
    FIELDS,
    HISTORY,
    METRIC,
    POINT,
    RECENT_GAIN,
    STEPS,
    TRIAL,
    TRIAL_GRADIENT,
    take_value,
)
from certiclust.bnb.bounds.assignment.sites import Sites
from certiclust.bnb.geometry.box_tree import (
    Tiles,
    Tree,
    reach_of,
    room_for_tiles,
    squared_distances,
    tiles_near,
    tiles_of,
    tree_of,
)
from certiclust.bnb.geometry.simd import WIDTH, bits, doubles, larger, load, singles, smaller, store, total
from certiclust.bnb.tuning import SLICE
from certiclust.core.arrays import Floats, Ints, Singles
from certiclust.core.jit import inline, lean_kernel
from certiclust.core.problem import Problem

_LEAST_STEPS = 9  # The first few gain little, while they learn the curvature.


class SmoothedDual(NamedTuple):
    """The negated smoothed dual as a function of the changes in the prices, in units of a mean cluster's cost."""

    starts: Ints
    """Site j owns the pairs from starts[j] to starts[j + 1]. A pair is a site and a tile."""
    tiles: NDArray[np.int32]
    margins: Singles
    """For each pair: price less squared distance, plus half the hinge's width, cut off where it stays linear."""
    bases: Floats
    """What that cut took from each site's rho."""
    stakes: Singles
    """Weight times scale, for each point."""
    groups: Ints
    counts: Ints
    temperature: float
    width: float
    """Of the rounded part of the hinge."""
    radius: float
    """Beyond this change of a price, pairs are missing and a steep penalty takes over."""
    pull: float


def maximize_dual(
    problem: Problem,
    counts: Ints,
    sites: Sites,
    prices: Floats,
    scales: Floats,
    unit: float,
    smoothing: float,
    steps: int,
    check: Callable[[], None],
) -> tuple[Floats, Floats, float]:
    """Return new prices, the fractional number of centres at each site, and the nominal seconds taken."""
    dual = _build(problem, counts, sites, prices, scales, unit, smoothing)
    memory = max(1, tuning.MEMORY)
    vectors = np.zeros((HISTORY + 2 * memory, *prices.shape), np.float32)
    vectors[METRIC] = 1 / np.maximum(dual.stakes, 1e-30)
    masses, tops, scalars = np.empty(len(sites.groups)), np.empty((2, len(counts))), np.zeros((3, memory + FIELDS))
    each = (2 * len(dual.tiles) + (4 * memory + 10) * len(prices) + 20 * len(masses)) * 0.8e-9
    stride = 2 + int(SLICE / each)
    least_gain = tuning.ASCENT_GAIN * smoothing * min(problem.k, tuning.GAIN_CLUSTERS)
    for first in range(0, steps, stride):
        if first:
            check()
        if _descend(dual, vectors, masses, tops, scalars, min(first + stride, steps), least_gain):
            break
    change = vectors[POINT].clip(-dual.radius, dual.radius)
    return np.maximum(prices + scales * change, 0.0), masses, each * (int(scalars[2, STEPS]) + 10)


def _build(
    problem: Problem, counts: Ints, sites: Sites, prices: Floats, scales: Floats, unit: float, smoothing: float
) -> SmoothedDual:
    tiles, tree = tiles_of(problem), tree_of(problem)
    width, radius = tuning.HINGE_WIDTH * math.sqrt(smoothing), min(tuning.STEP_RADIUS * math.sqrt(smoothing), 1.0)
    stakes = tiles.weights * scales / unit
    reach, near = reach_of(tree, prices + (radius + width / 2) * scales), room_for_tiles(tree)
    room = _count_pairs(tree, reach, sites.places, near)
    dual = SmoothedDual(
        np.zeros(len(sites.groups) + 1, np.int64),
        np.empty(room, np.int32),
        np.empty((room, WIDTH), np.float32),
        np.empty(len(sites.groups)),
        stakes.astype(np.float32),
        sites.groups,
        counts,
        tuning.TEMPERATURE * smoothing,
        width,
        radius,
        tuning.PULL,
    )
    _fill_pairs(tiles, tree, reach, sites.places, prices, 1 / scales, stakes, near, dual)
    return dual._replace(tiles=dual.tiles[: dual.starts[-1]])


@lean_kernel
def _count_pairs(tree: Tree, reach: Floats, places: Floats, near: Ints) -> int:
    count = 0
    for j in range(len(places)):
        count += tiles_near(tree, reach, places[j], places[j], 1.0, near)
    return count


@lean_kernel
def _fill_pairs(
    tiles: Tiles,
    tree: Tree,
    reach: Floats,
    places: Floats,
    prices: Floats,
    per_scale: Floats,
    stakes: Floats,
    near: Ints,
    dual: SmoothedDual,
) -> None:
    pair = 0
    for j in range(len(places)):
        base = doubles(0.0)
        for tile in near[: tiles_near(tree, reach, places[j], places[j], 1.0, near)]:
            distance = squared_distances(tiles.coordinates, tile, places[j])
            margin = (load(prices, tile) - distance) * load(per_scale, tile) + dual.width / 2
            cut = smaller(margin, dual.radius + dual.width)
            base += load(stakes, tile) * (margin - cut)
            dual.tiles[pair] = tile
            store(dual.margins, pair, cut)
            pair += bits(margin > -dual.radius) != 0
        dual.bases[j], dual.starts[j + 1] = total(base), pair


@inline
def _evaluate(dual: SmoothedDual, point: Singles, gradient: Singles, masses: Floats, scalars: Floats) -> float:
    """Return the value at `point`, and write the gradient and the masses."""
    tops, sums, width = scalars[0], scalars[1], singles(dual.width)
    for group in range(len(dual.counts)):
        tops[group], sums[group] = -np.inf, 0.0
    for j in range(len(masses)):
        height = singles(0.0)
        for pair in range(dual.starts[j], dual.starts[j + 1]):
            tile = dual.tiles[pair]
            margin = larger(load(dual.margins, pair) + load(point, tile), 0.0)
            bend = smaller(margin, width)
            height += load(dual.stakes, tile) * bend * (margin - 0.5 * bend)
        masses[j] = dual.bases[j] + total(height) / np.float32(dual.width)
        tops[dual.groups[j]] = max(tops[dual.groups[j]], masses[j])
    for j in range(len(masses)):
        exponent = (masses[j] - tops[dual.groups[j]]) / dual.temperature
        masses[j] = math.exp(exponent) if exponent > -tuning.NEGLIGIBLE_EXPONENT else 0.0
        sums[dual.groups[j]] += masses[j]
    value = 0.0
    for group in range(len(dual.counts)):
        value += dual.counts[group] * (tops[group] + dual.temperature * math.log(sums[group]))

    for tile in range(len(point)):
        store(gradient, tile, -1.0)
    for j in range(len(masses)):
        masses[j] *= dual.counts[dual.groups[j]] / sums[dual.groups[j]]
        if masses[j] > 0:
            share = singles(masses[j] / dual.width)
            for pair in range(dual.starts[j], dual.starts[j + 1]):
                tile = dual.tiles[pair]
                bend = smaller(larger(load(dual.margins, pair) + load(point, tile), 0.0), width)
                store(gradient, tile, load(gradient, tile) + share * bend)
    penalty, steepness = doubles(0.0), singles(tuning.WALL / dual.radius)
    for tile in range(len(point)):
        change, stake = load(point, tile), load(dual.stakes, tile)
        beyond = change - smaller(larger(change, -dual.radius), dual.radius)
        penalty += doubles(stake * (change * (0.5 * dual.pull * change - 1.0) + 0.5 * steepness * beyond * beyond))
        store(gradient, tile, stake * (load(gradient, tile) + dual.pull * change + steepness * beyond))
    return float(value + total(penalty))


@lean_kernel
def _descend(
    dual: SmoothedDual, vectors: Singles, masses: Floats, tops: Floats, scalars: Floats, last: int, least_gain: float
) -> bool:
    """Go on until `last` steps are taken. Return whether as many again would gain too little."""
    while scalars[2, STEPS] < last and not scalars[2, DONE]:
        value = _evaluate(dual, vectors[TRIAL], vectors[TRIAL_GRADIENT], masses, tops)
        take_value(vectors, scalars, value, dual.temperature)
        if scalars[2, STEPS] > _LEAST_STEPS and scalars[2, RECENT_GAIN] * scalars[2, STEPS] < least_gain:
            return True
    return bool(scalars[2, DONE])
