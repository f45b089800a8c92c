"""Seeding by k-means++, and local search by Lloyd's step and Hartigan's moves."""

import math
from collections.abc import Callable

import numpy as np

from certiclust.bnb import tuning
from certiclust.bnb.geometry.box_tree import Tiles, squared_distances, tiles_of
from certiclust.bnb.geometry.distances import center_order, pass_work, rank_of, two_nearest, untiled_labels
from certiclust.bnb.geometry.simd import (
    ALL_LANES,
    WIDTH,
    Lanes,
    bits,
    doubles,
    first_lane,
    lane_of,
    largest,
    load,
    smaller,
    store,
    total,
    where,
)
from certiclust.core.arrays import Floats, Ints
from certiclust.core.clustering import MANY_CENTERS, Clustering
from certiclust.core.jit import inline, lean_kernel
from certiclust.core.problem import Problem

_ALONE = 1e-11  # Less than this share of a weight or a cost is rounding.


def seed_centers(problem: Problem, rng: np.random.Generator) -> Floats:
    """Greedy k-means++: each centre is the best of a few points drawn in proportion to their cost."""
    tiles = tiles_of(problem)
    centers = np.empty((problem.k, problem.points.shape[1]))
    draws = rng.random((problem.k, 2 + int(np.log(problem.k))))
    _seed(tiles, problem.points, draws, centers, np.ones_like(tiles.weights))
    return centers


def descend(problem: Problem, centers: Floats, check: Callable[[], None]) -> tuple[Clustering, float]:
    """A local optimum near these centres, and the nominal seconds it took. `check` is called between slices.

    Hartigan's moves count the shift of both means, so they escape many of Lloyd's fixed points and refill empty
    clusters.
    """
    tiles, k = tiles_of(problem), problem.k
    labels = two_nearest(problem, centers)[0]
    centers, sizes, sums = centers.copy(), np.empty(k), np.empty_like(centers)
    moved, visited = np.ones(k, np.int64), np.zeros(len(labels), np.int64)
    order = center_order(centers)
    passes, work = min(1 + int(tuning.SLICE / pass_work(problem)), 100), 2.0
    size = 1 + int(len(labels) * 2 * tuning.SLICE / pass_work(problem))  # With very many clusters a pass is long.
    cost, done = np.inf, False
    while True:
        previous, cost = cost, _recenter(tiles, labels, centers, sizes, sums)
        if done or not cost < previous:
            return Clustering(untiled_labels(problem, labels), centers, cost), work * pass_work(problem)
        if previous < np.inf:
            check()
        done, enough = True, tuning.SETTLED * cost
        for first in range(0, len(labels), size):
            if first:
                check()
            part = slice(first, first + size)
            own = Tiles(tiles.coordinates[part], tiles.weights[part])
            settled, share = _hartigan(own, labels[part], centers, sizes, order, moved, visited[part], passes, enough)
            done, work = done and settled, work + share * len(own.weights) / len(labels)


@lean_kernel
def _seed(tiles: Tiles, points: Floats, draws: Floats, centers: Floats, nearest: Floats) -> None:
    potential = 0.0
    for tile in range(len(nearest)):
        potential += total(load(tiles.weights, tile))
    for c in range(len(centers)):
        least, chosen = np.inf, 0
        for trial in range(draws.shape[1] if c else 1):
            s = min(_draw(tiles.weights, nearest, draws[c, trial] * potential), len(points) - 1)
            cost = doubles(0.0)
            for tile in range(len(nearest)):
                distance = squared_distances(tiles.coordinates, tile, points[s])
                cost += load(tiles.weights, tile) * (smaller(distance, load(nearest, tile)) if c else distance)
            if total(cost) < least:
                least, chosen = total(cost), s
        potential = least
        for i in range(points.shape[1]):
            centers[c, i] = points[chosen, i]
        for tile in range(len(nearest)):
            distance = squared_distances(tiles.coordinates, tile, centers[c])
            store(nearest, tile, smaller(distance, load(nearest, tile)) if c else distance)


@inline
def _draw(weights: Floats, costs: Floats, position: float) -> int:
    """The point at which the running sum of weight times cost passes `position`."""
    tile = 0
    while tile < len(costs) - 1 and position >= total(load(weights, tile) * load(costs, tile)):
        position -= total(load(weights, tile) * load(costs, tile))
        tile += 1
    lane = 0
    while lane < WIDTH - 1 and position >= weights[tile, lane] * costs[tile, lane]:
        position -= weights[tile, lane] * costs[tile, lane]
        lane += 1
    return tile * WIDTH + lane


@lean_kernel
def _recenter(tiles: Tiles, labels: Floats, centers: Floats, sizes: Floats, shifts: Floats) -> float:
    """Lloyd's step: move each centre to the mean of its points, in place. Return the cost."""
    k, d = centers.shape
    for c in range(k):
        sizes[c] = 0.0
        for i in range(d):
            shifts[c, i] = 0.0
    for tile in range(len(labels)):
        left = bits(load(tiles.weights, tile) > 0.0)
        while left:
            c = int(labels[tile, first_lane(left)])
            members = load(labels, tile) == float(c)
            left &= ~bits(members)
            weights = where(members, load(tiles.weights, tile), 0.0)
            sizes[c] += total(weights)
            for i in range(d):
                shifts[c, i] += total(weights * (load(tiles.coordinates, (tile, i)) - centers[c, i]))
    for c in range(k):
        if sizes[c] > 0:
            for i in range(d):
                centers[c, i] += shifts[c, i] / sizes[c]
    cost = doubles(0.0)
    for tile in range(len(labels)):
        cost += load(tiles.weights, tile) * _own_clusters(tiles, tile, labels, centers, sizes)[0]
    return float(total(cost))


@inline
def _own_clusters(tiles: Tiles, tile: int, labels: Floats, centers: Floats, sizes: Floats) -> tuple[Lanes, Lanes]:
    """Each point's squared distance to its own centre, and the weight of its cluster."""
    distance, size, left = doubles(0.0), doubles(0.0), ALL_LANES
    while left:
        c = int(labels[tile, first_lane(left)])
        members = load(labels, tile) == float(c)
        left &= ~bits(members)
        distance = where(members, squared_distances(tiles.coordinates, tile, centers[c]), distance)
        size = where(members, sizes[c], size)
    return distance, size


@lean_kernel
def _hartigan(
    tiles: Tiles,
    labels: Floats,
    centers: Floats,
    sizes: Floats,
    order: Ints,
    moved: Ints,
    visited: Ints,
    passes: int,
    enough: float,
) -> tuple[bool, float]:
    """Move single points while that pays. Return whether it has settled, and the work in whole passes.

    `moved` and `visited` hold time stamps. A tile whose own centres stood still since its last visit looks only at
    the centres that did not, so a local change costs local work. Many centres are kept in `order` along the first
    axis, and only those within reach of a tile are tried.
    """
    stamp, comparisons, settled = 0, 0, False
    for c in range(len(centers)):
        stamp = max(stamp, moved[c])
    while passes > 0 and not settled:
        passes, gain, first, last, lightest = passes - 1, 0.0, 0, len(centers), _sort(centers, sizes, order)
        for tile in range(len(labels)):
            since = visited[tile]
            for lane in range(WIDTH):
                since = 0 if moved[int(labels[tile, lane])] > since else since
            visited[tile] = stamp
            label, weight = load(labels, tile), load(tiles.weights, tile)
            distance, size = _own_clusters(tiles, tile, labels, centers, sizes)
            price, target = where(size - weight > _ALONE * size, distance * size / (size - weight), 0.0), label
            if len(centers) >= MANY_CENTERS and lightest > 0:
                reach = math.sqrt(largest(price * (weight + lightest)) / lightest)
                x = load(tiles.coordinates, (tile, 0))
                first = rank_of(centers, order, -largest(0.0 - x) - reach, first)
                last = rank_of(centers, order, largest(x) + reach, last)
            for rank in range(first, last):
                c = order[np.uint32(rank)] & 0x7FFFFFFF  # An index that cannot be negative needs no test.
                if moved[c] > since:
                    comparisons += 1
                    offer = where(label == float(c), np.inf, squared_distances(tiles.coordinates, tile, centers[c]))
                    cheaper = offer * sizes[c] < price * (weight + sizes[c])
                    if bits(cheaper):
                        price = where(cheaper, offer * sizes[c] / (weight + sizes[c]), price)
                        target = where(cheaper, float(c), target)
            movers = ~bits(target == label) & bits(weight > 0.0)
            store(labels, tile, target if movers else label)
            while movers:
                lane = first_lane(movers)
                movers &= movers - 1
                source, goal = int(lane_of(label, lane)), int(labels[tile, lane])
                saving = _move(tiles, tile, lane, source, goal, centers, sizes)
                if saving > 0:
                    gain, stamp = gain + saving, stamp + 1
                    moved[source] = moved[goal] = stamp
                else:
                    labels[tile, lane] = source
        settled = gain <= enough
        comparisons += (4 + 6 * (len(centers) >= MANY_CENTERS)) * len(labels)
    return settled, comparisons / (len(labels) * (len(centers) + 4))


@inline
def _sort(centers: Floats, sizes: Floats, order: Ints) -> float:
    """Mend the order of many centres by insertion, since they move little. Return the least weight of a cluster."""
    lightest = sizes[order[0]]
    for rank in range(1, len(order) if len(order) >= MANY_CENTERS else 0):
        c, lightest = order[rank], min(lightest, sizes[order[rank]])
        while rank and centers[order[rank - 1], 0] > centers[c, 0]:
            order[rank], rank = order[rank - 1], rank - 1
        order[rank] = c
    return float(lightest)


@inline
def _move(tiles: Tiles, tile: int, lane: int, source: int, goal: int, centers: Floats, sizes: Floats) -> float:
    """Move one point and both means if that saves anything, and return the saving."""
    weight, leaving, joining = tiles.weights[tile, lane], 0.0, 0.0
    remaining, grown = sizes[source] - weight, sizes[goal] + weight
    for i in range(centers.shape[1]):
        leaving += (tiles.coordinates[tile, i, lane] - centers[source, i]) ** 2
        joining += (tiles.coordinates[tile, i, lane] - centers[goal, i]) ** 2
    saving = weight * (leaving * sizes[source] / remaining * (1 - _ALONE) - joining * sizes[goal] / grown)
    if remaining <= _ALONE * sizes[source] or saving <= 0:
        return 0.0
    for i in range(centers.shape[1]):
        centers[source, i] -= (tiles.coordinates[tile, i, lane] - centers[source, i]) * (weight / remaining)
        centers[goal, i] += (tiles.coordinates[tile, i, lane] - centers[goal, i]) * (weight / grown)
    sizes[source], sizes[goal] = remaining, grown
    return float(saving)
