"""Better prices for fixed sites: L-BFGS on the smoothed dual. A heuristic, on which no proof depends.

Each evaluation fits every site's multipliers anew, from where they were. Each price moves in units of its own scale.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from certiclust.bnb.bounds.assignment import tuning as plain
from certiclust.bnb.bounds.assignment.lbfgs import (
    DONE,
    FIELDS,
    POINT,
    STEPS,
    TRIAL,
    TRIAL_GRADIENT,
    new_vectors,
    take_value,
)
from certiclust.bnb.geometry.box_tree import tiled
from certiclust.bnb.geometry.simd import WIDTH, bits, doubles, larger, load, smaller, store, total
from certiclust.bnb.rules import tuning
from certiclust.bnb.rules.proof.gains import Admissible, Items, fill_gains, shifted_bound, tiled_prices
from certiclust.bnb.rules.proof.groups import Groups, rows_of
from certiclust.bnb.rules.proof.line_search import LEAST, MOST
from certiclust.bnb.rules.proof.multipliers import Softness, fit, membership, open_searches
from certiclust.bnb.rules.proof.pricing import SECONDS_PER_TILE
from certiclust.bnb.rules.sites import Sites
from certiclust.bnb.tuning import PYTHON_CALL, SLICE
from certiclust.core.arrays import Floats, Ints, Singles
from certiclust.core.jit import inline, lean_kernel


class _Lists(NamedTuple):
    """For each site, the tiles and the links that can matter within the radius of a step."""

    starts: Ints
    """Shape (sites + 1, 2): where its tiles and its links begin."""
    tiles: Ints
    gains: Floats
    """For each of its tiles: the shifted gains, at the prices that the site saw last."""
    links: Ints
    """By position among its tiles."""
    link_numbers: Ints
    multipliers: Floats
    """Of its measures and its links, one site after another."""


class _Dual(NamedTuple):
    lists: _Lists
    amounts: Floats
    groups: Groups
    owners: Ints
    soft: Softness
    searches: Floats
    scales: Floats
    changes: Floats
    """Shape (3, tiles, WIDTH): the change of the prices so far, its latest step, and room for the memberships."""
    masses: Floats
    tops: Floats
    unit: float
    temperature: float
    radius: float


def maximize_dual(
    items: Items,
    groups: Groups,
    sites: Sites,
    prices: Floats,
    scales: Floats,
    unit: float,
    smoothing: float,
    check: Callable[[], None],
) -> tuple[Floats, float]:
    """Return the change of each price, in units of its scale, and the work. The sites change in place."""
    scales, measures, count = tiled(scales), len(items.amounts), len(sites.owners)
    width, radius = tuning.HINGE_WIDTH * math.sqrt(smoothing), step_radius(smoothing)
    temperature = tuning.TEMPERATURE * smoothing
    soft = Softness.of(width * scales, tuning.DUAL_FIT * temperature * unit, tuning.DUAL_SWEEPS)
    lists = _list(items, groups, sites, tiled_prices(prices), (tuning.LISTED * radius + width) * scales)
    searches = np.tile(open_searches(items, soft), (count, 1, 1))
    span = tuning.MULTIPLIER_SPAN * radius * scales.sum() / np.maximum(items.totals, 1e-300)
    around = sites.multipliers[:, :measures, None] + span[:, None] * [-1, 1]
    searches[:, :, [LEAST, MOST]] = around.clip(searches[:, :, [LEAST]], searches[:, :, [MOST]])
    changes, tops = np.zeros((3, *scales.shape)), np.empty((2, len(groups.counts)))
    dual = _Dual(
        lists,
        items.amounts,
        groups,
        sites.owners,
        soft,
        searches,
        scales,
        changes,
        sites.masses,
        tops,
        unit,
        temperature,
        radius,
    )

    memory = max(1, plain.MEMORY)
    vectors, scalars = new_vectors(scales / unit, memory, plain.DAMPING), np.zeros((3, memory + FIELDS))
    each = SECONDS_PER_TILE * (
        (4 + 4 * measures) * len(lists.tiles) + 6 * len(lists.links) + 12 * len(scales) + 40 * count
    )
    stride = 2 + int(SLICE / each)
    for last in range(stride, tuning.ASCENT_STEPS + stride, stride):
        if _descend(dual, vectors, scalars, min(last, tuning.ASCENT_STEPS)):
            break
        check()
    _keep_multipliers(lists, measures, sites.multipliers)
    listing = SECONDS_PER_TILE * count * len(scales) * (sites.places.shape[1] + 4)
    change = vectors[POINT].ravel()[: len(prices)].astype(np.float64).clip(-radius, radius)
    return change, each * scalars[2, STEPS] + listing + 6 * PYTHON_CALL


def step_radius(smoothing: float) -> float:
    """The greatest change of a price in one ascent, in units of its scale."""
    return min(tuning.STEP_RADIUS * math.sqrt(smoothing), 1.0)


def _list(items: Items, groups: Groups, sites: Sites, prices: Floats, reach: Floats) -> _Lists:
    """Only the pages that are written take memory."""
    count, pairs, links = len(sites.owners), len(sites.owners) * len(prices), len(sites.owners) * len(groups.links)
    lists = _Lists(
        np.zeros((count + 1, 2), np.int64),
        np.empty(pairs, np.int64),
        np.empty((pairs, WIDTH)),
        np.empty((links, 2), np.int64),
        np.empty(links, np.int64),
        np.empty(sites.multipliers.size),
    )
    _fill_lists(
        items, groups, sites, prices, reach, lists, np.empty((2, *prices.shape)), np.empty(len(prices), np.int64)
    )
    return lists._replace(tiles=lists.tiles[: lists.starts[-1, 0]], links=lists.links[: lists.starts[-1, 1]])


@lean_kernel
def _fill_lists(
    items: Items,
    groups: Groups,
    sites: Sites,
    prices: Floats,
    reach: Floats,
    lists: _Lists,
    room: Floats,
    positions: Ints,
) -> None:
    count, size, measures, gains, shifted = len(sites.owners), len(prices), len(items.amounts), room[0], room[1]
    starts, tiles, listed, links, numbers, multipliers = lists
    for j in range(count):
        group, own, pair, link = sites.owners[j], sites.multipliers[j], starts[j, 0], starts[j, 1]
        rows = rows_of(groups, group)
        fill_gains(items, prices, groups.roles[group], sites.places[j], 0.0, gains)
        shifted_bound(items, rows, gains, own, 0.0, shifted)
        for tile in range(size):
            positions[tile] = bits(load(shifted, tile) + load(reach, tile) > 0.0)
        for r in range(measures):
            multipliers[j * measures + link + r] = own[r]
        for number in range(len(rows.links)):
            a, b = rows.links[number, 0], rows.links[number, 1]
            near_a, near_b = (
                shifted[a >> 3, a & 7] > -reach[a >> 3, a & 7],
                shifted[b >> 3, b & 7] > -reach[b >> 3, b & 7],
            )
            if own[measures + number] != 0 or (near_a and near_b):
                positions[a >> 3] = positions[b >> 3] = 1
                numbers[link], multipliers[(j + 1) * measures + link], link = number, own[measures + number], link + 1
        for tile in range(size):
            if positions[tile]:
                store(listed, pair, load(shifted, tile))
                tiles[pair], positions[tile], pair = tile, pair - starts[j, 0], pair + 1
        for position in range(starts[j, 1], link):
            a, b = rows.links[numbers[position], 0], rows.links[numbers[position], 1]
            links[position, 0], links[position, 1] = (
                WIDTH * positions[a >> 3] + (a & 7),
                WIDTH * positions[b >> 3] + (b & 7),
            )
        starts[j + 1, 0], starts[j + 1, 1] = pair, link


@lean_kernel
def _keep_multipliers(lists: _Lists, measures: int, multipliers: Floats) -> None:
    for j in range(len(multipliers)):
        for r in range(measures):
            multipliers[j, r] = lists.multipliers[j * measures + lists.starts[j, 1] + r]
        for link in range(lists.starts[j, 1], lists.starts[j + 1, 1]):
            multipliers[j, measures + lists.link_numbers[link]] = lists.multipliers[(j + 1) * measures + link]


@inline
def _evaluate(dual: _Dual, point: Singles, gradient: Singles) -> float:
    """Return the negated dual at `point`, in units of a mean cluster's cost. Write its gradient and the masses."""
    lists, masses, counts, measures = dual.lists, dual.masses, dual.groups.counts, len(dual.amounts)
    so_far, latest, covered, tops, sums = dual.changes[0], dual.changes[1], dual.changes[2], dual.tops[0], dual.tops[1]
    heat = dual.temperature * dual.unit
    for tile in range(len(point)):
        change = doubles(load(point, tile)) * load(dual.scales, tile)
        store(latest, tile, change - load(so_far, tile))
        store(so_far, tile, change)
        store(covered, tile, 0.0)
    for group in range(len(counts)):
        tops[group], sums[group] = -np.inf, 0.0
    for j in range(len(masses)):
        group, first, last = dual.owners[j], lists.starts[j], lists.starts[j + 1]
        tiles, gains = lists.tiles[first[0] : last[0]], lists.gains[first[0] : last[0]]
        for position in range(len(tiles)):
            store(gains, position, load(gains, position) + load(latest, tiles[position]))
        groups, links = dual.groups, lists.links[first[1] : last[1]]
        rows = Admissible(groups.least[group], groups.most[group], groups.tallies, links, tiles[:0])
        own = lists.multipliers[j * measures + first[1] : (j + 1) * measures + last[1]]
        negligible = tops[group] - plain.NEGLIGIBLE_EXPONENT * heat
        masses[j] = fit(gains, tiles, dual.amounts, rows, dual.soft, own, dual.searches[j], negligible, 0.0)
        tops[group] = max(tops[group], masses[j])
    for j in range(len(masses)):
        exponent = (masses[j] - tops[dual.owners[j]]) / heat
        masses[j] = math.exp(exponent) if exponent > -plain.NEGLIGIBLE_EXPONENT else 0.0
        sums[dual.owners[j]] += masses[j]
    value = 0.0
    for group in range(len(counts)):
        value += counts[group] * (tops[group] + heat * math.log(sums[group]))
    for j in range(len(masses)):
        masses[j] *= counts[dual.owners[j]] / sums[dual.owners[j]]
        for pair in range(lists.starts[j, 0], lists.starts[j + 1, 0] if masses[j] > 0 else 0):
            tile = lists.tiles[pair]
            store(covered, tile, load(covered, tile) + masses[j] * membership(load(lists.gains, pair), dual.soft, tile))
    penalty, steepness = doubles(0.0), plain.WALL / dual.radius
    for tile in range(len(point)):
        change, stake = doubles(load(point, tile)), load(dual.scales, tile) * (1 / dual.unit)
        beyond = change - smaller(larger(change, -dual.radius), dual.radius)
        penalty += stake * (change * (0.5 * plain.PULL * change - 1.0) + 0.5 * steepness * beyond * beyond)
        store(gradient, tile, stake * (load(covered, tile) - 1.0 + plain.PULL * change + steepness * beyond))
    return float(value / dual.unit + total(penalty))


@lean_kernel
def _descend(dual: _Dual, vectors: Singles, scalars: Floats, last: int) -> bool:
    """Go on until `last` steps are taken. Return whether no more progress is possible."""
    while scalars[2, STEPS] < last and not scalars[2, DONE]:
        take_value(vectors, scalars, _evaluate(dual, vectors[TRIAL], vectors[TRIAL_GRADIENT]), dual.temperature)
    return bool(scalars[2, DONE])
