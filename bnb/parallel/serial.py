"""What a step has on an executor's worker: the problem, and its own thread."""

from collections.abc import Callable, Sequence
from functools import partial

from certiclust.bnb.contract import Item, Output
from certiclust.core.problem import Problem

residents: dict[str, Problem] = {}
"""The problems of the runs that are going on, in the driver's process and in Dask's workers."""


class SerialWorkers:
    """Only the thread that calls it."""

    def __init__(self, problem: Problem, check: Callable[[], None]) -> None:
        self._problem = problem
        self._check = check

    def check(self) -> None:
        self._check()

    def map(self, function: Callable[[Problem, Item], Output], items: Sequence[Item]) -> list[Output]:
        return self.map_locally(partial(function, self._problem), items)

    def map_locally(self, function: Callable[[Item], Output], items: Sequence[Item]) -> list[Output]:
        outcomes = []
        for item in items:
            self._check()
            outcomes.append(function(item))
        return outcomes
