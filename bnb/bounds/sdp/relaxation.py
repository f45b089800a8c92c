"""One relaxation from start to stall: rounds of iterations, new cuts, certificates and rounded solutions."""

from collections.abc import Callable
from copy import copy

import numpy as np

from certiclust.bnb.bounds.sdp import admm, tuning
from certiclust.bnb.bounds.sdp.certificate import DualMatrix, Multipliers, pair_costs
from certiclust.bnb.bounds.sdp.separation import separate
from certiclust.bnb.bounds.sdp.subspace import least_eigenpairs
from certiclust.bnb.bounds.sdp.trend import Proof, Trend
from certiclust.bnb.contract import Evidence, Task, strongest
from certiclust.core.arrays import Floats, Ints
from certiclust.core.clustering import nearest_center
from certiclust.core.problem import Problem


class Relaxation:
    """The resumable bound of one set of points. `advance` works in place, so a step copies it first."""

    def __init__(self, problem: Problem, task: Task, check: Callable[[], None], labels: Ints | None = None) -> None:
        self.points, self.k, self.seed, self._keeps_arrays = problem.points, problem.k, task.seed, task.keep_evidence
        labels = nearest_center(self.points, task.incumbent.centers) if labels is None else labels
        rng = np.random.default_rng(self.seed)
        self.costs = pair_costs(problem, _weight_cap(problem.weights, labels), check)
        self.iterate = admm.start(self.points, self.costs.weights, labels, self.k, self.costs.matrix, rng)
        self.rounds = 0
        self.evidence = Evidence(0.0)
        """The best bound proved so far."""
        entry_work = tuning.DENSE_PASS_WORK + tuning.DIFFERENCE_WORK * self.points.shape[1]
        self.work = tuning.OPENING_ITERATIONS * self.iterate.work + entry_work * self.costs.matrix.size
        """Nominal seconds so far."""
        self.proofs: tuple[Proof, ...] = (Proof(0, 0.0),)
        self._round_work = 0.0
        self._overshoot = tuning.OVERSHOOT
        self._margin = 0.0

    def confine_diagonal(self, diagonal_range: Floats) -> None:
        """Use that each Z_ii lies in a range. For a relaxation that has not run yet."""
        self.costs = self.costs._replace(diagonal_range=diagonal_range)
        self.iterate.diagonal_range = diagonal_range.astype(np.float32)
        self.iterate.diagonal_multipliers = np.zeros(len(self.points), np.float32)

    def copy(self) -> "Relaxation":
        twin = copy(self)
        twin.iterate = self.iterate.copy()
        return twin

    @property
    def value(self) -> float:
        return self.evidence.value

    @property
    def just_proved(self) -> bool:
        return self.rounds == self.proofs[-1].rounds

    def advance(self, cost: float, goal: float, check: Callable[[], None]) -> Trend:
        """Work towards a bound of `goal` on a clustering of this cost, until a certificate or for a slice of time."""
        limit = self.work + max(tuning.SLICE, tuning.LEAST_SLICE_ROUNDS * self._round_work)
        while True:
            self.iterate_round(check)
            if Trend(cost, goal, self.proofs).is_proof_due(self.rounds):
                self.certify(goal, check)
            if self.just_proved or self.work >= limit:
                return Trend(cost, goal, self.proofs)

    def forecast(self, trend: Trend) -> float | None:
        """The further work that reaching the trend's goal should take."""
        closing = trend.closing_round()
        return closing and max(closing - self.rounds, 1) * self._round_work * tuning.LATER_ROUNDS

    def iterate_round(self, check: Callable[[], None]) -> None:
        """Renew the cuts, and iterate with them."""
        rng, before = np.random.default_rng([self.seed, self.rounds]), self.work
        if self.rounds:
            self._renew_cuts(rng)
        smoothing = tuning.SMOOTHING / (1 + self.rounds * tuning.SMOOTHING_DECAY)
        for _ in range(tuning.ROUND):
            check()
            self.iterate.iterate(self.k, smoothing, self._overshoot, rng)
        self.rounds += 1
        self.work += tuning.ROUND * self.iterate.work
        self._round_work = self.work - before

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

    def _renew_cuts(self, rng: np.random.Generator) -> None:
        iterate, n, grown = self.iterate, len(self.points), self.rounds > tuning.TRIANGLE_ROUNDS
        scaled = iterate.factor * iterate.scales[:, None]
        iterate.cuts = iterate.cuts.renewed(
            separate(scaled @ scaled.T.copy(), iterate.scales, iterate.cuts, grown, rng)
        )
        seed_work = tuning.TRIANGLE_WORK * tuning.TRIANGLE_SEEDS + tuning.GROWN_WORK * tuning.GROWN_SEEDS * grown
        self.work += n * (min(n, tuning.SEARCHED_POINTS) + tuning.SEED_OVERHEAD) * seed_work + tuning.SHARE_WORK * n * n

    def certify(self, goal: float, check: Callable[[], None]) -> None:
        """Estimate the least eigenvalues, and give up a growing margin on each until the proof succeeds."""
        iterate, n, k = self.iterate, len(self.points), self.k
        prices = np.empty(n * (n - 1) // 2, np.float32)
        admm.pack_prices(iterate.prices, iterate.unit, self.costs.matrix, prices)
        dual = DualMatrix(self.costs, Multipliers(iterate.unit, prices, *iterate.cuts, iterate.diagonal_multipliers))
        tolerance = tuning.KRYLOV_TOLERANCE * (goal - self.value)
        values, vectors = least_eigenpairs(dual.matrix, dual.axis, k - 1, iterate.subspace.basis, tolerance)
        top, image = values[-1], dual.matrix @ dual.axis
        estimate = float(dual.axis @ image + values.sum() + (k - 1 - len(values)) * top) + dual.constant
        self.work += tuning.ESTIMATE_WORK + tuning.ESTIMATE_ITERATIONS * iterate.work + tuning.DENSE_PASS_WORK * n * n
        least = max(tuning.MARGIN_SHARE * abs(goal - estimate), 1e-11 * iterate.unit) / k
        margin = max(least, min(self._margin / tuning.MARGIN_GROWTH**2, (estimate - self.value) / (2 * k)))
        while estimate - k * margin > self.value:
            check()
            self.work += tuning.DENSE_PASS_WORK * n * n + tuning.CHOLESKY_WORK * n**3
            pull = image - (dual.axis @ image + top) / 2 * dual.axis  # Gives u the eigenvalue `margin` in the proof.
            if (proved := dual.prove(top - margin, vectors * np.sqrt(top - values), pull)) is not None:
                self.evidence = strongest(self.evidence, proved if self._keeps_arrays else proved._replace(arrays={}))
                self._margin = margin
                break
            margin *= tuning.MARGIN_GROWTH
        if self.value <= self.proofs[-1].value:
            self._overshoot = tuning.SAFE_OVERSHOOT
        self.proofs += (Proof(self.rounds, self.value),)


def _weight_cap(weights: Floats, labels: Ints) -> float:
    """A point that outweighs all the rest would stall ADMM."""
    order = np.lexsort((weights, labels))
    lighter = weights[order[:-1]][labels[order[:-1]] == labels[order[1:]]]  # All but the heaviest of each cluster.
    return tuning.HEAVIEST * float(lighter.sum())
