"""The rules through the public calls."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from benchmarks import soak, trials
from certiclust import GlobalKMeans, InfeasibleError, InputError, audit, instances, solve, sweep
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


def test_an_audit_holds_labels_against_the_ruled_optimum():
    points, rules = [0, 1, 2, 10, 50], {"size_max": 2, "outliers": 1}
    report = audit(points, ["a", "b", "a", "b", -1], **rules)
    assert (report.objective, report.best.objective) == (42.5, 32.5)
    assert report.best_labels[-1] == "-1"
    assert len(report.moved) == 2
    with pytest.raises(InputError, match="cluster 0 has size 3"):
        audit(points, [0, 0, 0, 1, -1], **rules)
