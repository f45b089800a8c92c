"""The bound for large n: relaxations of many small groups first, then of groups twice the size, and so on.

A group starts from the sum of its two halves, so the bound rises with every group that is solved, and only a few
groups are in memory at a time.
"""

from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from certiclust.bnb.bounds.balanced_groups import balanced_order
from certiclust.bnb.bounds.sdp import tuning
from certiclust.bnb.bounds.sdp.group_slices import Aim, GroupReport, NewGroup, OpenGroup, work_on_group
from certiclust.bnb.bounds.sdp.groups import VACANT, GroupBound, Grouping
from certiclust.bnb.bounds.sdp.matching import Pairing, matched, pairings_for
from certiclust.bnb.bounds.spectral import spectral_bound
from certiclust.bnb.contract import Evidence, Step, Task, Workers
from certiclust.bnb.geometry.distances import two_nearest
from certiclust.core.problem import Problem


@dataclass(eq=False)
class GroupLevel:
    """The progress on the groups of one size."""

    grouping: Grouping
    fewest: int
    """The number of groups on the last level."""
    bounds: list[list[GroupBound]]
    """For each group, its own bound or those of its parts."""
    spectral: tuple[GroupBound, ...] = ()
    """The spectral bound of each group of the last level. It stands in for small groups that have not had a turn."""
    is_first: bool = False
    """The first level gives each group one round, so that all the data has a bound early."""
    pairings: tuple[Pairing, ...] = ()
    """The groups still to be matched. That comes before any bound, since it changes them."""
    started: int = 0
    open_groups: tuple[OpenGroup, ...] = ()
    finished: tuple[tuple[float, float], ...] = ()
    """The bound and the cost of the first groups that ended on this level."""
    work: float = 0.0
    needed: float | None = None
    """The work that closing the gap should take, counted like `work` from the start of this level."""

    @property
    def is_last(self) -> bool:
        return len(self.bounds) == self.fewest

    def evidence(self, keep_arrays: bool) -> Evidence:
        best = self._merged_into(self.fewest)
        for bound in self.spectral:
            best[bound.group] = max(best[bound.group], [bound], key=_sum)
        return self.grouping.total([*chain(*best)], keep_arrays)

    def copy(self) -> "GroupLevel":
        open_groups = tuple(group._replace(relaxation=group.relaxation.copy()) for group in self.open_groups)
        return replace(self, bounds=self.bounds.copy(), open_groups=open_groups)

    def next_level(self) -> "GroupLevel":
        return GroupLevel(self.grouping, self.fewest, self._merged_into(len(self.bounds) // 2), self.spectral)

    def next_groups(self, room: int) -> list[int]:
        """The parts of one group of the last level come in a row, so that its spectral bound is passed early."""
        turns = range(self.started, min(len(self.bounds), self.started + room))
        parts = len(self.bounds) // self.fewest
        self.started += len(turns)
        return [turn // parts + turn % parts * self.fewest for turn in turns]

    def _merged_into(self, count: int) -> list[list[GroupBound]]:
        return [[*chain(*self.bounds[group::count])] for group in range(count)]


def step_on_groups(problem: Problem, task: Task, workers: Workers) -> Step:
    if task.state is None:
        return _first_step(problem, task, workers)
    level, (n, d) = task.state.copy(), problem.points.shape
    if level.pairings:
        pairing, level.pairings = level.pairings[0], level.pairings[1:]
        level.grouping = matched(problem, task.incumbent.centers, level.grouping, pairing, workers)
        return Step(Evidence(0.0), pairing.work(problem), level)

    work, candidates, is_over = 0.0, [], False
    while work < tuning.STEP_WORK and not is_over:
        spent, ended = _advance_all(problem, level, task, workers)
        work += spent
        if ended and ended[0].centers is not None:
            candidates = [ended[0].centers]
        is_over = not level.open_groups and level.started == len(level.bounds)
        if len(level.finished) < tuning.PILOT_GROUPS:
            level.finished += tuple((report.evidence.value, report.cost) for report in ended)
            if len(level.finished) >= tuning.PILOT_GROUPS and level.started < len(level.bounds):
                proved, cost = np.sum(level.finished, axis=0)
                is_over = not proved * task.incumbent.cost > task.value * cost
                if not is_over and not level.spectral:
                    level.spectral = tuple(workers.map_locally(partial(_spectral, problem, level), range(level.fewest)))
                    work += tuning.SPECTRAL_WORK * n * d * min(d, tuning.LARGEST_MATRIX)
    state = level if not is_over else None if level.is_last else level.next_level()
    forecast = None if is_over or level.needed is None else max(level.needed - level.work, work)
    return Step(level.evidence(task.keep_evidence), work, state, candidates, exhausted=state is None, forecast=forecast)


def _first_step(problem: Problem, task: Task, workers: Workers) -> Step:
    n, d = problem.points.shape
    counts = [-(-n // (tuning.LARGEST_MATRIX - tuning.SHARED_POINTS))]
    if n // counts[0] <= problem.k + tuning.SHARED_POINTS:
        return Step(Evidence(0.0), 0.0, exhausted=True)
    while n // (2 * counts[-1]) >= max(1, tuning.SMALLEST_GROUP, tuning.GROUP_POINTS_PER_CLUSTER * problem.k):
        counts.append(2 * counts[-1])
    level = GroupLevel(grouping_of(problem, task, counts[-1], workers), counts[0], [[]] * counts[-1])
    level.is_first, level.pairings = len(counts) > 1, pairings_for(problem, counts)
    return Step(Evidence(0.0), tuning.GROUPING_WORK * n * d, level)


def grouping_of(problem: Problem, task: Task, count: int, workers: Workers) -> Grouping:
    """Groups that each resemble the whole, and share the points that no one group could stand in for.

    Those are outliers, heavy points and the members of tiny clusters. A group with such a point would bend its
    centres to it, and a group without would have a centre to spare.
    """
    n, weights = len(problem.points), problem.weights
    nearest, distances, _ = (values.ravel()[:n] for values in two_nearest(problem, task.incumbent.centers))
    labels = nearest.astype(np.int64)
    influence = weights * (distances + weights @ distances / problem.k / np.bincount(labels, weights)[labels])
    shared = np.argsort(-influence, kind="stable")[: tuning.SHARED_POINTS]
    shared = shared[influence[shared] > tuning.SHARED_INFLUENCE * influence.mean()]
    unshared = weights.copy()
    unshared[shared] = 0
    order = balanced_order(Problem(problem.points, unshared, problem.k), labels, count, task.seed, workers.check)
    return Grouping(np.where(unshared[order] > 0, order, VACANT), shared)


def _advance_all(problem: Problem, level: GroupLevel, task: Task, workers: Workers) -> tuple[float, list[GroupReport]]:
    """Give each open group a slice of time, after opening as many as fit. Return the work and those that ended."""
    count = len(level.bounds)
    size = len(problem.points) // count + len(level.grouping.shared)
    wanted = max(tuning.OPEN_GROUPS, int(tuning.OPEN_SHARE * level.started))
    room = max(1, min(wanted, tuning.OPEN_ENTRIES // size**2)) - len(level.open_groups)
    before = sum(group.relaxation.work for group in level.open_groups)
    groups: list[OpenGroup | NewGroup] = [*level.open_groups]
    groups += [NewGroup(group, level.grouping.subproblem(problem, count, group)) for group in level.next_groups(room)]

    least_gain = None if level.is_first else tuning.STALL_GAIN if level.is_last else tuning.PASSING_GAIN
    is_rounded = count <= tuning.OPEN_GROUPS  # Small groups round badly, and polishing is dear.
    bare = replace(task, state=None, incumbent=task.incumbent._replace(labels=np.zeros(0, np.int64)))
    advance = partial(work_on_group, Aim(bare, least_gain, is_rounded))
    if level.is_first and size <= tuning.LARGEST_SENT_GROUP:
        reports = workers.map(problem, partial(advance, _carry_on), groups)
    else:
        reports = workers.map_locally(partial(advance, workers.check, problem), groups)
    for report in reports:
        own = GroupBound(report.group, count, report.evidence)
        level.bounds[report.group] = max(level.bounds[report.group], [own], key=_sum)
    level.open_groups = tuple(report.rest for report in reports if report.rest)
    work = sum(report.work for report in reports) - before
    level.work += work
    level.needed = _needed_work(level, reports, task) or level.needed
    return work, [report for report in reports if not report.rest]


def _needed_work(level: GroupLevel, groups: list[GroupReport], task: Task) -> float | None:
    """What closing the gap should take if all groups are like these: on this level, or on the first that is enough.

    None until these have passed the sums of their halves, since until then the bound is flat but about to rise.
    """
    forecasts = [group.forecast for group in groups if group.forecast is not None]
    if len(forecasts) < len(groups) or any(group.evidence.value < _sum(level.bounds[group.group]) for group in groups):
        return None
    spent, proved, cost = np.sum([(group.work, group.evidence.value, group.cost) for group in groups], 0)
    needed, scale = spent + sum(forecasts), len(level.bounds) / len(groups)
    for later in range(1, (len(level.bounds) // level.fewest).bit_length()):
        if (cost - proved) / tuning.LEVEL_GAIN**later <= cost * (1 - task.target / task.incumbent.cost):
            needed = min(needed, spent * tuning.LEVEL_WORK**later)
    return float(scale * needed)


def _spectral(problem: Problem, level: GroupLevel, group: int) -> GroupBound:
    part = level.grouping.subproblem(problem, level.fewest, group)
    return GroupBound(group, level.fewest, Evidence(spectral_bound(part.points, part.weights, part.k), "spectral"))


def _sum(bounds: list[GroupBound]) -> float:
    return sum(bound.evidence.value for bound in bounds)


def _carry_on() -> None:
    """The check for a slice that may run in another process, out of the clock's reach."""
