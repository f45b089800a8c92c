"""One relaxation from start to stall: rounds of iterations, new cuts, certificates and rounded solutions."""

import math
from collections.abc import Callable
from copy import copy

import numpy as np

from certiclust.bnb.bounds.sdp import admm, certificate, tuning
from certiclust.bnb.bounds.sdp.separation import Found, deepest, separate
from certiclust.core.arrays import Floats, Ints, Singles
from certiclust.core.clustering import nearest_center


class Relaxation:
    """The resumable bound of one set of more than k points. `advance` works in place, so a step copies it first."""

    def __init__(self, points: Floats, weights: Floats, centers: Floats, seed: int, check: Callable[[], None]) -> None:
        labels = nearest_center(points, centers)
        weights = _capped(weights, labels)
        self.points, self.weights, self.k, self.seed = points, weights, len(centers), seed
        self.costs = certificate.pair_costs(points, weights, check)
        self.iterate = admm.start(points, weights, labels, self.k, self.costs, np.random.default_rng(seed))
        self.iterations = 0
        self.value = 0.0
        """The best bound proved so far."""
        self.work = tuning.OPENING_FILTERS * self.iterate.work + (1e-8 + 1e-10 * points.shape[1]) * self.costs.size
        """Nominal seconds so far."""
        self._found: tuple[Found, ...] = ()
        self._proofs: tuple[tuple[int, float], ...] = ((0, 0.0),)
        self._margin = 0.0

    def copy(self) -> "Relaxation":
        twin = copy(self)
        twin.iterate = self.iterate.copy()
        return twin

    @property
    def rounds(self) -> int:
        return self.iterations // tuning.ROUND

    @property
    def just_proved(self) -> bool:
        return self.iterations == self._proofs[-1][0] * tuning.ROUND

    def advance(self, goal: float, check: Callable[[], None]) -> bool:
        """Work for a slice of time towards a bound of `goal`, and say whether that ended a round."""
        rng = np.random.default_rng([self.seed, self.iterations])
        scratch, limit = np.empty_like(self.iterate.aim), self.work + tuning.SLICE
        while self.work < limit:
            check()
            self.iterate.iterate(self.k, scratch, rng)
            self.iterations += 1
            self.work += self.iterate.work
            left = -self.iterations % tuning.ROUND
            if left < tuning.SEPARATING_ITERATIONS:
                self._separate(scratch, rng)
            if left == 0:
                if self.rounds >= tuning.CERTIFICATE_SPACING * self._proofs[-1][0]:
                    self._certify(goal, check)
                self.iterate.cuts = self.iterate.cuts.renewed(deepest(self._found, tuning.NEW_CUTS * len(scratch)))
                self._found = ()
                return True
        return False

    def has_stalled(self, goal: float, least_gain: float, least_rounds: int) -> bool:
        """Whether the latter half of the rounds closed less than `least_gain` of what is still missing."""
        rounds = self._proofs[-1][0]
        halfway = max(value for when, value in self._proofs if 2 * when <= rounds)
        return rounds >= least_rounds and self.value - halfway <= least_gain * (goal - self.value)

    def rounded(self, rng: np.random.Generator) -> Floats:
        """Centres drawn from Z.

        Row i of Z averages the points that share a cluster with i. Randomly pivoted Cholesky picks k rows that
        overlap little, and exactly one from each cluster if Z is a clustering.
        """
        factor = self.iterate.factor.astype(np.float64)
        left, (rows, cholesky) = np.einsum("ij,ij->i", factor, factor), np.empty((2, self.k, len(factor)))
        for c in range(self.k):
            left = np.maximum(left, 1e-12)
            pick = rng.choice(len(left), p=left / left.sum())
            rows[c] = factor @ factor[pick]
            cholesky[c] = (rows[c] - cholesky[:c, pick] @ cholesky[:c]) / np.sqrt(left[pick])
            left -= cholesky[c] ** 2
            rows[c, pick] += 1e-12
        shares = np.maximum(rows, 0) * np.sqrt(self.weights)
        centers: Floats = shares @ self.points / shares.sum(axis=1, keepdims=True)
        return centers

    def _separate(self, matrix: Singles, rng: np.random.Generator) -> None:
        scales, grown = self.iterate.scales, self.iterations > tuning.TRIANGLE_ROUNDS * tuning.ROUND
        matrix *= scales
        matrix *= scales[:, None]
        self._found += (separate(matrix, scales, self.iterate.cuts if grown else None, rng),)
        n = len(matrix)
        self.work += n * (n + 300) * (6e-10 * tuning.TRIANGLE_SEEDS + 2.5e-9 * tuning.GROWN_SEEDS * grown)

    def _certify(self, goal: float, check: Callable[[], None]) -> None:
        iterate, n = self.iterate, len(self.points)
        dual = certificate.dual_of(self.costs, self.weights, iterate.prices, iterate.cuts, iterate.unit)
        hope, values, vectors = certificate.estimate(dual, self.k, iterate.subspace.basis)
        self.work += 2e-3 + 3 * iterate.work + 1e-8 * n * n
        least = max(tuning.MARGIN_SHARE * abs(goal - hope), 1e-11 * iterate.unit) / self.k
        margin = max(least, min(self._margin / math.sqrt(tuning.MARGIN_GROWTH), (hope - self.value) / (2 * self.k)))
        while hope - self.k * margin > self.value:
            check()
            self.work += 1e-8 * n * n + 1e-11 * n**3
            if (proved := certificate.prove(dual, values, vectors, margin)) is not None:
                self.value, self._margin = max(self.value, proved), margin
                break
            margin *= tuning.MARGIN_GROWTH
        self._proofs += ((self.rounds, self.value),)


def _capped(weights: Floats, labels: Ints) -> Floats:
    """Lighten points that outweigh all the rest, which would stall ADMM. Less weight never raises the optimum."""
    order = np.lexsort((weights, labels))
    lighter = weights[order[:-1]][labels[order[:-1]] == labels[order[1:]]]  # All but the heaviest of each cluster.
    return np.minimum(weights, tuning.HEAVIEST * float(lighter.sum()))
