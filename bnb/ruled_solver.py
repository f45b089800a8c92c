"""Wires up a search under rules, and brings its labels back to the caller's rows."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, cast

import numpy as np

from certiclust.bnb.bounds import spectral
from certiclust.bnb.choice import choose_bound, choose_heuristic
from certiclust.bnb.contract import Evidence, Region
from certiclust.bnb.geometry.distances import evaluate
from certiclust.bnb.options import Options
from certiclust.bnb.rules.feasibility import first_clustering
from certiclust.bnb.rules.local import LocalSearch
from certiclust.bnb.rules.prepare import RuledRows, free_problem, prepare_ruled, rules_of
from certiclust.bnb.rules.proof.groups import root_region
from certiclust.bnb.search.history import History
from certiclust.bnb.solver import BoundedCenters, first_state, quick_centers, run_search
from certiclust.core.arrays import Floats, Ints
from certiclust.core.clock import Clock
from certiclust.core.clustering import Clustering, nearest_center
from certiclust.core.problem import Problem, Rule
from certiclust.core.result import Status
from certiclust.core.rules import OUTLIER, Rules

if TYPE_CHECKING:
    from certiclust.bnb.certify import Certifier
    from certiclust.bnb.resume import SavedSearch


def search_ruled(
    points: Floats,
    weights: Floats,
    rules: Rules,
    options: Options,
    clock: Clock,
    history: History,
    start: Ints | None,
    certifier: "Certifier | None" = None,
    saved: "SavedSearch | None" = None,
    turn: bool = True,
) -> BoundedCenters:
    """Run the branch and bound. `start` may give labels of the rows that obey the rules."""
    rows, seed = prepare_ruled(points, weights, rules, turn), options.random_state
    if saved:
        frame, problem, _ = saved.reframed(rows.frame, rows.problem, rows.point_of)
        rows = RuledRows(problem, frame, saved.working.point_of)
    problem, frame, free, working = rows.problem, rows.frame, free_problem(rows.problem), rules_of(rows.problem)
    inner = math.fsum(working.inner) if len(rules.must_link) or len(rules.cannot_link) else 0.0
    floor = _spectral_floor(free) if problem.rules in spectral.VALID_FOR and frame.axes is not None else 0.0
    if problem.rules == Rule.LINKS and not len(working.apart) and 1 < free.k < len(free.points):
        problem, frame = free, replace(frame, offset=inner)  # Merging has left plain k-means.
    bound, heuristic = choose_bound(problem, options), choose_heuristic(problem, options)
    first = _first_clustering(rows, cast("Floats | None", options.init), start, seed, clock)
    if problem is free:
        first, region = evaluate(free, first.centers), Region.root(free)
    else:
        floor, region = floor + inner * (problem.rules in spectral.VALID_FOR), root_region(problem)
    state = first_state(first, region, Evidence(floor, "spectral"), options, saved)

    def row_labels(best: Clustering) -> Ints:
        return rows.row_labels(nearest_center(rows.problem.points, best.centers) if problem is free else best.labels)

    if certifier:
        certifier.follow(frame, problem, rows.point_of, state, row_labels)
    status, tree = run_search(problem, frame, bound, heuristic, state, options, clock, history, certifier)

    best, lower_bound = state.incumbent, frame.original_bound(state.lower_bound)
    labels = row_labels(best)
    has_run_its_course = status in (Status.STALLED, Status.OPTIMAL)
    if has_run_its_course and frame.axes is not None and frame.is_too_rough(best.cost, options.gap):
        again = search_ruled(points, weights, rules, options, clock, history, labels, certifier, turn=False)
        return again._replace(lower_bound=max(again.lower_bound, lower_bound))
    centers = frame.to_original(best.centers)
    costs_something = lower_bound > 0 or _costs_something(points, weights, rules, labels)
    return BoundedCenters(centers, lower_bound, status, state.started, tree, costs_something, labels)


def _costs_something(points: Floats, weights: Floats, rules: Rules, labels: Ints) -> bool:
    """Whether a row with weight differs from another in its cluster, or from its fixed centre. Nothing is squared."""
    counted, places = (labels != OUTLIER) & (weights > 0), np.empty((rules.k, points.shape[1]))
    rows, own = points[counted], labels[counted]
    places[own] = rows
    places[: len(rules.fixed_centers)] = rules.fixed_centers
    return bool((rows != places[own]).any())


def _spectral_floor(free: Problem) -> float:
    return spectral.spectral_bound(free.points, free.weights, free.k) if free.k <= min(free.points.shape) else 0.0


def _first_clustering(rows: RuledRows, init: Floats | None, start: Ints | None, seed: int, clock: Clock) -> Clustering:
    problem, fixed = rows.problem, rules_of(rows.problem).fixed
    if init is not None:
        centers = rows.frame.to_working(init)
    elif len((free := free_problem(problem)).points) > problem.k:
        centers = quick_centers(free, seed)
    else:
        centers = np.resize(free.points, (problem.k, problem.points.shape[1]))
    if start is not None:
        return LocalSearch(problem, clock.check).clustering(rows.point_labels(start), centers)
    for position, center in enumerate(fixed):  # Each takes the place of the nearest of the others.
        nearest = position + np.square(centers[position:] - center).sum(axis=1).argmin()
        centers[nearest], centers[position] = centers[position], center
    return first_clustering(problem, centers, clock)
