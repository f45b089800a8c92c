"""`solve`: validate, prepare, search, and state the outcome on the caller's data."""

import math
import warnings
from concurrent.futures import Executor
from contextlib import nullcontext, suppress
from dataclasses import fields, replace
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from certiclust.bnb import tuning
from certiclust.bnb.options import Options, with_option_docs
from certiclust.bnb.prepare import Prepared, prepare
from certiclust.bnb.search.history import Callback, History, advice
from certiclust.bnb.solver import BoundedCenters, sampled_centers, search
from certiclust.core import validation
from certiclust.core.arrays import Floats, Ints
from certiclust.core.clock import Clock, Stopped
from certiclust.core.clustering import Clustering, class_breaks, from_centers
from certiclust.core.errors import FewDistinctPointsWarning, InputError
from certiclust.core.result import Result, Status, is_proved
from certiclust.core.rules import RULE_NAMES, Rules, check_rules
from certiclust.core.threads import single_blas_thread

if TYPE_CHECKING:
    from distributed import Client

    from certiclust.bnb.certify import Certifier
    from certiclust.bnb.paper.plugins import Branching, LowerBound
    from certiclust.bnb.resume import SavedSearch

_FINISH_SECONDS = 3e-10  # For each row, centre and column.


class _Files(NamedTuple):
    """What the options `certificate` and `resume` bring."""

    certifier: "Certifier | None" = None
    best: Clustering | None = None
    saved: "SavedSearch | None" = None

    def checked(self, options: Options) -> "_Files":
        """Only `solve` opens them. Its other callers would ignore the options, or write one file many times."""
        if self is _NO_FILES and (options.certificate is not None or options.resume is not None):
            raise InputError("certificate and resume are for a single search: call solve")
        return self


_NO_FILES = _Files()


@with_option_docs
def solve(
    X: ArrayLike,
    k: int,
    sample_weight: ArrayLike | None = None,
    *,
    gap: float = 1e-4,
    time_limit: float | None = 60.0,
    node_limit: int | None = None,
    bound: "str | LowerBound" = "auto",
    heuristic: str = "auto",
    backend: str = "compiled",
    group_size: int | None = None,
    grouping: str = "fixed",
    branching: "Branching | None" = None,
    as_published: bool = False,
    n_jobs: int | None = None,
    init: ArrayLike | None = None,
    executor: "Executor | Client | None" = None,
    callback: Callback | None = None,
    keep_tree: bool = False,
    random_state: Any = 0,
    certificate: str | PathLike[str] | None = None,
    resume: str | PathLike[str] | None = None,
    size_min: ArrayLike | None = None,
    size_max: ArrayLike | None = None,
    row_size: ArrayLike | None = None,
    must_link: ArrayLike | None = None,
    cannot_link: ArrayLike | None = None,
    outliers: float | None = None,
    fixed_centers: ArrayLike | None = None,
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
    InfeasibleError
        If no clustering can obey the rules.
    """
    given = dict(locals())  # The signature repeats the options only so that editors can complete them.
    options = Options(**{option.name: given[option.name] for option in fields(Options)})
    clock = Clock(time_limit)
    points, weights = validation.check_data(X, sample_weight, validation.check_integer(k, "k"))
    k = validation.check_cluster_count(k, len(points))
    options.random_state = validation.check_seed(random_state)
    options.init = None if init is None else _check_init(init, k, points.shape[1])
    rules = rules_in(options, points, weights, k)
    files = _open_files(points, weights, k, options, rules)
    saving = files.certifier.before_termination(clock) if files.certifier else nullcontext()
    with saving, clock.catching_interrupts(), single_blas_thread():
        clock.limit -= finishing_seconds(points, k)
        if rules is not None:
            return solve_ruled(points, weights, rules, options, clock, files=files)
        return solve_prepared(
            points, weights, try_prepare(points, weights, options, clock, files), k, options, clock, files
        )


def _check_init(init: ArrayLike, k: int, columns: int) -> Floats:
    centers = validation.check_data(init, name="init")[0]
    if centers.shape != (k, columns):
        wrong = "the number of " + ("clusters" if len(centers) != k else "features of the data")
        raise InputError(f"The shape of the initial centers {centers.shape} does not match {wrong}: correct init")
    return centers


def rules_in(options: Options, points: Floats, weights: Floats, k: int) -> Rules | None:
    """The checked rules among the options, or None if there are none."""
    given = {name: getattr(options, name) for name in RULE_NAMES if getattr(options, name) is not None}
    return check_rules(points, weights, k, **given) if given else None


def finishing_seconds(points: Floats, k: int) -> float:
    """The time to keep back from a limit for labelling the rows."""
    n, d = points.shape
    tried = min(k, 4 * k ** (1 - 1 / d))
    return float(_FINISH_SECONDS * n * (tried + 20) * (d + 2)) if points.size > 100_000 else 0.0


def try_prepare(
    points: Floats, weights: Floats, options: Options, clock: Clock, files: _Files = _NO_FILES
) -> Prepared | Status:
    """The prepared data, or why the run had to end before it was ready. A resumed run would then lose its bound."""
    try:
        return prepare(points, weights, Clock() if files.saved else clock, turn=not options.as_published)
    except Stopped as stop:
        return stop.status


def _open_files(points: Floats, weights: Floats, k: int, options: Options, rules: Rules | None) -> _Files:
    if options.certificate is None and options.resume is None:
        return _NO_FILES
    if options.resume is not None and options.init is not None:
        raise InputError("resume starts from the clustering in its file: leave out init")
    from certiclust.bnb.certify import Certifier  # Other runs never load these.
    from certiclust.bnb.resume import load

    rules, path = rules or check_rules(points, weights, k), options.certificate
    certifier = None if path is None else Certifier(path, points, weights, rules, options.gap)
    return (
        _Files(certifier)
        if options.resume is None
        else _Files(certifier, *load(options.resume, points, weights, rules))
    )


def solve_prepared(
    points: Floats,
    weights: Floats,
    prepared: Prepared | Status,
    k: int,
    options: Options,
    clock: Clock,
    files: _Files = _NO_FILES,
) -> Result:
    """Solve for one k on checked rows and options, and the outcome of `try_prepare`, which several k's may share."""
    history, (certifier, best, saved) = History(clock, options.callback), files.checked(options)
    init = best.centers if best else cast("Floats | None", options.init)
    if isinstance(prepared, Prepared) and not saved and finishing_seconds(points, k) > clock.remaining + tuning.SLICE:
        prepared = Status.TIME_LIMIT  # Even a first clustering of the working points would take too long.
    if isinstance(prepared, Status):
        start = sampled_centers(points, weights, k, options.random_state) if init is None else init
        outcome = BoundedCenters(start, 0.0, prepared, costs_something=False)
    elif len(prepared.distinct) <= k:
        outcome = _one_center_each(prepared.distinct, k)
    else:
        outcome = search(prepared, k, options, clock, init, history, certifier, saved)
    found = from_centers(points, weights, outcome.centers)
    if best and best.cost < found.cost:  # Working coordinates may be too rough to hold the file's centres.
        found = from_centers(points, weights, best.centers)
    return _result(points, weights, found, outcome, options, clock, history, certifier)


def solve_ruled(
    points: Floats,
    weights: Floats,
    rules: Rules,
    options: Options,
    clock: Clock,
    start: Ints | None = None,
    files: _Files = _NO_FILES,
) -> Result:
    """Solve on checked rows, options and rules. `start` may give labels that obey them."""
    if not rules.kinds:
        prepared = try_prepare(points, weights, options, clock, files)
        return replace(solve_prepared(points, weights, prepared, rules.k, options, clock, files), rules=rules)
    from certiclust.bnb.ruled_solver import search_ruled  # Runs without rules never load its kernels.

    history = History(clock, options.callback)
    certifier, best, saved = files.checked(options)
    start = best.labels if best else start
    outcome = search_ruled(points, weights, rules, options, clock, history, start, certifier, saved)
    found = rules.clustering(points, weights, cast("Ints", outcome.labels))
    if broken := rules.violation(found.labels):
        raise RuntimeError(f"the search broke a rule, as {broken}: please report this")
    return replace(_result(points, weights, found, outcome, options, clock, history, certifier), rules=rules)


def _result(
    points: Floats,
    weights: Floats,
    found: Clustering,
    outcome: BoundedCenters,
    options: Options,
    clock: Clock,
    history: History,
    certifier: "Certifier | None",
) -> Result:
    labels, centers, objective = found
    if not math.isfinite(objective) or (objective / max(weights.max(), 1) < 1e-290 and outcome.costs_something):
        raise InputError("the sum of squares of X is beyond the range of floating point: rescale X or sample_weight")
    if outcome.lower_bound > objective * (1 + 1e-9):
        raise RuntimeError(f"the bound {outcome.lower_bound} exceeds the known cost {objective}: please report this")
    bound = min(outcome.lower_bound, objective)
    if certifier:
        certifier.save(found, bound)
    status: Status = Status.STALLED if outcome.status == Status.OPTIMAL else outcome.status
    if is_proved(objective, bound, options.gap):
        status = Status.OPTIMAL
    with suppress(Stopped):
        remaining = history.records[-1].remaining if history.records and status != Status.OPTIMAL else None
        history.record(outcome.nodes, objective, bound, remaining)
    records, tree = tuple(history.records), outcome.tree
    breaks = class_breaks(points, labels) if outcome.labels is None else None
    hint = advice(status, history.records, history.ended_early)
    ending = Status.INTERRUPTED if clock.interrupted else status
    return Result(labels, centers, objective, bound, ending, outcome.nodes, clock.elapsed, records, tree, hint, breaks)


def _one_center_each(distinct: Floats, k: int) -> BoundedCenters:
    if len(distinct) < k:
        message = f"there are fewer distinct points ({len(distinct)}) than clusters ({k}), so some clusters are empty"
        warnings.warn(message, FewDistinctPointsWarning, stacklevel=4)
    centers = distinct[np.minimum(np.arange(k), len(distinct) - 1)]
    return BoundedCenters(centers, 0.0, Status.OPTIMAL, costs_something=False)
