"""Wires the parts of a search together, and brings its outcome back to the caller's units."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from certiclust.bnb import tuning
from certiclust.bnb.bounds.spectral import trailing_sum
from certiclust.bnb.geometry.distances import evaluate
from certiclust.bnb.heuristics.local import descend, pass_work, seed_centers
from certiclust.bnb.methods import choose_bound, choose_heuristic
from certiclust.bnb.options import Options
from certiclust.bnb.parallel.workers import WorkerPool
from certiclust.bnb.prepare import Prepared, prepare
from certiclust.bnb.region import Region
from certiclust.bnb.search.driver import Search
from certiclust.bnb.search.frontier import Frontier
from certiclust.bnb.search.history import History
from certiclust.core.arrays import EPSILON, Floats
from certiclust.core.clock import Clock, Stopped
from certiclust.core.clustering import cluster_means, lloyd
from certiclust.core.problem import Problem
from certiclust.core.result import Status

if TYPE_CHECKING:
    import networkx


class Outcome(NamedTuple):
    centers: Floats
    lower_bound: float
    status: Status
    nodes: int = 0
    tree: networkx.DiGraph | None = None
    costs_something: bool = True
    """Whether a cost of 0 could only be an underflow."""


def search(
    prepared: Prepared, k: int, options: Options, clock: Clock, init: Floats | None, history: History, seed: int
) -> Outcome:
    """Run the branch and bound. There must be more distinct points than clusters."""
    if k == 1:
        return _single_cluster(prepared)
    problem = prepared.problem(k)
    # A clustering to return whatever happens next, so it must be quick at any size.
    start = evaluate(problem, _quick_centers(problem, seed) if init is None else prepared.to_working(init))
    floor = trailing_sum(prepared.eigenvalues, k)
    frontier = Frontier(Region.root(problem), floor, len(problem.points), options.keep_tree)
    bound, heuristic = choose_bound(problem, options), choose_heuristic(problem, options)
    run = Search(problem, bound, heuristic, frontier, start, partial(prepared.working_target, gap=options.gap), seed)

    def is_too_rough() -> bool:
        return prepared.is_too_rough(run.incumbent.cost, options.gap)

    def lower_bound() -> float:
        return prepared.original_bound(frontier.lower_bound)

    def report() -> None:
        history.record(frontier.started, run.incumbent.cost * prepared.cost_unit, lower_bound())
        if is_too_rough():
            raise Stopped(Status.STALLED)

    status = Status.STALLED
    if not is_too_rough():
        with WorkerPool(problem, clock, options.n_jobs, options.executor) as workers:
            status = run.run(workers, options.node_limit, report)
    centers = lloyd(
        prepared.distinct, prepared.distinct_weights, prepared.to_original(run.incumbent.centers), clock.check
    ).centers
    if status == Status.STALLED and is_too_rough() and prepared.axes is not None:
        try:
            exact = prepare(prepared.distinct, prepared.distinct_weights, clock, turn=False)
            again = search(exact, k, options, clock, centers, history, seed)
            return again._replace(lower_bound=max(again.lower_bound, lower_bound()))
        except Stopped as stop:
            status = stop.status

    frontier.finish(run.target)
    for _, node in frontier.tree.nodes(data=True) if frontier.tree is not None else ():
        node["bound"] = prepared.original_bound(node["bound"])
    return Outcome(centers, lower_bound(), status, frontier.started, frontier.tree)


def sampled_outcome(points: Floats, weights: Floats, k: int, init: Floats | None, seed: int, status: Status) -> Outcome:
    """The best that can be said at once, for a run that had to end before the data was ready."""
    if init is None:
        rows = np.flatnonzero(weights)
        rows = rows[:: 1 + len(rows) // max(10 * k, 2000)]
        sample = Problem(points[rows], weights[rows], k)
        init = _quick_centers(sample, seed)
        if 100 * pass_work(sample) < 2 * tuning.SLICE:
            init = descend(sample, init, lambda: None)[0].centers
    return Outcome(init, 0.0, status, costs_something=False)


def _single_cluster(prepared: Prepared) -> Outcome:
    """The mean is optimal. Moving to the computed mean m from the true one adds ‖Σ w (x − m)‖² / Σ w to the cost."""
    points, weights, labels = prepared.distinct, prepared.distinct_weights, np.zeros(len(prepared.distinct), np.int64)
    mean = cluster_means(points, weights, labels, points[:1])
    offsets, total = points - mean, weights.sum()
    cost = math.fsum(weights * np.einsum("ij,ij->i", offsets, offsets))
    off = weights / total @ offsets
    shift = math.sqrt(total * (off @ off)) + 2 * EPSILON * len(points) * math.sqrt(cost)
    return Outcome(
        mean,
        max(0.0, cost * (1 - prepared.distortion.stretch - (points.shape[1] + 8) * EPSILON) - shift**2),
        Status.OPTIMAL,
    )


def _quick_centers(problem: Problem, seed: int) -> Floats:
    """k-means++ on as many points as a slice allows or, if those are too few, evenly spaced points."""
    (n, _), k = problem.points.shape, problem.k
    stride = 1 + int(10 * pass_work(problem) / tuning.SLICE)
    if stride > 1 and n // stride < 2 * k:
        return np.array(problem.points[np.arange(k) * n // k])
    sample = problem if stride == 1 else Problem(problem.points[::stride].copy(), problem.weights[::stride].copy(), k)
    return seed_centers(sample, np.random.default_rng(seed))
