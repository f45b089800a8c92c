"""The branch and bound: least bound first, whatever the bound."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from certiclust.bnb import tuning
from certiclust.bnb.contract import Bound, Heuristic, Step, Task, Workers
from certiclust.bnb.geometry.distances import pass_work
from certiclust.bnb.parallel.workers import WorkerPool
from certiclust.bnb.search.frontier import Frontier
from certiclust.bnb.search.state import Node, SearchState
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
    state: SearchState
    target_for: Callable[[float], float]
    """The bound that proves the requested gap for a clustering of a given cost."""
    seed: int
    keep_evidence: bool = False

    @property
    def target(self) -> float:
        return self.target_for(self.state.incumbent.cost)

    def run(self, workers: WorkerPool, node_limit: int | None, report: Callable[[float], None]) -> Status:
        """Search until the gap is proved or something stops the run, and say which. `report` gets each bound."""
        state, frontier = self.state, Frontier(self.state, self.keep_evidence)
        share = tuning.EXPLORATION_SHARE
        try:
            while frontier.can_improve(self.target) or state.next_exploration == 0:
                workers.check()
                if state.work >= state.next_exploration:
                    cost = state.incumbent.cost
                    self._explore(share * state.work, workers)
                    has_paid = state.incumbent.cost < cost
                    share = tuning.EXPLORATION_SHARE if has_paid else max(share / 2, tuning.LEAST_EXPLORATION)
                    state.next_exploration = max(tuning.FIRST_EXPLORATION, 2 * state.work)
                nodes = frontier.take(self.target, node_limit or math.inf)
                if not nodes and frontier.can_improve(self.target):
                    return Status.NODE_LIMIT
                outcomes = workers.run(_advance, [(self.bound, self.heuristic, self._task(node)) for node in nodes])
                self._offer(found for _, polished in outcomes for found in polished)
                frontier.settle([step for step, _ in outcomes], self.target)
                state.work += sum(step.work for step, _ in outcomes)
                report(frontier.lower_bound)
            if frontier.lower_bound < (1 - tuning.LOOSE_PROOF) * state.incumbent.cost:
                self._explore(tuning.CLOSING_WORK, workers)
        except Stopped as stop:
            return stop.status
        except KeyboardInterrupt:
            return Status.INTERRUPTED
        finally:
            frontier.put_back()
        return Status.OPTIMAL if frontier.lower_bound >= self.target else Status.STALLED

    def _explore(self, work: float, workers: WorkerPool) -> None:
        seed = self._seed_for(0, 0, int(1e3 * self.state.work))
        piece = max(tuning.EXPLORATION_PIECE, tuning.PIECE_PASSES * pass_work(self.problem))
        shares = min(int(work / piece), tuning.MOST_BATCH)
        if shares < 2:
            self._offer(self.heuristic.explore(self.problem, self.state.incumbent, work, seed, workers))
            return
        jobs = [(self.heuristic, self.state.incumbent, work / shares, seed + 1000 * share) for share in range(shares)]
        self._offer(found for last in workers.run(_explore_share, jobs) for found in last)

    def _task(self, node: Node) -> Task:
        seed, incumbent = self._seed_for(1, node.number, node.steps), self.state.incumbent
        return Task(node.region, node.warm_start, node.value, self.target, incumbent, seed, self.keep_evidence)

    def _seed_for(self, *key: int) -> int:
        return int(np.random.SeedSequence(self.seed, spawn_key=key).generate_state(1)[0])

    def _offer(self, clusterings: Iterable[Clustering]) -> None:
        for found in clusterings:
            if found.cost < self.state.incumbent.cost * (1 - tuning.LEAST_IMPROVEMENT):
                self.state.incumbent = found


def _advance(problem: Problem, job: tuple[Bound, Heuristic, Task], workers: Workers) -> tuple[Step, list[Clustering]]:
    """One worker's share: a step of the bound, and the clusterings that its candidates lead to."""
    bound, heuristic, task = job
    step = bound.step(problem, task, workers)
    polished = [heuristic.polish(problem, centers, task.region, workers) for centers in step.candidates]
    return replace(step, candidates=(), clusterings=()), [*step.clusterings, *polished]


def _explore_share(
    problem: Problem, job: tuple[Heuristic, Clustering, float, int], workers: Workers
) -> list[Clustering]:
    """The best that one share of an exploration finds, if anything."""
    heuristic, best, work, seed = job
    return sorted(heuristic.explore(problem, best, work, seed, workers), key=lambda found: found.cost)[:1]
