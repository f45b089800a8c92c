"""Incumbents that obey the rules: local search, restarted by moving a centre or by exchanging the roles of two."""

from collections.abc import Callable, Iterator

import numpy as np

from certiclust.bnb.contract import Region, Workers
from certiclust.bnb.rules import tuning
from certiclust.bnb.rules.local import LocalSearch
from certiclust.bnb.rules.prepare import rules_of
from certiclust.bnb.rules.summaries import summaries_of
from certiclust.core.arrays import Floats
from certiclust.core.clustering import Clustering
from certiclust.core.problem import Problem


class RuledSearch:
    """Large data is searched on a summary, and only a promising outcome is brought to all the points."""

    def explore(
        self, problem: Problem, best: Clustering, work: float, seed: int, workers: Workers
    ) -> Iterator[Clustering]:
        rng, search = np.random.default_rng(seed), LocalSearch(summaries_of(problem)[-1], workers.check)
        current, cost = search.settle(best.centers)
        if not work:
            yield from refined(problem, current, search.prices, workers.check)
        trials = np.inf if work else tuning.OPENING_TRIALS
        is_exact, improved = search.problem is problem, None
        while trials > 0 and search.work < (work or tuning.OPENING_WORK):
            centers, rough_cost = search.settle(_shaken(search.problem, current, rng))
            trials -= 1
            if is_exact and rough_cost < best.cost * (1 + tuning.PROMISING):
                found = search.descend(centers)
                if found is not None and found.cost < best.cost:
                    best, current = found, found.centers
                    yield found
            elif not is_exact and rough_cost < cost * (1 - tuning.ROUGHLY_SETTLED):
                current, cost, improved = centers, rough_cost, search.prices.copy()
        if improved is not None:
            yield from refined(problem, current, improved, workers.check)

    def polish(self, problem: Problem, centers: Floats, region: Region, workers: Workers) -> Clustering:
        found = refined(problem, centers, None, workers.check)
        return found[0] if found else Clustering(np.zeros(0, np.int64), centers, np.inf)


def refined(problem: Problem, centers: Floats, prices: Floats | None, check: Callable[[], None]) -> list[Clustering]:
    """The local optimum that these centres lead to, from the coarsest summary down. Empty if the rules were not met."""
    for level in summaries_of(problem)[::-1]:
        search = LocalSearch(level, check)
        search.prices = prices = search.prices if prices is None else prices.copy()
        steps = int(min(tuning.LLOYD_STEPS, 1 + tuning.LEVEL_WORK / search.pass_work))
        centers = centers if level is problem else search.settle(centers, steps)[0]
    found = search.descend(centers, steps=steps)
    return [] if found is None else [found]


def _shaken(problem: Problem, centers: Floats, rng: np.random.Generator) -> Floats:
    rules, shaken = rules_of(problem), centers.copy()
    if len(rules.fixed) < problem.k:
        first, second = rng.integers(len(rules.fixed), problem.k, size=2)
        if rules.types[first] != rules.types[second]:
            shaken[[first, second]] = centers[[second, first]]
        else:
            drawn = np.cumsum(problem.weights).searchsorted(rng.random() * problem.weights.sum())
            shaken[first] = problem.points[drawn]
    return shaken
