"""The extensive forms of Hua, Shi and Cao, and the linear models, through the usual solvers."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from certiclust import models


@pytest.mark.parametrize("groups", [None, [7, 3, 7, 3]])
def test_the_extensive_form_has_the_optimum_of_its_node(boxed, brute_force, solve_model, groups):
    points, weights, boxes = boxed(1, n=4)
    model = models.extensive_form(points, 2, sample_weight=weights, boxes=boxes, groups=groups)
    assert len(model.same_centers) == (4 if groups else 12)
    result, best = solve_model(model), brute_force(points, weights, boxes)
    assert result.status == "optimal"
    assert result.lower_bound <= best == pytest.approx(result.objective, rel=1e-4)


def test_without_its_links_the_extensive_form_is_lb3(boxed, brute_force, tmp_path):
    scip = pytest.importorskip("pyscipopt").Model()
    points, weights, boxes = boxed(1, n=4)
    model = models.extensive_form(points, 2, sample_weight=weights, boxes=boxes, groups=[0, 0, 1, 1])
    model.same_centers.deactivate()
    scip.hideOutput()
    scip.readProblem(str(models.export(model, tmp_path / "lb3.lp")[0]))
    scip.optimize()
    lb3 = sum(brute_force(points[rows], weights[rows], boxes) for rows in ([0, 1], [2, 3]))
    assert scip.getObjVal() == pytest.approx(lb3, rel=1e-4)
    assert lb3 < 0.99 * brute_force(points, weights, boxes)


def test_prototypes_are_chosen_at_the_least_cost(solve_model):
    costs = np.random.default_rng(0).uniform(1, 2, (5, 6)) * 1e-9
    model, (units, best) = models.prototypes(costs), linear_sum_assignment(costs)
    result = solve_model(model)
    assert result.status == "optimal"
    assert result.bound <= costs[units, best].sum() * (1 + 1e-12)
    assert models.read_prototypes(model).tolist() == best.tolist()


def test_the_master_problem_is_maximised(boxed, solve_model):
    points, weights, boxes = boxed(0, n=3, d=1)
    dual = models.lagrangean_dual(points, 2, sample_weight=weights, boxes=boxes, gap=0.05)
    result = solve_model(dual.model, gap=1e-3)
    assert result.status == "optimal"
    assert result.bound >= result.objective == pytest.approx(dual.upper_bound, rel=1e-4)
