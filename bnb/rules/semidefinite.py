"""The semidefinite bound under restrictions."""

import math
from dataclasses import replace

import numpy as np

from certiclust.bnb.bounds.sdp import SemidefiniteBound
from certiclust.bnb.bounds.sdp import tuning as plain
from certiclust.bnb.bounds.sdp.relaxation import Relaxation
from certiclust.bnb.contract import Evidence, Region, Step, Task, Workers
from certiclust.bnb.geometry.distances import evaluate
from certiclust.bnb.rules.prepare import free_problem, rules_of
from certiclust.core.arrays import EPSILON
from certiclust.core.problem import Problem, Rule


class RuledSemidefiniteBound:
    """The plain relaxation of the merged points, in which a pair that cannot link has an infinite cost.

    Valid because such a pair's entry in the matrix of a clustering is 0, so that any price may take the place of its
    cost. The other restrictions only raise the optimum, and the points' inner sums of squares are a constant.
    """

    valid_for = Rule.RESTRICTIONS

    def step(self, problem: Problem, task: Task, workers: Workers) -> Step:
        free, inner = free_problem(problem), math.fsum(rules_of(problem).inner)
        if not 1 < free.k < len(free.points) or (incumbent := evaluate(free, task.incumbent.centers)).cost == 0:
            return Step(Evidence(0.0), 0.0, exhausted=True)
        incumbent = incumbent._replace(cost=max(task.incumbent.cost - inner, incumbent.cost))
        own = replace(task, region=Region.root(free), incumbent=incumbent)
        own = replace(own, value=max(task.value - inner, 0.0), target=task.target * (1 + 8 * EPSILON) - inner)
        if task.state is None and len(free.points) <= plain.LARGEST_MATRIX:
            own = replace(own, state=_linked_relaxation(problem, own, workers))
        step = SemidefiniteBound().step(free, own, workers)
        value, kind = (step.value + inner) * (1 - 4 * EPSILON), f"linked {step.evidence.kind}"
        return replace(step, evidence=Evidence(value, kind, step.evidence.arrays), estimate=step.estimate + inner)


def _linked_relaxation(problem: Problem, task: Task, workers: Workers) -> Relaxation:
    relaxation, weighted, apart = (
        Relaxation(free_problem(problem), task, workers.check),
        problem.weights > 0,
        rules_of(problem).apart,
    )
    columns, rows = (np.cumsum(weighted) - 1)[apart[weighted[apart].all(axis=1)]].T
    relaxation.costs.matrix[rows, columns] = relaxation.iterate.ceilings[rows, columns] = np.inf
    return relaxation
