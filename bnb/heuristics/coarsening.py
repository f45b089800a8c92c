"""Ever coarser weighted summaries of the points. They guide the search; proofs always use the points themselves."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from certiclust.bnb import tuning
from certiclust.bnb.geometry.distances import evaluate
from certiclust.bnb.geometry.simd import WIDTH
from certiclust.bnb.heuristics.local import seed_centers
from certiclust.core.arrays import Floats, Ints
from certiclust.core.jit import lean_kernel
from certiclust.core.problem import Problem


class Level(NamedTuple):
    problem: Problem
    hidden: float
    """The sum of squares inside the cells, which this level does not see."""
    sizes: Ints
    """How many consecutive points of the next finer level each cell stands for."""


def levels_of(problem: Problem, check: Callable[[], None]) -> list[Level]:
    """The problem itself, then its summaries, each with about a sixth of the points of the one before."""
    key = f"levels {problem.k}"
    if key not in problem.derived:
        levels = [Level(problem, 0.0, np.zeros(0, np.int64))]
        fewest = max(tuning.SUMMARY_CELLS, tuning.SUMMARY_CELLS_PER_CLUSTER * problem.k)
        while len(levels[-1].problem.points) > 4 * fewest:
            check()
            summary = _summarize(levels[-1])
            if len(summary.problem.points) < fewest:
                break
            levels.append(summary)
        if len(levels) > 1:
            coarse = levels[-1].problem
            cost = evaluate(coarse, seed_centers(coarse, np.random.default_rng(0))).cost + levels[-1].hidden
            levels = [level for level in levels if level.hidden <= tuning.SUMMARY_LOSS * cost]
        problem.derived[key] = levels[1:]  # Without the problem itself, which would make a reference cycle.
    return [Level(problem, 0.0, np.zeros(0, np.int64)), *problem.derived[key]]


def coarsest(problem: Problem, check: Callable[[], None]) -> Problem:
    return levels_of(problem, check)[-1].problem


def _summarize(finer: Level) -> Level:
    """Cells have about equal sums of squares, so they are large where points are dense and single in the tails."""
    points, weights = finer.problem.points, finer.problem.weights
    run = 2 * WIDTH
    starts = np.linspace(0, len(points) // run - 1, 200).astype(np.int64) * run
    sample, shares = points[starts[:, None] + np.arange(run)], weights[starts[:, None] + np.arange(run), None]
    spread = sample - (shares * sample).sum(axis=1, keepdims=True) / shares.sum(axis=1, keepdims=True)
    most = 0.5 * float(np.median((shares * spread**2).sum(axis=(1, 2))))
    means, totals, sizes = np.empty_like(points), np.empty_like(weights), np.empty(len(points), np.int64)
    cells, hidden = _merge_runs(points, weights, most, means, totals, sizes)
    summary = Problem(means[:cells].copy(), totals[:cells].copy(), finer.problem.k)
    return Level(summary, finer.hidden + hidden, sizes[:cells].copy())


@lean_kernel
def _merge_runs(
    points: Floats, weights: Floats, most: float, means: Floats, totals: Floats, sizes: Ints
) -> tuple[int, float]:
    """Merge consecutive points while a cell's sum of squares stays within `most`. Return the count and their sum."""
    cell, inside, hidden = -1, 0.0, 0.0
    for s in range(len(points)):
        added = np.inf
        if cell >= 0:
            added = 0.0
            for i in range(points.shape[1]):
                added += (points[s, i] - means[cell, i]) ** 2
            added *= weights[s] * totals[cell] / (weights[s] + totals[cell])
        if inside + added > most:
            cell, inside = cell + 1, 0.0
            totals[cell], sizes[cell] = weights[s], 1
            for i in range(points.shape[1]):
                means[cell, i] = points[s, i]
        else:
            inside, hidden = inside + added, hidden + added
            totals[cell] += weights[s]
            sizes[cell] += 1
            for i in range(points.shape[1]):
                means[cell, i] += (points[s, i] - means[cell, i]) * (weights[s] / totals[cell])
    return cell + 1, hidden
