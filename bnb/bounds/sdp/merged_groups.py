"""The bound for large n: relaxations of many small groups first, then of groups twice the size, and so on.

A group starts from the sum of its two halves, so the bound rises with every group that is solved, and only a few
groups are in memory at a time.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from certiclust.bnb.bounds.sdp import tuning
from certiclust.bnb.bounds.sdp.groups import Grouping, group_counts, grouping_of, spectral_value
from certiclust.bnb.bounds.sdp.relaxation import Relaxation
from certiclust.bnb.contract import Evidence, Step, Task, Workers
from certiclust.core.arrays import EPSILON, Floats
from certiclust.core.clustering import cost_of, nearest_center
from certiclust.core.problem import Problem


class Job(NamedTuple):
    """A group in work."""

    group: int
    cost: float
    """What the incumbent's centres cost the group."""
    relaxation: Relaxation


@dataclass(eq=False)
class Ladder:
    grouping: Grouping
    fewest: int
    """The number of groups on the top rung."""
    values: Floats
    """A bound for each group of the present rung."""
    floors: Floats | None = None
    """The spectral bound of each group of the top rung. It stands in for small groups that have not had a turn."""
    is_first: bool = False
    """The first rung gives each group one round, so that all the data has a bound early."""
    started: int = 0
    jobs: tuple[Job, ...] = ()
    finished: tuple[tuple[float, float], ...] = ()
    """The bound and the cost of the first groups that ended on this rung."""

    @property
    def value(self) -> float:
        sums = self.values.reshape(-1, self.fewest).sum(axis=0)
        total = np.maximum(sums, 0.0 if self.floors is None else self.floors).sum()
        return float(total * (1 - (len(self.values) + 4) * EPSILON))  # For the sums, and the shared weights.

    @property
    def on_top(self) -> bool:
        return len(self.values) == self.fewest

    def copy(self) -> "Ladder":
        jobs = tuple(job._replace(relaxation=job.relaxation.copy()) for job in self.jobs)
        return replace(self, values=self.values.copy(), jobs=jobs)

    def climbed(self) -> "Ladder":
        return Ladder(self.grouping, self.fewest, self.values.reshape(2, -1).sum(axis=0), self.floors)

    def next_groups(self, room: int) -> list[int]:
        """Groups take their turn by the top group that they are part of, so that its floor is passed early."""
        turns = range(self.started, min(len(self.values), self.started + room))
        parts = len(self.values) // self.fewest
        self.started += len(turns)
        return [turn // parts + turn % parts * self.fewest for turn in turns]


def step_on_groups(problem: Problem, task: Task, workers: Workers) -> Step:
    n, d = problem.points.shape
    if task.state is None:
        most, fewest = group_counts(n, problem.k)
        if n // fewest <= problem.k + tuning.SHARED_POINTS:
            return Step(Evidence(0.0), 0.0, exhausted=True)
        grouping = grouping_of(problem, task.incumbent.centers, most, task.seed, workers)
        return Step(Evidence(0.0), 5e-8 * n * d, Ladder(grouping, fewest, np.zeros(most), is_first=most > fewest))

    ladder, work, candidates = task.state.copy(), 0.0, []
    while work < tuning.STEP_WORK:
        spent, ended = _advance_jobs(problem, ladder, task, workers)
        work += spent
        if ended and len(ladder.values) <= tuning.OPEN_GROUPS:  # Small groups round badly, and polishing is dear.
            candidates = [ended[0].relaxation.rounded(np.random.default_rng(task.seed))]
        promising = True
        if len(ladder.finished) < tuning.PILOT_GROUPS:
            ladder.finished += tuple((job.relaxation.value, job.cost) for job in ended)
            if len(ladder.finished) >= tuning.PILOT_GROUPS and ladder.started < len(ladder.values):
                proved, cost = np.sum(ladder.finished, axis=0)
                promising = proved * task.incumbent.cost > task.value * cost
                if promising and ladder.floors is None:
                    floor = partial(spectral_value, problem, ladder.grouping, ladder.fewest)
                    ladder.floors = np.array(workers.map_locally(floor, range(ladder.fewest)))
                    work += 2e-10 * n * d * min(d, tuning.LARGEST_MATRIX)
        if not promising or (not ladder.jobs and ladder.started == len(ladder.values)):
            if ladder.on_top:
                return Step(Evidence(ladder.value, "sdp groups"), work, candidates=candidates, exhausted=True)
            return Step(Evidence(ladder.value, "sdp groups"), work, ladder.climbed(), candidates)
    return Step(Evidence(ladder.value, "sdp groups"), work, ladder, candidates)


def _advance_jobs(problem: Problem, ladder: Ladder, task: Task, workers: Workers) -> tuple[float, list[Job]]:
    """Give each open group a slice of time, after opening as many as fit. Return the work and the jobs that ended."""
    count = len(ladder.values)
    size = len(problem.points) // count + len(ladder.grouping.shared)
    room = min(tuning.OPEN_GROUPS, tuning.OPEN_ENTRIES // size**2) - len(ladder.jobs)
    before = sum(job.relaxation.work for job in ladder.jobs)
    opening = partial(_open, problem, ladder.grouping, count, task, workers)
    jobs = [*ladder.jobs, *workers.map_locally(opening, ladder.next_groups(room))]

    least_gain = tuning.STALL_GAIN if ladder.on_top else tuning.PASSING_GAIN
    advance = partial(_advance, task.target / task.incumbent.cost, None if ladder.is_first else least_gain)
    if size <= tuning.LARGEST_SENT_GROUP:
        outcomes = workers.map(partial(advance, _carry_on), jobs)
    else:
        outcomes = workers.map_locally(partial(advance, workers.check, problem), jobs)
    for job, _ in outcomes:
        ladder.values[job.group] = max(ladder.values[job.group], job.relaxation.value)
    ladder.jobs = tuple(job for job, ended in outcomes if not ended)
    return sum(job.relaxation.work for job, _ in outcomes) - before, [job for job, ended in outcomes if ended]


def _open(problem: Problem, grouping: Grouping, count: int, task: Task, workers: Workers, group: int) -> Job:
    points, weights = grouping.group(problem, group, count)
    centers = task.incumbent.centers
    cost = cost_of(points, weights, nearest_center(points, centers), centers)
    return Job(group, cost, Relaxation(points, weights, centers, task.seed + group, workers.check))


def _advance(aim: float, least_gain: float | None, check: Callable[[], None], _: Problem, job: Job) -> tuple[Job, bool]:
    """One slice of work on a group whose bound should reach `aim` times its cost, and whether it has ended."""
    relaxation, goal = job.relaxation, aim * job.cost
    if not relaxation.advance(goal, check):
        return job, False
    if least_gain is None or relaxation.value >= goal:
        return job, True
    return job, relaxation.has_stalled(goal, least_gain, tuning.LEAST_GROUP_ROUNDS)


def _carry_on() -> None:
    """The check for a slice that may run in another process, out of the clock's reach."""
