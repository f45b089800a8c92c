"""Rossi's heuristics for distinct prototypes: greedy choice, and the truncated branch and bound that starts from it."""

import numpy as np

from certiclust.core.arrays import Bools, Floats, Ints
from certiclust.core.jit import lean_kernel
from certiclust.dsom.arrays import Reals
from certiclust.dsom.collisions.exact import cheapest_free


def assign_greedily(costs: Reals, order: Ints) -> Ints:
    """Let each unit in turn take the cheapest candidate that is left."""
    chosen = costs.argmin(axis=1)
    _resolve_in_order(costs, order, np.zeros(costs.shape[1], np.bool_), chosen)
    return chosen


def branch_and_bound(costs: Reals, order: Ints, budget: int) -> Ints:
    """Section 3.3: depth first over each unit's M best candidates, for `budget` branches, the first of them greedy.

    A branch is cut when its partial sum reaches the best total, which is valid because no cost is negative. With a
    budget that does not run out the answer is optimal: M - 1 other units cannot take all M of a unit's candidates.
    """
    best = assign_greedily(costs, order)
    taken = np.zeros(costs.shape[1], np.bool_)
    taken[best] = True
    spent = np.r_[0.0, costs[order, best[order]].cumsum(dtype=np.float64)]
    shortlists, ranks = np.empty((len(order), len(order)), np.int64), np.empty(len(order), np.int64)
    _backtrack(costs, order, budget - 1, taken, spent, shortlists, ranks, best.copy(), best)
    return best


@lean_kernel
def _resolve_in_order(costs: Reals, order: Ints, taken: Bools, chosen: Ints) -> None:
    for unit in order:
        if taken[chosen[unit]]:
            chosen[unit] = cheapest_free(costs[unit], taken)
        taken[chosen[unit]] = True


@lean_kernel
def _backtrack(
    costs: Reals,
    order: Ints,
    budget: int,
    taken: Bools,
    spent: Floats,
    shortlists: Ints,
    ranks: Ints,
    path: Ints,
    best: Ints,
) -> None:
    """Go on from the greedy leaf `path`. A level gets its shortlist when the search first returns to it."""
    depth = len(order)
    level, listed, least = depth - 1, depth, spent[depth]
    while level >= 0 and budget > 0:
        unit, shortlist = order[level], shortlists[level]
        if level < listed:
            _list_cheapest(costs[unit], shortlist)
            listed, ranks[level] = level, 0
            while shortlist[ranks[level]] != path[unit]:
                ranks[level] += 1
        if ranks[level] >= 0:
            taken[path[unit]] = False
        rank = ranks[level] + 1
        while rank < depth and taken[shortlist[rank]]:
            rank += 1
        if rank == depth or spent[level] + costs[unit, shortlist[rank]] >= least:
            ranks[level], level, budget = -1, level - 1, budget - 1
            continue
        ranks[level], path[unit], taken[shortlist[rank]] = rank, shortlist[rank], True
        spent[level + 1] = spent[level] + costs[unit, path[unit]]
        if level + 1 < depth:
            level += 1
        else:
            least, budget = spent[depth], budget - 1
            for other in range(depth):
                best[other] = path[other]


@lean_kernel
def _list_cheapest(costs: Reals, shortlist: Ints) -> None:
    """Fill the shortlist with the cheapest candidates in rising order, equal ones by their number."""
    for candidate in range(len(costs)):
        place = min(candidate, len(shortlist))
        while place > 0 and costs[candidate] < costs[shortlist[place - 1]]:
            if place < len(shortlist):
                shortlist[place] = shortlist[place - 1]
            place -= 1
        if place < len(shortlist):
            shortlist[place] = candidate
