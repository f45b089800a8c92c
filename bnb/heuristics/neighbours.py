"""Each point's nearest neighbours."""

from typing import NamedTuple

import numpy as np

from certiclust.bnb.contract import Workers
from certiclust.bnb.geometry.box_tree import (
    Tiles,
    Tree,
    room_for_tiles,
    squared_distances,
    tiles_near,
    tiles_of,
    tree_of,
    unit_reach,
)
from certiclust.bnb.geometry.distances import row_slices, tile_work
from certiclust.bnb.geometry.simd import WIDTH, bits, first_lane, lane_of, load
from certiclust.core.arrays import Floats, Ints
from certiclust.core.jit import inline, lean_kernel
from certiclust.core.problem import Problem


class Neighbours(NamedTuple):
    rows: Ints
    squares: Floats
    """Both of shape (n, count), in no order: each point and those nearest to it, and their squared distances."""


def nearest_neighbours(problem: Problem, count: int, workers: Workers) -> tuple[Neighbours, float]:
    """Also returns the nominal seconds."""
    n, tiles, tree, reach = len(problem.points), tiles_of(problem), tree_of(problem), unit_reach(problem)
    found = Neighbours(np.zeros((n, min(count, n)), np.int64), np.full((n, min(count, n)), np.inf))

    def fill(rows: range) -> int:
        return _nearest(problem.points, tiles, tree, reach, rows.start, rows.stop, found, room_for_tiles(tree))

    return found, sum(workers.map_locally(fill, row_slices(problem))) * tile_work(problem) + 1e-7 * found.rows.size


@lean_kernel
def _nearest(
    points: Floats, tiles: Tiles, tree: Tree, reach: Floats, first: int, last: int, found: Neighbours, near: Ints
) -> int:
    """The tiles around a point's own give a first radius. Return the tiles visited."""
    visits, span = 0, found.rows.shape[1] // WIDTH + 1
    for s in range(first, last):
        start, stop = max(0, s // WIDTH - span), min(len(tiles.weights), s // WIDTH + span + 1)
        for tile in range(start, stop):
            _offer(tiles, tile, points[s], found.rows[s], found.squares[s])
        count = tiles_near(tree, reach, points[s], points[s], found.squares[s, 0], near)
        for tile in near[:count]:
            if not start <= tile < stop:
                _offer(tiles, tile, points[s], found.rows[s], found.squares[s])
        visits += count + stop - start
    return visits


@inline
def _offer(tiles: Tiles, tile: int, place: Floats, rows: Ints, squares: Floats) -> None:
    """Let a tile's points replace farther ones in a heap, whose first entry is the farthest."""
    distances = squared_distances(tiles.coordinates, tile, place)
    closer = bits(distances < squares[0]) & bits(load(tiles.weights, tile) > 0.0)
    while closer:
        lane, position, child = first_lane(closer), 0, 1
        closer &= closer - 1
        square = lane_of(distances, lane)
        if square < squares[0]:
            while child < len(rows):
                child += child + 1 < len(rows) and squares[child + 1] > squares[child]
                if squares[child] <= square:
                    break
                rows[position], squares[position] = rows[child], squares[child]
                position, child = child, 2 * child + 1
            rows[position], squares[position] = tile * WIDTH + lane, square
