"""The treatments of collisions side by side: their costs above the optimum, and their times."""

from collections.abc import Iterable, Sequence
from time import process_time
from typing import NamedTuple

import numpy as np

from certiclust.core.arrays import Ints
from certiclust.core.errors import InputError
from certiclust.core.validation import check_choice, check_points
from certiclust.dsom.arrays import Reals
from certiclust.dsom.collisions import TREATMENTS, assign_by_scipy, count_collisions
from certiclust.dsom.tuning import NOISE


class Comparison(NamedTuple):
    """How one treatment did, on average over the cost matrices."""

    treatment: str
    gap: float
    """Its total cost above the least for distinct prototypes, relative to that. Negative if it allows collisions."""
    worst_gap: float
    collisions: float
    seconds: float
    """CPU time for one matrix."""


def compare_treatments(
    cost_matrices: Iterable[Reals], treatments: Sequence[str] = tuple(TREATMENTS), budget: int | None = None
) -> list[Comparison]:
    """Run each treatment on each matrix, such as those of `DissimilaritySOM.cost_matrices`, against SciPy's optimum."""
    records: dict[str, list[tuple[float, int, float]]] = {
        check_choice(name, "treatment", TREATMENTS): [] for name in treatments
    }
    for number, matrix in enumerate(cost_matrices):
        costs = _check_costs(matrix)
        optimum = _total(costs, assign_by_scipy(costs))
        for name, record in records.items():
            rng = np.random.default_rng(number)  # So the branch and bound starts from random_greedy's answer.
            if number == 0:
                TREATMENTS[name](costs[:1], np.random.default_rng(0), budget)  # Loading code is no part of the time.
            start = process_time()
            chosen = TREATMENTS[name](costs, rng, budget)
            seconds, total = process_time() - start, _total(costs, chosen)
            gap = (total - optimum) / optimum if optimum else np.inf if total else 0.0
            record.append((gap, count_collisions(chosen), seconds))
    return [_summarize(name, record) for name, record in records.items() if record]


def _check_costs(matrix: Reals) -> Reals:
    """Singles stay singles, so that the times are those of a fit."""
    costs = check_points(matrix, "a cost matrix")
    if costs.shape[0] > costs.shape[1] or costs.min() < -NOISE * costs.max():
        raise InputError("pass a list of cost matrices, each with no more rows than columns and no negative cost")
    return costs.astype(np.float32) if np.asarray(matrix).dtype == np.float32 else costs


def _total(costs: Reals, chosen: Ints) -> float:
    return float(costs[np.arange(len(costs)), chosen].sum(dtype=np.float64))


def _summarize(name: str, record: list[tuple[float, int, float]]) -> Comparison:
    gaps, collisions, seconds = np.array(record).T
    return Comparison(name, *map(float, (gaps.mean(), gaps.max(), collisions.mean(), seconds.mean())))
