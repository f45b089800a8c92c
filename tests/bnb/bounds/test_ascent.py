"""The smoothed dual, and what keeps an error in one area from spoiling all prices: capped masses and discounts."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.spatial.distance import cdist
from scipy.special import xlogy

import certiclust
from certiclust.bnb.bounds.assignment.branching import split_by_cube
from certiclust.bnb.bounds.assignment.discounts import level_off
from certiclust.bnb.bounds.assignment.lbfgs import DAMPING, new_vectors
from certiclust.bnb.bounds.assignment.rounding import Masses
from certiclust.bnb.bounds.assignment.sites import Heights, Sites
from certiclust.bnb.bounds.assignment.smoothed_dual import _build, _evaluate
from certiclust.bnb.bounds.assignment.soft_maximum import soft_maximum
from certiclust.bnb.bounds.assignment.workspace import Workspace
from certiclust.bnb.contract import Region, SerialWorkers, Task
from certiclust.bnb.geometry.box_tree import tiled
from certiclust.bnb.geometry.distances import evaluate
from certiclust.core.jit import lean_kernel
from certiclust.core.problem import Problem


@lean_kernel
def compiled_soft_maximum(heights, count, temperature, most, masses):
    return soft_maximum(heights, count, temperature, most, masses)


@pytest.mark.parametrize("spread", [0.0, 1.0, 30.0, 1e5])
@pytest.mark.parametrize("count", [1, 2, 7, 40])
def test_masses_are_the_capped_exponentials_that_sum_to_the_count(count, spread):
    heights, masses = spread * np.random.default_rng(count).normal(size=60), np.empty(60)

    def masses_at(level):
        return np.exp(np.minimum(heights - level, np.log(2)))

    expected = masses_at(brentq(lambda level: masses_at(level).sum() - count, -1e7, 1e7))
    value = compiled_soft_maximum(heights, count, 1.0, 2.0, masses)
    assert masses == pytest.approx(expected, abs=1e-4)
    assert value == pytest.approx(expected @ heights - xlogy(expected, expected).sum(), rel=1e-5, abs=1e-3)


def test_a_few_sites_far_apart_still_hold_all_the_centres():
    for count in range(2, 70):
        for sites in range(1, count):
            heights, masses = 50.0 * np.arange(sites), np.empty(sites)
            value = compiled_soft_maximum(heights, count, 1.0, 2.0, masses)
            assert masses.sum() == pytest.approx(count)
            assert value == pytest.approx(masses @ heights - xlogy(masses, masses).sum())


@lean_kernel
def compiled_evaluate(dual, change, gradient, heights, masses):
    return _evaluate(dual, change, gradient, heights, masses)


def test_inner_and_border_tiles_add_up_to_the_smoothed_rho_and_its_gradient():
    rng = np.random.default_rng(0)
    points, weights, places = np.sort(rng.random((160, 1)), axis=0), rng.uniform(1, 2, 160), rng.random((9, 1))
    prices, scales = np.full((2, 20, 8), 0.05)
    dual = _build(Problem(points, weights, 3), np.array([3]), Sites.of(places), prices, scales, 0.5, 1e-3)
    change = rng.uniform(-dual.radius, dual.radius, (20, 8)).astype(np.float32)
    gradient, (heights, masses) = np.empty_like(change), np.empty((2, 9))
    compiled_evaluate(dual, change, gradient, heights, masses)

    margins = 1 + change.ravel() - cdist(places, points, "sqeuclidean") / 0.05 + dual.width / 2
    shares, stakes = (margins / dual.width).clip(0, 1), weights * 0.05 / 0.5
    assert len(dual.inner) > 9 and len(dual.tiles) > 9
    assert heights == pytest.approx(shares * (margins - shares * dual.width / 2) @ stakes, rel=1e-5)
    assert gradient.ravel() == pytest.approx(stakes * (masses @ shares - 1 + dual.pull * change.ravel()), abs=1e-5)


def test_a_tile_with_very_uneven_stakes_is_not_damped():
    stakes = np.ones((3, 8))
    stakes[1, 0], stakes[2, 5:] = 1e-9, 0.0
    assert new_vectors(stakes, 1, 0.5)[DAMPING, :, 0] == pytest.approx([0.5 / 8, 0, 0.5 / 5])


def test_a_discount_costs_the_excess_of_a_high_site_once_and_spares_the_other_points():
    rng, places = np.random.default_rng(0), 10.0 * np.arange(8)[:, None]
    problem = Problem(places.repeat(5, axis=0) + 0.1 * rng.normal(size=(40, 1)), rng.uniform(1, 2, 40), 8)
    task = Task(Region.root(problem), None, 0.0, 0.0, evaluate(problem, places), 0)
    node, prices = Workspace(problem, task, SerialWorkers(lambda: None)), np.repeat([1.0] * 7 + [4.0], 5)

    def heights_at(prices):
        return np.maximum(prices - cdist(places, problem.points, "sqeuclidean"), 0) @ problem.weights

    node.state.prices, node.state.sites, node.state.masses = tiled(prices), Sites.of(places[:7]), np.ones(7)
    before = heights_at(prices)
    seen = level_off(node, Heights(Sites.of(places), before, np.ones(8)))
    lowered, top = node.state.prices.ravel(), before[:7].max()
    assert seen.heights == pytest.approx([*before[:7], top]) == heights_at(lowered)
    assert problem.weights @ (prices - lowered) == pytest.approx(before[7] - top) == node.state.discount
    assert (lowered[:35] == prices[:35]).all()


@pytest.mark.parametrize(("evenly", "place"), [(False, 0.0), (True, 10.0)])
def test_an_even_split_takes_half_a_centre_before_a_wider_cube(evenly, place):
    places, amounts = np.array([[0.0], [10.0], [10.7]]), np.array([0.25, 0.5, 1.0])
    region = Region(np.array([[[-20.0], [20.0]]]), np.array([2]), np.empty((0, 2, 1)))
    assert split_by_cube(region, Masses(places, amounts, np.ones(3)), evenly)[0].holes.mean() == pytest.approx(place)


def test_the_root_alone_comes_close_among_hundreds_of_clusters():
    points = np.random.default_rng(0).random((1500, 2))
    assert certiclust.solve(points, 200, bound="assignment", node_limit=1, time_limit=None).gap < 0.005
