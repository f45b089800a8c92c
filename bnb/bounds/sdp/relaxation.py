"""One relaxation from start to stall: rounds of iterations, new cuts, certificates and rounded solutions."""

import math
from collections.abc import Callable
from copy import copy

import numpy as np

from certiclust.bnb.bounds.sdp import admm, tuning
from certiclust.bnb.bounds.sdp.certificate import DualMatrix, Multipliers, pair_costs
from certiclust.bnb.bounds.sdp.separation import Violated, deepest, separate
from certiclust.bnb.bounds.sdp.subspace import least_eigenpairs
from certiclust.bnb.contract import Evidence, Task, strongest
from certiclust.core.arrays import Floats, Ints, Singles
from certiclust.core.clustering import nearest_center
from certiclust.core.problem import Problem


class Relaxation:
    """The resumable bound of one set of points. `advance` works in place, so a step copies it first."""

    def __init__(self, problem: Problem, task: Task, check: Callable[[], None]) -> None:
        self.points, self.k, self.seed, self._keeps_arrays = problem.points, problem.k, task.seed, task.keep_evidence
        labels, rng = nearest_center(self.points, task.incumbent.centers), np.random.default_rng(self.seed)
        self.costs = pair_costs(problem, _weight_cap(problem.weights, labels), check)
        self.iterate = admm.start(self.points, self.costs.weights, labels, self.k, self.costs.matrix, rng)
        self.iterations = 0
        self.evidence = Evidence(0.0)
        """The best bound proved so far."""
        entry_work = tuning.DENSE_PASS_WORK + tuning.DIFFERENCE_WORK * self.points.shape[1]
        self.work = tuning.OPENING_FILTERS * self.iterate.work + entry_work * self.costs.matrix.size
        """Nominal seconds so far."""
        self._violated: tuple[Violated, ...] = ()
        self._proofs: tuple[tuple[int, float], ...] = ((0, 0.0),)
        self._margin = 0.0

    def copy(self) -> "Relaxation":
        twin = copy(self)
        twin.iterate = self.iterate.copy()
        return twin

    @property
    def value(self) -> float:
        return self.evidence.value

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
        while True:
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
                fresh = deepest(self._violated, tuning.NEW_CUTS * len(scratch))
                self.iterate.cuts, self._violated = self.iterate.cuts.renewed(fresh), ()
                return True
            if self.work >= limit:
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
        shares = np.maximum(rows, 0) * np.sqrt(self.costs.weights)
        centers: Floats = shares @ self.points / shares.sum(axis=1, keepdims=True)
        return centers

    def _separate(self, matrix: Singles, rng: np.random.Generator) -> None:
        scales, grown = self.iterate.scales, self.iterations > tuning.TRIANGLE_ROUNDS * tuning.ROUND
        matrix *= scales
        matrix *= scales[:, None]
        self._violated += (separate(matrix, scales, self.iterate.cuts, grown, rng),)
        seed_work = tuning.TRIANGLE_WORK * tuning.TRIANGLE_SEEDS + tuning.GROWN_WORK * tuning.GROWN_SEEDS * grown
        self.work += len(matrix) * (len(matrix) + tuning.SEED_OVERHEAD) * seed_work

    def _certify(self, goal: float, check: Callable[[], None]) -> None:
        """Estimate the least eigenvalues, and give up a growing margin on each until the proof succeeds."""
        iterate, n, k = self.iterate, len(self.points), self.k
        prices = np.empty(n * (n - 1) // 2, np.float32)
        admm.pack_prices(iterate.prices, iterate.unit, self.costs.matrix, prices)
        dual = DualMatrix(self.costs, Multipliers(iterate.unit, prices, *iterate.cuts))
        values, vectors = least_eigenpairs(dual.matrix, dual.axis, k - 1, iterate.subspace.basis)
        top, image = values[-1], dual.matrix @ dual.axis
        estimate = float(dual.axis @ image + values.sum() + (k - 1 - len(values)) * top)
        self.work += tuning.ESTIMATE_WORK + tuning.ESTIMATE_ITERATIONS * iterate.work + tuning.DENSE_PASS_WORK * n * n
        least = max(tuning.MARGIN_SHARE * abs(goal - estimate), 1e-11 * iterate.unit) / k
        margin = max(least, min(self._margin / math.sqrt(tuning.MARGIN_GROWTH), (estimate - self.value) / (2 * k)))
        while estimate - k * margin > self.value:
            check()
            self.work += tuning.DENSE_PASS_WORK * n * n + tuning.CHOLESKY_WORK * n**3
            pull = image - (dual.axis @ image + top) / 2 * dual.axis  # Gives u the eigenvalue `margin` in the proof.
            if (proved := dual.prove(top - margin, vectors * np.sqrt(top - values), pull)) is not None:
                self.evidence = strongest(self.evidence, proved if self._keeps_arrays else proved._replace(arrays={}))
                self._margin = margin
                break
            margin *= tuning.MARGIN_GROWTH
        self._proofs += ((self.rounds, self.value),)


def _weight_cap(weights: Floats, labels: Ints) -> float:
    """A point that outweighs all the rest would stall ADMM."""
    order = np.lexsort((weights, labels))
    lighter = weights[order[:-1]][labels[order[:-1]] == labels[order[1:]]]  # All but the heaviest of each cluster.
    return tuning.HEAVIEST * float(lighter.sum())
