"""`solve`: validate, prepare, search, and state the outcome on the caller's data."""

from concurrent.futures import Executor
from typing import Any

from numpy.typing import ArrayLike

from certiclust._run import finishing_seconds, solve_prepared, try_prepare
from certiclust.bnb.options import Options
from certiclust.bnb.search.history import Callback
from certiclust.core import validation
from certiclust.core.arrays import Floats
from certiclust.core.clock import Clock
from certiclust.core.errors import InputError
from certiclust.core.result import Result
from certiclust.core.threads import single_blas_thread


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
    with clock.catching_interrupts(), single_blas_thread():
        clock.limit -= finishing_seconds(points, k)
        prepared = try_prepare(points, weights, clock)
        return solve_prepared(points, weights, prepared, k, options, clock, start, callback, seed)


def _check_init(init: ArrayLike, k: int, columns: int) -> Floats:
    if isinstance(init, str):
        raise InputError(f"init must be an array of {k} centres or None, not {init!r}")
    centers = validation.check_points(init, "init")
    if centers.shape != (k, columns):
        raise InputError(f"init has shape {centers.shape}: pass {k} centres with {columns} columns each")
    return centers
