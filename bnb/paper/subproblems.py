"""The subproblems of all groups, and the bound that the sum of their values proves."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from certiclust.bnb.contract import Evidence, Workers
from certiclust.bnb.geometry.box_tree import extent_of
from certiclust.core.arrays import EPSILON, Floats, Ints
from certiclust.core.problem import Problem


class Subproblems(NamedTuple):
    """The subproblems Q(M, λ) of some groups."""

    members: Ints
    """Shape (groups, size): the points of each group. A group that is one short ends in −1."""
    boxes: Floats
    """Shape (k, 2, d): M."""
    anchor: Floats
    """Shape (k, d): good centres in M. Multipliers price the way from there, which keeps their terms small."""
    multipliers: Floats
    """Shape (groups, k, d)."""
    tails: Floats | None
    """What the solver learnt about these groups in M. None in the first round, where all multipliers are zero."""

    @staticmethod
    def first(members: Ints, boxes: Floats, anchor: Floats) -> "Subproblems":
        """Those of the first round. Later rounds change only the multipliers."""
        present = members >= 0
        if np.bincount(members[present]).max() > 1 or not present[:, 0].all() or np.diff(1 * present).max(initial=0):
            raise ValueError("the groups overlap, or have gaps")
        anchor = anchor.clip(boxes[:, 0], boxes[:, 1])
        return Subproblems(members, boxes, anchor, np.zeros((len(members), *anchor.shape)), None)

    def part(self, groups: range) -> "Subproblems":
        rows = slice(groups.start, groups.stop)
        tails = None if self.tails is None else self.tails[rows]
        return Subproblems(self.members[rows], self.boxes, self.anchor, self.multipliers[rows], tails)


class Solutions(NamedTuple):
    values: Floats
    """Shape (groups,): bounds on Q, before the allowance for rounding."""
    centers: Floats
    """Shape (groups, k, d): the best centres found."""
    tails: Floats
    work: float


class GroupSolver(NamedTuple):
    solve: Callable[[Problem, Subproblems], Solutions]
    """Solves the first of some groups: at least one, and as many as it has work for."""
    batch_points: int
    """The points first offered to one call."""
    group_size: Callable[[int], int]
    """The default for a number of clusters."""
    kind: str
    """Of the evidence. It says whose word the values rest on."""


def solve_groups(
    problem: Problem, solver: GroupSolver, everything: Subproblems, workers: Workers
) -> tuple[Evidence, Solutions]:
    """β(M, λ) = Σ_g min over μ_g in M of Q_g(μ_g) + λ_g·μ_g, for multipliers λ_g that sum to zero.

    Valid because all groups may choose the same centres, and then the multipliers cancel and the sum is the cost of
    those centres. What a call of the solver leaves over is cut into batches of as many groups as it did solve.
    """
    count, size = everything.members.shape
    pending = _cut(range(count), max(1, solver.batch_points // size))
    parts: dict[int, Solutions] = {}
    while pending:
        solutions = workers.map(problem, solver.solve, [everything.part(groups) for groups in pending])
        left_over = []
        for groups, solved in zip(pending, solutions, strict=True):
            parts[groups.start] = solved
            left_over += _cut(groups[len(solved.values) :], len(solved.values))
        pending = left_over
    values, centers, tails, work = zip(*(parts[start] for start in sorted(parts)), strict=True)
    solved = Solutions(np.concatenate(values), np.concatenate(centers), np.concatenate(tails), sum(work))
    arrays = {"members": everything.members, "anchor": everything.anchor, "multipliers": everything.multipliers}
    return Evidence(_rounded_down(problem, solved.values, everything), solver.kind, arrays), solved


def _cut(groups: range, length: int) -> list[range]:
    return [groups[start : start + length] for start in range(0, len(groups), length)]


def _rounded_down(problem: Problem, values: Floats, subproblems: Subproblems) -> float:
    """The sum of the groups' values, less all that rounding can have added to it.

    A running mean of `size` points is off by at most `drift`, which moves a sum of squares Q over weight W by at most
    2·drift·√(W·Q) + W·drift², and a multiplier's term by |λ|·drift. Sums are off by a share of their terms' sizes.
    Multipliers cancel over the groups only up to rounding, and what remains of them can act over a box's width.
    """
    size, boxes, multipliers = subproblems.members.shape[1], subproblems.boxes, subproblems.multipliers
    reach, weight = max(np.abs(extent_of(problem)).max(), np.abs(boxes).max()), problem.weights.sum()
    k, _, d = boxes.shape
    value = float(values.sum())
    widths = boxes[:, 1] - boxes[:, 0]
    slopes = np.abs(multipliers).sum(axis=0)
    linear = float(np.vdot(slopes, widths))
    squares = max(value, 0.0) + linear

    drift = 4 * size * EPSILON * math.sqrt(d) * reach
    from_means = drift * (2 * math.sqrt(weight * squares) + weight * drift + float(slopes.sum()))
    from_sums = 8 * EPSILON * (size + k * d + math.log2(len(problem.points)) + 16) * (squares + linear)
    # Along a contiguous axis NumPy sums pairwise, so the error of this sum is within the last line's.
    remainder = np.ascontiguousarray(multipliers.transpose(1, 2, 0)).sum(axis=2)
    return float(value - from_means - from_sums - np.vdot(np.abs(remainder), widths))
