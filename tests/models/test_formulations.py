"""Building models, moving their boxes, and carrying clusterings in and out."""

import pickle

import numpy as np
import pyomo.environ as pyo
import pytest

import certiclust
from certiclust import InputError, models


def test_components_have_the_names_in_the_paper(rectangle):
    model = models.mssc(rectangle, 2)
    assert type(model) is pyo.ConcreteModel
    sizes = {variable.name: len(variable) for variable in model.component_objects(pyo.Var)}
    assert sizes == {"mu": 4, "b": 8, "d": 8, "d_star": 4}


def test_big_m_follows_the_boxes_however_they_are_changed(rectangle):
    model = models.mssc(rectangle, 2)
    assert pyo.value(model.N[0]) == 17
    models.set_boxes(model, [[[0, 0], [1, 1]], [[2, 0], [3, 0]]])
    assert [pyo.value(model.N[s]) for s in model.S] == [9, 10, 17, 17]
    clone = model.clone()
    clone.mu_L[0, 0].set_value(-10)
    assert (pyo.value(clone.N[0]), pyo.value(model.N[0])) == (101, 9)
    model.mu_U[1, 0] = 100
    assert (pyo.value(model.N[0]), model.mu[1, 0].ub) == (10_000, 100)


def test_a_centre_outside_the_box_of_the_big_m_is_refused(rectangle, tmp_path):
    model = models.mssc(rectangle, 2, boxes=[[0, 0], [4, 1]])
    model.mu[0, 0].fix(50)
    for call in (models.solve_highs, lambda model: models.export(model, tmp_path / "r.lp")):
        with pytest.raises(InputError, match=r"N\[0\] is too small"):
            call(model)


@pytest.mark.parametrize("build", [models.mssc, models.ub2, models.peng_wei])
def test_a_result_goes_in_as_a_feasible_start_and_comes_back(build, line):
    weights = [1, 2, 1, 3, 1, 1]
    result, model = certiclust.solve(line, 3, sample_weight=weights), build(line, 3, sample_weight=weights)
    models.warm_start(model, result)
    assert all(row.slack() >= -1e-12 for row in model.component_data_objects(pyo.Constraint))
    assert pyo.value(model.cost) == pytest.approx(result.objective)
    labels, centers, cost = models.read_clustering(model)
    assert centers[labels] == pytest.approx(result.centers[result.labels])
    assert cost == pytest.approx(result.objective)


def test_a_start_is_matched_to_the_boxes(rectangle):
    model = models.mssc(rectangle, 2, boxes=[[[3, 0], [3.5, 1]], [[0, 0], [1, 1]]])
    models.warm_start(model, [[0, 0.5], [4, 0.5]])
    labels, centers, _ = models.read_clustering(model)
    assert (labels.tolist(), centers.tolist()) == ([1, 1, 0, 0], [[3.5, 0.5], [0, 0.5]])


@pytest.mark.parametrize("build", [lambda X: models.peng_wei(X, 2), lambda X: models.ub1(X, [[0, 0.5], [4, 0.5]])])
def test_pyomos_own_interface_solves_the_linear_models(build, rectangle):
    model = build(rectangle)
    pyo.SolverFactory("highs").solve(model)
    assert pyo.value(model.cost) == pytest.approx(1)
    assert models.read_clustering(model).labels.tolist() == [0, 0, 1, 1]


def test_pyomos_own_interface_to_scip_solves_formulation_1(rectangle):
    pytest.importorskip("pyscipopt")
    model = models.mssc(rectangle, 2)
    pyo.SolverFactory("scip_direct").solve(model)
    assert models.read_clustering(model).cost == pytest.approx(1, rel=1e-4)


def test_a_model_is_independent_of_the_callers_array_and_of_its_clone(rectangle):
    model = models.mssc(rectangle, 2)
    rectangle[:] = 0
    clone = model.clone()
    clone.apart = pyo.Constraint(expr=clone.b[0, 0] == clone.b[1, 1])
    assert models.solve_highs(clone).objective == pytest.approx(34 / 3)
    assert models.solve_highs(model).objective == pytest.approx(1)


BUILDERS = {
    "mssc": lambda X: models.mssc(X, 2, symmetry_breaking=True),
    "subproblem": lambda X: models.subproblem(X, 2, boxes=[[0, 0], [4, 1]]),
    "peng_wei": lambda X: models.peng_wei(X, 2),
    "ub1": lambda X: models.ub1(X, [[0, 0.5], [4, 0.5]]),
    "ub2": lambda X: models.ub2(X, 2),
    "prototypes": lambda X: models.prototypes(X.T),
    "master": lambda X: models.lagrangean_dual(X, 2, groups=[0, 1, 1, 0], gap=0.5).model,
}


@pytest.mark.parametrize("name", BUILDERS)
def test_every_entry_is_found_by_its_name_also_after_a_pickle(name, rectangle):
    model = BUILDERS[name](rectangle)
    copy = pickle.loads(pickle.dumps(model))
    mutable = [entry for p in model.component_objects(pyo.Param) if p.mutable for entry in p.values()]
    for entry in [*mutable, *model.component_data_objects((pyo.Var, pyo.Constraint))]:
        assert model.find_component(entry.name) is entry
        assert pyo.ComponentUID(entry).find_component_on(copy).name == entry.name


@pytest.mark.parametrize("name", ["mssc", "subproblem", "peng_wei", "ub1"])
def test_a_model_from_a_pickle_is_solved(name, rectangle):
    assert models.solve_highs(pickle.loads(pickle.dumps(BUILDERS[name](rectangle)))).objective == pytest.approx(1)


def test_a_pickle_keeps_the_big_m_tied_to_the_boxes_and_a_dual_whole(rectangle):
    model = pickle.loads(pickle.dumps(models.mssc(rectangle, 2)))
    model.mu_U[1, 0] = 100
    assert (model.N[0].name, model.N[0].value, model.mu[1, 0].ub) == ("N[0]", 10_001, 100)
    dual = pickle.loads(pickle.dumps(models.lagrangean_dual(rectangle, 2, groups=[0] * 4)))
    assert dual.lower_bound == pytest.approx(1, rel=1e-4)


def test_neither_a_new_name_nor_a_component_called_lam_changes_a_model(rectangle, brute_force):
    boxes, prices = [[[0, 0], [4, 1]]] * 2, [[1, 0], [-1, 0]]
    priced, plain = models.subproblem(rectangle, 2, boxes=boxes, multipliers=prices), models.mssc(rectangle, 2)
    priced.name, plain.name, plain.lam = "mine", "subproblem", pyo.Param(initialize=3)
    assert models.solve_highs(priced).objective == pytest.approx(brute_force(rectangle, np.ones(4), boxes, prices))
    assert models.solve_highs(plain).objective == pytest.approx(1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: models.mssc(X, 5), "above the number of rows"),
        (lambda X: models.mssc(X * 1e200, 2), "do not fit a double"),
        (lambda X: models.mssc(X * 1e-200, 2), "do not fit a double"),
        (lambda X: models.mssc(X, 2, boxes=[[1, 1], [0, 2]]), "centre 0 is empty in column 0"),
        (lambda X: models.mssc(X, 2, boxes=[0, 1]), "boxes must be finite numbers of shape"),
        (lambda X: models.mssc(X, 2, boxes=[X[:2], X[2:]], symmetry_breaking=True), "same box"),
        (lambda X: models.subproblem(X, 2, boxes=None), "boxes must be"),
        (lambda X: models.subproblem(X, 2, boxes=X[:2], multipliers=[1, 2]), "multipliers must be"),
        (lambda X: models.set_multipliers(models.mssc(X, 2), X[:2]), "only a model from subproblem"),
        (lambda X: models.set_boxes(models.peng_wei(X, 2), X[:2]), "no centres"),
        (lambda X: models.ub1(X, [[1.0], [2.0]]), "must agree"),
        (lambda X: models.peng_wei(X, 2, sample_weight=[1, 1, 1, 1e9]), "weights differ"),
        (lambda X: models.read_clustering(models.mssc(X, 2)), "solve the model first"),
        (lambda X: models.warm_start(models.mssc(X[:3], 2), certiclust.solve(X, 2)), "labels 4 rows"),
        (lambda X: models.solve_highs(X), "must be a k-means model"),
        (lambda X: models.solve_highs(models.ub2(X, 2)), "use solve_ipopt"),
        (lambda X: models.solve_highs(models.mssc(X, 2), time_limit=-1), "time_limit"),
        (lambda X: models.lagrangean_dual(X, 2, groups=[0, 1]), "each of the 4 rows"),
    ],
)
def test_mistakes_are_named(call, message, rectangle):
    with pytest.raises(InputError, match=message):
        call(rectangle)


@pytest.mark.parametrize("build", [models.mssc, models.ub2, models.peng_wei, models.lagrangean_dual])
def test_a_model_too_large_for_memory_is_refused_before_it_is_begun(build, monkeypatch):
    monkeypatch.delattr(pyo, "ConcreteModel")
    with pytest.raises(InputError, match="GB, above the limit"):
        build(np.zeros((100_000, 2)), 50)
