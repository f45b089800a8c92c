"""The default heuristic: local search, restarted by moving one centre to where it is needed more."""

from collections.abc import Iterator

import numpy as np

from certiclust.bnb import tuning
from certiclust.bnb.contract import Region, Workers
from certiclust.bnb.geometry.box_tree import tiles_of
from certiclust.bnb.geometry.distances import evaluate, pass_work, two_nearest
from certiclust.bnb.heuristics.coarsening import coarsest
from certiclust.bnb.heuristics.local import descend
from certiclust.bnb.heuristics.ward import merged_centers
from certiclust.core.arrays import Floats
from certiclust.core.clustering import Clustering
from certiclust.core.problem import Problem


class SwapSearch:
    """Large data is searched on a summary, and only the outcome is polished on all the points."""

    def explore(
        self, problem: Problem, best: Clustering, work: float, seed: int, workers: Workers
    ) -> Iterator[Clustering]:
        summary = coarsest(problem, workers.check)
        rng = np.random.default_rng(seed)
        if not work and problem.k >= tuning.MANY_CLUSTERS and len(problem.points) <= tuning.WARD_POINTS * problem.k:
            merged = evaluate(problem, merged_centers(problem, workers))
            yield (best := merged if merged.cost < best.cost else best)
        start, spent = descend(summary, best.centers, workers.check)
        current, odds = start, None
        swaps = np.inf if work else tuning.OPENING_SWAPS_PER_CLUSTER * problem.k
        while swaps > 0 and spent < (work or tuning.OPENING_WORK):
            workers.check()
            usefulness, running_cost = odds = odds or _swap_odds(summary, current.centers)
            draws = rng.random(tuning.SWAP_SAMPLE + 1)
            removed = min((int(draw * problem.k) for draw in draws[1:]), key=usefulness.__getitem__)
            centers = current.centers.copy()
            centers[removed] = summary.points[running_cost.searchsorted(draws[0] * running_cost[-1])]
            trial, trial_work = descend(summary, centers, workers.check)
            swaps, spent = swaps - 1, spent + trial_work + pass_work(summary) + tuning.PYTHON_CALL
            if trial.cost < current.cost * (1 - tuning.SETTLED):
                current, odds = trial, None
                if summary is problem:
                    yield current
        if summary is problem:
            yield current
        elif current is not start or not work:
            yield descend(problem, current.centers, workers.check)[0]

    def polish(self, problem: Problem, centers: Floats, region: Region, workers: Workers) -> Clustering:
        return descend(problem, centers, workers.check)[0]


def _swap_odds(problem: Problem, centers: Floats) -> tuple[Floats, Floats]:
    """What the loss of each centre would cost, and the running sum of the points' costs."""
    labels, first, second = two_nearest(problem, centers)
    weights = tiles_of(problem).weights
    usefulness = np.bincount(labels.ravel().astype(np.int64), (weights * (second - first)).ravel(), problem.k)
    return usefulness.astype(np.float64), np.cumsum(weights * first)
