"""A user's own bound and branching rule, in the place of the paper's."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, NamedTuple, Protocol

from certiclust.bnb.contract import Bound, Evidence, Step, Task, Workers
from certiclust.bnb.geometry.distances import evaluate
from certiclust.bnb.paper import tuning
from certiclust.bnb.paper.branching import bisect, children_at
from certiclust.core.arrays import Floats
from certiclust.core.errors import InputError
from certiclust.core.problem import Problem, Rule


class Node(NamedTuple):
    """What a plug-in is told. All of it is in the search's own coordinates and units, and read-only."""

    points: Floats
    """Shape (n, d): the distinct rows."""
    weights: Floats
    boxes: Floats
    """Shape (k, 2, d): the lower and the upper corner of each centre's box."""
    target: float
    """A bound of this value closes the node, so more need not be proved."""
    centers: Floats
    """Shape (k, d): the best centres so far, which may lie outside the boxes."""


class LowerBound(Protocol):
    """What `bound=` takes."""

    def lower_bound(self, node: Node) -> float:
        """No centres in `node.boxes` cost less, where each point pays for its nearest."""


Branching = Callable[[Node], tuple[int, int] | tuple[int, int, float]]
"""What `branching=` takes. It returns the centre and the axis to cut, and may add the place: by default the middle."""


def _node(problem: Problem, task: Task) -> Node:
    arrays = [array.view() for array in (problem.points, problem.weights, task.region.center_boxes)]
    centers = task.incumbent.centers.view()
    for array in (*arrays, centers):
        array.flags.writeable = False
    return Node(arrays[0], arrays[1], arrays[2], task.target, centers)


@dataclass(frozen=True)
class UserBound:
    """Valid on its author's word. It is held against the cost of two sets of centres in the boxes, and no more."""

    plugin: LowerBound

    valid_for = Rule.NONE

    def step(self, problem: Problem, task: Task, workers: Workers) -> Step:
        node = _node(problem, task)
        value, boxes = self.plugin.lower_bound(node), node.boxes
        in_order = node.centers[node.centers[:, 0].argsort()].clip(boxes[:, 0], boxes[:, 1])
        known = min(evaluate(problem, centers).cost for centers in (boxes.mean(axis=1), in_order))
        if not isinstance(value, Real) or not value <= known * (1 + 1e-9):
            raise InputError(
                f"{type(self.plugin).__name__}.lower_bound returned {value!r}, but centres in the node's boxes cost "
                f"{known!r}: it must return a number that no such centres can beat"
            )
        evidence, work = Evidence(min(float(value), known), "plug-in"), tuning.round_seconds(len(problem.points))
        if evidence.value >= task.target:
            return Step(evidence, work)
        children = bisect(boxes, boxes[:, 1] - boxes[:, 0], None)
        return Step(evidence, work, candidates=[boxes.mean(axis=1)], children=children, exhausted=children is None)


@dataclass(frozen=True)
class UserBranching:
    """A bound whose nodes are cut where a function says. The cut is made here, so no function can lose a part."""

    bound: Bound
    branching: Branching

    @property
    def valid_for(self) -> Rule:
        return self.bound.valid_for

    def step(self, problem: Problem, task: Task, workers: Workers) -> Step:
        step = self.bound.step(problem, task, workers)
        if not step.children:
            return step
        node = _node(problem, task)
        center, axis, place = _check_cut(self.branching(node), node.boxes)
        return replace(step, children=children_at(node.boxes, center, axis, place, step.children[0].state))


def _check_cut(cut: Any, boxes: Floats) -> tuple[int, int, float]:
    k, _, d = boxes.shape
    match cut:
        case (Integral() as center, Integral() as axis, *rest) if int(center) in range(k) and int(axis) in range(d):
            low, high = boxes[int(center), :, int(axis)]
            place, *more = rest or [(low + high) / 2]
            if not more and isinstance(place, Real) and low < place < high:
                return int(center), int(axis), float(place)
    raise InputError(
        f"branching returned {cut!r}: it must return a centre below {k}, an axis below {d} along which its box has "
        "some width, and perhaps a place strictly inside"
    )
