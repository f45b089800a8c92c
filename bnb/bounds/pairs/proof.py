"""From prices to a lower bound, through the pairs of points that are closer than their prices."""

import math
from typing import NamedTuple

import numpy as np

from certiclust.bnb.contract import Workers
from certiclust.bnb.geometry.box_tree import (
    Tiles,
    Tree,
    room_for_tiles,
    squared_distances,
    tiled,
    tiles_near,
    tiles_of,
    tree_of,
    unit_reach,
)
from certiclust.bnb.geometry.distances import row_slices, tile_work
from certiclust.bnb.geometry.simd import doubles, load, total, where
from certiclust.core.arrays import EPSILON, Floats, Ints
from certiclust.core.jit import lean_kernel
from certiclust.core.problem import Problem


class PairProof(NamedTuple):
    value: float
    heights: Floats
    """For each point s, at least h_s = ½ Σ_t w_t · max(0, u_s + u_t − ‖x_s − x_t‖²)."""
    sizes: Floats
    """The weight of the points t whose terms are positive."""
    work: float


def prove_by_pairs(problem: Problem, prices: Floats, workers: Workers) -> PairProof:
    """The bound Σ w u less the k greatest heights, for any prices u ≥ 0.

    Valid because a cluster S of weight W costs Σ w_s w_t ‖x_s − x_t‖² / 2W over its ordered pairs. So Σ_S w u less that
    cost is the weighted mean over s in S of ½ Σ_S w_t (u_s + u_t − ‖x_s − x_t‖²), which is at most the greatest height
    in S. Different clusters have different points.
    """
    (n, d), tiles, tree, reach = problem.points.shape, tiles_of(problem), tree_of(problem), unit_reach(problem)
    raised, sums = tiled(prices * (1 + (d + 8) * EPSILON)), np.empty((2, n))  # That covers the rounding of a term.
    highest = float(raised.max())

    def fill(rows: range) -> int:
        near = room_for_tiles(tree)
        return _sum_pairs(problem.points, tiles, tree, reach, raised, highest, rows.start, rows.stop, sums, near)

    visits = sum(workers.map_locally(fill, row_slices(problem)))
    heights = sums[0] * (1 + (len(raised) + 8) * EPSILON)
    revenue, tops = math.fsum(problem.weights * prices), math.fsum(np.sort(heights)[-problem.k :])
    value = revenue * (1 - 8 * EPSILON) - tops
    return PairProof(value if value > 0 else 0.0, heights, sums[1], visits * tile_work(problem))


@lean_kernel
def _sum_pairs(
    points: Floats,
    tiles: Tiles,
    tree: Tree,
    reach: Floats,
    prices: Floats,
    highest: float,
    first: int,
    last: int,
    sums: Floats,
    near: Ints,
) -> int:
    """Write the heights and the sizes of these points, and return the tiles visited."""
    visits = 0
    for s in range(first, last):
        own, height, size = prices[s >> 3, s & 7], doubles(0.0), doubles(0.0)
        count = tiles_near(tree, reach, points[s], points[s], own + highest, near)
        for tile in near[:count]:
            term = load(prices, tile) + own - squared_distances(tiles.coordinates, tile, points[s])
            weights = where(term > 0.0, load(tiles.weights, tile), 0.0)
            height, size = height + weights * term, size + weights
        sums[0, s], sums[1, s], visits = 0.5 * total(height), total(size), visits + count
    return visits
