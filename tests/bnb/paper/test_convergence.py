"""The paper's theorem: with any of its lower and upper bounds, branching on the centres alone converges."""

import numpy as np
import pytest
from enumeration import optimum, random_instance

import certiclust

POINTS = np.array([[0.0, 0.0], [0.0, 2.0], [4.0, 0.0], [5.0, 2.0]])
"""Left and right cost 4.5. The spectral bound, with which every run starts, leaves a gap of 12%."""


@pytest.mark.parametrize("backend", ["compiled", "pyomo"])
@pytest.mark.parametrize("heuristic", ["ub1", "ub2"])
@pytest.mark.parametrize(("bound", "group_size"), [("lb1", None), ("lb2", 2), ("lb3", 2)])
def test_each_pair_converges_on_each_backend(bound, group_size, heuristic, backend):
    """The start is a local minimum that costs 12.7, and on a line the spectral bound is 0."""
    if (heuristic, backend) == ("ub2", "pyomo"):
        pytest.importorskip("cyipopt")
    options = {"bound": bound, "group_size": group_size, "heuristic": heuristic, "backend": backend, "n_jobs": 1}
    result = certiclust.solve([0, 2, 5, 9], 2, init=[[7 / 3], [9]], gap=0.2, time_limit=None, **options)
    assert (result.status, result.objective) == ("optimal", 10)
    assert 8 <= result.lower_bound <= 10


@pytest.mark.parametrize("heuristic", ["ub1", "ub2"])
@pytest.mark.parametrize(("bound", "group_size", "gap"), [("lb1", None, 0.1), ("lb2", 1, 1e-8), ("lb3", 2, 1e-3)])
def test_each_pair_converges_in_the_plane(bound, group_size, gap, heuristic):
    options = {"bound": bound, "group_size": group_size, "heuristic": heuristic, "n_jobs": 1}
    result = certiclust.solve(POINTS, 2, init=[[2, 0], [2.5, 2]], gap=gap, node_limit=20_000, **options)
    assert (result.status, result.objective) == ("optimal", 4.5)


@pytest.mark.parametrize(
    "options",
    [
        {"bound": "lb1"},
        {"bound": "lb2", "group_size": 1},
        {"bound": "lb2", "group_size": 4},
        {"bound": "lb2", "group_size": 4, "grouping": "adaptive"},
        {"bound": "lb3", "group_size": 4},
        {"bound": "lb3", "group_size": 4, "grouping": "adaptive"},
    ],
    ids=str,
)
def test_no_search_proves_more_than_the_optimum(options):
    """UB1 and a poor start keep the incumbent high, so that it cannot hide a false bound."""
    for seed in range(8):
        points, weights, k = random_instance(np.random.default_rng(seed), most_points=8)
        k = min(k, len(np.unique(points, axis=0)) - 1)
        start = {"init": points[:k] + 100, "heuristic": "ub1", "n_jobs": 1}
        result = certiclust.solve(points, k, sample_weight=weights, node_limit=40, **start, **options)
        assert result.lower_bound <= optimum(points, weights, k) * (1 + 1e-12)


def test_lb2_proves_iris_with_any_number_of_workers(eager_workers):
    iris = certiclust.instances.load("iris")
    alone, together = (certiclust.solve(iris, 3, bound="lb2", heuristic="ub2", gap=1e-3, n_jobs=n) for n in (1, 3))
    assert alone.status == "optimal"
    assert alone.objective == pytest.approx(78.8514, rel=1e-6)
    assert (alone.nodes, alone.lower_bound) == (together.nodes, together.lower_bound)


@pytest.mark.parametrize("offset", [1e6, 1e9])
def test_lb2_proves_clusters_that_are_far_apart(rectangle, offset):
    result = certiclust.solve(np.vstack([rectangle, rectangle + offset]), 4, bound="lb2", node_limit=100)
    assert (result.status, result.objective) == ("optimal", 2)


@pytest.mark.parametrize("bound", ["lb1", "lb2", "lb3"])
def test_a_time_limit_leaves_an_honest_gap(ticking_clock, bound):
    result = certiclust.solve(certiclust.instances.load("iris"), 4, bound=bound, time_limit=200)
    assert result.status == "time_limit"
    assert 0 < result.lower_bound < 57.228 < result.objective


def test_threads_may_share_the_pyomo_backend(eager_workers):
    options = {"bound": "lb3", "group_size": 1, "backend": "pyomo", "node_limit": 5}
    alone, together = (certiclust.solve(POINTS, 2, n_jobs=n_jobs, **options) for n_jobs in (1, 4))
    assert alone.lower_bound == together.lower_bound


def test_nodes_with_large_states_keep_none_and_still_converge(monkeypatch):
    monkeypatch.setattr("certiclust.bnb.paper.tuning.SMALL_STATE", 0)
    result = certiclust.solve(POINTS, 2, bound="lb2", group_size=1, node_limit=1000)
    assert (result.status, result.objective) == ("optimal", 4.5)


def test_groups_that_would_exhaust_memory_are_refused():
    points = np.random.default_rng(0).normal(size=(2000, 64))
    with pytest.raises(certiclust.InputError, match="use group_size=2 or more"):
        certiclust.solve(points, 200, bound="lb2", group_size=1, heuristic="ub1", init=points[:200])
