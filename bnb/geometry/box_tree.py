"""The points in tiles of eight neighbours, under a tree of boxes that finds the tiles near a place."""

from typing import NamedTuple

import numpy as np

from certiclust.bnb.geometry.simd import WIDTH, Lanes, bits, doubles, first_lane, larger, largest, load
from certiclust.core.arrays import Floats, Ints
from certiclust.core.jit import inline, lean_kernel
from certiclust.core.problem import Problem, built_once


class Tiles(NamedTuple):
    """The last tile is filled up with copies of the last point that have no weight."""

    coordinates: Floats
    """Shape (tiles, d, WIDTH)."""
    weights: Floats
    """Shape (tiles, WIDTH)."""


class Tree(NamedTuple):
    """Each node holds the bounding boxes of its WIDTH children in lanes. Children come before parents."""

    low: Floats
    high: Floats
    """Both of shape (nodes, d, WIDTH)."""
    first_child: Ints
    """The tile in lane 0 for a leaf; otherwise the node in lane 0."""
    leaves: int


@built_once
def tiles_of(problem: Problem) -> Tiles:
    return Tiles(_in_lanes(problem.points), tiled(problem.weights))


@built_once
def tree_of(problem: Problem) -> Tree:
    coordinates = tiles_of(problem).coordinates
    sizes = [-(-len(coordinates) // WIDTH)]
    while sizes[-1] > 1:
        sizes.append(-(-sizes[-1] // WIDTH))
    corners = np.empty((2, sum(sizes), coordinates.shape[1], WIDTH))
    corners[0], corners[1] = np.inf, -np.inf  # An unused lane is infinitely far from everything.
    tree = Tree(corners[0], corners[1], np.empty(sum(sizes), np.int64), sizes[0])
    low, high, below, start = coordinates, coordinates, 0, 0
    for size in sizes:
        level = slice(start, start + size)
        _enclose(low, high, tree.low[level], tree.high[level])
        tree.first_child[level] = below + WIDTH * np.arange(size)
        low, high, below, start = tree.low[level], tree.high[level], start, start + size
    return tree


@built_once
def extent_of(problem: Problem) -> Floats:
    """Shape (2, d): the bounding box of the points, which holds every centroid."""
    tree = tree_of(problem)
    return np.array([tree.low[-1].min(axis=1), tree.high[-1].max(axis=1)])


def tiled(values: Floats) -> Floats:
    """One value for each point, in the shape of the tiles' weights."""
    padded = np.zeros(-(-len(values) // WIDTH) * WIDTH)
    padded[: len(values)] = values
    return padded.reshape(-1, WIDTH)


def _in_lanes(points: Floats) -> Floats:
    full, rest = divmod(len(points), WIDTH)
    coordinates = np.empty((full + (rest > 0), points.shape[1], WIDTH))
    coordinates[:full] = points[: full * WIDTH].reshape(full, WIDTH, points.shape[1]).transpose(0, 2, 1)
    if rest:
        coordinates[full] = points[-1][:, None]
        coordinates[full, :, :rest] = points[-rest:].T
    return coordinates


@lean_kernel
def _enclose(low: Floats, high: Floats, parent_low: Floats, parent_high: Floats) -> None:
    for child in range(len(low)):
        for i in range(low.shape[1]):
            parent_low[child // WIDTH, i, child % WIDTH] = -largest(0.0 - load(low, (child, i)))
            parent_high[child // WIDTH, i, child % WIDTH] = largest(load(high, (child, i)))


def reach_of(tree: Tree, squared_radii: Floats) -> Floats:
    """For each lane of each node, the largest squared radius among the points below it."""
    reach = np.zeros((len(tree.first_child), WIDTH))
    _spread_reach(tree, squared_radii, reach)
    return reach


@lean_kernel
def _spread_reach(tree: Tree, squared_radii: Floats, reach: Floats) -> None:
    for node in range(len(reach)):
        below = squared_radii if node < tree.leaves else reach
        for lane in range(WIDTH):
            if tree.low[node, 0, lane] < np.inf:
                reach[node, lane] = largest(load(below, tree.first_child[node] + lane))


def unit_reach(problem: Problem) -> Floats:
    """The reach with which `tiles_near` takes its factor as a squared radius."""
    return reach_of(tree_of(problem), np.ones_like(tiles_of(problem).weights))


def room_for_tiles(tree: Tree) -> Ints:
    """Scratch space for `tiles_near`."""
    return np.empty(WIDTH * tree.leaves + len(tree.first_child), np.int64)


@inline
def tiles_near(tree: Tree, reach: Floats, low: Floats, high: Floats, widen: float, found: Ints) -> int:
    """Write to `found` every tile with a point whose squared radius, times `widen`, may reach the box.

    Return their number.
    """
    count, head = 0, WIDTH * tree.leaves  # The nodes to visit queue up behind the tiles.
    found[head], tail = len(reach) - 1, head + 1
    while head < tail:
        node = found[head]
        head += 1
        distance = doubles(0.0)
        for i in range(len(low)):
            apart = larger(larger(load(tree.low, (node, i)) - high[i], low[i] - load(tree.high, (node, i))), 0.0)
            distance += apart * apart
        near = bits(distance < widen * load(reach, node))
        end = count if node < tree.leaves else tail
        while near:
            found[end] = tree.first_child[node] + first_lane(near)
            end += 1
            near &= near - 1
        count, tail = (end, tail) if node < tree.leaves else (count, end)
    return count


@inline
def squared_distances(coordinates: Floats, tile: int, place: Floats) -> Lanes:
    distance = doubles(0.0)
    for i in range(len(place)):
        apart = load(coordinates, (tile, i)) - place[i]
        distance += apart * apart
    return distance
