"""The search for good multipliers: a smoothed dual over a few sites for each centre. Nothing here bears on validity."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import fmin_l_bfgs_b

from certiclust.bnb.linear_rows import tuning
from certiclust.bnb.linear_rows.pricing import Cluster, lowest_place, value_at
from certiclust.bnb.linear_rows.rows import Sides, parts_of
from certiclust.core.arrays import Floats
from certiclust.core.jit import kernel
from certiclust.core.problem import Problem


class Mixture(NamedTuple):
    """The fractional clustering at the top of the smoothed dual, in which a centre is spread over its sites."""

    multipliers: Floats
    cost: float
    """With its violations priced in. Over these sites, the dual can hardly rise above it."""
    held_back: float
    """What another step like the last would gain, if it was the limit on steps that ended it."""
    masses: Floats
    """Shape (k, sites)."""
    columns: Floats
    """Its value of v."""
    visits: int


def climb(problem: Problem, sides: Sides, start: Floats, sites: Floats, width: float, stride: float) -> Mixture:
    """Maximise the dual, with its kinks rounded over `width`, less a term that keeps the steps near `stride`.

    `sites` has shape (k, sites, d). Without that term, rows that these sites cannot meet would leave no maximum.
    """
    (n, d), (k, count, _), matrix = problem.points.shape, sites.shape, sides.matrix
    costs = problem.weights * np.square(sites[:, :, None] - problem.points).sum(axis=3)
    sizes, columns, by_column = np.ones(matrix.shape[1]), np.empty(matrix.shape[1]), matrix.T.tocsr()
    _, spread, spans = parts_of(sizes, k, n, d)
    spread[:], spans[:] = tuning.SITE_SPREAD * np.sqrt(k * width / problem.weights.sum()), np.ptp(sides.others, axis=0)
    # In these units each row has length 1, and the curvature is about 1.
    units = np.sqrt(width / np.maximum(matrix.power(2) @ sizes**2, 1e-12))
    temperature, stiffness = tuning.SITE_TEMPERATURE * width, width / stride
    masses, (shares, centers, others) = np.empty((k, count)), parts_of(columns, k, n, d)

    def evaluate(y: Floats) -> tuple[float, float]:
        """The smoothed dual, and the cost of its mixture, which is left in `columns`."""
        prices, pulls, rest = parts_of(by_column @ y, k, n, d)
        value = cost = float(y @ sides.limits)
        for c in range(k):
            outputs = masses[c], shares[c], centers[c]
            terms = _mix_sites(costs[c], sites[c], prices[c], pulls[c], width, temperature, *outputs)
            value, cost = value + terms[0], cost + terms[1]
        if len(rest):
            share = (0.5 + rest * spans / width).clip(0, 1)
            others[:] = sides.others[0] + share * spans
            value, cost = value - float(rest @ others + width / 2 * share @ (1 - share)), cost - float(rest @ others)
        return value, cost

    def negated(step: Floats) -> tuple[float, Floats]:
        value = evaluate(start + units * step)[0]
        return stiffness / 2 * float(step @ step) - value, stiffness * step - units * (sides.limits - matrix @ columns)

    least = ((sides.least_multipliers - start) / units).tolist()
    limits = {"maxfun": tuning.EVALUATIONS, "factr": 10.0, "pgtol": tuning.LEAST_SLOPE * width**0.5}
    step, _, outcome = fmin_l_bfgs_b(negated, np.zeros(len(start)), bounds=[(at, None) for at in least], **limits)
    y = start + units * step
    return Mixture(y, evaluate(y)[1], stiffness * float(step @ step), masses, columns, outcome["funcalls"] * costs.size)


@kernel
def _mix_sites(
    costs: Floats, sites: Floats, prices: Floats, pull: Floats, width: float, temperature: float,
    masses: Floats, shares: Floats, center: Floats,
) -> tuple[float, float]:  # fmt: skip
    """Return one cluster's smoothed term and the priced cost of its mixture, which goes into the last three."""
    (count, n), d = costs.shape, len(pull)
    members, priced, least, total, cost = np.empty((count, n)), np.empty(count), np.inf, 0.0, 0.0
    for t in range(count):
        term = smoothing = 0.0
        for i in range(d):
            term -= pull[i] * sites[t, i]
        for s in range(n):
            excess = costs[t, s] - prices[s]
            share = members[t, s] = min(max(0.5 - excess * (1 / width), 0.0), 1.0)
            term += share * excess
            smoothing += share * (1 - share)
        priced[t], masses[t] = term, term - width / 2 * smoothing
        least = min(least, masses[t])
    for t in range(count):
        masses[t] = np.exp((least - masses[t]) / temperature)
        total += masses[t]
    shares[:], center[:] = 0.0, 0.0
    for t in range(count):
        mass = masses[t] = masses[t] / total
        cost += mass * priced[t]
        for s in range(n):
            shares[s] += mass * members[t, s]
        for i in range(d):
            center[i] += mass * sites[t, i]
    return least - temperature * np.log(total), cost


def renewed_sites(
    problem: Problem, sides: Sides, y: Floats, boxes: Floats, sites: Floats, starts: Floats, width: float
) -> tuple[Floats, float, float]:
    """The best of the sites and of the local minima that `starts` lead to, best first.

    Also returns the dual over the old sites and over the new ones, which estimate the true dual from above.
    """
    (n, d), (k, count, _) = problem.points.shape, sites.shape
    prices, pulls, rest = parts_of(y @ sides.matrix, k, n, d)
    places = np.hstack([sites, starts]).clip(boxes[:, :1], boxes[:, 1:])
    clusters = [Cluster(problem.points, problem.weights, prices[c], pulls[c]) for c in range(k)]
    values = np.array([_descend(clusters[c], boxes[c], places[c], count, width) for c in range(k)])
    base = float(y @ sides.limits - (rest * sides.others).max(axis=0).sum())
    ranked = np.take_along_axis(places, values.argsort(axis=1)[:, :, None], axis=1)
    is_repeat = np.insert((ranked[:, 1:] == ranked[:, :-1]).all(axis=2), 0, False, axis=1)
    kept = np.take_along_axis(ranked, is_repeat.argsort(axis=1, kind="stable")[:, : tuning.SITES, None], axis=1)
    return kept, base + values[:, :count].min(axis=1).sum(), base + values.min(axis=1).sum()


@kernel
def _descend(cluster: Cluster, box: Floats, places: Floats, still: int, width: float) -> Floats:
    """Move each place after the first `still` to the best centre of its members until it rests. Return the values."""
    (count, d), n = places.shape, len(cluster.points)
    values, excesses = np.full(count, np.inf), np.empty(n)
    for t in range(count):
        place = places[t]
        for steps in range(50):
            value = value_at(cluster, place, excesses)
            has_fallen, values[t] = value < values[t] - width / 100, value
            if t < still or not has_fallen or steps == 49:
                break
            for s in range(n):
                excesses[s] = cluster.weights[s] * min(max(0.5 - excesses[s] * (1 / width), 0.0), 1.0)
            for i in range(d):
                weight, moment = 0.0, cluster.pull[i] / 2
                for s in range(n):
                    weight += excesses[s]
                    moment += excesses[s] * cluster.points[s, i]
                if weight > 0 or moment != 0:
                    place[i] = lowest_place(weight, moment, box[0, i], box[1, i])
    return values
