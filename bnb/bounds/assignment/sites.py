"""Sites: places where rho is high, found by mean shift. A heuristic, on which no proof depends."""

from typing import NamedTuple

import numpy as np

from certiclust.bnb.contract import Region, Workers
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
from certiclust.bnb.geometry.simd import WIDTH, bits, doubles, load, store, total, where
from certiclust.core.arrays import Floats, Ints
from certiclust.core.jit import inline, lean_kernel
from certiclust.core.problem import Problem

_MOST_SITES = 300  # For each cluster.
_THINNED_TOGETHER = 2000  # Thinning takes quadratic time, so more are thinned in strips.
_SHARE_SECONDS = 2e-3


class Sites(NamedTuple):
    places: Floats
    """Shape (sites, d)."""
    groups: Ints
    """The group of centres that each site serves."""
    idle: Ints
    """The rounds since each site last had mass."""

    @staticmethod
    def of(places: Floats, groups: Ints | None = None) -> "Sites":
        zeros = np.zeros(len(places), np.int64)
        return Sites(places, zeros if groups is None else groups, zeros)

    def take(self, chosen: Ints) -> "Sites":
        return Sites(self.places.take(chosen, axis=0), self.groups[chosen], self.idle[chosen])

    def join(self, other: "Sites") -> "Sites":
        places, groups = np.concatenate((self.places, other.places)), np.concatenate((self.groups, other.groups))
        return Sites(places, groups, np.concatenate((self.idle, other.idle)))


class Heights(NamedTuple):
    """Sites, measured at certain prices."""

    sites: Sites
    heights: Floats
    """rho at each site, or minus infinity at one that lies in a hole."""
    sizes: Floats
    """The weight of the points that each site attracts."""

    def join(self, other: "Heights") -> "Heights":
        heights, sizes = np.concatenate((self.heights, other.heights)), np.concatenate((self.sizes, other.sizes))
        return Heights(self.sites.join(other.sites), heights, sizes)

    def above(self, floors: Floats) -> "Heights":
        kept = self.heights > floors[self.sites.groups]
        return Heights(Sites.of(self.sites.places[kept], self.sites.groups[kept]), self.heights[kept], self.sizes[kept])

    def tops(self, groups: int, known: int) -> Floats:
        """Shape (2, groups): the greatest height in each group among the first `known` sites, and among all."""
        tops = np.zeros((2, groups))
        _tops(self.heights, self.sites.groups, known, tops)
        return tops


class MeanShift(NamedTuple):
    """How far sites move uphill. See `tuning` for the constants."""

    floors: Floats
    """A site stops if it is not on course for the floor of its group."""
    gain: float
    """It also stops when a step gains less than this."""
    steps: int
    widened: int = 0
    """So many of the last sites take their first step at higher prices."""
    widening: float = 1.0
    stride: float = 1.0
    foresight: float = 0.0


def seconds_per_visit(problem: Problem) -> float:
    """The nominal cost of measuring one tile from one site."""
    return float((problem.points.shape[1] + 2) * 1.5e-9)


def measure_sites(
    problem: Problem, region: Region, prices: Floats, sites: Sites, shift: MeanShift, workers: Workers
) -> tuple[Heights, float]:
    """Move the sites uphill, in place, and measure them. Also returns the nominal seconds."""
    tiles, tree, (count, d) = tiles_of(problem), tree_of(problem), sites.places.shape
    reach, (heights, sizes) = reach_of(tree, prices), np.empty((2, count))
    per_visit = seconds_per_visit(problem)
    looks = count * (1 + shift.steps / 3)  # Most sites stop early.
    shares = 1 + int(per_visit * looks * len(prices) * min(1, 5 / problem.k) / _SHARE_SECONDS)

    def move(share: int) -> int:
        return _mean_shift(
            tiles,
            tree,
            reach,
            prices,
            region.boxes,
            region.holes,
            sites.places,
            sites.groups,
            share,
            shares,
            shift,
            heights,
            sizes,
            room_for_tiles(tree),
            np.empty((d, WIDTH)),
            np.empty(d),
        )

    visits = move(0) if shares == 1 else sum(workers.map_locally(move, range(shares)))
    return Heights(sites, heights, sizes), visits * per_visit


def thin(sites: Sites, ranks: Floats, sizes: Floats, floors: Floats, loss: float, k: int) -> Sites:
    """Keep the sites that rank above their group's floor, unless a better one nearby can stand in for them.

    A step of length r from a peak of rho loses at most weight · r², so `loss` says how near is near.
    """
    order = (-ranks).argsort()[: _MOST_SITES * (k + 10)]
    if len(order) <= _THINNED_TOGETHER:
        return sites.take(_thinned(sites, ranks, sizes, floors, loss, order))
    order = order[ranks[order] >= floors[sites.groups[order]]]
    strips = np.array_split(sites.places[order, 0].argsort(), 1 + len(order) // _THINNED_TOGETHER)
    chosen = np.concatenate([_thinned(sites, ranks, sizes, floors, loss, order[np.sort(strip)]) for strip in strips])
    return sites.take(chosen[(-ranks[chosen]).argsort()])


def _thinned(sites: Sites, ranks: Floats, sizes: Floats, floors: Floats, loss: float, order: Ints) -> Ints:
    kept = np.empty((len(order) // WIDTH + 1, sites.places.shape[1] + 1, WIDTH))
    kept.fill(-1.0)
    return order[: _thin(sites.places, sites.groups, ranks, sizes, floors, loss, order, kept)]


@lean_kernel
def _tops(heights: Floats, groups: Ints, known: int, tops: Floats) -> None:
    for j in range(len(heights)):
        for row in range(int(j >= known), 2):
            tops[row, groups[j]] = max(tops[row, groups[j]], heights[j])


@lean_kernel
def _mean_shift(
    tiles: Tiles,
    tree: Tree,
    reach: Floats,
    prices: Floats,
    boxes: Floats,
    holes: Floats,
    places: Floats,
    groups: Ints,
    share: int,
    shares: int,
    shift: MeanShift,
    heights: Floats,
    sizes: Floats,
    near: Ints,
    pulls: Floats,
    goal: Floats,
) -> int:
    """Move each site to the mean of the points it attracts, which never lowers rho. Return the tiles visited."""
    visits, d = 0, places.shape[1]
    for j in range(share, len(places), shares):
        place, box = places[j], boxes[groups[j]]
        heights[j], sizes[j] = -np.inf, 0.0
        if not _confine(place, box, holes):
            continue
        for step in range(shift.steps + 1):
            factor = shift.widening if step == 0 and j >= len(places) - shift.widened else 1.0
            count = tiles_near(tree, reach, place, place, factor, near)
            visits += count + 8
            height, size = doubles(0.0), doubles(0.0)
            for i in range(d):
                store(pulls, i, 0.0)
            for tile in near[:count]:
                margin = factor * load(prices, tile) - squared_distances(tiles.coordinates, tile, place)
                weight = where(margin > 0.0, load(tiles.weights, tile), 0.0)
                height, size = height + weight * margin, size + weight
                if shift.steps and bits(margin > 0.0):
                    for i in range(d):
                        store(pulls, i, load(pulls, i) + weight * (load(tiles.coordinates, (tile, i)) - place[i]))
            heights[j], sizes[j] = total(height), total(size)
            if sizes[j] == 0 or step == shift.steps:
                break
            stride = shift.stride if step else 1.0
            for i in range(d):
                goal[i] = place[i] + stride * total(load(pulls, i)) / sizes[j]
            if not _confine(goal, box, holes):
                heights[j] = heights[j] if factor == 1 else -np.inf
                break
            promised = 0.0
            for i in range(d):
                promised += (goal[i] - place[i]) * (2 * total(load(pulls, i)) - sizes[j] * (goal[i] - place[i]))
            hopeless = heights[j] + shift.foresight * promised < shift.floors[groups[j]]
            if (promised <= shift.gain * stride * (2 - stride) or hopeless) and factor == 1:
                break
            for i in range(d):
                place[i] = goal[i]
    return visits


@inline
def _confine(place: Floats, box: Floats, holes: Floats) -> bool:
    """Clip a place to the box and push it out of the holes by their nearest faces. Say whether that worked."""
    for i in range(len(place)):
        place[i] = min(max(place[i], box[0, i]), box[1, i])
    for _ in range(3):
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
        if clear:
            break
    return clear


@lean_kernel
def _thin(
    places: Floats,
    groups: Ints,
    ranks: Floats,
    sizes: Floats,
    floors: Floats,
    loss: float,
    order: Ints,
    kept: Floats,
) -> int:
    """Move the sites to keep to the front of `order`. `kept` holds their places in tiles, and last their groups."""
    count, d = 0, places.shape[1]
    for j in order:
        wanted = ranks[j] >= floors[groups[j]]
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
