"""One slice of work on one group. A group's matrices are made where it first runs, and dropped where it ends."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from certiclust.bnb.bounds.sdp import tuning
from certiclust.bnb.bounds.sdp.relaxation import Relaxation
from certiclust.bnb.contract import Evidence, Task
from certiclust.core.arrays import Floats
from certiclust.core.clustering import cost_of, nearest_center
from certiclust.core.problem import Problem


class Aim(NamedTuple):
    """What is asked of all the groups in a step."""

    task: Task
    """That of the step, without the state and the labels, which are large."""
    least_gain: float | None
    """Below this a group has stalled. With None it gets only one round."""
    is_rounded: bool


class NewGroup(NamedTuple):
    group: int
    part: Problem


class OpenGroup(NamedTuple):
    group: int
    cost: float
    """What the incumbent's centres cost the group."""
    relaxation: Relaxation


class GroupReport(NamedTuple):
    group: int
    cost: float
    evidence: Evidence
    work: float
    """In all its slices."""
    forecast: float | None
    """The further work that it should take to reach its goal."""
    rest: OpenGroup | None
    """None once the group has ended."""
    centers: Floats | None
    """Rounded from a group that has ended, on request."""


def work_on_group(aim: Aim, check: Callable[[], None], _: Problem, given: NewGroup | OpenGroup) -> GroupReport:
    opened = given if isinstance(given, OpenGroup) else _open(given, aim.task, check)
    group, cost, relaxation = opened
    goal = aim.task.target / aim.task.incumbent.cost * cost
    if aim.least_gain is None:
        relaxation.iterate_round(check)
        relaxation.certify(goal, check)
        forecast, has_ended = None, True
    else:
        trend = relaxation.advance(cost, goal, check)
        forecast = relaxation.forecast(trend)
        has_ended = relaxation.value >= goal or trend.has_stalled(aim.least_gain, tuning.LEAST_GROUP_ROUNDS)
    centers = relaxation.rounded(np.random.default_rng(aim.task.seed)) if has_ended and aim.is_rounded else None
    rest = None if has_ended else opened
    return GroupReport(group, cost, relaxation.evidence, relaxation.work, forecast, rest, centers)


def _open(new: NewGroup, task: Task, check: Callable[[], None]) -> OpenGroup:
    (group, part), centers = new, task.incumbent.centers
    labels = nearest_center(part.points, centers)
    cost = cost_of(part.points, part.weights, labels, centers)
    return OpenGroup(group, cost, Relaxation(part, replace(task, seed=task.seed + group), check, labels))
