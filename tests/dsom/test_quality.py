"""The quality measures against their definitions, and super-clusters against Ward's method."""

import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.manifold import trustworthiness
from sklearn.metrics import adjusted_rand_score

from certiclust import DissimilaritySOM, InputError, RelationalSOM
from certiclust.dsom import Grid, preservation
from certiclust.dsom.grid import super_clusters, u_matrix
from certiclust.dsom.quality import topographic_faults
from certiclust.dsom.training import Placement


def by_definition(D, on_map, k, tie_order):
    """M1 and M2 when `tie_order(i, others)` gives the two rankings around item i."""
    n, penalties = len(D), np.zeros(2)
    for i in range(n):
        others = np.delete(np.arange(n), i)
        in_data, shown = (np.argsort(order) + 1 for order in tie_order(D[i, others], on_map[i, others]))
        penalties += np.maximum(in_data - k, 0)[shown <= k].sum(), np.maximum(shown - k, 0)[in_data <= k].sum()
    return 1 - 2 * penalties / (n * k * (2 * n - 3 * k - 1))


def best_order(near, steps):
    return np.lexsort((steps, near)), np.lexsort((near, steps))


def worst_order(near, steps):
    return np.lexsort((-steps, near)), np.lexsort((-np.arange(len(near)), -near, steps))


@pytest.mark.parametrize("seed", range(4))
def test_the_measures_with_ties_match_their_definition_and_bracket_any_order(seed):
    rng, grid = np.random.default_rng(seed), Grid(2, 3)
    D, labels = squareform(pdist(rng.integers(3, size=(25, 3)), "cityblock")), rng.integers(6, size=25)
    on_map, scores = grid.steps[np.ix_(labels, labels)], preservation(D, labels, grid, k_max=12)

    def any_order(near, steps):
        return np.lexsort((rng.random(24), near)), np.lexsort((rng.random(24), steps))

    for k in (1, 2, 7, 12):
        np.testing.assert_allclose(scores.best[:, k - 1], by_definition(D, on_map, k, best_order))
        np.testing.assert_allclose(scores.worst[:, k - 1], by_definition(D, on_map, k, worst_order))
        between = by_definition(D, on_map, k, any_order)
        assert (scores.worst[:, k - 1] <= between).all() and (between <= scores.best[:, k - 1]).all()


def test_without_ties_trustworthiness_is_scikit_learns():
    marks = np.array([0, 1, 4, 13, 28, 33, 47, 54, 64, 70, 72])  # A Golomb ruler: no two gaps are equal.
    X = np.random.default_rng(0).normal(size=(11, 4))
    scores = preservation(pdist(X), marks, Grid(1, 73), k_max=4)
    assert scores.curves[0, 3] == pytest.approx(trustworthiness(X, marks[:, None], n_neighbors=4))
    assert scores.curves[1, 3] == pytest.approx(trustworthiness(marks[:, None], X, n_neighbors=4))


def test_rounding_noise_does_not_break_ties():
    rng = np.random.default_rng(0)
    points, labels = rng.integers(5, size=(40, 2)), rng.integers(9, size=40)
    exact, noisy = (preservation(pdist(points * unit), labels, Grid(3, 3)) for unit in (1, 0.1))
    assert np.array_equal(exact.worst, noisy.worst)


def test_a_perfect_map_of_a_line():
    X = np.arange(8.0)
    quality = DissimilaritySOM((1, 8), "euclidean").fit(X).quality(X)
    assert (quality.preservation.best == 1).all()
    assert (quality.quantization_error, quality.topographic_error, quality.collisions) == (0, 0, 0)


def test_a_tie_for_the_next_unit_counts_in_part():
    distances = np.array([[0, 1, 2, 2], [0, 2, 1, 2], [0, 1, 1, 2]], float).T
    assert topographic_faults(Placement(np.zeros(3, int), distances), Grid(1, 4)).tolist() == [0, 1, 0.5]


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_a_sample_estimates_the_quality(metric):
    points = np.random.default_rng(0).normal(size=(600, 4))
    X = points if metric == "euclidean" else squareform(pdist(points))
    som = RelationalSOM((7, 7), metric).fit(X)
    whole, part = som.quality(X), som.quality(X, max_samples=300)
    assert (whole.n_items, part.n_items) == (600, 300)
    assert (part.trustworthiness, part.continuity) == pytest.approx((whole.trustworthiness, whole.continuity), abs=0.02)


@pytest.mark.parametrize(
    ("n", "labels", "k_max", "message"),
    [(4, [0, 1, 1, 2], None, "unit from 0 to 1"), (4, [0, 0, 1, 1], 2, "at most 1"), (2, [0, 1], None, "at least 3")],
)
def test_what_cannot_be_scored_is_refused(n, labels, k_max, message):
    with pytest.raises(InputError, match=message):
        preservation(1 - np.eye(n), labels, Grid(1, 2), k_max)


def test_the_u_matrix_is_the_mean_over_the_neighbours():
    assert u_matrix(squareform(pdist([[0], [1], [5]])), Grid(1, 3)).tolist() == [1, 2.5, 4]


def test_each_merge_is_the_touching_pair_that_adds_least_variance():
    rng, grid = np.random.default_rng(0), Grid(3, 4)
    points, hits = rng.normal(size=(12, 2)), rng.uniform(1, 9, 12)

    def variance(regions):
        means = np.array([np.average(points, axis=0, weights=hits * (regions == region)) for region in regions])
        return hits @ ((points - means) ** 2).sum(axis=1)

    for fine, coarse in (
        (super_clusters(squareform(pdist(points)), hits, grid, k + d) for d in (1, 0)) for k in (9, 5, 2)
    ):
        merges = [np.where(fine == a, b, fine) for a, b in fine[np.argwhere(grid.steps == 1)] if a != b]
        assert variance(coarse) == pytest.approx(min(map(variance, merges)))


@pytest.mark.parametrize("kind", [DissimilaritySOM, RelationalSOM])
def test_super_clusters_are_connected_and_find_clear_groups(kind):
    truth = np.repeat(range(3), [60, 90, 120])
    X = np.random.default_rng(0).normal(size=(270, 3)) + 12 * np.eye(3)[truth]
    som = kind((6, 6), "euclidean").fit(X)
    regions, touching = som.super_clusters(3), nx.from_numpy_array(som.grid_.steps == 1)
    assert adjusted_rand_score(truth, regions[som.labels_]) == 1
    assert all(nx.is_connected(touching.subgraph(np.flatnonzero(regions == region))) for region in range(3))
