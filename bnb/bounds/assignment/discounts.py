"""Lowering the prices around sites that stand too high. A heuristic, on which no proof depends.

The dual pays for its highest site once for each centre. Taking the excess off that site's own points costs it once.
"""

import numpy as np

from certiclust.bnb.bounds.assignment import tuning
from certiclust.bnb.bounds.assignment.sites import Heights, seconds_per_visit
from certiclust.bnb.bounds.assignment.workspace import Workspace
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
from certiclust.bnb.geometry.simd import doubles, larger, load, store, total
from certiclust.bnb.tuning import PYTHON_CALL
from certiclust.core.arrays import Floats, Ints
from certiclust.core.jit import lean_kernel


def level_off(node: Workspace, seen: Heights) -> Heights:
    """Lower the node's prices until no site is above those of the last ascent, if that raises the estimate.

    Not during a tight proof, which keeps its own prices, and must be judged by them.
    """
    state, counts = node.state, node.region.counts
    known, tops = seen.tops(len(counts), len(state.sites.groups))
    levels = np.where(counts > 1, known, tops)
    gain = counts @ (tops - levels)
    if state.masses is None or state.proof or not gain > tuning.LEAST_DISCOUNT * state.smoothing * node.cost:
        return seen
    tiles, tree, limits = tiles_of(node.summary), tree_of(node.summary), levels[seen.sites.groups]
    order = (limits - seen.heights).argsort()[: np.count_nonzero(seen.heights > limits)]
    places, prices, heights = seen.sites.places, state.prices.copy(), seen.heights.copy()
    loss, visits = _discount(
        tiles, tree, reach_of(tree, prices), prices, places, order, limits, heights, room_for_tiles(tree)
    )
    node.work += visits * seconds_per_visit(node.summary) + PYTHON_CALL
    if loss >= gain:
        return seen
    state.prices, state.discount = prices, state.discount + loss
    return seen._replace(heights=heights)


@lean_kernel
def _discount(
    tiles: Tiles,
    tree: Tree,
    reach: Floats,
    prices: Floats,
    places: Floats,
    order: Ints,
    limits: Floats,
    heights: Floats,
    near: Ints,
) -> tuple[float, int]:
    """All margins of a site shrink by one factor. That keeps its members, so a peak of rho stays one."""
    loss, visits = 0.0, 0
    for j in order:
        count, height = tiles_near(tree, reach, places[j], places[j], 1.0, near), doubles(0.0)
        for tile in near[:count]:
            margin = larger(load(prices, tile) - squared_distances(tiles.coordinates, tile, places[j]), 0.0)
            height += load(tiles.weights, tile) * margin
        excess, visits = total(height) - limits[j], visits + count + 8
        heights[j] = min(total(height), limits[j])
        if excess > 0:
            for tile in near[:count]:
                margin = larger(load(prices, tile) - squared_distances(tiles.coordinates, tile, places[j]), 0.0)
                store(prices, tile, load(prices, tile) - excess / total(height) * margin)
            loss, visits = loss + excess, visits + count
    return loss, visits
