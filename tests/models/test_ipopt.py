"""UB2 through cyipopt."""

import sys

import numpy as np
import pyomo.environ as pyo
import pytest
from scipy.optimize import approx_fprime

from certiclust import InputError, MissingExtraError, instances, models
from certiclust.core.clock import Clock
from certiclust.models.formulations.base import store
from certiclust.models.reading import compile_model
from certiclust.models.solvers.ipopt import _Callbacks


@pytest.fixture
def cyipopt():
    return pytest.importorskip("cyipopt")


def test_the_callbacks_are_the_models_own_objective_and_its_derivatives(boxed):
    points, weights, boxes = boxed(0)
    model = models.ub2(points, 2, sample_weight=weights, boxes=boxes)
    program = compile_model(model, with_objective=False)
    callbacks, x = _Callbacks(model, program, Clock()), np.random.default_rng(0).uniform(program.lower, program.upper)
    store(model, program.values(x))
    assert callbacks.objective(x) * weights.mean() * program.unit[0] ** 2 == pytest.approx(pyo.value(model.cost))
    assert callbacks.gradient(x) == pytest.approx(approx_fprime(x, callbacks.objective), abs=1e-3)
    hessian = np.zeros((len(x), len(x)))
    hessian[callbacks.hessianstructure()] = callbacks.hessian(x, None, 1.0)
    assert hessian == pytest.approx(np.tril(approx_fprime(x, callbacks.gradient)), abs=1e-3)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1, 1e6)])
def test_iris_reaches_its_optimum_at_the_cost_of_the_labels(cyipopt, scale, offset, capfd):
    iris = instances.load("iris") * scale + offset
    model = models.ub2(iris, 3)
    models.warm_start(model, iris[[0, 55, 110]])
    labels, centers, cost = models.solve_ipopt(model)
    assert cost / scale**2 == pytest.approx(78.851, rel=1e-4)
    assert cost == pytest.approx(((iris - centers[labels]) ** 2).sum(), rel=1e-12, abs=0)
    assert pyo.value(model.cost) == pytest.approx(cost, rel=1e-9, abs=0)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("time_limit", [0, None])
def test_it_is_an_upper_bound_within_the_boxes(cyipopt, boxed, brute_force, seed, time_limit):
    points, weights, boxes = boxed(seed)
    found = models.solve_ipopt(models.ub2(points, 2, sample_weight=weights, boxes=boxes), time_limit=time_limit)
    assert found.cost >= brute_force(points, weights, boxes) * (1 - 1e-12)
    assert ((boxes[:, 0] <= found.centers) & (found.centers <= boxes[:, 1])).all()


def test_added_linear_constraints_are_kept(cyipopt, line):
    model = models.ub2(line, 2)
    model.size = pyo.Constraint(model.K, rule=lambda m, k: sum(m.b[s, k] for s in m.S) >= 2)
    assert models.solve_ipopt(model).cost == pytest.approx(205)
    model.far = pyo.Constraint(expr=model.mu[1, 0] - model.mu[0, 0] >= 25)
    assert np.diff(models.solve_ipopt(model).centers.ravel()) == pytest.approx(25, abs=1e-5)


def test_a_constraint_that_rounding_breaks_is_an_error(cyipopt, line):
    model = models.ub2(line, 2)
    model.half = pyo.Constraint(expr=model.b[0, 0] == 0.5)
    with pytest.raises(models.SolverError, match="breaks half"):
        models.solve_ipopt(model)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.add_component("disc", pyo.Constraint(expr=m.mu[0, 0] ** 2 <= 1)), "disc is not linear"),
        (lambda m: m.cost.set_value(m.cost.expr + m.mu[0, 0]), "objective as built"),
        (lambda m: m.add_component("used", pyo.Var(within=pyo.Binary)), "used is not continuous"),
    ],
)
def test_what_the_callbacks_cannot_keep_is_refused(cyipopt, line, change, message):
    model = models.ub2(line, 2)
    change(model)
    with pytest.raises(InputError, match=message):
        models.solve_ipopt(model)


def test_formulation_1_is_refused_since_ipopt_would_relax_it(cyipopt, line):
    with pytest.raises(InputError, match="ignores integrality"):
        models.solve_ipopt(models.mssc(line, 2))


@pytest.mark.parametrize(
    ("package", "call"), [("cyipopt", models.solve_ipopt), ("pyscipopt", models.solve_scip)], ids=["ipopt", "scip"]
)
def test_a_missing_solver_gets_one_line_on_how_to_install_it(package, call, line, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(MissingExtraError, match=r"\A[^\n]*(conda|pip) install[^\n]*\Z"):
        call(models.ub2(line, 2))


def test_a_limit_that_ends_before_a_feasible_point_is_named(cyipopt, line):
    model = models.ub2(line, 2)
    model.size = pyo.Constraint(model.K, rule=lambda m, k: sum(m.b[s, k] for s in m.S) >= 3)
    with pytest.raises(models.SolverError, match="time ran out"):
        models.solve_ipopt(model, time_limit=0)


@pytest.mark.parametrize("height", [5, 100])
def test_the_default_box_does_not_hold_the_centres_back(cyipopt, rectangle, height):
    model = models.ub2(rectangle, 2)
    models.warm_start(model, [[0, 0.5], [4, 0.5]])
    model.high = pyo.Constraint(model.K, rule=lambda m, k: m.mu[k, 1] >= height)
    assert models.solve_ipopt(model).cost == pytest.approx(2 * height**2 + 2 * (height - 1) ** 2, rel=1e-5)
