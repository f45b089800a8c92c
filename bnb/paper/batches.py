"""Solving the subproblems of all groups, in batches short enough to share among workers and to stop between."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from certiclust.bnb.contract import Workers
from certiclust.core.arrays import Floats, Ints
from certiclust.core.problem import Problem


class Batch(NamedTuple):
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

    def part(self, groups: range) -> "Batch":
        rows = slice(groups.start, groups.stop)
        tails = None if self.tails is None else self.tails[rows]
        return Batch(self.members[rows], self.boxes, self.anchor, self.multipliers[rows], tails)


class Solved(NamedTuple):
    values: Floats
    """Shape (groups,): bounds on Q, before the allowance for rounding."""
    centers: Floats
    """Shape (groups, k, d): the best centres found."""
    tails: Floats
    work: float


class GroupSolver(NamedTuple):
    solve: Callable[[Problem, Batch], Solved]
    """Solves the first groups of a batch: at least one, and as many as it has work for."""
    batch_points: int
    """The points first offered to one call."""
    group_size: Callable[[int], int]
    """The default for a number of clusters."""


def solve_groups(solver: GroupSolver, everything: Batch, workers: Workers) -> Solved:
    """Solve every group. What a call leaves over is cut into batches of as many groups as it did solve."""
    count, size = everything.members.shape
    pending = _cut(range(count), max(1, solver.batch_points // size))
    parts: dict[int, Solved] = {}
    while pending:
        outcomes = workers.map(solver.solve, [everything.part(groups) for groups in pending])
        left_over = []
        for groups, solved in zip(pending, outcomes, strict=True):
            parts[groups.start] = solved
            left_over += _cut(groups[len(solved.values) :], len(solved.values))
        pending = left_over
    values, centers, tails, work = zip(*(parts[start] for start in sorted(parts)), strict=True)
    return Solved(np.concatenate(values), np.concatenate(centers), np.concatenate(tails), sum(work))


def _cut(groups: range, length: int) -> list[range]:
    return [groups[start : start + length] for start in range(0, len(groups), length)]
