"""Exact pricing: a depth-first search over boxes of one centre, which bounds the highest rho from above."""

from typing import NamedTuple

import numpy as np

from certiclust.bnb.bounds.assignment import tuning
from certiclust.bnb.bounds.assignment.proof.boxes import (
    HEIGHT,
    WEIGHT,
    Points,
    anchor_bound,
    chord_bound,
    peak,
    place_anchor,
    recenter,
    sift,
)
from certiclust.bnb.bounds.assignment.proof.shrinking import shrink
from certiclust.bnb.geometry.box_tree import Tree, room_for_tiles, tiles_near, tiles_of, tree_of
from certiclust.bnb.geometry.simd import WIDTH
from certiclust.core.arrays import EPSILON, Floats, Ints
from certiclust.core.jit import inline, lean_kernel
from certiclust.core.problem import Problem

_DEPTH = 200  # A box that lies deeper is handed back, and starts afresh.
_MOST_FOUND = 2000

# A box is a table of d + 2 columns, with these rows: its two corners, and the moments of the points that are
# members throughout it, about a centre. The spare columns of the first three rows hold the fields below.
_LOW, _HIGH, _CENTER, _MEMBERS = range(4)
SLAB, BOUND = (_LOW, -2), (_LOW, -1)
_FIRST, _LAST = (_HIGH, -2), (_HIGH, -1)  # The tiles of its undecided points. Negative if they must be looked up.
_MOVES = (_CENTER, -1)  # How often the moments have been moved to a new centre.


class PricingTask(NamedTuple):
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
    relative_error: float
    offset_error: float
    boldness: float
    shrunk: float


class PricingResult(NamedTuple):
    unfinished: Floats
    """The boxes still to be searched, each with a valid bound."""
    best: Floats
    """For each group, the highest rho known."""
    ceilings: Floats
    """For each group, the highest rho that the finished boxes, and the parts cut off from boxes, may hide."""
    found: Floats
    """Rows of a place, its group and its height."""
    work: float


class _Scratch(NamedTuple):
    undecided: Points
    """A stack: each box writes its undecided points behind those of its parent."""
    gains: Floats
    counting: Ints
    near: Ints
    sums: Floats
    rows: Floats
    box: Floats


def relative_error_of(problem: Problem) -> float:
    """A sum has at most n / 8 terms in a lane, a distance has d, and moments are moved at most `_DEPTH` times."""
    n, d = problem.points.shape
    return float(EPSILON * (n / WIDTH + 16 * (d + _DEPTH)))


def first_boxes(slabs: Floats) -> Floats:
    boxes = np.zeros((len(slabs), _MEMBERS + 1, slabs.shape[2] + 2))
    boxes[:, :_CENTER, :-2] = slabs
    boxes[:, *SLAB], boxes[:, *BOUND] = np.arange(len(slabs)), np.inf
    return boxes


def price(problem: Problem, job: tuple[PricingTask, Floats, Floats, float]) -> PricingResult:
    """Search the given boxes, the last one first, for about the given nominal seconds."""
    task, boxes, best, seconds = job
    tiles, tree, d = tiles_of(problem), tree_of(problem), problem.points.shape[1]
    room = min(40 * len(tiles.weights), tuning.PRICING_BYTES // (8 * WIDTH * (d + 3))) + 16
    scratch = _Scratch(
        Points(np.empty((room, d, WIDTH)), np.empty((room, WIDTH)), np.empty((room, WIDTH))),
        np.empty((room, WIDTH)),
        np.arange(room),
        room_for_tiles(tree),
        np.zeros((2 * d + 4, WIDTH)),
        np.zeros((4, d + 2)),
        np.empty((2, d)),
    )
    stack = np.empty((len(boxes) + _DEPTH, *boxes.shape[1:]))
    stack[: len(boxes)] = boxes
    stack[: len(boxes), *_FIRST] = -1
    best, ceilings, found = best.copy(), np.zeros(len(best)), np.empty((_MOST_FOUND, d + 2))
    points, per_visit = Points(tiles.coordinates, tiles.weights, task.prices), (d + 3) * 2.5e-9
    waiting, count, visits = _search(
        points, tree, task, scratch, stack, len(boxes), int(seconds / per_visit), best, ceilings, found
    )
    return PricingResult(stack[:waiting].copy(), best, ceilings, found[:count].copy(), visits * per_visit)


@lean_kernel
def _search(
    points: Points,
    tree: Tree,
    task: PricingTask,
    scratch: _Scratch,
    stack: Floats,
    waiting: int,
    budget: int,
    best: Floats,
    ceilings: Floats,
    found: Floats,
) -> tuple[int, int, int]:
    """Return the number of boxes left on the stack, the number of sites found, and the tiles visited."""
    box, undecided, gains, relative_error = scratch.box, scratch.undecided, scratch.gains, task.relative_error
    d, visits, count = box.shape[1], 0, 0
    center, place, anchor, moments = scratch.rows[0][:d], scratch.rows[1][:d], scratch.rows[2][:d], scratch.rows[3]
    while 0 < waiting < len(stack) and visits <= budget:
        waiting -= 1
        entry = stack[waiting]
        members, group, walls = entry[_MEMBERS], task.groups[int(entry[SLAB])], task.walls[int(entry[SLAB])]
        first, last, sifted = _open(points, tree, task, scratch, stack, waiting, center, moments)
        bound, anchored = min(entry[BOUND], chord_bound(moments, center, box, place)), np.inf
        visits += 2 * sifted + 8

        if bound > best[group] + task.slack and last >= 0:
            valid = place_anchor(box, center, walls, anchor)
            value = anchor_bound(
                undecided, first, last, members, center, box, anchor, relative_error, moments, gains, scratch.sums
            )
            anchored = value if valid else np.inf
            # In a box far wider than a cluster this is mostly rounding, which must not pass for a high site.
            height = peak(moments, center, walls, place) - relative_error * abs(moments[HEIGHT])
            if height > task.floors[group]:
                count = _report(found, count, place, group, height, task.slack / moments[WEIGHT])
            bound, best[group], visits = min(bound, anchored), max(best[group], height), visits + last - first + 3

        enough = best[group] + task.slack
        ceilings[group] = max(ceilings[group], min(bound, enough))
        if bound <= enough:
            continue
        if last >= 0:
            visits += 3 * (last - first + 3)
            surplus = anchored - enough
            if not shrink(
                undecided,
                first,
                last,
                gains,
                members,
                moments,
                center,
                walls,
                surplus,
                task.offset_error,
                task.boldness,
                relative_error,
                box,
            ):
                continue
        entry[BOUND], entry[_FIRST], entry[_LAST] = bound, first if last >= 0 else -1, last
        pieces = _divide(stack, waiting, box, center, place, task.shrunk)
        if pieces == 0:
            ceilings[group] = max(ceilings[group], bound)
        waiting += pieces
    return waiting, count, visits


@inline
def _open(
    points: Points,
    tree: Tree,
    task: PricingTask,
    scratch: _Scratch,
    stack: Floats,
    top: int,
    center: Floats,
    relaxed: Floats,
) -> tuple[int, int, int]:
    """Load a box and sift its points. Return the tiles of the undecided (the last -1 if too many), and the work."""
    entry, box, members = stack[top], scratch.box, stack[top][_MEMBERS]
    for i in range(len(center)):
        box[0, i], box[1, i] = entry[_LOW, i], entry[_HIGH, i]
        center[i] = 0.5 * (box[0, i] + box[1, i])
    if entry[_FIRST] >= 0 and entry[_MOVES] < _DEPTH:
        source, first = scratch.undecided, int(entry[_LAST])
        chosen = scratch.counting[int(entry[_FIRST]) : first]
        recenter(members, entry[_CENTER][: len(center)], center)
        entry[_MOVES] += 1
    else:
        source, first = points, 0
        chosen = scratch.near[: tiles_near(tree, task.reach, box[0], box[1], 1.0, scratch.near)]
        entry[_MOVES] = 0
        for i in range(len(members)):
            members[i] = 0.0
        for below in range(top):  # Their points are about to be overwritten.
            stack[below][_FIRST] = -1
    last = sift(
        source, chosen, box, center, task.relative_error, members, relaxed, scratch.undecided, first, scratch.sums
    )
    return first, last, len(chosen)


@inline
def _divide(stack: Floats, top: int, box: Floats, center: Floats, promising: Floats, shrunk: float) -> int:
    """Put a box back: whole if it has shrunk much, or else in halves. Return the pieces: 0 if it cannot be cut."""
    entry, before, after, widest, axis = stack[top], 0.0, 0.0, 0.0, -1
    for i in range(len(center)):
        width = box[1, i] - box[0, i]
        before, after = before + (entry[_HIGH, i] - entry[_LOW, i]) ** 2, after + width**2
        entry[_LOW, i], entry[_HIGH, i], entry[_CENTER, i] = box[0, i], box[1, i], center[i]
        if width > widest:
            widest, axis = width, i
    if after < shrunk * before:
        return 1
    middle = 0.5 * (box[0, axis] + box[1, axis])
    if not box[0, axis] < middle < box[1, axis]:
        return 0
    for row in range(len(entry)):
        for i in range(entry.shape[1]):
            stack[top + 1, row, i] = entry[row, i]
    upper_first = promising[axis] > middle
    stack[top + upper_first, _LOW, axis] = stack[top + 1 - upper_first, _HIGH, axis] = middle
    return 2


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
