"""Sites: places where an admissible cluster is worth much, each with the multipliers that show how much."""

from typing import NamedTuple

import numpy as np

from certiclust.bnb.contract import Workers
from certiclust.bnb.rules import tuning
from certiclust.bnb.rules.proof.gains import FREE, Items, fill_gains, shifted_bound
from certiclust.bnb.rules.proof.multipliers import Softness, fit, open_ranges
from certiclust.bnb.rules.proof.pricing import SECONDS_PER_TILE, Groups, rows_of, step_into, taken_centroid
from certiclust.bnb.tuning import PYTHON_CALL
from certiclust.core.arrays import Bools, Floats, Ints
from certiclust.core.jit import lean_kernel


class Sites(NamedTuple):
    places: Floats
    slabs: Ints
    multipliers: Floats
    values: Floats
    weights: Floats
    """Of the best cluster at each, when it was last measured."""
    masses: Floats
    """The fractional number of centres at each, from the last ascent."""
    idle: Ints
    """The rounds since each had mass."""

    @staticmethod
    def at(places: Floats, slabs: Ints, multipliers: Floats) -> "Sites":
        values, weights, masses = np.zeros((3, len(slabs)))
        return Sites(places, slabs, multipliers, values, weights, masses, np.zeros(len(slabs), np.int64))

    def take(self, chosen: Ints) -> "Sites":
        return Sites._make(column[chosen] for column in self)

    def join(self, other: "Sites") -> "Sites":
        return Sites._make(map(np.concatenate, zip(self, other, strict=True)))


def place_in_groups(groups: Groups, places: Floats, owners: Ints) -> tuple[Floats, Ints]:
    """Move each place into the nearest slab of its group, and say which that is."""
    slabs = owners
    if len(groups.slabs) != len(groups.counts) or (groups.owners != np.arange(len(groups.counts))).any():
        outside = places[:, None] - places[:, None].clip(groups.slabs[:, 0], groups.slabs[:, 1])
        slabs = np.where(owners[:, None] == groups.owners, np.square(outside).sum(axis=2), np.inf).argmin(axis=1)
    return places.clip(groups.slabs[slabs, 0], groups.slabs[slabs, 1]), slabs


def tops_of(groups: Groups, sites: Sites, count: int | None = None) -> Floats:
    """The highest value in each group, among the first sites."""
    tops = np.full(len(groups.counts), -np.inf)
    np.maximum.at(tops, groups.owners[sites.slabs[:count]], sites.values[:count])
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
    each = SECONDS_PER_TILE * (
        (2 * sites.places.shape[1] + 16) * (len(prices) + 4) + 2 * soft.sweeps * len(groups.links)
    )
    count, ranges = len(sites.slabs), open_ranges(items.amounts, soft)
    stride = 1 + int(tuning.SITES_SLICE / each)

    def measure_some(first: int) -> int:
        scratch = np.empty((2, *prices.shape)), np.arange(len(prices)), ranges.copy(), np.empty(sites.places.shape[1])
        chosen, steps = (first, staying, min(first + stride, count)), tuning.SHIFT_STEPS
        return _measure(items, groups, prices, soft, sites, chosen, steps, gain, scratch, np.empty((0, *prices.shape)))

    return float(each) * sum(workers.map_locally(measure_some, range(0, count, stride))) + 3 * PYTHON_CALL


def shifted_gains(items: Items, groups: Groups, prices: Floats, soft: Softness, sites: Sites) -> Floats:
    """Shape (sites, tiles, WIDTH). The sites are measured in place."""
    count, gains = len(sites.slabs), np.empty((len(sites.slabs), *prices.shape))
    ranges, centroid = open_ranges(items.amounts, soft), np.empty(sites.places.shape[1])
    scratch = np.empty((2, *prices.shape)), np.arange(len(prices)), ranges, centroid
    _measure(items, groups, prices, soft, sites, (0, count, count), 0, 0.0, scratch, gains)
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
    scratch: tuple[Floats, Ints, Floats, Floats],
    kept: Floats,
) -> int:
    (first, staying, last), (room, tiles, ranges, centroid), steps = chosen, scratch, 0
    for j in range(first, last):
        group, place, multipliers = groups.owners[sites.slabs[j]], sites.places[j], sites.multipliers[j]
        rows, gains, shifted = rows_of(groups, group), room[0], kept[j] if len(kept) else room[1]
        for step in range(1 + most_steps * (j >= staying and groups.roles[group] == FREE)):
            for i in range(len(place) if step else 0):
                place[i] = centroid[i]
            fill_gains(items, prices, groups.roles[group], place, 0.0, gains)
            shifted_bound(items, rows, gains, multipliers, 0.0, shifted)
            fit(shifted, tiles, items.amounts, rows, soft, multipliers, ranges, -np.inf)
            sites.values[j] = shifted_bound(items, rows, gains, multipliers, 0.0, shifted)[0]
            moved, steps = centroid[: len(place) * (j >= staying)], steps + 1
            sites.weights[j] = taken_centroid(items, shifted, soft, place[: len(moved)], gains, moved)
            if j >= staying and sites.weights[j] * step_into(groups.slabs[sites.slabs[j]], place, moved) < least_gain:
                break
    return steps


@lean_kernel
def thin(sites: Sites, owners: Ints, order: Ints, staying: int, least_loss: float, kept: Bools) -> None:
    """In this order, drop each new site for which an earlier one of its group stands in with a small loss."""
    for rank in range(len(order)):
        j = order[rank]
        kept[j] = True
        for other in order[: rank if j >= staying else 0]:
            if kept[other] and owners[sites.slabs[other]] == owners[sites.slabs[j]]:
                distance = 0.0
                for i in range(sites.places.shape[1]):
                    distance += (sites.places[j, i] - sites.places[other, i]) ** 2
                if sites.weights[j] * distance <= least_loss:
                    kept[j] = False
                    break
