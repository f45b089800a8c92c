"""Evidence of kind `pairs`: a price u ≥ 0 for each point, and the pairs that are closer than their prices.

A cluster S of weight W costs Σ w_s w_t ‖x_s − x_t‖² / 2W over its ordered pairs. So Σ_S w u less its cost is a weighted
mean of numbers that are at most the heights of its points, h_s = ½ Σ_t w_t · max(0, u_s + u_t − ‖x_s − x_t‖²). The
optimum is therefore at least Σ w u less the k greatest heights.
"""

import math
from collections.abc import Callable

import numpy as np

from certiclust.certificate.file import UNDERFLOW, require
from certiclust.core.arrays import EPSILON, Floats
from certiclust.core.jit import kernel


def pairs_bound(points: Floats, weights: Floats, k: int, prices: Floats, check: Callable[[], None]) -> float:
    """Rounding: the prices are raised by more than a term can lose, and a height sums n terms that are not negative."""
    require((prices >= 0).all(), "evidence: a price of kind 'pairs' is negative")
    (n, d), order = points.shape, np.argsort(points[:, 0])
    x, w, raised = points[order], weights[order], prices[order] * (1 + (d + 8) * EPSILON)
    reach = math.sqrt(2 * raised.max()) * (1 + 8 * EPSILON)  # Points further apart on the first axis have no term.
    starts, stops = x[:, 0].searchsorted(x[:, 0] - reach), x[:, 0].searchsorted(x[:, 0] + reach, side="right")
    heights = np.empty(n)
    for s, (start, stop) in enumerate(zip(starts.tolist(), stops.tolist(), strict=True)):
        check()
        heights[s] = _height(x[s], raised[s], x[start:stop], w[start:stop], raised[start:stop])
    tops = math.fsum(np.sort(heights)[-k:]) * (1 + (n + 8) * EPSILON)
    return float(math.fsum(weights * prices) * (1 - 8 * EPSILON) - tops - UNDERFLOW * n * (1 + weights.max()))


@kernel
def _height(place: Floats, price: float, x: Floats, w: Floats, prices: Floats) -> float:
    height = 0.0
    for t in range(len(x)):
        square = 0.0
        for i in range(len(place)):
            square += (x[t, i] - place[i]) ** 2
        height += w[t] * max(price + prices[t] - square, 0.0)
    return 0.5 * height
