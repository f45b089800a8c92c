import numpy as np
import pytest

from certiclust import InfeasibleError, InputError
from certiclust.core.rules import check_rules

POINTS = np.arange(20.0).reshape(10, 2)


def rules_for(k, **given):
    return check_rules(POINTS, np.ones(10), k, **given)


@pytest.mark.parametrize(
    ("k", "given", "clash"),
    [
        (3, {"size_min": 4}, "3 clusters × 4 rows is more than the 10 rows"),
        (2, {"size_max": [3, 4], "outliers": 2}, r"3 \+ 4 rows is less than the 8 rows that remain"),
        (3, {"size_min": 3.2, "size_max": 3.8}, "no cluster of whole rows"),
        (2, {"size_max": 15, "row_size": [16] + [1] * 9}, "row 0 has a size of 16"),
        (4, {"size_max": 3, "must_link": [(0, 1), (1, 2), (2, 5)]}, "joins rows 0, 1, 2, 5"),
        (3, {"must_link": [(0, 4), (4, 2)], "cannot_link": [(2, 0)]}, "0 - 4 - 2"),
        (2, {"cannot_link": [(0, 1), (1, 2), (2, 3)], "must_link": [(0, 3)]}, "odd number"),
        (3, {"cannot_link": [(a, b) for a in range(4) for b in range(a)]}, "rows 0, 1, 2, 3 all apart"),
    ],
)
def test_a_clash_is_shown(k, given, clash):
    with pytest.raises(InfeasibleError, match=clash):
        rules_for(k, **given)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("size_min", value) for value in (-1, "3", [1, 2], np.nan, True)],
        *[("must_link", value) for value in ([1, 2], [(0, 10)], [(-1, 2)], [(0.5, 1)], 3, [(1, 2), (3,)])],
        *[("outliers", value) for value in (-1, 1.5, "2", True, 8, np.nan, np.inf)],
        *[("fixed_centers", value) for value in ([1, 2], POINTS[:4], [[np.nan, 0]])],
        ("row_size", [1, 2]),
    ],
)
def test_an_unusable_rule_is_named(name, value):
    with pytest.raises(InputError, match=name):
        rules_for(3, **{name: value})


def test_labels_are_held_against_each_rule():
    rules = rules_for(
        2, size_max=[0.3, 1], row_size=0.1, must_link=[(0, 1)], cannot_link=[(8, 9), (2, 3)], outliers=0.2
    )
    assert rules.violation(np.array([0, 0, 0, 1, 1, 1, 1, 1, -1, -1])) is None
    assert "outliers" in rules.violation(np.array([0, 0, 0, 1, 1, 1, 1, 1, 1, -1]))
    assert "must link" in rules.violation(np.array([0, 1, 0, 1, 1, 1, 1, 1, -1, -1]))
    assert "cannot link" in rules.violation(np.array([0, 0, 1, 1, 1, 1, 1, 1, -1, -1]))
    assert "cluster 0 has size 0.4" in rules.violation(np.array([0, 0, 0, 1, 0, 1, 1, 1, -1, -1]))


def test_only_like_clusters_are_reordered():
    rules = rules_for(4, size_max=[9, 9, 2, 9], fixed_centers=[[50, 50]], outliers=1)
    labels, centers, cost = rules.clustering(POINTS, np.ones(10), np.array([3, 3, 2, 2, 1, 1, 1, 1, -1, 0]))
    assert labels.tolist() == [1, 1, 2, 2, 3, 3, 3, 3, -1, 0]
    assert centers.tolist() == [[50, 50], [1, 2], [5, 6], [11, 12]]
    assert cost == 4 + 4 + 40 + 32**2 + 31**2


def test_a_huge_row_widens_no_limit():
    rules = rules_for(2, row_size=[1e13] + [1] * 9, size_min=3, size_max=[6, np.finfo(float).max])
    assert rules.violation(np.array([1] * 4 + [0] * 6)) is None
    assert "size 7" in rules.violation(np.array([1] * 3 + [0] * 7))
    assert "size 2" in rules.violation(np.array([1] * 8 + [0] * 2))
