"""What the dissimilarities between units say about a map: its U-matrix, and its regions."""

import numpy as np

from certiclust.core.arrays import Floats, Ints
from certiclust.dsom.grid import Grid

_EMPTY_MASS = 1e-9  # Relative to a full unit. Empty units join their nearest neighbour first.


def u_matrix(between_units: Floats, grid: Grid) -> Floats:
    """The mean dissimilarity of each unit to its neighbours."""
    touching = grid.steps == 1
    heights: Floats = (between_units * touching).sum(axis=1) / np.maximum(touching.sum(axis=1), 1)
    return heights


def super_clusters(between_units: Floats, hits: Floats, grid: Grid, count: int) -> Ints:
    """Ward's method on the units, weighted by their hits. Only regions that touch may merge, so each is connected.

    Regions are numbered in the order of their first units.
    """
    masses = np.maximum(hits / hits.max(), _EMPTY_MASS)
    squares = np.square(between_units / (between_units.max() or 1.0))
    region, borders = np.arange(len(grid)), np.argwhere(np.triu(grid.steps == 1))
    for _ in range(len(grid) - count):
        left, right = region[borders].T
        increase = squares[left, right] * masses[left] * masses[right] / (masses[left] + masses[right])
        kept, joined = np.sort(region[borders[np.where(left != right, increase, np.inf).argmin()]])
        share = masses[kept] / (masses[kept] + masses[joined])
        to_mean = share * squares[kept] + (1 - share) * (squares[joined] - share * squares[kept, joined])
        squares[kept] = squares[:, kept] = to_mean
        masses[kept] += masses[joined]
        region[region == joined] = kept
    return np.unique(region, return_inverse=True)[1]
