"""Pricing under rules: a depth-first search over boxes that hold one cluster's centroid.

Each box has multipliers of its own, so no point is a member or an outsider throughout, and none is folded or dropped.
"""

from typing import NamedTuple

import numpy as np

from certiclust.bnb.bounds.assignment.proof.pricing import PricingResult, report_site
from certiclust.bnb.rules.proof.gains import FREE, Items, fill_gains, items_of, shifted_bound
from certiclust.bnb.rules.proof.groups import Groups, rows_of
from certiclust.bnb.rules.proof.multipliers import Softness, fit
from certiclust.bnb.rules.proof.narrowing import OpenBox, bound_halves, open_box, shrink, squared_radius
from certiclust.bnb.rules.proof.places import Room, shift_to_mean, take_members, value_at
from certiclust.core.arrays import Floats
from certiclust.core.jit import inline, lean_kernel
from certiclust.core.problem import Problem

_DEPTH = 400  # A box that lies deeper is handed back.
_MOST_FOUND = 300
SECONDS_PER_TILE = 2e-9
"""For one tile and one column, or one link."""

GROUP, BOUND, MULTIPLIERS = range(3)
"""A box is a table with a row for each corner, and a third with these fields. The measures' multipliers are a hint."""


class Tactics(NamedTuple):
    """The constants of the same names in `tuning`, which kernels must not freeze."""

    shrink_from: float
    shrink_boldness: float
    shrunk: float
    haste: float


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
    tactics: Tactics


class _Scratch(NamedTuple):
    room: Room
    opened: OpenBox
    multipliers: Floats
    site_room: Room
    site: Floats
    site_multipliers: Floats


def first_boxes(groups: Groups, hints: Floats) -> Floats:
    (count, _, d), measures = groups.boxes.shape, groups.least.shape[1]
    boxes = np.zeros((count, 3, max(d, MULTIPLIERS + measures)))
    boxes[:, :2, :d], boxes[:, 2, GROUP], boxes[:, 2, BOUND] = groups.boxes, np.arange(count), np.inf
    boxes[:, 2, MULTIPLIERS : MULTIPLIERS + measures] = hints[:, :measures]
    return boxes


def price(problem: Problem, job: tuple[PricingTask, Floats, Floats, float]) -> PricingResult:
    """Search the given boxes, the last one first, for about the given nominal seconds."""
    task, boxes, best, seconds = job
    items, d = items_of(problem), problem.points.shape[1]
    room, site_room = Room.of(items, task.soft), Room.of(items, task.soft)
    opened = OpenBox(room.shifted, np.empty(d), np.empty((d, 4)), task.error)
    scratch = _Scratch(room, opened, task.hints.copy(), site_room, np.empty(d), task.hints[0].copy())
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
    room, opened, groups, tactics = scratch.room, scratch.opened, task.groups, task.tactics
    gains, shifted, d, measures, visits, count = room.gains, room.shifted, len(opened.center), len(items.amounts), 0, 0
    while 0 < waiting < len(stack) and visits <= budget:
        waiting -= 1
        box, group = stack[waiting], int(stack[waiting, 2, GROUP])
        rows, multipliers, enough = rows_of(groups, group), scratch.multipliers[group], best[group] + task.slack
        for r in range(measures):
            multipliers[r] = box[2, MULTIPLIERS + r]
        radius = open_box(box, task.extent, opened)
        fill_gains(items, task.prices, groups.roles[group], opened.center, radius, gains)
        bound, base = shifted_bound(items, rows, gains, multipliers, task.error, shifted)
        visits += (d + 3) * (len(gains) + 4) + len(rows.links)
        if min(bound, box[2, BOUND]) > enough:
            fit(shifted, room.tiles, items.amounts, rows, task.soft, multipliers, room.searches, enough, tactics.haste)
            bound, base = shifted_bound(items, rows, gains, multipliers, task.error, shifted)
            visits += (4 + 8 * measures) * len(gains) + 2 * task.soft.sweeps * len(rows.links)
        box[2, BOUND] = bound if bound < box[2, BOUND] else box[2, BOUND]

        weight = take_members(items, task.soft, room) if box[2, BOUND] > enough else 0.0
        if box[2, BOUND] > enough and bound - weight * radius > task.floors[group]:
            value = _try_site(items, task, scratch, group, bound - weight * radius, weight, best)
            enough, visits = best[group] + task.slack, visits + (d + 2) * len(gains)
            if value > task.floors[group]:
                count = report_site(found, count, scratch.site, group, value, task.slack / weight)
        ceilings[group] = max(ceilings[group], min(box[2, BOUND], enough))
        if box[2, BOUND] <= enough:
            continue

        for r in range(measures):
            box[2, MULTIPLIERS + r] = multipliers[r]
        if groups.roles[group] == FREE and (bound - enough) * d > tactics.shrink_from * weight * radius:
            band, visits = (bound - base) / weight, visits + 4 * d * len(gains)
            base = shrink(items, opened, box, groups.weight_ranges[group], base, enough, band, tactics.shrink_boldness)
            if base == -np.inf:
                continue
            if squared_radius(box, d) < tactics.shrunk * radius:
                waiting += 1
                continue
        pieces = _halve(items, opened, stack, waiting, base, enough)
        if pieces < 0:
            ceilings[group] = max(ceilings[group], box[2, BOUND])
        waiting, visits = waiting + max(pieces, 0), visits + 2 * len(gains)
    return waiting, count, visits


@inline
def _try_site(
    items: Items, task: PricingTask, scratch: _Scratch, group: int, value: float, weight: float, best: Floats
) -> float:
    """Move the members just taken, which are worth about this value, to a site. Return its value, and raise `best`."""
    groups, site, multipliers = task.groups, scratch.site, scratch.site_multipliers
    value += shift_to_mean(items, scratch.room, weight, groups.boxes[group], scratch.opened.center, site)
    if value > best[group]:  # Rough multipliers overstate it, and the more so the wider the box.
        for r in range(len(multipliers)):
            multipliers[r] = scratch.multipliers[group, r]
        value = value_at(items, task.prices, groups, group, site, task.soft, multipliers, scratch.site_room)
        best[group] = value if value > best[group] else best[group]
    return value


@inline
def _halve(items: Items, opened: OpenBox, stack: Floats, top: int, base: float, enough: float) -> int:
    """Replace the top box by its halves that may hold more than enough. Return how many, or -1 if it is too small."""
    box, axis = stack[top], 0
    for i in range(len(opened.center)):
        axis = i if box[1, i] - box[0, i] > box[1, axis] - box[0, axis] else axis
    middle = 0.5 * (box[0, axis] + box[1, axis])
    if not box[0, axis] < middle < box[1, axis]:
        return -1
    lower, upper = bound_halves(items, opened, box, axis, middle, base)
    count, bound = 2 - int(lower <= enough) - int(upper <= enough), box[2, BOUND]
    for row in range(3 * (count == 2)):
        for i in range(box.shape[1]):
            stack[top + 1, row, i] = box[row, i]
    for rank in range(count):
        is_upper = (lower <= enough) if count == 1 else (upper > lower) == rank
        stack[top + rank, 1 - is_upper, axis] = middle
        stack[top + rank, 2, BOUND] = min(bound, upper if is_upper else lower)
    return count
