"""The Syn-n family of Hua, Shi and Cao."""

import numpy as np

from certiclust.core.arrays import Floats
from certiclust.core.errors import InputError
from certiclust.core.validation import MAX_VALUES, check_integer


def syn(n: int, seed: int = 0) -> Floats:
    """Draw n points from three Gaussians in the plane, a third from each.

    Means are integers from 1 to 30, and covariances are random rotations of integer eigenvalues from 1 to 10.
    They depend on the seed alone, so one seed gives the same mixture at every size. The paper's own sample is not
    published, and its cost is no reference for these.

    Returns
    -------
    ndarray of shape (n, 2)
    """
    n = check_integer(n, "n")
    if 2 * n > MAX_VALUES:
        raise InputError(f"n={n:,} is above the limit of {MAX_VALUES // 2:,} points: ask for fewer")
    rng = np.random.default_rng(check_integer(seed, "seed", least=0))
    means = rng.integers(1, 31, size=(3, 2))
    variances = rng.integers(1, 11, size=(3, 2))
    angles = rng.uniform(0, np.pi, size=3)
    points = rng.standard_normal((n, 2))
    for block, mean, variance, angle in zip(np.array_split(points, 3), means, variances, angles, strict=True):
        rotation = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        block[:] = block @ (np.sqrt(variance)[:, None] * rotation) + mean
    return points
