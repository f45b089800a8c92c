"""Exact pricing and the bound made from it, each on its own: a search that starts at the optimum hides faults."""

from itertools import product

import numpy as np
import pytest
from enumeration import random_instance, region_optimum

from certiclust.bnb.bounds.assignment import tuning
from certiclust.bnb.bounds.assignment.branching import split_by_cube
from certiclust.bnb.bounds.assignment.proof.bound import slabs_of, start_proof
from certiclust.bnb.bounds.assignment.proof.pricing import BOUND
from certiclust.bnb.bounds.assignment.proof.splits import bisect
from certiclust.bnb.bounds.assignment.rounding import Masses
from certiclust.bnb.contract import Region, SerialWorkers
from certiclust.bnb.geometry.box_tree import tiled
from certiclust.core.problem import Problem


def random_box(rng, points):
    """Some faces pass through points or their midpoints, where ties are, and some are missing."""
    corners = points[rng.integers(len(points), size=(2, 2))].mean(axis=1)
    box = np.sort(corners + rng.choice([0, 0.5]) * points.std() * rng.normal(size=corners.shape), axis=0)
    return np.where(rng.random(box.shape) < 0.5, [points.min(axis=0), points.max(axis=0)], box)


def random_region(rng, problem):
    region = Region.root(problem)
    pinned = rng.integers(problem.k)
    boxes = np.array([region.boxes[0]] + [random_box(rng, problem.points) for _ in range(pinned)])
    holes = np.array([random_box(rng, problem.points) for _ in range(rng.integers(3))]).reshape(-1, *boxes.shape[1:])
    return Region(boxes, np.array([problem.k - pinned] + [1] * pinned), holes)


def random_prices(rng, points):
    apart = np.sort(((points[:, None] - points) ** 2).sum(axis=2), axis=1)
    return apart[:, rng.integers(1, len(points))] * rng.uniform(0.1, 1.2, len(points)) + 1e-3


def highest_rho(points, weights, prices, slab):
    """rho is the greatest over all sets of a quadratic, which peaks at the set's centroid clipped to the slab."""
    shares = np.array(list(product([0, 1], repeat=len(points)))[1:]) * weights
    places = (shares @ points / shares.sum(axis=1, keepdims=True)).clip(*slab)
    return max(0, (shares * (prices - ((points - places[:, None]) ** 2).sum(axis=2))).sum(axis=1).max())


def proofs(problem, region, prices, best, slack, seconds=0.02, turn=False, every_peak=False):
    """The proof at each of its pauses."""
    proof = start_proof(problem, region, tiled(prices), best, np.zeros(len(best)), slack, turn, every_peak)
    while not proof.is_finished:
        proof = proof.advance(problem, SerialWorkers(lambda: None), seconds)
        yield proof


def random_question(seed):
    rng = np.random.default_rng(seed)
    points, weights, k = random_instance(rng, most_points=8)
    problem = Problem(points, weights, k)
    return rng, problem, random_region(rng, problem), random_prices(rng, points)


@pytest.mark.parametrize("first", range(0, 1500, 300))
@pytest.mark.parametrize("every_peak", [False, True])
def test_pricing_brackets_the_highest_rho_of_each_group(first, every_peak):
    """The search is told of a value just below the true one, so it prunes all that it can and must still find it."""
    for seed in range(first, first + 300):
        rng, problem, region, prices = random_question(seed)
        truth = np.zeros(len(region.counts))
        for slab, group in zip(*slabs_of(problem, region), strict=True):
            truth[group] = max(truth[group], highest_rho(problem.points, problem.weights, prices, slab))
        slack = 1e-6 * (problem.weights @ prices)
        best = truth * rng.choice([0, 0.9, 0.999])
        for proof in list(proofs(problem, region, prices, best, slack, every_peak=every_peak))[-1:]:
            assert (proof.search.ceilings >= truth * (1 - 1e-12)).all(), seed
            assert (proof.search.ceilings <= truth + 1.001 * slack).all(), seed


def test_the_bound_is_below_every_clustering_of_a_region_at_every_pause():
    pauses = 0
    for seed in range(300):
        _, problem, region, prices = random_question(seed)
        least = region_optimum(problem.points, problem.weights, region)
        best, slack = np.zeros(len(region.counts)), 1e-4 * problem.weights @ prices
        for proof in proofs(problem, region, prices, best, slack, 2e-7, every_peak=seed % 2 == 1):
            assert proof.value <= least, seed
            pauses += not proof.is_finished and np.isfinite(proof.search.unfinished[:, *BOUND]).all()
    assert pauses > 50


@pytest.mark.parametrize("room", [0, tuning.PRICING_BYTES], ids=["points overflow", "points fit"])
@pytest.mark.parametrize("offset", [0, 1e7])
def test_no_place_is_higher_than_the_ceiling_among_many_points(monkeypatch, room, offset):
    monkeypatch.setattr(tuning, "PRICING_BYTES", room)
    for seed in range(12):
        rng = np.random.default_rng(seed)
        points = rng.normal(size=(400, 1 + seed % 4)) + offset * rng.integers(2, size=(400, 1))
        weights, prices = rng.exponential(size=400), rng.uniform(0.2, 1.5, 400)
        problem, places = Problem(points, weights, 2), points[:100]
        for _ in range(20):
            margins = np.maximum(prices - ((points - places[:, None]) ** 2).sum(axis=2), 0)
            shares = (margins > 0) * weights
            places = places + (shares[..., None] * (points - places[:, None])).sum(1) / shares.sum(1, keepdims=True)
        seen = (margins @ weights).max()
        *_, proof = proofs(problem, Region.root(problem), prices, np.array([0.99 * seen]), 1e-4 * seen)
        assert seen * (1 - 1e-12) <= proof.search.ceilings[0] <= proof.search.best[0] + 1.001e-4 * seen
        assert proof.search.best[0] < 1.1 * seen


def test_a_search_for_every_peak_meets_each_one_above_the_known_height():
    """Far-apart points are each a peak, as high as the point's price."""
    points = 10.0 * np.array(list(product(range(6), repeat=2)))
    prices = np.random.default_rng(0).uniform(1, 2, 36)
    problem = Problem(points, np.ones(36), 30)
    *_, proof = proofs(problem, Region.root(problem), prices, np.array([1.5]), 1e-6, every_peak=True)
    met = proof.search.found[:, -1]
    assert all(np.isclose(met, price).any() for price in prices[prices > 1.5])
    assert proof.search.ceilings[0] == pytest.approx(prices.max(), rel=1e-5)


def test_slabs_cover_all_of_a_region():
    """Places are drawn from the faces too, since holes are open and boxes closed."""
    for seed in range(200):
        rng, problem, region, _ = random_question(seed)
        slabs, groups = slabs_of(problem, region)
        values = np.vstack([problem.points, *region.boxes, *region.holes])
        places = rng.permuted(np.repeat(values, 8, axis=0), axis=0)
        places = places.clip(problem.points.min(axis=0), problem.points.max(axis=0))[:, None]
        free = ~((places > region.holes[:, 0]) & (places < region.holes[:, 1])).all(axis=2).any(axis=1)
        covered = ((places >= slabs[:, 0]) & (places <= slabs[:, 1])).all(axis=2)
        for group, (low, high) in enumerate(region.boxes):
            allowed = free & ((places >= low) & (places <= high)).all(axis=(1, 2))
            assert (covered[:, groups == group].any(axis=1) == allowed).all(), seed


def test_children_keep_the_best_clustering_of_their_parent():
    cubes = 0
    for seed in range(150):
        rng, problem, region, _ = random_question(seed)
        points, weights = problem.points, problem.weights
        masses = Masses(points, rng.dirichlet(np.ones(len(points))) * problem.k, np.full(len(points), points.std()))
        by_cube = split_by_cube(region, masses)
        cubes += by_cube is not None
        for children in filter(None, [by_cube, bisect(region)]):
            assert all(child.counts.sum() == problem.k for child in children)
            best = min(region_optimum(points, weights, child) for child in children)
            assert best == region_optimum(points, weights, region), seed
    assert cubes > 100


def test_the_allowance_for_rounding_counts_every_centre():
    """Each of k ceilings may be too low by the error of a sum as large as the revenue."""
    points, k = np.arange(600.0)[:, None], 500
    problem = Problem(points, np.ones(600), k)
    *_, proof = proofs(problem, Region.root(problem), np.full(600, 0.5), np.zeros(1), 1e-3)
    assert proof.revenue - k * proof.search.ceilings[0] - proof.value >= k * proof.task.relative_error * proof.revenue
