"""How well each cluster survives resampling (Hennig, "Cluster-wise assessment of cluster stability").

Every resample is solved to the same gap, so a cluster that dissolves does so because of the data, not of a poor start.
"""

from typing import Any, NamedTuple

import numpy as np

from certiclust._solve import solve
from certiclust.core.arrays import Floats, Ints
from certiclust.core.clock import Clock
from certiclust.core.result import Result, Status
from certiclust.core.validation import check_seed, check_weights

STABLE = 0.75
DISSOLVED = 0.5


class Stability(NamedTuple):
    jaccard: Floats
    """For each cluster, its mean Jaccard similarity to the most similar cluster of a resample. NaN if never drawn."""
    resamples: int
    unproved: int
    """The resamples whose share of the time was too short for a proof."""

    def __str__(self) -> str:
        luck = f" {self.unproved} of them had too little time for a proof, so luck may play a part."
        return (
            f"Stability is the mean overlap of a cluster with its closest match in {self.resamples} resamples of the "
            f"rows: from {STABLE} it is stable, and at {DISSOLVED} or less it dissolves.{luck if self.unproved else ''}"
        )


def stability(
    points: Floats,
    result: Result,
    sample_weight: Floats | None,
    resamples: int,
    time_limit: float | None,
    **options: Any,
) -> Stability:
    """Draw the rows with replacement, each with its weight. The resamples share `time_limit`."""
    n, k, weights = len(points), len(result.centers), check_weights(sample_weight, len(points))
    rng, clock = np.random.default_rng(check_seed(options.get("random_state", 0))), Clock(time_limit)
    similarities, unproved = [], 0
    for left in range(resamples, 0, -1):
        drawn = weights * np.bincount(rng.choice(np.flatnonzero(weights), np.count_nonzero(weights)), minlength=n)
        again = solve(points, k, drawn, init=result.centers, time_limit=clock.remaining / left, **options)
        if again.status == Status.INTERRUPTED:
            raise KeyboardInterrupt
        similarities.append(_best_jaccard(result.labels, again.labels, weights * (drawn > 0), k))
        unproved += again.status != Status.OPTIMAL
    return Stability(np.ma.masked_invalid(similarities).mean(axis=0).filled(np.nan), resamples, unproved)


def _best_jaccard(old: Ints, new: Ints, weights: Floats, k: int) -> Floats:
    shared = np.bincount(old * k + new, weights, k * k).reshape(k, k)
    sizes = shared.sum(axis=1, keepdims=True)
    return np.asarray((shared / np.where(sizes > 0, sizes + shared.sum(axis=0) - shared, np.nan)).max(axis=1))
