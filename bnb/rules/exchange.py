"""Assignment to fixed centres under any rules, by moving and exchanging points.

`repair` puts a fine on each broken rule and raises it until the rule is kept, as in Morris's breakout method.
`improve` makes the same moves under infinite fines, and also lets chains of cannot-links change sides.
"""

from typing import NamedTuple

import numpy as np

from certiclust.core.arrays import Floats, Ints
from certiclust.core.jit import kernel

_PARTNERS = 12  # The points on each side of a border that are tried in pairs.
_FINE_GROWTH = 0.4


class Assignment(NamedTuple):
    labels: Ints
    loads: Floats
    """Shape (clusters, measures), as are the limits and the fines."""
    least: Floats
    most: Floats
    fines: Floats
    amounts: Floats
    starts: Ints
    rivals: Ints
    links: Ints
    """The points that point s cannot link with, and the numbers of those links, are from starts[s] to starts[s + 1]."""
    link_fines: Floats
    k: int


@kernel
def repair(state: Assignment, costs: Floats, rounds: int, ceiling: float) -> bool:
    """Return whether all rules are kept. Fines grow by a factor up to about `ceiling`, and then by a constant."""
    for _ in range(rounds):
        overloaded = linked = False
        for j in range(len(state.loads)):
            for r in range(state.loads.shape[1]):
                if _miss(state, j, r, 0.0) > 0:
                    state.fines[j, r] += min(_FINE_GROWTH * state.fines[j, r], ceiling)
                    overloaded = True
        for s in range(len(state.labels)):
            for position in range(state.starts[s], state.starts[s + 1]):
                if s < state.rivals[position] and state.labels[s] == state.labels[state.rivals[position]] < state.k:
                    link, linked = state.links[position], True
                    state.link_fines[link] += min(_FINE_GROWTH * state.link_fines[link], ceiling)
        if not (overloaded or linked):
            return True
        if not _move_points(state, costs, 0.0) and overloaded:
            _swap_points(state, costs, costs, 0.0)
    return False


@kernel
def improve(state: Assignment, costs: Floats, priced: Floats, least_gain: float) -> None:
    """Lower the cost of an assignment that keeps the rules. `priced` costs say which points lie near a border."""
    state.fines[:], state.link_fines[:] = np.inf, np.inf
    for _ in range(20):
        changes = _move_points(state, costs, least_gain) + _flip_chains(state, costs, least_gain)
        if not changes + (_swap_points(state, costs, priced, least_gain) if state.loads.size else 0):
            break


@kernel
def _miss(state: Assignment, j: int, r: int, change: float) -> float:
    load = state.loads[j, r] + change
    return float(max(load - state.most[j, r], state.least[j, r] - load, 0.0))


@kernel
def _fine(state: Assignment, j: int, r: int, change: float) -> float:
    """What a change of one load adds to the fines."""
    more = _miss(state, j, r, change) - _miss(state, j, r, 0.0)
    return float(more * state.fines[j, r]) if more != 0 else 0.0


@kernel
def _move(state: Assignment, s: int, goal: int) -> None:
    for r in range(len(state.amounts)):
        state.loads[state.labels[s], r] -= state.amounts[r, s]
        state.loads[goal, r] += state.amounts[r, s]
    state.labels[s] = goal


@kernel
def _move_points(state: Assignment, costs: Floats, least_gain: float) -> int:
    offers, changes = np.empty(len(costs)), 0
    for s in range(len(state.labels)):
        own, leaving = state.labels[s], 0.0
        for j in range(len(costs)):
            offers[j] = costs[j, s]
        for position in range(state.starts[s], state.starts[s + 1]):
            if state.labels[state.rivals[position]] < state.k:
                offers[state.labels[state.rivals[position]]] += state.link_fines[state.links[position]]
        for r in range(len(state.amounts)):
            leaving += _fine(state, own, r, -state.amounts[r, s])
        goal, best = own, offers[own] - leaving - least_gain
        for j in range(len(costs)):
            for r in range(len(state.amounts)):
                offers[j] += _fine(state, j, r, state.amounts[r, s])
            if j != own and offers[j] < best:
                goal, best = j, offers[j]
        changes += goal != own
        if goal != own:
            _move(state, s, goal)
    return changes


@kernel
def _is_welcome(state: Assignment, s: int, j: int, partner: int) -> bool:
    """Whether no rival of point s is in cluster j, once its partner has left."""
    for position in range(state.starts[s], state.starts[s + 1]):
        if state.labels[state.rivals[position]] == j < state.k and state.rivals[position] != partner:
            return False
    return True


@kernel
def _borders(labels: Ints, priced: Floats) -> Ints:
    """For each two clusters, the points of the first that lose least by joining the second. -1 fills the rest."""
    shape = (len(priced), len(priced), _PARTNERS)
    names, losses = np.full(shape, -1), np.full(shape, np.inf)
    for s in range(len(labels)):
        own = labels[s]
        for other in range(len(priced)):
            loss, rank = priced[other, s] - priced[own, s], _PARTNERS - 1
            if other != own and loss < losses[own, other, rank]:
                while rank and loss < losses[own, other, rank - 1]:
                    losses[own, other, rank] = losses[own, other, rank - 1]
                    names[own, other, rank], rank = names[own, other, rank - 1], rank - 1
                losses[own, other, rank], names[own, other, rank] = loss, s
    return names


@kernel
def _swap_points(state: Assignment, costs: Floats, priced: Floats, least_gain: float) -> int:
    """Make the best exchange of two points across each border."""
    borders, changes = _borders(state.labels, priced), 0
    for a in range(len(costs)):
        for b in range(a):
            best, first, second, relief = -least_gain, -1, -1, 0.0
            for r in range(len(state.amounts)):
                for j in a, b:
                    relief += _miss(state, j, r, 0.0) * state.fines[j, r] if _miss(state, j, r, 0.0) > 0 else 0.0
            for s in borders[a, b]:
                for t in borders[b, a]:
                    if s < 0 or t < 0 or state.labels[s] != a or state.labels[t] != b:
                        continue
                    change = costs[b, s] - costs[a, s] + costs[a, t] - costs[b, t]
                    if change - relief < best:
                        for r in range(len(state.amounts)):
                            moved = state.amounts[r, s] - state.amounts[r, t]
                            change += _fine(state, a, r, -moved) + _fine(state, b, r, moved)
                        if change < best and _is_welcome(state, s, b, t) and _is_welcome(state, t, a, s):
                            best, first, second = change, s, t
            if first >= 0:
                _move(state, first, b)
                _move(state, second, a)
                changes += 1
    return changes


@kernel
def _flip_chains(state: Assignment, costs: Floats, least_gain: float) -> int:
    """Kempe chains: a point takes with it, in the other direction, the rivals that it would meet, and so on."""
    labels, changes, mark = state.labels, 0, 0
    chain, marks, moved = np.empty(len(labels), np.int64), np.zeros(len(labels), np.int64), np.empty(len(state.amounts))
    for first in range(len(labels)):
        for b in range(state.k if state.starts[first] < state.starts[first + 1] and labels[first] < state.k else 0):
            a = labels[first]
            if costs[b, first] >= costs[a, first]:
                continue
            mark += 1
            chain[0], marks[first], length, done, change, moved[:] = first, mark, 1, 0, 0.0, 0.0
            while done < length:
                s, done = chain[done], done + 1
                goal = a + b - labels[s]
                change += costs[goal, s] - costs[labels[s], s]
                for r in range(len(moved)):
                    moved[r] += state.amounts[r, s] if goal == b else -state.amounts[r, s]
                for rival in state.rivals[state.starts[s] : state.starts[s + 1]]:
                    if labels[rival] == goal and marks[rival] != mark:
                        chain[length], marks[rival], length = rival, mark, length + 1
            for r in range(len(moved)):
                change += _fine(state, a, r, -moved[r]) + _fine(state, b, r, moved[r])
            if change < -least_gain:
                changes += 1
                for s in chain[:length]:
                    _move(state, s, a + b - labels[s])
    return changes
