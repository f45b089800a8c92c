"""From multipliers, however inexact, to a proved bound. Of the whole method, only this and the cuts must be right.

A clustering's matrix Z projects onto a space of k dimensions that holds u = √w/‖√w‖, has no negative entry, meets
every cut, and costs ⟨D, Z⟩ with D_ij = √(w_i·w_j)·‖x_i − x_j‖²/2. So if A is D with any entries lowered and any
non-negative multiples of cuts taken away, the clustering costs at least ⟨A, Z⟩, and by Ky Fan's theorem

    ⟨A, Z⟩ ≥ uᵀAu + the sum of the k − 1 least eigenvalues of A on the space orthogonal to u.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from certiclust.bnb.bounds.sdp import tuning
from certiclust.bnb.bounds.sdp.cuts import Cuts, subtract_cuts
from certiclust.core.arrays import EPSILON, Floats, Singles
from certiclust.core.jit import kernel

UNDERFLOW = 1e-290
"""Covers results too small for a relative error bound."""


class Dual(NamedTuple):
    matrix: Floats
    axis: Floats
    size: float
    """A bound on the spectral norm of `abs(matrix)`."""
    error: float
    """A bound on the spectral norm of the rounding in `matrix`."""


def pair_costs(points: Floats, weights: Floats, check: Callable[[], None]) -> Floats:
    """The lower triangle of D, rounded down. Differences come first, so that no offset or outlier costs digits."""
    n, d = points.shape
    costs, rows = np.zeros((n, n)), 1 + int(tuning.SLICE * 2e9 / (n * d))
    for start in range(0, n, rows):
        check()
        _fill_costs(points, np.sqrt(weights), 0.5 - (d + 8) * EPSILON, start, min(n, start + rows), costs)
    return costs


def dual_of(costs: Floats, weights: Floats, prices: Singles, cuts: Cuts, unit: float) -> Dual:
    """The matrix A, for `prices` in place of D where they are lower. Prices and multipliers count in `unit`."""
    matrix, magnitudes = np.empty_like(costs), np.zeros(len(costs))
    _lowered(costs, prices, unit, matrix, magnitudes)
    scales = np.sqrt(weights.mean() / weights)
    used = subtract_cuts(matrix, cuts.rows, unit * cuts.multipliers.astype(np.float64), scales, magnitudes)
    # The greatest row sum bounds a symmetric matrix's norm, and an entry sums at most one term for each cut.
    size = float(magnitudes.max())
    return Dual(matrix, np.sqrt(weights / weights.sum()), size, (used + 16) * EPSILON * size)


def estimate(dual: Dual, k: int, basis: Singles) -> tuple[float, Floats, Floats]:
    """The bound, unproved, and the k − 1 least Ritz values and vectors from a Krylov space that holds `basis`."""
    matrix, axis = dual.matrix, dual.axis
    space = np.linalg.qr(np.column_stack([axis, basis]))[0]
    image = matrix @ space
    for block in range(tuning.KRYLOV_BLOCKS + 1):
        values, rotation = np.linalg.eigh(space[:, 1:].T @ image[:, 1:])
        rotation = rotation[:, : k - 1 + tuning.KRYLOV_WIDTH // 2]
        vectors, images = space[:, 1:] @ rotation, image[:, 1:] @ rotation
        if block == tuning.KRYLOV_BLOCKS or space.shape[1] == len(axis):
            break
        if block == 0:
            space, image = np.column_stack([space[:, 0], vectors]), np.column_stack([image[:, 0], images])
        fresh = np.linalg.qr(np.column_stack([space, images[:, -tuning.KRYLOV_WIDTH :]]))[0][:, space.shape[1] :]
        space, image = np.column_stack([space, fresh]), np.column_stack([image, matrix @ fresh])
    return float(space[:, 0] @ image[:, 0] + values[: k - 1].sum()), values[: k - 1], vectors[:, : k - 1]


def prove(dual: Dual, values: Floats, vectors: Floats, margin: float) -> float | None:
    """A bound that gives up `margin` on each estimated eigenvalue, or None if the estimates are further off.

    Take a level t, a matrix F and a vector g such that S = A − t·I + FFᵀ − ugᵀ − guᵀ has a Cholesky factor. Then
    ⟨S, Z⟩ ≥ 0, and since tr Z = k, Z ⪯ I and Zu = u, ⟨A, Z⟩ ≥ k·t − ‖F‖² + 2·gᵀu. That holds whatever t, F and g
    are. The estimates only choose them well, and no eigensolver is trusted.
    """
    matrix, axis = dual.matrix, dual.axis
    n, k = len(axis), len(values) + 1
    level = values[-1] - margin
    lift = vectors * np.sqrt(values[-1] - values)
    pull = matrix @ axis
    pull -= (axis @ pull + level + margin) / 2 * axis  # S then has u as an eigenvector, with the value `margin`.
    slack = np.column_stack([lift, -axis, -pull]) @ np.column_stack([lift, pull, axis]).T
    slack += matrix
    slack.flat[:: n + 1] -= level
    try:
        factor = np.linalg.cholesky(slack)
    except np.linalg.LinAlgError:
        return None
    # The computed factor is exact for a matrix within (n + 1)·ε·‖factor‖² of `slack` (Higham, theorem 10.3). The
    # other terms cover the rounding of `slack`, of u and of the last line. An error E moves ⟨·, Z⟩ by k‖E‖ at most.
    lifted = float(np.vdot(lift, lift))
    sizes = np.vdot(factor, factor) + dual.size + lifted + 4 * np.abs(pull).sum() + abs(level)
    allowance = k * (dual.error + 2 * (n + k + 8) * EPSILON * sizes) + n * k * EPSILON * lifted + UNDERFLOW
    bound = float(k * level - lifted + 2 * pull @ axis - allowance)
    return bound if np.isfinite(bound) else None


@kernel
def _fill_costs(points: Floats, roots: Floats, half: float, start: int, stop: int, costs: Floats) -> None:
    for i in range(start, stop):
        for j in range(i):
            distance = 0.0
            for c in range(points.shape[1]):
                difference = points[i, c] - points[j, c]
                distance += difference * difference
            costs[i, j] = half * roots[i] * roots[j] * distance if distance > UNDERFLOW else 0.0


@kernel
def _lowered(costs: Floats, prices: Singles, unit: float, matrix: Floats, magnitudes: Floats) -> None:
    """A price that single precision cannot tell from the cost stands for the cost itself."""
    for i in range(len(costs)):
        matrix[i, i] = 0.0
        for j in range(i):
            price = unit * prices[i, j]
            entry = price if price < costs[i, j] * (1 - 2e-7) else costs[i, j]
            matrix[i, j] = matrix[j, i] = entry
            magnitudes[i] += abs(entry)
            magnitudes[j] += abs(entry)
