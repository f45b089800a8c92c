"""The semidefinite relaxation of Peng and Wei, with weights and cuts. docs/wide.md derives it."""

import numpy as np

from certiclust.bnb.bounds.sdp import tuning
from certiclust.bnb.bounds.sdp.merged_groups import step_on_groups
from certiclust.bnb.bounds.sdp.relaxation import Relaxation
from certiclust.bnb.contract import Evidence, Step, Task, Workers
from certiclust.core.problem import Problem, Rule


class SemidefiniteBound:
    """Bounds all clusterings, whatever the region, and never branches.

    certificate.py says why it is valid, and groups.py why its sum over groups is, which serves for large n.
    """

    valid_for = Rule.RESTRICTIONS

    def step(self, problem: Problem, task: Task, workers: Workers) -> Step:
        if problem.k > tuning.MOST_CLUSTERS:
            return Step(Evidence(0.0), 0.0, exhausted=True)
        if len(problem.points) > tuning.LARGEST_MATRIX:
            return step_on_groups(problem, task, workers)
        relaxation = Relaxation(problem, task, workers.check) if task.state is None else task.state.copy()
        trend = relaxation.advance(task.incumbent.cost, task.target, workers.check)
        rng, candidates = np.random.default_rng(task.seed), []
        for _ in range(tuning.ROUNDINGS * relaxation.just_proved):
            workers.check()
            candidates.append(relaxation.rounded(rng))
        work = relaxation.work - (task.state.work if task.state else 0.0)
        stalled, forecast = trend.has_stalled(tuning.STALL_GAIN, tuning.STALL_ROUNDS), relaxation.forecast(trend)
        return Step(relaxation.evidence, work, relaxation, candidates, exhausted=stalled, forecast=forecast)
