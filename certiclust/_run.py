"""One search on valid rows, and its outcome stated on the caller's data."""

import math
import warnings
from contextlib import suppress

import numpy as np

from certiclust.bnb import tuning
from certiclust.bnb.options import Options
from certiclust.bnb.prepare import Prepared, prepare
from certiclust.bnb.search.history import Callback, History, advice
from certiclust.bnb.solver import Outcome, sampled_outcome, search
from certiclust.core.arrays import Floats
from certiclust.core.breaks import class_breaks
from certiclust.core.clock import Clock, Stopped
from certiclust.core.clustering import from_centers
from certiclust.core.errors import FewDistinctPointsWarning, InputError
from certiclust.core.result import Result, Status, is_proved

_FINISH_SECONDS = 3e-10  # For each row, centre and column.


def finishing_seconds(points: Floats, k: int) -> float:
    """The time to keep back from a limit for labelling the rows."""
    n, d = points.shape
    tried = min(k, 4 * k ** (1 - 1 / d))
    return float(_FINISH_SECONDS * n * (tried + 20) * (d + 2)) if points.size > 100_000 else 0.0


def try_prepare(points: Floats, weights: Floats, clock: Clock) -> Prepared | Status:
    """The prepared data, or why the run had to end before it was ready."""
    try:
        return prepare(points, weights, clock)
    except Stopped as stop:
        return stop.status


def solve_prepared(
    points: Floats,
    weights: Floats,
    prepared: Prepared | Status,
    k: int,
    options: Options,
    clock: Clock,
    init: Floats | None = None,
    callback: Callback | None = None,
    seed: int = 0,
) -> Result:
    """Solve for one k on valid rows and the outcome of `try_prepare`, which several k's may share."""
    history = History(clock, callback)
    if isinstance(prepared, Prepared) and finishing_seconds(points, k) > clock.remaining + tuning.SLICE:
        prepared = Status.TIME_LIMIT  # Even a first clustering of the working points would take too long.
    if isinstance(prepared, Status):
        outcome = sampled_outcome(points, weights, k, init, seed, prepared)
    elif len(prepared.distinct) <= k:
        outcome = _one_center_each(prepared.distinct, k)
    else:
        outcome = search(prepared, k, options, clock, init, history, seed)

    labels, centers, objective = from_centers(points, weights, outcome.centers)
    if not math.isfinite(objective) or (objective / max(weights.max(), 1) < 1e-290 and outcome.costs_something):
        raise InputError("the sum of squares of X is beyond the range of floating point: rescale X or sample_weight")
    if outcome.lower_bound > objective * (1 + 1e-9):
        raise RuntimeError(f"the bound {outcome.lower_bound} exceeds the known cost {objective}: please report this")
    lower_bound = min(outcome.lower_bound, objective)
    status: Status = Status.STALLED if outcome.status == Status.OPTIMAL else outcome.status
    if is_proved(objective, lower_bound, options.gap):
        status = Status.OPTIMAL
    with suppress(Stopped):
        history.record(outcome.nodes, objective, lower_bound)
    return Result(
        labels,
        centers,
        objective,
        lower_bound,
        Status.INTERRUPTED if clock.interrupted else status,
        outcome.nodes,
        clock.elapsed,
        tuple(history.records),
        outcome.tree,
        advice(status, history.records, options.gap),
        class_breaks(points, labels),
    )


def _one_center_each(distinct: Floats, k: int) -> Outcome:
    if len(distinct) < k:
        message = f"there are fewer distinct points ({len(distinct)}) than clusters ({k}), so some clusters are empty"
        warnings.warn(message, FewDistinctPointsWarning, stacklevel=4)
    centers = distinct[np.minimum(np.arange(k), len(distinct) - 1)]
    return Outcome(centers, 0.0, Status.OPTIMAL, costs_something=False)
