"""The pair bound and its checker against the same sums in exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest

from certiclust.bnb.bounds.pairs.proof import prove_by_pairs
from certiclust.bnb.contract import SerialWorkers
from certiclust.certificate.pairs import pairs_bound
from certiclust.core.problem import Problem

exact = np.vectorize(Fraction, otypes=[object])


def cases(scale):
    """In half of them a light point lies just within reach of a heavy one, so that its term is all rounding."""
    rng = np.random.default_rng(0)
    for trial in range(60):
        points, weights, k = scale * rng.normal(size=(5, 3)), rng.uniform(0.5, 1, 5), int(rng.integers(1, 4))
        squares = np.square(exact(points)[:, None] - exact(points)).sum(axis=2)
        prices = np.sort(squares.astype(float))[:, 1] * rng.uniform(0.2, 0.6, 5)
        if trial % 2:
            weights[1:] *= 1e-20
            prices = squares[0].astype(float)
        heights = np.maximum(exact(prices)[:, None] + exact(prices) - squares, 0) @ exact(weights) / 2
        yield Problem(points, weights, k), prices, heights, exact(prices) @ exact(weights) - sum(sorted(heights)[-k:])


def test_no_height_is_rounded_down_and_no_bound_up():
    for problem, prices, heights, bound in cases(1.0):
        proof = prove_by_pairs(problem, prices, SerialWorkers(lambda: None))
        assert (exact(proof.heights) >= heights).all()
        assert Fraction(proof.value) <= max(bound, 0)


@pytest.mark.parametrize("scale", [1.0, 1e-160])
def test_the_checker_rounds_no_bound_up(scale):
    for problem, prices, _, bound in cases(scale):
        assert Fraction(pairs_bound(problem.points, problem.weights, problem.k, prices, lambda: None)) <= bound
