"""Turning points to their principal axes. LAPACK only proposes the axes: what turning does to a cost is measured."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from certiclust.core.arrays import EPSILON, Floats
from certiclust.core.problem import Problem

VALUES_PER_BLOCK = 1_500_000
"""LAPACK cannot be interrupted, and large data leaves no room for spare copies, so rows are taken in blocks."""


class Distortion(NamedTuple):
    """How far the costs of computed points can be from those of the points that they were computed from."""

    drift: float = 0.0
    """A bound on the weighted Frobenius norm of the rounding errors in the computed points."""
    stretch: float = 0.0
    """A bound on the share by which the map itself can raise a cost."""

    def undo(self, bound: float) -> float:
        """Turn a lower bound for the computed points into one for the original ones.

        The root of a partition's cost is the norm of a projection of the weighted points, so it moves by no more
        than the norm of their errors.
        """
        return float(max(0.0, math.sqrt(bound) - self.drift) ** 2 * max(0.0, 1 - self.stretch - 8 * EPSILON))


class Rotated(NamedTuple):
    points: Floats
    """`(row - origin) / length @ axes`."""
    origin: Floats
    axes: Floats
    distortion: Distortion


def rotate(points: Floats, weights: Floats, length: float, check: Callable[[], None]) -> Rotated:
    """Centre the points, divide them by a power of two, and turn them, widest axis first."""
    blocks = row_blocks(points)
    first = points[0]
    origin = first + sum(weights[rows] @ (points[rows] - first) for rows in blocks) / weights.sum()
    axes = _principal_axes(points, weights, origin, length, check)
    turned, squares = np.empty((len(points), axes.shape[1])), 0.0
    for rows in blocks:
        if rows.start:
            check()
        centred = (points[rows] - origin) / length
        squares += weights[rows] @ np.einsum("ij,ij->i", centred, centred)
        np.matmul(centred, axes, out=turned[rows])
    return Rotated(turned, origin, axes, distortion_of(axes, squares))


def along_columns(problem: Problem) -> tuple[Problem, Distortion]:
    """The points of a problem that has `columns`, turned back to those, in the same order."""
    assert problem.columns is not None
    if "along columns" not in problem.derived:
        points, squares = np.zeros_like(problem.points), problem.weights @ np.square(problem.points).sum(axis=1)
        for values, row in zip(problem.points.T, problem.columns, strict=True):
            points += values[:, None] * row  # Not by BLAS, since all the workers of one proof must round alike.
        problem.derived["along columns"] = Problem(points, problem.weights, 1), distortion_of(problem.columns, squares)
    turned, distortion = problem.derived["along columns"]
    return replace(turned, k=problem.k), distortion


def distortion_of(axes: Floats, squares: float) -> Distortion:
    """For any matrix A as axes, and points whose weighted squares sum to `squares` before they are turned.

    A raises no cost by more than the greatest eigenvalue of AᵀA, which the greatest row sum of |AᵀA| bounds. A product
    of d terms errs by at most d · ε/2 times the norms of its factors; the other half of ε covers the centring.
    """
    (d, kept), products = axes.shape, np.abs(axes.T @ axes)
    error = EPSILON * (d + kept + 2)
    greatest = products.sum(axis=1).max() + error * kept * products.diagonal().max()
    return Distortion(EPSILON * (d + 2) * math.sqrt(products.trace() * squares), max(0.0, greatest - 1))


def row_blocks(points: Floats) -> list[slice]:
    n, d = points.shape
    size = max(VALUES_PER_BLOCK // d, d if d < n else n // 8, 1)
    return [slice(start, start + size) for start in range(0, n, size)]


def _principal_axes(
    points: Floats, weights: Floats, origin: Floats, length: float, check: Callable[[], None]
) -> Floats:
    """By QR and SVD: beside a far outlier, a covariance matrix loses the small axes."""
    if points.shape[1] > len(points):
        from scipy.linalg import qr

        span, within = qr((points - origin).T, overwrite_a=True, mode="economic", check_finite=False)
        turn = _principal_axes(within.T, weights, np.zeros(len(within)), length, check)
        for rows in row_blocks(span):
            span[rows, : turn.shape[1]] = span[rows] @ turn
        axes: Floats = span[:, : turn.shape[1]]
        return axes
    factor = np.zeros((0, points.shape[1]))
    for rows in row_blocks(points):
        if rows.start:
            check()
        block = (points[rows] - origin) / length * np.sqrt(weights[rows, None])
        factor = np.linalg.qr(np.vstack([factor, block]), mode="r")
    _, singular_values, right = np.linalg.svd(factor, full_matrices=False)
    return np.ascontiguousarray(right[: max(1, np.count_nonzero(singular_values > EPSILON * singular_values[0]))].T)
