"""The whole search: against enumeration, from poor starts, on known optima, and at its limits."""

import networkx
import numpy as np
import pytest
from enumeration import all_clusterings, optimum, random_instance
from sklearn.cluster import KMeans

import certiclust
from certiclust import instances
from certiclust.bnb import tuning
from certiclust.bnb.bounds.assignment import bound as rounds
from certiclust.bnb.bounds.spectral import spectral_bound

RING = np.column_stack([np.cos(np.arange(11) * 2 * np.pi / 11), np.sin(np.arange(11) * 2 * np.pi / 11)])
"""With k = 3 its optimum is tied eleven ways."""
BLOB = np.random.default_rng(1).normal(size=(200, 3))
"""It has no clusters, so with k = 3 the search must branch."""


def distinct_instances(seeds):
    for seed in seeds:
        points, weights, k = random_instance(np.random.default_rng(seed))
        if len(np.unique(points, axis=0)) > k:
            yield seed, points, weights, k, optimum(points, weights, k)


@pytest.mark.parametrize("gap", [1e-4, 1e-7])
def test_the_search_proves_the_enumerated_optimum(gap):
    for seed, points, weights, k, best in distinct_instances(range(200)):
        result = certiclust.solve(points, k, weights, bound="assignment", gap=gap, random_state=seed)
        assert result.status == "optimal", seed
        assert result.lower_bound <= best <= result.objective * (1 + 1e-12), seed


def test_a_poor_incumbent_and_no_heuristics_never_lift_the_bound_past_the_optimum(monkeypatch):
    """The incumbent stays bad, so only the bound's validity keeps it below the optimum, deep into the tree."""
    monkeypatch.setattr(rounds, "search_masses", lambda problem, masses, best, *_: (best, 0.0))
    monkeypatch.setattr(
        rounds.tuning, "CONFIRMING_SLACK", 1e-3
    )  # Far from the target, bounds are otherwise left loose.
    monkeypatch.setattr(rounds.tuning, "BRANCH_SHARE", 0.02)
    branched = tight = 0
    for seed, points, weights, k, best in distinct_instances(range(40)):
        costs, centroids = all_clusterings(points, weights, k)
        init = 0.9 * centroids[np.argsort(costs)[2]] + 0.1 * points[0]
        result = certiclust.solve(points, k, weights, bound="assignment", heuristic="ub1", init=init, node_limit=7)
        assert result.lower_bound <= best, seed
        branched, tight = branched + (result.nodes > 1), tight + (result.lower_bound > 0.95 * best)
    assert min(branched, tight) > 20


def test_the_spectral_bound_is_below_the_optimum_even_beside_an_outlier():
    for seed, points, weights, k, _ in distinct_instances(range(200)):
        far = points.copy()
        far[0] *= 10.0 ** (seed % 7)
        assert spectral_bound(far, weights, k) <= optimum(far, weights, k), seed


def test_the_spectral_bound_is_exact_for_two_parallel_pairs(rectangle):
    assert certiclust.solve(rectangle, 2, time_limit=0).lower_bound == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "k", "cost"),
    [
        ("iris", 2, 152.3479518),
        ("iris", 3, 78.85144143),
        ("iris", 4, 57.22847321),
        ("iris", 5, 46.44618205),
        ("glass", 2, 819.6292545),
        ("glass", 15, 155.7664681),
        ("glass", 30, 63.24781178),
        ("wine", 7, 412137.5091),
    ],
)
def test_known_optima_are_proved_to_seven_digits(name, k, cost):
    result = certiclust.solve(instances.load(name), k, gap=1e-7)
    assert result.status == "optimal"
    assert result.objective == pytest.approx(cost, rel=1e-7)
    assert result.lower_bound <= cost * (1 + 1e-9)


def test_prices_found_on_summaries_prove_the_cost_of_all_the_points():
    points = instances.syn(60_000, 3)
    result = certiclust.solve(points, 4)
    assert result.status == "optimal"
    assert result.lower_bound <= KMeans(4, n_init=3, random_state=0, tol=0).fit(points).inertia_


@pytest.mark.parametrize("distance", [1e7, 1e11, 1e15, 3.4e38])
@pytest.mark.parametrize("columns", [[0], [0, 1, 2]])
def test_a_far_row_is_a_cluster_of_its_own_and_costs_nothing(distance, columns):
    """Rounding in wide boxes once passed for a high site, and centring once merged all the other rows."""
    points = np.random.default_rng(0).normal(size=(9, 3))
    best = optimum(points[1:], np.ones(8), 3)
    points[0, columns] = distance
    result = certiclust.solve(points, 4, time_limit=10)
    assert result.status == "optimal"
    assert result.lower_bound <= best == pytest.approx(result.objective)


def test_light_points_tied_between_heavy_ones_are_proved():
    weights = [7e5, 9e5, 0.4, 2e-4, 0.24]
    result = certiclust.solve(np.eye(5), 4, weights, bound="assignment", node_limit=50)
    assert result.status == "optimal"
    assert result.lower_bound <= optimum(np.eye(5), np.array(weights), 4)


def test_tied_optima_are_proved():
    result = certiclust.solve(RING, 3, gap=1e-7)
    assert result.status == "optimal"
    assert result.lower_bound <= optimum(RING, np.ones(11), 3)


def test_one_cluster_is_proved_to_the_least_gap_among_many_rows():
    assert certiclust.solve(np.random.default_rng(0).normal(size=(300_000, 8)), 1, gap=1e-9).status == "optimal"


@pytest.mark.parametrize(
    ("points", "weights", "message"),
    [
        (np.array([0, 1, 4, 5]) + 2**60, None, "in row 1, which floating point would round"),
        ([0, 0, 4, 5], [1e308] * 4, "sample_weight reaches 1e\\+308"),
        ([0, 1, 4, 5], [1, 1, 1, 1e-80], "sample_weight spans"),
    ],
)
def test_numbers_that_floating_point_cannot_carry_are_refused(points, weights, message):
    with pytest.raises(certiclust.InputError, match=message):
        certiclust.solve(points, 2, weights)


def test_large_integers_that_doubles_hold_exactly_are_accepted():
    assert certiclust.solve(np.array([0, 2, 8, 10]) * 2**50 + 2**60, 2).labels.tolist() == [0, 0, 1, 1]


def test_the_tree_holds_each_node_with_its_bound_and_fate():
    result = certiclust.solve(BLOB, 3, keep_tree=True, bound="assignment")
    tree = result.tree
    assert networkx.is_arborescence(tree)
    assert len(tree) >= result.nodes > 1
    for parent, child in tree.edges:
        assert tree.nodes[parent]["fate"] == "branched"
        assert tree.nodes[child]["bound"] >= tree.nodes[parent]["bound"]
    leaves = [tree.nodes[node] for node in tree if tree.out_degree(node) == 0]
    assert {leaf["fate"] for leaf in leaves} <= {"pruned", "infeasible"}
    assert min(leaf["bound"] for leaf in leaves) == result.lower_bound


def test_nodes_that_lose_their_warm_start_still_close(monkeypatch):
    expected = certiclust.solve(BLOB, 3, bound="assignment")
    monkeypatch.setattr(tuning, "WARM_START_BYTES", 0)
    monkeypatch.setattr(tuning, "LEAST_WARM_NODES", 1)
    result = certiclust.solve(BLOB, 3, bound="assignment")
    assert result.status == "optimal"
    assert result.lower_bound <= expected.objective


def test_nodes_closed_for_lack_of_room_keep_the_bound_honest(monkeypatch):
    expected = certiclust.solve(BLOB, 3, bound="assignment")
    monkeypatch.setattr(tuning, "WARM_START_BYTES", 0)
    monkeypatch.setattr(tuning, "LEAST_WARM_NODES", 1)
    monkeypatch.setattr(tuning, "MOST_OPEN_NODES", 1)
    result = certiclust.solve(BLOB, 3, bound="assignment")
    assert result.status == "stalled"
    assert result.lower_bound < expected.lower_bound


def test_clusters_as_narrow_as_the_grid_of_floating_point_end_the_search():
    """Their means cannot be written down, so branching for them would go on for ever."""
    rng = np.random.default_rng(0)
    corners = np.repeat([[1.0, 1.0], [3.0, 7.0], [-5.0, 2.0]], 3, axis=0)
    points = corners + np.spacing(corners) * rng.integers(40, size=corners.shape)
    result = certiclust.solve(points, 4, gap=1e-7, bound="assignment", node_limit=200)
    assert result.status == "stalled"
    apart = (points - corners).reshape(3, 3, 2)  # Exact. The fourth centre splits one of the three groups.
    costs = np.array([[optimum(group, np.ones(3), k) for k in (1, 2)] for group in apart])
    assert result.lower_bound <= costs[:, 0].sum() - (costs[:, 0] - costs[:, 1]).max()


def test_a_run_that_ends_before_large_data_is_ready_returns_the_clusters_of_a_sample():
    points = instances.syn(900_000, 0)
    result = certiclust.solve(points, 3, time_limit=0)
    assert (result.status, result.lower_bound) == ("time_limit", 0)
    assert result.objective < 1.01 * certiclust.solve(points, 3, gap=0.5).objective


@pytest.mark.parametrize("gap", [1, 0.5, 0.05])
@pytest.mark.parametrize(("name", "k"), [("iris", 3), ("iris", 8), ("glass", 6), ("glass", 20), ("wine", 7)])
def test_a_wide_gap_still_gives_a_clustering_as_good_as_that_of_kmeans(name, k, gap):
    points = instances.load(name)
    guess = KMeans(k, n_init=10, random_state=0).fit(points).inertia_
    assert certiclust.solve(points, k, gap=gap).objective <= guess * (1 + 1e-9)
