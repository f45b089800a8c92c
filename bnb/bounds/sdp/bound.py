"""The semidefinite bound as the driver sees it."""

import numpy as np

from certiclust.bnb.bounds.sdp import tuning
from certiclust.bnb.bounds.sdp.ladder import step_on_groups
from certiclust.bnb.bounds.sdp.relaxation import Relaxation
from certiclust.bnb.contract import Crew, Step, Task
from certiclust.core.problem import Problem


class SemidefiniteBound:
    """Bounds all clusterings, whatever the region, and never branches.

    certificate.py says why it is valid, and groups.py why its sum over groups is, which serves for large n.
    """

    def step(self, problem: Problem, task: Task, crew: Crew) -> Step:
        if len(problem.points) > tuning.LARGEST_MATRIX:
            return step_on_groups(problem, task, crew)
        if task.state is None:
            relaxation = Relaxation(problem.points, problem.weights, task.incumbent.centers, task.seed, crew.check)
        else:
            relaxation = task.state.copy()
        while not relaxation.advance(task.target, crew.check):
            pass
        rng, candidates = np.random.default_rng(task.seed), []
        for _ in range(tuning.ROUNDINGS * relaxation.just_proved):
            crew.check()
            candidates.append(relaxation.rounded(rng))
        work = relaxation.work - (task.state.work if task.state else 0.0)
        stalled = relaxation.has_stalled(task.target, tuning.STALL_GAIN, tuning.STALL_ROUNDS)
        return Step(relaxation.value, work, relaxation, candidates, exhausted=stalled)
