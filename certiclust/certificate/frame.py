"""The working points that all evidence refers to. The file proposes them, and what they do to a cost is measured."""

import math
from typing import NamedTuple

import numpy as np

from certiclust.certificate.file import UNDERFLOW, Arrays, require
from certiclust.core.arrays import EPSILON, Floats

LEAST_WEIGHT = 1e-70


class Frame(NamedTuple):
    """Computed points y = A z + error, for exact points z.

    The root of a partition's cost is the norm of a projection of the weighted points. So for every partition,
    √cost(y) ≤ √(stretch · cost(z)) + drift, if `drift` bounds the errors' weighted norm and `stretch` bounds ‖A‖².
    """

    points: Floats
    weights: Floats
    stretch: float
    drift: float

    def needed(self, bound: float) -> float:
        """The bound on the computed points that proves this one on the exact points."""
        return (math.sqrt(self.stretch * bound) + self.drift) ** 2 * (1 + 8 * EPSILON) + UNDERFLOW

    def proved(self, bound: float) -> float:
        """The converse of `needed`."""
        root = max(0.0, math.sqrt(max(0.0, bound)) * (1 - 2 * EPSILON) - self.drift)
        return max(0.0, root**2 / self.stretch * (1 - 8 * EPSILON) - UNDERFLOW)


def transformed(rows: Floats, weights: Floats, origin: Floats, exponent: int, axes: Floats | None) -> Frame:
    """The points (rows − origin) / 2^exponent @ axes. With no axes, the error of the subtraction is found exactly."""
    shifted = rows - origin
    points = np.ldexp(shifted, -exponent)
    require(np.abs(points).max() <= 1e10, "frame: the scaled rows are out of range")
    if axes is None:
        moved = shifted - rows
        errors = np.ldexp((rows - (shifted - moved)) - (origin + moved), -exponent)  # Knuth's two-sum.
        return Frame(points, weights, 1.0, 2 * _norm(errors, weights))
    # The greatest row sum of |AᵀA| bounds ‖A‖². A product of d terms, one factor of which was rounded once, errs by
    # (d + 1) · ε/2 times the norms of its factors. The last hundredth covers the rounding of these bounds themselves.
    (d, kept), products = axes.shape, np.abs(axes.T @ axes)
    stretch = products.sum(axis=1).max() + (d + kept + 2) * EPSILON * kept * products.diagonal().max()
    drift = 0.51 * (d + 1) * EPSILON * math.sqrt(products.trace() + UNDERFLOW) * _norm(points, weights)
    return Frame(points @ axes, weights, max(1.0, stretch), drift + UNDERFLOW)


def _norm(rows: Floats, weights: Floats) -> float:
    """The weighted Frobenius norm, safe from underflow."""
    largest = float(np.abs(rows).max())
    return UNDERFLOW + (largest and largest * math.sqrt(weights @ np.square(rows / largest).sum(axis=1)))


def working_frame(arrays: Arrays, rows: Floats, weights: Floats, turn: bool = True) -> tuple[Frame, int]:
    """The frame that the file describes, and the power of two that a working cost of 1 is in the caller's units.

    Without rules some optimum keeps equal rows together, so merging them changes no optimal cost. Leaving a row out
    never raises one.
    """
    n, d = rows.shape
    point_of = arrays.integers("frame/point_of", -1, n - 1, n)
    used = np.flatnonzero(point_of >= 0)
    counts = np.bincount(point_of[used])
    require(len(used) and counts.all(), "frame: a working point has no row")
    first = np.empty(len(counts), np.int64)
    first[point_of[used]] = used
    require((rows[used] == rows[first[point_of[used]]]).all(), "frame: rows that differ are merged")

    length, mass = arrays.integers("frame/exponents", -1100, 1100, 2).tolist()
    sums = np.bincount(point_of[used], weights[used])
    is_exact = sums.max() < 2.0**53 and (weights == weights.round()).all()
    merged = np.ldexp(sums, -mass)
    require(merged.min() >= LEAST_WEIGHT and merged.max() <= 2, "frame: the scaled weights are out of range")

    axes = arrays.floats("frame/axes", d, None, largest=2) if turn and "frame/axes" in arrays else None
    require(axes is None or 1 <= axes.shape[1] <= min(n, d), "frame: there are too many axes, or none")
    frame = transformed(rows[first], merged, arrays.floats("frame/origin", d, largest=np.inf), length, axes)
    excess = 0.0 if is_exact else 0.51 * (int(counts.max()) - 1) * EPSILON  # Of a computed sum of weights.
    return frame._replace(stretch=frame.stretch * (1 + excess)), 2 * length + mass
