"""The best cluster at one place. It guides the search, and no bound rests on it."""

from typing import NamedTuple

import numpy as np

from certiclust.bnb.geometry.simd import doubles, load, store, total
from certiclust.bnb.rules.proof.gains import Items, fill_gains, shifted_bound
from certiclust.bnb.rules.proof.groups import Groups, rows_of
from certiclust.bnb.rules.proof.multipliers import Softness, fit, membership, open_searches
from certiclust.core.arrays import Floats, Ints
from certiclust.core.jit import inline, lean_kernel


class Room(NamedTuple):
    """For fitting the multipliers of one place or box."""

    gains: Floats
    shifted: Floats
    tiles: Ints
    searches: Floats

    @staticmethod
    def of(items: Items, soft: Softness) -> "Room":
        gains, shifted = np.empty((2, *items.weights.shape))
        return Room(gains, shifted, np.arange(len(gains)), open_searches(items, soft))


@lean_kernel
def value_at(
    items: Items,
    prices: Floats,
    groups: Groups,
    group: int,
    place: Floats,
    soft: Softness,
    multipliers: Floats,
    room: Room,
) -> float:
    """What the best cluster is worth. The multipliers are fitted in place, and its shifted gains are left in `room`."""
    rows = rows_of(groups, group)
    fill_gains(items, prices, groups.roles[group], place, 0.0, room.gains)
    shifted_bound(items, rows, room.gains, multipliers, 0.0, room.shifted)
    fit(room.shifted, room.tiles, items.amounts, rows, soft, multipliers, room.searches, -np.inf, 0.0)
    return shifted_bound(items, rows, room.gains, multipliers, 0.0, room.shifted)[0]


@inline
def take_members(items: Items, soft: Softness, room: Room) -> float:
    """Replace the gains in `room` by the weights of the fractional members, and return their sum."""
    weights = doubles(0.0)
    for tile in range(len(room.shifted)):
        share = membership(load(room.shifted, tile), soft, tile) * load(items.weights, tile)
        store(room.gains, tile, share)
        weights += share
    return float(total(weights))


@inline
def shift_to_mean(items: Items, room: Room, weight: float, box: Floats, place: Floats, goal: Floats) -> float:
    """Write the place in the box that is best for the members just taken. Return what they gain by that move."""
    closer = 0.0
    for i in range(len(place)):
        moment, other = doubles(0.0), doubles(0.0)  # Two sums hide the latency of the additions.
        for tile in range(len(room.gains)):
            moment, other = other, moment + load(room.gains, tile) * (load(items.coordinates, (tile, i)) - place[i])
        mean = place[i] + total(moment + other) / weight if weight > 0 else place[i]
        goal[i] = min(max(mean, box[0, i]), box[1, i])
        closer += (mean - place[i]) ** 2 - (mean - goal[i]) ** 2
    return weight * closer
