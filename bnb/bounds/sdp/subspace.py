"""The projection onto {Z ⪰ 0, Zu = u, tr Z = k}, by following the leading eigenvectors from one iterate to the next.

The matrix changes little in an iteration and its projection has low rank, so one step of filtered subspace
iteration takes the place of an eigendecomposition.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import strtri

from certiclust.bnb.bounds.sdp import tuning
from certiclust.core.arrays import Floats, Singles


class Subspace(NamedTuple):
    axis: Singles
    """The unit vector u, proportional to √w. All other vectors are orthogonal to it."""
    basis: Singles
    """Orthonormal columns near the leading eigenvectors, greatest first."""
    values: Singles
    probe: Singles
    """A vector near the least eigenvector."""

    @staticmethod
    def around(axis: Singles, guesses: Singles, rng: np.random.Generator) -> "Subspace":
        n = len(axis)
        columns = np.column_stack([axis, guesses, rng.standard_normal((n, tuning.SPARE_VECTORS), np.float32)])
        basis = np.linalg.qr(columns)[0][:, 1:]
        return Subspace(axis, basis, np.zeros(basis.shape[1], np.float32), rng.standard_normal(n, np.float32))

    def follow(self, matrix: Singles, rng: np.random.Generator) -> "Subspace":
        """Rayleigh-Ritz, then a Chebyshev filter of degree two that damps the spectrum below the Ritz values."""
        image = matrix @ self.basis
        values, rotation = np.linalg.eigh(self.basis.T @ image)
        values, rotation = values[::-1], np.ascontiguousarray(rotation[:, ::-1])
        if len(values) == len(matrix) - 1:  # The basis spans everything, so its Ritz vectors are exact.
            return self._replace(basis=self.basis @ rotation, values=values)
        probe = self._off_axis(self.probe - self.basis @ (self.basis.T @ self.probe))
        probe /= np.linalg.norm(probe)
        pushed = matrix @ probe
        least = min(probe @ pushed, values[-1])
        radius = 0.55 * (values[-1] - least) + 0.005  # The probe has not converged, so reach a little below it.
        middle = values[-1] - radius
        basis = self.basis @ rotation
        once = self._off_axis(image @ rotation - middle * basis)
        twice = self._off_axis(matrix @ once - middle * once - radius**2 / 2 * basis)
        probe = (values[-1] + radius) * probe - pushed + 1e-6 * rng.standard_normal(len(probe), np.float32)
        return Subspace(self.axis, self._orthonormal(twice), values, probe)

    def factor(self, k: int, smoothing: float) -> Singles:
        """F such that FFᵀ is the projection of the matrix over 1 + `smoothing`: u, and the eigenvectors whose values
        stay positive when all are lowered alike until they sum to k − 1."""
        values = self.values / np.float32(1 + smoothing)
        shift = ((np.cumsum(values) - (k - 1)) / np.arange(1, len(values) + 1, dtype=np.float32)).max()
        kept = values[values > shift] - shift
        return np.column_stack([self.axis, self.basis[:, : len(kept)] * np.sqrt(kept)])

    def fitted_to(self, rank: int, rng: np.random.Generator) -> "Subspace":
        """Grow or shrink the basis towards a little more than `rank`."""
        n, width = self.basis.shape
        wanted = min(rank + rank // 8 + tuning.SPARE_VECTORS, n - 1)
        if wanted < width - tuning.RANK_GROWTH:
            return self._replace(basis=self.basis[:, :-1])
        if wanted <= width:
            return self
        extra = self._off_axis(rng.standard_normal((n, min(wanted - width, tuning.RANK_GROWTH)), np.float32))
        extra -= self.basis @ (self.basis.T @ extra)
        return self._replace(basis=np.column_stack([self.basis, self._orthonormal(extra)]))

    def _off_axis(self, vectors: Singles) -> Singles:
        outside: Singles = vectors - np.multiply.outer(self.axis, self.axis @ vectors)
        return outside

    def _orthonormal(self, vectors: Singles) -> Singles:
        """Cholesky QR is several times faster than Householder's, and enough for nearly orthogonal columns."""
        gram = vectors.T @ vectors
        try:
            lower = np.linalg.cholesky(gram)
        except np.linalg.LinAlgError:
            lower = np.zeros_like(gram)
        if (lower.diagonal() ** 2 <= 1e-2 * gram.diagonal()).any():
            return np.linalg.qr(np.column_stack([self.axis, vectors]))[0][:, 1:]
        basis: Singles = vectors @ strtri(lower, lower=True)[0].T
        return basis


def least_eigenpairs(
    matrix: Floats, axis: Floats, count: int, basis: Singles, tolerance: float
) -> tuple[Floats, Floats]:
    """Up to `count` least Ritz values and vectors orthogonal to `axis`, from a Krylov space on the best of `basis`.

    The space grows until a block lowers their sum by less than `tolerance`.
    """
    width, start = min(count + tuning.KRYLOV_SPARE, tuning.KRYLOV_WIDTH), basis.astype(np.float64)
    values, rotation = np.linalg.eigh(start.T @ (matrix @ start))
    space = np.linalg.qr(np.column_stack([axis, start @ rotation[:, : count + tuning.KRYLOV_SPARE]]))[0]
    image = matrix @ space
    for block in range(1 + tuning.KRYLOV_BLOCKS):
        fresh = np.linalg.qr(np.column_stack([space, image[:, -width:]]))[0][:, space.shape[1] :]
        space, image = np.column_stack([space, fresh]), np.column_stack([image, matrix @ fresh])
        before, (values, rotation) = values[:count].sum(), np.linalg.eigh(space[:, 1:].T @ image[:, 1:])
        if block and before - values[:count].sum() <= tolerance:
            break
    return values[:count], space[:, 1:] @ rotation[:, :count]
