"""Distinct prototypes for the units of a median map: exact choices, and Rossi's heuristics.

It is a rectangular linear assignment problem, with few rows (units) and many columns (candidates).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from certiclust.core.arrays import Bools, Floats, Ints
from certiclust.core.errors import InputError
from certiclust.core.jit import lean_kernel
from certiclust.core.validation import check_choice
from certiclust.dsom.arrays import Reals

_CHUNK = 64  # Most runs of this many costs hold no new minimum, which one vector comparison shows.


class _PartialAssignment(NamedTuple):
    """Only candidates in use have a price, so the search runs over *slots*: one for each candidate in use."""

    taken: Bools
    settled: Bools
    fallback: Ints
    """The cheapest free candidate of each unit, unless it has been taken since."""
    held: Reals
    """The cost of each slot's candidate for each unit."""
    candidate: Ints
    holder: Ints
    slot_of: Ints
    reached_from: Ints
    unit_price: Floats
    slot_price: Floats
    open_price: Floats
    """The slot's price until the search settles it, and then minus infinity, so that no path enters it again."""
    frontier: Floats
    distance: Floats
    """Of the settled slots. That of the others is in `frontier`."""


def assign_exactly(costs: Reals) -> Ints:
    """Solve Rossi's problem (4) exactly: add the units one by one, each along a shortest augmenting path.

    The prices stay feasible for the dual and tight on the matching, which proves it optimal. A free candidate has
    price 0, so among all free candidates a path can only end in the cheapest of the unit that it leaves last.
    """
    n_units, n_candidates = costs.shape
    taken, settled = np.zeros(n_candidates, np.bool_), np.zeros(n_units, np.bool_)
    held = np.empty((n_units, n_units), costs.dtype)
    links, lengths = np.zeros((4, n_units), np.int64), np.zeros((5, n_units))
    state = _PartialAssignment._make([taken, settled, costs.argmin(axis=1), held, *links, *lengths])
    _add_units(costs, state)
    chosen: Ints = state.candidate[state.slot_of]
    return chosen


@lean_kernel
def cheapest_free(costs: Reals, taken: Bools) -> int:
    """The first of the cheapest candidates that are not taken."""
    least, best = costs.dtype.type(np.inf), -1
    for first in range(0, len(costs), _CHUNK):
        chunk = costs[first : first + _CHUNK]
        promising = False
        for c in range(len(chunk)):
            promising |= chunk[c] < least
        if promising:
            for c in range(len(chunk)):
                if chunk[c] < least and not taken[first + c]:
                    least, best = chunk[c], first + c
    return best


@lean_kernel
def _add_units(costs: Reals, state: _PartialAssignment) -> None:
    for new in range(len(costs)):
        unit, length = _shortest_path(costs, state, new)
        state.unit_price[new] += length
        for slot in range(new):
            if state.settled[slot]:
                state.unit_price[state.holder[slot]] += length - state.distance[slot]
                state.slot_price[slot] -= length - state.distance[slot]

        # The path's last unit opens a slot, and each one before it moves into the slot that was left.
        state.candidate[new], state.taken[state.fallback[unit]], slot = state.fallback[unit], True, new
        for other in range(len(costs)):
            state.held[other, new] = costs[other, state.candidate[new]]
        while True:
            left = state.slot_of[unit]
            state.holder[slot], state.slot_of[unit] = unit, slot
            if unit == new:
                break
            unit, slot = state.reached_from[left], left


@lean_kernel
def _shortest_path(costs: Reals, state: _PartialAssignment, new: int) -> tuple[int, float]:
    """Dijkstra's method on reduced costs, from the new unit to a free candidate. Returns last unit and length."""
    frontier, settled, open_price = state.frontier[:new], state.settled, state.open_price
    for slot in range(new):
        frontier[slot], settled[slot], open_price[slot] = np.inf, False, state.slot_price[slot]
    unit, so_far, last, length = new, 0.0, new, np.inf
    while True:
        row, offset = costs[unit], so_far - state.unit_price[unit]
        # A fallback that is taken still bounds the next one from below, which mostly saves looking for that.
        if offset + row[state.fallback[unit]] < length:
            if state.taken[state.fallback[unit]]:
                state.fallback[unit] = cheapest_free(row, state.taken)
            if offset + row[state.fallback[unit]] < length:
                last, length = unit, offset + row[state.fallback[unit]]
        _relax(state.held[unit], offset, open_price, unit, frontier, state.reached_from)
        nearest = cheapest_free(frontier, settled)
        if nearest < 0 or frontier[nearest] >= length:
            return last, length
        unit, so_far = state.holder[nearest], frontier[nearest]
        state.distance[nearest], settled[nearest] = so_far, True
        frontier[nearest], open_price[nearest] = np.inf, -np.inf


@lean_kernel
def _relax(costs: Reals, offset: float, prices: Floats, unit: int, frontier: Floats, reached_from: Ints) -> None:
    for slot in range(len(frontier)):
        through, known, source = offset + costs[slot] - prices[slot], frontier[slot], reached_from[slot]
        frontier[slot], reached_from[slot] = min(through, known), unit if through < known else source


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
    sums = np.r_[0.0, costs[order, best[order]].cumsum(dtype=np.float64)]
    lists, ranks = np.empty((len(order), len(order)), np.int64), np.empty(len(order), np.int64)
    _backtrack(costs, order, budget - 1, taken, sums, lists, ranks, best.copy(), best)
    return best


@lean_kernel
def _resolve_in_order(costs: Reals, order: Ints, taken: Bools, chosen: Ints) -> None:
    for unit in order:
        if taken[chosen[unit]]:
            chosen[unit] = cheapest_free(costs[unit], taken)
        taken[chosen[unit]] = True


@lean_kernel
def _backtrack(
    costs: Reals, order: Ints, budget: int, taken: Bools, sums: Floats, lists: Ints, ranks: Ints, path: Ints, best: Ints
) -> None:
    """Go on from the greedy leaf `path`. A level gets its shortlist when the search first returns to it."""
    depth = len(order)
    level, listed, least = depth - 1, depth, sums[depth]
    while level >= 0 and budget > 0:
        unit, shortlist = order[level], lists[level]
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
        if rank == depth or sums[level] + costs[unit, shortlist[rank]] >= least:
            ranks[level], level, budget = -1, level - 1, budget - 1
            continue
        ranks[level], path[unit], taken[shortlist[rank]] = rank, shortlist[rank], True
        sums[level + 1] = sums[level] + costs[unit, path[unit]]
        if level + 1 < depth:
            level += 1
        else:
            least, budget = sums[depth], budget - 1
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


def assign_by_scipy(costs: Reals) -> Ints:
    """The first of three independent exact choices, which the fast paths are held to. Each loads on demand."""
    from scipy.optimize import linear_sum_assignment

    return np.asarray(linear_sum_assignment(costs)[1], np.int64)


def assign_by_flow(costs: Reals) -> Ints:
    """A minimum-cost flow from the units, through their shortlisted candidates, to one sink."""
    import networkx as nx

    from certiclust.models.formulations.prototypes import shortlists

    regrets = _regrets(costs)
    network = nx.DiGraph()
    network.add_node("sink", demand=len(costs))
    for unit, candidates in enumerate(shortlists(regrets).tolist()):
        network.add_node(("unit", unit), demand=-1)
        for candidate in candidates:
            # The network simplex is only sure to work on whole numbers. These keep all the digits of a double.
            network.add_edge(("unit", unit), candidate, weight=round(regrets[unit, candidate] * 2**53))
            network.add_edge(candidate, "sink", capacity=1)
    flow = nx.min_cost_flow(network)
    return np.array([max(flow["unit", unit], key=flow["unit", unit].get) for unit in range(len(costs))])


def assign_by_highs(costs: Reals) -> Ints:
    from certiclust.models.formulations.prototypes import prototypes, read_prototypes
    from certiclust.models.solvers.highs import solve_linear

    model = prototypes(_regrets(costs))
    solve_linear(model)
    return read_prototypes(model)


def _regrets(costs: Reals) -> Floats:
    """Costs above each unit's least, scaled so that the shortlists span 0 to 1. The optimum stays where it is."""
    regrets: Floats = costs - costs.min(axis=1, keepdims=True).astype(np.float64)
    span = np.partition(regrets, len(costs) - 1, axis=1)[:, len(costs) - 1].max()
    return regrets / span if span > 0 else regrets


Treatment = Callable[[Reals, np.random.Generator, int | None], Ints]
"""Takes the costs (units × candidates), a source of random orders, and the budget of the branch and bound."""

TREATMENTS: dict[str, Treatment] = {
    "allowed": lambda costs, *_: costs.argmin(axis=1),
    "greedy": lambda costs, *_: assign_greedily(costs, np.arange(len(costs))),
    "random_greedy": lambda costs, rng, _: assign_greedily(costs, rng.permutation(len(costs))),
    "branch_and_bound": lambda costs, rng, budget: branch_and_bound(
        costs, rng.permutation(len(costs)), budget or costs.shape[1]
    ),
    "exact": lambda costs, *_: assign_exactly(costs),
    "scipy": lambda costs, *_: assign_by_scipy(costs),
    "networkx": lambda costs, *_: assign_by_flow(costs),
    "highs": lambda costs, *_: assign_by_highs(costs),
}


def treatment_for(collisions: str | Callable[[Reals], ArrayLike]) -> Treatment:
    """One of `TREATMENTS` by name, or a user's function from the costs to a candidate for each unit."""
    if not callable(collisions):
        return TREATMENTS[check_choice(collisions, "collisions", TREATMENTS)]

    def treat(costs: Reals, *_: object) -> Ints:
        chosen, (n_units, n_candidates) = np.asarray(collisions(costs.copy())), costs.shape
        if (
            chosen.shape != (n_units,)
            or chosen.dtype.kind not in "iu"
            or chosen.min() < 0
            or chosen.max() >= n_candidates
        ):
            raise InputError(
                f"collisions must return a column from 0 to {n_candidates - 1} for each of {n_units} units"
            )
        return chosen.astype(np.int64)

    return treat


def count_collisions(prototypes: Ints) -> int:
    """The number of units whose prototype an earlier unit has too."""
    return len(prototypes) - len(set(prototypes.tolist()))
