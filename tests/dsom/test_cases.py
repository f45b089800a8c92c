"""Small inputs that trip other tools for maps, with their right answers."""

import networkx as nx
import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from scipy.spatial.distance import pdist, squareform

from certiclust import DissimilaritySOM, InputError, RelationalSOM
from certiclust.dsom import Grid
from certiclust.dsom.collisions import TREATMENTS
from certiclust.instances import words

RHYMES = ["cat", "bat", "hat", "dog", "fog", "log"]
both_maps = pytest.mark.parametrize("kind", [DissimilaritySOM, RelationalSOM])


@both_maps
@pytest.mark.parametrize("seed", range(3))
def test_rhymes_get_one_unit_each_and_a_new_word_joins_its_rhyme(kind, seed):
    som = kind((1, 2), "levenshtein", random_state=seed).fit(RHYMES)
    assert sorted(name[1:] for name in som.prototype_names_) == ["at", "og"]
    assert sum(map(Levenshtein.distance, RHYMES, som.prototype_names_[som.labels_])) == 4
    assert som.predict(["mat"])[0] == som.labels_[0]


def test_inertia_is_the_total_error():
    assert DissimilaritySOM((1, 2), "levenshtein").fit(RHYMES).inertia_ == 4


@pytest.mark.parametrize("limit", [None, 150])
@pytest.mark.parametrize(
    "som",
    [
        RelationalSOM(),
        *(DissimilaritySOM(matching=rule) for rule in ("mean", "ks", "ecgr", "r")),
        DissimilaritySOM(matching="r", collisions="allowed"),
    ],
    ids=repr,
)
def test_predict_repeats_the_labels_despite_ties_in_any_order_and_company(som, limit):
    strings = words()[::7] + words()[:70:7]
    D, order = cdist(strings, strings, scorer=Levenshtein.distance), np.random.default_rng(0).permutation(len(strings))
    labels = som.set_params(shape=(4, 5), metric="levenshtein", n_epochs=8, max_samples=limit).fit(strings).labels_
    assert np.array_equal(som.predict([strings[i] for i in order]), labels[order])
    assert [som.predict([string])[0] for string in strings[:20]] == labels[:20].tolist()
    assert np.array_equal(som.set_params(metric="precomputed").fit(D).predict(D[order]), labels[order])


@both_maps
@pytest.mark.parametrize(
    ("X", "metric"),
    [
        (list("aaabc"), "levenshtein"),
        (squareform(pdist([[0], [0], [0], [1], [3]])), "precomputed"),
        ([[0.0], [-0.0], [0.0], [1.0], [3.0]], "euclidean"),
        ([[1, 1], [2, 2], [7, 7], [1, 0], [0, 1]], "cosine"),
        ([["a"], ["A"], ["a"], ["b"], ["c"]], lambda a, b: a[0].lower() != b[0].lower()),
    ],
)
def test_equal_items_are_one_item(kind, X, metric):
    som = kind((1, 3), metric).fit(X)
    assert sorted(som.prototype_indices_) == [0, 3, 4]
    assert sorted(som.hits_) == [1, 1, 3]
    with pytest.raises(InputError, match="3 distinct items for 4 units"):
        kind((2, 2), metric).fit(X)


def test_items_at_dissimilarity_zero_stay_apart_if_others_tell_them_apart():
    D = [[0, 0, 1], [0, 0, 5], [1, 5, 0]]
    assert sorted(DissimilaritySOM((1, 3)).fit(D).prototype_indices_) == [0, 1, 2]


@pytest.mark.parametrize(("name", "total"), [("greedy", 10), ("exact", 3), ("scipy", 3), ("networkx", 3), ("highs", 3)])
def test_greedy_takes_what_the_next_unit_needs(name, total):
    costs = np.array([[1.0, 2, 9], [1, 9, 9]])
    assert costs[[0, 1], TREATMENTS[name](costs, None, None)].sum() == total


@both_maps
def test_an_asymmetric_pair_is_named_and_noise_is_accepted(kind):
    D = squareform(pdist(np.arange(40.0)[:, None] ** 1.5))
    noisy = D + np.random.default_rng(0).uniform(-1e-16, 1e-16, D.shape) * (1 + D)
    som = kind((2, 2)).fit(noisy)
    assert np.array_equal(som.labels_, kind((2, 2)).fit(D).labels_)
    assert np.array_equal(som.predict(noisy), som.labels_)
    D[1, 0] = 5
    with pytest.raises(InputError, match="from item 0 to item 1 is 1, but 5 the other way"):
        kind((2, 2)).fit(D)


@both_maps
def test_a_graph_in_two_pieces_is_refused_with_a_way_out(kind):
    with pytest.raises(InputError, match=r"2 pieces, with no path from 'a' to 'c'.*connected_components"):
        kind((1, 2)).fit(nx.Graph(["ab", "cd"]))


@both_maps
@pytest.mark.parametrize("shape", [(11, 7), (7, 11), (1, 5), (5, 1), (1, 1)])
@pytest.mark.parametrize("topology", ["hexagonal", "rectangular"])
def test_maps_of_any_shape_have_distinct_prototypes_in_their_own_units(kind, shape, topology):
    som = kind(shape, "normalized_levenshtein", topology=topology, n_epochs=6).fit(words()[::10])
    occupied = np.flatnonzero(som.hits_)
    assert len(set(som.prototype_names_)) == shape[0] * shape[1]
    assert np.array_equal(som.labels_[som.prototype_indices_[occupied]], occupied)


@pytest.mark.parametrize("shape", [(11, 7), (7, 11), (1, 5), (5, 1)])
@pytest.mark.parametrize(("topology", "neighbors"), [("hexagonal", 6), ("rectangular", 4)])
def test_steps_are_shortest_walks_between_cells_that_touch(shape, topology, neighbors):
    grid = Grid(*shape, topology)
    touching = nx.from_numpy_array(np.isclose(squareform(pdist(grid.positions)), 1))
    assert np.array_equal(grid.steps, nx.floyd_warshall_numpy(touching))
    if min(shape) > 1:
        inner = grid.steps[3 * grid.columns + 3]
        assert (inner == 1).sum() == neighbors
        assert (inner <= 2).sum() == grid.within_two_steps == {6: 19, 4: 13}[neighbors]
