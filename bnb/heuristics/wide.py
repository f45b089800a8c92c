"""The heuristic for many rows with many columns, where one plain local search would take the whole time limit.

It swaps on a summary of a few hundred cells, then holds a knock-out among the results on all the points.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias

import numpy as np

from certiclust.bnb import tuning
from certiclust.bnb.contract import Region, SerialWorkers, Workers
from certiclust.bnb.geometry.distances import evaluate, pass_work, two_nearest
from certiclust.bnb.heuristics.coarsening import coarsest
from certiclust.bnb.heuristics.local import descend, seed_centers
from certiclust.bnb.heuristics.swaps import SwapSearch
from certiclust.core.arrays import Floats, Ints, Singles
from certiclust.core.clustering import Clustering
from certiclust.core.jit import kernel
from certiclust.core.problem import Problem, built_once

_Tally: TypeAlias = tuple[Ints, Floats, Floats, Floats]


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
            field[0].run(tuning.FIRST_CYCLES)
            yield evaluate(problem, field[0].centers)
        summary = _summary(problem, best.centers, seed, workers)
        swap = partial(_swapped, summary, tuning.SUMMARY_PASSES * one_pass, workers)
        swapped = workers.map_locally(swap, range(seed, seed + count))
        starts = {float(f"{found.cost:.9g}"): found.centers for found in swapped}
        field += [Partition(problem, centers, workers.check) for centers in starts.values()]
        cycles = tuning.FIRST_CYCLES
        while True:
            workers.map_locally(partial(Partition.run, cycles=cycles), field)
            field.sort(key=lambda partition: partition.cost)
            yield evaluate(problem, field[0].centers)
            if len(field) <= 2:
                break
            field, cycles = field[: len(field) // 2], 2 * cycles
        if not work or field[0].cost < best.cost:
            field[0].run(tuning.MOST_CYCLES)
            yield evaluate(problem, field[0].centers)
            yield descend(problem, field[0].centers, workers.check)[0]

    def polish(self, problem: Problem, centers: Floats, region: Region, workers: Workers) -> Clustering:
        partition = Partition(problem, centers, workers.check)
        partition.run(tuning.MOST_CYCLES)
        return descend(problem, partition.centers, workers.check)[0]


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
    *_, found = SwapSearch().explore(summary, start, work, seed, SerialWorkers(workers.check))
    return found


@built_once
def single_points(problem: Problem) -> tuple[Singles, Floats, Floats]:
    """The points in single precision, their squared norms, and the origin of both, which no outlier has moved."""
    origin = np.median(problem.points[:: 1 + len(problem.points) // 200], axis=0)
    points = np.subtract(problem.points, origin, out=np.empty(problem.points.shape, np.float32))
    return points, np.einsum("ij,ij->i", points, points).astype(np.float64), origin


def fast_pass_work(problem: Problem) -> float:
    """Nominal seconds to compare every point with every centre."""
    n, d = problem.points.shape
    return float(n * (problem.k + 12) * (d + 30) * 3e-11)


class Partition:
    """Lloyd's method on single-precision matrix products. It only proposes centres: their cost is found elsewhere."""

    def __init__(self, problem: Problem, centers: Floats, check: Callable[[], None]) -> None:
        self._points, self._norms, self._origin = single_points(problem)
        self._weights, self._check = problem.weights, check
        self._means = centers - self._origin
        self._sums, self.totals = np.zeros_like(centers), np.zeros(len(centers))
        self._labels, self._margins = np.full(len(self._points), -1), np.empty(len(self._points))
        self._everyone = np.arange(len(self._points))
        self.is_settled = False

    @property
    def centers(self) -> Floats:
        return self._means + self._origin

    @property
    def cost(self) -> float:
        return float(self._weights @ self._norms - np.vdot(self._sums, self._means))

    def full_pass(self) -> None:
        self._pass(self._points, self._everyone)

    def run(self, cycles: int) -> None:
        for _ in range(cycles):
            if not self.is_settled:
                self.cycle()

    def cycle(self) -> None:
        """One pass over all the points, and several over those near a border."""
        before = self.cost
        self.full_pass()
        count = int(tuning.BORDER_SHARE * len(self._points))
        rows = np.sort(np.argpartition(self._margins, count)[:count])
        border = self._points.take(rows, axis=0)
        for _ in range(tuning.BORDER_PASSES):
            self._pass(border, rows)
        self.is_settled = before - self.cost < tuning.CYCLE_SETTLED * self.cost

    def _pass(self, points: Singles, rows: Ints) -> None:
        means = self._means.astype(np.float32)
        across, norms, totals = -2 * means.T, np.einsum("ij,ij->i", means, means), self.totals.copy()
        tally = self._labels, self._margins, self._sums, self.totals
        size = 1 + tuning.BLOCK_ENTRIES // len(means)
        for start in range(0, len(rows), size):
            self._check()
            block = points[start : start + size]
            scores = block @ across
            scores += norms
            _move(block, rows[start : start + size], scores, self._norms, self._weights, totals, tally)
        filled = self.totals[:, None] > 1e-12 * self.totals.sum()
        np.divide(self._sums, self.totals[:, None], out=self._means, where=filled)


@kernel
def _move(
    block: Singles, rows: Ints, scores: Singles, norms: Floats, weights: Floats, old_totals: Floats, tally: _Tally
) -> None:
    """Move each point whose nearest other centre is better by Hartigan's rule. `scores` are ‖x − c‖² − ‖x‖².

    A point pulls its own centre towards it, which in many dimensions is enough to hold it there under Lloyd's rule.
    """
    labels, margins, sums, totals = tally
    for b in range(len(rows)):
        s, own, least, rival = rows[b], labels[rows[b]], np.inf, 0
        for c in range(scores.shape[1]):
            if scores[b, c] < least and c != own:
                least, rival = scores[b, c], c
        weight, margins[s] = weights[s], 0.0
        if own >= 0:
            rest = min(old_totals[own], totals[own]) - weight
            staying = (scores[b, own] + norms[s]) * (1 + weight / rest) if rest > 1e-6 * weight else -np.inf
            joining = (least + norms[s]) * (1 - weight / (max(old_totals[rival], totals[rival]) + weight))
            margins[s] = abs(joining - staying)
            if joining >= staying:
                continue
            totals[own] -= weight
            for i in range(block.shape[1]):
                sums[own, i] -= weight * block[b, i]
        labels[s] = rival
        totals[rival] += weight
        for i in range(block.shape[1]):
            sums[rival, i] += weight * block[b, i]
