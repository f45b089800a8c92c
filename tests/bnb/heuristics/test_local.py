"""Local search and summaries, each against plain NumPy."""

import numpy as np
import pytest

from certiclust.bnb import tuning
from certiclust.bnb.geometry.distances import two_nearest
from certiclust.bnb.geometry.ordering import spatial_order
from certiclust.bnb.heuristics.coarsening import levels_of
from certiclust.bnb.heuristics.local import descend, seed_centers
from certiclust.core.clock import Clock
from certiclust.core.problem import Problem


@pytest.mark.parametrize("k", [7, 60])
def test_local_search_ends_where_no_single_move_helps(k):
    rng = np.random.default_rng(0)
    points, weights = rng.normal(size=(203, 3)), rng.exponential(size=203)
    problem = Problem(points, weights, k)
    found, _ = descend(problem, seed_centers(problem, rng), lambda: None)
    distances = ((points[:, None] - found.centers) ** 2).sum(axis=2)
    labels, first, second = (values.ravel()[:203] for values in two_nearest(problem, found.centers))
    assert (labels == distances.argmin(axis=1)).all()
    np.testing.assert_allclose(np.column_stack([first, second]), np.sort(distances)[:, :2])
    assert found.cost == pytest.approx(weights @ first)
    own = distances.argmin(axis=1)
    sizes = np.bincount(own, weights)
    joining = np.where(np.arange(k) == own[:, None], np.inf, distances * sizes / (sizes + weights[:, None]))
    assert (joining.min(axis=1) >= first * sizes[own] / np.maximum(sizes[own] - weights, 1e-9) - 1e-9).all()


def test_local_search_refills_empty_clusters(rectangle):
    found, _ = descend(Problem(rectangle, np.ones(4), 3), np.zeros((3, 2)), lambda: None)
    assert found.cost == pytest.approx(0.5)


def test_summaries_keep_the_weight_and_account_for_the_sum_of_squares():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(40_000, 2))
    points, weights = points[spatial_order(points, Clock())], rng.exponential(size=40_000)
    levels = levels_of(Problem(points, weights, 2), lambda: None)
    assert len(levels) > 1
    for level in levels:
        summary = level.problem
        assert len(summary.points) >= tuning.SUMMARY_CELLS
        assert summary.weights.sum() == pytest.approx(weights.sum())
        total = summary.weights @ (summary.points**2).sum(axis=1) + level.hidden
        assert total == pytest.approx(weights @ (points**2).sum(axis=1))


def test_a_pass_that_is_cut_into_slices_hears_the_clock_and_ends_at_a_local_optimum(monkeypatch):
    monkeypatch.setattr(tuning, "SLICE", 1e-6)
    rng, looks = np.random.default_rng(0), []
    problem = Problem(rng.normal(size=(400, 2)), np.ones(400), 40)
    found, _ = descend(problem, problem.points[:40].copy(), lambda: looks.append(1))
    assert len(looks) > 20
    assert (found.labels == ((problem.points[:, None] - found.centers) ** 2).sum(axis=2).argmin(axis=1)).all()
