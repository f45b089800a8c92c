"""The crew of a step that runs on an executor's worker."""

from collections.abc import Callable, Sequence
from functools import partial

from certiclust.bnb.contract import Item, Outcome
from certiclust.core.problem import Problem


class SerialCrew:
    """A crew of one: the thread that calls it."""

    def __init__(self, problem: Problem, check: Callable[[], None]) -> None:
        self._problem = problem
        self._check = check

    def check(self) -> None:
        self._check()

    def map(self, function: Callable[[Problem, Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
        return self.map_locally(partial(function, self._problem), items)

    def map_locally(self, function: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
        outcomes = []
        for item in items:
            self._check()
            outcomes.append(function(item))
        return outcomes
