"""Distinct prototypes at the least total cost: the exact solution of Rossi's problem (4).

It is a rectangular linear assignment problem, with few rows (units) and many columns (candidates).
"""

from typing import NamedTuple

import numpy as np

from certiclust.core.arrays import Bools, Floats, Ints
from certiclust.core.jit import lean_kernel
from certiclust.dsom.arrays import Reals

_CHUNK = 64  # Most runs of this many costs hold no new minimum, which one vector comparison shows.


class _PartialAssignment(NamedTuple):
    """Only candidates in use have a price, so the search runs over *slots*: one for each candidate in use."""

    taken: Bools
    fallback: Ints
    """The cheapest free candidate of each unit, unless it has been taken since."""
    candidate: Ints
    held: Reals
    """The cost of each slot's candidate for each unit."""
    holder: Ints
    slot_of: Ints
    unit_price: Floats
    slot_price: Floats
    open_price: Floats
    """The slot's price until the search settles it, and then minus infinity, so that no path enters it again."""
    frontier: Floats
    distance: Floats
    """Of the settled slots. That of the others is in `frontier`."""
    reached_from: Ints
    settled: Bools


def assign_exactly(costs: Reals) -> Ints:
    """Add the units one by one, each along a shortest augmenting path.

    The prices stay feasible for the dual and tight on the matching, which proves it optimal. A free candidate has
    price 0, so among all free candidates a path can only end in the cheapest of the unit that it leaves last.
    """
    n_units, n_candidates = costs.shape
    state = _PartialAssignment(
        taken=np.zeros(n_candidates, np.bool_),
        fallback=costs.argmin(axis=1),
        candidate=np.zeros(n_units, np.int64),
        held=np.empty((n_units, n_units), costs.dtype),
        holder=np.zeros(n_units, np.int64),
        slot_of=np.zeros(n_units, np.int64),
        unit_price=np.zeros(n_units),
        slot_price=np.zeros(n_units),
        open_price=np.zeros(n_units),
        frontier=np.zeros(n_units),
        distance=np.zeros(n_units),
        reached_from=np.zeros(n_units, np.int64),
        settled=np.zeros(n_units, np.bool_),
    )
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
        state.distance[nearest], settled[nearest], frontier[nearest], open_price[nearest] = (
            so_far,
            True,
            np.inf,
            -np.inf,
        )


@lean_kernel
def _relax(costs: Reals, offset: float, prices: Floats, unit: int, frontier: Floats, reached_from: Ints) -> None:
    for slot in range(len(frontier)):
        through, known, source = offset + costs[slot] - prices[slot], frontier[slot], reached_from[slot]
        frontier[slot], reached_from[slot] = min(through, known), unit if through < known else source
