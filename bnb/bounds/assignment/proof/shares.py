"""Dealing the boxes of a paused search to the workers, and joining what they return. No box may be lost."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from certiclust.bnb.bounds.assignment import tuning
from certiclust.bnb.bounds.assignment.proof.pricing import PricingResult
from certiclust.bnb.contract import Workers
from certiclust.core.arrays import Floats
from certiclust.core.problem import Problem

AnyTask = TypeVar("AnyTask")
Pricer = Callable[[Problem, tuple[AnyTask, Floats, Floats, float]], PricingResult]


def search_on(
    problem: Problem,
    price: Pricer[AnyTask],
    task: AnyTask,
    search: PricingResult,
    seconds: float,
    lookup: float,
    workers: Workers,
) -> PricingResult:
    """Go on for about these nominal seconds, in shares whose number does not depend on the workers.

    Each share must open its boxes afresh, at `lookup` seconds each, which sets its least length.
    """
    unfinished, best, ceilings, found, work = search
    worthwhile = max(tuning.SHARE_LOOKUPS * lookup, tuning.LEAST_SHARE, seconds / tuning.EVEN_SHARES)
    least = min(worthwhile, tuning.USUAL_SHARE)
    shares = max(1, min(int(seconds / least), len(unfinished), tuning.MOST_SHARES))
    taken, each = shares * tuning.BOXES_PER_SHARE, min(seconds / shares, 2 * tuning.USUAL_SHARE)
    answers = workers.map(problem, price, [(task, unfinished[-taken:][i::shares], best, each) for i in range(shares)])
    found = np.concatenate([found, *(answer.found for answer in answers)])
    most = tuning.FOUND_PER_CLUSTER * (problem.k + 2)
    return PricingResult(
        np.concatenate([unfinished[:-taken], *(answer.unfinished for answer in answers)]),
        np.array([answer.best for answer in answers]).max(axis=0),
        np.array([ceilings, *(answer.ceilings for answer in answers)]).max(axis=0),
        found if len(found) <= most else found[np.argpartition(-found[:, -1], most)[:most]],
        work + sum(answer.work for answer in answers),
    )
