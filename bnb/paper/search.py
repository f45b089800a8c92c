"""The group subproblem, solved exactly by a compiled search over assignments.

    Q(M, λ) = min over μ in M of  Σ_s w_s min_c ‖x_s − μ_c‖² + Σ_c λ_c·(μ_c − anchor_c)

Once points are assigned, each centre has a closed form: its cluster's mean, moved by −λ_c / (2·weight) and clipped to
its box. The search assigns points in order. The cost of those assigned, plus the least that the rest could cost with
centres of their own in M, is below every completion. Those *tails* come from the same search, run on ever longer
tails of the group with λ = 0, as in Brusco, "A repetitive branch-and-bound procedure for minimum within-cluster sums
of squares partitioning".
"""

from typing import NamedTuple

import numpy as np

from certiclust.bnb.paper import tuning
from certiclust.bnb.paper.subproblems import Solutions, Subproblems
from certiclust.core.arrays import Floats, Ints
from certiclust.core.jit import inline, lean_kernel
from certiclust.core.problem import Problem


class _Path(NamedTuple):
    """The search's stack. Row t describes the cluster that point t joined, and the last k rows the empty clusters."""

    weight: Floats
    mean: Floats
    center: Floats
    excess: Floats
    """What the cluster pays beyond its scatter, for its multiplier and for a centre away from its mean."""
    latest: Ints
    """Shape (k,): the row that describes each cluster now."""
    earlier: Ints
    """The row that described the cluster before point t joined it."""
    label: Ints
    cost: Floats
    """The cost before point t is assigned."""


def search_groups(problem: Problem, subproblems: Subproblems) -> Solutions:
    """Bound Q for the first groups: as many as fit into one call, and at least one."""
    members, boxes, anchor, multipliers, known_tails = subproblems
    (count, size), (k, _, d) = members.shape, boxes.shape
    (weight, excess, cost), (mean, center) = np.zeros((3, size + k)), np.zeros((2, size + k, d))
    earlier, label = np.zeros((2, size + k), np.int64)
    path = _Path(weight, mean, center, excess, np.zeros(k, np.int64), earlier, label, cost)
    points, weights = problem.points[members], problem.weights[members]
    values, centers = np.empty(count), np.repeat(anchor[None], count, axis=0)
    tails = np.zeros((count, size + 1)) if known_tails is None else known_tails
    seconds = tuning.visit_seconds(d)
    done, visits = _search_each(
        points, weights, (members >= 0).sum(axis=1), boxes, anchor, multipliers, tails, known_tails is None,
        values, centers, path, int(tuning.GROUP_SECONDS / seconds), int(tuning.BATCH_SECONDS / seconds),
    )  # fmt: skip
    return Solutions(values[:done], centers[:done], tails[:done], visits * seconds)


@lean_kernel
def _search_each(
    points: Floats, weights: Floats, sizes: Ints, boxes: Floats, anchor: Floats, multipliers: Floats, tails: Floats,
    fill_tails: bool, values: Floats, centers: Floats, path: _Path, group_budget: int, batch_budget: int,
) -> tuple[int, int]:  # fmt: skip
    """Write each group's value and centres until the batch's budget is spent. Return the groups done and the visits."""
    visits = 0
    for g in range(len(points)):
        x, w, tail = points[g, : sizes[g]], weights[g, : sizes[g]], tails[g]
        if fill_tails:
            visits += _fill_tails(x, w, boxes, anchor, multipliers[g], tail, centers[g], path, group_budget)
            values[g] = tail[0]
        else:
            at_anchor = 0.0
            for s in range(len(x)):
                at_anchor += w[s] * _nearest_distance(x[s], anchor)
            value, used = _search(x, w, boxes, anchor, multipliers[g], tail, at_anchor, centers[g], path, group_budget)
            values[g] = value
            visits += used
        visits += len(x) * len(boxes)
        if visits >= batch_budget:
            return g + 1, visits
    return len(points), visits


@inline
def _fill_tails(
    x: Floats, w: Floats, boxes: Floats, anchor: Floats, zeros: Floats, tails: Floats, centers: Floats, path: _Path,
    budget: int,
) -> int:  # fmt: skip
    """Set `tails[t]` to a bound on the cost of `x[t:]`, and return the visits.

    The bound is exact unless a search runs out of work. Then the group is cut there, and the points before the cut
    get centres of their own, which relaxes it further.
    """
    visits, end = 0, len(x)
    for t in range(len(x) - 1, -1, -1):
        while True:
            # The centres of the last search serve one more point, which gives the cost to beat.
            to_beat = tails[t + 1] + w[t] * _nearest_distance(x[t], centers)
            allowed = max((budget - visits) // 2, len(boxes) + 1)  # Enough for a single point.
            value, used = _search(x[t:end], w[t:end], boxes, anchor, zeros, tails[t:], to_beat, centers, path, allowed)
            visits += used
            if used < allowed:
                break
            end = t + 1
        tails[t] = value
    return visits


@lean_kernel
def _search(
    x: Floats, w: Floats, boxes: Floats, anchor: Floats, multipliers: Floats, tails: Floats, best: float,
    centers: Floats, path: _Path, budget: int,
) -> tuple[float, int]:  # fmt: skip
    """Return the lesser of `best` and Q + `tails[len(x)]`, and the visits. Better centres replace `centers`.

    If the budget runs out, the value is that of the search's root, which is below all of its leaves.
    """
    weight, mean, center, excess, latest, earlier, label, cost = path
    k, d = anchor.shape
    start = _empty_clusters(boxes, anchor, multipliers, path)
    cost[0], label[0] = start, -1
    t = visits = 0
    while t >= 0:
        label[t] += 1
        c = label[t]
        if c == k:
            t -= 1
            if t >= 0:
                latest[label[t]] = earlier[t]
            continue
        old = latest[c]
        if c > 0 and weight[old] == 0 and weight[latest[c - 1]] == 0 and _are_twins(boxes, multipliers, c):
            continue
        visits += 1
        if visits >= budget:
            return start + tails[0], visits

        total = weight[old] + w[t]
        share, reach = w[t] / total, 0.5 / total
        scatter = extra = 0.0
        for i in range(d):
            difference = x[t, i] - mean[old, i]
            middle = mean[old, i] + share * difference
            place = min(max(middle - reach * multipliers[c, i], boxes[c, 0, i]), boxes[c, 1, i])
            scatter += difference * difference
            extra += total * (place - middle) ** 2 + multipliers[c, i] * (place - anchor[c, i])
            mean[t, i], center[t, i] = middle, place
        assigned = cost[t] + share * weight[old] * scatter + (extra - excess[old])
        if assigned + tails[t + 1] >= best:
            continue

        weight[t], excess[t] = total, extra
        if t + 1 < len(x):
            earlier[t], latest[c] = old, t
            t += 1
            cost[t], label[t] = assigned, -1
        else:
            best = assigned + tails[t + 1]
            for other in range(k):
                for i in range(d):
                    centers[other, i] = center[t if other == c else latest[other], i]
    return best, visits


@inline
def _empty_clusters(boxes: Floats, anchor: Floats, multipliers: Floats, path: _Path) -> float:
    """Start the path with every centre where its multiplier alone would put it, and return the cost of that."""
    cost = 0.0
    for c in range(len(boxes)):
        row = path.latest[c] = len(path.weight) - len(boxes) + c
        excess = 0.0
        for i in range(anchor.shape[1]):
            slope = multipliers[c, i]
            path.center[row, i] = anchor[c, i] if slope == 0 else boxes[c, int(slope < 0), i]
            excess += slope * (path.center[row, i] - anchor[c, i])
        path.excess[row] = excess
        cost += excess
    return cost


@inline
def _are_twins(boxes: Floats, multipliers: Floats, c: int) -> bool:
    """Whether centres c − 1 and c can trade places at no cost."""
    for i in range(multipliers.shape[1]):
        same_side = boxes[c, 0, i] == boxes[c - 1, 0, i] and boxes[c, 1, i] == boxes[c - 1, 1, i]
        if not same_side or multipliers[c, i] != multipliers[c - 1, i]:
            return False
    return True


@inline
def _nearest_distance(point: Floats, centers: Floats) -> float:
    least = np.inf
    for c in range(len(centers)):
        distance = 0.0
        for i in range(len(point)):
            distance += (point[i] - centers[c, i]) ** 2
        least = min(least, distance)
    return least
