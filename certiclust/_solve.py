"""`solve`: validate, prepare, search, and state the outcome on the caller's data."""

from concurrent.futures import Executor
from dataclasses import fields
from typing import Any

from numpy.typing import ArrayLike

from certiclust._run import finishing_seconds, solve_prepared, try_prepare
from certiclust.bnb.options import Options, with_option_docs
from certiclust.bnb.search.history import Callback
from certiclust.core import validation
from certiclust.core.arrays import Floats
from certiclust.core.clock import Clock
from certiclust.core.errors import InputError
from certiclust.core.result import Result
from certiclust.core.threads import single_blas_thread


@with_option_docs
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
    X : array-like or sparse matrix of shape (n_samples, n_features)
        A flat sequence is one feature.
    k : int
        The number of clusters.
    sample_weight : array-like of shape (n_samples,), optional
        A weight of 2 acts like two equal rows. A row of weight 0 is labelled but moves no centre.
    {options}

    Raises
    ------
    InputError
        If an argument cannot be used.
    """
    given = dict(locals())  # The signature repeats the options only so that editors can complete them.
    options = Options(**{option.name: given[option.name] for option in fields(Options)})
    clock = Clock(time_limit)
    points, weights = validation.check_data(X, sample_weight, validation.check_integer(k, "k"))
    k = validation.check_cluster_count(k, len(points))
    seed = validation.check_seed(random_state)
    start = None if init is None else _check_init(init, k, points.shape[1])
    with clock.catching_interrupts(), single_blas_thread():
        clock.limit -= finishing_seconds(points, k)
        prepared = try_prepare(points, weights, clock)
        return solve_prepared(points, weights, prepared, k, options, clock, start, callback, seed)


def _check_init(init: ArrayLike, k: int, columns: int) -> Floats:
    centers = validation.check_data(init, name="init")[0]
    if centers.shape != (k, columns):
        wrong = "the number of " + ("clusters" if len(centers) != k else "features of the data")
        raise InputError(f"The shape of the initial centers {centers.shape} does not match {wrong}: correct init")
    return centers
