"""Regions whose bans leave no clustering. Prices could show that only by growing without end."""

import numpy as np

from certiclust.bnb.contract import Region
from certiclust.bnb.rules.prepare import rules_of
from certiclust.bnb.rules.proof.pricing import Groups
from certiclust.core.arrays import EPSILON
from certiclust.core.problem import Problem


def bans_break_a_rule(problem: Problem, groups: Groups, region: Region) -> bool:
    """Whether some type cannot keep its rules. If each point has only one cluster left, no broken rule is missed.

    Valid because the clusters of a type together hold no point that is banned from it, and each point that is banned
    from all other types.
    """
    if (bans := region.bans) is None or not len(bans):
        return False
    rules, types = rules_of(problem), np.unique(groups.types)
    counts = np.bincount(groups.types, groups.counts)[types, None]
    allowed = np.ones((len(types), len(problem.points)), bool)
    allowed[types.searchsorted(bans[:, 1]), bans[:, 0]] = False
    forced, error = allowed & (allowed.sum(axis=0) == 1), EPSILON * (rules.rows + 256)
    is_short = allowed @ rules.amounts.T * (1 + error) < counts * rules.least[types]
    is_over = forced @ rules.amounts.T * (1 - error) > counts * rules.most[types]
    lone = forced[(counts[:, 0] == 1) & (types < problem.k)]
    return bool(is_short.any() or is_over.any() or lone[:, rules.apart].all(axis=2).any())
