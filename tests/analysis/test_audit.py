"""An audit brackets how much worse a clustering is than the optimum, and says which rows move."""

import math
import tracemalloc
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.pipeline import make_pipeline

from certiclust import InputError, audit, solve
from certiclust._analysis.audit import _matching


def test_lloyds_trap_is_sixteen_times_the_optimum(rectangle):
    report = audit(rectangle, KMeans(2, init=[[2, 0], [2, 1]], n_init=1).fit(rectangle))
    assert (report.objective, report.best.objective, report.excess_at_least, len(report.moved)) == (16, 1, 15, 2)
    assert 15 <= report.excess_at_most <= 15.002
    assert "at least 1,500% and at most 1,510% more" in repr(report)


def test_moves_are_told_in_the_users_names():
    report = audit([0, 1, 2, 10, 11], pd.Series(["z", "z", "a", "a", "a"], dtype="category"))
    assert (report.moved.tolist(), report.best_labels.tolist()) == ([2], ["z", "z", "z", "a", "a"])
    assert repr(report).splitlines()[-1].split() == ["a", "z", "1"]


@pytest.mark.parametrize("labels", [[0, 0, 1, 1], [5, -1, 5, -1]])
def test_either_of_two_tied_optima_moves_no_row(labels):
    report = audit([[0, 0], [0, 1], [1, 0], [1, 1]], labels)
    assert (report.excess_at_least, report.moved.size) == (0, 0)
    assert "No better clustering was found" in repr(report)


def test_weights_count():
    report = audit([0, 2, 5], [0, 0, 1], sample_weight=[10, 10, 1])
    assert (report.objective, report.best.objective) == pytest.approx((20, 90 / 11))


@pytest.mark.parametrize("time_limit", [0, 10, 40])
def test_a_cut_short_audit_still_brackets_the_true_excess(ticking_clock, time_limit):
    points, labels = np.random.default_rng(1).random((40, 2)), np.arange(40) % 4
    report = audit(points, labels, time_limit=time_limit)
    optimum = solve(points, 4, gap=1e-7, time_limit=None)
    assert 0 <= report.excess_at_least <= report.objective / optimum.lower_bound - 1
    assert report.excess_at_most >= report.objective / optimum.objective - 1
    assert "inf" not in repr(report)


def test_weights_are_positional_as_in_solve():
    assert audit([0, 2, 5], [0, 0, 1], [10, 10, 1]).objective == pytest.approx(20)


@pytest.mark.parametrize("seed", range(20))
def test_the_matching_keeps_as_many_rows_as_any(seed):
    new, old = np.random.default_rng(seed).integers(5, size=(2, 3 + seed))
    matched = _matching(new, old, 5)
    assert sorted(matched) == list(range(5))
    assert sum(matched[new] == old) == max(sum(np.array(order)[new] == old) for order in permutations(range(5)))


def test_the_matching_needs_no_table_of_all_pairs():
    old = np.random.default_rng(0).permutation(20_000)
    tracemalloc.start()
    matched = _matching(np.arange(len(old)), old, len(old))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(matched, old) and peak < len(old) ** 2 / 10


def test_an_optimum_of_zero():
    assert audit([1, 1, 5], [0, 1, 1]).excess_at_least == math.inf
    assert "Your clustering is optimal." in repr(audit([1, 1, 5], [0, 0, 1]))


def test_results_and_estimators_without_centres_are_taken(rectangle):
    for clustering in (solve(rectangle, 2), AgglomerativeClustering(2).fit(rectangle)):
        assert audit(rectangle, clustering).objective == 1


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 1], "one label for each of the 4 rows"),
        ([0, 1, np.nan, 1], "no value in row 2"),
        (["a", None, "b", "b"], "no value in row 1"),
        (pd.array(["a", "b", "b", pd.NA]), "no value in row 3"),
        (KMeans(2), "fit it first"),
        (make_pipeline(KMeans(2)), "the last step"),
        (KMeans(1).fit([[0]]), "fitted on 1 columns"),
    ],
)
def test_refusals(rectangle, labels, message):
    with pytest.raises(InputError, match=message):
        audit(rectangle, labels)


@pytest.mark.parametrize("kind", [str, object])
def test_numbers_in_text_get_the_limits_of_their_cluster(kind):
    sizes = [1, 1, 2, *[1] * 8]
    labels = np.repeat(np.arange(11), sizes)
    report = audit(labels * 1.0, labels.astype(kind), size_max=sizes)
    assert (report.objective, report.moved.tolist()) == (0, [])
