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
    POINT,
    RECENT_GAIN,
    STEPS,
    TRIAL,
    TRIAL_GRADIENT,
    new_vectors,
    take_value,
)
from certiclust.bnb.bounds.assignment.sites import Sites
from certiclust.bnb.bounds.assignment.soft_maximum import soft_maximum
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
from certiclust.bnb.geometry.simd import ALL_LANES, WIDTH, bits, doubles, larger, load, singles, smaller, store, total
from certiclust.bnb.tuning import SLICE
from certiclust.core.arrays import Floats, Ints, Singles
from certiclust.core.jit import inline, lean_kernel
from certiclust.core.problem import Problem

_LEAST_STEPS = 9  # The first few gain little, while they learn the curvature.


class SmoothedDual(NamedTuple):
    """The negated smoothed dual as a function of the changes in the prices, in units of a mean cluster's cost."""

    starts: NDArray[np.uint64]
    """Shape (sites + 1, 2): where each site's `tiles` and `inner` start. Unsigned indices compile to less."""
    tiles: NDArray[np.uint32]
    """Those on a site's border. A pair is a site and such a tile."""
    inner: NDArray[np.uint32]
    """The tiles whose points stay members whatever the change, so that one number stands for each."""
    inner_sums: Floats
    """Scratch space, with a number for each tile."""
    margins: Singles
    """For each pair: price less squared distance, plus half the hinge's width, cut off where it stays linear."""
    bases: Floats
    """Each site's rho from its inner tiles, and what that cut took."""
    stakes: Singles
    """Weight times scale, for each point."""
    first_sites: Ints
    """Group i owns the sites from first_sites[i] to first_sites[i + 1]."""
    counts: Ints
    temperature: float
    width: float
    """Of the rounded part of the hinge."""
    radius: float
    """Beyond this change of a price, pairs are missing and a steep penalty takes over."""
    pull: float
    most_mass: float


def maximize_dual(
    problem: Problem,
    counts: Ints,
    sites: Sites,
    prices: Floats,
    scales: Floats,
    unit: float,
    smoothing: float,
    hardness: float,
    check: Callable[[], None],
) -> tuple[Floats, Floats, float]:
    """Return new prices, the fractional number of centres at each site, and the nominal seconds taken.

    The sites come in the order of their groups, and each group has some.
    """
    dual = _build(problem, counts, sites, prices, scales, unit, smoothing)
    memory = max(1, tuning.MEMORY)
    vectors = new_vectors(dual.stakes, memory, tuning.DAMPING)
    (heights, masses), scalars = np.empty((2, len(sites.groups))), np.zeros((3, memory + FIELDS))
    each = (2 * len(dual.tiles) + len(dual.inner) + (4 * memory + 10) * len(prices) + 20 * len(masses)) * 0.8e-9
    stride = 2 + int(SLICE / each)
    steps = int(tuning.FIRST_STEPS + hardness * (tuning.ASCENT_STEPS - tuning.FIRST_STEPS))
    least_gain = tuning.ASCENT_GAIN * tuning.HARD_GAIN**hardness * smoothing * min(problem.k, tuning.GAIN_CLUSTERS)
    for first in range(0, steps, stride):
        if first:
            check()
        if _descend(dual, vectors, heights, masses, scalars, min(first + stride, steps), least_gain):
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
        np.zeros((len(sites.groups) + 1, 2), np.uint64),
        np.empty(room, np.uint32),
        np.empty(room, np.uint32),
        np.empty(len(stakes)),
        np.empty((room, WIDTH), np.float32),
        np.empty(len(sites.groups)),
        stakes.astype(np.float32),
        sites.groups.searchsorted(np.arange(len(counts) + 1)),
        counts,
        tuning.TEMPERATURE * smoothing,
        width,
        radius,
        tuning.PULL,
        tuning.MOST_MASS,
    )
    _fill_pairs(tiles, tree, reach, sites.places, prices, 1 / scales, stakes, near, dual)
    return dual._replace(tiles=dual.tiles[: dual.starts[-1, 0]], inner=dual.inner[: dual.starts[-1, 1]])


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
    pair, inner, linear = 0, 0, dual.radius + dual.width
    for j in range(len(places)):
        base = doubles(0.0)
        for tile in near[: tiles_near(tree, reach, places[j], places[j], 1.0, near)]:
            distance = squared_distances(tiles.coordinates, tile, places[j])
            margin = (load(prices, tile) - distance) * load(per_scale, tile) + dual.width / 2
            is_inner = bits(margin > linear) == ALL_LANES
            cut = doubles(dual.width / 2) if is_inner else smaller(margin, linear)
            base += load(stakes, tile) * (margin - cut)
            dual.tiles[pair] = dual.inner[inner] = tile
            store(dual.margins, pair, cut)
            pair, inner = pair + (bits(margin > -dual.radius) != 0 and not is_inner), inner + is_inner
        dual.bases[j], dual.starts[j + 1, 0], dual.starts[j + 1, 1] = total(base), pair, inner


@inline
def _evaluate(dual: SmoothedDual, point: Singles, gradient: Singles, heights: Floats, masses: Floats) -> float:
    """Return the value at `point`, and write the gradient and the masses."""
    width, sums = singles(dual.width), dual.inner_sums
    for tile in range(len(point)):
        sums[tile] = total(load(dual.stakes, tile) * load(point, tile))
    for j in range(len(masses)):
        height, base = singles(0.0), dual.bases[j]
        for entry in range(dual.starts[j, 1], dual.starts[j + 1, 1]):
            base += sums[dual.inner[entry]]
        for pair in range(dual.starts[j, 0], dual.starts[j + 1, 0]):
            tile = dual.tiles[pair]
            margin = larger(load(dual.margins, pair) + load(point, tile), 0.0)
            bend = smaller(margin, width)
            height += load(dual.stakes, tile) * bend * (margin - 0.5 * bend)
        heights[j] = base + total(height) / np.float32(dual.width)
    value = 0.0
    for group in range(len(dual.counts)):
        first, last, count = dual.first_sites[group], dual.first_sites[group + 1], dual.counts[group]
        value += soft_maximum(heights[first:last], count, dual.temperature, dual.most_mass, masses[first:last])

    for tile in range(len(point)):
        store(gradient, tile, -1.0)
        sums[tile] = 0.0
    for j in range(len(masses)):
        if masses[j] > 0:
            share = singles(masses[j] / dual.width)
            for entry in range(dual.starts[j, 1], dual.starts[j + 1, 1]):
                sums[dual.inner[entry]] += masses[j]
            for pair in range(dual.starts[j, 0], dual.starts[j + 1, 0]):
                tile = dual.tiles[pair]
                bend = smaller(larger(load(dual.margins, pair) + load(point, tile), 0.0), width)
                store(gradient, tile, load(gradient, tile) + share * bend)
    penalty, steepness = doubles(0.0), singles(tuning.WALL / dual.radius)
    for tile in range(len(point)):
        change, stake = load(point, tile), load(dual.stakes, tile)
        beyond = change - smaller(larger(change, -dual.radius), dual.radius)
        penalty += doubles(stake * (change * (0.5 * dual.pull * change - 1.0) + 0.5 * steepness * beyond * beyond))
        store(gradient, tile, stake * (load(gradient, tile) + sums[tile] + dual.pull * change + steepness * beyond))
    return float(value + total(penalty))


@lean_kernel
def _descend(
    dual: SmoothedDual, vectors: Singles, heights: Floats, masses: Floats, scalars: Floats, last: int, least_gain: float
) -> bool:
    """Go on until `last` steps are taken. Return whether as many again would gain too little."""
    while scalars[2, STEPS] < last and not scalars[2, DONE]:
        value = _evaluate(dual, vectors[TRIAL], vectors[TRIAL_GRADIENT], heights, masses)
        take_value(vectors, scalars, value, dual.temperature)
        if scalars[2, STEPS] > _LEAST_STEPS and scalars[2, RECENT_GAIN] * scalars[2, STEPS] < least_gain:
            return True
    return bool(scalars[2, DONE])
