"""Small instances with boxes, and their optima by brute force, sharing no code with the package."""

from itertools import product

import numpy as np
import pytest

from certiclust import models


def _brute_force(points, weights, boxes, prices=0.0, allowed=lambda labels: True):
    """z(M), plus any prices on the centres. Centres are clipped to their boxes, and clusters may be empty."""
    boxes = np.asarray(boxes, dtype=float)
    prices, least = np.broadcast_to(prices, boxes[:, 0].shape), np.inf
    for labels in map(np.array, product(range(len(boxes)), repeat=len(points))):
        if allowed(labels):
            cost = 0.0
            for cluster, ((low, high), price) in enumerate(zip(boxes, prices, strict=True)):
                x, w = points[labels == cluster], weights[labels == cluster]
                center = np.clip((w @ x - price / 2) / w.sum(), low, high) if len(x) else np.where(price > 0, low, high)
                cost += w @ ((x - center) ** 2).sum(axis=1) + price @ center
            least = min(least, cost)
    return least


@pytest.fixture
def brute_force():
    return _brute_force


@pytest.fixture
def boxed():
    """Draws points, weights, and a box for each of k centres."""

    def draw(seed, n=5, d=2, k=2):
        rng = np.random.default_rng(seed)
        return rng.normal(size=(n, d)), rng.uniform(0.5, 3, n), np.sort(1.5 * rng.normal(size=(k, 2, d)), axis=1)

    return draw


@pytest.fixture(params=["highs", "scip"])
def solve_model(request):
    if request.param == "scip":
        pytest.importorskip("pyscipopt")
    return getattr(models, f"solve_{request.param}")


@pytest.fixture
def line():
    """Three clusters would be {0, 1, 2, 3}, {10} and {30}. Two are the first five against the last, at cost 62.8."""
    return np.array([[0.0], [1.0], [2.0], [3.0], [10.0], [30.0]])


@pytest.fixture
def seven():
    """Two clusters are the first six points against the last, at cost 29.5. One costs 808/7."""
    return np.array([[0.0, 0], [1, 0], [0, 1], [1, 1], [5, 0], [5, 1], [12, 0]])
