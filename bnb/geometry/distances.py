"""From centres to the nearest of them, on the tiles, and what such comparisons cost."""

import numpy as np

from certiclust.bnb.geometry.box_tree import Tiles, squared_distances, tiles_of
from certiclust.bnb.geometry.simd import WIDTH, bits, doubles, larger, load, smaller, store, where
from certiclust.core.arrays import Floats, Ints
from certiclust.core.clustering import MANY_CENTERS, Clustering
from certiclust.core.jit import lean_kernel
from certiclust.core.problem import Problem

_SLICE_SECONDS = 0.02


def pass_work(problem: Problem) -> float:
    """Nominal seconds to compare every point with every centre."""
    n, d = problem.points.shape
    return float(n * (problem.k + 4) * (d + 3) * 1e-10)


def tile_work(problem: Problem) -> float:
    """Nominal seconds to compare one point with one tile."""
    return float((problem.points.shape[1] + 4) * 1e-9)


def row_slices(problem: Problem) -> list[range]:
    """Runs of points that can be compared with all the others in a moment."""
    n = len(problem.points)
    size = 16 + int(_SLICE_SECONDS * WIDTH / n / tile_work(problem))
    return [range(first, min(first + size, n)) for first in range(0, n, size)]


def two_nearest(problem: Problem, centers: Floats) -> tuple[Floats, Floats, Floats]:
    """For each point, in tiles: its nearest centre (as a float), and the two least squared distances."""
    tiles = tiles_of(problem)
    labels, first, second = np.empty((3, *tiles.weights.shape))
    order = np.argsort(centers[:, 0]) if len(centers) >= MANY_CENTERS else np.arange(len(centers))
    _two_nearest(tiles, centers, order, labels, first, second)
    return labels, first, second


def evaluate(problem: Problem, centers: Floats) -> Clustering:
    """These centres as they are, each point with the nearest."""
    labels, distances, _ = two_nearest(problem, centers)
    return Clustering(untiled_labels(problem, labels), centers, float(np.vdot(distances, tiles_of(problem).weights)))


def untiled_labels(problem: Problem, labels: Floats) -> Ints:
    return labels.ravel()[: len(problem.points)].astype(np.int64)


@lean_kernel
def _two_nearest(tiles: Tiles, centers: Floats, order: Ints, labels: Floats, firsts: Floats, seconds: Floats) -> None:
    """Many centres come sorted along the first axis, and are tried outwards until that axis alone is too far."""
    many, start = len(order) >= MANY_CENTERS, 0
    for tile in range(len(labels)):
        label, first, second = doubles(0.0), doubles(np.inf), doubles(np.inf)
        x = load(tiles.coordinates, (tile, 0))
        while many and start > 0 and centers[order[start - 1], 0] > tiles.coordinates[tile, 0, 0]:
            start -= 1
        while many and start < len(order) and centers[order[start], 0] < tiles.coordinates[tile, 0, 0]:
            start += 1
        for rank, stop, step in (start, len(order), 1), (start - 1, -1, -1):
            while rank != stop:
                c, rank = order[rank], rank + step
                ahead = larger((centers[c, 0] - x) * float(step), 0.0)
                if many and not bits(ahead * ahead < second):
                    break
                distance = squared_distances(tiles.coordinates, tile, centers[c])
                label = where(distance < first, float(c), label)
                second = smaller(second, larger(first, distance))
                first = smaller(first, distance)
        store(labels, tile, label)
        store(firsts, tile, first)
        store(seconds, tile, second)
