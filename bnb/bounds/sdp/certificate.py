"""From multipliers, however inexact, to a proved bound.

A clustering's matrix Z projects onto a space of k dimensions that holds u = √w/‖√w‖, has no negative entry, meets
every cut, and costs ⟨D, Z⟩ with D_ij = √(w_i·w_j)·‖x_i − x_j‖²/2. So if A is D with any entries lowered and any
non-negative multiples of cuts taken away, the clustering costs at least ⟨A, Z⟩, and by Ky Fan's theorem

    ⟨A, Z⟩ ≥ uᵀAu + the sum of the k − 1 least eigenvalues of A on the space orthogonal to u.

If limits on the sizes confine each Z_ii to a range, any m_i may also be taken from A_ii: that adds at least the lesser
of m_i times the two ends.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf

from certiclust.bnb.bounds.sdp import tuning
from certiclust.bnb.bounds.sdp.cuts import Rows, subtract_cuts
from certiclust.bnb.contract import Evidence
from certiclust.core.arrays import EPSILON, Floats, Singles
from certiclust.core.jit import kernel
from certiclust.core.problem import Problem

UNDERFLOW = 1e-290
"""Covers results too small for a relative error bound."""


class PairCosts(NamedTuple):
    matrix: Floats
    """The lower triangle of D, rounded down."""
    weights: Floats
    k: int
    diagonal_range: Floats | None = None
    """Shape (2, n): the least and the greatest value of each Z_ii, if rules limit them."""


class Multipliers(NamedTuple):
    """What turns D into A. Prices and the cuts' multipliers count in `unit`."""

    unit: float
    prices: Singles
    """The entries below the diagonal, row by row. Each takes the place of D's, if it is lower."""
    cuts: Rows
    cut_multipliers: Singles
    diagonal: Singles | None = None
    """What is taken from each A_ii, if Z_ii has a range."""


class DualMatrix:
    """The matrix A."""

    def __init__(self, costs: PairCosts, multipliers: Multipliers) -> None:
        weights, n, (unit, prices, cuts, on_cuts, diagonal) = costs.weights, len(costs.weights), multipliers
        if len(prices) != n * (n - 1) // 2 or len(cuts) != len(on_cuts):
            raise ValueError("the multipliers do not fit the points or the cuts")
        self.k, self.weights, self.multipliers = costs.k, weights, multipliers
        self.axis: Floats = np.sqrt(weights / weights.sum())
        self.matrix, magnitudes = np.empty((n, n)), np.zeros(n)
        _lower_costs(costs.matrix, prices, unit, self.matrix, magnitudes)
        scales = np.sqrt(weights.mean() / weights)
        used = subtract_cuts(self.matrix, cuts, unit * on_cuts.astype(np.float64), scales, magnitudes)
        self.constant = 0.0
        """What the ranges of the diagonal add to ⟨A, Z⟩, rounded down."""
        if costs.diagonal_range is not None and diagonal is not None:
            taken = unit * diagonal.astype(np.float64)
            self.matrix.flat[:: n + 1] -= taken
            magnitudes += np.abs(taken)
            terms = (taken * costs.diagonal_range).min(axis=0)
            self.constant = float(terms.sum() - (n + 16) * EPSILON * np.abs(terms).sum())
        # The greatest row sum bounds a symmetric matrix's norm, and an entry sums at most one term for each cut.
        self._norm = float(magnitudes.max())
        self._error = (used + 16) * EPSILON * self._norm

    def prove(self, level: float, lift: Floats, pull: Floats) -> Evidence | None:
        """The bound that a level t, a matrix F (`lift`) and a vector g (`pull`) prove, if they prove one.

        If S = A − t·I + FFᵀ − ugᵀ − guᵀ has a Cholesky factor, then ⟨S, Z⟩ ≥ 0, and since tr Z = k, Z ⪯ I and Zu = u,
        ⟨A, Z⟩ ≥ k·t − ‖F‖² + 2·gᵀu. That holds whatever t, F and g are, so no eigensolver is trusted.
        """
        axis, n, k, rank = self.axis, len(self.axis), self.k, max(self.k, lift.shape[1])
        if n < k:  # No Z has trace k, and the optimum is 0.
            return None
        slack = np.column_stack([lift, -axis, -pull]) @ np.column_stack([lift, pull, axis]).T
        slack += self.matrix
        slack.flat[:: n + 1] -= level
        factor, failure = dpotrf(slack.T, lower=False, clean=True, overwrite_a=True)  # A third of NumPy's time.
        if failure:
            return None
        # The computed factor is exact for a matrix within (n + 1)·ε·‖factor‖² of `slack` (Higham, theorem 10.3). The
        # other terms cover the rounding of `slack`, of u and of the last line. An error E moves ⟨·, Z⟩ by up to k‖E‖.
        lifted = float(np.vdot(lift, lift))
        sizes = np.vdot(factor.T, factor.T) + self._norm + lifted + 4 * np.abs(pull).sum() + abs(level)
        allowance = k * (self._error + 2 * (n + rank + 8) * EPSILON * sizes) + n * rank * EPSILON * lifted + UNDERFLOW
        bound = float(k * level - lifted + 2 * pull @ axis - allowance + self.constant)
        used = self.multipliers._asdict() | {"cap": self.weights.max(), "level": level, "lift": lift, "pull": pull}
        arrays = {name: np.asarray(numbers) for name, numbers in used.items() if numbers is not None}
        return Evidence(bound, "sdp", arrays) if np.isfinite(bound) else None


def pair_costs(problem: Problem, cap: float, check: Callable[[], None]) -> PairCosts:
    """D for weights of at most `cap`, since less weight never raises the optimum.

    Differences come first, so that no offset or outlier costs digits.
    """
    (n, d), weights = problem.points.shape, np.minimum(problem.weights, max(problem.weights.min(), cap))
    costs, rows = np.zeros((n, n)), max(1, tuning.DIFFERENCES_PER_CALL // (n * d))
    for start in range(0, n, rows):
        check()
        _fill_costs(problem.points, np.sqrt(weights), 0.5 - (d + 8) * EPSILON, start, min(n, start + rows), costs)
    return PairCosts(costs, weights, problem.k)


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
def _lower_costs(costs: Floats, prices: Singles, unit: float, matrix: Floats, magnitudes: Floats) -> None:
    for i in range(len(costs)):
        matrix[i, i] = 0.0
        for j in range(i):
            price = unit * prices[i * (i - 1) // 2 + j]
            entry = price if price < costs[i, j] else costs[i, j]
            matrix[i, j] = matrix[j, i] = entry
            magnitudes[i] += abs(entry)
            magnitudes[j] += abs(entry)
