"""Prices that give every point the same height. A heuristic, on which the proof does not depend."""

import math
from typing import NamedTuple

import numpy as np

from certiclust.bnb.bounds.pairs import tuning
from certiclust.bnb.bounds.pairs.proof import prove_by_pairs
from certiclust.bnb.contract import Evidence, Step, Task, Workers
from certiclust.bnb.heuristics.neighbours import Neighbours, nearest_neighbours
from certiclust.core.arrays import Floats
from certiclust.core.jit import kernel
from certiclust.core.problem import Problem, Rule


class _Prices(NamedTuple):
    prices: Floats
    level: float
    """The height that they aim at."""
    proofs: int = 0


class PairBound:
    """Bounds all clusterings, whatever the region, and never branches. `prove_by_pairs` says why it is valid."""

    valid_for = Rule.NONE

    def step(self, problem: Problem, task: Task, workers: Workers) -> Step:
        (prices, level, proofs), work = (task.state, 0.0) if task.state else _first_prices(problem, task, workers)
        proof = prove_by_pairs(problem, prices, workers)
        excess = np.maximum(proof.heights - level, 0.0)  # From pairs that the lists of neighbours missed.
        lowered = np.maximum(prices - 2 * excess / (proof.sizes + problem.weights), 0.0)
        is_over = proofs >= tuning.MOST_PROOFS or excess.sum() <= tuning.SETTLED * (task.target - proof.value)
        evidence = Evidence(proof.value, "pairs", {"prices": prices})
        return Step(evidence, work + proof.work, _Prices(lowered, level, proofs + 1), exhausted=bool(is_over))


def _first_prices(problem: Problem, task: Task, workers: Workers) -> tuple[_Prices, float]:
    """Search for the level at which the points' shares of their neighbourhoods add up to k clusters."""
    n, k = len(problem.points), problem.k
    wanted = min(tuning.LEAST_NEIGHBOURS + tuning.NEIGHBOURS_PER_POINT * n // k, tuning.MOST_NEIGHBOURS // n)
    neighbours, work = nearest_neighbours(problem, max(2, wanted), workers)
    level, stride, was_low = task.incumbent.cost / min(k, n - k), 2.0, None
    prices = np.zeros(n)
    for _ in range(tuning.LEVELS):
        surplus = _sweep_twice(neighbours, problem.weights, level, prices, workers) - k
        if abs(surplus) < tuning.COUNT_TOLERANCE:
            break
        is_low = surplus > 0
        stride, was_low = math.sqrt(stride) if was_low is not None and was_low != is_low else stride, is_low
        level *= stride if is_low else 1 / stride
    for _ in range(tuning.LAST_SWEEPS):
        before = prices.copy()
        _sweep_twice(neighbours, problem.weights, level, prices, workers)
        gap = abs(task.incumbent.cost + k * level - problem.weights @ prices)
        if problem.weights @ np.abs(prices - before) < tuning.SETTLED * gap:
            break
    return _Prices(prices, level), work + tuning.SWEEPS_WORK * neighbours.rows.size


def _sweep_twice(neighbours: Neighbours, weights: Floats, level: float, prices: Floats, workers: Workers) -> float:
    workers.check()
    _sweep(neighbours, weights, level, prices)
    return _sweep(neighbours, weights, level, prices)


@kernel
def _sweep(neighbours: Neighbours, weights: Floats, level: float, prices: Floats) -> float:
    """Move each price towards the level, as if its neighbours' moved alike. Return the number of clusters implied."""
    count, clusters = neighbours.rows.shape[1], 0.0
    terms, others = np.empty(count), np.empty(count)
    for s in range(len(prices)):
        for j in range(count):
            t = np.uint64(neighbours.rows[s, j])
            terms[j], others[j] = 0.5 * (prices[t] - prices[s] - neighbours.squares[s, j]), weights[t] * (t != s)
        price, size = prices[s], weights[s]
        for _ in range(3):  # Newton's method, on a convex and piecewise linear function.
            height, size = weights[s] * price, weights[s]
            for j in range(count):
                weight = others[j] * (price + terms[j] > 0)
                height, size = height + weight * (price + terms[j]), size + weight
            price = max(price + (level - height) / size, 0.0)
        prices[s], clusters = price, clusters + weights[s] / size
    return clusters
