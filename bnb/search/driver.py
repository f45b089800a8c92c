"""The branch and bound: least bound first, whatever the bound."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

import numpy as np

from certiclust.bnb import tuning
from certiclust.bnb.contract import Bound, Heuristic, Step, Task, Workers
from certiclust.bnb.geometry.distances import pass_work
from certiclust.bnb.parallel.workers import WorkerPool
from certiclust.bnb.search.frontier import Frontier
from certiclust.bnb.search.state import Node, SearchState
from certiclust.bnb.search.stint import Stint, improves, run_stint
from certiclust.core.clock import Stopped
from certiclust.core.clustering import Clustering
from certiclust.core.problem import Problem
from certiclust.core.result import Status


@dataclass
class Search:
    """One run. Its decisions rest on counts of work, so the workers and the clock change none.

    Stints are settled in the order in which they began, whichever ends first. The nodes that one leaves open begin
    while the others are still under way, so no worker waits for the end of a batch.
    """

    problem: Problem
    bound: Bound
    heuristic: Heuristic
    state: SearchState
    target_for: Callable[[float], float]
    """The bound that proves the requested gap for a clustering of a given cost."""
    seed: int
    keep_evidence: bool = False
    _exploration_share: float = field(init=False, default_factory=lambda: tuning.EXPLORATION_SHARE)

    @property
    def target(self) -> float:
        return self.target_for(self.state.incumbent.cost)

    def run(self, workers: WorkerPool, node_limit: int | None, report: Callable[[float], None]) -> Status:
        """Search until the gap is proved or something stops the run, and say which. `report` gets each bound."""
        state, frontier = self.state, Frontier(self.state, self.keep_evidence)
        under_way: deque[Callable[[], None]] = deque()  # Each call waits for some work and records it.
        try:
            while frontier.can_improve(self.target) or state.next_exploration == 0:
                workers.check()
                if state.work >= state.next_exploration:
                    found = self._explore(self._exploration_share * state.work, workers)
                    if under_way:
                        under_way.append(partial(self._settle_exploration, found))
                    else:
                        self._settle_exploration(found)
                    state.next_exploration = max(tuning.FIRST_EXPLORATION, 2 * state.work)
                nodes = frontier.take(self.target, node_limit or math.inf)
                steps = workers.start(run_stint, [self._stint(node) for node in nodes])
                under_way += [partial(self._settle_stint, frontier, steps)] * len(nodes)
                if not under_way and frontier.can_improve(self.target):
                    return Status.NODE_LIMIT
                enough = state.work + tuning.SLICE  # Brief stints are settled, and so begin, many at a time.
                while under_way and state.work < enough:
                    under_way.popleft()()
                report(frontier.lower_bound)
            if frontier.lower_bound < (1 - tuning.LOOSE_PROOF) * state.incumbent.cost:
                self._offer(self._explore(tuning.CLOSING_WORK, workers))
        except Stopped as stop:
            return stop.status
        except KeyboardInterrupt:
            return Status.INTERRUPTED
        finally:
            frontier.put_back()
        return Status.OPTIMAL if frontier.lower_bound >= self.target else Status.STALLED

    def _explore(self, work: float, workers: WorkerPool) -> Iterator[Clustering]:
        """Set the heuristic going. Alone, a short exploration runs in place, so that a time limit loses none of it."""
        seed = self._seed_for(0, 0, int(1e3 * self.state.work))
        piece = max(tuning.EXPLORATION_PIECE, tuning.PIECE_PASSES * pass_work(self.problem))
        shares = max(1, min(int(work / piece), tuning.MOST_IN_HAND))
        if shares == 1 and not self.state.in_hand:
            return self.heuristic.explore(self.problem, self.state.incumbent, work, seed, workers)
        jobs = [(self.heuristic, self.state.incumbent, work / shares, seed + 1000 * share) for share in range(shares)]
        return chain.from_iterable(workers.start(_explore_share, jobs))

    def _settle_exploration(self, found: Iterator[Clustering]) -> None:
        cost, halved = self.state.incumbent.cost, max(self._exploration_share / 2, tuning.LEAST_EXPLORATION)
        self._offer(found)
        self._exploration_share = tuning.EXPLORATION_SHARE if self.state.incumbent.cost < cost else halved

    def _settle_stint(self, frontier: Frontier, steps: Iterator[Step]) -> None:
        step = next(steps)
        self._offer(step.clusterings)
        frontier.settle(step, self.target)
        self.state.work += step.work

    def _stint(self, node: Node) -> Stint:
        state, seed = self.state, self._seed_for(1, node.number, node.stints)
        task = Task(node.region, node.warm_start, node.value, self.target, state.incumbent, seed, self.keep_evidence)
        share = max(tuning.STINTS_SHARE / len(state.in_hand), tuning.LEAST_STINT_SHARE)
        work = min(share * state.work, tuning.LONGEST_STINT) if len(state.in_hand) > 1 else 0.0
        return Stint(self.bound, self.heuristic, task, work)

    def _seed_for(self, *key: int) -> int:
        return int(np.random.SeedSequence(self.seed, spawn_key=key).generate_state(1)[0])

    def _offer(self, clusterings: Iterable[Clustering]) -> None:
        for found in clusterings:
            if improves(found, self.state.incumbent):
                self.state.incumbent = found


def _explore_share(
    problem: Problem, job: tuple[Heuristic, Clustering, float, int], workers: Workers
) -> list[Clustering]:
    """The best that one share of an exploration finds, if anything."""
    heuristic, best, work, seed = job
    return sorted(heuristic.explore(problem, best, work, seed, workers), key=lambda found: found.cost)[:1]
