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
from certiclust.bnb.rules.proof.limits import weight_ranges
from certiclust.core.arrays import EPSILON, Ints
from certiclust.core.problem import Problem, Rule


class RuledSemidefiniteBound:
    """The plain relaxation of the merged points, with what cannot-links and sizes say about the matrix Z.

    Valid because the entry of a pair that cannot link is 0, so that any price may take the place of its cost. Z_ii is
    a point's share of its cluster's weight, which the sizes limit. If a cluster may be without weight, others are
    parted until k have some, which keeps the upper limit, and the lower one is then 0. The other restrictions only
    raise the optimum, and the points' inner sums of squares are a constant.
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
            own = replace(own, state=_ruled_relaxation(problem, own, task.incumbent.labels, workers))
        step = SemidefiniteBound().step(free, own, workers)
        value, kind = (step.value + inner) * (1 - 4 * EPSILON), f"linked {step.evidence.kind}"
        return replace(step, evidence=Evidence(value, kind, step.evidence.arrays), estimate=step.estimate + inner)


def _ruled_relaxation(problem: Problem, task: Task, labels: Ints, workers: Workers) -> Relaxation:
    weighted, rules = problem.weights > 0, rules_of(problem)
    relaxation = Relaxation(free_problem(problem), task, workers.check, labels[weighted])
    columns, rows = (np.cumsum(weighted) - 1)[rules.apart[weighted[rules.apart].all(axis=1)]].T
    relaxation.costs.matrix[rows, columns] = relaxation.iterate.ceilings[rows, columns] = np.inf
    if Rule.SIZES in problem.rules and np.array_equal(weights := problem.weights[weighted], relaxation.costs.weights):
        ranges = weight_ranges(problem, rules.least, rules.most)
        relaxation.confine_diagonal(weights / np.maximum([[ranges[:, 1].max()], [ranges[:, 0].min()]], weights))
    return relaxation
