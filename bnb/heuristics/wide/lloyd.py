"""Lloyd's method on single-precision matrix products. It only proposes centres: their cost is computed elsewhere."""

from collections.abc import Callable

import numpy as np

from certiclust.bnb.heuristics.wide import tuning
from certiclust.core.arrays import Floats, Ints, Singles
from certiclust.core.jit import kernel
from certiclust.core.problem import Problem


def single_points(problem: Problem) -> tuple[Singles, Floats, Floats]:
    """The points in single precision, their squared norms, and the origin of both, which no outlier has moved."""
    if "singles" not in problem.derived:
        origin = np.median(problem.points[:: 1 + len(problem.points) // 200], axis=0)
        points = np.subtract(problem.points, origin, out=np.empty(problem.points.shape, np.float32))
        problem.derived["singles"] = points, np.einsum("ij,ij->i", points, points).astype(np.float64), origin
    singles: tuple[Singles, Floats, Floats] = problem.derived["singles"]
    return singles


def fast_pass_work(problem: Problem) -> float:
    """Nominal seconds to compare every point with every centre."""
    n, d = problem.points.shape
    return float(n * (problem.k + 12) * (d + 30) * 3e-11)


class Partition:
    """Labels with the sums that they imply, improved in place."""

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

    def cycle(self) -> None:
        """One pass over all the points, and several over those near a border."""
        before = self.cost
        self.full_pass()
        count = int(tuning.BORDER_SHARE * len(self._points))
        rows = np.sort(np.argpartition(self._margins, count)[:count])
        border = self._points.take(rows, axis=0)
        for _ in range(tuning.BORDER_PASSES):
            self._pass(border, rows)
        self.is_settled = before - self.cost < tuning.SETTLED * self.cost

    def _pass(self, points: Singles, rows: Ints) -> None:
        means = self._means.astype(np.float32)
        across, norms, totals = -2 * means.T, np.einsum("ij,ij->i", means, means), self.totals.copy()
        size = 1 + tuning.BLOCK_ENTRIES // len(means)
        for start in range(0, len(rows), size):
            self._check()
            block = points[start : start + size]
            scores = block @ across
            scores += norms
            _move(
                block,
                rows[start : start + size],
                scores,
                self._norms,
                self._weights,
                totals,
                self._labels,
                self._margins,
                self._sums,
                self.totals,
            )
        filled = self.totals[:, None] > 1e-12 * self.totals.sum()
        np.divide(self._sums, self.totals[:, None], out=self._means, where=filled)


@kernel
def _move(
    block: Singles,
    rows: Ints,
    scores: Singles,
    norms: Floats,
    weights: Floats,
    old_totals: Floats,
    labels: Ints,
    margins: Floats,
    sums: Floats,
    totals: Floats,
) -> None:
    """Move each point whose nearest other centre is better by Hartigan's rule. `scores` are ‖x − c‖² − ‖x‖².

    A point pulls its own centre towards it, which in many dimensions is enough to hold it there under Lloyd's rule.
    """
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
