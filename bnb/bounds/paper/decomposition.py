"""LB2 and LB3: every group of points has centres of its own, and in LB2 multipliers pull those together."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from certiclust.bnb.bounds.paper.ascent import Ascent
from certiclust.bnb.bounds.paper.batches import Batch, GroupSolver, Solved, solve_groups
from certiclust.bnb.bounds.paper.branching import bisect
from certiclust.bnb.bounds.paper.groups import balancing_multipliers, form_groups, group_weights
from certiclust.bnb.bounds.paper.rounding import rounded_down
from certiclust.bnb.bounds.paper.tuning import CANDIDATE_GROUPS, POINT_SECONDS, STEP_SECONDS, WIDTH_SHARE
from certiclust.bnb.contract import Crew, Step, Task
from certiclust.bnb.heuristics.paper import descend, evaluate
from certiclust.core.arrays import Floats, Ints
from certiclust.core.problem import Problem


class Legacy(NamedTuple):
    """What a node leaves to its children."""

    members: Ints
    anchor: Floats
    multipliers: Floats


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
            batch = task.state.next_batch()
            value, solved = self._round(problem, batch, crew)
            ascent = task.state.after(batch, value, solved.centers)
        else:
            ascent, solved = self._first_round(problem, task, crew)
        work = solved.work + STEP_SECONDS + POINT_SECONDS * len(problem.points)
        if ascent.value >= task.target:
            return Step(ascent.value, work)

        last = ascent.stalled or ascent.rounds >= self.most_rounds
        offers = [ascent.consensus, *ascent.centers[:CANDIDATE_GROUPS]]
        candidates = [_cheapest(problem, offers, crew)] if last or ascent.rounds == 1 else []
        if not last:
            return Step(ascent.value, work, ascent, candidates)

        members, boxes, anchor, multipliers, _ = ascent.batch
        disagreement = np.ptp(ascent.centers, axis=0) + WIDTH_SHARE * (boxes[:, 1] - boxes[:, 0])
        children = bisect(boxes, disagreement, Legacy(members, anchor, multipliers))
        return Step(ascent.value, work, candidates=candidates, children=children, exhausted=children is None)

    def _first_round(self, problem: Problem, task: Task, crew: Crew) -> tuple[Ascent, Solved]:
        boxes = task.region.center_boxes
        legacy: Legacy | None = task.state
        in_order = task.incumbent.centers[task.incumbent.centers[:, 0].argsort()]
        starts = [in_order] if legacy is None else [legacy.anchor, in_order]
        start = _cheapest(problem, (centers.clip(boxes[:, 0], boxes[:, 1]) for centers in starts), crew)
        best = descend(problem, start, boxes, crew)

        if legacy is None or self.adaptive:
            size = self.group_size or self.solver.group_size(problem.k)
            members, inherited = form_groups(problem, best.centers, size, task.seed, crew), []
        else:
            members, inherited = legacy.members, [legacy.multipliers] if legacy.multipliers.any() else []
        batch = Batch(members, boxes, best.centers, np.zeros((len(members), *start.shape)), None)
        value, solved = self._round(problem, batch, crew)

        climbs = self.most_rounds > 1 and value < task.target
        guesses = (balancing_multipliers(problem, members, best.centers), *inherited) if climbs else ()
        ceiling = min(best.cost, task.incumbent.cost)
        weights = group_weights(problem, members)
        return Ascent(batch._replace(tails=solved.tails), value, solved.centers, weights, ceiling, guesses), solved

    def _round(self, problem: Problem, batch: Batch, crew: Crew) -> tuple[float, Solved]:
        solved = solve_groups(self.solver, batch, crew)
        return rounded_down(problem, solved.values, batch.members.shape[1], batch.boxes, batch.multipliers), solved


def _cheapest(problem: Problem, offers: Iterable[Floats], crew: Crew) -> Floats:
    def cost(centers: Floats) -> float:
        crew.check()
        return evaluate(problem, centers).cost

    return min(offers, key=cost)
