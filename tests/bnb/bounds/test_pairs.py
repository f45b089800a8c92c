"""The pair bound and its checker against enumeration, and runs with many small clusters."""

import numpy as np
import pytest
from enumeration import optimum, random_instance
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial.distance import cdist

import certiclust
from certiclust.bnb.bounds.pairs import PairBound
from certiclust.bnb.bounds.pairs.proof import prove_by_pairs
from certiclust.bnb.contract import Region, SerialWorkers, Task
from certiclust.bnb.geometry.distances import evaluate
from certiclust.bnb.geometry.ordering import spatial_order
from certiclust.bnb.heuristics.neighbours import nearest_neighbours
from certiclust.bnb.heuristics.ward import merged_centers
from certiclust.certificate.pairs import pairs_bound
from certiclust.core.clock import Clock
from certiclust.core.problem import Problem

WORKERS = SerialWorkers(lambda: None)


def ordered(points, k):
    return Problem(points[spatial_order(points, Clock())], np.ones(len(points)), k)


def test_good_prices_and_any_others_stay_below_the_optimum():
    rng, shares = np.random.default_rng(0), []
    for _ in range(150):
        points, weights, _ = random_instance(rng, 7)
        k = int(rng.integers(2, len(points)))
        problem, least = Problem(points, weights, k), optimum(points, weights, k)
        task = Task(Region.root(problem), None, 0.0, least, evaluate(problem, points[:k].copy()), 0)
        good = PairBound().step(problem, task, WORKERS).evidence.arrays["prices"]
        for prices in good, good * rng.uniform(0.7, 1.3, len(good)), rng.exponential(size=len(good)):
            value = prove_by_pairs(problem, prices, WORKERS).value
            checked = pairs_bound(points, weights, k, prices, WORKERS.check)
            assert max(value, checked) <= least
            assert max(checked, 0) == pytest.approx(value, abs=1e-12 * (weights @ prices) + 1e-200)
        shares += [prove_by_pairs(problem, good, WORKERS).value / least] if least > 1e-9 else []
    assert np.median(shares) > 0.9


def test_heights_miss_no_pair_among_many_tiles():
    rng = np.random.default_rng(1)
    problem, prices = ordered(rng.normal(size=(700, 2)), 300), 0.01 * np.exp(2 * rng.normal(size=700))
    terms = prices[:, None] + prices - cdist(problem.points, problem.points, "sqeuclidean")
    heights, exact = prove_by_pairs(problem, prices, WORKERS).heights, terms.clip(0).sum(axis=1) / 2
    assert (heights >= exact).all()
    np.testing.assert_allclose(heights, exact, rtol=1e-9)
    checked = pairs_bound(problem.points, problem.weights, 300, prices, WORKERS.check)
    assert checked == pytest.approx(prices.sum() - np.sort(exact)[-300:].sum(), rel=1e-9)


@pytest.mark.parametrize(("n", "d", "count"), [(5, 2, 9), (333, 2, 7), (200, 12, 40)])
def test_neighbours_are_the_nearest(n, d, count):
    problem = ordered(np.random.default_rng(n).normal(size=(n, d)), 1)
    found, squares = (
        nearest_neighbours(problem, count, WORKERS)[0],
        cdist(problem.points, problem.points, "sqeuclidean"),
    )
    assert (np.sort(found.rows) == np.sort(squares.argsort()[:, :count])).all()
    np.testing.assert_allclose(found.squares, np.take_along_axis(squares, found.rows, 1))


@pytest.mark.parametrize("k", [30, 200, 399])
def test_merging_in_rounds_is_about_as_good_as_ward(k):
    problem = ordered(np.random.default_rng(k).normal(size=(400, 5)), k)
    labels = fcluster(ward(problem.points), k, "maxclust")
    reference = np.array([problem.points[labels == label].mean(axis=0) for label in range(1, k + 1)])
    centers = merged_centers(problem, WORKERS)
    assert len(centers) == k
    assert evaluate(problem, centers).cost < 1.03 * evaluate(problem, reference).cost


def test_nearly_as_many_clusters_as_rows_are_proved_in_any_dimension(tmp_path):
    """Three pairs far closer than any others make the optimum, which seeding alone does not find."""
    points = np.random.default_rng(2).normal(size=(600, 40))
    points[:3] = points[3:6] + 0.3 * np.eye(3, 40) * [[1], [2], [3]]
    result = certiclust.solve(points, 597, certificate=tmp_path / "proof")
    assert result.status == "optimal"
    assert result.objective == pytest.approx(0.09 * (1 + 4 + 9) / 2)
    assert certiclust.verify(points, tmp_path / "proof").gap <= 1e-4


def test_hundreds_of_small_wide_clusters_get_a_close_bound_and_no_pointless_wait():
    result = certiclust.solve(np.random.default_rng(3).normal(size=(700, 40)), 600, time_limit=None)
    assert result.status == "stalled"
    assert result.gap < 0.04
