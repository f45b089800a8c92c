"""From centres to the nearest of them, on the tiles, and what such comparisons cost."""

import numpy as np

from certiclust.bnb.geometry.box_tree import Tiles, squared_distances, tiles_of
from certiclust.bnb.geometry.simd import WIDTH, bits, doubles, larger, load, smaller, store, where
from certiclust.core.arrays import Floats, Ints
from certiclust.core.clustering import MANY_CENTERS, Clustering
from certiclust.core.jit import inline, lean_kernel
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
    _two_nearest(tiles, centers, center_order(centers), labels, first, second)
    return labels, first, second


def evaluate(problem: Problem, centers: Floats) -> Clustering:
    """These centres as they are, each point with the nearest."""
    labels, distances, _ = two_nearest(problem, centers)
    return Clustering(untiled_labels(problem, labels), centers, float(np.vdot(distances, tiles_of(problem).weights)))


def untiled_labels(problem: Problem, labels: Floats) -> Ints:
    return labels.ravel()[: len(problem.points)].astype(np.int64)


def center_order(centers: Floats) -> Ints:
    """Along the first axis if they are many, so that the far ones can be skipped."""
    return np.argsort(centers[:, 0]) if len(centers) >= MANY_CENTERS else np.arange(len(centers))


@inline
def rank_of(centers: Floats, order: Ints, place: float, guess: int) -> int:
    """Where a place on the first axis fits into the order of many centres. In a tie, that is nearest to the guess."""
    while guess > 0 and centers[order[guess - 1], 0] > place:
        guess -= 1
    while guess < len(order) and centers[order[guess], 0] < place:
        guess += 1
    return guess


@lean_kernel
def _two_nearest(tiles: Tiles, centers: Floats, order: Ints, labels: Floats, firsts: Floats, seconds: Floats) -> None:
    """Many centres come sorted along the first axis, and are tried outwards until that axis alone is too far."""
    many, start = len(order) >= MANY_CENTERS, 0
    for tile in range(len(labels)):
        label, first, second = doubles(0.0), doubles(np.inf), doubles(np.inf)
        x = load(tiles.coordinates, (tile, 0))
        start = rank_of(centers, order, tiles.coordinates[tile, 0, 0], start) if many else 0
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
