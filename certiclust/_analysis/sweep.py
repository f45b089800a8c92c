"""`sweep`: the best clustering for each of several k. Starts and costs pass upwards, and bounds downwards."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property, partial
from itertools import islice
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from certiclust._analysis.scheduler import share_time
from certiclust._analysis.silhouette import Sample, sample_rows, silhouettes, structure_warning
from certiclust._solve import finishing_seconds, rules_in, solve_prepared, solve_ruled, try_prepare
from certiclust._text import figure, paragraph, percent, tabulate
from certiclust.bnb.heuristics.coarsening import coarsest
from certiclust.bnb.heuristics.local import descend
from certiclust.bnb.options import Options
from certiclust.bnb.parallel.workers import count_workers
from certiclust.bnb.prepare import Prepared
from certiclust.core import validation
from certiclust.core.arrays import Floats, Ints
from certiclust.core.clock import Clock, Stopped
from certiclust.core.clustering import class_breaks, extend_centers, from_centers, lloyd
from certiclust.core.errors import InputError
from certiclust.core.result import Progress, Result, Status, is_proved, status_text
from certiclust.core.rules import RULE_NAMES, check_rules
from certiclust.core.threads import single_blas_thread

MOST_KS = 1_000
"""Each has a label for every row."""


@dataclass(frozen=True, slots=True)
class SweepProgress(Progress):
    k: int


class Sweep(Sequence[Result]):
    """The results of `sweep`, in the order in which the k's were given. Printing it gives the elbow table.

    Attributes
    ----------
    ks : list of int
    objectives, lower_bounds : ndarray
        The optimum for each k lies between the two. Without rules, neither rises with k.
    smallest : ndarray
        The number of rows in the smallest cluster.
    silhouettes : ndarray
        The mean silhouette width, from a sample if there are more than 2,000 rows. NaN for one cluster.
    """

    def __init__(self, results: Sequence[Result], sample: Sample) -> None:
        self._results, self._sample = tuple(results), sample
        self.ks = [len(result.centers) for result in results]
        self.objectives = np.array([result.objective for result in results])
        self.lower_bounds = np.array([result.lower_bound for result in results])

    @cached_property
    def smallest(self) -> Ints:
        return np.array(
            [np.bincount(own.labels + 1, minlength=k + 1)[1:].min() for k, own in zip(self.ks, self, strict=True)]
        )

    @cached_property
    def silhouettes(self) -> Floats:
        return silhouettes(self._sample, [result.labels for result in self])

    def for_k(self, k: int) -> Result:
        """The result with k clusters. Square brackets go by position."""
        if k not in self.ks:
            raise InputError(f"the sweep has no result for k={k}: choose from {self.ks}")
        return self[self.ks.index(k)]

    def __len__(self) -> int:
        return len(self._results)

    @overload
    def __getitem__(self, index: int) -> Result: ...
    @overload
    def __getitem__(self, index: slice) -> "Sweep": ...
    def __getitem__(self, index: int | slice) -> "Result | Sweep":
        return Sweep(self._results[index], self._sample) if isinstance(index, slice) else self._results[index]

    def __repr__(self) -> str:
        rows = [["k", "cost", "lower bound", "gap", "fall", "smallest", "silhouette", "status"]]
        for before, result, smallest, width in zip(
            [0.0, *self.objectives], self, self.smallest, self.silhouettes, strict=False
        ):
            fall = f"{1 - result.objective / before:.1%}" if before > 0 else ""
            costs = (figure(result.objective, 7), figure(result.lower_bound, 7), percent(result.gap), fall)
            silhouette = "" if np.isnan(width) else f"{width:.3f}"
            rows.append([str(len(result.centers)), *costs, f"{smallest:,}", silhouette, status_text(result)])
        reading = "The least possible cost for each k lies between its lower bound and its cost."
        if not np.isnan(self.silhouettes).all():
            reading += (
                " Look for the k after which the cost falls much more slowly. The silhouette is highest at "
                f"k = {self.ks[np.nanargmax(self.silhouettes)]}. No proof says which k is right."
            ) + structure_warning(float(np.nanmax(self.silhouettes)))
        if any(result.status == Status.TIME_LIMIT for result in self):
            reading += " The time limit is for all the k's together."
        return f"{tabulate(rows, left=0, last_left=1)}\n\n{paragraph(reading)}"


class SweepInterrupted(KeyboardInterrupt):
    """Ctrl-C during a sweep. The attribute `sweep` holds a clustering and a valid bound for every k."""

    def __init__(self, sweep: Sweep) -> None:
        super().__init__()
        self.sweep = sweep


def sweep(
    X: ArrayLike,
    ks: Iterable[int],
    sample_weight: ArrayLike | None = None,
    *,
    rules: Callable[[int], Mapping[str, Any]] | None = None,
    **options: Any,
) -> Sweep:
    """Solve for each k, with the data prepared once and each k started from the one below.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
    ks : iterable of int
        Such as `range(2, 11)`.
    sample_weight : array-like of shape (n_samples,), optional
    rules : callable, optional
        Gives the rules that depend on k, as in `lambda k: {"size_max": 1.1 * len(X) / k}`.
    **options
        As in `solve`, except `init`. `time_limit` is for the whole sweep, and `node_limit` for each k.
        Rules given here apply to each k as they are, and must be possible for all.
        A sweep that finishes gives the same answers for any `n_jobs`.
        `callback` gets each `Progress` record with its `k`, and stops the whole sweep by returning True.

    Raises
    ------
    KeyboardInterrupt
        After Ctrl-C, so that an enclosing loop stops too. Its attribute `sweep` holds the results so far.

    Examples
    --------
    >>> sweep([[0, 0], [0, 1], [4, 0], [4, 1]], range(1, 5)).objectives.tolist()
    [17.0, 1.0, 0.5, 0.0]
    """
    known = [option.name for option in fields(Options) if option.name != "init"]
    if unknown := [name for name in options if name not in known]:
        raise InputError(f"sweep has no option {unknown[0]}: choose from {', '.join(known)}")
    settings = Options(**options)
    clock = Clock(settings.time_limit)
    if isinstance(ks, str) or not isinstance(ks, Iterable):
        raise InputError(f"ks must be several numbers of clusters, such as range(2, 11), not {ks!r}")
    asked = [validation.check_integer(k, "k") for k in islice(ks, MOST_KS + 1)]
    points, weights = validation.check_data(X, sample_weight, max(asked, default=1))
    rising = sorted({validation.check_cluster_count(k, len(points)) for k in asked})
    if len(asked) > (most := max(1, min(MOST_KS, validation.MAX_VALUES // len(points)))) or not asked:
        raise InputError(f"a sweep of {len(points):,} rows takes from 1 to {most:,} values of k: change ks")
    seed = validation.check_seed(settings.random_state)
    checked = {k: rules_in(_with_rules(settings, rules(k)) if rules else settings, points, weights, k) for k in rising}
    is_free = not any(own and own.kinds for own in checked.values())
    callback_lock, stopped_by_callback = threading.Lock(), threading.Event()

    def report(k: int, progress: Progress) -> bool:
        with callback_lock:
            if settings.callback is not None and settings.callback(SweepProgress(**asdict(progress), k=k)):
                stopped_by_callback.set()
                clock.interrupted = True
        return clock.interrupted

    # One search at a time can keep a cluster busy, and Pyomo's solvers capture the process's output streams.
    threads = count_workers(settings.n_jobs)
    at_once = 1 if settings.executor or settings.backend == "pyomo" else min(threads, len(rising))
    each = replace(settings, n_jobs=-(-threads // at_once), random_state=seed)

    with clock.catching_interrupts(), single_blas_thread():
        clock.limit -= sum(finishing_seconds(points, k) for k in rising)
        prepared = try_prepare(points, weights, settings, clock) if is_free else None
        starts = warm_starts(prepared, rising, clock, seed) if isinstance(prepared, Prepared) else {}

        def solve_one(k: int, own: Clock) -> Result:
            for_k = replace(each, init=starts.get(k), callback=partial(report, k))
            if prepared is None:
                result = solve_ruled(points, weights, checked[k] or check_rules(points, weights, k), for_k, own)
            else:
                result = solve_prepared(points, weights, prepared, k, for_k, own)
            return replace(result, rules=checked[k])

        results = share_time(solve_one, rising, clock, at_once)
        if is_free:  # Under a least size, a further cluster can raise the optimum.
            results = reconcile(points, weights, results, settings.gap)
        by_k = dict(zip(rising, results, strict=True))
    outcome = Sweep([by_k[k] for k in asked], sample_rows(points, weights))
    if clock.interrupted and not stopped_by_callback.is_set():
        raise SweepInterrupted(outcome)
    return outcome


def _with_rules(settings: Options, given: Any) -> Options:
    if not isinstance(given, Mapping) or not set(given) <= set(RULE_NAMES):
        raise InputError(f"rules must return a dict, empty or with some of {', '.join(RULE_NAMES)}, not {given!r}")
    return replace(settings, **given)


def warm_starts(prepared: Prepared, ks: list[int], clock: Clock, seed: int) -> dict[int, Floats]:
    """A local optimum for each k in rising order, grown from the one before, for as long as the clock allows.

    The starts come before any search and from none, so that the searches can run in any order.
    """
    starts: dict[int, Floats] = {}
    rng, centers = np.random.default_rng(seed), prepared.geometry.points[:1]
    with suppress(Stopped):
        for k in ks:
            if 1 < k < len(prepared.distinct):
                clock.check()
                summary = coarsest(prepared.problem(k), clock.check)
                centers = extend_centers(summary.points, summary.weights, centers, k, rng)
                centers = descend(summary, centers, clock.check)[0].centers
                starts[k] = prepared.to_original(centers)
    return starts


def reconcile(points: Floats, weights: Floats, results: list[Result], gap: float) -> list[Result]:
    """Make the costs and the bounds of results with rising k fall, as the optima do.

    A further centre never raises the least cost. So the centres for a smaller k, with any others added, are a
    clustering for a larger one, and a lower bound for a larger k holds for each smaller one.
    """
    falling = results[:1]
    for result in results[1:]:
        previous = falling[-1]
        falls = result.objective <= previous.objective
        falling.append(result if falls else _extended(points, weights, previous, result))
    bounds = np.maximum.accumulate([result.lower_bound for result in reversed(falling)])[::-1]
    return [_with_bound(result, float(bound), gap) for result, bound in zip(falling, bounds, strict=True)]


def _extended(points: Floats, weights: Floats, smaller: Result, result: Result) -> Result:
    """The result, with the smaller one's centres and some more in place of its own."""
    centers = extend_centers(points, weights, smaller.centers, len(result.centers), np.random.default_rng(0))
    centers = lloyd(points, weights, centers, Clock(None if result.status == Status.OPTIMAL else 0).check).centers
    labels, centers, cost = from_centers(points, weights, centers)
    cost = min(cost, smaller.objective)  # Only the order of the sum can make it larger.
    return replace(result, labels=labels, centers=centers, objective=cost, breaks=class_breaks(points, labels))


def _with_bound(result: Result, bound: float, gap: float) -> Result:
    bound = min(bound, result.objective)
    last = result.history[-1]
    if (last.objective, last.lower_bound) != (result.objective, bound):
        final = Progress(result.seconds, result.nodes, result.objective, bound)
        result = replace(result, lower_bound=bound, history=(*result.history, final))
    if is_proved(result.objective, bound, gap) and result.status != Status.INTERRUPTED:
        return replace(result, status=Status.OPTIMAL, advice="")
    return result
