"""Every form of input, the invariances that users count on, and the refusals."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein
from scipy.spatial.distance import cityblock, pdist, squareform
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import estimator_checks_generator

from certiclust import DissimilaritySOM, InputError, RelationalSOM
from certiclust.dsom.spaces import as_space
from certiclust.dsom.spaces.strings import STRING_METRICS
from certiclust.instances import words

POINTS = np.random.default_rng(0).integers(30, size=(70, 3))
D = squareform(pdist(POINTS, "cityblock"))
STRINGS = words()[::30]


@pytest.fixture(params=[DissimilaritySOM, RelationalSOM])
def new(request):
    return lambda *metric, **options: request.param((3, 3), *metric, n_epochs=8, **options)


def test_every_form_of_the_same_distances_gives_the_same_map(new):
    expected, frozen = new().fit(D).labels_, D.copy()
    frozen.flags.writeable = False
    spread_out = np.repeat(D, 2, axis=1)[:, ::2]
    for X in (squareform(D), D.tolist(), D.T, frozen, spread_out, pd.DataFrame(D), *map(D.astype, "Bfie")):
        som = new().fit(X)
        assert np.array_equal(som.labels_, expected)
        assert np.array_equal(som.predict(X), expected)
    for metric in ("cityblock", "manhattan", cityblock):
        assert np.array_equal(new(metric).fit(pd.DataFrame(POINTS)).labels_, expected)


def test_strings_come_in_any_container_under_a_name_or_a_function(new):
    expected = new("levenshtein").fit(STRINGS)
    assert list(expected.prototype_names_) == [STRINGS[index] for index in expected.prototype_indices_]
    for X in (np.array(STRINGS), pd.Series(STRINGS), pd.DataFrame({"word": STRINGS}), tuple(STRINGS), iter(STRINGS)):
        assert np.array_equal(new("levenshtein").fit(X).labels_, expected.labels_)
    for metric in (Levenshtein.distance, lambda a, b: Levenshtein.distance(a, b)):
        assert np.array_equal(new(metric, n_jobs=1).fit(STRINGS).labels_, expected.labels_)


@pytest.mark.parametrize("metric", STRING_METRICS)
def test_each_edit_distance_is_a_dissimilarity(metric):
    assert len(set(DissimilaritySOM((2, 2), metric, n_epochs=1).fit(STRINGS).labels_)) == 4


def test_metric_params_reach_the_metric():
    space = as_space(["Cat", "cut"], "levenshtein", {"weights": (1, 1, 2), "processor": str.lower})
    assert space.square(np.arange(2))[0, 1] == 2
    assert as_space([[0, 0], [3, 4]], "minkowski", {"p": 1}).square(np.arange(2))[0, 1] == 7


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_scales_are_estimated_once_from_the_training_data(new, metric):
    som = new(metric).fit(POINTS * [1, 1e6, 1e-6])
    assert np.array_equal(som.predict(POINTS[:2] * [1, 1e6, 1e-6]), som.labels_[:2])
    np.testing.assert_allclose(as_space(POINTS, metric).square(np.arange(70)), squareform(pdist(POINTS, metric)))


@pytest.mark.parametrize("weight", [None, "weight"])
def test_a_graph_is_mapped_by_its_shortest_paths_and_may_grow(new, weight):
    graph = nx.les_miserables_graph()
    som = new(metric_params={"weight": weight}).fit(graph)
    assert np.array_equal(som.labels_, new().fit(nx.floyd_warshall_numpy(graph, weight=weight)).labels_)
    assert som.predict(["Valjean"])[0] == som.labels_[list(graph).index("Valjean")]
    with pytest.raises(InputError, match="'Reader' is not a node"):
        som.predict(["Reader"])
    graph.add_edge("Reader", "Valjean", weight=1)
    assert np.array_equal(som.predict(graph)[:-1], som.labels_)


def test_nodes_may_be_tuples_and_edges_parallel_or_of_no_length():
    graph = nx.MultiGraph([((0, 0), (0, 1), {"km": 5}), ((0, 0), (0, 1), {"km": 2}), ((0, 1), (1, 1), {"km": 0})])
    space = as_space(graph, "precomputed", {"weight": "km"})
    assert space.square(np.arange(3))[0].tolist() == [0, 2, 2]
    assert DissimilaritySOM((1, 3)).fit(graph).prototype_names_[1] == (0, 1)


def test_weights_are_repeats_and_a_weightless_item_is_only_placed(new):
    counts = np.random.default_rng(0).integers(4, size=70)
    weighted = new("euclidean").fit(POINTS, sample_weight=counts)
    repeated = new("euclidean").fit(POINTS.repeat(counts, axis=0))
    assert np.array_equal(weighted.labels_, repeated.predict(POINTS))
    assert np.array_equal(weighted.hits_, repeated.hits_)
    assert weighted.inertia_ == pytest.approx(repeated.inertia_)
    assert counts[weighted.prototype_indices_].all()


@pytest.mark.parametrize("unit", [1e-100, 1e-9, 1e9, 1e100])
def test_the_unit_of_measurement_changes_no_label(new, unit):
    distances = pdist(np.random.default_rng(0).normal(size=(70, 2)))
    assert np.array_equal(new().fit(distances * unit).labels_, new().fit(distances).labels_)


def test_a_far_outlier_does_not_drown_the_others():
    X = np.r_[np.random.default_rng(0).random((200, 2)), [[1e9, 1e9]]]
    som = DissimilaritySOM((4, 4), "euclidean").fit(X)
    assert som.quality(X[:200]).trustworthiness > 0.85


def test_a_unit_out_of_every_items_reach_stays_finite():
    som = RelationalSOM((1, 12), "euclidean", sigma=(9, 0.01), n_epochs=2, balance=False).fit(np.arange(12) ** 3)
    assert (som.hits_ == 0).any()
    assert np.isfinite(som.transform(np.arange(5))).all()
    assert len(set(som.prototype_indices_)) == 12


def test_a_large_input_is_never_measured_in_full(new):
    calls = []
    som = new(lambda a, b: calls.append(0) or abs(a - b), max_samples=20).fit(range(500))
    assert len(calls) < 500 * 22
    assert som.quality(range(0, 500, 10)).trustworthiness > 0.7


def test_placing_in_blocks_and_strips_changes_nothing(new, monkeypatch):
    som = new("cosine").fit(POINTS)
    expected = som.transform(POINTS)
    monkeypatch.setattr("certiclust.dsom.spaces.base.BLOCK_CELLS", 100)
    monkeypatch.setattr("certiclust.dsom.spaces.base.Space.block_size", 13)
    assert np.array_equal(som.transform(POINTS), expected)


def test_a_pickle_predicts_alike_and_does_not_hold_the_matrix(new):
    for metric, X in [("precomputed", D), ("levenshtein", STRINGS), ("shortest_path", nx.karate_club_graph())]:
        saved = pickle.dumps(som := new(metric).fit(X))
        assert np.array_equal(pickle.loads(saved).predict(X), som.labels_)
        assert len(saved) < D.nbytes / 2


def test_cross_validation_cuts_a_precomputed_matrix_both_ways(new):
    np.testing.assert_allclose(cross_val_score(new(), D, cv=2), cross_val_score(new("cityblock"), POINTS, cv=2))


def test_a_labelled_matrix_names_its_prototypes_and_its_faults(new):
    frame = pd.DataFrame(D.copy(), index=STRINGS[:70], columns=STRINGS[:70])
    som = new().fit(frame)
    assert list(som.prototype_names_) == list(frame.index[som.prototype_indices_])
    with pytest.raises(ValueError, match="same order"):
        som.predict(frame.iloc[:, ::-1])
    frame.iloc[2, 1] = np.nan
    with pytest.raises(InputError, match=f"between '{STRINGS[1]}' and '{STRINGS[2]}' is NaN"):
        new().fit(frame)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64])
def test_any_one_asymmetric_cell_is_found(dtype):
    rng = np.random.default_rng(0)
    clean = squareform(rng.integers(1, 99, size=300 * 299 // 2)).astype(dtype)
    for i, j in [(0, 299), (299, 298), (127, 128), *rng.permutation(300)[:20].reshape(-1, 2)]:
        faulty = clean.copy()
        faulty[i, j] += 1
        with pytest.raises(InputError, match=f"from item {min(i, j)} to item {max(i, j)} "):
            as_space(faulty, "precomputed")


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (POINTS, {}, "must be square.*metric='euclidean'"),
        (np.ones(5), {}, "not the n"),
        (np.empty((0, 0)), {}, "no rows"),
        (np.exp(-D), {}, "item 0 to itself is 1, not 0: if these are similarities"),
        (-D, {}, "between item 0 and item 1 is -"),
        (np.where(D[0, 1] == D, np.inf, D), {}, "between item 0 and item 1 is inf"),
        (np.triu(D), {}, "only one triangle"),
        (D * 1e200, {}, "too extreme"),
        (D * 1e-200, {}, "too extreme"),
        (np.zeros((9, 9)), {}, "1 distinct items"),
        (STRINGS, {}, "holds strings"),
        (STRINGS, {"metric": "euclidean"}, "must be one of 'levenshtein'"),
        (STRINGS, {"metric": "levenshtein", "metric_params": {"weights": (1, 2, 3)}}, "the other way"),
        (STRINGS, {"metric": fuzz.ratio}, "'a' to itself is 100"),
        ([*STRINGS, None], {"metric": "levenshtein"}, "item 75 is None"),
        ("cat", {"metric": "levenshtein"}, "X is a str"),
        (set(STRINGS), {"metric": "levenshtein"}, "X is a set"),
        ([], {"metric": "levenshtein"}, "no items"),
        (POINTS, {"metric": "euclid_"}, "SciPy cannot"),
        (POINTS, {"metric": "levenshtein"}, "not a string"),
        (np.r_[POINTS, [[0, 0, 0]]], {"metric": "cosine"}, "undefined for item 70, as all its values are 0"),
        (range(9), {"metric": lambda a, b: max(a - b, 0)}, "the other way"),
        (nx.path_graph(9, nx.DiGraph), {}, "to_undirected"),
        (nx.path_graph(9), {"metric_params": {"weight": "km"}}, "edge 0 - 1 has km=None"),
        (nx.path_graph(9), {"metric": "cosine"}, "shortest paths"),
        (np.arange(30_001), {"metric": "euclidean", "max_samples": None}, "limit of 30,000"),
        (D, {"shape": (51, 50)}, "limit of 2,500 units"),
        (D, {"shape": 4}, "rows, columns"),
        (D, {"shape": (0, 4)}, "at least 1"),
        (D, {"sigma": (1, 0)}, "sigma must be"),
        (D, {"n_epochs": 0}, "n_epochs"),
        (D, {"max_samples": 3}, "at least 4"),
        (D, {"collisions": "none"}, "'allowed'"),
    ],
)
def test_bad_input_is_refused_with_its_cause(X, options, message):
    with pytest.raises(InputError, match=message):
        DissimilaritySOM(**{"shape": (2, 2)} | options).fit(X)


def test_new_items_are_checked_too(new):
    som = new().fit(D)
    with pytest.raises(InputError, match="dissimilarities to the 70 items"):
        som.predict(D[:, :5])
    with pytest.raises(InputError, match="item 1 and an item of the map is NaN"):
        som.predict(D[:2] * [[1], [np.nan]])
    with pytest.raises(InputError, match="pass the matrix that was fitted"):
        som.quality(D[:9])


@pytest.mark.parametrize("kind", [DissimilaritySOM, RelationalSOM])
def test_scikit_learns_checks(kind):
    exempt = {
        "check_sample_weight_equivalence_on_dense_data": "it shuffles the rows, whose order the start and lots follow",
        "check_fit1d": "a flat sequence is one column",
        "check_array_api_input": "only NumPy is supported",
        **dict.fromkeys(
            [
                "check_complex_data",
                "check_dtype_object",
                "check_estimators_empty_data_messages",
                "check_fit2d_predict1d",
            ],
            "the input is refused, in other words",
        ),
    }
    for som, check in estimator_checks_generator(kind((1, 3), "euclidean", n_epochs=3)):
        if check.func.__name__ not in exempt:
            check(som)
