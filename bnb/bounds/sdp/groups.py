"""A split of the data into nested groups, and the sum of their bounds.

That sum is valid because, for fixed centres, the cost is linear in the weights. If the groups' weights add up to at
most each point's own, the best centres for all the data cost each group at least its own optimum.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from certiclust.bnb.contract import Evidence
from certiclust.core.arrays import EPSILON, Ints
from certiclust.core.problem import Problem

VACANT = -1
"""The place of a shared point in the order. Closing it up would shift all later points to other groups."""


class GroupBound(NamedTuple):
    """A bound on one group, when the data is split into `n_groups`."""

    group: int
    n_groups: int
    evidence: Evidence


class Grouping:
    """Group g of m holds `order[g::m]` and an m-th of each shared point. So g and g + m of 2m together are g of m."""

    def __init__(self, order: Ints, shared: Ints) -> None:
        if np.bincount(np.append(order[order != VACANT], shared)).max() > 1:
            raise ValueError("a point is in the groups twice")
        self.order, self.shared = order, shared

    def subproblem(self, problem: Problem, n_groups: int, group: int) -> Problem:
        own = self.order[group::n_groups]
        rows = np.concatenate([own[own != VACANT], self.shared])
        weights = problem.weights[rows]
        weights[len(rows) - len(self.shared) :] /= n_groups
        return Problem(problem.points[rows], weights, problem.k)

    def total(self, bounds: Sequence[GroupBound], keep_arrays: bool) -> Evidence:
        """The sum of bounds on groups that do not overlap. The arrays of the i-th get the prefix "i/"."""
        groups = np.array([bound[:2] for bound in bounds], np.int64).reshape(-1, 2)
        uses = np.zeros(np.lcm.reduce(groups[:, 1], initial=1), np.int64)
        for group, n_groups in groups:
            uses[group % n_groups :: n_groups] += 1
        if uses.max() > 1:
            raise ValueError("the groups overlap")
        value = sum(bound.evidence.value for bound in bounds) * (1 - (len(bounds) + 4) * EPSILON)
        kinds = np.array([bound.evidence.kind for bound in bounds], str)
        arrays = {"order": self.order, "shared": self.shared, "groups": groups, "kinds": kinds}
        arrays |= {f"{i}/{name}": a for i, bound in enumerate(bounds) for name, a in bound.evidence.arrays.items()}
        return Evidence(value, "sum over groups", arrays if keep_arrays else {})
