"""The adapter to this package's own branch and bound, and the only module of `models` that imports it."""

import warnings

from certiclust._solve import solve
from certiclust.core.clock import Clock
from certiclust.core.errors import FewDistinctPointsWarning
from certiclust.core.result import Result, Status
from certiclust.models import tuning
from certiclust.models.formulations.base import Formulation


def free_optimum(data: Formulation, gap: float, clock: Clock) -> Result:
    """Plain k-means on the model's data, in a share of the time."""
    seconds = min(tuning.START_SHARE * clock.remaining, tuning.MOST_START_SECONDS)
    with warnings.catch_warnings(action="ignore", category=FewDistinctPointsWarning):
        result = solve(data.points, data.k, data.weights, gap=max(gap, tuning.LEAST_GAP), time_limit=seconds, n_jobs=1)
    clock.interrupted |= result.status == Status.INTERRUPTED
    return result
