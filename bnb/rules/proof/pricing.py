"""Pricing under rules: a depth-first search over boxes that hold one cluster's centroid.

Each box has multipliers of its own, so no point is a member or an outsider throughout, and none is folded or dropped.
"""

import math
from typing import NamedTuple

import numpy as np

from certiclust.bnb.bounds.assignment.proof.pricing import PricingResult, report_site
from certiclust.bnb.bounds.assignment.proof.shrinking import secant_limit
from certiclust.bnb.geometry.simd import doubles, larger, load, store, total
from certiclust.bnb.rules.proof.gains import FREE, LEFT_OUT, Admissible, Items, fill_gains, items_of, shifted_bound
from certiclust.bnb.rules.proof.multipliers import Softness, fit, membership, open_ranges
from certiclust.core.arrays import Floats, Ints
from certiclust.core.jit import inline, lean_kernel
from certiclust.core.problem import Problem

_DEPTH = 400  # A box that lies deeper is handed back.
_MOST_FOUND = 300
SECONDS_PER_TILE = 2e-9
"""For one tile and one column, or one link."""

SLAB, BOUND, MULTIPLIERS = range(3)
"""A box is a table with a row for each corner, and a third with these fields. The measures' multipliers are a hint."""


class Groups(NamedTuple):
    """All the clusters of a node, with the fixed ones and the outliers, and where their centres may lie."""

    counts: Ints
    types: Ints
    roles: Ints
    least: Floats
    most: Floats
    links: Ints
    banned: Ints
    ban_starts: Ints
    """The points that group g may not hold are from ban_starts[g] to ban_starts[g + 1]."""
    slabs: Floats
    """Shape (slabs, 2, d): closed boxes that cover each group's part of the region."""
    owners: Ints
    """The group of each slab."""


class PricingTask(NamedTuple):
    """Is any admissible cluster worth more than `slack` above the best value known in its group?"""

    prices: Floats
    groups: Groups
    soft: Softness
    hints: Floats
    """For each group, multipliers to start from."""
    floors: Floats
    """For each group, the value from which a site is worth reporting."""
    slack: float
    error: float
    extent: Floats
    shrink_from: float
    shrink_boldness: float


class Room(NamedTuple):
    """For measuring one place or box."""

    gains: Floats
    shifted: Floats
    tiles: Ints
    ranges: Floats

    @staticmethod
    def of(items: Items, soft: Softness) -> "Room":
        gains, shifted = np.empty((2, *items.weights.shape))
        return Room(gains, shifted, np.arange(len(gains)), open_ranges(items.amounts, soft))


class _Scratch(NamedTuple):
    gains: Floats
    shifted: Floats
    tiles: Ints
    ranges: Floats
    room: Room
    multipliers: Floats
    trial: Floats
    center: Floats
    centroid: Floats


@inline
def rows_of(groups: Groups, group: int) -> Admissible:
    """No link binds the outliers."""
    links = groups.links[: 0 if groups.roles[group] == LEFT_OUT else len(groups.links)]
    banned = groups.banned[groups.ban_starts[group] : groups.ban_starts[group + 1]]
    return Admissible(groups.least[group], groups.most[group], links, banned)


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
    """What the best cluster at a place is worth. The multipliers are fitted in place."""
    rows = rows_of(groups, group)
    fill_gains(items, prices, groups.roles[group], place, 0.0, room.gains)
    shifted_bound(items, rows, room.gains, multipliers, 0.0, room.shifted)
    fit(room.shifted, room.tiles, items.amounts, rows, soft, multipliers, room.ranges, -np.inf)
    return shifted_bound(items, rows, room.gains, multipliers, 0.0, room.shifted)[0]


def first_boxes(groups: Groups, hints: Floats) -> Floats:
    d, measures = groups.slabs.shape[2], groups.least.shape[1]
    boxes = np.zeros((len(groups.slabs), 3, max(d, MULTIPLIERS + measures)))
    boxes[:, :2, :d], boxes[:, 2, SLAB], boxes[:, 2, BOUND] = groups.slabs, np.arange(len(boxes)), np.inf
    boxes[:, 2, MULTIPLIERS : MULTIPLIERS + measures] = hints[groups.owners, :measures]
    return boxes


def price(problem: Problem, job: tuple[PricingTask, Floats, Floats, float]) -> PricingResult:
    """Search the given boxes, the last one first, for about the given nominal seconds."""
    task, boxes, best, seconds = job
    items, d = items_of(problem), problem.points.shape[1]
    rooms = Room.of(items, task.soft), Room.of(items, task.soft)
    scratch = _Scratch(*rooms[0], rooms[1], task.hints.copy(), task.hints[0].copy(), *np.empty((2, d)))
    stack = np.concatenate([boxes, np.empty((_DEPTH, *boxes.shape[1:]))])
    best, ceilings, found = best.copy(), np.full(len(best), -np.inf), np.empty((_MOST_FOUND, d + 2))
    budget = int(seconds / SECONDS_PER_TILE)
    waiting, count, visits = _search(items, task, scratch, stack, len(boxes), budget, best, ceilings, found)
    return PricingResult(stack[:waiting].copy(), best, ceilings, found[:count].copy(), visits * SECONDS_PER_TILE)


@lean_kernel
def _search(
    items: Items,
    task: PricingTask,
    scratch: _Scratch,
    stack: Floats,
    waiting: int,
    budget: int,
    best: Floats,
    ceilings: Floats,
    found: Floats,
) -> tuple[int, int, int]:
    """Return the number of boxes left on the stack, the number of sites found, and the work."""
    gains, shifted, center, groups = scratch.gains, scratch.shifted, scratch.center, task.groups
    d, measures, visits, count = len(center), len(items.amounts), 0, 0
    while 0 < waiting < len(stack) and visits <= budget:
        waiting -= 1
        box, slab = stack[waiting], int(stack[waiting, 2, SLAB])
        group, radius = groups.owners[slab], _enclose(box, center)
        rows, multipliers, enough = rows_of(groups, group), scratch.multipliers[group], best[group] + task.slack
        for r in range(measures):
            multipliers[r] = box[2, MULTIPLIERS + r]
        fill_gains(items, task.prices, groups.roles[group], center, radius, gains)
        bound, base = shifted_bound(items, rows, gains, multipliers, task.error, shifted)
        visits += (d + 3) * (len(gains) + 4) + len(rows.links)
        if min(bound, box[2, BOUND]) > enough:
            fit(shifted, scratch.tiles, items.amounts, rows, task.soft, multipliers, scratch.ranges, enough)
            bound, base = shifted_bound(items, rows, gains, multipliers, task.error, shifted)
            visits += (4 + 8 * measures) * len(gains) + 2 * task.soft.sweeps * len(rows.links)
        box[2, BOUND] = bound if bound < box[2, BOUND] else box[2, BOUND]

        weight = 0.0
        if box[2, BOUND] > enough:
            weight = taken_centroid(items, shifted, task.soft, center, gains, scratch.centroid)
            visits += (d + 2) * len(gains)
            value = bound - weight * radius + weight * step_into(groups.slabs[slab], center, scratch.centroid)
            if value > best[group]:  # Rough multipliers overstate it, and the more so the wider the box.
                for r in range(len(multipliers)):
                    scratch.trial[r] = multipliers[r]
                value = value_at(items, task.prices, groups, group, scratch.centroid, task.soft, scratch.trial, scratch.room)
                best[group] = value if value > best[group] else best[group]
                enough, visits = best[group] + task.slack, visits + (d + 16) * len(gains) + 8 * len(rows.links)
            if value > task.floors[group]:
                count = report_site(found, count, scratch.centroid, slab, value, task.slack / weight)
        ceilings[group] = max(ceilings[group], min(box[2, BOUND], enough))
        if box[2, BOUND] <= enough:
            continue

        for r in range(measures):
            box[2, MULTIPLIERS + r] = multipliers[r]
        if groups.roles[group] == FREE and (bound - enough) * d > task.shrink_from * weight * radius:
            visits += 6 * d * len(gains)
            if not _shrink(items, task, scratch, box, base - enough, bound - enough, weight, radius):
                continue
            if _enclose(box, scratch.centroid) < 0.8 * radius:
                waiting += 1
                continue
        pieces = _halve(items, task, scratch, stack, waiting, base, enough, _enclose(box, scratch.centroid) == radius)
        if pieces < 0:
            ceilings[group] = max(ceilings[group], box[2, BOUND])
        waiting, visits = waiting + max(pieces, 0), visits + 2 * len(gains)
    return waiting, count, visits


@inline
def _enclose(box: Floats, center: Floats) -> float:
    """Write the box's middle, and return the greatest squared distance from there."""
    radius = 0.0
    for i in range(len(center)):
        center[i] = 0.5 * (box[0, i] + box[1, i])
        radius += max(center[i] - box[0, i], box[1, i] - center[i]) ** 2
    return radius


@inline
def taken_centroid(
    items: Items, shifted: Floats, soft: Softness, center: Floats, taken: Floats, centroid: Floats
) -> float:
    """Write the fractional members' weights, and their centroid or else the centre. Return their total weight."""
    weights = doubles(0.0)
    for tile in range(len(shifted)):
        share = membership(load(shifted, tile), soft, tile) * load(items.weights, tile)
        store(taken, tile, share)
        weights += share
    weight = float(total(weights))
    for i in range(len(center)):
        moment, other = doubles(0.0), doubles(0.0)  # Two sums hide the latency of the additions.
        for tile in range(len(shifted)):
            moment, other = other, moment + load(taken, tile) * (load(items.coordinates, (tile, i)) - center[i])
        centroid[i] = center[i] + total(moment + other) / weight if weight > 0 else center[i]
    return weight


@inline
def step_into(slab: Floats, center: Floats, centroid: Floats) -> float:
    """Clip the centroid to the slab, and return by how much that place is closer to it than the centre, squared."""
    closer = 0.0
    for i in range(len(center)):
        place = min(max(centroid[i], slab[0, i]), slab[1, i])
        closer, centroid[i] = closer + (centroid[i] - center[i]) ** 2 - (centroid[i] - place) ** 2, place
    return closer


@inline
def _reach(task: PricingTask, box: Floats, axis: int) -> float:
    """No point and no part of the box are further apart along this axis."""
    return float(max(task.extent[1, axis], box[1, axis]) - min(task.extent[0, axis], box[0, axis]))


@inline
def _shrink(
    items: Items,
    task: PricingTask,
    scratch: _Scratch,
    box: Floats,
    base: float,
    surplus: float,
    weight: float,
    radius: float,
) -> bool:
    """Narrow a box to where the centroid of a cluster that is worth more than enough can lie. False if nowhere.

    Valid because "the centroid is at most t along this axis" is one more row, Σ w (t − x) z ≥ 0. With a multiplier θ
    the bound less what is enough is a convex function of t, which is negative up to the zero of any secant. The
    upper side is the mirror image.
    """
    shifted, near = scratch.shifted, scratch.gains
    band, sums = (surplus - base) / weight, doubles(0.0)  # The mean gain of a member's unit of weight.
    for tile in range(len(shifted)):
        gain = load(shifted, tile)
        store(near, tile, larger(load(items.weights, tile) - larger(gain, 0.0 - gain) * (1 / band), 0.0))
    for i in range(len(scratch.center)):
        low, high = box[0, i], box[1, i]
        if (high - low) ** 2 * len(scratch.center) <= 0.8 * radius:
            continue
        middle, sums = min(max(scratch.centroid[i], low), high), doubles(0.0)
        for tile in range(len(shifted)):
            offset = load(items.coordinates, (tile, i)) - middle
            sums += load(near, tile) * offset * offset
        theta = task.shrink_boldness * math.sqrt(2 * surplus * band / total(sums))  # The best if gains lie evenly.
        theta = theta if 0 <= theta < 2.0**30 else 2.0**30
        at_low, below, above, at_high = doubles(0.0), doubles(0.0), doubles(0.0), doubles(0.0)
        for tile in range(len(shifted)):
            gain, pull, x = load(shifted, tile), theta * load(items.weights, tile), load(items.coordinates, (tile, i))
            at_low, at_high = (
                at_low + larger(gain + pull * (low - x), 0.0),
                at_high + larger(gain + pull * (x - high), 0.0),
            )
            pull = pull * (middle - x)
            below, above = below + larger(gain + pull, 0.0), above + larger(gain - pull, 0.0)
        start = base + task.error * (abs(base) + 4 * theta * items.weight * _reach(task, box, i))
        raised = 1 + task.error
        box[0, i] = secant_limit((low, middle, high), start + total(at_low) * raised, start + total(below) * raised)
        box[1, i] = -secant_limit(
            (-high, -middle, -low), start + total(at_high) * raised, start + total(above) * raised
        )
        if box[0, i] > box[1, i]:
            return False
    return True


@inline
def _halve(
    items: Items,
    task: PricingTask,
    scratch: _Scratch,
    stack: Floats,
    top: int,
    base: float,
    enough: float,
    is_whole: bool,
) -> int:
    """Replace the top box by its halves that may hold more than enough. Return how many, or -1 if it is too small.

    Moving the middle by δ along an axis changes each gain by w (2 δ (x − c) − δ²), and r² falls. So one pass bounds
    both halves, if the box is still the one that the shifted gains belong to.
    """
    box, axis = stack[top], 0
    for i in range(len(scratch.center)):
        axis = i if box[1, i] - box[0, i] > box[1, axis] - box[0, axis] else axis
    low, high = box[0, axis], box[1, axis]
    middle = 0.5 * (low + high)
    if not low < middle < high:
        return -1
    lower = upper = box[2, BOUND]
    if is_whole and middle == scratch.center[axis]:
        # With y = x − middle, the part of a gain along this axis goes from r² − y² to at most y (2 δ − y).
        square, down, up = max(middle - low, high - middle) ** 2, doubles(0.0), doubles(0.0)
        for tile in range(len(scratch.shifted)):
            weights, offset = load(items.weights, tile), load(items.coordinates, (tile, axis)) - middle
            gain, pull = load(scratch.shifted, tile) - square * weights, weights * offset
            down, up = down + larger(gain + (low - middle) * pull, 0.0), up + larger(gain + (high - middle) * pull, 0.0)
        start = base + task.error * (abs(base) + 4 * items.weight * (high - low) * _reach(task, box, axis))
        lower = min(lower, start + total(down) * (1 + task.error))
        upper = min(upper, start + total(up) * (1 + task.error))
    count = 2 - int(lower <= enough) - int(upper <= enough)
    for row in range(3 * (count == 2)):
        for i in range(box.shape[1]):
            stack[top + 1, row, i] = box[row, i]
    for rank in range(count):
        is_upper = (lower <= enough) if count == 1 else (upper > lower) == rank
        stack[top + rank, 1 - is_upper, axis], stack[top + rank, 2, BOUND] = middle, upper if is_upper else lower
    return count
