"""The ordered start: items spread evenly over the grid along their two main axes."""

import numpy as np
from scipy.linalg import eigh

from certiclust.core.arrays import Floats, Ints
from certiclust.dsom.grid import Grid
from certiclust.dsom.sample import Sample
from certiclust.dsom.tuning import LANDMARKS


def ordered_labels(sample: Sample, grid: Grid, rng: np.random.Generator) -> Ints:
    """Cut the items into rows along one axis and each row into units along the other. The long side gets the first."""
    first, second = _main_axes(sample, rng)
    across, down = (first, second) if grid.columns >= grid.rows else (second, first)
    labels = np.empty(len(sample), np.int64)
    for row, items in enumerate(np.array_split(np.argsort(down, kind="stable"), grid.rows)):
        columns = np.arange(len(items)) * grid.columns // len(items)
        labels[items[np.argsort(across[items], kind="stable")]] = row * grid.columns + columns
    return labels


def _main_axes(sample: Sample, rng: np.random.Generator) -> Floats:
    """Classical scaling, from the squared dissimilarities to a few landmarks."""
    if len(sample) == 1:
        return np.zeros((2, 1))
    landmarks = np.sort(rng.permutation(len(sample))[:LANDMARKS])
    squares = np.square(sample.table[landmarks], dtype=sample.precision)
    squares /= squares.max() or 1.0
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    vectors = eigh(squares @ squares.T, subset_by_index=(len(landmarks) - 2, len(landmarks) - 1))[1].T[::-1]
    axes: Floats = vectors @ squares
    axes[axes[:, 0] > 0] *= -1  # The sign of an eigenvector differs between builds of LAPACK.
    return axes
