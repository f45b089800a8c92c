"""Wires the parts of a search together, and brings its outcome back to the caller's units."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from certiclust.bnb import tuning
from certiclust.bnb.bounds import spectral
from certiclust.bnb.contract import Evidence
from certiclust.bnb.geometry.distances import evaluate
from certiclust.bnb.heuristics.local import descend, pass_work, seed_centers
from certiclust.bnb.methods import choose_bound, choose_heuristic
from certiclust.bnb.options import Options
from certiclust.bnb.parallel.workers import WorkerPool
from certiclust.bnb.prepare import Prepared, prepare
from certiclust.bnb.region import Region
from certiclust.bnb.search.driver import Search
from certiclust.bnb.search.history import History
from certiclust.bnb.search.state import SearchState
from certiclust.bnb.search.tree import tree_of_search
from certiclust.core.arrays import EPSILON, Floats
from certiclust.core.clock import Clock, Stopped
from certiclust.core.clustering import Clustering, cluster_means, lloyd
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
    bound, heuristic = choose_bound(problem, options), choose_heuristic(problem, options)
    floor = Evidence(0.0)
    if problem.rules in spectral.VALID_FOR:
        floor = Evidence(spectral.trailing_sum(prepared.eigenvalues, k), "spectral")
    state = SearchState.at_root(start, Region.root(problem), floor, options.keep_tree)
    run = Search(problem, bound, heuristic, state, partial(prepared.working_target, gap=options.gap), seed)

    def is_too_rough() -> bool:
        return prepared.is_too_rough(state.incumbent.cost, options.gap)

    def report(working_bound: float) -> None:
        history.record(state.started, state.incumbent.cost * prepared.cost_unit, prepared.original_bound(working_bound))
        if is_too_rough():
            raise Stopped(Status.STALLED)

    status = Status.STALLED
    if not is_too_rough():
        with WorkerPool(problem, clock, options.n_jobs, options.executor) as workers:
            status = run.run(workers, options.node_limit, report)
    tree = tree_of_search(state, run.target, prepared.original_bound) if options.keep_tree else None
    centers = _original_centers(prepared, state.incumbent, clock)
    outcome = Outcome(centers, prepared.original_bound(state.lower_bound), status, state.started, tree)
    if status == Status.STALLED and is_too_rough() and prepared.axes is not None:
        return _search_unturned(prepared, outcome, options, clock, history, seed)
    return outcome


def _original_centers(prepared: Prepared, incumbent: Clustering, clock: Clock) -> Floats:
    """The means of the caller's own numbers, which may move a point that the working ones left on a border."""
    points, weights = prepared.distinct, prepared.distinct_weights
    labels, fallback = prepared.distinct_labels(incumbent.labels), prepared.to_original(incumbent.centers)
    centers = cluster_means(points, weights, labels, fallback)
    return (
        lloyd(points, weights, centers, clock.check).centers if clock.remaining and not clock.interrupted else centers
    )


def _search_unturned(
    prepared: Prepared, rough: Outcome, options: Options, clock: Clock, history: History, seed: int
) -> Outcome:
    """Search again on exact coordinates, since the rounding in turning them used up the gap."""
    try:
        exact = prepare(prepared.distinct, prepared.distinct_weights, clock, turn=False)
    except Stopped as stop:
        return rough._replace(status=stop.status)
    again = search(exact, len(rough.centers), options, clock, rough.centers, history, seed)
    return again._replace(lower_bound=max(again.lower_bound, rough.lower_bound))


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
