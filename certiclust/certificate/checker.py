"""`verify`: the steps of a check, in order."""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from certiclust.certificate import matrices, pricing
from certiclust.certificate.bans import bans_leave_nothing
from certiclust.certificate.file import Arrays, CertificateError, NotCheckedError, opened, require
from certiclust.certificate.frame import Working, working_points
from certiclust.certificate.line import line_bound
from certiclust.certificate.pairs import pairs_bound
from certiclust.certificate.ruled_pricing import ruled_prices_reach
from certiclust.certificate.rules import OUTLIER, checked_rules, sdp_rules
from certiclust.certificate.tree import NO_EVIDENCE, Region, Tree
from certiclust.core.arrays import EPSILON, Floats, Ints
from certiclust.core.clock import Clock, Stopped
from certiclust.core.result import relative_gap
from certiclust.core.validation import check_data, check_number

_PLAIN_KINDS = ("prices", "mean", "spectral", "line", "pairs", "sdp", "sum over groups")


@dataclass(frozen=True, eq=False, repr=False)
class Verification:
    """What `verify` has proved. The file states the problem, so look at `k` and `rules` too.

    Attributes
    ----------
    objective : float
        The cost of `labels` at `centers`, which obey the rules.
    lower_bound : float
        No clustering into k clusters that obeys the rules costs less.
    labels : ndarray of shape (n_samples,)
    centers : ndarray of shape (k, n_features)
    rules : dict
        The options of `solve` that restrict the clustering. Empty for plain k-means.
    """

    objective: float
    lower_bound: float
    labels: Ints
    centers: Floats
    rules: Mapping[str, Any]

    @property
    def k(self) -> int:
        return len(self.centers)

    @property
    def gap(self) -> float:
        """`(objective - lower_bound) / objective`, and 0 when the objective is 0."""
        return relative_gap(self.objective, self.lower_bound)

    def __repr__(self) -> str:
        under = f" under {', '.join(self.rules)}" if self.rules else ""
        return (
            f"<Verification: {len(self.labels):,} rows in {self.k} clusters{under}, "
            f"objective {self.objective:.8g}, lower bound {self.lower_bound:.8g}, gap {self.gap:.2g}>"
        )


def verify(
    X: ArrayLike,
    path: str | os.PathLike[str],
    sample_weight: ArrayLike | None = None,
    *,
    time_limit: float | None = 600.0,
) -> Verification:
    """Prove again, with none of the search's code, what `solve(..., certificate=path)` wrote.

    Parameters
    ----------
    X, sample_weight
        As they were given to `solve`.
    path : str or path
        The certificate.
    time_limit : float or None
        Seconds after which to give up, since a file may ask for any amount of work.

    Raises
    ------
    CertificateError
        A `ValueError` whose message starts with the step that fails: file, data, cost, rules, frame, tree, evidence
        or time. It is a `NotCheckedError` if the bound rests on a method that the checker does not cover.
    """
    clock = Clock(None if time_limit is None else check_number(time_limit, "time_limit"))
    rows, weights = check_data(X, sample_weight)
    try:
        with opened(path, rows, weights) as arrays, np.errstate(all="ignore"), clock.catching_interrupts():
            return _verify(arrays, rows, weights, clock.check)
    except Stopped:
        if clock.interrupted:
            raise KeyboardInterrupt from None
        raise CertificateError(f"time: the check did not end within {time_limit:g} s: raise the time limit") from None


def _verify(arrays: Arrays, rows: Floats, weights: Floats, check: Callable[[], None]) -> Verification:
    n, d = rows.shape
    k = int(arrays.integers("k", 1, n))
    labels, centers = arrays.integers("labels", OUTLIER, k - 1, n), arrays.floats("centers", k, d, largest=np.inf)
    rules = checked_rules(arrays, labels, centers)

    objective = _cost(rows, weights, labels, centers)
    stated, bound = (float(arrays.floats(name, largest=1e300)) for name in ("objective", "lower_bound"))
    require(math.isclose(objective, stated, rel_tol=1e-9), f"cost: the clustering costs {objective!r}, not {stated!r}")
    require(0 <= bound <= objective, f"cost: the bound {bound!r} is not between 0 and the cost {objective!r}")
    if bound > 0:
        _BoundCheck(partial(working_points, arrays, rows, weights, k, rules), k, rules, bound, check).run(arrays)
    return Verification(objective, bound, labels, centers, rules)


def _cost(rows: Floats, weights: Floats, labels: Ints, centers: Floats) -> float:
    """A cost that underflowed to 0 would pass for optimal, so the offsets are weighted before they are squared."""
    counted = (labels != OUTLIER) & (weights > 0)
    offsets = rows[counted] - centers[labels[counted]]
    cost = float(np.square(np.sqrt(weights[counted, None]) * offsets).sum())
    is_in_range = cost >= np.finfo(np.float64).tiny or not offsets.any()
    require(is_in_range, "cost: it is too small for floating point: rescale the data")
    return cost


@dataclass
class _BoundCheck:
    """Shows that no clustering of the working points costs less than the bound."""

    working_points: Callable[..., Working]
    k: int
    rules: Mapping[str, Any]
    bound: float
    check: Callable[[], None]

    def run(self, arrays: Arrays) -> None:
        tree = Tree(arrays, self.k, self.rules, self._working.frame.points.shape)
        for node, region in tree.walk(past_evidence=False):
            self.check()
            if tree.evidence[node] == NO_EVIDENCE:
                require(not tree.is_leaf(node), f"tree: leaf {node} has no evidence")
                continue
            evidence = arrays.within(f"evidence/{tree.evidence[node]}")
            failure = f"evidence: that of node {node}, of kind {evidence.text('kind')!r}, falls short of the bound"
            require(self._reaches(evidence, region, tree), failure)

    @cached_property
    def _working(self) -> Working:
        return self.working_points()

    def _reaches(self, evidence: Arrays, region: Region, tree: Tree) -> bool:
        kind = evidence.text("kind")
        if kind == "empty":
            if region.bans and bans_leave_nothing(self._working, self.k, self.rules, region):
                return True
            return pricing.is_empty(region, self.check)
        if kind == "ruled prices" and tree.is_ruled:
            working = self._working._replace(frame=self._working.frame.clipped(tree.box))
            return ruled_prices_reach(
                working.goal(self.bound), working, self.k, self.rules, region, evidence, self.check
            )
        kind = kind.removeprefix("free ").removeprefix("linked ")
        if kind not in _PLAIN_KINDS or "outliers" in self.rules:
            raise NotCheckedError(f"not checked: the cost is right, but the bound rests on evidence of kind {kind!r}")
        return self._reaches_without_rules(kind, evidence, None if tree.is_ruled else region, tree.box)

    def _reaches_without_rules(self, kind: str, evidence: Arrays, region: Region | None, box: Floats) -> bool:
        """Bound the partitions of the weighted points into k clusters, none of them empty, about their centroids.

        Parting a cluster never raises a cost, so the optimum of plain k-means is among those. Sizes, links and fixed
        centres can only raise it. Only `prices` can use a region: the other kinds bound all partitions.
        """
        k, working = self.k, self._working
        if along_columns := kind == "prices" and evidence.integers("along_columns", 0, 1):
            working = self.working_points(turn=False)
        points, weights = working.weighted
        goal = working.goal(self.bound) * (1 + 2 * EPSILON) - math.fsum(working.inner[working.inner > 0])
        if goal <= 0 or len(points) < k:
            return goal <= 0
        if along_columns or region is None:
            box = np.array([points.min(axis=0), points.max(axis=0)])
            region = Region.whole(box, np.zeros(k, np.int64))
        # Clipping brings no two points further apart, and so raises no cost. The box then holds every centroid.
        points = points.clip(*box)
        match kind:
            case "prices":
                return pricing.prices_reach(goal, points, weights, region, evidence, self.check)
            case "mean":
                return k == 1 and matrices.mean_bound(points, weights) >= goal
            case "spectral":
                bounds = matrices.spectral_bound, matrices.turned_spectral_bound
                return any(bound(points, weights, k) >= goal for bound in bounds)
            case "line":
                return line_bound(points, weights, k, float(evidence.floats("price"))) >= goal
            case "pairs":
                return pairs_bound(points, weights, k, evidence.floats("prices", len(points)), self.check) >= goal
            case "sdp":
                return matrices.sdp_bound(points, weights, k, evidence, *sdp_rules(working, k, self.rules)) >= goal
        return matrices.groups_bound(points, weights, k, evidence, self.check) >= goal
