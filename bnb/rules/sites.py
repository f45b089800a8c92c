"""Sites: places where an admissible cluster is worth much, each with the multipliers that show how much."""

from typing import NamedTuple

import numpy as np

from certiclust.bnb.contract import Workers
from certiclust.bnb.geometry.simd import load, store
from certiclust.bnb.rules import tuning
from certiclust.bnb.rules.proof.gains import FREE, Items
from certiclust.bnb.rules.proof.groups import Groups
from certiclust.bnb.rules.proof.multipliers import Softness
from certiclust.bnb.rules.proof.places import Room, shift_to_mean, take_members, value_at
from certiclust.bnb.rules.proof.pricing import SECONDS_PER_TILE
from certiclust.bnb.tuning import PYTHON_CALL
from certiclust.core.arrays import Floats, Ints
from certiclust.core.jit import lean_kernel


class Sites(NamedTuple):
    places: Floats
    owners: Ints
    """The group of each."""
    multipliers: Floats
    values: Floats
    weights: Floats
    """Of the best cluster at each, when it was last measured."""
    masses: Floats
    """The fractional number of centres at each, from the last ascent."""
    idle: Ints
    """The rounds since each had mass."""

    @staticmethod
    def at(places: Floats, owners: Ints, multipliers: Floats) -> "Sites":
        values, weights, masses = np.zeros((3, len(owners)))
        return Sites(places, owners, multipliers, values, weights, masses, np.zeros(len(owners), np.int64))

    def take(self, chosen: Ints) -> "Sites":
        return Sites._make(column[chosen] for column in self)

    def join(self, other: "Sites") -> "Sites":
        return Sites._make(map(np.concatenate, zip(self, other, strict=True)))

    def leading(self, groups: Groups, scores: Floats) -> Ints:
        """For each group, the position of its site with the highest score."""
        return np.where(self.owners == np.arange(len(groups.counts))[:, None], scores, -np.inf).argmax(axis=1)


def into_boxes(groups: Groups, places: Floats, owners: Ints) -> Floats:
    return places.clip(groups.boxes[owners, 0], groups.boxes[owners, 1])


def tops_of(groups: Groups, sites: Sites, count: int | None = None) -> Floats:
    """The highest value in each group, among the first sites."""
    tops = np.full(len(groups.counts), -np.inf)
    np.maximum.at(tops, sites.owners[:count], sites.values[:count])
    return tops


def measure_sites(
    items: Items,
    groups: Groups,
    prices: Floats,
    soft: Softness,
    sites: Sites,
    staying: int,
    gain: float,
    workers: Workers,
) -> float:
    """Measure the sites in place, and return the work. All but the first climb by mean shift while that gains."""
    (count, d), nothing = sites.places.shape, np.empty((0, *prices.shape))
    each = SECONDS_PER_TILE * ((2 * d + 16) * (len(prices) + 4) + 2 * soft.sweeps * len(groups.links))
    stride = 1 + int(tuning.SITES_SLICE / each)

    def measure_some(first: int) -> int:
        chosen, room = (first, staying, min(first + stride, count)), Room.of(items, soft)
        return _measure(
            items, groups, prices, soft, sites, chosen, tuning.SHIFT_STEPS, gain, room, np.empty(d), nothing
        )

    return float(each) * sum(workers.map_locally(measure_some, range(0, count, stride))) + 3 * PYTHON_CALL


def shifted_gains(items: Items, groups: Groups, prices: Floats, soft: Softness, sites: Sites) -> Floats:
    """Shape (sites, tiles, WIDTH). The sites are measured in place."""
    (count, d), gains = sites.places.shape, np.empty((len(sites.owners), *prices.shape))
    _measure(items, groups, prices, soft, sites, (0, count, count), 0, 0.0, Room.of(items, soft), np.empty(d), gains)
    return gains


@lean_kernel
def _measure(
    items: Items,
    groups: Groups,
    prices: Floats,
    soft: Softness,
    sites: Sites,
    chosen: tuple[int, int, int],
    most_steps: int,
    least_gain: float,
    room: Room,
    goal: Floats,
    kept: Floats,
) -> int:
    (first, staying, last), steps = chosen, 0
    for j in range(first, last):
        group, place = sites.owners[j], sites.places[j]
        for left in range(most_steps * (j >= staying and groups.roles[group] == FREE), -1, -1):
            sites.values[j] = value_at(items, prices, groups, group, place, soft, sites.multipliers[j], room)
            sites.weights[j], steps = take_members(items, soft, room), steps + 1
            if not left or shift_to_mean(items, room, sites.weights[j], groups.boxes[group], place, goal) < least_gain:
                break
            for i in range(len(place)):
                place[i] = goal[i]
        for tile in range(len(prices) if len(kept) else 0):
            store(kept, (j, tile), load(room.shifted, tile))
    return steps
