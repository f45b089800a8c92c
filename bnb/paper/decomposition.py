"""LB2 and LB3: every group of points has centres of its own, and in LB2 multipliers pull those together.

The paper has a multiplier for each link μ_g = μ_g+1 of a chain. Group g then pays the difference of its two links',
and those differences are exactly the λ_g that sum to zero. Steps are taken in these, where news need not travel
along the chain.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from certiclust.bnb.bounds.balanced_groups import balanced_order
from certiclust.bnb.contract import Evidence, Step, Task, Workers
from certiclust.bnb.geometry.distances import evaluate
from certiclust.bnb.paper import tuning
from certiclust.bnb.paper.branching import bisect
from certiclust.bnb.paper.subproblems import GroupSolver, Subproblems, solve_groups
from certiclust.bnb.paper.upper_bounds import descend_in_boxes
from certiclust.core.arrays import Floats, Ints
from certiclust.core.clustering import cluster_means, nearest_center
from certiclust.core.errors import InputError
from certiclust.core.problem import Problem, Rule

GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


@dataclass(frozen=True, eq=False)
class Subgradient:
    """The state of the subgradient method at one node: the best round so far, and what decides the next."""

    subproblems: Subproblems
    evidence: Evidence
    centers: Floats
    """Shape (groups, k, d): where each group put its centres."""
    weights: Floats
    """The weight of each group."""
    ceiling: float
    """A cost that the dual cannot exceed, or need not."""
    guesses: tuple[Floats, ...]
    """Multipliers to try before the first subgradient step."""
    rounds: int = 1
    factor: float = 1.0
    slow_steps: int = 0

    @property
    def consensus(self) -> Floats:
        """The weighted mean of the groups' centres. It is exact where they agree, so the subgradient is then zero."""
        mean: Floats = self.centers[0] + np.average(self.centers - self.centers[0], axis=0, weights=self.weights)
        return mean

    @property
    def stalled(self) -> bool:
        agreed = bool((self.centers == self.centers[0]).all())
        return agreed or self.evidence.value >= self.ceiling or self.slow_steps >= tuning.PATIENCE

    def next_subproblems(self) -> Subproblems:
        """The next guess, or else Polyak's step along the groups' disagreement."""
        if self.guesses:
            return self.subproblems._replace(multipliers=self.guesses[0])
        apart = self.centers - self.consensus
        direction = self.weights[:, None, None] * apart
        direction -= direction.mean(axis=0)
        slope = float(np.vdot(direction, apart))
        length = self.factor * (self.ceiling - self.evidence.value) / slope if slope > 0 else 0.0
        return self.subproblems._replace(multipliers=self.subproblems.multipliers + length * direction)

    def after(self, subproblems: Subproblems, evidence: Evidence, centers: Floats) -> "Subgradient":
        """The state once `next_subproblems` has been solved."""
        gain = evidence.value - self.evidence.value
        best = replace(self, subproblems=subproblems, evidence=evidence, centers=centers) if gain > 0 else self
        if self.guesses:
            return replace(best, rounds=self.rounds + 1, guesses=self.guesses[1:])
        is_slow = gain < tuning.LEAST_PROGRESS * (self.ceiling - self.evidence.value)
        factor = self.factor * (tuning.FACTOR_AFTER_SUCCESS if gain > 0 else tuning.FACTOR_AFTER_FAILURE)
        return replace(best, rounds=self.rounds + 1, factor=factor, slow_steps=self.slow_steps + 1 if is_slow else 0)


class WarmStart(NamedTuple):
    """What a node leaves to its children."""

    members: Ints
    anchor: Floats
    guesses: tuple[Floats, ...]
    """Its best multipliers, if they are worth keeping."""


@dataclass(frozen=True)
class DecompositionBound:
    """A step is one round of `solve_groups`, which says why it is valid. The first has λ = 0, and is all of LB3."""

    solver: GroupSolver
    group_size: int | None
    adaptive: bool
    """Whether each node forms groups of its own, from its best centres."""
    most_rounds: int
    balances: bool = True
    """Whether a node first tries `balancing_multipliers`, which the paper does not have."""

    valid_for = Rule.RESTRICTIONS

    def step(self, problem: Problem, task: Task, workers: Workers) -> Step:
        if isinstance(task.state, Subgradient):
            state, work = self._next_round(problem, task.state, workers)
        else:
            state, work = self._first_round(problem, task, workers)
        # Beyond the root, a state too large to wait in the queue is used up in one step.
        bulky = state.centers.size > len(problem.points) + tuning.SMALL_STATE
        while bulky and len(task.region.boxes) > 1 and state.evidence.value < task.target and not self._is_over(state):
            state, more = self._next_round(problem, state, workers)
            work += more
        evidence = state.evidence if task.keep_evidence else state.evidence._replace(arrays={})
        if evidence.value >= task.target:
            return Step(evidence, work)

        over = self._is_over(state)
        offers = [state.consensus, *state.centers[: tuning.CANDIDATE_GROUPS]]
        candidates = [_cheapest(problem, offers, workers)] if over or state.rounds == 1 else []
        if not over:
            return Step(evidence, work, state, candidates)

        members, boxes, anchor, multipliers, _ = state.subproblems
        disagreement = np.ptp(state.centers, axis=0) + tuning.WIDTH_SHARE * (boxes[:, 1] - boxes[:, 0])
        warm = WarmStart(members, anchor, (multipliers,) if multipliers.any() and not bulky else ())
        children = bisect(boxes, disagreement, warm)
        return Step(evidence, work, candidates=candidates, children=children, exhausted=children is None)

    def _is_over(self, state: Subgradient) -> bool:
        return state.stalled or state.rounds >= self.most_rounds

    def _first_round(self, problem: Problem, task: Task, workers: Workers) -> tuple[Subgradient, float]:
        boxes = task.region.center_boxes
        warm: WarmStart | None = task.state
        in_order = task.incumbent.centers[task.incumbent.centers[:, 0].argsort()]
        starts = [in_order] if warm is None else [warm.anchor, in_order]
        start = _cheapest(problem, (centers.clip(boxes[:, 0], boxes[:, 1]) for centers in starts), workers)
        best = descend_in_boxes(problem, start, boxes, workers)
        if warm is None or self.adaptive:
            warm = WarmStart(form_groups(problem, best.centers, self._size(problem), task.seed, workers), start, ())

        members, ceiling = warm.members, min(best.cost, task.incumbent.cost)
        first = Subproblems.first(members, boxes, best.centers)
        evidence, solved = solve_groups(problem, self.solver, first, workers)
        goes_on = self.most_rounds > 1 and evidence.value < task.target
        guesses = warm.guesses if goes_on else ()
        if goes_on and self.balances:
            guesses = balancing_multipliers(problem, members, best.centers), *guesses
        weights = problem.weights[members].sum(axis=1, where=members >= 0)
        state = Subgradient(first._replace(tails=solved.tails), evidence, solved.centers, weights, ceiling, guesses)
        return state, solved.work + tuning.round_seconds(len(problem.points))

    def _next_round(self, problem: Problem, state: Subgradient, workers: Workers) -> tuple[Subgradient, float]:
        subproblems = state.next_subproblems()
        evidence, solved = solve_groups(problem, self.solver, subproblems, workers)
        work = solved.work + tuning.round_seconds(len(problem.points))
        return state.after(subproblems, evidence, solved.centers), work

    def _size(self, problem: Problem) -> int:
        size = self.group_size or self.solver.group_size(problem.k)
        least = problem.points.size * problem.k // tuning.MOST_COORDINATES + 1
        if size < least:
            raise InputError(
                f"with groups of {size}, their copies of the centres would not fit in memory: "
                f'use group_size={least} or more, or bound="auto"'
            )
        return size


def _cheapest(problem: Problem, offers: Iterable[Floats], workers: Workers) -> Floats:
    def cost(centers: Floats) -> float:
        workers.check()
        return evaluate(problem, centers).cost

    return min(offers, key=cost)


def form_groups(problem: Problem, centers: Floats, most: int, seed: int, workers: Workers) -> Ints:
    """A row of at most `most` points for each group, drawn evenly from these centres' clusters and padded with −1.

    A row is in the order in which the search assigns it: outliers first, then a stride by the golden ratio, which
    makes every stretch a fair sample of the group. Cluster by cluster, the search would take exponential time.
    """
    n = len(problem.points)
    count = math.ceil(n / most)
    size = math.ceil(n / count)
    labels = nearest_center(problem.points, centers)
    order = balanced_order(problem, labels, count, seed, workers.check)
    members = np.append(order, np.full(count * size - n, -1)).reshape(size, count).T
    costs = problem.weights * np.square(problem.points - centers[labels]).sum(axis=1)
    workers.check()
    is_outlier = costs[members] > tuning.OUTLIER_COST * costs.mean()
    rank = np.where(is_outlier, -costs[members], np.arange(size) * GOLDEN_RATIO % 1)
    rank[members < 0] = np.inf
    return np.ascontiguousarray(np.take_along_axis(members, rank.argsort(axis=1), axis=1))


def balancing_multipliers(problem: Problem, members: Ints, centers: Floats) -> Floats:
    """λ_gc = 2 Σ w_s (x_s − mean of cluster c), over the points of group g in that cluster.

    They sum to zero over the groups, and move every group's mean of a cluster onto the mean of the whole cluster. So
    the bound is exact unless some group gains by assigning its points otherwise.
    """
    labels = nearest_center(problem.points, centers)
    means = cluster_means(problem.points, problem.weights, labels, centers)
    groups, places = np.nonzero(members >= 0)
    points = members[groups, places]
    pulls = problem.weights[points, None] * (problem.points[points] - means[labels[points]])
    multipliers = np.zeros((len(members), *centers.shape))
    np.add.at(multipliers, (groups, labels[points]), 2 * pulls)
    return multipliers
