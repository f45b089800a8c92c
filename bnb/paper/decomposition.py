"""LB2 and LB3: every group of points has centres of its own, and in LB2 multipliers pull those together."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from certiclust.bnb.contract import Evidence, Step, Task, Workers
from certiclust.bnb.geometry.distances import evaluate
from certiclust.bnb.paper import tuning
from certiclust.bnb.paper.ascent import Ascent
from certiclust.bnb.paper.batches import Batch, GroupSolver, Solved, solve_groups
from certiclust.bnb.paper.branching import bisect
from certiclust.bnb.paper.groups import balancing_multipliers, form_groups, group_weights
from certiclust.bnb.paper.rounding import rounded_down
from certiclust.bnb.paper.upper_bounds import descend_in_boxes
from certiclust.core.arrays import Floats, Ints
from certiclust.core.errors import InputError
from certiclust.core.problem import Problem
from certiclust.core.rules import Rule


class Legacy(NamedTuple):
    """What a node leaves to its children."""

    members: Ints
    anchor: Floats
    guesses: tuple[Floats, ...]
    """Its best multipliers, if they are worth keeping."""


@dataclass(frozen=True)
class DecompositionBound:
    """β(M, λ) = Σ_g min over μ_g in M of Q_g(μ_g) + λ_g·μ_g, for multipliers λ_g that sum to zero.

    Valid because all groups may choose the same centres, and then the multipliers cancel and the sum is the cost of
    those centres. A step is one round, which solves every group once. The first has λ = 0, and is all of LB3.
    """

    solver: GroupSolver
    group_size: int | None
    adaptive: bool
    """Whether each node deals groups of its own, from its best centres."""
    most_rounds: int

    valid_for = Rule.NONE

    def step(self, problem: Problem, task: Task, workers: Workers) -> Step:
        if isinstance(task.state, Ascent):
            ascent, work = self._next_round(problem, task.state, workers)
        else:
            ascent, work = self._first_round(problem, task, workers)
        # Beyond the root, a state too large to wait in the queue is used up in one step.
        bulky = ascent.centers.size > len(problem.points) + tuning.SMALL_STATE
        while bulky and len(task.region.boxes) > 1 and ascent.value < task.target and not self._is_over(ascent):
            ascent, more = self._next_round(problem, ascent, workers)
            work += more
        if ascent.value >= task.target:
            return Step(Evidence(ascent.value, "lb2"), work)

        over = self._is_over(ascent)
        offers = [ascent.consensus, *ascent.centers[: tuning.CANDIDATE_GROUPS]]
        candidates = [_cheapest(problem, offers, workers)] if over or ascent.rounds == 1 else []
        if not over:
            return Step(Evidence(ascent.value, "lb2"), work, ascent, candidates)

        members, boxes, anchor, multipliers, _ = ascent.batch
        disagreement = np.ptp(ascent.centers, axis=0) + tuning.WIDTH_SHARE * (boxes[:, 1] - boxes[:, 0])
        legacy = Legacy(members, anchor, (multipliers,) if multipliers.any() and not bulky else ())
        children = bisect(boxes, disagreement, legacy)
        return Step(
            Evidence(ascent.value, "lb2"), work, candidates=candidates, children=children, exhausted=children is None
        )

    def _is_over(self, ascent: Ascent) -> bool:
        return ascent.stalled or ascent.rounds >= self.most_rounds

    def _first_round(self, problem: Problem, task: Task, workers: Workers) -> tuple[Ascent, float]:
        boxes = task.region.center_boxes
        legacy: Legacy | None = task.state
        in_order = task.incumbent.centers[task.incumbent.centers[:, 0].argsort()]
        starts = [in_order] if legacy is None else [legacy.anchor, in_order]
        start = _cheapest(problem, (centers.clip(boxes[:, 0], boxes[:, 1]) for centers in starts), workers)
        best = descend_in_boxes(problem, start, boxes, workers)
        if legacy is None or self.adaptive:
            legacy = Legacy(form_groups(problem, best.centers, self._size(problem), task.seed, workers), start, ())

        members = legacy.members
        batch = Batch(members, boxes, best.centers, np.zeros((len(members), *start.shape)), None)
        value, solved = self._solve(problem, batch, workers)
        climbs = self.most_rounds > 1 and value < task.target
        guesses = (balancing_multipliers(problem, members, best.centers), *legacy.guesses) if climbs else ()
        batch, ceiling = batch._replace(tails=solved.tails), min(best.cost, task.incumbent.cost)
        return Ascent(batch, value, solved.centers, group_weights(problem, members), ceiling, guesses), solved.work

    def _next_round(self, problem: Problem, ascent: Ascent, workers: Workers) -> tuple[Ascent, float]:
        batch = ascent.next_batch()
        value, solved = self._solve(problem, batch, workers)
        return ascent.after(batch, value, solved.centers), solved.work

    def _solve(self, problem: Problem, batch: Batch, workers: Workers) -> tuple[float, Solved]:
        solved = solve_groups(self.solver, batch, workers)
        value = rounded_down(problem, solved.values, batch.members.shape[1], batch.boxes, batch.multipliers)
        overhead = tuning.STEP_SECONDS + tuning.POINT_SECONDS * len(problem.points)
        return value, solved._replace(work=solved.work + overhead)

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
