"""The rules through the public calls."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from benchmarks import soak, trials
from certiclust import GlobalKMeans, InfeasibleError, InputError, audit, instances, solve, sweep, verify
from certiclust.bnb.rules import tuning
from certiclust.bnb.rules.local import LocalSearch
from certiclust.bnb.rules.prepare import prepare_ruled
from certiclust.core.rules import check_rules

POINTS = np.random.default_rng(0).normal(size=(40, 2))


@pytest.mark.parametrize("kinds", [*([kind] for kind in trials.RULE_KINDS), None, trials.RULE_KINDS], ids=str)
def test_random_trials_show_no_fault(kinds):
    endings = []
    for seed in range(12 if kinds else 40):
        trial = trials.draw_ruled(seed, kinds)
        trial.options["node_limit"] = 12
        status, faults = soak.examine(trial, time_limit=0.5)
        assert faults == [], f"seed {seed}: {trial.description}"
        endings.append(status)
    assert "optimal" in endings or kinds == trials.RULE_KINDS


@pytest.mark.parametrize("unit", [1, 0.1])
def test_a_huge_row_widens_no_limit(unit):
    sizes = unit * np.array([1, 1, 1, 1, 1, 1e13])
    capped = solve([0, 1, 2, 3, 11, 50], 2, row_size=sizes, size_max=3 * unit, outliers=1)
    filled = solve([0, 1, 2, 10, 11, 50], 2, row_size=sizes[::-1], size_min=3 * unit)
    assert (capped.objective, filled.objective) == pytest.approx((34, 3128 / 3))


@pytest.mark.parametrize("rules", [{"outliers": 1}, {"fixed_centers": [[1.0]]}, {"size_max": 6}], ids=str)
def test_a_cost_that_underflows_is_refused_and_a_true_zero_is_not(rules):
    with pytest.raises(InputError, match="range of floating point"):
        solve([*np.array([0, 1, 2, 10, 11, 50]) * 1e-170, 1], 2, **rules)
    result = solve([1e-170] * 6 + [1], 2, **rules)
    assert (result.status, result.objective) == ("optimal", 0)


@pytest.mark.parametrize("far", [1e5, 1e9])
@pytest.mark.parametrize(
    "rules", [{"outliers": 1}, {"outliers": 2, "size_min": 3}, {"outliers": 2, "must_link": [(0, 1)]}], ids=str
)
def test_a_far_outlier_changes_no_optimum_and_no_proof(tmp_path, far, rules):
    points, path = POINTS[:8].copy(), tmp_path / "proof.npz"
    points[0] += 100
    optimum = trials.ruled_clusterings(points, np.ones(8), 2, **rules)[1].min()
    points[0] += far
    result = solve(points, 2, node_limit=100, certificate=path, **rules)
    assert (result.status, result.objective) == ("optimal", pytest.approx(optimum))
    assert optimum * (1 - 1e-4) <= verify(points, path, time_limit=60).lower_bound <= optimum


@pytest.mark.parametrize(
    ("points", "k", "rules"),
    [
        ([1e4, 0, 1], 2, {"row_size": [0.37, 0.86, 0.63], "size_min": [0.17, 0.84], "size_max": [1.64, 0.98]}),
        (POINTS[:6], 2, {"row_size": [8, 1, 3, 2, 0, 0], "size_min": [4, 6], "size_max": [10, 6]}),
        (POINTS[:6], 3, {"size_max": [2, 3, 4], "cannot_link": [(0, 1), (1, 2), (2, 3), (3, 4), (4, 0)]}),
    ],
)
def test_nodes_whose_bans_break_a_rule_are_closed(tmp_path, points, k, rules):
    points, path = np.reshape(points, (len(points), -1)), tmp_path / "proof.npz"
    optimum = trials.ruled_clusterings(points, np.ones(len(points)), k, **rules)[1].min()
    assert solve(points, k, node_limit=200, certificate=path, **rules).status == "optimal"
    assert optimum * (1 - 1e-4) <= verify(points, path, time_limit=60).lower_bound <= optimum


def test_iris_in_three_fifties():
    result = solve(instances.load("iris"), 3, size_min=50, size_max=50)
    assert result.status == "optimal"
    assert result.objective == pytest.approx(81.2778)
    assert result.loads.tolist() == [50, 50, 50]


def test_an_assignment_with_counts_is_the_cheapest():
    rng = np.random.default_rng(0)
    for _ in range(30):
        points, weights, most = rng.integers(4, size=(30, 2)).astype(float), np.ones(30), rng.integers(8, 12, 4)
        least = rng.integers(0, 8, 4)
        problem = prepare_ruled(points, weights, check_rules(points, weights, 4, size_min=least, size_max=most)).problem
        search = LocalSearch(problem, lambda: None)
        labels = search.assign(0.3 * rng.normal(size=(4, 2)))
        seats = np.arange(4).repeat(most)
        needed = np.concatenate([np.arange(high) < low for low, high in zip(least, most, strict=True)])
        chosen, seated = linear_sum_assignment(search.costs[seats] - 100 * needed[:, None])
        assert search.obeys(labels)
        assert search.costs[labels, range(30)].sum() == pytest.approx(search.costs[seats[chosen], seated].sum())


def test_highs_finds_what_the_repair_cannot_or_shows_that_nothing_fits(monkeypatch):
    monkeypatch.setattr(LocalSearch, "assign", lambda *_, **__: None)
    rules = {"row_size": [5, 4, 3, 3, 3], "size_max": 9, "cannot_link": [(0, 2)]}
    assert solve(POINTS[:5], 2, node_limit=1, **rules).loads.tolist() == [9, 9]
    with pytest.raises(InfeasibleError, match="the size limits"):
        solve(POINTS[:3], 2, row_size=[2, 2, 2], size_max=3)


@pytest.mark.parametrize("time_limit", [0, None])
def test_large_data_obeys_the_rules_with_any_time(monkeypatch, time_limit):
    monkeypatch.setattr(tuning, "LEAST_CELLS", 100)
    points = np.random.default_rng(1).random((3000, 2)) * [3, 1]
    result = solve(points, 3, size_max=[800, 1100, 1100], outliers=0.01, gap=0.01, time_limit=time_limit)
    assert (np.bincount(result.labels + 1) <= [30, 800, 1100, 1100]).all()
    assert result.status == ("optimal" if time_limit is None else "time_limit")


def test_workers_change_no_answer():
    class Pickling(ThreadPoolExecutor):
        def submit(self, call, *args):
            return super().submit(call, *pickle.loads(pickle.dumps(args)))

    rules = {"row_size": np.arange(40.0) ** 2, "size_max": 5300, "node_limit": 25, "time_limit": None}
    with Pickling(2) as executor:
        alone, shared = solve(POINTS, 4, n_jobs=1, **rules), solve(POINTS, 4, n_jobs=2, executor=executor, **rules)
    assert alone.nodes > 1
    assert (alone.objective, alone.lower_bound) == (shared.objective, shared.lower_bound)


@pytest.mark.parametrize(
    "options", [{"bound": "sdp", "outliers": 2}, {"bound": "lb1", "size_max": 30}, {"heuristic": "ub1", "outliers": 2}]
)
def test_a_method_that_is_not_valid_is_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        solve(POINTS, 2, **options)


def test_the_estimator_keeps_fixed_centres_and_marks_outliers():
    model = GlobalKMeans(3, fixed_centers=[[2.0, 2.0]], outliers=3).fit(POINTS)
    assert model.cluster_centers_[0].tolist() == [2, 2]
    assert (model.labels_ == -1).sum() == 3
    assert model.result_.n_fixed == 1
    assert model.predict(POINTS).min() == 0


def test_a_sweep_lets_the_optimum_rise_with_k():
    points = [0, 0, 0, 10, 10, 10]
    assert sweep(points, [2, 3], size_min=2).objectives.tolist() == [0, 50]


def test_a_sweep_may_have_rules_for_only_some_k():
    points = [0, 1, 2, 10, 11, 50]
    results = sweep(points, [1, 2, 3], rules=lambda k: {"size_max": 4} if k > 1 else {})
    assert results.objectives == pytest.approx([6 * np.var(points), 823.25, 2.5])
    assert [result.rules is None for result in results] == [True, False, False]
    for unusable in None, {"size": 4}:
        with pytest.raises(InputError, match="rules must return a dict"):
            sweep(points, [2], rules={2: unusable}.get)


def test_an_audit_holds_labels_against_the_ruled_optimum():
    points, rules = [0, 1, 2, 10, 50], {"size_max": 2, "outliers": 1}
    report = audit(points, ["a", "b", "a", "b", -1], **rules)
    assert (report.objective, report.best.objective) == (42.5, 32.5)
    assert report.best_labels[-1] == "-1"
    assert len(report.moved) == 2
    with pytest.raises(InputError, match="cluster 0 has size 3"):
        audit(points, [0, 0, 0, 1, -1], **rules)
