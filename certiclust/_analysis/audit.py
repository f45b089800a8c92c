"""How far a given clustering is from the best one."""

import math
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from certiclust._analysis.summary import ENDINGS
from certiclust._solve import rules_in, solve, solve_ruled
from certiclust._text import at_least, at_most, counted, figure, paragraph, tabulate
from certiclust.bnb.options import Options
from certiclust.core.arrays import Floats, Ints
from certiclust.core.clock import Clock
from certiclust.core.clustering import class_breaks, from_labels, nearest_center
from certiclust.core.errors import InputError
from certiclust.core.result import Result, Status
from certiclust.core.rules import OUTLIER, RULE_NAMES, Rules
from certiclust.core.threads import single_blas_thread
from certiclust.core.validation import check_data, check_points, check_seed

SAME_COST = 1e-12
"""Costs this close differ by the order of their sums alone."""
SHOWN_MOVES = 10


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """What `audit` returns. Printing it gives the report.

    Attributes
    ----------
    labels : ndarray of shape (n_samples,)
        The labels that were audited.
    objective : float
        Their sum of squares, with each cluster's mean as its centre.
    best : Result
        The best clustering found with as many clusters, and its proof. It never costs more.
    best_labels : ndarray of shape (n_samples,)
        That clustering under the audited labels' names, matched so that the fewest rows move.
    """

    labels: NDArray[Any]
    objective: float
    best: Result
    best_labels: NDArray[Any]

    @property
    def excess_at_least(self) -> float:
        """`objective / optimum - 1` is at least this, since the optimum costs no more than `best`."""
        return _excess(self.objective, self.best.objective)

    @property
    def excess_at_most(self) -> float:
        """`objective / optimum - 1` is at most this, since the optimum costs no less than the lower bound."""
        return _excess(self.objective, self.best.lower_bound)

    @property
    def moved(self) -> Ints:
        """The positions of the rows that the best clustering puts elsewhere."""
        return np.flatnonzero(self.labels != self.best_labels)

    def __repr__(self) -> str:
        costs = [
            ["your clustering", figure(self.objective, 7)],
            ["best clustering found", figure(self.best.objective, 7)],
            ["proven lower bound", figure(self.best.lower_bound, 7)],
        ]
        parts = [tabulate([[counted(len(self.best.centers), "cluster"), "sum of squares"], *costs])]
        parts.append(paragraph(self._verdict()))
        if len(self.moved):
            parts.append(self._moves())
        return "\n\n".join(parts)

    def _verdict(self) -> str:
        least, most = at_least(self.excess_at_least), at_most(self.excess_at_most)
        if self.excess_at_most == 0:
            text = "Your clustering is optimal."
        elif math.isinf(self.excess_at_least):
            text = "The optimum costs nothing, and your clustering does."
        elif len(self.moved):
            limit = "" if math.isinf(self.excess_at_most) else f" and at most {most}"
            text = f"Your clustering costs at least {least}{limit} more than the optimum."
        else:
            limit = "" if math.isinf(self.excess_at_most) else f" Yours costs at most {most} more than the optimum."
            text = f"No better clustering was found.{limit}"
        if len(self.moved):
            text += f" The best one moves {len(self.moved):,} of {counted(len(self.labels), 'row')}."
        if self.best.status != Status.OPTIMAL:
            text += f" {ENDINGS[self.best.status]}, so the bound may be loose. {self.best.advice}"
        return text

    def _moves(self) -> str:
        moves = Counter(zip(self.labels[self.moved].tolist(), self.best_labels[self.moved].tolist(), strict=True))
        rows = [[str(old), str(new), f"{count:,}"] for (old, new), count in moves.most_common(SHOWN_MOVES)]
        rest = moves.total() - sum(count for _, count in moves.most_common(SHOWN_MOVES))
        return tabulate([["from", "to", "rows"], *rows, *[["others", "", f"{rest:,}"]] * bool(rest)], left=2)


def audit(X: ArrayLike, labels: Any, sample_weight: ArrayLike | None = None, **options: Any) -> Audit:
    """Measure a clustering against the optimum with the same number of clusters.

    Parameters
    ----------
    X : array, DataFrame or sparse matrix of shape (n_samples, n_features)
        The data as it was clustered, after any scaling.
    labels : array of shape (n_samples,), or a fitted estimator such as KMeans
        Numbers or names. Each distinct label is a cluster. So is -1, unless `outliers` is given.
    sample_weight : array of shape (n_samples,), optional
    **options
        As in `solve`, except `init`: the search starts from the given clustering. That must obey any rules,
        in which cluster j is the one with the j-th label in sorted order. Text that spells numbers sorts by value.

    Examples
    --------
    >>> report = audit([[0, 0], [0, 1], [4, 0], [4, 1]], ["low", "high", "low", "high"])
    >>> report.objective, report.best.objective, report.excess_at_least
    (16.0, 1.0, 15.0)
    """
    if "init" in options:
        raise InputError("audit takes no init, as it starts from the labels: leave it out")
    points, weights = check_data(X, sample_weight, k=None)
    given = _check_labels(labels, points)
    if any(options.get(name) is not None for name in RULE_NAMES):
        return _audit_under_rules(points, weights, given, Options(**options))
    names, codes = _encoded(given)
    own = from_labels(points, weights, codes, len(names))
    best = solve(points, len(names), sample_weight=weights, init=own.centers, **options)
    if best.objective >= own.cost * (1 - SAME_COST):  # In a tie between optima, no row has a reason to move.
        bound = min(best.lower_bound, own.cost)
        kept = np.where(weights > 0, own.labels, nearest_center(points, own.centers))
        breaks = class_breaks(points, kept)
        best = replace(best, labels=kept, centers=own.centers, objective=own.cost, lower_bound=bound, breaks=breaks)
    return Audit(given, own.cost, best, names[_matching(best.labels, codes, len(names))[best.labels]])


def _audit_under_rules(points: Floats, weights: Floats, given: NDArray[Any], options: Options) -> Audit:
    clock, codes = Clock(options.time_limit), np.full(len(given), OUTLIER)
    kept = ~np.isin(given.astype(str), ["-1", "-1.0"]) if options.outliers else np.ones(len(given), bool)
    if not kept.any():
        raise InputError("labels marks every row as an outlier: give some of them a cluster")
    names, codes[kept] = _encoded(given[kept])
    rules = cast("Rules", rules_in(options, points, weights, len(names)))
    if broken := rules.violation(codes):
        raise InputError(f"the labels break a rule, so its optimum says nothing about them: {broken}")
    own, options.random_state = rules.clustering(points, weights, codes), check_seed(options.random_state)
    with clock.catching_interrupts(), single_blas_thread():
        best = solve_ruled(points, weights, rules, options, clock, codes)
    if best.objective >= own.cost * (1 - SAME_COST):
        bound = min(best.lower_bound, own.cost)
        best = replace(best, labels=own.labels, centers=own.centers, objective=own.cost, lower_bound=bound, breaks=None)
    renamed = np.arange(rules.k)
    for alike in rules.like_clusters:  # A name carries its limits, so only like clusters may trade names.
        both = np.isin(best.labels, alike) & np.isin(codes, alike)
        new, old = alike.searchsorted(best.labels[both]), alike.searchsorted(codes[both])
        renamed[alike] = alike[_matching(new, old, len(alike))]
    all_names = np.concatenate([names, given[~kept][:1]])
    return Audit(given, own.cost, best, all_names[np.append(renamed, OUTLIER)[best.labels]])


def _excess(cost: float, reference: float) -> float:
    return 0.0 if cost <= reference else cost / reference - 1 if reference > 0 else math.inf


def _check_labels(labels: Any, points: Floats) -> NDArray[Any]:
    if isinstance(labels, Result):
        labels = labels.labels
    elif hasattr(labels, "cluster_centers_"):
        centers = check_points(labels.cluster_centers_, "cluster_centers_", k=1)
        if centers.shape[1] != points.shape[1]:
            raise InputError(f"the estimator was fitted on {centers.shape[1]} columns, and X has {points.shape[1]}")
        labels = nearest_center(points, centers)
    elif hasattr(labels, "fit"):
        if not hasattr(labels, "labels_"):
            raise InputError(
                f"labels is a {type(labels).__name__} without labels_: fit it first. "
                "For a pipeline, pass the transformed data and the last step"
            )
        labels = labels.labels_
    array = np.asarray(labels)
    if array.shape not in ((len(points),), (len(points), 1)):
        raise InputError(f"labels has shape {array.shape}: pass one label for each of the {len(points)} rows")
    array = array.ravel()
    missing = import_module("pandas").isna(array) if array.dtype == object else array != array
    if np.any(missing):
        raise InputError(f"labels has no value in row {np.argmax(missing)}: label that row, or drop it from both")
    return array


def _encoded(labels: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
    """The distinct labels, and each row's position among them.

    Objects of mixed types sort only as text. Labels that all spell numbers go by value, as "10" must follow "9".
    """
    keys = np.array([f"{label}\t{isinstance(label, str)}" for label in labels]) if labels.dtype == object else labels
    _, firsts, codes = np.unique(keys, return_index=True, return_inverse=True)
    order = np.arange(len(firsts))
    if labels.dtype.kind in "OSUT":
        with suppress(TypeError, ValueError, OverflowError):
            order = np.argsort([float(label) for label in labels[firsts]], kind="stable")
    return labels[firsts[order]], np.argsort(order)[codes]


def _matching(new: Ints, old: Ints, k: int) -> Ints:
    """For each new cluster the old one whose name it takes, so that most rows keep their name."""
    from scipy.sparse import csr_array, eye_array, hstack
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    # Only clusters that share rows are paired. Each may stay unpaired instead, for less than one row's worth in all.
    shared = csr_array((np.full(len(new), k + 1.0), (new, old)), shape=(k, k))
    matched: Ints = min_weight_full_bipartite_matching(hstack([shared, eye_array(k)], "csr"), maximize=True)[1]
    matched[matched >= k] = np.setdiff1d(np.arange(k), matched)
    return matched
