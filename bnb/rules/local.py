"""Local search under rules: an assignment that keeps them, then means, and so on."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from certiclust.bnb.rules import tuning
from certiclust.bnb.rules.exchange import Assignment, improve, repair
from certiclust.bnb.rules.prepare import rules_of
from certiclust.bnb.rules.transport import Limits, adjust_prices, balance, fill_costs, label_cheapest
from certiclust.bnb.tuning import PYTHON_CALL, SETTLED, SLICE
from certiclust.core.arrays import Floats, Ints
from certiclust.core.clustering import Clustering, cluster_means
from certiclust.core.problem import Problem


class LocalSearch:
    """It keeps the costs at its latest centres, the clusters' prices, and a count of its work."""

    def __init__(self, problem: Problem, check: Callable[[], None]) -> None:
        self.problem, self.rules, self.check = problem, rules_of(problem), check
        (n, d), clusters = problem.points.shape, len(self.rules.types)
        self.limits, self.columns = Limits.of(self.rules), np.ascontiguousarray(problem.points.T)
        self.costs, self.prices, self.paid = np.zeros((clusters, n)), np.zeros(clusters), np.empty(n)
        self.work, self.pass_work = 0.0, PYTHON_CALL + 4e-10 * n * clusters * (d + 12)

    def settle(self, centers: Floats, steps: int = tuning.LLOYD_STEPS) -> tuple[Floats, float]:
        """Lloyd's steps that keep the limits only roughly, and no link. Return the centres and about their cost."""
        cost = math.inf
        for _ in range(steps):
            self.check()
            labels = self.label(centers)
            for _ in range(tuning.PRICE_SWEEPS):
                adjust_prices(self.costs, self.limits, self.prices, labels)
            centers, before, cost = self._means(labels, centers), cost, self._priced_cost(labels)
            if abs(before - cost) <= tuning.ROUGHLY_SETTLED * abs(cost):
                break
        return centers, cost

    def descend(
        self, centers: Floats, labels: Ints | None = None, steps: int = tuning.LLOYD_STEPS
    ) -> Clustering | None:
        """The best clustering on the way down from these centres. None if the rules could not be met.

        Where assignment is not exact, the last steps each start from the labels before, and so do all if any are given.
        """
        best, is_warm = None, labels is not None
        for _ in range(steps):
            found = self.assign(centers, labels)
            trial = None if found is None else self.clustering(found, centers)
            has_settled = trial is None or (best is not None and trial.cost >= best.cost * (1 - SETTLED))
            best = trial if trial is not None and (best is None or trial.cost < best.cost) else best
            if best is None or (has_settled and (is_warm or self.is_exact)):
                break
            is_warm |= has_settled
            centers, labels = best.centers, best.labels if is_warm else None
            self.check()
        return best

    @property
    def is_exact(self) -> bool:
        """Whether `assign` finds the cheapest labels."""
        return self._is_counted and not len(self.rules.apart)

    def clustering(self, labels: Ints, fallback: Floats) -> Clustering:
        centers, kept = self._means(labels, fallback), np.flatnonzero(labels < self.problem.k)
        offsets = self.problem.points[kept] - centers[labels[kept]]
        cost = self.problem.weights[kept] @ np.einsum("ij,ij->i", offsets, offsets) + self.rules.inner[kept].sum()
        return Clustering(labels, centers, float(cost))

    def label(self, centers: Floats) -> Ints:
        """Move to these centres, and give each point its cheapest cluster at the present prices."""
        labels = np.zeros(len(self.paid), np.int64)
        fill_costs(self.columns, self.problem.weights, self.rules.inner, centers, self.costs)
        label_cheapest(self.costs, self.limits, self.prices, labels, self.paid)
        self.work += self.pass_work
        return labels

    def assign(self, centers: Floats, start: Ints | None = None, rounds: int = tuning.REPAIR_ROUNDS) -> Ints | None:
        """Labels that keep the rules. None if none were found."""
        labels, clusters = self.label(centers), len(self.costs)
        enough = tuning.PATHS_PER_CLUSTER * clusters * self._is_counted
        for _ in range(tuning.MOST_PRICE_SWEEPS):
            self.work += self.pass_work / 2
            if adjust_prices(self.costs, self.limits, self.prices, labels) <= enough:
                break
            self.check()
        if self._is_counted:
            paths = clusters + int(SLICE * clusters / self.pass_work)
            for _ in range(1 + len(labels) // paths):
                self.work += self.pass_work
                if is_optimal := balance(self.costs, self.limits, self.prices, labels, paths):
                    break
                self.check()
            if is_optimal and self.is_exact:
                return labels
        labels = labels if start is None else start.copy()
        priced = self.priced_costs()
        for movable in self._movable_points(priced, labels):
            if self._exchange(labels, movable, priced, rounds):
                return labels
            self.check()
        return None

    def priced_costs(self) -> Floats:
        return self.costs + self.prices[:, None] * self.limits.amounts[self.limits.measures]

    def obeys(self, labels: Ints) -> bool:
        loads, (first, second) = self._loads(labels), labels[self.rules.apart.T]
        fits = (self.rules.least <= loads).all() and (loads <= self.rules.most).all()
        return bool(fits and not ((first == second) & (first < self.problem.k)).any())

    @cached_property
    def _is_counted(self) -> bool:
        limited = np.isfinite(self.rules.least) | np.isfinite(self.rules.most)
        return bool((self.limits.amounts == 1).all() and limited.sum(axis=1).max() <= 1)

    @cached_property
    def _link_lists(self) -> tuple[Ints, Ints, Ints]:
        """Both ends of each cannot-link, in the order of the first."""
        ends = np.vstack([self.rules.apart, self.rules.apart[:, ::-1]])
        order = np.argsort(ends[:, 0], kind="stable")
        return ends[order, 0], ends[order, 1], order % max(len(self.rules.apart), 1)

    def _loads(self, labels: Ints) -> Floats:
        loads = np.empty(self.rules.least.shape)
        for measure, amounts in enumerate(self.rules.amounts):
            loads[:, measure] = np.bincount(labels, amounts, len(loads))
        return loads

    def _priced_cost(self, labels: Ints) -> float:
        """The Lagrangean value, which allows for loads that miss their limits."""
        limits = np.where(self.prices > 0, self.limits.most, np.where(self.prices < 0, self.limits.least, 0.0))
        label_cheapest(self.costs, self.limits, self.prices, labels, self.paid)
        return float(self.paid.sum() - self.prices @ limits)

    def _means(self, labels: Ints, fallback: Floats) -> Floats:
        """A free centre without weight goes to the dearest point."""
        points, weights, k, fixed = self.problem.points, self.problem.weights, self.problem.k, self.rules.fixed
        centers = cluster_means(points, weights, labels, np.vstack([fallback, fallback[:1]]))[:k]
        empty = np.flatnonzero(np.bincount(labels, weights, k)[:k] == 0)
        if len(empty):
            dearest = np.argsort(-self.costs[labels, np.arange(len(labels))])
            centers[empty] = points[np.resize(dearest, len(empty))]
        centers[: len(fixed)] = fixed
        return centers

    def _movable_points(self, priced: Floats, labels: Ints) -> list[Ints]:
        """First those with a link or near a border, if they are few, and then all."""
        everyone, count = np.arange(len(labels)), tuning.BORDER_PER_CLUSTER * len(priced)
        if len(labels) < 3 * (count + len(self.rules.apart)) or len(priced) == 1:
            return [everyone]
        two = np.partition(priced, 1, axis=0)
        regrets = (two[1] - priced[labels, everyone]) / np.maximum(np.abs(self.limits.amounts).max(axis=0), 1e-300)
        return [np.union1d(np.argpartition(regrets, count)[:count], self.rules.apart), everyone]

    def _exchange(self, labels: Ints, movable: Ints, priced: Floats, rounds: int) -> bool:
        """Repair and improve the labels in place, and return whether they keep the rules."""
        rules, (ends, rivals, links) = self.rules, self._link_lists
        costs, priced = self.costs.take(movable, axis=1), priced.take(movable, axis=1)
        typical = max(float(self.costs[labels, np.arange(len(labels))].mean()), 1e-9 * float(costs.max()), 1e-200)
        amounts, first_fine = rules.amounts.take(movable, axis=1), tuning.FIRST_FINE * typical
        state = Assignment(
            labels[movable],
            self._loads(labels),
            rules.least,
            rules.most,
            np.tile(first_fine / np.maximum(np.abs(rules.amounts).mean(axis=1), 1e-300), (len(costs), 1)),
            amounts,
            np.append(ends.searchsorted(movable), len(ends)),
            movable.searchsorted(rivals),
            links,
            np.full(len(rules.apart), first_fine),
            self.problem.k,
        )
        ceiling = max(float(np.ptp(priced, axis=0).max()), typical) / np.abs(amounts[amounts != 0]).min(initial=1.0)
        each = 6e-9 * (costs.size + 2 * len(ends))
        stride = min(tuning.REPAIR_STRIDE, 1 + int(SLICE / each))
        for _ in range(0, rounds, stride):
            self.work += stride * each + 3 * PYTHON_CALL
            if repair(state, priced, stride, ceiling):
                improve(state, costs, priced, 1e-12 * typical)
                break
            self.check()
        labels[movable] = state.labels
        return self.obeys(labels)
