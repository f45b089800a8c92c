"""The semidefinite bound on its own, started from poor centres so that no incumbent can hide an invalid value."""

import pickle
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from enumeration import optimum, partitions, random_instance

import certiclust
from certiclust.bnb.bounds.sdp import SemidefiniteBound, tuning
from certiclust.bnb.bounds.sdp.admm import sweep
from certiclust.bnb.bounds.sdp.certificate import DualMatrix, Multipliers, pair_costs
from certiclust.bnb.bounds.sdp.cuts import subtract_cuts
from certiclust.bnb.bounds.sdp.groups import GroupBound, Grouping
from certiclust.bnb.bounds.sdp.merged_groups import grouping_of
from certiclust.bnb.bounds.sdp.relaxation import Relaxation
from certiclust.bnb.bounds.sdp.separation import INDEX_MASK, CutPool, separate
from certiclust.bnb.bounds.sdp.subspace import least_eigenpairs
from certiclust.bnb.bounds.spectral import spectral_bound
from certiclust.bnb.contract import Evidence, Region, SerialWorkers, Task
from certiclust.bnb.geometry.distances import evaluate
from certiclust.core.problem import Problem


def idle_workers(problem):
    return SerialWorkers(lambda: None)


def poor_task(problem, state=None, value=0.0):
    start = evaluate(problem, problem.points[: problem.k].copy())
    return Task(Region.root(problem), state, value, start.cost, start, 0, keep_evidence=True)


def steps_of(problem, most):
    state = None
    for _ in range(most):
        step = SemidefiniteBound().step(problem, poor_task(problem, state), idle_workers(problem))
        yield step
        if step.exhausted:
            return
        state = step.state


def random_cuts(rng, n, count):
    rows = np.zeros((count, 2 + tuning.LARGEST_CUT), np.int16)
    for row in rows:
        size = rng.integers(2, min(n, tuning.LARGEST_CUT) + 1)
        row[: 2 + size] = rng.integers(size + 1), size, *rng.permutation(n)[:size]
    return rows


def cut_matrix(row, scales):
    matrix = np.zeros((len(scales), len(scales)))
    subtract_cuts(matrix, row[None], np.ones(1), scales, np.zeros(len(scales)))
    return -matrix


@pytest.mark.parametrize("cuts", [True, False])
@pytest.mark.parametrize("weighted", [True, False])
def test_every_step_is_below_the_enumerated_optimum_and_most_reach_it(monkeypatch, weighted, cuts):
    monkeypatch.setattr(tuning, "NEW_CUTS", tuning.NEW_CUTS * cuts)
    rng, ratios = np.random.default_rng([weighted, cuts]), []
    for _ in range(20):
        points, weights, k = random_instance(rng, 8)
        weights = weights if weighted else np.ones(len(points))
        best = optimum(points, weights, k)
        value = max(step.value for step in steps_of(Problem(points, weights, k), 7))
        assert value <= best
        ratios.append(value / best if best > 1e-20 else 1.0)
    assert np.median(ratios) > (0.99 if cuts else 0.95)


@pytest.mark.parametrize("hazard", ["outlier", "offset", "far groups", "extreme weights", "tiny", "huge"])
def test_rounding_never_lifts_the_bound_above_the_optimum(hazard):
    rng = np.random.default_rng(1)
    for _ in range(4):
        points, weights = rng.integers(-99, 99, size=(7, 3)) / 64, np.ones(7)
        if hazard == "extreme weights":
            weights = 10.0 ** rng.integers(-12, 12, 7)
        points[0] += 1e9 * (hazard == "outlier")
        points[:3] += 1e7 * (hazard == "far groups")
        points *= {"tiny": 1e-100, "huge": 1e100}.get(hazard, 1)
        best = optimum(points, weights, 3)
        problem = Problem(points + 1e9 * (hazard == "offset"), weights, 3)
        assert all(0 <= step.value <= best * (1 + 1e-12) for step in steps_of(problem, 5))


def test_the_certificate_holds_for_arbitrary_multipliers_and_refuses_false_eigenvalues():
    rng = np.random.default_rng(2)
    for _ in range(30):
        points, weights, k = random_instance(rng, 7)
        n, costs = len(points), pair_costs(Problem(points, weights, k), np.inf, lambda: None)
        prices = (costs.matrix * rng.uniform(0.5, 1.5, (n, n)))[np.tril_indices(n, -1)].astype(np.float32)
        dual = DualMatrix(costs, Multipliers(1.0, prices, random_cuts(rng, n, 5), 0.1 * rng.normal(size=5)))
        values, vectors = least_eigenpairs(dual.matrix, dual.axis, k - 1, rng.normal(size=(n, n - 1)), 0.0)
        top, image, margin = values[-1], dual.matrix @ dual.axis, 1e-6 * costs.matrix.max()
        lift, pull = vectors * np.sqrt(top - values), image - (dual.axis @ image + top) / 2 * dual.axis
        proved = dual.prove(top - margin, lift, pull).value
        assert dual.axis @ image + values.sum() - 1.1 * k * margin < proved <= optimum(points, weights, k)
        assert dual.prove(top + 10 * margin, lift, pull) is None


def test_too_few_eigenvectors_prove_no_more_than_the_optimum_of_220_far_pairs():
    """The estimate reaches 189 of the 219 eigenvalues that count. Taking k from their number would prove over 130."""
    rng = np.random.default_rng(0)
    middles = np.column_stack([100.0 * np.arange(220), np.zeros(220)])
    points = np.vstack([middles + np.array([0, 0.5]), middles - np.array([0, 0.5])])
    problem = Problem(points, np.ones(440), 220)
    relaxation = Relaxation(problem, replace(poor_task(problem), incumbent=evaluate(problem, middles)), lambda: None)
    for columns in 219, 29:
        trial = relaxation.copy()
        basis = trial.iterate.subspace.basis[:, :columns] + 1e-3 * rng.normal(size=(440, columns))
        trial.iterate.subspace = trial.iterate.subspace._replace(basis=basis)
        trial.certify(110.0, lambda: None)
        assert 100 < trial.value <= 110


@pytest.mark.parametrize("centers", [1, 2])
def test_k_is_the_problems_and_not_the_incumbents(centers):
    problem = Problem(np.random.default_rng(0).normal(size=(8, 3)), np.ones(8), 4)
    task = replace(poor_task(problem), incumbent=evaluate(problem, problem.points[:centers].copy()))
    for _ in range(4):
        step = SemidefiniteBound().step(problem, task, idle_workers(problem))
        task = replace(task, state=step.state)
    assert 0 < step.value <= optimum(problem.points, problem.weights, 4)


def test_fewer_points_than_clusters_prove_nothing():
    """A group can be that small. Each cluster beyond its points would otherwise add the level to the bound."""
    costs = pair_costs(Problem(np.eye(2), np.ones(2), 9), np.inf, lambda: None)
    dual = DualMatrix(costs, Multipliers(1.0, np.full(1, np.inf, np.float32), *CutPool.empty()))
    assert dual.prove(10.0, 4 * np.eye(2), np.zeros(2)) is None


@pytest.mark.parametrize("row", [[1, 2, 0, 3], [1, 2, -1, 0], [1, 2, 1, 1], [1, 3, 0, 1]])
def test_a_row_that_is_no_cut_is_left_out(row):
    assert not cut_matrix(np.array(row, np.int16), np.ones(3)).any()


def proved_again(problem, kind, arrays):
    """The value that a step's evidence proves, from its arrays alone."""
    if kind == "spectral":
        return spectral_bound(problem.points, problem.weights, problem.k)
    if kind == "sdp":
        multipliers = Multipliers(float(arrays["unit"]), arrays["prices"], arrays["cuts"], arrays["cut_multipliers"])
        dual = DualMatrix(pair_costs(problem, arrays["cap"], lambda: None), multipliers)
        return dual.prove(float(arrays["level"]), arrays["lift"], arrays["pull"]).value
    if kind == "none":
        return 0.0
    grouping, total = Grouping(arrays["order"], arrays["shared"]), 0.0
    for i, (group, n_groups) in enumerate(arrays["groups"]):
        own = {name.removeprefix(f"{i}/"): array for name, array in arrays.items() if name.startswith(f"{i}/")}
        total += proved_again(grouping.subproblem(problem, n_groups, group), arrays["kinds"][i], own)
    return total


@pytest.mark.parametrize("largest", [40, 2400])
def test_every_value_is_proved_again_from_its_evidence_alone(monkeypatch, largest):
    """All steps are taken first, so that later iterations have had their chance to overwrite the arrays."""
    settings = {"SHARED_POINTS": 4, "SMALLEST_GROUP": 8, "GROUP_POINTS_PER_CLUSTER": 1, "STEP_WORK": 1e-3}
    for name, value in (settings | {"LARGEST_MATRIX": largest, "OPEN_GROUPS": 1, "PILOT_GROUPS": 1}).items():
        monkeypatch.setattr(tuning, name, value)
    rng = np.random.default_rng(12)
    problem = Problem(rng.normal(size=(70, 9)), np.r_[1e7, np.exp(rng.normal(size=69))], 3)
    found = [step.evidence for step in steps_of(problem, 25)]
    for value, kind, arrays in found:
        assert value == pytest.approx(proved_again(problem, kind, arrays), rel=1e-13)
    assert [value for value, *_ in found] == sorted(value for value, *_ in found) and found[-1].value > 0
    assert largest > 70 or {kind for *_, arrays in found for kind in arrays.get("kinds", ())} == {"sdp", "spectral"}


@pytest.mark.parametrize("largest", [40, 2400])
def test_evidence_that_nobody_wants_is_not_kept(monkeypatch, largest):
    for name, value in {"LARGEST_MATRIX": largest, "SHARED_POINTS": 4, "STEP_WORK": 1e-3}.items():
        monkeypatch.setattr(tuning, name, value)
    problem, state = Problem(np.random.default_rng(10).normal(size=(60, 9)), np.ones(60), 3), None
    for _ in range(4):
        task = replace(poor_task(problem, state), keep_evidence=False)
        step = SemidefiniteBound().step(problem, task, idle_workers(problem))
        state = step.state
    assert step.value > 0 and not step.evidence.arrays and b"cut_multipliers" not in pickle.dumps(state)


def test_no_point_and_no_group_counts_twice():
    with pytest.raises(ValueError, match="twice"):
        Grouping(np.arange(8), np.array([3]))
    grouping, one = Grouping(np.arange(8), np.zeros(0, np.int64)), Evidence(1.0)
    assert grouping.total([GroupBound(0, 2, one), GroupBound(3, 4, one)], False).value == pytest.approx(2)
    with pytest.raises(ValueError, match="overlap"):
        grouping.total([GroupBound(1, 2, one), GroupBound(3, 4, one)], False)


def test_every_clustering_meets_every_cut():
    rng = np.random.default_rng(3)
    weights, labels = np.exp(rng.normal(size=7)), partitions(7, 3)
    together = labels[:, :, None] == labels[:, None, :]
    clusterings = together * np.sqrt(np.outer(weights, weights)) / (together @ weights)[:, :, None]
    slacks = [np.tensordot(clusterings, cut_matrix(row, weights**-0.5)).min() for row in random_cuts(rng, 7, 200)]
    assert min(slacks) == pytest.approx(0, abs=1e-12)


def test_a_sweep_projects_onto_the_cut_that_the_certificate_subtracts():
    rng, pushes = np.random.default_rng(4), 0
    for row in random_cuts(rng, 7, 100):
        scales, multiplier = rng.uniform(0.5, 2, 7).astype(np.float32), np.zeros(1, np.float32)
        before = np.tril(rng.normal(size=(7, 7))).astype(np.float32)
        after, normal = before.copy(), cut_matrix(row, scales.astype(float))
        sweep(after, row[None], multiplier, scales, np.ones(7, np.float32))
        push = max(0, -np.vdot(normal, before + np.tril(before, -1).T) / np.vdot(normal, normal))
        np.testing.assert_allclose(after, before + push * np.tril(normal), atol=1e-5)
        pushes += push > 0
    assert pushes > 20


def test_separation_finds_the_most_violated_triangle(monkeypatch):
    monkeypatch.setattr(tuning, "TRIANGLE_SEEDS", 50)
    rng = np.random.default_rng(5)
    shares = rng.random((8, 8))
    shares = ((shares + shares.T) / 2).astype(np.float32)
    np.fill_diagonal(shares, 0.9)
    worst = max(shares[i, j] + shares[i, h] - shares[i, i] - shares[j, h] for i, j, h in permutations(range(8), 3))
    found = separate(shares, np.ones(8, np.float32), CutPool.empty(), False, rng)
    assert max(-np.vdot(cut_matrix(row, np.ones(8)), shares) for row in found) == pytest.approx(worst, 1e-2)
    assert tuning.SEARCHED_POINTS <= INDEX_MASK


def test_cuts_close_a_gap_that_the_plain_relaxation_leaves(monkeypatch):
    points = np.random.default_rng(8).normal(size=(30, 12))
    assert certiclust.solve(points, 3, bound="sdp").status == "optimal"
    monkeypatch.setattr(tuning, "NEW_CUTS", 0)
    plain = certiclust.solve(points, 3, bound="sdp")
    assert plain.status == "stalled" and 0.005 < plain.gap < 0.1


def test_a_point_of_overwhelming_weight_does_not_stall_the_iteration():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(40, 20)) + rng.normal(size=(3, 20))[rng.integers(3, size=40)]
    result = certiclust.solve(points, 3, sample_weight=np.r_[1e7, np.ones(39)], bound="sdp", gap=2e-3)
    assert result.status == "optimal"


def test_rounding_recovers_the_optimum_from_poor_centres():
    rng = np.random.default_rng(7)
    labels = np.repeat(np.arange(4), 10)
    points = 3 * rng.normal(size=(4, 15))[labels] + rng.normal(size=(40, 15))
    problem = Problem(points, np.ones(40), 4)
    *_, last = steps_of(problem, 6)
    planted = evaluate(problem, points.reshape(4, 10, 15).mean(axis=1)).cost
    assert evaluate(problem, last.candidates[0]).cost == pytest.approx(planted, rel=1e-3)


@pytest.fixture
def tiny_groups(monkeypatch):
    """Groups of a few points, so that all levels are in reach of enumeration."""
    settings = {"LARGEST_MATRIX": 8, "SMALLEST_GROUP": 2, "GROUP_POINTS_PER_CLUSTER": 1, "SHARED_POINTS": 1}
    for name, value in (settings | {"SHARED_INFLUENCE": 1.5, "OPEN_GROUPS": 1, "PILOT_GROUPS": 1}).items():
        monkeypatch.setattr(tuning, name, value)


@pytest.mark.usefixtures("tiny_groups")
def test_sums_over_groups_are_below_the_enumerated_optimum():
    rng, ratios = np.random.default_rng(8), []
    for _ in range(12):
        points, weights = rng.normal(size=(13, 6)) * np.exp(rng.normal(size=(13, 1))), np.exp(rng.normal(size=13))
        steps = list(steps_of(Problem(points, weights, 2), 20))
        assert steps[-1].exhausted
        ratios.append(max(step.value for step in steps) / optimum(points, weights, 2))
    assert max(ratios) <= 1 and np.median(ratios) > 0.5


def test_groups_that_travel_prove_the_same_and_the_first_level_sends_back_no_matrix(monkeypatch):
    class Travelling(SerialWorkers):
        def map(self, problem, function, items):
            function, items = pickle.loads(pickle.dumps((function, items)))
            batches.append(pickle.dumps(super().map(problem, function, items)))
            return pickle.loads(batches[-1])

    for name, value in {"LARGEST_MATRIX": 200, "SMALLEST_GROUP": 16, "OPEN_GROUPS": 1, "PILOT_GROUPS": 99}.items():
        monkeypatch.setattr(tuning, name, value)
    problem, batches = Problem(np.random.default_rng(0).normal(size=(400, 6)), np.ones(400), 2), []
    task, bound = poor_task(problem), SemidefiniteBound()
    while (state := bound.step(problem, task, SerialWorkers(lambda: None)).state).pairings:
        task = replace(task, state=state)
    task = replace(task, state=state)
    here, away = (bound.step(problem, task, kind(lambda: None)) for kind in (SerialWorkers, Travelling))
    assert here.value == away.value > 0
    assert not any(b"Relaxation" in batch for batch in batches)
    assert max(len(pickle.loads(batch)) for batch in batches) > 1


def test_the_groups_of_every_level_add_up_to_the_data_and_share_an_outlier():
    rng = np.random.default_rng(9)
    points, weights = rng.normal(size=(203, 4)), rng.uniform(1, 2, 203)
    points[:, 0], points[77, 1] = np.arange(203) / 256, 1000
    problem = Problem(points, weights, 3)
    start = evaluate(problem, points[[0, 1, 77]])
    grouping = grouping_of(problem, replace(poor_task(problem), incumbent=start), 12, idle_workers(problem))
    assert 77 in grouping.shared
    for count in 12, 6, 3:
        groups = [grouping.subproblem(problem, count, index) for index in range(count)]
        total = sum(np.bincount((256 * group.points[:, 0]).astype(int), group.weights, 203) for group in groups)
        np.testing.assert_allclose(total, weights, rtol=1e-14)


@pytest.mark.parametrize("largest", [40, 2400])
def test_a_step_leaves_its_state_alone_and_repeats_after_pickling(monkeypatch, largest):
    for name, value in {"LARGEST_MATRIX": largest, "SHARED_POINTS": 4, "STEP_WORK": 1e-3}.items():
        monkeypatch.setattr(tuning, name, value)
    problem = Problem(np.random.default_rng(10).normal(size=(60, 9)), np.ones(60), 3)
    *_, step = steps_of(problem, 3)
    twin = pickle.loads(pickle.dumps(step.state))
    tasks = [poor_task(problem, state) for state in (step.state, step.state, twin)]
    values = {SemidefiniteBound().step(problem, task, idle_workers(problem)).value for task in tasks}
    assert len(values) == 1 and min(values) > step.value > 0


def test_groups_give_one_answer_for_any_number_of_workers(monkeypatch):
    for name, value in {"LARGEST_MATRIX": 64, "SHARED_POINTS": 4, "SMALLEST_GROUP": 25}.items():
        monkeypatch.setattr(tuning, name, value)
    rng = np.random.default_rng(11)
    points = rng.normal(size=(240, 16)) + 2 * rng.normal(size=(3, 16))[rng.integers(3, size=240)]
    one, two = (certiclust.solve(points, 3, bound="sdp", n_jobs=n_jobs) for n_jobs in (1, 2))
    assert one.status == "stalled" and one.gap < 0.02
    assert (one.lower_bound, one.objective) == (two.lower_bound, two.objective)
