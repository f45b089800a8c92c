"""Exact pricing: a depth-first search over boxes of one centre, which bounds the highest rho from above."""

import math
from typing import NamedTuple

import numpy as np

from certiclust.bnb.bounds.assignment import tuning
from certiclust.bnb.bounds.assignment.boxes import (
    WEIGHT, Points, anchor_bound, chord_bound, peak, place_anchor, recenter, shrink, sift,
)  # fmt: skip
from certiclust.bnb.index import Tree, room_for_tiles, tiles_near, tiles_of, tree_of
from certiclust.bnb.lanes import WIDTH
from certiclust.core.arrays import EPSILON, Floats, Ints
from certiclust.core.jit import inline, lean_kernel
from certiclust.core.problem import Problem

_DEPTH = 200  # A box that lies deeper is handed back, and starts afresh.
_MOST_FOUND = 4000

# A box is stored as a table of d + 2 columns. LOW and HIGH are its corners, OFFSETS says where its parent left the
# anchor, MEMBERS holds the moments about CENTER of the points that are members throughout, and NOTES the fields below.
LOW, HIGH, OFFSETS, CENTER, MEMBERS, NOTES = range(6)
SLAB, BOUND = range(2)
_FIRST, _LAST = -2, -1  # In the row CENTER: the tiles of the undecided points. Negative if they must be looked up.


class Question(NamedTuple):
    """What is asked of the search: is rho anywhere more than `slack` above the best value known in its group?"""

    prices: Floats
    reach: Floats
    walls: Floats
    """Shape (slabs, 2, d): the faces of each slab that cut through the data, and infinity for the others."""
    groups: Ints
    """Of each slab."""
    floors: Floats
    """For each group, the height from which a site is worth reporting."""
    slack: float
    fuzz: float
    slop: float


class Answer(NamedTuple):
    unfinished: Floats
    """The boxes still to be searched, each with a valid bound."""
    best: Floats
    """For each group, the highest rho known."""
    ceilings: Floats
    """For each group, the highest bound of a finished box."""
    found: Floats
    """Rows of a place, its group and its height."""
    work: float


def fuzz_of(problem: Problem) -> float:
    """A sum has at most n / 8 terms in a lane, a distance has d, and a box's moments are moved once for each level."""
    n, d = problem.points.shape
    return EPSILON * (n / WIDTH + 16 * (d + _DEPTH))


def first_boxes(slabs: Floats) -> Floats:
    boxes = np.zeros((len(slabs), NOTES + 1, slabs.shape[2] + 2))
    boxes[:, : HIGH + 1, :-2] = slabs
    boxes[:, NOTES, SLAB], boxes[:, NOTES, BOUND] = np.arange(len(slabs)), np.inf
    return boxes


def price(problem: Problem, job: tuple[Question, Floats, Floats, float]) -> Answer:
    """Search the given boxes, the last one first, for about the given nominal seconds."""
    question, boxes, best, seconds = job
    tiles, tree, d = tiles_of(problem), tree_of(problem), problem.points.shape[1]
    room = max(min(40 * len(tiles.weights), tuning.PRICING_BYTES // (8 * WIDTH * (d + 2))), 16)
    undecided = Points(np.empty((room, d, WIDTH)), np.empty((room, WIDTH)), np.empty((room, WIDTH)))
    stack = np.empty((len(boxes) + _DEPTH + 1, *boxes.shape[1:]))
    stack[: len(boxes)] = boxes
    stack[: len(boxes), CENTER, _FIRST] = -1
    best, ceilings, found = best.copy(), np.zeros(len(best)), np.empty((_MOST_FOUND, d + 2))
    per_visit = (d + 3) * 1.5e-9
    waiting, count, visits = _search(
        Points(tiles.coordinates, tiles.weights, question.prices), tree, question, stack, len(boxes), undecided,
        best, ceilings, found, int(seconds / per_visit), room_for_tiles(tree), np.arange(room),
        np.zeros((2 * d + 4, WIDTH)), np.zeros((8, d + 2)), np.empty((2, d)),
    )  # fmt: skip
    return Answer(stack[:waiting].copy(), best, ceilings, found[:count].copy(), visits * per_visit)


@lean_kernel
def _search(
    points: Points, tree: Tree, question: Question, stack: Floats, waiting: int, undecided: Points, best: Floats,
    ceilings: Floats, found: Floats, budget: int, near: Ints, counting: Ints, sums: Floats, scratch: Floats, box: Floats,
) -> tuple[int, int, int]:  # fmt: skip
    """Return the number of boxes left on the stack, the number of sites found, and the tiles visited."""
    d, visits, count = box.shape[1], 0, 0
    center, place, moments = scratch[0][:d], scratch[1][:d], scratch[2]
    while 0 < waiting < len(stack) and visits <= budget:
        waiting -= 1
        entry = stack[waiting]
        members, slab = entry[MEMBERS], int(entry[NOTES, SLAB])
        group, walls = question.groups[slab], question.walls[slab]
        for i in range(d):
            box[0, i], box[1, i] = entry[LOW, i], entry[HIGH, i]
            center[i] = 0.5 * (box[0, i] + box[1, i])

        inherited = entry[CENTER, _FIRST] >= 0
        if inherited:
            first = int(entry[CENTER, _LAST])
            chosen = counting[int(entry[CENTER, _FIRST]) : first]
            recenter(members, entry[CENTER][:d], center)
        else:
            first, chosen = 0, near[: tiles_near(tree, question.reach, box[0], box[1], near)]
            for i in range(d + 2):
                members[i] = 0.0
        source = undecided if inherited else points
        last = sift(source, chosen, box, center, question.fuzz, members, moments, undecided, first, sums)
        visits += 2 * len(chosen) + 8
        bound = min(entry[NOTES, BOUND], chord_bound(moments, center, box, place))

        if bound > best[group] + question.slack and last >= 0:
            if not shrink(undecided, first, last, members, center, walls, question.slop, question.fuzz, box):
                continue
            least, height, steps = _best_anchor(
                undecided, first, last, entry, center, box, walls, best[group], question, sums, scratch
            )
            bound, visits = min(bound, least), visits + (steps + 1) * (last - first + 3)
            if height > question.floors[group]:
                count = _report(found, count, place, group, height, question.slack / moments[WEIGHT])
            best[group] = max(best[group], height)

        axis = 0
        for i in range(d):
            entry[LOW, i], entry[HIGH, i], entry[CENTER, i] = box[0, i], box[1, i], center[i]
            axis = i if box[1, i] - box[0, i] > box[1, axis] - box[0, axis] else axis
        middle = 0.5 * (box[0, axis] + box[1, axis])
        if bound <= best[group] + question.slack or not box[0, axis] < middle < box[1, axis]:
            ceilings[group] = max(ceilings[group], bound)
            continue
        entry[NOTES, BOUND], entry[CENTER, _FIRST], entry[CENTER, _LAST] = bound, first if last >= 0 else -1, last
        if last < 0:  # Both halves will write from the first tile on, over the points of the boxes that wait.
            for below in range(waiting):
                stack[below, CENTER, _FIRST] = -1
        for row in range(len(entry)):
            for i in range(d + 2):
                stack[waiting + 1, row, i] = entry[row, i]
        upper_first = place[axis] > middle
        stack[waiting + upper_first, LOW, axis] = stack[waiting + 1 - upper_first, HIGH, axis] = middle
        waiting += 2
    return waiting, count, visits


@inline
def _best_anchor(
    points: Points, first: int, last: int, entry: Floats, center: Floats, box: Floats, walls: Floats, best: float,
    question: Question, sums: Floats, scratch: Floats,
) -> tuple[float, float, int]:  # fmt: skip
    """Lower the anchor bound, which is convex in the anchor, by deflected Polyak steps from the parent's anchor.

    Return the least bound, the greatest height of a set met on the way, and the steps. Row 1 of `scratch` gets that
    set's place.
    """
    d = len(center)
    place, taken, anchor, offsets = scratch[1][:d], scratch[2], scratch[3][:d], scratch[4][:d]
    slope, direction, trial = scratch[5][:d], scratch[6][:d], scratch[7][:d]
    for i in range(d):
        offsets[i], direction[i] = entry[OFFSETS, i], 0.0
    least, highest, steps, failures = np.inf, -np.inf, 0, 0
    while place_anchor(box, walls, offsets, anchor):
        bound = anchor_bound(points, first, last, entry[MEMBERS], center, box, anchor, question.fuzz, taken, sums)
        height = peak(taken, center, walls, trial)
        if height > highest:
            highest = height
            for i in range(d):
                place[i] = trial[i]
        steps, failures = steps + 1, 0 if bound < least else failures + 1
        if bound < least:
            least = bound
            for i in range(d):
                entry[OFFSETS, i] = offsets[i]
        goal = max(best, highest)
        if bound <= goal + question.slack or steps >= tuning.ANCHOR_STEPS or failures >= tuning.ANCHOR_FAILURES:
            break
        along, length = 0.0, 0.0
        for i in range(d):
            half, weight = 0.5 * (box[1, i] - box[0, i]), taken[WEIGHT]
            drift = 2 * (taken[i] - weight * (box[0, i] + half - center[i]))
            kink = 2 * weight * half
            if offsets[i] == 0:
                slope[i] = -math.copysign(max(abs(drift) - kink, 0.0), drift)
            else:
                slope[i] = -drift - math.copysign(kink, offsets[i])
            blocked_up = box[0, i] <= walls[0, i] and anchor[i] >= box[0, i] and slope[i] > 0
            if blocked_up or (box[1, i] >= walls[1, i] and anchor[i] <= box[1, i] and slope[i] < 0):
                slope[i] = 0.0
            along, length = along + slope[i] * direction[i], length + direction[i] ** 2
        deflection, length = -along / length if along < 0 else 0.0, 0.0
        for i in range(d):
            direction[i] = slope[i] + deflection * direction[i]
            length += direction[i] ** 2
        if length == 0:
            break
        for i in range(d):
            moved = offsets[i] + tuning.ANCHOR_OVERSHOOT * (bound - goal) / length * direction[i]
            offsets[i] = 0.0 if moved * offsets[i] < 0 else moved
    return least, highest, steps


@inline
def _report(found: Floats, count: int, place: Floats, group: int, height: float, radius: float) -> int:
    """Add a site, or let it replace the one before if that is close by and lower. Return the new count."""
    d, distance = len(place), 0.0
    if count > 0:
        for i in range(d):
            distance += (place[i] - found[count - 1, i]) ** 2
    if count == len(found) or (count > 0 and found[count - 1, d] == group and distance < radius):
        if height <= found[count - 1, d + 1]:
            return count
        count -= 1
    for i in range(d):
        found[count, i] = place[i]
    found[count, d], found[count, d + 1] = group, height
    return count + 1
