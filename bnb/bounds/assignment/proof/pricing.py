"""Exact pricing: a depth-first search over boxes of one centre, which bounds the highest rho from above."""

import threading
from typing import NamedTuple

import numpy as np

from certiclust.bnb.bounds.assignment import tuning
from certiclust.bnb.bounds.assignment.proof.boxes import (
    HEIGHT,
    WEIGHT,
    Points,
    anchor_bound,
    chord_bound,
    clip_to_points,
    find_walls,
    peak,
    place_anchor,
    recenter,
    sift,
)
from certiclust.bnb.bounds.assignment.proof.gains import FIELDS, SURPLUS, TAKEN, LocalPoints, Totals, localize
from certiclust.bnb.bounds.assignment.proof.subdivision import Tactics, subdivide
from certiclust.bnb.geometry.box_tree import Tree, room_for_tiles, tiles_near, tiles_of, tree_of
from certiclust.bnb.geometry.rotation import along_columns
from certiclust.bnb.geometry.simd import WIDTH
from certiclust.core.arrays import EPSILON, Floats, Ints
from certiclust.core.jit import inline, lean_kernel
from certiclust.core.problem import Problem

_DEPTH = 200  # A box that lies deeper is handed back, and starts afresh.
_MOST_PARTS = 48
_MOST_FOUND = 2000
_SECONDS_PER_VISIT = 1.6e-9  # For one tile in one pass of `subdivide`. Other work is counted in that unit.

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
    limits: Floats
    """Shape (slabs, 2, d): the faces of each slab that cut through the data, and infinity for the others."""
    walls: Floats
    """The same for the box of each group."""
    holes: Floats
    groups: Ints
    """Of each slab."""
    floors: Floats
    """For each group, the height from which a site is worth reporting."""
    slack: float
    relative_error: float
    offset_error: float
    tactics: Tactics
    along_columns: bool
    """Whether boxes and places are in the coordinates of `rotation.along_columns`."""
    every_peak: bool
    """Whether a place above the best value known raises that value for its own box only, so that all such are met."""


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
    local: LocalPoints
    parts: Floats
    counting: Ints
    near: Ints
    sums: Floats
    rows: Floats
    box: Floats
    walls: Floats


def relative_error_of(problem: Problem) -> float:
    """A sum has at most n / 8 terms in a lane, a distance has d, and moments are moved at most `_DEPTH` times."""
    n, d = problem.points.shape
    return float(EPSILON * (n / WIDTH + 16 * (d + _DEPTH)))


def lookup_work(problem: Problem) -> float:
    """About the nominal seconds to open a box whose points are not at hand."""
    n, d = problem.points.shape
    return float(_SECONDS_PER_VISIT * 3 * (d + 3) * (n / WIDTH * min(1.5, 8 / problem.k) + 8))


def first_boxes(slabs: Floats) -> Floats:
    boxes = np.zeros((len(slabs), _MEMBERS + 1, slabs.shape[2] + 2))
    boxes[:, :_CENTER, :-2] = slabs
    boxes[:, *SLAB], boxes[:, *BOUND] = np.arange(len(slabs)), np.inf
    return boxes


def price(problem: Problem, job: tuple[PricingTask, Floats, Floats, float]) -> PricingResult:
    """Search the given boxes, the last one first, for about the given nominal seconds."""
    task, boxes, best, seconds = job
    problem = along_columns(problem)[0] if task.along_columns else problem
    tiles, tree, d = tiles_of(problem), tree_of(problem), problem.points.shape[1]
    scratch = _scratch_of(problem)
    stack = np.empty((len(boxes) + _DEPTH + _MOST_PARTS, *boxes.shape[1:]))
    stack[: len(boxes)] = boxes
    stack[: len(boxes), *_FIRST] = -1
    best, ceilings, found = best.copy(), np.zeros(len(best)), np.empty((_MOST_FOUND, d + 2))
    points = Points(tiles.coordinates, tiles.weights, task.prices)
    waiting, count, visits = _search(
        points, tree, task, scratch, stack, len(boxes), int(seconds / _SECONDS_PER_VISIT), best, ceilings, found
    )
    return PricingResult(stack[:waiting].copy(), best, ceilings, found[:count].copy(), visits * _SECONDS_PER_VISIT)


def _scratch_of(problem: Problem) -> _Scratch:
    """Each thread keeps its own, since fresh pages cost more than a short search."""
    kept = problem.derived.setdefault("pricing scratch", threading.local())
    if not hasattr(kept, "scratch"):
        tiles, tree, d = tiles_of(problem), tree_of(problem), problem.points.shape[1]
        room = min(40 * len(tiles.weights), tuning.PRICING_BYTES // (8 * WIDTH * (d + 3))) + 16
        local_room = min(len(tiles.weights) + 2, 4 + tuning.PRICING_BYTES // (4 * WIDTH * (d + _MOST_PARTS))) | 1
        local = np.empty((d + 1 + _MOST_PARTS, local_room, WIDTH), np.float32)
        kept.scratch = _Scratch(
            Points(np.empty((room, d, WIDTH)), np.empty((room, WIDTH)), np.empty((room, WIDTH))),
            LocalPoints(local[:d], local[d], local[d + 1 :], np.empty((4, d))),
            np.zeros((_MOST_PARTS, 3, max(d, FIELDS))),
            np.arange(room),
            room_for_tiles(tree),
            np.zeros((2 * d + 4, WIDTH)),
            np.zeros((4, d + 2)),
            *np.empty((2, 2, d)),
        )
    scratch: _Scratch = kept.scratch
    return scratch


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
    box, walls, undecided, error = scratch.box, scratch.walls, scratch.undecided, task.relative_error
    d, visits, count = box.shape[1], 0, 0
    center, place, anchor, moments = scratch.rows[0][:d], scratch.rows[1][:d], scratch.rows[2][:d], scratch.rows[3]
    while 0 < waiting < len(stack) - _MOST_PARTS and visits <= budget:
        waiting -= 1
        entry = stack[waiting]
        members, group, limits = entry[_MEMBERS], task.groups[int(entry[SLAB])], task.limits[int(entry[SLAB])]
        first, last, sifted = _open(points, tree, task, scratch, stack, waiting, center, moments)
        find_walls(box, task.walls[group], task.holes, walls)
        bound, anchored = min(entry[BOUND], chord_bound(moments, center, box, place)), np.inf
        visits, height = visits + 3 * (d + 3) * (sifted + 4), 0.0

        if bound > best[group] + task.slack and last >= 0:
            valid = place_anchor(box, center, walls, anchor)
            value = anchor_bound(undecided, first, last, members, center, box, anchor, error, moments, scratch.sums)
            anchored = value if valid else np.inf
            # In a box far wider than a cluster this is mostly rounding, which must not pass for a high site.
            height = peak(moments, center, limits, place) - error * abs(moments[HEIGHT])
            if height > task.floors[group]:
                count = report_site(found, count, place, group, height, task.slack / moments[WEIGHT])
            bound, best[group] = min(bound, anchored), max(best[group], 0.0 if task.every_peak else height)
            visits += 3 * (d + 3) * (last - first + 4)

        enough = max(best[group], height) + task.slack
        ceilings[group] = max(ceilings[group], min(bound, enough))
        if bound <= enough or (
            last >= 0 and members[WEIGHT] == 0 and not clip_to_points(undecided, first, last, walls, box)
        ):
            continue
        entry[BOUND], entry[_FIRST], entry[_LAST] = bound, first if last >= 0 else -1, last
        for i in range(d):  # A box without members may have been clipped, and has no moments to move.
            entry[_CENTER, i] = center[i] = center[i] if members[WEIGHT] else 0.5 * (box[0, i] + box[1, i])
        if anchored < np.inf and last - first < len(scratch.local.weights) and _suits_subdivision(box, center):
            local, parts = scratch.local, scratch.parts
            totals = localize(undecided, first, last, members, center, box, walls, enough, local, parts[0])
            parts[0, 2, SURPLUS], parts[0, 2, TAKEN] = np.inf, 1.0
            offset_error = task.offset_error / totals.length
            pieces, work = subdivide(local, totals, parts, task.tactics, offset_error, budget - visits)
            _put_back(stack, waiting, box, parts, pieces, totals, enough)
            visits += work
        else:
            pieces = _divide(stack, waiting, box, place)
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
def _suits_subdivision(box: Floats, center: Floats) -> bool:
    """Whether floating point can tell the parts of this box apart, and their scale from 0."""
    widest, farthest = 0.0, 1e-90
    for i in range(len(center)):
        widest, farthest = max(widest, box[1, i] - box[0, i]), max(farthest, abs(center[i]))
    return widest > 64 * EPSILON * farthest


@inline
def _copy(stack: Floats, source: int, target: int) -> None:
    for row in range(stack.shape[1]):
        for i in range(stack.shape[2]):
            stack[target, row, i] = stack[source, row, i]


@inline
def _put_back(stack: Floats, top: int, box: Floats, parts: Floats, count: int, totals: Totals, enough: float) -> None:
    """Replace a box by the parts of it that are left, rounded outwards."""
    for j in range(count - 1, -1, -1):
        _copy(stack, top, top + j)
        entry = stack[top + j]
        entry[BOUND] = min(entry[BOUND], enough + parts[j, 2, SURPLUS] * totals.cost)
        for i in range(box.shape[1]):
            low, high, center = parts[j, 0, i] * totals.length, parts[j, 1, i] * totals.length, entry[_CENTER, i]
            entry[_LOW, i] = max(box[0, i], center + low - 2 * EPSILON * (abs(center) + abs(low)))
            entry[_HIGH, i] = min(box[1, i], center + high + 2 * EPSILON * (abs(center) + abs(high)))


@inline
def _divide(stack: Floats, top: int, box: Floats, promising: Floats) -> int:
    """Put a box back in halves, or whole if it has just become too narrow to cut. Return the pieces."""
    entry, widest, axis, changed = stack[top], 0.0, 0, False
    for i in range(box.shape[1]):
        changed |= (entry[_LOW, i] != box[0, i]) | (entry[_HIGH, i] != box[1, i])
        entry[_LOW, i], entry[_HIGH, i] = box[0, i], box[1, i]
        if box[1, i] - box[0, i] > widest:
            widest, axis = box[1, i] - box[0, i], i
    middle = 0.5 * (box[0, axis] + box[1, axis])
    if not box[0, axis] < middle < box[1, axis]:
        return int(changed)
    _copy(stack, top, top + 1)
    upper_first = promising[axis] > middle
    stack[top + upper_first, _LOW, axis] = stack[top + 1 - upper_first, _HIGH, axis] = middle
    return 2


@inline
def report_site(found: Floats, count: int, place: Floats, group: int, height: float, radius: float) -> int:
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
