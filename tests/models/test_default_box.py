"""A box that the user never asked for does not change the optimum."""

from itertools import product

import numpy as np
import pyomo.environ as pyo
import pytest

from certiclust import InputError, models


def add_row(expression):
    return lambda m: m.add_component("added", pyo.Constraint(expr=expression(m)))


def beyond_the_diagonal(model):
    model.added = pyo.Constraint(model.K, rule=lambda m, k: m.mu[k, 0] + m.mu[k, 1] >= 8)


def assert_proves(result, least, gap=1e-4):
    assert (result.status, result.objective) == ("optimal", pytest.approx(least, rel=gap))
    assert max(step.lower_bound for step in [result, *result.history]) <= least


@pytest.mark.parametrize(
    ("change", "least"),
    [
        (beyond_the_diagonal, 120.25),
        (add_row(lambda m: m.mu[0, 0] >= 20), 29.5 + 64),
        (lambda m: m.mu[0, 0].fix(20), 29.5 + 64),
        (lambda m: m.mu[0, 0].setlb(20), 29.5 + 64),
        (lambda m: m.mu_L[0, 0].set_value(20), 29.5 + 64),
        (add_row(lambda m: m.mu[1, 1] <= -3), 29.5 + 9),
        (add_row(lambda m: (m.mu[0, 0] - 20) ** 2 + m.mu[0, 1] ** 2 <= 9), 29.5 + 25),
        (add_row(lambda m: m.mu[0, 0] >= 50), 808 / 7),
        (add_row(lambda m: m.mu[1, 0] - m.mu[0, 0] >= 30), 808 / 7),
        (add_row(lambda m: m.mu[1, 0] - m.mu[0, 0] >= 50), 808 / 7),
    ],
)
def test_centres_go_where_they_are_pushed(solve_model, seven, change, least):
    """In the last three the best is to leave a cluster empty, far away."""
    model = models.mssc(seven, 2)
    change(model)
    assert_proves(solve_model(model), least)
    assert models.read_clustering(model).cost == pytest.approx(least, rel=1e-4)


@pytest.mark.parametrize("seed", range(6))
def test_centres_held_apart_against_enumeration(seed):
    """On a line, two clusters whose means are short of the distance by t pay t² · W₀W₁ / (W₀ + W₁) more."""
    rng = np.random.default_rng(seed)
    x, w, apart = rng.normal(size=5), rng.uniform(0.2, 3, 5), rng.uniform(1, 10)

    def cost(labels):
        totals = np.bincount(labels, w, 2)
        means = np.bincount(labels, w * x, 2) / np.maximum(totals, 1e-300)
        return w @ (x - means[list(labels)]) ** 2 + max(apart - means[1] + means[0], 0) ** 2 * totals.prod() / w.sum()

    model = models.mssc(x, 2, sample_weight=w)
    model.apart = pyo.Constraint(expr=model.mu[1, 0] - model.mu[0, 0] >= apart)
    assert_proves(models.solve_highs(model, gap=1e-3), min(map(cost, product(range(2), repeat=5))), 1e-3)


def test_an_empty_cluster_beyond_any_box_leaves_an_honest_bound():
    """The first centre at 1 and the second at a million cost 2. Nearer in, the first must stay close to 0."""
    model = models.mssc([0, 1, 2], 2)
    model.lever = pyo.Constraint(expr=model.mu[1, 0] >= 1e6 * model.mu[0, 0])
    model.unused = pyo.Constraint(expr=sum(model.b[s, 1] for s in model.S) == 0)
    result = models.solve_highs(model)
    assert result.lower_bound <= 2 <= result.objective
    assert result.status == "stalled"


def test_with_symmetry_breaking_and_again_without_the_constraint(seven):
    model = models.mssc(seven, 2, symmetry_breaking=True)
    beyond_the_diagonal(model)
    model.sizes = pyo.Constraint(model.K, rule=lambda m, k: sum(m.b[s, k] for s in m.S) <= 7)
    assert_proves(models.solve_highs(model), 120.25)
    model.added.deactivate()
    assert_proves(models.solve_highs(model), 29.5)
    assert model.mu[0, 0].bounds == (0, 12)


@pytest.mark.parametrize(
    "confine",
    [
        lambda m: models.set_boxes(m, [[0, 0], [12, 1]]),
        lambda m: [m.mu_U[k, 1].set_value(1) for k in m.K],
        lambda m: [m.mu[k, 1].setub(1) for k in m.K],
    ],
)
def test_a_box_that_the_user_gave_holds_even_if_it_is_the_default(seven, confine):
    model = models.mssc(seven, 2)
    confine(model)
    beyond_the_diagonal(model)
    assert_proves(models.solve_highs(model), 181)


def test_constraints_that_no_centre_meets_are_infeasible(seven):
    model = models.mssc(seven, 2)
    beyond_the_diagonal(model)
    model.inside = pyo.Constraint(expr=model.mu[0, 0] + model.mu[0, 1] <= 7)
    with pytest.raises(models.InfeasibleError):
        models.solve_highs(model)


def test_a_model_that_holds_only_beyond_the_widest_box_is_not_called_infeasible(seven):
    model = models.mssc(seven, 2)
    model.far = pyo.Constraint(expr=model.mu[0, 0] >= 1e6)
    with pytest.raises(InputError, match="pass boxes") as refusal:
        models.solve_bnb(model)
    assert not isinstance(refusal.value, models.InfeasibleError)


def test_with_outliers_every_cluster_may_be_empty():
    """Leaving out both points that have weight costs nothing, and sends the centre far away."""
    model = models.mssc([0, 1, 2], 1, sample_weight=[1, 0, 1], outliers=2)
    model.lever = pyo.Constraint(expr=model.mu[0, 0] >= 1e3 * (model.outlier[0] + model.outlier[2] - 1))
    model.low = pyo.Constraint(expr=model.mu[0, 0] >= 2.1)
    assert models.solve_highs(model).lower_bound <= 0


def test_where_no_box_can_be_derived_the_user_is_asked_for_one(seven, tmp_path):
    model = models.mssc(seven, 2)
    model.cost.set_value(model.cost.expr - 50 * model.mu[0, 1])
    with pytest.raises(InputError, match="pass boxes"):
        models.solve_highs(model)
    for model in (models.mssc(seven, 2), models.ub2(seven, 2)):
        beyond_the_diagonal(model)
        with pytest.raises(InputError, match="set_boxes"):
            models.export(model, tmp_path / "m.nl")
        models.set_boxes(model, [[-20, -20], [20, 20]])
        assert models.export(model, tmp_path / "m.nl")[0].is_file()
