"""Each of the checker's arguments, on arbitrary multipliers, against enumeration."""

import io
import zipfile
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from enumeration import all_clusterings, optimum, random_instance

from certiclust.certificate import matrices, pricing, tree
from certiclust.certificate.file import Arrays
from certiclust.certificate.frame import transformed
from certiclust.certificate.line import line_bound


def arrays_of(**named):
    np.savez(stream := io.BytesIO(), **named)
    return Arrays(zipfile.ZipFile(stream), 2**20)


def carry_on():
    pass


def set_values(points, weights, prices):
    """The value and the centroid of every set that is not empty."""
    shares = np.array([*product([0, 1], repeat=len(points))][1:]) * weights
    centroids = shares @ points / shares.sum(axis=1, keepdims=True)
    return (shares * (prices - np.square(points - centroids[:, None]).sum(axis=2))).sum(axis=1), centroids


def inside(places, box):
    return ((box[0] <= places) & (places <= box[1])).all(axis=-1)


def region_of(box, holes):
    return tree.Region.whole(box, np.zeros(1, int))._replace(holes=holes)


def random_cube(rng, points):
    middle, reach = points[rng.integers(len(points))], rng.uniform(0.1, 0.7) * np.ptp(points, axis=0) + 0.01
    cube = np.array([middle - reach, middle + reach])
    return np.where(rng.random(cube.shape) < 0.2, [[-np.inf], [np.inf]], cube)


@pytest.mark.parametrize("is_free", [True, False])
def test_pricing_refuses_a_ceiling_below_the_best_set_and_accepts_one_just_above_all(is_free):
    rng = np.random.default_rng(is_free)
    for _ in range(300):
        points, weights, _ = random_instance(rng, 11)
        prices = points.var(axis=0).sum() * rng.uniform(0.1, 2) * rng.uniform(-0.1, 1, len(points)) + 0.01
        values, centroids = set_values(points, weights, prices)
        box, holes = np.array([points.min(axis=0), points.max(axis=0)]), ()
        if not is_free:
            box, holes = random_cube(rng, points).clip(*box), (random_cube(rng, points),)[: rng.integers(2)]
        allowed = inside(centroids, box) & ~np.any([inside(centroids, hole) for hole in holes], axis=0)
        search = pricing._Search(points, weights, prices, region_of(box, holes), carry_on)
        margin = 1e-9 * weights @ np.abs(prices)
        assert search.stays_below(max(values.max(), 0) + margin, box)
        if allowed.any():
            assert not search.stays_below(values[allowed].max() - margin / 1000, box)


def test_shrinking_keeps_the_best_set_among_many_points_and_axes():
    """Only here are boxes shrunk often. Mean shift from every point finds a set that no ceiling may be below."""
    rng = np.random.default_rng(2)
    for _ in range(25):
        points = rng.normal(size=(80, 9)) * 0.8 ** np.arange(9)
        weights, prices = rng.uniform(0.5, 2, 80), np.square(points).sum(axis=1) * rng.uniform(0.8, 1.2, 80) + 0.3
        places = points
        for _ in range(50):
            gains = prices - np.square(points - places[:, None]).sum(axis=2)
            places = (gains > 0) * weights @ points / ((gains > 0) @ weights)[:, None]
        best, box = (gains.clip(0) @ weights).max(), np.array([points.min(axis=0), points.max(axis=0)])
        search = pricing._Search(points, weights, prices, region_of(box, ()), carry_on)
        assert not search.stays_below(best * (1 - 1e-12), box)
        assert search.stays_below(best * 1.05, box)


def test_a_box_is_empty_only_if_the_holes_cover_it():
    box, left = np.array([[0.0, 0], [2, 1]]), np.array([[-1.0, -1], [1, 2]])
    for start, is_covered in (1.0, True), (np.nextafter(1, 2), False):
        region = region_of(box, (left, np.array([[start, -1], [3, 2]])))
        assert pricing.is_empty(region, carry_on) == is_covered


def holds(region, centroids):
    slots = np.repeat(region.boxes, region.counts, axis=0)
    orders = (order for order in product(range(len(slots)), repeat=len(slots)) if len(set(order)) == len(slots))
    is_dealt = any(all(inside(centroids[c], box) for c, box in zip(order, slots, strict=True)) for order in orders)
    return is_dealt and not any(inside(centroids, hole).any() for hole in region.holes)


def test_both_splits_keep_any_centroids_in_some_child():
    rng = np.random.default_rng(3)
    for _ in range(40):
        centroids = rng.integers(9, size=(3, 2)) / 8  # They often lie on a face.
        region = tree.Region.whole(np.array([[0.0, 0], [1, 1]]), np.zeros(3, int))
        for _ in range(5):
            halves = tree.split_in_halves(
                region, group := rng.integers(len(region.boxes)), 0, region.boxes[group, :, 0].mean()
            )
            by_cube = tree.split_by_cube(region, np.sort(rng.integers(9, size=(2, 2)), axis=0) / 8)
            region = next(part for part in (halves if rng.random() < 0.5 else by_cube) if holds(part, centroids))
            assert region.counts.sum() == 3


def test_every_price_bounds_a_line_and_some_price_is_exact():
    rng = np.random.default_rng(4)
    for _ in range(60):
        points, weights, k = random_instance(rng)
        line = points[:, :1].copy()
        best, fewer = optimum(line, weights, k), optimum(line, weights, k - 1)
        assert line_bound(line, weights, k, fewer - best) >= best - 1e-10 * fewer - 1e-200
        for price in best * np.exp(2 * rng.normal(size=5)):
            assert line_bound(line, weights, k, price) <= best * (1 + 1e-13)


def test_a_far_outlier_costs_a_line_no_digits():
    rng = np.random.default_rng(8)
    for _ in range(20):
        line, weights = rng.normal(size=(8, 1)), np.exp(rng.normal(size=9))
        best, fewer = optimum(line, weights[:8], 3), optimum(line, weights[:8], 2)
        for outlier in -1e12, 1e12:
            assert line_bound(np.vstack([line, [outlier]]), weights, 4, fewer - best) == pytest.approx(best, rel=1e-8)


def test_the_closed_forms_are_valid_in_any_position_and_tight_on_principal_axes():
    rng = np.random.default_rng(5)
    for _ in range(100):
        points, weights, k = random_instance(rng)
        assert matrices.spectral_bound(points, weights, k) <= optimum(points, weights, k) * (1 + 1e-13)
        assert matrices.mean_bound(points, weights) == pytest.approx(optimum(points, weights, 1), rel=1e-10)
        centred = points - np.average(points, axis=0, weights=weights)
        _, values, axes = np.linalg.svd(np.sqrt(weights[:, None]) * centred, full_matrices=False)
        trailing = np.square(values[k - 1 :]).sum()
        assert matrices.spectral_bound(centred @ axes.T, weights, k) == pytest.approx(
            trailing, abs=1e-6 * values[0] ** 2
        )


def test_any_multipliers_give_a_valid_semidefinite_bound():
    """The level, lift and pull are fitted to a matrix that is built here, entry by entry."""
    rng = np.random.default_rng(6)
    for _ in range(60):
        points, weights, k = random_instance(rng)
        n, roots = len(points), np.sqrt(weights)
        costs = np.outer(roots, roots) * np.square(points - points[:, None]).sum(axis=2) / 2
        prices = (costs * rng.uniform(0.7, 1.5, costs.shape))[np.tril_indices(n, -1)]
        matrix = np.zeros((n, n))
        matrix[np.tril_indices(n, -1)] = np.minimum(prices, costs[np.tril_indices(n, -1)])
        matrix += matrix.T
        cuts = np.column_stack([rng.integers(3, size=4), rng.integers(2, 5, 4), rng.integers(n, size=(4, 4))])
        multipliers = rng.normal(size=4) * 0.1 * np.median(costs)
        for (negatives, size, *members), multiplier in zip(cuts, multipliers.clip(0) * weights.mean(), strict=True):
            for p, q in product(range(size if len(set(members[:size])) == size else 0), repeat=2):
                share = (p < negatives) if p == q else 0.5 if (p < negatives) == (q < negatives) else -0.5
                matrix[members[p], members[q]] -= share * multiplier / roots[members[p]] / roots[members[q]]
        axis = roots / np.linalg.norm(roots)
        basis = np.linalg.svd(axis[None])[2][1:].T
        values, vectors = np.linalg.eigh(basis.T @ matrix @ basis)
        level, along = values[k - 2], axis @ matrix @ axis
        lift = basis @ vectors[:, : k - 1] * np.sqrt(level - values[: k - 1])
        pull = matrix @ axis - (along + level) / 2 * axis
        named = {"cap": weights.max(), "unit": 1.0, "prices": prices, "cuts": cuts, "cut_multipliers": multipliers}
        size, exact = np.abs(matrix).sum(), along + values[: k - 1].sum()
        for rise, expected in (-1e-12 * size, exact), (1e-6 * size, 0.0):
            bound = matrices.sdp_bound(points, weights, k, arrays_of(**named, level=level + rise, lift=lift, pull=pull))
            assert bound == pytest.approx(expected, abs=1e-10 * size)
        assert exact <= all_clusterings(points, weights, k)[0].min() + 1e-12 * size


def test_a_frame_accounts_for_any_axes_and_for_its_own_rounding():
    def exact_cost(rows):
        columns = [[Fraction(value) for value in column] for column in rows.T]
        return sum(sum(x * x for x in column) - sum(column) ** 2 / len(column) for column in columns)

    rng = np.random.default_rng(7)
    for trial in range(150):
        rows, origin = rng.normal(size=(4, 3)), rng.normal(size=3) * 10.0 ** rng.integers(10)
        axes = [None, np.linalg.qr(rng.normal(size=(3, 3)))[0], rng.uniform(-2, 2, (3, 2))][trial % 3]
        frame = transformed(rows, np.ones(4), origin, 0, axes)
        computed, truth = float(exact_cost(frame.points)), exact_cost(rows)
        assert frame.proved(computed) <= truth
        assert frame.needed(float(truth)) >= computed
