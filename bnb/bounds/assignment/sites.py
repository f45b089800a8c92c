"""The pool of sites: places where rho is high, found by mean shift. A heuristic, on which no proof depends."""

from typing import NamedTuple

import numpy as np

from certiclust.bnb.bounds.assignment import tuning
from certiclust.bnb.index import Tiles, Tree, reach_of, room_for_tiles, squared_distances, tiles_near, tiles_of, tree_of
from certiclust.bnb.lanes import WIDTH, bits, doubles, load, store, total, where
from certiclust.bnb.region import Region
from certiclust.core.arrays import Floats, Ints
from certiclust.core.jit import inline, lean_kernel
from certiclust.core.problem import Problem


class Pool(NamedTuple):
    places: Floats
    """Shape (sites, d)."""
    groups: Ints
    """The group of centres that each site serves."""
    idle: Ints
    """The rounds since each site last had mass."""

    def join(self, places: Floats, groups: Ints) -> "Pool":
        idle = np.zeros(len(self.idle) + len(groups), np.int64)
        idle[: len(self.idle)] = self.idle
        return Pool(np.concatenate((self.places, places)), np.concatenate((self.groups, groups)), idle)

    def select(self, chosen: Ints) -> "Pool":
        return Pool(self.places.take(chosen, axis=0), self.groups[chosen], self.idle[chosen])


class Survey(NamedTuple):
    """A pool seen at certain prices."""

    pool: Pool
    heights: Floats
    """rho at each site."""
    sizes: Floats
    """The weight of the points that each site attracts."""
    work: float


def survey(problem: Problem, region: Region, prices: Floats, pool: Pool, fixed: int, gain: float, wide: int = 0) -> Survey:
    """Measure the first `fixed` sites, and move the others uphill, in place, while a step gains at least `gain`."""
    tree = tree_of(problem)
    heights, sizes = np.empty((2, len(pool.groups)))
    room = room_for_tiles(tree)
    visits = _mean_shift(
        tiles_of(problem), tree, reach_of(tree, prices), prices, region.boxes, region.holes, pool.places, pool.groups,
        fixed, gain, wide, heights, sizes, room, np.empty((problem.points.shape[1] + 1, WIDTH)), np.empty(pool.places.shape[1]),
    )  # fmt: skip
    return Survey(pool, heights, sizes, visits * (problem.points.shape[1] + 2) * 1e-9)


def thin(seen: Survey, floors: Floats, loss: float) -> Survey:
    """Keep the best sites above their group's floor, and those that a better one nearby cannot stand in for.

    A step of length r from a peak of rho loses at most weight · r², so `loss` says how near is near.
    """
    order = np.argsort(-seen.heights)
    kept = np.full((len(order) // WIDTH + 1, seen.pool.places.shape[1] + 1, WIDTH), -1.0)
    count = _thin(seen.pool.places, seen.pool.groups, seen.pool.idle, seen.heights, seen.sizes, floors, loss, order, kept)
    chosen = order[:count]
    return Survey(seen.pool.select(chosen), seen.heights[chosen], seen.sizes[chosen], seen.work)


@lean_kernel
def group_tops(heights: Floats, groups: Ints, tops: Floats) -> None:
    for j in range(len(heights)):
        tops[groups[j]] = max(tops[groups[j]], heights[j])


@lean_kernel
def _mean_shift(
    tiles: Tiles, tree: Tree, reach: Floats, prices: Floats, boxes: Floats, holes: Floats, places: Floats, groups: Ints,
    fixed: int, gain: float, wide: int, heights: Floats, sizes: Floats, near: Ints, pulls: Floats, goal: Floats,
) -> int:  # fmt: skip
    """Move each site to the mean of the points it attracts, which never lowers rho. Return the tiles visited."""
    visits, d = 0, places.shape[1]
    for j in range(len(places)):
        place, box = places[j], boxes[groups[j]]
        heights[j], sizes[j] = -np.inf, 0.0
        if not _confine(place, box, holes):
            continue
        for step in range(tuning.SHIFT_STEPS + 1):
            factor = tuning.WIDEN if step == 0 and j >= len(places) - wide else 1.0
            count = tiles_near(tree, reach, place, place, factor, near)
            visits += count + 8
            height, size = doubles(0.0), doubles(0.0)
            for i in range(d):
                store(pulls, i, 0.0)
            for tile in near[:count]:
                margin = factor * load(prices, tile) - squared_distances(tiles.coordinates, tile, place)
                weight = where(margin > 0.0, load(tiles.weights, tile), 0.0)
                height, size = height + weight * margin, size + weight
                if j >= fixed:
                    for i in range(d):
                        store(pulls, i, load(pulls, i) + weight * (load(tiles.coordinates, (tile, i)) - place[i]))
            heights[j], sizes[j] = total(height), total(size)
            if j < fixed or sizes[j] == 0 or step == tuning.SHIFT_STEPS:
                break
            for i in range(d):
                goal[i] = place[i] + total(load(pulls, i)) / sizes[j]
            if not _confine(goal, box, holes):
                heights[j] = heights[j] if factor == 1 else -np.inf
                break
            promised = 0.0
            for i in range(d):
                promised += (goal[i] - place[i]) * (2 * total(load(pulls, i)) - sizes[j] * (goal[i] - place[i]))
            if promised <= gain and factor == 1:
                break
            for i in range(d):
                place[i] = goal[i]
    return visits


@inline
def _confine(place: Floats, box: Floats, holes: Floats) -> bool:
    """Clip a place to the box and push it out of the holes by their nearest faces. Say whether that worked."""
    for i in range(len(place)):
        place[i] = min(max(place[i], box[0, i]), box[1, i])
    for attempt in range(3):
        clear = True
        for h in range(len(holes)):
            inside = True
            for i in range(len(place)):
                inside &= (holes[h, 0, i] < place[i]) & (place[i] < holes[h, 1, i])
            if inside:
                clear, least, axis, face = False, np.inf, 0, place[0]
                for i in range(len(place)):
                    for side in range(2):
                        exit_ = holes[h, side, i]
                        if box[0, i] <= exit_ <= box[1, i] and abs(exit_ - place[i]) < least:
                            least, axis, face = abs(exit_ - place[i]), i, exit_
                place[axis] = face
        if clear or attempt == 2:
            break
    return clear


@lean_kernel
def _thin(
    places: Floats, groups: Ints, idle: Ints, heights: Floats, sizes: Floats, floors: Floats, loss: float,
    order: Ints, kept: Floats,
) -> int:  # fmt: skip
    """Move the sites to keep to the front of `order`. `kept` holds their places in tiles, and last their groups."""
    count, d = 0, places.shape[1]
    for j in order:
        wanted = heights[j] >= floors[groups[j]]
        radius = loss / sizes[j] if sizes[j] > 0 else np.inf
        tile = 0
        while wanted and tile * WIDTH < count:
            close = bits(squared_distances(kept, tile, places[j]) < radius)
            wanted = close & bits(load(kept, (tile, d)) == float(groups[j])) == 0
            tile += 1
        if wanted:
            for i in range(d):
                kept[count // WIDTH, i, count % WIDTH] = places[j, i]
            kept[count // WIDTH, d, count % WIDTH] = groups[j]
            order[count] = j
            count += 1
    return count
