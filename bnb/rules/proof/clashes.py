"""Regions whose limits or bans leave no clustering. Prices could show that only by growing without end."""

import numpy as np

from certiclust.bnb.contract import Region
from certiclust.bnb.rules.prepare import rules_of
from certiclust.bnb.rules.proof.groups import Groups
from certiclust.core.arrays import EPSILON
from certiclust.core.problem import Problem


def breaks_a_rule(problem: Problem, groups: Groups, region: Region) -> bool:
    """Whether some type cannot keep its rules. If each point has only one cluster left, no broken rule is missed.

    Valid because the clusters of a type together hold no point that is banned from it, and each point that is banned
    from all other types.
    """
    rules, bans = rules_of(problem), region.bans
    if rules.tallies and (groups.least > groups.most)[:, -rules.tallies :].any():
        return True
    if bans is None or not len(bans):
        return False
    types, positions = np.unique(groups.types, return_inverse=True)
    least, most = np.zeros((2, len(types), len(rules.amounts)))
    np.add.at(least, positions, groups.counts[:, None] * groups.least)
    np.add.at(most, positions, groups.counts[:, None] * groups.most)
    allowed = np.ones((len(types), len(problem.points)), bool)
    allowed[types.searchsorted(bans[:, 1]), bans[:, 0]] = False
    forced, error = allowed & (allowed.sum(axis=0) == 1), EPSILON * (rules.rows + problem.k + 256)
    positive, negative = rules.amounts.T.clip(0), rules.amounts.T.clip(max=0)
    is_short = allowed @ positive * (1 + error) + forced @ negative * (1 - error) < least
    is_over = forced @ positive * (1 - error) + allowed @ negative * (1 + error) > most
    lone = forced[(np.bincount(positions, groups.counts) == 1) & (types < problem.k)]
    return bool(is_short.any() or is_over.any() or lone[:, rules.apart].all(axis=2).any())
