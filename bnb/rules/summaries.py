"""Coarser problems, in which runs of neighbours are merged. They guide the search, and never enter a proof."""

import numpy as np

from certiclust.bnb.geometry.simd import WIDTH
from certiclust.bnb.rules import tuning
from certiclust.bnb.rules.prepare import rules_of
from certiclust.core.clustering import cluster_means
from certiclust.core.problem import Problem


def summaries_of(problem: Problem) -> list[Problem]:
    """The problem itself, then its summaries. Point c of one stands for the c-th `WIDTH` points of the one before."""
    if "summaries" not in problem.derived:
        levels, fewest = [problem], max(tuning.LEAST_CELLS, tuning.LEAST_CELLS_PER_CLUSTER * problem.k)
        while len(levels[-1].points) >= WIDTH * fewest:
            levels.append(_merged_runs(levels[-1]))
        problem.derived["summaries"] = levels[1:]  # Without the problem itself, which would make a reference cycle.
    return [problem, *problem.derived["summaries"]]


def _merged_runs(problem: Problem) -> Problem:
    """Cannot-links are dropped."""
    points, weights, rules = problem.points, problem.weights, rules_of(problem)
    cells, starts = np.arange(len(points)) // WIDTH, np.arange(0, len(points), WIDTH)
    means = cluster_means(points, weights, cells, points[starts])
    inner = np.add.reduceat(rules.inner + weights * np.square(points - means[cells]).sum(axis=1), starts)
    merged = rules._replace(inner=inner, amounts=np.add.reduceat(rules.amounts, starts, axis=1), apart=rules.apart[:0])
    return Problem(means, np.add.reduceat(weights, starts), problem.k, problem.rules, working_rules=merged)
