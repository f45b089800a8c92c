"""Pricing in single precision, along either set of axes, and the estimate of its work."""

import numpy as np
import pytest
from enumeration import optimum, random_instance

from certiclust.bnb.bounds.assignment import effort, tuning
from certiclust.bnb.bounds.assignment.proof.bound import start_proof
from certiclust.bnb.contract import Region, SerialWorkers
from certiclust.bnb.geometry.box_tree import tiled
from certiclust.bnb.geometry.distances import evaluate
from certiclust.bnb.prepare import prepare
from certiclust.core.clock import Clock
from certiclust.core.problem import Problem


def begin(problem, prices, best, slack, turn=False):
    return start_proof(problem, Region.root(problem), tiled(prices), np.array([best]), np.zeros(1), slack, turn)


def finish(problem, proof):
    while not proof.is_finished:
        proof = proof.advance(problem, SerialWorkers(lambda: None), 0.02)
    return proof


def highest_rho(points, weights, prices):
    """By enumeration of all sets, in extended precision."""
    chosen = (np.arange(1, 2 ** len(points))[:, None] >> np.arange(len(points)) & 1) * weights.astype(np.longdouble)
    offsets = points.astype(np.longdouble) - points[0]
    pulls, totals = chosen @ offsets, chosen.sum(axis=1)
    return float((chosen @ (prices - (offsets**2).sum(axis=1)) + (pulls**2).sum(axis=1) / totals).max())


@pytest.mark.parametrize("shrink_from", [0.0, tuning.SHRINK_FROM, 1e9], ids=["always shrink", "usual", "only halve"])
@pytest.mark.parametrize(("length", "mass"), [(1, 1), (1e-30, 1e-40), (1e25, 1e30)])
def test_a_peak_that_single_precision_cannot_see_is_never_pruned(monkeypatch, shrink_from, length, mass):
    """The search is told that rho reaches within 1e-9 of its top, and must still find the rest."""
    monkeypatch.setattr(tuning, "SHRINK_FROM", shrink_from)
    monkeypatch.setattr(tuning, "SIFT_AGAIN", 1e-30)  # All the way down on one set of rounded gains.
    for seed in range(25):
        rng = np.random.default_rng(seed)
        d = 1 + seed % 6
        points = rng.normal(size=(11, d)) * 0.6 ** np.arange(d) * length
        weights, prices = np.exp(rng.normal(size=11)) * mass, rng.uniform(0.3, 3, 11) * length**2
        top, problem = highest_rho(points, weights, prices), Problem(points, weights, 2)
        proof = finish(problem, begin(problem, prices, top * (1 - 1e-9), 1e-11 * top))
        assert top * (1 - 1e-13) <= proof.search.ceilings[0] <= top * (1 + 1e-10), seed


def test_gains_that_dwarf_the_peak_do_not_hide_it(monkeypatch):
    """The box is far wider than the prices reach, so the gains cancel. Only the allowance for rounding saves this."""
    monkeypatch.setattr(tuning, "SIFT_AGAIN", 1e-30)
    for seed in range(20):
        rng = np.random.default_rng(seed)
        points, weights, prices = rng.normal(size=(8, 1 + seed % 2)) * 100, np.ones(8), rng.uniform(1, 2, 8)
        top, problem = highest_rho(points, weights, prices), Problem(points, weights, 2)
        assert finish(problem, begin(problem, prices, top * (1 - 1e-6), 1e-8 * top)).search.ceilings[0] >= top * (
            1 - 1e-9
        ), seed


@pytest.mark.parametrize("error", [0, 0.01])
def test_pricing_along_the_columns_proves_no_more_than_the_optimum(error):
    turned = 0
    for seed in range(160):
        rng = np.random.default_rng(seed)
        points, weights, k = random_instance(rng, most_points=8)
        working = prepare(points, weights, Clock()).geometry
        if working.columns is None or len(working.points) <= k:
            continue
        problem = Problem(working.points, working.weights, k, columns=working.columns * (1 + error))
        best = optimum(problem.points, problem.weights, k)
        prices = np.full(len(problem.points), best / problem.weights.sum() * rng.uniform(1, 4))
        plain, along = (finish(problem, begin(problem, prices, 0.0, 1e-9 * best, turn)) for turn in (False, True))
        assert along.value <= best, seed
        assert error or along.value == pytest.approx(plain.value, abs=1e-7 * best), seed
        turned += along.task.along_columns and along.value > 0
    assert turned > 40


def test_columns_with_spikes_are_kept_and_correlated_ones_are_turned():
    rng = np.random.default_rng(0)
    spiky = rng.normal(size=(2000, 6)) * (rng.random((2000, 6)) < 0.2)
    for points, expected in (spiky, True), (spiky[:, :1] + 0.2 * rng.normal(size=(2000, 6)), False):
        problem = prepare(points, np.ones(2000), Clock()).problem(1)
        assert effort.columns_suit_boxes(problem, evaluate(problem, np.zeros((1, 6)))) == expected


def test_the_estimate_of_a_proofs_work_is_within_a_factor_of_three():
    rng = np.random.default_rng(0)
    problem = prepare(rng.normal(size=(300, 8)), np.ones(300), Clock()).problem(4)
    prices, workers = np.full(300, 7 * problem.points.var()), SerialWorkers(lambda: None)
    top = finish(problem, begin(problem, prices, 0.0, 1e-4)).search.best[0]
    whole = finish(problem, begin(problem, prices, top, 1e-4)).work
    early = begin(problem, prices, top, 1e-4).advance(problem, workers, whole / 20)
    estimates = [effort.estimate_work(problem, early, np.random.default_rng(seed), workers)[0] for seed in range(9)]
    assert 1 / 3 < np.median(estimates) / (whole - early.work) < 3
