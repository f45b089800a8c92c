"""The spectral bound, which every run has from its start."""

from collections.abc import Callable

import numpy as np

from certiclust.bnb import tuning
from certiclust.bnb.geometry.rotation import rotate, row_blocks
from certiclust.core.arrays import EPSILON, Floats
from certiclust.core.problem import Problem, Rule

VALID_FOR = Rule.RESTRICTIONS


def spectral_bound(points: Floats, weights: Floats, k: int) -> float:
    """The bound for points in any position."""
    turned = rotate(points, weights, 1.0, lambda: None)
    return turned.distortion.undo(trailing_sum(eigenvalue_floors(turned.points, weights, lambda: None), k))


def spectrum_of(problem: Problem, check: Callable[[], None]) -> Floats:
    """`eigenvalue_floors` of the working points, found once for all k."""
    if "spectrum" not in problem.derived:
        problem.derived["spectrum"] = eigenvalue_floors(problem.points, problem.weights, check)
    spectrum: Floats = problem.derived["spectrum"]
    return spectrum


def trailing_sum(eigenvalues: Floats, k: int) -> float:
    """The sum of the scatter matrix's eigenvalues, or of lower bounds on them, without the k − 1 largest.

    Valid because k centres lie in a flat of k − 1 dimensions, and by Eckart and Young no such flat is closer to the
    points than that. Subtracting the leading ones from the total would cancel beside an outlier.
    """
    return float(eigenvalues[k - 1 :].sum() * (1 - len(eigenvalues) * EPSILON))


def eigenvalue_floors(points: Floats, weights: Floats, check: Callable[[], None]) -> Floats:
    """Lower bounds on the eigenvalues of the scatter about any origin, largest first. Tight along principal axes.

    Let G be the weighted Gram matrix of a column of ones and any of the points' columns, and r_i the sum of the
    cosines, in size, between column i and the others. G − diag(G_ii (1 − r_i)) is diagonally dominant once scaled, so
    it is positive semidefinite. With r_0 ≤ 1, the scatter of those columns about any origin is then at least that
    diagonal, and more columns only add to a cost. A computed cosine is off by less than (n + 8) ε.
    """
    n, d = points.shape
    gram = np.zeros((d + 1, d + 1))
    for rows in row_blocks(points):
        if rows.start:
            check()
        roots = np.sqrt(weights[rows, None])
        block = np.hstack([roots, roots * points[rows]])
        gram += block.T @ block
    squares = gram.diagonal()
    norms = np.sqrt(np.maximum(squares, 1e-280))
    cosines = np.abs(gram / norms / norms[:, None])
    np.fill_diagonal(cosines, 0.0)
    # A column that rounding has filled with an echo of a wider one would spoil the bound of both.
    kept = (squares > 1e-280) & (np.tril(cosines).max(axis=1) < tuning.ECHO_COSINE)
    shares = 1 - cosines @ kept - 2 * (d + 1) * (n + 8) * EPSILON
    if not (kept[0] and shares[0] >= 0):
        return np.zeros(0)
    floors: Floats = np.maximum(squares * shares, 0.0)[1:][kept[1:]]
    return np.sort(floors)[::-1]
