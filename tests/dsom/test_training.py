"""The fast training loop against the equations as they are printed, and the quality that the defaults reach."""

from itertools import pairwise

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist as edit_distances
from scipy.spatial.distance import cdist

from certiclust import DissimilaritySOM, RelationalSOM
from certiclust.dsom import Grid, preservation
from certiclust.dsom.matching import best_units
from certiclust.dsom.sample import UnitSums, draw_sample
from certiclust.dsom.spaces import as_space
from certiclust.instances import WORD_LISTS, words

POINTS = np.random.default_rng(0).normal(size=(120, 3))
WEIGHTS = np.random.default_rng(1).uniform(1, 3, 120)


@pytest.fixture(scope="module")
def stems():
    return edit_distances(words(), words(), scorer=Levenshtein.normalized_distance)


def after(som, epochs):
    return som.set_params(callback=lambda epoch: epoch.number == epochs).fit(POINTS, sample_weight=WEIGHTS)


@pytest.mark.parametrize("rule", ["r", "ks", "ecgr", "mean"])
def test_median_epochs_follow_equations_1_3_and_5(rule):
    som, D = DissimilaritySOM((3, 4), "euclidean", matching=rule, sigma=(1.5, 0.6), n_epochs=5), cdist(POINTS, POINTS)
    matrices = list(som.cost_matrices(POINTS, WEIGHTS))
    widths = np.geomspace(1.5, 0.6, 5)
    for epoch, (sigma, next_sigma) in enumerate(pairwise(widths), start=1):
        chosen, steps = after(som, epoch).prototype_indices_, som.grid_.steps
        h = np.exp(-0.5 * (steps / sigma) ** 2)
        mixing = {"ecgr": h, "mean": h / h.sum(axis=1, keepdims=True)}.get(rule, np.eye(12))
        labels = (mixing @ D[chosen]).argmin(axis=0)
        if rule == "mean":
            labels[chosen] = range(12)
        assert np.array_equal(som.labels_, labels)
        assert som.history_[-1].quantization_error == pytest.approx(som.inertia_ / WEIGHTS.sum())
        equation_5 = np.exp(-0.5 * (steps / next_sigma) ** 2)[:, labels] * WEIGHTS / WEIGHTS.mean() @ D
        np.testing.assert_allclose(matrices[epoch], equation_5, rtol=1e-5)


def test_on_euclidean_distances_the_relational_map_is_the_batch_som():
    som = RelationalSOM((3, 4), "euclidean", balance=False, sigma=(1, 1))
    shares = np.exp(-0.5 * Grid(3, 4).steps ** 2.0)[:, after(som, 3).labels_] * WEIGHTS
    means = shares @ POINTS / shares.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(after(som, 4).transform(2 * POINTS), cdist(2 * POINTS, means), atol=1e-4)
    np.testing.assert_allclose(som.unit_dissimilarities_, cdist(means, means), atol=1e-4)
    assert np.array_equal(som.labels_, cdist(POINTS, means).argmin(axis=1))
    by_distances_alone = after(som.set_params(metric="minkowski"), 4)
    np.testing.assert_allclose(by_distances_alone.transform(2 * POINTS), cdist(2 * POINTS, means), atol=1e-4)


@pytest.mark.parametrize("topology", ["hexagonal", "rectangular"])
def test_the_growing_neighbourhood_compares_ring_after_ring(topology):
    rng, grid = np.random.default_rng(0), Grid(4, 5, topology)
    scores, lots = rng.integers(3, size=(20, 700)).astype(float), rng.integers(2**63, size=700, dtype=np.uint64)
    by_ring = np.array([(grid.steps == radius) @ scores for radius in range(grid.steps.max() + 1)])
    for item, unit in enumerate(best_units(scores, lots, grid)):
        assert by_ring[:, unit, item].tolist() == min(by_ring[:, :, item].T.tolist())


def test_lots_share_a_tie_evenly():
    scores = np.tile([[1.0], [2.0], [1.0], [1.0]], 3000)
    counts = np.bincount(best_units(scores, np.arange(3000, dtype=np.uint64) * 7))
    assert counts.tolist() == pytest.approx([1000, 0, 1000, 1000], rel=0.1)


def test_rule_r_settles_although_edit_distances_tie():
    som = DissimilaritySOM((3, 3), "levenshtein", matching="r", sigma=(1, 0.1)).fit(words()[::8])
    assert som.history_[0].moved > 0 == som.history_[-1].moved


@pytest.mark.parametrize("squared", [False, True])
def test_sums_follow_the_items_that_move(squared):
    rng = np.random.default_rng(0)
    sample = draw_sample(as_space(POINTS, "euclidean"), WEIGHTS, Grid(1, 5), None, rng)
    sums, labels = UnitSums(sample, 5, squared), rng.integers(5, size=120)
    for share in (1, 0.1, 0.9, 0, 0.3):
        labels = np.where((rng.random(120) < share) | (labels == 4), rng.integers(4, size=120), labels)
        sums.move_to(labels)
        expected = (np.arange(5)[:, None] == labels) * sample.weights @ sample.table ** (1 + squared)
        np.testing.assert_allclose(sums.values, expected, rtol=1e-5)


def test_a_sample_keeps_the_heavy_items_and_their_share_of_the_weight():
    weights = np.r_[np.ones(2000), 500, 500]
    sample = draw_sample(as_space(np.arange(2002), "euclidean"), weights, Grid(1, 2), 400, np.random.default_rng(0))
    assert len(sample) == 400
    assert sample.indices[-2:].tolist() == [2000, 2001]
    assert sample.weights[-2:].sum() / sample.weights.sum() == pytest.approx(1 / 3, rel=0.1)


def mean_curves(som, D, seeds):
    labels = (som.set_params(random_state=seed).fit(D).labels_ for seed in range(seeds))
    return np.mean([preservation(D, units, Grid(10, 10)).curves for units in labels], axis=0)


@pytest.mark.parametrize(("kind", "least"), [(DissimilaritySOM, (0.71, 0.66)), (RelationalSOM, (0.78, 0.72))])
def test_the_defaults_reach_their_quality_on_the_stems(stems, kind, least):
    assert (mean_curves(kind(), stems, seeds=10).mean(axis=1) >= least).all()


def test_the_papers_search_gains_about_four_and_six_per_cent(stems):
    som = DissimilaritySOM(matching="ks", collisions="allowed", sigma=(5, 0.3), n_epochs=100, init="random")
    plain = mean_curves(som, stems, seeds=3)
    assert som.collisions_ > 0
    searched = mean_curves(som.set_params(collisions="branch_and_bound"), stems, seeds=3)
    assert not any(epoch.collisions for epoch in som.history_)
    assert (searched / plain - 1).mean(axis=1).tolist() == pytest.approx([0.04, 0.06], abs=0.02)


def test_the_word_lists_have_their_sizes():
    assert {name: len(set(words(name))) for name in WORD_LISTS} == {"scowl10": 4373, "singular": 3205, "stems": 2224}
