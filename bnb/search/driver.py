"""The branch and bound: least bound first, whatever the bound."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from certiclust.bnb import tuning
from certiclust.bnb.contract import Bound, Heuristic, Step, Task, Workers
from certiclust.bnb.parallel.workers import WorkerPool
from certiclust.bnb.search.frontier import Frontier, Node
from certiclust.core.clock import Stopped
from certiclust.core.clustering import Clustering
from certiclust.core.problem import Problem
from certiclust.core.result import Status


@dataclass
class Search:
    """One run. Its decisions rest on counts of work and fixed batches, so the workers and the clock change none."""

    problem: Problem
    bound: Bound
    heuristic: Heuristic
    frontier: Frontier
    incumbent: Clustering
    target_for: Callable[[float], float]
    """The bound that proves the requested gap for a clustering of a given cost."""
    seed: int

    @property
    def target(self) -> float:
        return self.target_for(self.incumbent.cost)

    def run(self, workers: WorkerPool, node_limit: int | None, report: Callable[[], None]) -> Status:
        """Search until the gap is proved or something stops the run, and say which."""
        work, next_exploration = 0.0, 0.0
        try:
            while self.frontier.can_improve(self.target):
                workers.check()
                if work >= next_exploration:
                    effort, seed = tuning.EXPLORATION_SHARE * work, self._seed_for(-1, int(1e3 * work))
                    self._offer(self.heuristic.explore(self.problem, self.incumbent, effort, seed, workers))
                    next_exploration = max(tuning.FIRST_EXPLORATION, 2 * work)
                nodes = self.frontier.take(self.target, node_limit or math.inf)
                if not nodes and self.frontier.can_improve(self.target):
                    return Status.NODE_LIMIT
                outcomes = workers.run(_advance, [(self.bound, self.heuristic, self._task(node)) for node in nodes])
                self._offer(found for _, polished in outcomes for found in polished)
                self.frontier.settle([step for step, _ in outcomes], self.target)
                work += sum(step.work for step, _ in outcomes)
                report()
        except Stopped as stop:
            return stop.status
        except KeyboardInterrupt:
            return Status.INTERRUPTED
        return Status.OPTIMAL if self.frontier.lower_bound >= self.target else Status.STALLED

    def _task(self, node: Node) -> Task:
        seed = self._seed_for(node.number, node.steps)
        return Task(node.region, node.state, node.value, self.target, self.incumbent, seed)

    def _seed_for(self, node: int, step: int) -> int:
        return hash((self.seed, node, step)) % 2**32  # Python salts the hashes of strings, not of integers.

    def _offer(self, clusterings: Iterable[Clustering]) -> None:
        for found in clusterings:
            if found.cost < self.incumbent.cost * (1 - tuning.LEAST_IMPROVEMENT):
                self.incumbent = found


def _advance(problem: Problem, job: tuple[Bound, Heuristic, Task], workers: Workers) -> tuple[Step, list[Clustering]]:
    """One worker's share: a step of the bound, and the clusterings that its candidates lead to."""
    bound, heuristic, task = job
    step = bound.step(problem, task, workers)
    polished = [heuristic.polish(problem, centers, task.region, workers) for centers in step.candidates]
    return replace(step, candidates=()), polished
