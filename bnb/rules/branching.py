"""Regions under rules, and how they are split."""

import numpy as np

from certiclust.bnb.contract import Region
from certiclust.bnb.geometry.box_tree import extent_of
from certiclust.bnb.rules.prepare import rules_of
from certiclust.core.problem import Problem


def root_region(problem: Problem) -> Region:
    """One group for each type of the clusters whose centres are free."""
    rules = rules_of(problem)
    types, counts = np.unique(rules.types[len(rules.fixed) : problem.k], return_counts=True)
    boxes = np.repeat(extent_of(problem)[None], len(types), axis=0)
    return Region(boxes, counts, boxes[:0], types, np.zeros((0, 3), np.int64))
