"""Orders and distances, each against plain NumPy."""

import numba
import numpy as np
import pytest

from certiclust.bnb.geometry import simd
from certiclust.bnb.geometry.distances import two_nearest
from certiclust.bnb.geometry.ordering import lexicographic_order, spatial_order
from certiclust.core.clock import Clock
from certiclust.core.clustering import nearest_center
from certiclust.core.problem import Problem


@pytest.mark.parametrize("levels", [2, 5, 1000])
@pytest.mark.parametrize("n", [1, 2, 9, 700])
def test_the_lexicographic_order_is_numpys(n, levels):
    points = np.random.default_rng(n).integers(levels, size=(n, 4)).astype(float)
    assert (points[lexicographic_order(points, Clock())] == points[np.lexsort(points.T[::-1])]).all()


def test_the_spatial_order_puts_neighbours_in_one_tile():
    points = np.random.default_rng(0).permutation(np.indices((32, 32)).reshape(2, -1).T.astype(float))
    order = spatial_order(points, Clock())
    assert sorted(order) == list(range(1024))
    assert np.ptp(points[order].reshape(-1, 8, 2), axis=1).max() == 3


@pytest.mark.parametrize("k", [3, 32, 300])
@pytest.mark.parametrize("d", [1, 3])
def test_skipping_far_centres_changes_no_label_or_distance_even_in_ties(k, d):
    rng = np.random.default_rng(k)
    points, centers = rng.integers(40, size=(203, d)).astype(float), rng.integers(40, size=(k, d)).astype(float)
    distances = ((points[:, None] - centers) ** 2).sum(axis=2)
    assert (nearest_center(points, centers) == distances.argmin(axis=1)).all()
    labels, *least = (values.ravel()[:203] for values in two_nearest(Problem(points, np.ones(203), k), centers))
    assert (np.column_stack(least) == np.sort(distances)[:, :2]).all()
    assert (distances[np.arange(203), labels.astype(int)] == least[0]).all()


def test_lanes_act_like_arrays():
    @numba.njit
    def compute(rows):
        a, b = simd.load(rows, 0), simd.load(rows, 1)
        simd.store(rows, 2, simd.where(a < b, simd.larger(a, 0.0) * b, simd.smaller(a, b) / 2.0 - 1.0))
        return simd.total(a), simd.largest(b), simd.bits(a > b), simd.first_lane(simd.bits(a > b)), simd.lane_of(b, 5)

    a, b, out = rows = np.random.default_rng(0).integers(-9, 9, size=(3, simd.WIDTH)).astype(float)
    assert compute(rows) == (a.sum(), b.max(), (a > b) @ 2 ** np.arange(simd.WIDTH), (a > b).argmax(), b[5])
    assert (out == np.where(a < b, np.maximum(a, 0) * b, np.minimum(a, b) / 2 - 1)).all()
