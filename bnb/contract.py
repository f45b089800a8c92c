"""What the driver asks of bounds and heuristics, and what it lends them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from certiclust.bnb.geometry.box_tree import extent_of
from certiclust.core.arrays import Floats, Ints
from certiclust.core.clustering import Clustering
from certiclust.core.problem import Problem, Rule

Item = TypeVar("Item")
Output = TypeVar("Output")


class Workers(Protocol):
    """The driver's workers and clock, lent to a step. Its methods raise `Stopped` when the run must end."""

    def map(self, problem: Problem, function: Callable[[Problem, Item], Output], items: Sequence[Item]) -> list[Output]:
        """Return `function(problem, item)` for each item, in order, perhaps computed in other threads or processes.

        The function and the items must pickle. A call should take at most about 0.1 s.
        """

    def map_locally(self, function: Callable[[Item], Output], items: Sequence[Item]) -> list[Output]:
        """Like `map`, but in threads only, for brief calls that share large arrays."""

    def check(self) -> None:
        """Give the driver a chance to stop. Long steps call this about every 0.1 s."""


class SerialWorkers:
    """Only the thread that calls it, which is all that a step has on an executor's worker."""

    def __init__(self, check: Callable[[], None]) -> None:
        self.check = check

    def map(self, problem: Problem, function: Callable[[Problem, Item], Output], items: Sequence[Item]) -> list[Output]:
        return self.map_locally(partial(function, problem), items)

    def map_locally(self, function: Callable[[Item], Output], items: Sequence[Item]) -> list[Output]:
        outcomes = []
        for item in items:
            self.check()
            outcomes.append(function(item))
        return outcomes


@dataclass(frozen=True, eq=False)
class Region:
    """Groups of centres, each confined to a closed box, and open holes that hold no centre.

    A region stands for the clusterings whose centroids can be dealt to the groups in this way, and a bound on it
    is valid if none of those costs less. The node of Hua, Shi and Cao is the case of k groups of one centre.
    """

    boxes: Floats
    """Shape (groups, 2, d): the lower and the upper corner of each group's box."""
    counts: Ints
    """Shape (groups,): the number of centres in each group. They sum to k."""
    holes: Floats
    """Shape (holes, 2, d)."""
    types: Ints | None = None
    """Under rules, shape (groups,): for each group, a cluster whose limits and bans its own clusters have. Fixed
    centres and outliers are then in no group, and a cluster without weight may count as lying anywhere."""
    bans: Ints | None = None
    """Under rules, rows of a point and a type of cluster that does not hold it."""

    @staticmethod
    def root(problem: Problem) -> "Region":
        """All k centres anywhere in the bounding box of the points, which holds every centroid."""
        box = extent_of(problem)[None].copy()
        return Region(box, np.array([problem.k]), box[:0])

    @staticmethod
    def of_boxes(boxes: Floats) -> "Region":
        """One centre in each box."""
        return Region(boxes, np.ones(len(boxes), np.int64), boxes[:0])

    def is_root(self, problem: Problem) -> bool:
        return len(self.holes) == 0 and len(self.boxes) == 1 and bool((self.boxes[0] == extent_of(problem)).all())

    @property
    def center_boxes(self) -> Floats:
        """Shape (k, 2, d): a box for each centre, ignoring the holes."""
        return np.repeat(self.boxes, self.counts, axis=0)


@dataclass(frozen=True, eq=False)
class Task:
    """One node, as a bound sees it."""

    region: Region
    state: Any
    """What the last step on this node or its parent left. None at the root, or wherever memory was reclaimed."""
    value: float
    """The best bound on the node so far."""
    target: float
    """A bound of this value closes the node."""
    incumbent: Clustering
    seed: int
    """The source of all randomness in the step."""
    keep_evidence: bool = False
    """Whether anyone will read the arrays of the step's evidence. If not, a bound may leave out large ones."""


class Evidence(NamedTuple):
    """A lower bound, and the numbers from which it can be proved again without a search for them."""

    value: float
    """No clustering of the region costs less, rounding included. Infinite if there is none; 0 says nothing."""
    kind: str = "none"
    """The argument that proves it."""
    arrays: Mapping[str, NDArray[Any]] = {}
    """That argument's multipliers, in the working coordinates and the working order of the points."""


def strongest(*evidence: Evidence) -> Evidence:
    """The one with the highest value, and the first of them in a tie."""
    return max(evidence, key=attrgetter("value"))


class Child(NamedTuple):
    region: Region
    state: Any


@dataclass(frozen=True, eq=False)
class Step:
    """What one step found. Unless it has children or is exhausted, the node continues from `state`."""

    evidence: Evidence
    work: float
    """Nominal seconds on one core, estimated from operation counts and never from a clock."""
    state: Any = None
    candidates: Sequence[Floats] = ()
    """Sets of k centres that the heuristic should try."""
    children: Sequence[Child] | None = None
    """Regions that between them hold, up to symmetry, every clustering of this one. An empty list exhausts."""
    exhausted: bool = False
    """This bound can do no more for the node."""
    estimate: float = 0.0
    """The value, unproved, that the bound believes it has reached. It only guides the choice between bounds."""
    forecast: float | None = None
    """The further work that closing the node should take, with its descendants. Infinite if the bound sees no end,
    and None if it cannot tell yet."""
    clusterings: Sequence[Clustering] = ()
    """Finished clusterings that the step came upon. They obey the problem's rules."""
    next_rise: float | None = None
    """The further work until the value should reach the estimate, if a proof of that is under way."""

    @property
    def value(self) -> float:
        return self.evidence.value


class Bound(Protocol):
    """A lower bound, computed in short steps that can be resumed in any process.

    A step is a function of its arguments alone. It leaves `task.state` as it was, since siblings share a state
    and a step is repeated when its worker dies. Bounds, states and steps pickle.
    """

    @property
    def valid_for(self) -> Rule:
        """The rules under which its values hold. It is never given a problem with any other."""

    def step(self, problem: Problem, task: Task, workers: Workers) -> Step: ...


class Heuristic(Protocol):
    """A source of incumbents."""

    def explore(
        self, problem: Problem, best: Clustering, work: float, seed: int, workers: Workers
    ) -> Iterator[Clustering]:
        """Yield clusterings found in about `work` nominal seconds, or in an opening search if that is 0."""

    def polish(self, problem: Problem, centers: Floats, region: Region, workers: Workers) -> Clustering:
        """Turn centres that a bound proposed for this region into a clustering."""
