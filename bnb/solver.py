"""Wires up a search, runs it, and brings what it found back to the caller's units."""

import math
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from certiclust.bnb import tuning
from certiclust.bnb.bounds import spectral
from certiclust.bnb.choice import choose_bound, choose_heuristic
from certiclust.bnb.contract import Bound, Evidence, Heuristic, Region
from certiclust.bnb.geometry.distances import evaluate, pass_work
from certiclust.bnb.heuristics.local import descend, seed_centers
from certiclust.bnb.options import PAPER_BOUNDS, Options
from certiclust.bnb.parallel.workers import WorkerPool
from certiclust.bnb.prepare import Frame, Prepared, prepare
from certiclust.bnb.search.driver import Search
from certiclust.bnb.search.history import History
from certiclust.bnb.search.state import Fate, SearchState
from certiclust.core.arrays import EPSILON, Floats, Ints
from certiclust.core.clock import Clock, Stopped
from certiclust.core.clustering import Clustering, cluster_means, lloyd, nearest_center
from certiclust.core.errors import InputError
from certiclust.core.problem import Problem
from certiclust.core.result import Status

if TYPE_CHECKING:
    from certiclust.bnb.certify import Certifier
    from certiclust.bnb.resume import SavedSearch


class BoundedCenters(NamedTuple):
    centers: Floats
    lower_bound: float
    status: Status
    nodes: int = 0
    tree: Any = None
    costs_something: bool = True
    """Whether a cost of 0 could only be an underflow."""
    labels: Ints | None = None
    """Under rules, those of the caller's rows. Otherwise each row has its nearest centre."""


def search(
    prepared: Prepared,
    k: int,
    options: Options,
    clock: Clock,
    init: Floats | None,
    history: History,
    certifier: "Certifier | None" = None,
    saved: "SavedSearch | None" = None,
) -> BoundedCenters:
    """Run the branch and bound. There must be more distinct points than clusters."""
    if k == 1:
        outcome = _single_cluster(prepared)
        if certifier:
            certifier.follow_mean(prepared, outcome.centers, outcome.lower_bound)
        return outcome
    prepared = saved.reframed_plain(prepared) if saved else prepared
    problem, seed = prepared.problem(k), options.random_state
    # A clustering to return whatever happens next, so it must be quick at any size.
    start = evaluate(problem, quick_centers(problem, seed) if init is None else prepared.to_working(init))
    bound, heuristic = choose_bound(problem, options), choose_heuristic(problem, options)
    floor = Evidence(0.0)
    if problem.rules in spectral.VALID_FOR and prepared.axes is not None and k <= problem.points.shape[1]:
        floor = Evidence(spectral.trailing_sum(spectral.spectrum_of(problem, lambda: None), k), "spectral")
    state = first_state(start, Region.root(problem), floor, options, saved)
    if certifier:
        certifier.follow_plain(prepared, problem, state)
    status, tree = run_search(problem, prepared, bound, heuristic, state, options, clock, history, certifier)
    centers = _original_centers(prepared, state.incumbent, clock)
    outcome = BoundedCenters(centers, prepared.original_bound(state.lower_bound), status, state.started, tree)
    if (
        status == Status.STALLED
        and prepared.axes is not None
        and prepared.is_too_rough(state.incumbent.cost, options.gap)
    ):
        return _search_unturned(prepared, outcome, options, clock, history, certifier)
    return outcome


def first_state(
    start: Clustering, root: Region, floor: Evidence, options: Options, saved: "SavedSearch | None"
) -> SearchState:
    if saved is None:
        return SearchState.at_root(start, root, floor, options.keep_tree or options.certificate is not None)
    if len(saved.nodes) > 1 and options.bound in PAPER_BOUNDS:  # They number the centres in a way that no region may.
        raise InputError(f"bound={options.bound!r} cannot go on from the regions of another bound: leave it out")
    return saved.state(start, root)


def run_search(
    problem: Problem,
    frame: Frame,
    bound: Bound,
    heuristic: Heuristic,
    state: SearchState,
    options: Options,
    clock: Clock,
    history: History,
    certifier: "Certifier | None" = None,
) -> tuple[Status, Any]:
    """Advance the state until something ends the run. Return why, and the tree if it is wanted."""
    target_for = partial(frame.working_target, gap=options.gap)
    run = Search(problem, bound, heuristic, state, target_for, options.random_state, certifier is not None)

    def is_too_rough() -> bool:
        return frame.is_too_rough(state.incumbent.cost, options.gap)

    def report(working_bound: float) -> None:
        cost, forecast = frame.original_cost(state.incumbent.cost), state.forecast(run.target)
        pace = (clock.elapsed - began) / max(state.work, tuning.SLICE)
        history.record(state.started, cost, frame.original_bound(working_bound), forecast and float(forecast * pace))
        if is_too_rough():
            raise Stopped(Status.STALLED)
        next_rise = state.open[0].next_rise if state.started == 1 and state.open else None
        if next_rise is None or next_rise * pace > 2 * clock.remaining:  # The root's first proof lifts a flat bound.
            history.end_if_pointless()
        if certifier:
            certifier.save_if_due()

    status, began = Status.STALLED, clock.elapsed
    # Rules have no later Lloyd step to mend a first clustering, so their last frame gets one round however rough it is.
    if not is_too_rough() or (problem.rules and frame.axes is None and state.incumbent.cost > 0):
        with WorkerPool(problem, clock, options.n_jobs, options.executor) as workers:
            status = run.run(workers, options.node_limit, report)
    return status, _as_graph(state, run.target, frame) if options.keep_tree else None


def _original_centers(prepared: Prepared, incumbent: Clustering, clock: Clock) -> Floats:
    """The means of the caller's own numbers, which may move a point that the working ones left on a border."""
    points, weights = prepared.distinct, prepared.distinct_weights
    labels, fallback = prepared.distinct_labels(incumbent.labels), prepared.to_original(incumbent.centers)
    centers = cluster_means(points, weights, labels, fallback)
    if not clock.remaining or clock.interrupted or (nearest_center(points, centers) == labels).all():
        return centers
    return lloyd(points, weights, centers, clock.check).centers


def _search_unturned(
    prepared: Prepared,
    rough: BoundedCenters,
    options: Options,
    clock: Clock,
    history: History,
    certifier: "Certifier | None",
) -> BoundedCenters:
    """Search again on exact coordinates, since the rounding in turning them used up the gap."""
    try:
        exact = prepare(prepared.distinct, prepared.distinct_weights, clock, turn=False)
    except Stopped as stop:
        return rough._replace(status=stop.status)
    exact = replace(exact, merged_into=prepared.merged_into)  # The distinct rows keep their order.
    again = search(exact, len(rough.centers), options, clock, rough.centers, history, certifier)
    return again._replace(lower_bound=max(again.lower_bound, rough.lower_bound))


def sampled_centers(points: Floats, weights: Floats, k: int, seed: int) -> Floats:
    """The best that can be found at once, for a run that had to end before the data was ready."""
    rows = np.flatnonzero(weights)
    rows = rows[:: 1 + len(rows) // max(10 * k, 2000)]
    sample = Problem(points[rows], weights[rows], k)
    centers = quick_centers(sample, seed)
    return descend(sample, centers, lambda: None)[0].centers if 100 * pass_work(sample) < 2 * tuning.SLICE else centers


def _single_cluster(prepared: Prepared) -> BoundedCenters:
    """The mean is optimal. Moving to the computed mean m from the true one adds ‖Σ w (x − m)‖² / Σ w to the cost."""
    points, weights, labels = prepared.distinct, prepared.distinct_weights, np.zeros(len(prepared.distinct), np.int64)
    mean = cluster_means(points, weights, labels, points[:1])
    offsets, total = points - mean, weights.sum()
    cost = math.fsum(weights * np.einsum("ij,ij->i", offsets, offsets))
    off = weights / total @ offsets
    shift = math.sqrt(total * (off @ off)) + 2 * EPSILON * len(points) * math.sqrt(cost)
    bound = cost * (1 - prepared.distortion.stretch - (points.shape[1] + 8) * EPSILON) - shift**2
    return BoundedCenters(mean, max(0.0, bound), Status.OPTIMAL)


def quick_centers(problem: Problem, seed: int) -> Floats:
    """k-means++ on as many points as a slice allows or, if those are too few, evenly spaced points."""
    (n, _), k = problem.points.shape, problem.k
    stride = 1 + int(10 * pass_work(problem) / tuning.SLICE)
    if stride > 1 and n // stride < 2 * k:
        return np.array(problem.points[np.arange(k) * n // k])
    sample = problem if stride == 1 else Problem(problem.points[::stride].copy(), problem.weights[::stride].copy(), k)
    return seed_centers(sample, np.random.default_rng(seed))


def _as_graph(state: SearchState, target: float, frame: Frame) -> Any:
    """A `networkx.DiGraph` with each node's bound, fate and region. Boxes are in the caller's units, along `axes`."""
    import networkx

    tree = networkx.DiGraph(axes=frame.axes)
    origin = frame.origin if frame.axes is None else frame.origin @ frame.axes
    for node in [*(state.closed or ()), *state.open]:
        fate = Fate.PRUNED if node.fate == Fate.OPEN and node.value >= target else node.fate
        boxes, holes = (origin + frame.length * corners for corners in (node.region.boxes, node.region.holes))
        region = {"boxes": boxes, "counts": node.region.counts, "holes": holes}
        tree.add_node(node.number, bound=frame.original_bound(node.value), fate=fate.value, **region)
        if node.parent is not None:
            tree.add_edge(node.parent, node.number)
    return tree
