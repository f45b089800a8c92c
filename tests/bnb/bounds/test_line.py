from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from enumeration import optimum, random_instance

from certiclust.bnb import tuning
from certiclust.bnb.bounds import line
from certiclust.bnb.bounds.intervals import prove_at, sorted_line
from certiclust.bnb.contract import Region, SerialWorkers, Task
from certiclust.core.clock import Stopped
from certiclust.core.clustering import class_breaks, from_centers
from certiclust.core.problem import Problem
from certiclust.core.result import Status


def step(x, weights, k, check=lambda: None):
    """One step from a poor incumbent."""
    problem = Problem(np.array(x, float)[:, None], np.array(weights, float), k)
    poor = from_centers(problem.points, problem.weights, problem.points[:k])
    task = Task(Region.root(problem), None, 0.0, poor.cost, poor, 0)
    return line.LineBound().step(problem, task, SerialWorkers(check))


def exact_optimum(x, weights, k):
    """The textbook recursion, in rational arithmetic."""
    sums = [(0, 0, 0)]
    for value, weight in sorted(zip(map(Fraction, x), map(Fraction, weights), strict=True)):
        sums.append(tuple(total + weight * value**power for power, total in enumerate(sums[-1])))

    @cache
    def cost(i, j):
        weight, first, second = (b - a for a, b in zip(sums[i], sums[j], strict=True))
        return second - first**2 / weight

    @cache
    def best(j, count):
        return cost(0, j) if count == 1 else min(best(i, count - 1) + cost(i, j) for i in range(count - 1, j))

    return best(len(x), k)


def test_the_bound_and_the_candidate_meet_at_the_optimum_of_enumeration():
    rng = np.random.default_rng(0)
    for _ in range(150):
        points, weights, k = random_instance(rng, 8)
        x, rows = np.unique(points[:, 0], return_index=True)
        if len(x) > k:
            found, best = step(x, weights[rows], k), optimum(x[:, None], weights[rows], k)
            assert found.exhausted
            assert best * (1 - 1e-9) <= found.value <= best
            assert from_centers(x[:, None], weights[rows], found.candidates[0]).cost == pytest.approx(best, rel=1e-12)


SHAPES = {
    "far groups": lambda rng, n: rng.random(n) + 1e9 * rng.integers(3, size=n),
    "huge offset": lambda rng, n: 1e15 + rng.integers(100, size=n),
    "forty orders of magnitude": lambda rng, n: 10 ** rng.uniform(-20, 20, n),
    "ties": lambda rng, n: np.arange(float(n)),
    "repeated pattern": lambda rng, n: np.cumsum(np.resize([1.0, 1.0, 5.0], n)),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("decades_of_weight", [0, 15])
def test_the_bound_is_valid_and_tight_in_exact_arithmetic(shape, decades_of_weight):
    rng = np.random.default_rng(1)
    for _ in range(12):
        x = rng.permutation(np.unique(SHAPES[shape](rng, rng.integers(8, 26))))
        weights, k = 10 ** rng.uniform(-decades_of_weight, decades_of_weight, len(x)), int(rng.integers(1, len(x)))
        found, best = step(x, weights, k), exact_optimum(x, weights, k)
        assert best * Fraction(1 - 1e-8) <= found.value <= best
        assert len(np.unique(found.candidates[0])) == k


def test_the_price_alone_proves_the_value_again_and_no_price_proves_too_much():
    rng = np.random.default_rng(3)
    for _ in range(40):
        x, weights, k = rng.normal(size=20), np.exp(rng.normal(size=20)), int(rng.integers(2, 19))
        evidence, points, best = step(x, weights, k).evidence, sorted_line(x, weights), exact_optimum(x, weights, k)
        assert prove_at(points, k, evidence.arrays["price"], lambda: None)[0].value == evidence.value
        assert not any(prove_at(points, k, p, lambda: None)[0].value > best for p in (-1, 0, 1e-300, 1e300, np.nan))


def test_a_pass_gives_the_same_in_pieces_and_can_stop_between_them(monkeypatch):
    x, weights = np.random.default_rng(2).normal(size=500), np.ones(500)
    whole = step(x, weights, 7)
    monkeypatch.setattr(tuning, "POINTS_PER_CALL", 13)
    assert step(x, weights, 7).value == whole.value
    allowed = iter(range(5))

    def check():
        if next(allowed, None) is None:
            raise Stopped(Status.TIME_LIMIT)

    with pytest.raises(Stopped):
        step(x, weights, 7, check)


def test_breaks_are_the_least_value_and_the_top_of_each_class():
    points = np.array([[10.0], [1.0], [2.0], [30.0], [11.0]])
    assert class_breaks(points, np.array([1, 0, 0, 2, 1])).tolist() == [1, 2, 11, 30]
    assert class_breaks(points, np.array([0, 0, 0, 2, 0])).tolist() == [1, 11, 30]
    assert class_breaks(np.hstack([points, points]), np.zeros(5, int)) is None
