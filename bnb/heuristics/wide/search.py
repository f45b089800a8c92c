"""Swaps on a summary of a few hundred cells, then a knock-out among the results on all the points."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from certiclust.bnb.contract import Workers
from certiclust.bnb.geometry.distances import evaluate, two_nearest
from certiclust.bnb.heuristics.coarsening import coarsest
from certiclust.bnb.heuristics.local import descend, pass_work, seed_centers
from certiclust.bnb.heuristics.swaps import SwapSearch
from certiclust.bnb.heuristics.wide import tuning
from certiclust.bnb.heuristics.wide.lloyd import Partition, fast_pass_work
from certiclust.bnb.parallel.serial import SerialWorkers
from certiclust.bnb.region import Region
from certiclust.core.arrays import Floats
from certiclust.core.clustering import Clustering
from certiclust.core.problem import Problem


class WideSearch:
    """In many dimensions no run of neighbours is a tight cell, so the summary comes from k-means with a large k."""

    @staticmethod
    def suits(problem: Problem) -> bool:
        n, d = problem.points.shape
        has_summary = n >= tuning.POINTS_PER_CELL * tuning.LEAST_CELLS_PER_CLUSTER * problem.k
        return d >= tuning.LEAST_COLUMNS and pass_work(problem) >= tuning.LEAST_PASS and has_summary

    def explore(
        self, problem: Problem, best: Clustering, work: float, seed: int, workers: Workers
    ) -> Iterator[Clustering]:
        if pass_work(coarsest(problem, workers.check)) < tuning.LEAST_PASS:  # The columns hide few dimensions.
            yield from SwapSearch().explore(problem, best, work, seed, workers)
            return
        one_pass = fast_pass_work(problem)
        count = int(work / (3 * tuning.SUMMARY_PASSES * one_pass)) if work else tuning.STARTS
        if count == 0:
            return
        field = []
        if not work:  # Something decent first, in case time is short.
            field.append(Partition(problem, best.centers, workers.check))
            _run(tuning.FIRST_CYCLES, field[0])
            yield evaluate(problem, field[0].centers)
        summary = _summary(problem, best.centers, seed, workers)
        swap = partial(_swapped, summary, tuning.SUMMARY_PASSES * one_pass, workers)
        starts = {
            float(f"{found.cost:.9g}"): found.centers for found in workers.map_locally(swap, range(seed, seed + count))
        }
        field += [Partition(problem, centers, workers.check) for centers in starts.values()]
        cycles = tuning.FIRST_CYCLES
        while True:
            workers.map_locally(partial(_run, cycles), field)
            field.sort(key=lambda partition: partition.cost)
            yield evaluate(problem, field[0].centers)
            if len(field) <= 2:
                break
            field, cycles = field[: len(field) // 2], 2 * cycles
        if not work or field[0].cost < best.cost:
            _run(tuning.MOST_CYCLES, field[0])
            yield evaluate(problem, field[0].centers)
            yield descend(problem, field[0].centers, workers.check)[0]

    def polish(self, problem: Problem, centers: Floats, region: Region, workers: Workers) -> Clustering:
        partition = Partition(problem, centers, workers.check)
        _run(tuning.MOST_CYCLES, partition)
        return descend(problem, partition.centers, workers.check)[0]


def _run(cycles: int, partition: Partition) -> None:
    for _ in range(cycles):
        if not partition.is_settled:
            partition.cycle()


def _summary(problem: Problem, centers: Floats, seed: int, workers: Workers) -> Problem:
    """The means and weights of the cells. Half of their seeds are drawn by cost, so that outliers get their own."""
    key, n = f"cells {problem.k}", len(problem.points)
    if key not in problem.derived:
        costs = problem.weights * two_nearest(problem, centers)[1].ravel()[:n]
        odds = costs / (costs.sum() or 1.0) + problem.weights / problem.weights.sum()
        count = min(tuning.CELLS_PER_CLUSTER * problem.k, n // tuning.POINTS_PER_CELL)
        seeds = np.random.default_rng(seed).choice(n, count, replace=False, p=odds / odds.sum())
        cells = Partition(problem, problem.points[np.sort(seeds)], workers.check)
        for _ in range(tuning.CELL_PASSES):
            cells.full_pass()
        filled = cells.totals > 0
        problem.derived[key] = Problem(cells.centers[filled], cells.totals[filled], problem.k)
    summary: Problem = problem.derived[key]
    return summary


def _swapped(summary: Problem, work: float, workers: Workers, seed: int) -> Clustering:
    start = evaluate(summary, seed_centers(summary, np.random.default_rng(seed)))
    *_, found = SwapSearch().explore(summary, start, work, seed, SerialWorkers(summary, workers.check))
    return found
