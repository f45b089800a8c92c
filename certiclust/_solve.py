"""`solve`: validate, prepare, search, and state the outcome on the caller's data."""

import math
import warnings
from concurrent.futures import Executor
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from certiclust.bnb.history import Callback, History, advice
from certiclust.bnb.options import Options
from certiclust.bnb.prepare import Prepared, prepare
from certiclust.bnb.solver import Outcome, sampled_outcome, search
from certiclust.core import validation
from certiclust.core.arrays import Floats
from certiclust.core.breaks import class_breaks
from certiclust.core.clock import Clock, Stopped
from certiclust.core.clustering import from_centers
from certiclust.core.errors import FewDistinctPointsWarning, InputError
from certiclust.core.result import Result, Status, relative_gap
from certiclust.core.threads import single_blas_thread

_FINISH_SECONDS = 3e-10  # For each row, centre and column.


def solve(
    X: ArrayLike,
    k: int,
    sample_weight: ArrayLike | None = None,
    *,
    gap: float = 1e-4,
    time_limit: float | None = 60.0,
    node_limit: int | None = None,
    bound: str = "auto",
    heuristic: str = "auto",
    backend: str = "compiled",
    group_size: int | None = None,
    grouping: str = "fixed",
    n_jobs: int | None = None,
    init: ArrayLike | None = None,
    executor: Executor | None = None,
    callback: Callback | None = None,
    keep_tree: bool = False,
    random_state: Any = 0,
) -> Result:
    """Find the k clusters with the least sum of squares, and prove how close to the least it is.

    A limit or Ctrl-C ends the run with the best clustering so far and a valid bound; `Result.status` says why.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        A flat sequence is one feature.
    k : int
        The number of clusters.
    sample_weight : array-like of shape (n_samples,), optional
        A weight of 2 acts like two equal rows. A row of weight 0 is labelled but moves no centre.
    gap : float
        Stop once `(objective - lower_bound) / objective` is at most this. The least allowed is 1e-9.
    time_limit : float or None
        In seconds, not counting compilation.
    node_limit : int, optional
        The most search nodes to bound.
    bound : {"auto", "assignment", "sdp", "lb1", "lb2", "lb3"}
        "auto" suits any data. The last three are those of Hua, Shi and Cao.
    heuristic : {"auto", "ub1", "ub2"}
        Where clusterings come from. The last two are those of Hua, Shi and Cao.
    backend : {"compiled", "pyomo"}
        "pyomo" runs LB2, LB3 and UB2 on the Pyomo models, with HiGHS and Ipopt.
    group_size : int, optional
        The points in each group of LB2 and LB3. With 1, LB2 works on single points.
    grouping : {"fixed", "adaptive"}
        Whether LB2 and LB3 regroup the points at each node.
    n_jobs : int, optional
        Threads; by default, one for each available core. A run that finishes gives the same answer for any number.
    init : array-like of shape (k, n_features), optional
        Centres to start from.
    executor : concurrent.futures.Executor, optional
        Workers beyond this process, such as a Dask client's `get_executor()`.
    callback : callable, optional
        Gets each `Progress` record, and stops the run by returning True.
    keep_tree : bool
        Whether to return the search tree in `Result.tree`.
    random_state : int, numpy.random.RandomState or None
        It changes the path of the search and the choice among tied optima, never the validity of the bound.

    Returns
    -------
    Result

    Raises
    ------
    InputError
        If an argument cannot be used.
    """
    options = Options(
        gap, time_limit, node_limit, bound, heuristic, backend, group_size, grouping, n_jobs, executor, keep_tree
    )
    clock = Clock(time_limit)
    points = validation.check_points(X)
    weights = validation.check_weights(sample_weight, len(points))
    k = validation.check_cluster_count(k, len(points))
    seed = validation.check_seed(random_state)
    start = None if init is None else _check_init(init, k, points.shape[1])
    if callback is not None and not callable(callback):
        raise InputError(f"callback must be a function of one Progress record, not {callback!r}")
    with clock.catching_interrupts(), single_blas_thread(points.size):
        clock.limit -= finishing_seconds(points, k)
        prepared = try_prepare(points, weights, clock)
        return solve_prepared(points, weights, prepared, k, options, clock, start, callback, seed)


def finishing_seconds(points: Floats, k: int) -> float:
    """The time to keep back from a limit for labelling the rows."""
    return _FINISH_SECONDS * len(points) * (k + 20) * (points.shape[1] + 2) if points.size > 100_000 else 0.0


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
    if relative_gap(objective, lower_bound) <= options.gap:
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


def _check_init(init: ArrayLike, k: int, columns: int) -> Floats:
    if isinstance(init, str):
        raise InputError(f"init must be an array of {k} centres or None, not {init!r}")
    centers = validation.check_points(init, "init")
    if centers.shape != (k, columns):
        raise InputError(f"init has shape {centers.shape}: pass {k} centres with {columns} columns each")
    return centers
