"""LB2 and LB3: every group of points has centres of its own, and in LB2 multipliers pull those together."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from certiclust.bnb.bounds.paper import tuning
from certiclust.bnb.bounds.paper.ascent import Ascent
from certiclust.bnb.bounds.paper.batches import Batch, GroupSolver, Solved, solve_groups
from certiclust.bnb.bounds.paper.branching import bisect
from certiclust.bnb.bounds.paper.groups import balancing_multipliers, form_groups, group_weights
from certiclust.bnb.bounds.paper.rounding import rounded_down
from certiclust.bnb.contract import Crew, Step, Task
from certiclust.bnb.heuristics.local import evaluate
from certiclust.bnb.heuristics.paper import descend_in_boxes
from certiclust.core.arrays import Floats, Ints
from certiclust.core.errors import InputError
from certiclust.core.problem import Problem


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

    def step(self, problem: Problem, task: Task, crew: Crew) -> Step:
        if isinstance(task.state, Ascent):
            ascent, work = self._next_round(problem, task.state, crew)
        else:
            ascent, work = self._first_round(problem, task, crew)
        # Beyond the root, a state too large to wait in the queue is used up in one step.
        bulky = ascent.centers.size > len(problem.points) + tuning.SMALL_STATE
        while bulky and len(task.region.boxes) > 1 and ascent.value < task.target and not self._is_over(ascent):
            ascent, more = self._next_round(problem, ascent, crew)
            work += more
        if ascent.value >= task.target:
            return Step(ascent.value, work)

        over = self._is_over(ascent)
        offers = [ascent.consensus, *ascent.centers[: tuning.CANDIDATE_GROUPS]]
        candidates = [_cheapest(problem, offers, crew)] if over or ascent.rounds == 1 else []
        if not over:
            return Step(ascent.value, work, ascent, candidates)

        members, boxes, anchor, multipliers, _ = ascent.batch
        disagreement = np.ptp(ascent.centers, axis=0) + tuning.WIDTH_SHARE * (boxes[:, 1] - boxes[:, 0])
        legacy = Legacy(members, anchor, (multipliers,) if multipliers.any() and not bulky else ())
        children = bisect(boxes, disagreement, legacy)
        return Step(ascent.value, work, candidates=candidates, children=children, exhausted=children is None)

    def _is_over(self, ascent: Ascent) -> bool:
        return ascent.stalled or ascent.rounds >= self.most_rounds

    def _first_round(self, problem: Problem, task: Task, crew: Crew) -> tuple[Ascent, float]:
        boxes = task.region.center_boxes
        legacy: Legacy | None = task.state
        in_order = task.incumbent.centers[task.incumbent.centers[:, 0].argsort()]
        starts = [in_order] if legacy is None else [legacy.anchor, in_order]
        start = _cheapest(problem, (centers.clip(boxes[:, 0], boxes[:, 1]) for centers in starts), crew)
        best = descend_in_boxes(problem, start, boxes, crew)
        if legacy is None or self.adaptive:
            legacy = Legacy(form_groups(problem, best.centers, self._size(problem), task.seed, crew), start, ())

        members = legacy.members
        batch = Batch(members, boxes, best.centers, np.zeros((len(members), *start.shape)), None)
        value, solved = self._solve(problem, batch, crew)
        climbs = self.most_rounds > 1 and value < task.target
        guesses = (balancing_multipliers(problem, members, best.centers), *legacy.guesses) if climbs else ()
        batch, ceiling = batch._replace(tails=solved.tails), min(best.cost, task.incumbent.cost)
        return Ascent(batch, value, solved.centers, group_weights(problem, members), ceiling, guesses), solved.work

    def _next_round(self, problem: Problem, ascent: Ascent, crew: Crew) -> tuple[Ascent, float]:
        batch = ascent.next_batch()
        value, solved = self._solve(problem, batch, crew)
        return ascent.after(batch, value, solved.centers), solved.work

    def _solve(self, problem: Problem, batch: Batch, crew: Crew) -> tuple[float, Solved]:
        solved = solve_groups(self.solver, batch, crew)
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


def _cheapest(problem: Problem, offers: Iterable[Floats], crew: Crew) -> Floats:
    def cost(centers: Floats) -> float:
        crew.check()
        return evaluate(problem, centers).cost

    return min(offers, key=cost)
