"""The Lagrangean bound under linear rows, at any multipliers, against enumeration."""

from itertools import product

import numpy as np
import pytest
from scipy import sparse

from certiclust.bnb.linear_rows.ascent import climb
from certiclust.bnb.linear_rows.pricing import prove
from certiclust.bnb.linear_rows.rows import Rows
from certiclust.core.problem import Problem


@pytest.mark.parametrize("seed", range(20))
def test_no_clustering_beats_the_bound_or_is_cut_off(seed):
    rng, n, k, d = np.random.default_rng(seed), 6, 2, 1 + seed % 3
    problem = Problem(rng.normal(size=(n, d)), rng.uniform(0.5, 2, n), k)
    boxes = np.sort(1.5 * rng.normal(size=(k, 2, d)), axis=1)
    added = rng.normal(size=(3, k * n))
    limits = added @ np.eye(k)[rng.integers(k, size=n)].T.ravel() + 1e-9
    matrix = sparse.csr_array(np.pad(np.vstack([np.tile(np.eye(n), k), added]), ((0, 0), (0, k * d))))
    lower, upper = np.r_[np.ones(n), np.full(3, -np.inf)], np.r_[np.ones(n), limits]
    sides = Rows(matrix, lower, upper, np.zeros((2, 0))).one_sided()

    solutions = []
    for labels in map(list, product(range(k), repeat=n)):
        if (added @ (members := np.eye(k)[labels].T).ravel() <= limits).all():
            weights = members * problem.weights
            means = weights @ problem.points / np.maximum(weights.sum(axis=1), 1e-300)[:, None]
            centers = means.clip(boxes[:, 0], boxes[:, 1])
            solutions.append((problem.weights @ np.square(problem.points - centers[labels]).sum(axis=1), centers))
    best, centers = min(solutions, key=lambda solution: solution[0])

    sites = np.hstack([centers[:, None], rng.uniform(boxes[:, :1], boxes[:, 1:], (k, 30, d))])
    good = climb(problem, sides, np.zeros(len(sides.limits)), sites, 0.1, 1e4).multipliers
    for y, budget in (good, 10**5), (good, 50), (rng.normal(size=len(good)), 10**5):
        proof = prove(problem, sides, y, boxes, sites[:, 1], 1e-3, 1.2 * best, budget, lambda: None)
        assert proof.value <= best
        assert proof.value > 0.25 * best or y is not good or budget == 50  # Rows on six points leave wide gaps.
        for cost, places in solutions:
            assert cost >= 1.2 * best or ((proof.boxes[:, 0] <= places) & (places <= proof.boxes[:, 1])).all()
