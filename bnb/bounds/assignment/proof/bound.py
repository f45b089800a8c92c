"""The one place where prices become a lower bound. The search for it can be paused, and is valid at every pause."""

import math
from dataclasses import dataclass, replace

import numpy as np

from certiclust.bnb.bounds.assignment import tuning
from certiclust.bnb.bounds.assignment.proof.pricing import (
    BOUND,
    SLAB,
    PricingResult,
    PricingTask,
    first_boxes,
    lookup_work,
    price,
    relative_error_of,
)
from certiclust.bnb.bounds.assignment.proof.shares import search_on
from certiclust.bnb.bounds.assignment.proof.subdivision import Tactics
from certiclust.bnb.contract import Evidence, Region, Workers
from certiclust.bnb.geometry.box_tree import extent_of, reach_of, tiles_of, tree_of
from certiclust.bnb.geometry.rotation import Distortion, along_columns
from certiclust.core.arrays import Floats, Ints
from certiclust.core.problem import Problem


def revenue_of(problem: Problem, prices: Floats) -> float:
    """Σ w · u."""
    return float((tiles_of(problem).weights * prices).sum())


def dual_value(revenue: float, counts: Ints, tops: Floats) -> float:
    """The Lagrangean dual, where `tops` is the highest rho in each group of `counts` centres."""
    return float(revenue - counts @ tops)


@dataclass(frozen=True, eq=False)
class Proof:
    task: PricingTask
    counts: Ints
    revenue: float
    search: PricingResult
    """All of it so far."""
    distortion: Distortion
    """Between the points that are priced and those of the problem."""

    @property
    def work(self) -> float:
        return self.search.work

    @property
    def is_finished(self) -> bool:
        return len(self.search.unfinished) == 0

    @property
    def tops(self) -> Floats:
        """For each group, the highest rho that its finished and its waiting boxes allow."""
        ceilings, waiting = self.search.ceilings.copy(), self.search.unfinished
        if not self.is_finished:
            groups = self.task.groups[waiting[:, *SLAB].astype(np.int64)]
            np.maximum.at(ceilings, groups, waiting[:, *BOUND])
        return ceilings

    @property
    def value(self) -> float:
        """A lower bound for the region: Σ w · u less, for each centre, the highest rho that its group allows.

        Valid for any prices u, because a clustering's cost is Σ w · u less, for each cluster, the sum over its points
        of w (u − ‖x − centroid‖²), and that sum is at most rho at the centroid. Every box is either finished, and
        under its group's ceiling, or waits with a bound of its own. Each bound on rho is a sum of terms no larger than
        a few times w · u, and each of the k centres may meet the same error, which sets the allowance for rounding.
        """
        ceilings = self.tops
        errors = self.task.relative_error * (8 * self.revenue + 8 * ceilings)
        value = dual_value(self.revenue * (1 - 2 * self.task.relative_error), self.counts, ceilings + errors)
        return self.distortion.undo(value) if value > 0 else 0.0

    @property
    def evidence(self) -> Evidence:
        arrays = {"prices": self.task.prices, "ceilings": self.tops, "along_columns": np.array(self.task.along_columns)}
        return Evidence(self.value, "prices", arrays)

    def advance(self, problem: Problem, workers: Workers, seconds: float) -> "Proof":
        """Search on for about these nominal seconds."""
        search = search_on(problem, price, self.task, self.search, seconds, lookup_work(problem), workers)
        return replace(self, search=search)


def start_proof(
    problem: Problem,
    region: Region,
    prices: Floats,
    best: Floats,
    floors: Floats,
    slack: float,
    turn: bool = False,
    every_peak: bool = False,
) -> Proof:
    """Ask whether rho exceeds `best` by more than `slack`. A wrong `best` costs time or tightness, not validity.

    With `turn`, a region that leaves the centres free is searched along the caller's own columns.
    """
    distortion, turn = Distortion(), turn and may_turn(problem, region)
    if turn:
        problem, distortion = along_columns(problem)
        region = Region.root(problem)
    slabs, groups = slabs_of(problem, region)
    extent, relative_error = extent_of(problem), relative_error_of(problem)
    limits, walls = (
        np.where((boxes - extent) * [[1], [-1]] > 0, boxes, [[-np.inf], [np.inf]]) for boxes in (slabs, region.boxes)
    )
    reach = reach_of(tree_of(problem), prices) * (1 + relative_error)
    tactics = Tactics(tuning.SHRINK_BOLDNESS, tuning.SHRINK_FROM, tuning.SHRUNK, tuning.LEAST_AXIS, tuning.SIFT_AGAIN)
    errors = relative_error, 4 * relative_error * math.sqrt(reach[-1].max())
    task = PricingTask(
        prices, reach, limits, walls, region.holes.copy(), groups, floors, slack, *errors, tactics, turn, every_peak
    )
    nothing = np.zeros((0, slabs.shape[2] + 2))
    search = PricingResult(first_boxes(slabs), best, np.zeros(len(best)), nothing, 0.0)
    return Proof(task, region.counts, revenue_of(problem, prices), search, distortion)


def may_turn(problem: Problem, region: Region) -> bool:
    return problem.columns is not None and region.is_root(problem)


def slabs_of(problem: Problem, region: Region) -> tuple[Floats, Ints]:
    """Closed boxes that cover each group's box outside the holes, and the group of each."""
    extent = extent_of(problem)
    slabs = region.boxes.copy()
    slabs[:, 0], slabs[:, 1] = np.maximum(slabs[:, 0], extent[0]), np.minimum(slabs[:, 1], extent[1])
    groups = (slabs[:, 0] <= slabs[:, 1]).all(axis=1).nonzero()[0]
    slabs = slabs[groups]
    for low, high in region.holes:
        meets = ((slabs[:, 0] < high) & (slabs[:, 1] > low)).all(axis=1)
        parts, owners, rest, rest_groups = [slabs[~meets]], [groups[~meets]], slabs[meets], groups[meets]
        for axis in np.flatnonzero(((rest[:, 0] <= low) | (rest[:, 1] >= high)).any(axis=0)):
            for side, face in (0, low[axis]), (1, high[axis]):
                beyond = rest[:, 0, axis] <= face if side == 0 else rest[:, 1, axis] >= face
                part = rest[beyond]
                part[:, 1 - side, axis] = rest[beyond, side, axis] = face
                parts.append(part)
                owners.append(rest_groups[beyond])
        slabs, groups = np.concatenate(parts), np.concatenate(owners)
    return slabs, groups
