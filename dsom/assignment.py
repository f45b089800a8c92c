"""The exact solution of problem (4): distinct prototypes at the least total cost.

It is a rectangular linear assignment problem, with few rows (units) and many columns (candidates).
"""

from typing import NamedTuple

import numpy as np

from certiclust.core.arrays import Bools, Floats, Ints
from certiclust.core.jit import lean_kernel
from certiclust.dsom.arrays import Reals

_CHUNK = 64  # Most runs of this many costs hold no new minimum, which one vector comparison shows.


class _Matching(NamedTuple):
    """Only candidates in use have a price, so the search runs over *slots*: one for each candidate in use."""

    taken: Bools
    fallback: Ints
    """The cheapest free candidate of each unit, unless it has been taken since."""
    candidate: Ints
    holder: Ints
    slot_of: Ints
    unit_price: Floats
    slot_price: Floats
    distance: Floats
    reached_from: Ints
    settled: Bools


def assign_exactly(costs: Reals) -> Ints:
    """Add the units one by one, each along a shortest augmenting path.

    The prices stay feasible for the dual and tight on the matching, which proves it optimal. A free candidate has
    price 0, so among all free candidates a path can only end in the cheapest of the unit that it leaves last.
    """
    n_units, n_candidates = costs.shape
    candidate, holder, slot_of, reached_from = np.zeros((4, n_units), np.int64)
    unit_price, slot_price, distance = np.zeros((3, n_units))
    taken, settled, fallback = np.zeros(n_candidates, np.bool_), np.zeros(n_units, np.bool_), costs.argmin(axis=1)
    state = _Matching(
        taken, fallback, candidate, holder, slot_of, unit_price, slot_price, distance, reached_from, settled
    )
    _add_units(costs, state)
    chosen: Ints = candidate[slot_of]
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
def _add_units(costs: Reals, state: _Matching) -> None:
    for new in range(len(costs)):
        unit, length = _shortest_path(costs, state, new)
        state.unit_price[new] += length
        for slot in range(new):
            if state.settled[slot]:
                state.unit_price[state.holder[slot]] += length - state.distance[slot]
                state.slot_price[slot] -= length - state.distance[slot]

        # The path's last unit opens a slot, and each one before it moves into the slot that was left.
        state.candidate[new], state.taken[state.fallback[unit]], slot = state.fallback[unit], True, new
        while True:
            left = state.slot_of[unit]
            state.holder[slot], state.slot_of[unit] = unit, slot
            if unit == new:
                break
            unit, slot = state.reached_from[left], left


@lean_kernel
def _shortest_path(costs: Reals, state: _Matching, new: int) -> tuple[int, float]:
    """Dijkstra's method on reduced costs, from the new unit to a free candidate. Returns last unit and length."""
    distance, settled, candidate, slot_price = state.distance, state.settled, state.candidate, state.slot_price
    for slot in range(new):
        distance[slot], settled[slot] = np.inf, False
    unit, so_far, last, length = new, 0.0, new, np.inf
    while True:
        row, offset = costs[unit], so_far - state.unit_price[unit]
        # A fallback that is taken still bounds the next one from below, which mostly saves looking for that.
        if offset + row[state.fallback[unit]] < length:
            if state.taken[state.fallback[unit]]:
                state.fallback[unit] = cheapest_free(row, state.taken)
            if offset + row[state.fallback[unit]] < length:
                last, length = unit, offset + row[state.fallback[unit]]
        nearest, so_far = -1, length
        for slot in range(new):
            if not settled[slot]:
                through = offset + row[np.uint64(candidate[slot])] - slot_price[slot]
                if through < distance[slot]:
                    distance[slot], state.reached_from[slot] = through, unit
                if distance[slot] < so_far:
                    nearest, so_far = slot, distance[slot]
        if nearest < 0:
            return last, length
        settled[nearest], unit = True, state.holder[nearest]
