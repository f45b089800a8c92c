"""The rule options of `mssc`, against enumeration."""

import pickle
from itertools import product

import numpy as np
import pytest

import certiclust
from certiclust import models

RULES = [
    {"size_min": 2},
    {"size_min": [0, 4, 1], "size_max": [1, 6, 6]},
    {"size_max": 0.7, "row_size": [0.1, 0.2, 0.5, 0.4, 0.3, 0.2]},
    {"must_link": [(0, 5)], "cannot_link": [(1, 2), (0, 3)]},
    {"outliers": 2, "must_link": [(0, 1)]},
    {"fixed_centers": [[4.0, -3.0]], "size_min": 1},
    {"fixed_centers": [[0.5, 0.0]], "outliers": 1, "size_max": 2, "cannot_link": [(4, 5)]},
]
POINTS = np.random.default_rng(0).normal(size=(6, 2))


def obeys(labels, rules):
    loads = [np.sum(rules.get("row_size", np.ones(6)), where=labels == c) for c in range(3)]
    return (
        (labels == -1).sum() == rules.get("outliers", 0)
        and (np.array(loads) >= rules.get("size_min", 0)).all()
        and (np.array(loads) - 1e-12 <= rules.get("size_max", np.inf)).all()
        and all(labels[s] == labels[t] for s, t in rules.get("must_link", []))
        and not any(labels[s] == labels[t] != -1 for s, t in rules.get("cannot_link", []))
    )


def optimum(rules):
    def cost(labels):
        fixed = rules.get("fixed_centers", [])
        clusters = [(c, POINTS[labels == c]) for c in range(3) if c in labels]
        return sum(((x - (fixed[c] if c < len(fixed) else x.mean(axis=0))) ** 2).sum() for c, x in clusters)

    every = map(np.array, product(range(-("outliers" in rules), 3), repeat=6))
    return min(cost(labels) for labels in every if obeys(labels, rules))


@pytest.mark.parametrize("rules", RULES)
def test_rules_give_the_optimum_of_enumeration(rules, solve_model, tmp_path):
    model = pickle.loads(pickle.dumps(models.mssc(POINTS, 3, symmetry_breaking=True, **rules)))
    assert all(hasattr(model, name) for name in rules if name != "row_size")
    result, best = solve_model(model), optimum(rules)
    assert result.status == "optimal"
    assert result.lower_bound <= best <= result.objective * (1 + 1e-9) <= best * (1 + 2e-4)
    assert obeys(result.labels, rules)
    labels, _, cost = models.read_clustering(model)
    assert (labels == result.labels).all()
    assert cost == pytest.approx(result.objective)
    models.export(model, tmp_path / "rules.lp")


def test_symmetry_breaking_orders_only_like_clusters():
    model = models.mssc(POINTS, 4, symmetry_breaking=True, size_min=[1, 1, 2, 1], fixed_centers=[[9, 9]])
    assert [str(row.expr) for row in model.order.values()] == ["mu[1,0]  <=  mu[3,0]"]
    model.b[0, 3].fix(1)
    with pytest.raises(certiclust.InputError, match="treats the clusters differently"):
        models.solve_highs(model)


def test_a_fixed_centre_is_freed_with_its_rows():
    model = models.mssc(POINTS, 2, fixed_centers=[[9, 9]]).clone()
    assert models.solve_highs(model).centers[0].tolist() == [9, 9]
    model.fixed_centers.deactivate()
    assert models.solve_highs(model).objective == pytest.approx(certiclust.solve(POINTS, 2).objective)


def test_a_clash_is_shown_before_the_model_is_built():
    with pytest.raises(models.InfeasibleError):
        models.mssc(POINTS, 2, size_min=4)


def test_warm_starts_take_labels_outliers_and_fixed_centres(line):
    model = models.mssc(line, 2, outliers=1, fixed_centers=[[12]])
    models.warm_start(model, [1, 1, 1, 1, 0, -1])
    labels, centers, cost = models.read_clustering(model)
    assert (labels.tolist(), centers.tolist(), cost) == ([1, 1, 1, 1, 0, -1], [[12], [1.5]], 9)
    models.warm_start(model, [[1], [12]])
    assert models.read_clustering(model).labels.tolist() == [1, 1, 1, 1, 0, -1]
    assert model.outlier[5].value == 1
    with pytest.raises(certiclust.InputError, match="row 5 the label -1: use 0 to 1"):
        models.warm_start(models.mssc(line, 2), [1, 1, 1, 1, 0, -1])
