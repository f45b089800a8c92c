"""Whatever a user adds to a model is honoured or refused, never ignored."""

import numpy as np
import pyomo.environ as pyo
import pytest
from pyomo.gdp import Disjunction

from certiclust import InputError, models


def at_least(model, size):
    model.size = pyo.Constraint(model.K, rule=lambda m, k: sum(m.b[s, k] for s in m.S) >= size)


@pytest.mark.parametrize("symmetry_breaking", [False, True])
def test_minimum_size_and_cannot_link(solve_model, line, brute_force, symmetry_breaking):
    model = models.mssc(line, 2, symmetry_breaking=symmetry_breaking)
    at_least(model, 2)
    model.cannot_link = pyo.Constraint(model.K, rule=lambda m, k: m.b[0, k] + m.b[1, k] <= 1)

    def allowed(labels):
        return 2 <= labels.sum() <= 4 and labels[0] != labels[1]

    result, least = solve_model(model), brute_force(line, np.ones(6), [[[0], [30]]] * 2, allowed=allowed)
    assert allowed(result.labels)
    assert result.status == "optimal"
    assert result.lower_bound <= least == pytest.approx(result.objective)
    assert pyo.value(model.cost) == pytest.approx(least)


def test_the_same_on_peng_wei(line):
    model = models.peng_wei(line, 2, lazy=True)
    model.size = pyo.Constraint(model.S, rule=lambda m, s: m.Z[s, s] <= 1 / 2)
    assert models.solve_highs(model).objective == pytest.approx(205)
    model.y[4, 5].fix(0)
    result = models.solve_highs(model)
    assert (result.status, result.objective) == ("optimal", pytest.approx(62.75 + 364.5))
    assert result.labels[3] == result.labels[5] != result.labels[4]


def test_minimum_size_at_fixed_centres(solve_model, line):
    model = models.ub1(line, [[30], [0]])
    at_least(model, 3)
    assert solve_model(model).labels.tolist() == [1, 1, 1, 0, 0, 0]


def test_fixed_centres_are_never_renumbered(solve_model, line):
    """The constraint makes the best labels those of the sorted centres, at another cost."""
    model = models.ub1(line, [[30], [0]])
    model.swapped = pyo.Constraint(expr=sum(model.b[s, int(s == 5)] for s in model.S) == 6)
    result = solve_model(model)
    assert result.centers.tolist() == [[30], [0]]
    assert result.objective == ((line - result.centers[result.labels]) ** 2).sum()


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1, 1e9)])
def test_centres_need_not_be_centroids(solve_model, rectangle, scale, offset):
    """With the centres at most 2 apart, each stands 1 from its pair."""
    model = models.mssc(rectangle * scale + offset, 2)
    model.near = pyo.Constraint(expr=(-2 * scale, model.mu[0, 0] - model.mu[1, 0], 2 * scale))
    result = solve_model(model)
    assert result.status == "optimal"
    assert result.lower_bound <= 5 * scale**2 == pytest.approx(result.objective, rel=1e-4, abs=0)
    assert abs(result.centers[0, 0] - result.centers[1, 0]) <= 2.00001 * scale


def test_a_convex_quadratic_constraint(solve_model, rectangle):
    model = models.mssc(rectangle, 2)
    model.disc = pyo.Constraint(model.K, rule=lambda m, k: (m.mu[k, 0] - 2) ** 2 + (m.mu[k, 1] - 0.5) ** 2 <= 1)
    assert solve_model(model).objective == pytest.approx(5, rel=1e-4)


def test_an_added_variable_and_another_objective(solve_model, line):
    """The k-centre problem: the first five points fit within 5 of one centre."""
    model = models.mssc(line, 2)
    model.worst = pyo.Var(within=pyo.NonNegativeReals)
    model.covers = pyo.Constraint(model.S, rule=lambda m, s: m.d_star[s] <= m.worst)
    model.cost.deactivate()
    model.radius = pyo.Objective(expr=model.worst)
    result = solve_model(model)
    assert (result.status, result.objective) == ("optimal", pytest.approx(25, rel=1e-4))


def test_a_model_that_tells_clusters_apart_keeps_its_numbering(solve_model, rectangle):
    model = models.mssc(rectangle, 2)
    model.b[3, 0].fix(1)
    model.mu[1, 1].fix(0)
    result = solve_model(model)
    assert (result.labels.tolist(), result.objective) == ([1, 1, 0, 0], pytest.approx(1.5))


def test_a_constraint_counts_only_while_it_is_active(line):
    model = models.mssc(line, 2)
    at_least(model, 2)
    assert models.solve_highs(model).objective == pytest.approx(205)
    model.size.deactivate()
    assert models.solve_highs(model).objective == pytest.approx(62.8)


def test_impossible_constraints_are_called_infeasible(solve_model, line):
    model = models.mssc(line, 2)
    at_least(model, 4)
    with pytest.raises(models.InfeasibleError):
        solve_model(model)


def test_with_no_time_a_clustering_that_breaks_a_constraint_is_not_returned(solve_model, line):
    model = models.mssc(line, 2)
    at_least(model, 3)
    with pytest.raises(models.SolverError, match="before it found"):
        solve_model(model, time_limit=0)


@pytest.mark.parametrize(
    "change",
    [
        lambda m: m.add_component("pin", pyo.Constraint(expr=m.b[5, 0] == 1)),
        lambda m: m.b[5, 0].fix(1),
        lambda m: m.mu_L[0, 0].set_value(20),
        lambda m: m.cost.set_value(m.cost.expr - m.mu[2, 0]),
        lambda m: m.add_component("two", pyo.Constraint([0, 1], rule=lambda m, k: m.b[0, k] == 0)),
    ],
)
def test_symmetry_breaking_is_refused_once_the_clusters_differ(change, line, tmp_path):
    model = models.mssc(line, 3, boxes=[[0], [30]], symmetry_breaking=True)
    change(model)
    for call in (models.solve_highs, lambda model: models.export(model, tmp_path / "line.lp")):
        with pytest.raises(InputError, match="symmetry_breaking=False"):
            call(model)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda m: pyo.Constraint(expr=(m.mu[0, 0] - m.mu[1, 0]) ** 2 <= 4), "added is not linear"),
        (lambda m: pyo.Constraint(expr=m.mu[0, 0] ** 2 >= 4), "added is not linear"),
        (lambda m: pyo.Constraint(expr=pyo.exp(m.mu[0, 0]) <= 4), "added is neither linear nor quadratic"),
        (lambda m: pyo.Constraint(expr=float("nan") * m.mu[0, 0] <= 4), "NaN"),
        (lambda m: pyo.SOSConstraint(var=m.d_star, sos=1), "SOSConstraint"),
        (lambda m: pyo.LogicalConstraint(expr=pyo.lor(m.mu[0, 0] <= 1, m.mu[0, 0] >= 3)), "LogicalConstraint"),
        (lambda m: Disjunction(expr=[[m.mu[0, 0] <= 1], [m.mu[0, 0] >= 3]]), "Disjunct"),
        (lambda m: pyo.Objective(expr=m.mu[0, 0]), "one active objective"),
    ],
)
def test_what_highs_cannot_keep_is_refused(make, message, rectangle):
    model = models.mssc(rectangle, 2, boxes=[[0, 0], [4, 1]])
    model.added = make(model)
    with pytest.raises(InputError, match=message):
        models.solve_highs(model)


def test_a_row_that_tolerances_would_erase_is_refused(rectangle):
    model = models.mssc(rectangle * 1e-9, 2)
    model.worst = pyo.Var()
    model.covers = pyo.Constraint(model.S, rule=lambda m, s: m.d_star[s] <= m.worst)
    with pytest.raises(InputError, match=r"covers\[0\] mixes"):
        models.solve_highs(model)


@pytest.mark.parametrize("big_m", [1e7, 1e9])
def test_a_big_m_does_not_drown_its_row(line, big_m):
    """No cluster has seven points, so the sizes cannot be waived."""
    model = models.mssc(line, 2)
    model.waived = pyo.Var(within=pyo.Binary)
    model.sizes = pyo.Constraint(model.K, rule=lambda m, k: sum(m.b[:, k]) <= 3 + big_m * m.waived)
    model.only_if = pyo.Constraint(expr=sum(model.b[:, 0]) >= 7 * model.waived)
    for result in (models.solve_bnb(model.clone(), node_limit=1), models.solve_highs(model)):
        assert result.lower_bound <= 1184 / 3 == pytest.approx(result.objective)


def test_a_nearly_whole_start_does_not_switch_a_row_off(line):
    model = models.mssc(line, 2, boxes=[[0], [30]])
    model.waived = pyo.Var(within=pyo.Binary)
    model.near = pyo.Constraint(model.K, rule=lambda m, k: m.mu[k, 0] <= 20 + 1e9 * m.waived)
    model.only_if = pyo.Constraint(expr=sum(model.b[:, 0]) >= 6 * model.waived)
    model.waived.set_value(1e-7, skip_validation=True)
    models.warm_start(model, [0, 0, 0, 0, 0, 1])
    assert models.solve_bnb(model, node_limit=1).objective == pytest.approx(162.8)


def test_integer_centres_are_refused(solve_model, line):
    model = models.mssc(line, 2)
    model.mu[1, 0].domain = pyo.Integers
    with pytest.raises(InputError, match=r"mu\[1,0\] must stay continuous"):
        solve_model(model)


def test_a_rewritten_order_is_a_row_like_any_other(line):
    """The means lie 26.8 apart, and moving them 13.2 farther costs 13.2² · 5/6."""
    model = models.mssc(line, 2, symmetry_breaking=True)
    model.order[0].set_value(model.mu[0, 0] + 40 <= model.mu[1, 0])
    assert models.solve_highs(model).objective == pytest.approx(208, rel=1e-4)
    model.del_component("order")
    assert models.solve_highs(model).objective == pytest.approx(62.8)


def test_scip_keeps_a_nonconvex_constraint(rectangle):
    """Centres 6 apart each stand 1 outside their pair."""
    pytest.importorskip("pyscipopt")
    model = models.mssc(rectangle, 2, boxes=[[-3, 0], [7, 1]])
    model.apart = pyo.Constraint(expr=(model.mu[0, 0] - model.mu[1, 0]) ** 2 >= 36)
    assert models.solve_scip(model).objective == pytest.approx(5, rel=1e-4)


def allow_an_outlier(model):
    model.assign.deactivate()
    model.o = pyo.Var(model.S, within=pyo.Binary)
    model.placed = pyo.Constraint(model.S, rule=lambda m, s: m.b[s, 0] + m.b[s, 1] + m.o[s] == 1)
    model.few = pyo.Constraint(expr=sum(model.o.values()) <= 1)


@pytest.mark.parametrize(
    ("build", "change", "name"),
    [
        (models.mssc, allow_an_outlier, "assign"),
        (models.mssc, lambda m: m.assign[6].deactivate(), "assign"),
        (models.mssc, lambda m: m.assign[6].set_value(m.b[6, 0] + m.b[6, 1] <= 1), "assign"),
        (models.mssc, lambda m: m.del_component("assign"), "assign"),
        (models.mssc, lambda m: m.link_lower[6, 1].deactivate(), "link_lower"),
        (models.mssc, lambda m: m.distance.deactivate(), "distance"),
        (lambda X, k: models.ub1(X, X[:k]), allow_an_outlier, "assign"),
        (models.peng_wei, lambda m: m.trace.deactivate(), "trace"),
        (models.peng_wei, lambda m: m.row_sum[6].deactivate(), "row_sum"),
    ],
)
def test_a_model_whose_solutions_need_not_be_clusterings_is_refused(solve_model, seven, build, change, name):
    model = build(seven, 2)
    models.warm_start(model, seven[:2])
    change(model)
    for call in (solve_model, models.read_clustering):
        with pytest.raises(InputError, match=f"rows of {name} were changed"):
            call(model)


def test_an_objective_of_zero_is_not_optimal_while_the_bound_is_below_it(solve_model, line):
    model = models.mssc(line, 2)
    model.cost.set_value(-model.b[0, 1])
    result = solve_model(model, time_limit=0)
    assert result.lower_bound <= -1
    assert result.status == "time_limit" or result.objective == -1
