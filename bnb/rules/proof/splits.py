"""Splitting a region by where one point goes. Every clustering stays in some child."""

from dataclasses import replace

import numpy as np

from certiclust.bnb.bounds.assignment.proof.splits import regroup
from certiclust.bnb.contract import Region
from certiclust.bnb.rules.prepare import rules_of
from certiclust.core.problem import Problem


def ban_or_assign(problem: Problem, region: Region, point: int, own: int) -> list[Region]:
    """Either no cluster of this type holds the point, or one does and no other cluster.

    If the type has several clusters, that one becomes a new type with the same limits and bans, and there is a child
    for each group that it may come from. A child in which the point could go nowhere is left out.
    """
    assert region.types is not None
    assert region.bans is not None
    rules, bans = rules_of(problem), region.bans
    types = np.union1d(region.types, [*range(len(rules.fixed)), *range(problem.k, len(rules.types))]).astype(np.int64)
    rivals = np.setdiff1d(types, [own, *bans[bans[:, 0] == point, 1]])
    children = [replace(region, bans=np.vstack([bans, [point, own]]))] if len(rivals) else []
    elsewhere = np.column_stack([np.full(len(rivals), point), rivals])
    if region.counts[region.types == own].sum() <= 1:
        return [*children, replace(region, bans=np.vstack([bans, elsewhere]))]
    new = np.setdiff1d(np.flatnonzero(rules.types == rules.types[own]), types)[0]
    inherited = bans[bans[:, 1] == own] * [1, 0] + [0, new]
    assigned = replace(region, bans=np.vstack([bans, inherited, elsewhere, [point, own]]))
    for group in np.flatnonzero(region.types == own).tolist():
        child = regroup(assigned, group, region.boxes[[group, group]], 1)
        assert child.types is not None
        children.append(replace(child, types=np.append(child.types[:-1], new)))
    return children
