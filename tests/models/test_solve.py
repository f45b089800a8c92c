"""The exact solves, against enumeration."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
from enumeration import optimum, random_instance

import certiclust
from certiclust import models
from certiclust.core.clock import Clock
from certiclust.models.reading import Program

BUILDERS = [models.mssc, models.peng_wei]


def assert_proves(result, least):
    assert result.status == "optimal"
    assert result.lower_bound <= least + 1e-12 * abs(least)
    assert result.objective == pytest.approx(least, rel=1e-4, abs=0)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("build", BUILDERS)
def test_random_instances_are_solved_and_proved(solve_model, build, seed):
    points, weights, _ = random_instance(np.random.default_rng(seed), most_points=6)
    result = solve_model(build(points[:, :2], 2, sample_weight=weights))
    assert type(result) is certiclust.Result
    assert_proves(result, optimum(points[:, :2], weights, 2))
    assert weights @ ((points[:, :2] - result.centers[result.labels]) ** 2).sum(1) == pytest.approx(result.objective)


def test_symmetry_breaking_loses_nothing(solve_model, line):
    result = solve_model(models.mssc(line, 3, symmetry_breaking=True))
    assert_proves(result, 5)
    assert result.labels.tolist() == [0, 0, 0, 0, 1, 2]


def test_peng_wei_branches_where_its_lp_is_not_tight():
    points = np.random.default_rng(33).normal(size=(7, 22))
    result = models.solve_highs(models.peng_wei(points, 3, lazy=True))
    assert_proves(result, optimum(points, np.ones(7), 3))
    assert result.nodes > 0


@pytest.mark.parametrize("build", BUILDERS)
@pytest.mark.parametrize(("scale", "offset", "weight"), [(1e-9, 0, 1), (1e9, 0, 1e-9), (1, 1e9, 1e9)])
def test_units_and_origin_change_nothing(solve_model, build, rectangle, scale, offset, weight):
    result = solve_model(build(rectangle * scale + offset, 2, sample_weight=weight))
    assert_proves(result, weight * scale**2)
    assert result.labels.tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("build", BUILDERS)
@pytest.mark.parametrize("far", [1e4, 1e9])
def test_a_far_outlier_gives_no_false_proof(solve_model, build, rectangle, far):
    """Beside the outlier, the rectangle is smaller than any tolerance. The start is the wrong split, at cost 16."""
    model = build(np.vstack([rectangle, [far, far]]), 3)
    models.warm_start(model, [[2, 0], [2, 1], [far, far]])
    result = solve_model(model)
    assert result.lower_bound <= 1 <= result.objective
    assert result.status == ("optimal" if result.gap <= 1e-4 else "stalled")


@pytest.mark.parametrize("build", BUILDERS)
@pytest.mark.parametrize(
    ("points", "weights", "k", "least"),
    [([1, 1, 1, 5, 5], 1, 3, 0), ([7, 7], 1, 2, 0), ([3], 1, 1, 0), ([0, 1, 10, 1000], [1, 1, 1, 0], 2, 0.5)],
)
def test_degenerate_instances(solve_model, build, points, weights, k, least):
    result = solve_model(build(points, k, sample_weight=weights), gap=0.05)
    assert (result.status, result.objective) == ("optimal", pytest.approx(least))


@pytest.mark.parametrize("build", BUILDERS)
def test_with_no_time_there_is_still_a_clustering_and_an_honest_bound(solve_model, build):
    points = np.random.default_rng(0).normal(size=(9, 2))
    result = solve_model(build(points, 3), time_limit=0)
    assert result.status == "time_limit"
    assert 0 <= result.lower_bound < optimum(points, np.ones(9), 3) <= result.objective * (1 + 1e-12)


@pytest.mark.parametrize(("build", "columns"), [(models.mssc, 3), (models.peng_wei, 22)])
def test_a_limit_anywhere_in_the_search_leaves_an_honest_bound(build, columns, ticking_clock):
    points = np.random.default_rng(33).normal(size=(7, 22))[:, :columns]
    least = optimum(points, np.ones(7), 3)
    ticks = models.solve_highs(build(points, 3), time_limit=None).seconds
    results = [models.solve_highs(build(points, 3), time_limit=share * ticks) for share in (0.1, 0.6, 0.9)]
    assert all(0 <= result.lower_bound <= least <= result.objective * (1 + 1e-12) for result in results)
    assert all(result.status == ("optimal" if result.gap <= 1e-4 else "time_limit") for result in results)
    assert any(result.status == "time_limit" and result.lower_bound > 0 for result in results)


def test_ctrl_c_keeps_the_clustering_and_the_bound(solve_model, monkeypatch, capfd):
    catching_interrupts = Clock.catching_interrupts

    @contextmanager
    def interrupted_at_once(clock):
        with catching_interrupts(clock):
            signal.raise_signal(signal.SIGINT)
            yield

    monkeypatch.setattr(Clock, "catching_interrupts", interrupted_at_once)
    points = np.random.default_rng(0).normal(size=(9, 2))
    result = solve_model(models.mssc(points, 3))
    assert result.status == "interrupted"
    assert result.lower_bound < optimum(points, np.ones(9), 3) <= result.objective * (1 + 1e-12)
    assert capfd.readouterr() == ("", "")


def test_a_bound_above_a_known_cost_is_an_error(solve_model, rectangle, monkeypatch):
    monkeypatch.setattr(Program, "trusted", lambda *_: 2.0)
    with pytest.raises(models.SolverError, match="its proof is wrong"):
        solve_model(models.mssc(rectangle, 2))


def test_threads_can_solve_separate_models(rectangle):
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(models.solve_highs, [models.mssc(rectangle * scale, 2) for scale in range(1, 9)])
    assert [result.objective for result in results] == pytest.approx(np.arange(1, 9) ** 2)


def test_nothing_is_printed(solve_model, rectangle, capfd):
    solve_model(models.mssc(rectangle, 2))
    assert capfd.readouterr() == ("", "")
