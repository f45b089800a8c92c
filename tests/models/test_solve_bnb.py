"""`solve_bnb` and its Pyomo solver, on models with rows of every kind."""

import signal
from itertools import product

import numpy as np
import pyomo.environ as pyo
import pytest

import certiclust
from benchmarks.trials import ruled_clusterings
from certiclust import models
from certiclust.bnb.search.history import History
from certiclust.models.reading import compile_model
from certiclust.models.solvers import bnb
from certiclust.models.solvers.alternation import without_distances
from certiclust.models.solvers.recognition import known_rules, like_clusters

KINDS = ["each cluster", "b", "mu", "both"]


def random_model(seed, kind):
    """Points on a line, and rows `on_b`·b + `on_mu`·mu ≤ `limits` that some clustering meets.

    Rows on centres hold one each, so that enumeration can clip the means.
    """
    rng = np.random.default_rng(seed)
    n, k = 6, 2 + seed % 2
    x, w = rng.normal(size=n), rng.uniform(0.5, 2, n)
    on_b, on_mu = rng.integers(-3, 4, (k, n, k)) * 1.0, np.diag(rng.choice([-2.0, 1.0], k))
    if kind == "each cluster":
        on_b = np.eye(k)[:, None] * on_b[0, :, :1]
    on_b, on_mu = on_b * (kind != "mu"), on_mu * (kind in ("mu", "both"))
    drawn = np.einsum("rsk,tsk->tr", on_b, np.eye(k)[rng.integers(k, size=(4, n))]) + rng.uniform(-3, 3, (4, k)) @ on_mu
    limits = drawn[drawn.max(axis=1).argmin()]  # The tightest, so that the rows bind.
    limits = np.full(k, limits.max()) if kind == "each cluster" else limits
    model = models.mssc(x, k, sample_weight=w, boxes=[[-4], [4]])
    b, mu = np.array(list(model.b.values()), object), np.array(list(model.mu.values()), object)
    model.added = pyo.Constraint(range(k), rule=lambda _, r: on_b[r].ravel() @ b + on_mu[r] @ mu <= limits[r])

    def cost(labels):
        members = np.eye(k)[labels]
        room, slopes = limits - np.einsum("rsk,sk->r", on_b, members), on_mu.diagonal()
        edges = room / np.where(slopes == 0, 1, slopes)
        low, high = np.where(slopes < 0, edges, -4).clip(min=-4), np.where(slopes > 0, edges, 4).clip(max=4)
        if (low > high).any() or (room[slopes == 0] < 0).any():
            return np.inf
        centers = (w * x @ members / np.maximum(w @ members, 1e-300)).clip(low, high)
        return w @ (x - centers[labels]) ** 2

    return model, min(cost(list(labels)) for labels in product(range(k), repeat=n))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_random_rows_give_the_optimum_of_enumeration(monkeypatch, seed, kind):
    monkeypatch.setattr(bnb, "offer_starts", lambda *_: None)  # A start at the optimum would hide a false bound.
    model, best = random_model(seed, kind)
    result = models.solve_bnb(model, node_limit=200)
    assert result.status == "optimal"
    assert max(step.lower_bound for step in result.history) <= best * (1 + 1e-9)
    assert result.objective == pytest.approx(best, rel=1e-4)
    assert models.read_clustering(model).cost == pytest.approx(result.objective)


def test_a_share_in_every_cluster_needs_no_general_search(monkeypatch):
    monkeypatch.setattr(bnb, "_SearchOfModel", None)
    x, in_group = np.array([0, 1, 2, 3, 10, 11, 12, 20, 21.5]), np.arange(9) < 4
    model = models.mssc(x, 3)
    model.share = pyo.Constraint(model.K, rule=lambda m, k: sum(m.b[s, k] for s in range(4)) >= 0.3 * sum(m.b[:, k]))
    labels, costs, _ = ruled_clusterings(x[:, None], np.ones(9), 3)
    best = costs[((labels[:, None] == np.arange(3)[:, None]) @ (in_group - 0.3) >= 0).all(axis=1)].min()
    result = models.solve_bnb(model)
    assert result.status == "optimal"
    assert result.lower_bound <= best == pytest.approx(result.objective, rel=1e-4)


def tied_centres(m):
    m.added = pyo.Constraint(expr=m.mu[0, 0] + m.mu[0, 1] - m.mu[1, 0] >= 11)


def a_choice(m):
    m.either = pyo.Var(within=pyo.Binary)
    m.first = pyo.Constraint(expr=sum(m.b[:, 0]) <= 3 + 4 * m.either)
    m.second = pyo.Constraint(expr=m.mu[0, 1] + m.mu[1, 1] >= 4 * m.either - 1)
    m.b[0, 0].fix(1)


def fixed_parts(m):
    m.mu[1, 1].fix(3)
    m.b[6, 0].fix(1)
    m.b[5, 0].setub(0)


@pytest.mark.parametrize("add", [tied_centres, a_choice, fixed_parts])
@pytest.mark.parametrize("outliers", [None, 1])
def test_it_agrees_with_scip(seven, add, outliers):
    pytest.importorskip("pyscipopt")
    model = models.mssc(seven, 2, outliers=outliers, boxes=[[-5, -5], [15, 5]])
    add(model)
    theirs, ours = models.solve_scip(model.clone(), assisted=False), models.solve_bnb(model)
    assert ours.status == theirs.status == "optimal"
    assert ours.lower_bound <= theirs.objective == pytest.approx(ours.objective, rel=2e-4)


def test_the_default_box_does_not_hold_a_centre_back(line):
    model = models.mssc(line, 2)
    model.far = pyo.Constraint(expr=model.mu[0, 0] >= 35)
    result = models.solve_bnb(model)
    assert (result.status, result.objective) == ("optimal", pytest.approx(62.8 + 25))


def read(model):
    program = without_distances(model, compile_model(model))[0]
    return known_rules(model, program), [alike.tolist() for alike in like_clusters(program, len(model.K))]


def test_rules_are_recognised_however_they_are_written(seven):
    model = models.mssc(seven, 3)
    model.loads = pyo.Constraint(model.K, rule=lambda m, k: -sum(0.3 * (s + 1) * m.b[s, k] for s in m.S) <= -1.5)
    model.apart = pyo.Constraint(model.K, rule=lambda m, k: 5 * m.b[1, k] <= 5 - 5 * m.b[0, k])
    model.joined = pyo.Constraint(model.K, rule=lambda m, k: m.b[2, k] == m.b[4, k])
    model.mu[1, :].fix(2)
    rules, alike = read(model)
    assert (rules.is_complete, rules.order.tolist(), alike) == (True, [1, 0, 2], [[0, 2], [1]])
    assert (rules.options["cannot_link"], rules.options["must_link"]) == ([(0, 1)], [(2, 4)])
    assert rules.options["size_min"] / rules.options["row_size"][0] == pytest.approx([5, 5, 5])
    result = models.solve_bnb(model.clone())
    assert result.centers[1].tolist() == [2, 2]
    assert result.objective == pytest.approx(models.solve_highs(model, assisted=False).objective, rel=2e-4)

    model.apart[2].deactivate()  # A link in only some clusters is no link.
    rules, alike = read(model)
    assert not rules.is_complete and "cannot_link" not in rules.options and len(alike) == 3


def test_a_limit_that_rounds_to_just_below_two_is_no_cannot_link(line):
    model = models.mssc(line, 2)
    model.pair = pyo.Constraint(model.K, rule=lambda m, k: (0.1 + 0.2) * (m.b[0, k] + m.b[1, k]) <= 0.6)
    assert models.solve_bnb(model).objective == pytest.approx(62.8)


REFUSED = {
    "round": lambda m: m.add_component("round", pyo.Constraint(expr=m.mu[0, 0] ** 2 <= 4)),
    "near": lambda m: m.add_component("near", pyo.Constraint(expr=m.d_star[0] <= 4)),
    r"d\[1,1\]": lambda m: m.d[1, 1].setub(3),
    r"mu\[0,0\]": lambda m: setattr(m.mu[0, 0], "domain", pyo.Integers),
    "no longer binary": lambda m: setattr(m.b[0, 0], "domain", pyo.UnitInterval),
    "objective": lambda m: m.cost.set_value(2 * m.cost.expr),
    "slack": lambda m: (m.add_component("slack", pyo.Var()), m.add_component("c", pyo.Constraint(expr=m.slack >= 1))),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_it_cannot_honour_is_refused_by_name(line, name):
    model = models.mssc(line, 2, boxes=[[0], [30]])
    REFUSED[name](model)
    with pytest.raises(certiclust.InputError, match=name):
        models.solve_bnb(model)


def test_the_pyomo_solver_reports_and_loads_as_others_do(line):
    model, solver = models.mssc(line, 2), pyo.SolverFactory("certiclust")
    model.pair = pyo.Constraint(expr=model.b[4, 0] + model.b[5, 0] == 2)
    results = solver.solve(model, load_solutions=False, options={"gap": 1e-6})
    assert pyo.check_optimal_termination(results) and model.b[0, 0].value is None
    assert results.problem.lower_bound <= 205 == pytest.approx(results.problem.upper_bound)
    model.solutions.load_from(results)
    assert pyo.value(model.cost) == pytest.approx(205)

    model.odd = pyo.Constraint(expr=2 * sum(model.b[:, 0]) - 2 * model.b[0, 1] == 5)
    assert solver.solve(model).solver.termination_condition == pyo.TerminationCondition.infeasible
    assert solver.solve(model, timelimit=0).solver.termination_condition == pyo.TerminationCondition.maxTimeLimit
    with pytest.raises(certiclust.InputError, match="no option 'mipgap'"):
        solver.solve(model, options={"mipgap": 0.1})


def test_rows_that_both_join_and_part_two_points_make_them_outliers():
    points = np.random.default_rng(0).normal(size=(7, 2))
    model = models.mssc(points, 2, outliers=2)
    model.together = pyo.Constraint(model.K, rule=lambda m, c: m.b[0, c] == m.b[1, c])
    model.apart = pyo.Constraint(model.K, rule=lambda m, c: m.b[0, c] + m.b[1, c] <= 1)
    result = models.solve_bnb(model)
    assert result.status == "optimal"
    assert result.objective == pytest.approx(ruled_clusterings(points[2:], np.ones(5), 2)[1].min())


@pytest.mark.parametrize("solve", [models.solve_bnb, models.solve_highs])
def test_ctrl_c_reaches_the_search_that_runs_inside_a_solve(solve, monkeypatch):
    def interrupted_record(history, *arguments):
        if not history.records:
            signal.raise_signal(signal.SIGINT)
        record(history, *arguments)

    def noted_solve(*arguments):
        inner.append(solve_ruled(*arguments))
        return inner[-1]

    record, solve_ruled, inner = History.record, bnb.solve_ruled, []
    monkeypatch.setattr(History, "record", interrupted_record)
    monkeypatch.setattr(bnb, "solve_ruled", noted_solve)
    result = solve(models.mssc(np.random.default_rng(0).normal(size=(40, 2)), 4, size_min=2), gap=1e-9)
    assert [own.status for own in (*inner, result)] == ["interrupted", "interrupted"]
