"""Assignment to fixed centres under limits on the loads, by a price for each cluster.

A point joins the cluster where its cost plus price times amount is least. A price is positive only where the load
is at its upper limit, and negative only at the lower. Prices change little from one set of centres to the next.
"""

from typing import NamedTuple

import numpy as np

from certiclust.bnb.rules.proof.line_search import wanted_load
from certiclust.core.arrays import Bools, Floats, Ints
from certiclust.core.jit import kernel
from certiclust.core.problem import WorkingRules


class Limits(NamedTuple):
    """One measure for each cluster: the first that limits it. Only exchanges mend the others."""

    amounts: Floats
    measures: Ints
    least: Floats
    most: Floats

    @staticmethod
    def of(rules: WorkingRules) -> "Limits":
        clusters, n = len(rules.types), len(rules.inner)
        if not len(rules.amounts):
            none = np.full(clusters, np.inf)
            return Limits(np.ones((1, n)), np.zeros(clusters, np.int64), -none, none)
        measures = (np.isfinite(rules.least) | np.isfinite(rules.most)).argmax(axis=1)
        chosen = np.arange(clusters), measures
        return Limits(rules.amounts, measures, rules.least[chosen], rules.most[chosen])


@kernel
def fill_costs(columns: Floats, weights: Floats, inner: Floats, centers: Floats, costs: Floats) -> None:
    """`columns` holds the points, transposed. `costs` has a row for each cluster; the outliers' is left alone."""
    for j in range(len(centers)):
        row = costs[j]
        row[:] = 0.0
        for i in range(len(columns)):
            column, center = columns[i], centers[j, i]
            for s in range(len(row)):
                row[s] += (column[s] - center) ** 2
        for s in range(len(row)):
            row[s] = weights[s] * row[s] + inner[s]


@kernel
def label_cheapest(costs: Floats, limits: Limits, prices: Floats, labels: Ints, paid: Floats) -> None:
    """`paid` gets what each point pays, price included."""
    paid[:] = np.inf
    for j in range(len(costs)):
        row, amounts, price = costs[j], limits.amounts[limits.measures[j]], prices[j]
        for s in range(len(labels)):
            offer = row[s] + price * amounts[s]
            labels[s] = j if offer < paid[s] else labels[s]
            paid[s] = min(offer, paid[s])


@kernel
def adjust_prices(costs: Floats, limits: Limits, prices: Floats, labels: Ints) -> float:
    """Move each price in turn until its load fits. Return the total amount that had to move."""
    n, moved = len(labels), 0.0
    keys, sizes, movers, goals = np.empty(n), np.empty(n), np.empty(n, np.int64), np.empty(n, np.int64)
    for j in range(len(costs)):
        amounts, load, count = limits.amounts[limits.measures[j]], 0.0, 0
        for s in range(n):
            load += amounts[s] * (labels[s] == j)
        excess = load - wanted_load(load, prices[j], limits.least[j], limits.most[j])
        if excess == 0:
            continue
        for s in range(n):
            leaves = labels[s] == j
            if amounts[s] != 0 and leaves == ((excess > 0) == (amounts[s] > 0)):
                own, offer, goals[s] = labels[s], np.inf, j
                for other in range(len(costs)) if leaves else range(j, j + 1):
                    if other != own and _offer(costs, limits, prices, other, s) < offer:
                        offer, goals[s] = _offer(costs, limits, prices, other, s), other
                keys[count] = (offer - _offer(costs, limits, prices, own, s)) / abs(amounts[s])
                sizes[count], movers[count] = abs(amounts[s]), s
                count += offer < np.inf
        taken, step = _select(keys[:count], sizes[:count], movers[:count], abs(excess))
        if prices[j] * excess < 0:  # At a price of 0 the other limit takes over.
            step = min(step, abs(prices[j]))
        for position in range(taken):
            if keys[position] <= step:
                labels[movers[position]] = goals[movers[position]]
                moved += sizes[position]
        prices[j] += step if excess > 0 else -step
    return moved


@kernel
def _offer(costs: Floats, limits: Limits, prices: Floats, j: int, s: int) -> float:
    return float(costs[j, s] + prices[j] * limits.amounts[limits.measures[j], s])


@kernel
def _select(keys: Floats, sizes: Floats, names: Ints, wanted: float) -> tuple[int, float]:
    """Bring the least keys to the front. Return how many come closest to the wanted size, and the key at the edge."""
    low, high = 0, len(keys)
    while high - low > 1:
        pivot, left, right, size = keys[(low + high - 1) // 2], low - 1, high, 0.0
        while True:
            left, right = left + 1, right - 1
            while keys[left] < pivot:
                left += 1
            while keys[right] > pivot:
                right -= 1
            if left >= right:
                break
            keys[left], keys[right] = keys[right], keys[left]
            sizes[left], sizes[right] = sizes[right], sizes[left]
            names[left], names[right] = names[right], names[left]
        for position in range(low, right + 1):
            size += sizes[position]
        if size >= wanted:
            high = right + 1
        else:
            low, wanted = right + 1, wanted - size
    return (0, 0.0) if high == 0 else (low + (2 * wanted > sizes[low]), max(keys[low], 0.0))


@kernel
def balance(costs: Floats, limits: Limits, prices: Floats, labels: Ints, most_paths: int) -> bool:
    """Successive shortest paths among the clusters, for amounts of 1. True once the assignment is optimal.

    Each cluster passes its wanted load on to one more node, the sink. A path leads from a surplus to a shortage.
    """
    sink = len(costs)
    surplus, flows = np.zeros(sink + 1), np.empty(sink)
    for label in labels:
        surplus[label] += 1
    for j in range(sink):
        flows[j] = wanted_load(surplus[j], prices[j], limits.least[j], limits.most[j])
        surplus[j] -= flows[j]
        surplus[sink] -= surplus[j]
    steps, room = np.empty((sink + 1, sink + 1)), np.zeros((sink + 1, sink + 1))
    stale, levels = np.ones(sink, np.bool_), np.zeros(sink + 1)
    for _ in range(most_paths):
        if not surplus.any():
            break
        _cheapest_moves(costs, labels, stale, steps, room)
        for j in range(sink):
            steps[j, sink], steps[sink, j], levels[j] = 0.0, 0.0, prices[j]
            room[j, sink], room[sink, j] = limits.most[j] - flows[j], flows[j] - max(limits.least[j], 0.0)
        distances, before, end = _shortest_paths(steps, room, levels, surplus)
        if end < 0:
            return False
        for j in range(sink):
            prices[j] += min(distances[sink], distances[end]) - min(distances[j], distances[end])
        amount, start = -surplus[end], end
        while before[start] >= 0:
            amount, start = min(amount, room[before[start], start]), before[start]
        amount = min(amount, surplus[start])
        surplus[start], surplus[end] = surplus[start] - amount, surplus[end] + amount
        while end != start:
            source = before[end]
            if source == sink or end == sink:
                flows[min(source, end)] += amount if end == sink else -amount
            else:
                _move_tied(costs, labels, source, end, steps[source, end], amount)
                stale[source] = stale[end] = True
            end = source
    for j in range(sink):  # Rounding must not give a price the sign that its load forbids.
        prices[j] *= flows[j] == (limits.most[j] if prices[j] > 0 else limits.least[j])
    return not surplus.any()


@kernel
def _cheapest_moves(costs: Floats, labels: Ints, stale: Bools, steps: Floats, room: Floats) -> None:
    """For each stale cluster and each other: the least cost of moving a point, and how many points have it."""
    for j in range(len(costs)):
        if stale[j]:
            steps[j], room[j] = np.inf, 0.0
    for s in range(len(labels)):
        own = labels[s]
        for other in range(len(costs) if stale[own] else 0):
            step = costs[other, s] - costs[own, s]
            if step <= steps[own, other]:
                steps[own, other], room[own, other] = step, 1 + room[own, other] * (step == steps[own, other])
    stale[:] = False


@kernel
def _shortest_paths(steps: Floats, room: Floats, levels: Floats, surplus: Floats) -> tuple[Floats, Ints, int]:
    """Dijkstra's method from all surpluses to the nearest shortage, which is -1 if none can be reached."""
    count = len(surplus)
    distances, before, done = np.empty(count), np.full(count, -1), np.zeros(count, np.bool_)
    for node in range(count):
        distances[node] = 0.0 if surplus[node] > 0 else np.inf
    while True:
        nearest, least = -1, np.inf
        for node in range(count):
            if not done[node] and distances[node] < least:
                nearest, least = node, distances[node]
        if nearest < 0 or surplus[nearest] < 0:
            return distances, before, nearest
        done[nearest] = True
        for node in range(count):
            through = least + max(steps[nearest, node] + levels[node] - levels[nearest], 0.0)
            if room[nearest, node] > 0 and not done[node] and through < distances[node]:
                distances[node], before[node] = through, nearest


@kernel
def _move_tied(costs: Floats, labels: Ints, source: int, goal: int, step: float, amount: float) -> None:
    for s in range(len(labels)):
        if labels[s] == source and costs[goal, s] - costs[source, s] <= step:
            labels[s], amount = goal, amount - 1
            if amount == 0:
                break
