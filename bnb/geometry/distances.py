"""From centres to the nearest of them, on the tiles."""

import numpy as np

from certiclust.bnb.geometry.box_tree import Tiles, squared_distances, tiles_of
from certiclust.bnb.geometry.simd import doubles, larger, smaller, store, where
from certiclust.core.arrays import Floats, Ints
from certiclust.core.clustering import Clustering
from certiclust.core.jit import lean_kernel
from certiclust.core.problem import Problem


def two_nearest(problem: Problem, centers: Floats) -> tuple[Floats, Floats, Floats]:
    """For each point, in tiles: its nearest centre (as a float), and the two least squared distances."""
    tiles = tiles_of(problem)
    labels, first, second = np.empty((3, *tiles.weights.shape))
    _two_nearest(tiles, centers, labels, first, second)
    return labels, first, second


def evaluate(problem: Problem, centers: Floats) -> Clustering:
    """These centres as they are, each point with the nearest."""
    labels, distances, _ = two_nearest(problem, centers)
    return Clustering(untiled_labels(problem, labels), centers, float(np.vdot(distances, tiles_of(problem).weights)))


def untiled_labels(problem: Problem, labels: Floats) -> Ints:
    return labels.ravel()[: len(problem.points)].astype(np.int64)


@lean_kernel
def _two_nearest(tiles: Tiles, centers: Floats, labels: Floats, firsts: Floats, seconds: Floats) -> None:
    for tile in range(len(labels)):
        label, first, second = doubles(0.0), doubles(np.inf), doubles(np.inf)
        for c in range(len(centers)):
            distance = squared_distances(tiles.coordinates, tile, centers[c])
            label = where(distance < first, float(c), label)
            second = smaller(second, larger(first, distance))
            first = smaller(first, distance)
        store(labels, tile, label)
        store(firsts, tile, first)
        store(seconds, tile, second)
