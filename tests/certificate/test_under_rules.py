"""Certificates of runs under rules, against the enumeration of all labellings."""

from contextlib import suppress
from itertools import permutations

import numpy as np
import pytest
from enumeration import random_instance

from benchmarks.trials import RULE_KINDS, random_rules, ruled_clusterings
from certiclust import CertificateError, InfeasibleError, instances, solve, verify
from certiclust.certificate import tree
from certiclust.certificate.rules import cluster_types, load_limits


def random_ruled_instance(rng, kinds):
    points, weights, _ = random_instance(rng, most_points=7)
    weights[1:] *= rng.random(len(points) - 1) > 0.05
    k = int(rng.choice([1, 2, 2, 3, 3, 3]))
    return points, weights, k, random_rules(rng, points, weights, k, kinds)


def rewritten(path, changes, without="nothing"):
    with np.load(path) as archive:
        arrays = {name: archive[name] for name in archive if not name.startswith(without)}
    np.savez(other := path.with_name("changed.npz"), **arrays | changes)
    return other


@pytest.mark.parametrize("kind", RULE_KINDS)
def test_a_run_verifies_and_its_evidence_proves_nothing_above_the_optimum(tmp_path, kind):
    """With the worst obedient clustering in the file, only the evidence stands between it and a false bound."""
    rng, path, checked = np.random.default_rng(RULE_KINDS.index(kind)), tmp_path / "proof.npz", 0
    for _ in range(8):
        points, weights, k, rules = random_ruled_instance(rng, [kind, rng.choice(RULE_KINDS)])
        with suppress(InfeasibleError):
            result = solve(points, k, weights, certificate=path, node_limit=12, n_jobs=1, **rules)
            assert verify(points, path, weights).gap <= max(1e-4, 1.002 * result.gap)
            labels, costs, centers = ruled_clusterings(points, weights, k, **rules)
            worst = {"labels": labels[costs.argmax()], "centers": np.nan_to_num(centers[costs.argmax()])}
            worst |= {"objective": costs.max(), "lower_bound": costs.min() * (1 + 1e-10)}
            if costs.max() > 1.001 * costs.min() > 1e-9:
                checked += 1
                with pytest.raises(CertificateError, match=r"^(evidence|tree|not checked)"):
                    verify(points, rewritten(path, worst), weights)
    assert checked >= 3


def test_a_bound_under_rules_does_not_pass_for_looser_ones(tmp_path):
    points, path = instances.load("iris"), tmp_path / "proof.npz"
    solve(points, 3, size_min=50, must_link=[(0, 50)], node_limit=3, certificate=path)
    assert list(verify(points, path).rules) == ["size_min", "size_max", "row_size", "must_link"]
    for changes, without in [({"rules/size_min": np.full(3, 40.0)}, "-"), ({}, "rules/must"), ({}, "rules/")]:
        with pytest.raises(CertificateError, match=r"^(evidence|frame)"):
            verify(points, rewritten(path, changes, without))
    with pytest.raises(CertificateError, match=r"^rules: a cluster's size"):
        verify(points, rewritten(path, {"rules/size_min": np.full(3, 51.0)}))


def test_the_semidefinite_bound_uses_the_sizes_and_no_looser_ones(tmp_path):
    """The free optimum of these blobs of 15 and 5 costs far less than the balanced one."""
    points, path = np.random.default_rng(0).normal(size=(20, 30)) + 3 * (np.arange(20) < 5)[:, None], tmp_path / "p.npz"
    assert solve(points, 2, size_min=10, bound="sdp", gap=0.02, certificate=path).status == "optimal"
    assert verify(points, path).lower_bound > 1.5 * solve(points, 2).objective
    for least in 8.0, 0.0:
        with pytest.raises(CertificateError, match=r"^evidence"):
            verify(points, rewritten(path, {"rules/size_min": np.full(2, least)}))


def test_a_huge_row_widens_no_limit(tmp_path):
    points, path = [0, 1, 2, 3, 11, 50], tmp_path / "proof.npz"
    solve(points, 2, row_size=[1, 1, 1, 1, 1, 1e13], size_max=3, outliers=1, certificate=path)
    assert verify(points, path).lower_bound == pytest.approx(34, rel=1e-4)
    overfull = {"labels": [0, 0, 0, 0, 1, -1], "centers": [[1.5], [11.0]], "objective": 5.0, "lower_bound": 0.0}
    with pytest.raises(CertificateError, match=r"^rules: a cluster's size"):
        verify(points, rewritten(path, overfull))


def test_a_search_under_rules_goes_on_from_its_tree(tmp_path):
    points, path = np.random.default_rng(0).random((40, 2)), tmp_path / "proof.npz"
    rules = {"size_max": 8, "cannot_link": [(0, 1), (2, 3)], "outliers": 1, "fixed_centers": [[0.5, 0.5]]}
    first = solve(points, 5, node_limit=1, gap=1e-6, certificate=path, **rules)
    still = solve(points, 5, time_limit=0, resume=path, keep_tree=True, **rules)
    assert len(still.tree) > 1
    assert (still.lower_bound, still.objective) == pytest.approx((first.lower_bound, first.objective), rel=1e-10)
    later = solve(points, 5, node_limit=10, gap=1e-6, resume=path, certificate=path, **rules)
    assert verify(points, path).lower_bound == pytest.approx(later.lower_bound, rel=1e-4)
    assert later.lower_bound > first.lower_bound


def test_splits_by_a_point_keep_any_labels_in_some_child():
    def holds(region):
        slots = [*np.repeat(region.types, region.counts), 0, 5]
        orders = ([*order, 0, 5] for order in permutations(range(1, 5)))
        return any(
            all(limits[cluster] == limits[kind] for cluster, kind in zip(order, slots, strict=True))
            and not any(slots[order.index(labels[point])] == kind for point, kind in region.bans)
            for order in orders
        )

    rng, limits = np.random.default_rng(0), np.array([1.0, 1, 2, 1, 1, 0])
    types = cluster_types({"size_min": limits[:5], "fixed_centers": [[0]], "outliers": 1}, 5)
    for _ in range(30):
        labels, region = rng.integers(6, size=4), tree.Region.whole(np.array([[0.0], [1]]), np.array(types.free))
        for _ in range(8):
            own = int(rng.choice([*region.types, *types.others]))
            region = next(filter(holds, tree.split_by_point(region, int(rng.integers(4)), own, types)))


def test_the_tightened_limits_forbid_no_obedient_clustering():
    rng = np.random.default_rng(0)
    for _ in range(40):
        points, weights, k, rules = random_ruled_instance(rng, rng.choice(["sizes", "workloads", "outliers"], 2))
        given = {"size_min": 0.0, "size_max": np.inf} | rules
        stated = rules | {name: np.full(k, given[name]) for name in ("size_min", "size_max")}
        sizes, least, most = load_limits(stated | {"row_size": rules.get("row_size", weights)}, len(points), k)
        loads = (ruled_clusterings(points, weights, k, **rules)[0][:, None] == np.arange(k)[:, None]) @ sizes
        assert ((least <= loads) & (loads <= most * (1 + 1e-15))).all()
