"""The working points: what turning them may do to a cost is measured, and each row can be found again."""

import tracemalloc

import numpy as np
import pytest
from enumeration import optimum, random_instance

import certiclust
from certiclust.bnb.bounds.spectral import eigenvalue_floors, spectral_bound, trailing_sum
from certiclust.bnb.geometry import rotation
from certiclust.bnb.prepare import prepare
from certiclust.core.clock import Clock


@pytest.mark.parametrize("error", [1e-9, 1e-3, 0.3])
def test_axes_that_are_not_orthonormal_never_lift_a_bound(monkeypatch, error):
    rng, exact = np.random.default_rng(0), rotation._principal_axes

    def faulty(*arguments):
        axes = exact(*arguments)
        return axes * (1 + error) + error * rng.normal(size=axes.shape)

    monkeypatch.setattr(rotation, "_principal_axes", faulty)
    for seed in range(100):
        points, weights, k = random_instance(np.random.default_rng(seed))
        prepared, best = prepare(points, weights, Clock()), optimum(points, weights, k)
        working = prepared.geometry
        if len(working.points) > k:
            assert prepared.original_bound(optimum(working.points, working.weights, k)) <= best, seed
            assert spectral_bound(points, weights, k) <= best, seed


@pytest.mark.parametrize("cosine", [1e-5, 0.2, 2.0])
def test_the_spectral_bound_holds_on_axes_that_are_not_principal(monkeypatch, cosine):
    monkeypatch.setattr("certiclust.bnb.tuning.ECHO_COSINE", cosine)
    for seed in range(200):
        points, weights, k = random_instance(np.random.default_rng(seed))
        points -= 0.9 * np.average(points, axis=0, weights=weights)
        floors = eigenvalue_floors(points, weights, lambda: None)
        exact = np.linalg.eigvalsh(np.atleast_2d(np.cov(points.T, aweights=weights, ddof=0)))[::-1] * weights.sum()
        assert (floors <= exact[: len(floors)] + 1e-13 * exact[0]).all(), seed
        assert trailing_sum(floors, k) <= optimum(points, weights, k) + 1e-25, seed


@pytest.mark.parametrize("shape", [(300, 12), (12, 300)])
def test_the_spectral_bound_is_the_trailing_sum(shape):
    points = np.random.default_rng(0).normal(size=shape)
    values = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    assert spectral_bound(points, np.ones(len(points)), 4) == pytest.approx((values[3:] ** 2).sum(), rel=1e-9)


def test_each_row_finds_its_working_point():
    rng = np.random.default_rng(0)
    points, weights = rng.integers(4, size=(100, 3)).astype(float), rng.integers(3, size=100).astype(float)
    prepared = prepare(points, weights, Clock())
    found = prepared.row_labels(np.arange(len(prepared.distinct)))
    assert ((found == -1) == (weights == 0)).all()
    rows = prepared.to_original(prepared.geometry.points[found[weights > 0]])
    np.testing.assert_allclose(rows, points[weights > 0], atol=1e-12)


def test_a_very_wide_array_is_held_at_most_four_times():
    points = np.random.default_rng(0).random((20, 400_000))
    certiclust.solve(points[:, :50], 3)  # Compiling takes memory too.
    tracemalloc.start()
    result = certiclust.solve(points, 3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.status == "optimal"
    assert peak < 4 * points.nbytes
