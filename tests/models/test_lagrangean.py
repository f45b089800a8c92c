"""The subproblem Q and the lemmas of Hua, Shi and Cao, on random boxes, against brute force."""

from itertools import product

import numpy as np
import pytest
from scipy.optimize import linprog

from certiclust import InputError, models


def lb1(points, weights, boxes):
    """The closed form (5, 6)."""
    return weights @ ((points[:, None] - np.clip(points[:, None], boxes[:, 0], boxes[:, 1])) ** 2).sum(2).min(1)


@pytest.mark.parametrize(("seed", "n", "k"), [(0, 1, 3), (1, 2, 3), (2, 4, 2), (3, 5, 2)])
def test_one_subproblem_serves_changing_boxes_and_multipliers(boxed, brute_force, seed, n, k):
    points, weights, boxes = boxed(seed, n, k=k)
    model = models.subproblem(points, k, sample_weight=weights, boxes=boxes)
    rng = np.random.default_rng(seed)
    for _ in range(3):
        boxes, prices = np.sort(2 * rng.normal(size=boxes.shape), axis=1), 2 * rng.normal(size=(k, 2))
        models.set_boxes(model, boxes)
        models.set_multipliers(model, prices)
        result, least = models.solve_highs(model, gap=1e-6), brute_force(points, weights, boxes, prices)
        assert least - 1e-4 <= result.lower_bound <= least
        assert result.objective == pytest.approx(least, abs=1e-4)
        assert ((boxes[:, 0] <= result.centers) & (result.centers <= boxes[:, 1])).all()


@pytest.mark.parametrize("seed", range(3))
def test_the_lemmas(boxed, brute_force, seed):
    """β(M) = β^LD(M, 0) ≤ β^LD(M) ≤ z(M), and β(M) ≤ β^SG(M) ≤ z(M)."""
    points, weights, boxes = boxed(seed, n=4)

    def unpriced(groups):
        group_models = [models.subproblem(points[rows], 2, sample_weight=weights[rows], boxes=boxes) for rows in groups]
        return sum(models.solve_highs(model, gap=1e-6).lower_bound for model in group_models)

    beta, z = lb1(points, weights, boxes), brute_force(points, weights, boxes)
    dual = models.lagrangean_dual(points, 2, sample_weight=weights, boxes=boxes, gap=1e-3)
    assert unpriced([[0], [1], [2], [3]]) == pytest.approx(beta, abs=1e-4)
    assert beta - 1e-4 <= unpriced([[0, 1], [2, 3]]) <= z
    assert dual.status == "optimal"
    assert beta - 1e-4 <= dual.lower_bound <= z
    prices = np.diff(dual.multipliers, axis=0, prepend=0, append=0)
    attained = sum(brute_force(points[[s]], weights[[s]], boxes, prices[s]) for s in range(4))
    assert attained - 1e-3 <= dual.lower_bound <= attained


def test_the_maximum_is_that_of_the_primal_over_mixtures_of_centres():
    """By duality, each group mixes centres of its own, and the mixtures must have one mean. A grid gives that LP."""
    points, boxes = np.array([[0.0], [1.0], [3.0], [4.0]]), np.array([[[0.0], [2.5]], [[2.0], [4.0]]])
    grid = np.array(list(product(np.linspace(0, 2.5, 51), np.linspace(2, 4, 41))))
    costs = ((points[:, :, None] - grid) ** 2).min(axis=2)
    rows = np.vstack([np.kron(np.eye(2), np.ones(len(grid))), np.hstack([grid.T, -grid.T])])
    mixed = linprog(np.r_[costs[0] + costs[3], costs[1] + costs[2]], A_eq=rows, b_eq=[1, 1, 0, 0]).fun
    dual = models.lagrangean_dual(points * 1e-6 + 1, 2, boxes=boxes * 1e-6 + 1, groups=[0, 1, 1, 0])
    assert dual.status == "optimal"
    assert dual.lower_bound * 1e12 == pytest.approx(mixed, rel=2e-3)
    assert dual.upper_bound * 1e12 == pytest.approx(mixed, rel=2e-3)


def test_one_group_gives_the_optimum(rectangle):
    assert models.lagrangean_dual(rectangle, 2, groups=[5] * 4).lower_bound == pytest.approx(1, rel=1e-4)


def test_with_no_time_the_bounds_are_still_valid(boxed, brute_force):
    points, weights, boxes = boxed(0)
    dual = models.lagrangean_dual(points, 2, sample_weight=weights, boxes=boxes, time_limit=0)
    assert dual.status == "time_limit"
    assert 0 <= dual.lower_bound <= brute_force(points, weights, boxes)
    assert dual.upper_bound >= lb1(points, weights, boxes)


@pytest.mark.parametrize(("k", "n_groups", "gap"), [(3, 2, 0.01), (3, 2, 0.2), (2, 3, 0.05)])
def test_optimal_means_that_the_two_bounds_agree_to_the_gap(seven, k, n_groups, gap):
    dual = models.lagrangean_dual(seven, k, groups=np.arange(7) % n_groups, gap=gap)
    assert dual.status == "optimal"
    assert dual.upper_bound - dual.lower_bound <= gap * dual.upper_bound


def test_a_maximum_of_zero_is_closed_in_on():
    dual = models.lagrangean_dual([0, 1, 3], 2, boxes=[[-3], [6]], gap=0.01)
    assert (dual.lower_bound, dual.upper_bound) == (0, pytest.approx(0, abs=1e-4))
    assert dual.status == ("stalled" if dual.upper_bound else "optimal")


def test_a_weight_that_would_underflow_is_refused():
    with pytest.raises(InputError, match="spans more than"):
        models.lagrangean_dual([0, 1, 3, 4], 2, sample_weight=[1, 1e-320, 1, 1], groups=[0] * 4)


@pytest.mark.parametrize("far", [1e3, 1e6, 1e9])
def test_the_upper_bound_holds_in_a_box_that_dwarfs_the_data(far):
    """One centre for two groups is a convex problem, so the dual's maximum is its optimum."""
    dual = models.lagrangean_dual([0, 1, 3, 4], 1, boxes=[[0], [far]], groups=[0, 0, 1, 1])
    assert dual.lower_bound <= 10 <= dual.upper_bound
    assert dual.status == "stalled" or dual.lower_bound == pytest.approx(10, rel=1e-4)
