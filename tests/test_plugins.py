"""A user's own bound, branching rule and treatment of collisions, and the search as published."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import certiclust
from certiclust import plugins
from certiclust.bnb.paper import decomposition

X = np.random.default_rng(0).normal(size=(12, 2)) + 100 + np.tile([[0, 0], [6, 3]], (6, 1))


class ClosedForm:
    def lower_bound(self, node):
        return plugins.lb1(node.points, node.boxes, sample_weight=node.weights)


class Constant:
    def __init__(self, value):
        self.value = value

    def lower_bound(self, node):
        return self.value


def test_lb1_as_a_plugin_searches_like_lb1():
    ours, theirs = (certiclust.solve(X, 2, bound=bound, gap=0.4) for bound in ("lb1", ClosedForm()))
    assert theirs.status == "optimal"
    assert (theirs.nodes, theirs.lower_bound) == (ours.nodes, pytest.approx(ours.lower_bound))


def test_lb1_is_the_distance_to_the_nearest_box():
    value = plugins.lb1([[0, 0], [3, 4], [9, 0]], [[[0, 0], [0, 0]], [[7, 0], [8, 0]]], sample_weight=[1, 2, 3])
    assert 53 - 1e-12 < value <= 53
    with pytest.raises(certiclust.InputError, match="lower corner first"):
        plugins.lb1(X, [[[1, 1], [0, 0]]])


@pytest.mark.parametrize("value", [1e9, np.nan, None])
def test_a_bound_that_is_plainly_false_is_refused(value):
    with pytest.raises(certiclust.InputError, match=r"Constant\.lower_bound returned"):
        certiclust.solve(X, 2, bound=Constant(value))


@pytest.mark.parametrize("bound", ["lb1", ClosedForm()])
def test_nodes_are_cut_where_the_function_says(bound):
    def first_quarter(node):
        return 1, 1, 0.75 * node.boxes[1, 0, 1] + 0.25 * node.boxes[1, 1, 1]

    tree = certiclust.solve(X, 2, bound=bound, branching=first_quarter, node_limit=1, keep_tree=True).tree
    turned = X @ tree.graph["axes"]
    low, high = turned.min(axis=0)[1], turned.max(axis=0)[1]
    sides = [tree.nodes[child]["boxes"][1, :, 1] for child in (1, 2)]
    assert np.allclose(sides, [[low, 0.75 * low + 0.25 * high], [0.75 * low + 0.25 * high, high]])


@pytest.mark.parametrize("cut", [(2, 0), (0, -1), (0, 0, 1e9), (0.5, 0), None])
def test_a_cut_outside_the_node_is_refused(cut):
    with pytest.raises(certiclust.InputError, match="branching returned"):
        certiclust.solve(X, 2, bound="lb1", branching=lambda node: cut)


@pytest.mark.parametrize(
    "options",
    [
        {"branching": print},
        {"as_published": True},
        {"bound": ClosedForm},
        {"bound": ClosedForm(), "size_min": 2},
        {"bound": ClosedForm(), "resume": "proof"},
        {"bound": "lb1", "as_published": True, "size_min": 2},
    ],
)
def test_options_that_would_be_ignored_are_refused(options):
    with pytest.raises(certiclust.InputError):
        certiclust.solve(X, 2, **options)


def test_as_published_has_no_rotation_spectral_start_or_first_multipliers(monkeypatch):
    monkeypatch.delattr(decomposition, "balancing_multipliers")
    root = certiclust.solve(X, 2, bound="lb1", as_published=True, node_limit=1, keep_tree=True)
    assert root.lower_bound == 0 < certiclust.solve(X, 2, bound="lb1", node_limit=1).lower_bound
    assert np.allclose(root.tree.nodes[0]["boxes"], [[X.min(axis=0), X.max(axis=0)]])
    result = certiclust.solve(X, 2, bound="lb2", group_size=4, as_published=True, gap=0.01)
    assert result.status == "optimal"
    assert result.lower_bound <= certiclust.solve(X, 2).objective


def test_adaptive_groups_draw_evenly_from_each_cluster():
    groups = plugins.adaptive_groups(X, [[100, 100], [106, 103]], 4)
    assert np.bincount(groups[::2]).tolist() == np.bincount(groups[1::2]).tolist() == [2, 2, 2]


def test_a_map_takes_a_function_for_its_collisions():
    exact, own = (
        certiclust.DissimilaritySOM((2, 2), "euclidean", collisions=treat).fit(X)
        for treat in ("scipy", lambda costs: linear_sum_assignment(costs)[1])
    )
    assert own.labels_.tolist() == exact.labels_.tolist()
    with pytest.raises(certiclust.InputError, match="a column from 0 to 11 for each of 4 units"):
        certiclust.DissimilaritySOM((2, 2), "euclidean", collisions=lambda costs: [0, 1, 2, 12]).fit(X)
