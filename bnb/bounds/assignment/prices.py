"""First prices from an incumbent, and prices carried from a summary to the points that it stands for."""

import numpy as np

from certiclust.bnb.bounds.assignment import tuning
from certiclust.bnb.geometry.box_tree import tiled, tiles_of
from certiclust.bnb.geometry.distances import two_nearest
from certiclust.bnb.heuristics.coarsening import Level
from certiclust.core.arrays import Floats
from certiclust.core.clustering import Clustering
from certiclust.core.problem import Problem


def first_prices(problem: Problem, incumbent: Clustering) -> tuple[Floats, Floats]:
    """Prices between each point's two least distances, and the least scale on which each price moves.

    At the optimum every cluster has the same rho, so the points of a light cluster need much higher prices than
    those of a heavy one. The scale is what each would pay if all clusters cost the same.
    """
    nearest, first, second = two_nearest(problem, incumbent.centers)
    labels, weights = nearest.astype(np.int64), tiles_of(problem).weights
    sizes = np.bincount(labels.ravel(), weights.ravel(), problem.k)
    scales = incumbent.cost / problem.k / sizes[labels]
    prices = first + tuning.FIRST_MARGIN * np.minimum(second - first, tuning.MARGIN_CAP * scales)
    return np.where(weights > 0, prices, 0.0), scales


def carry_prices(levels: list[Level], start: int, stop: int, prices: Floats, centers: Floats) -> Floats:
    """Prices for the finer level `stop`: each point exceeds its least distance by as much as its cell did."""
    if start == stop:
        return prices
    margins = prices - two_nearest(levels[start].problem, centers)[1]
    for level in range(start, stop, -1):
        sizes = levels[level].sizes
        margins = tiled(margins.ravel()[: len(sizes)].repeat(sizes))
    margins += two_nearest(levels[stop].problem, centers)[1]
    return np.where(tiles_of(levels[stop].problem).weights > 0, np.maximum(margins, 0.0), 0.0)
