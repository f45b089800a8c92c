"""A region under rules, as the clusters that it allows.

A region's boxes have the d coordinates of a centroid, and then one more for each tally: the number of members that a
cluster has in one class of points. Its holes are ignored, which only enlarges it. No split here makes any.
"""

from typing import NamedTuple

import numpy as np

from certiclust.bnb.contract import Region
from certiclust.bnb.geometry.box_tree import extent_of
from certiclust.bnb.rules.prepare import rules_of
from certiclust.bnb.rules.proof.gains import FIXED, FREE, LEFT_OUT, Admissible
from certiclust.bnb.rules.proof.limits import tallied_limits, weight_ranges
from certiclust.core.arrays import Floats, Ints
from certiclust.core.jit import inline
from certiclust.core.problem import Problem


class Groups(NamedTuple):
    """All the clusters of a node: the region's groups, then one for each fixed centre, and one for the outliers."""

    counts: Ints
    types: Ints
    roles: Ints
    boxes: Floats
    """Shape (groups, 2, d): where the centres may lie."""
    least: Floats
    most: Floats
    tallies: int
    weight_ranges: Floats
    links: Ints
    banned: Ints
    ban_starts: Ints
    """The points that group g may not hold are from ban_starts[g] to ban_starts[g + 1]."""


def root_region(problem: Problem) -> Region:
    """One group for each type of the clusters whose centres are free."""
    rules = rules_of(problem)
    types, counts = np.unique(rules.types[len(rules.fixed) : problem.k], return_counts=True)
    boxes = np.repeat(_whole_box(problem)[None], len(types), axis=0)
    return Region(boxes, counts, boxes[:0], types, np.zeros((0, 2), np.int64))


def is_root(problem: Problem, region: Region) -> bool:
    return bool((region.boxes == _whole_box(problem)).all()) and (region.bans is None or len(region.bans) == 0)


def _whole_box(problem: Problem) -> Floats:
    sizes = rules_of(problem).classes.sum(axis=1)
    return np.hstack([extent_of(problem), [np.zeros(len(sizes)), sizes]])


def groups_of(problem: Problem, region: Region) -> Groups:
    assert region.types is not None
    assert region.bans is not None
    rules, d = rules_of(problem), problem.points.shape[1]
    others = np.array([*range(len(rules.fixed)), *range(problem.k, len(rules.types))], np.int64)
    boxes = np.concatenate([region.boxes, np.repeat(_whole_box(problem)[None], len(others), axis=0)])
    places = np.vstack([rules.fixed, problem.points[: len(rules.types) - problem.k]])  # Any will do for outliers.
    boxes[len(region.boxes) :, :, :d] = places[:, None]
    types, counts = np.append(region.types, others), np.append(region.counts, np.ones_like(others))
    least, most = rules.least[types], rules.most[types]
    if rules.tallies:
        least, most = tallied_limits(rules, counts, least, most, boxes[:, :, d:])
    banning, bans = np.nonzero(types[:, None] == region.bans[:, 1])
    return Groups(
        counts,
        types,
        np.append(np.full(len(region.types), FREE), np.where(others < problem.k, FIXED, LEFT_OUT)),
        boxes[:, :, :d].copy(),
        least,
        most,
        rules.tallies,
        weight_ranges(problem, least, most),
        rules.apart,
        region.bans[bans, 0],
        banning.searchsorted(np.arange(len(types) + 1)),
    )


@inline
def rows_of(groups: Groups, group: int) -> Admissible:
    """No link binds the outliers."""
    links = groups.links[: 0 if groups.roles[group] == LEFT_OUT else len(groups.links)]
    banned = groups.banned[groups.ban_starts[group] : groups.ban_starts[group + 1]]
    return Admissible(groups.least[group], groups.most[group], groups.tallies, links, banned)
