"""What the k's of a sweep do for each other: starts and costs pass upwards, and bounds downwards."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from certiclust.bnb.heuristics.coarsening import coarsest
from certiclust.bnb.heuristics.local import descend
from certiclust.bnb.prepare import Prepared
from certiclust.core.arrays import Floats
from certiclust.core.breaks import class_breaks
from certiclust.core.clock import Clock, Stopped
from certiclust.core.clustering import extend_centers, from_centers, lloyd
from certiclust.core.result import Progress, Result, Status, is_proved


def warm_starts(prepared: Prepared, ks: list[int], clock: Clock, seed: int) -> dict[int, Floats]:
    """A local optimum for each k in rising order, grown from the one before, for as long as the clock allows.

    The starts come before any search and from none, so that the searches can run in any order.
    """
    starts: dict[int, Floats] = {}
    rng, centers = np.random.default_rng(seed), prepared.geometry.points[:1]
    with suppress(Stopped):
        for k in ks:
            if 1 < k < len(prepared.distinct):
                clock.check()
                summary = coarsest(prepared.problem(k), clock.check)
                centers = extend_centers(summary.points, summary.weights, centers, k, rng)
                centers = descend(summary, centers, clock.check)[0].centers
                starts[k] = prepared.to_original(centers)
    return starts


def reconcile(points: Floats, weights: Floats, results: list[Result], gap: float) -> list[Result]:
    """Make the costs and the bounds of results with rising k fall, as the optima do.

    A further centre never raises the least cost. So the centres for a smaller k, with any others added, are a
    clustering for a larger one, and a lower bound for a larger k holds for each smaller one.
    """
    falling = results[:1]
    for result in results[1:]:
        previous = falling[-1]
        falling.append(
            result if result.objective <= previous.objective else _extended(points, weights, previous, result)
        )
    bounds = np.maximum.accumulate([result.lower_bound for result in reversed(falling)])[::-1]
    return [_with_bound(result, float(bound), gap) for result, bound in zip(falling, bounds, strict=True)]


def _extended(points: Floats, weights: Floats, smaller: Result, result: Result) -> Result:
    """The result, with the smaller one's centres and some more in place of its own."""
    centers = extend_centers(points, weights, smaller.centers, len(result.centers), np.random.default_rng(0))
    centers = lloyd(points, weights, centers, Clock(None if result.status == Status.OPTIMAL else 0).check).centers
    labels, centers, cost = from_centers(points, weights, centers)
    cost = min(cost, smaller.objective)  # Only the order of the sum can make it larger.
    return replace(result, labels=labels, centers=centers, objective=cost, breaks=class_breaks(points, labels))


def _with_bound(result: Result, bound: float, gap: float) -> Result:
    bound = min(bound, result.objective)
    last = result.history[-1]
    if (last.objective, last.lower_bound) != (result.objective, bound):
        final = Progress(result.seconds, result.nodes, result.objective, bound)
        result = replace(result, lower_bound=bound, history=(*result.history, final))
    if is_proved(result.objective, bound, gap) and result.status != Status.INTERRUPTED:
        return replace(result, status=Status.OPTIMAL, advice="")
    return result
