"""Linear rows on a clustering, and the form in which multipliers price them."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from certiclust.core.arrays import Floats, Ints


class Count(NamedTuple):
    """Limits on a sum of integer columns, such as the members that a cluster has among some points."""

    columns: Ints
    least: float
    most: float


def ranges(columns: Ints, value: float) -> list[Count]:
    """A sum of integers is at most some whole number, or at least the next."""
    return [Count(columns, -math.inf, math.floor(value)), Count(columns, math.floor(value) + 1, math.inf)]


@dataclass(frozen=True, eq=False)
class Rows:
    """`lower` ≤ `matrix`·v ≤ `upper`, with the rows that put each point in one cluster among them.

    v holds the binary memberships of shape (k, n), then the centres of shape (k, d), then any other variables.
    """

    matrix: Any
    lower: Floats
    upper: Floats
    others: Floats
    """Shape (2, others): the finite bounds of the other variables."""

    def with_counts(self, counts: tuple[Count, ...]) -> "Rows":
        if not counts:
            return self
        columns, least, most = zip(*counts, strict=True)
        starts = np.cumsum([0, *map(len, columns)])
        sums = sparse.csr_array((np.ones(starts[-1]), np.concatenate(columns), starts), (len(counts), self.width))
        matrix = sparse.vstack([self.matrix, sums], format="csr")
        return replace(self, matrix=matrix, lower=np.append(self.lower, least), upper=np.append(self.upper, most))

    @property
    def width(self) -> int:
        return int(self.matrix.shape[1])

    def one_sided(self) -> "Sides":
        """A row keeps its place when rows are appended, so that a child can start from its parent's multipliers."""
        is_equation = self.lower == self.upper
        row, is_upper = np.nonzero(np.column_stack([np.isfinite(self.lower), np.isfinite(self.upper) & ~is_equation]))
        signs, matrix = 1.0 - 2 * is_upper, self.matrix[row]
        matrix.data *= signs.repeat(np.diff(matrix.indptr))
        limits = signs * np.where(is_upper, self.upper[row], self.lower[row])
        return Sides(matrix, limits, np.where(is_equation[row], -np.inf, 0.0), self.others)


class Sides(NamedTuple):
    """`matrix`·v ≥ `limits`, with equality in the rows whose multiplier has no least value."""

    matrix: Any
    limits: Floats
    least_multipliers: Floats
    others: Floats


def parts_of(v: Floats, k: int, n: int, d: int) -> tuple[Floats, Floats, Floats]:
    """What a vector holds for the memberships, for the centres, and for the other variables."""
    return v[: k * n].reshape(k, n), v[k * n : k * (n + d)].reshape(k, d), v[k * (n + d) :]
