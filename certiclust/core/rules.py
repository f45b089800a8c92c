"""The rules that a clustering must obey, checked against the caller's rows."""

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np

from certiclust.core.arrays import Floats, Ints
from certiclust.core.clashes import linked_groups, refuse_link_clash, refuse_size_clash
from certiclust.core.clustering import Clustering, canonical_order, cluster_means, cost_of
from certiclust.core.errors import InputError
from certiclust.core.problem import Rule
from certiclust.core.validation import check_data, check_weights

RULE_NAMES = ("size_min", "size_max", "row_size", "must_link", "cannot_link", "outliers", "fixed_centers")
OUTLIER = -1
"""The label of a row that is left out."""

SIZE_TOLERANCE = 1e-12
"""A load may miss a limit by this share of that limit, so that three rows of size 0.1 fit a limit of 0.3."""


@dataclass(frozen=True, eq=False)
class MemberRows:
    """Any linear rows on the members z of one cluster: least ≤ entries · z ≤ most. Only a Pyomo model gives them."""

    entries: Floats
    """Shape (rows, n), of any sign."""
    least: Floats
    most: Floats
    """Shape (k, rows), infinite where there is no limit."""

    def limits(self, tolerances: int) -> tuple[Floats, Floats]:
        """Widened by this many times `SIZE_TOLERANCE` of the sizes of a row's entries."""
        margins = tolerances * SIZE_TOLERANCE * np.abs(self.entries).sum(axis=1)
        return self.least - margins, self.most + margins


@dataclass(frozen=True, eq=False)
class Rules:
    """What `check_rules` makes of the options. A rule that was not given is here in a form that forbids nothing."""

    size_min: Floats
    """Shape (k,): the least load of each cluster. A cluster whose entry is 0 may be empty."""
    size_max: Floats
    """Shape (k,): the greatest load of each cluster, or infinity."""
    row_size: Floats
    """Shape (n,): what each row adds to the load of its cluster. An outlier adds to none."""
    must_link: Ints
    """Shape (pairs, 2): rows with the same label, so that both are outliers or neither is."""
    cannot_link: Ints
    """Shape (pairs, 2): rows that share no cluster. Both may be outliers."""
    outliers: int
    """Exactly this many rows are left out, whatever their weights."""
    fixed_centers: Floats
    """Shape (fixed, d): the centres of the first clusters."""
    member_rows: MemberRows | None = None

    @property
    def k(self) -> int:
        return len(self.size_min)

    @cached_property
    def kinds(self) -> Rule:
        """The kinds of rule that can forbid something. It is false for plain k-means."""
        given = {
            Rule.SIZES: self.size_min.any() or np.isfinite(self.size_max).any(),
            Rule.LINKS: len(self.must_link) or len(self.cannot_link),
            Rule.FIXED_CENTERS: len(self.fixed_centers),
            Rule.OUTLIERS: self.outliers,
            Rule.MEMBER_ROWS: self.member_rows,
        }
        return Rule(sum(kind.value for kind, present in given.items() if present))

    @cached_property
    def groups(self) -> Ints:
        """For each row, the number of the group that chains of must-links join it to."""
        return linked_groups(len(self.row_size), self.must_link)

    @cached_property
    def load_limits(self) -> tuple[Floats, Floats]:
        """The least and the greatest loads that pass. They are rounded inwards if all sizes are whole."""
        with np.errstate(over="ignore"):
            least, most = self.size_min * (1 - SIZE_TOLERANCE), self.size_max * (1 + SIZE_TOLERANCE)
        is_whole = (self.row_size == self.row_size.round()).all()
        return (np.ceil(least), np.floor(most)) if is_whole else (least, most)

    @cached_property
    def cluster_types(self) -> Ints:
        """For each cluster, the first one that the rules cannot tell from it."""
        first: dict[tuple[float, ...], int] = {}
        limits = self.size_min, self.size_max, *(self.member_rows.limits(0) if self.member_rows else ())
        keys = map(tuple, np.column_stack([np.minimum(np.arange(self.k), len(self.fixed_centers)), *limits]).tolist())
        return np.array([first.setdefault(key, cluster) for cluster, key in enumerate(keys)])

    @property
    def like_clusters(self) -> list[Ints]:
        """The sets of clusters that the rules cannot tell apart."""
        return [np.flatnonzero(self.cluster_types == first) for first in np.unique(self.cluster_types)]

    def loads(self, labels: Ints) -> Floats:
        """The sum of the sizes of each cluster's rows."""
        order = np.argsort(labels, kind="stable")
        parts = np.split(self.row_size[order], labels[order].searchsorted(np.arange(self.k)))
        return np.array([part.sum() for part in parts[1:]])  # Pairwise sums stay far inside the tolerance.

    def violation(self, labels: Ints) -> str | None:
        """The first rule that these labels break, in words, or None if they obey all."""
        if (left_out := np.count_nonzero(labels == OUTLIER)) != self.outliers:
            return f"{left_out} rows are labelled as outliers, not {self.outliers}"
        for a, b in self.must_link[labels[self.must_link[:, 0]] != labels[self.must_link[:, 1]]]:
            return f"rows {a} and {b} must link, but are parted"
        first, second = labels[self.cannot_link.T]
        for a, b in self.cannot_link[(first == second) & (first != OUTLIER)]:
            return f"rows {a} and {b} cannot link, but share a cluster"
        loads, (least, most) = self.loads(labels), self.load_limits
        for j in np.flatnonzero((loads < least) | (loads > most)):
            return f"cluster {j} has size {loads[j]:.12g}, outside {self.size_min[j]:.12g} to {self.size_max[j]:.12g}"
        if self.member_rows:
            sums = (labels == np.arange(self.k)[:, None]) @ self.member_rows.entries.T
            least, most = self.member_rows.limits(2)
            for j, row in np.argwhere((sums < least) | (sums > most)):
                return f"cluster {j} has the sum {sums[j, row]:.12g} in row {row}, outside its limits"
        return None

    def clustering(self, points: Floats, weights: Floats, labels: Ints) -> Clustering:
        """Keep the partition, with means for the centres that are not fixed. Like clusters get the canonical order."""
        kept, own = labels != OUTLIER, labels.clip(0)
        counted = np.where(kept, weights, 0.0)
        unweighted = cluster_means(points, kept.astype(np.float64), own, np.repeat(points[:1], self.k, axis=0))
        centers = cluster_means(points, counted, own, unweighted)
        centers[: len(self.fixed_centers)] = self.fixed_centers
        order = order_within(self.like_clusters, centers)
        return Clustering(renumbered(labels, order), centers[order], cost_of(points, counted, own, centers))


def order_within(like_clusters: list[Ints], centers: Floats) -> Ints:
    """The order of the clusters in which each set of like ones is in `canonical_order`, and keeps its numbers."""
    order = np.arange(len(centers))
    for alike in like_clusters:
        order[alike] = alike[canonical_order(centers[alike])]
    return order


def renumbered(labels: Ints, order: Ints) -> Ints:
    """The labels once the centres are taken in this order."""
    renamed: Ints = np.append(np.argsort(order), OUTLIER)[labels]
    return renamed


def check_rules(
    points: Floats,
    weights: Floats,
    k: int,
    *,
    size_min: Any = None,
    size_max: Any = None,
    row_size: Any = None,
    must_link: Any = None,
    cannot_link: Any = None,
    outliers: Any = None,
    fixed_centers: Any = None,
) -> Rules:
    """The rules for k clusters of these checked rows.

    It raises `InfeasibleError` for a clash that counting or a chain of links can show. Others need a search.
    """
    n = len(points)
    rules = Rules(
        _check_limits(size_min, k, "size_min", 0.0),
        _check_limits(size_max, k, "size_max", math.inf),
        weights if row_size is None else check_weights(row_size, n, "row_size", "size"),
        _check_pairs(must_link, n, "must_link"),
        _check_pairs(cannot_link, n, "cannot_link"),
        _check_outliers(outliers, n, k),
        _check_fixed_centers(fixed_centers, k, points.shape[1]),
    )
    if Rule.LINKS in rules.kinds:
        refuse_link_clash(rules.groups, rules.must_link, rules.cannot_link, k, rules.outliers)
    if rules.kinds & (Rule.SIZES | Rule.LINKS):
        refuse_size_clash(
            rules.row_size, rules.groups, rules.size_min, rules.size_max, rules.load_limits, rules.outliers
        )
    return rules


def _check_limits(given: Any, k: int, name: str, default: float) -> Floats:
    if given is None:
        return np.full(k, default)
    problem = InputError(f"{name} must be a number of at least 0, or {k} of them, one for each cluster, not {given!r}")
    try:
        limits = np.asarray(given)
    except ValueError as error:
        raise problem from error
    if limits.dtype.kind not in "iuf" or limits.shape not in ((), (k,)) or not (limits >= 0).all():
        raise problem
    return np.full(k, limits, np.float64)


def _check_pairs(given: Any, n: int, name: str) -> Ints:
    """Each pair once, with the lower row first."""
    if given is None:
        return np.zeros((0, 2), np.int64)
    problem = InputError(f"{name} must be pairs of row positions, such as [(0, 5), (2, 3)]")
    try:
        pairs = np.asarray(given if hasattr(given, "shape") else list(given))
    except (TypeError, ValueError) as error:
        raise problem from error
    if pairs.size == 0:
        return np.zeros((0, 2), np.int64)
    if pairs.dtype.kind not in "iuf" or pairs.ndim != 2 or pairs.shape[1] != 2 or (pairs != pairs.round()).any():
        raise problem
    for row in pairs[(pairs < 0) | (pairs >= n)]:
        raise InputError(f"{name} names row {row}, but the positions of {n} rows run from 0 to {n - 1}")
    return np.unique(np.sort(pairs.astype(np.int64), axis=1), axis=0)


def _check_outliers(given: Any, n: int, k: int) -> int:
    if given is None:
        return 0
    is_number = isinstance(given, Real) and not isinstance(given, bool) and float(given) >= 0
    if not is_number or not (given < 1 or isinstance(given, Integral) or float(given).is_integer()):
        raise InputError(f"outliers must be a whole number of rows or a share below 1, not {given!r}")
    count = int(given) if given >= 1 else math.floor(round(float(given) * n, 6))  # 0.29 * 100 falls short of 29.
    if count > n - k:
        raise InputError(
            f"outliers={given} leaves fewer of the {n} rows than there are clusters ({k}): leave out fewer"
        )
    return count


def _check_fixed_centers(given: Any, k: int, columns: int) -> Floats:
    if given is None or (isinstance(given, list | tuple | np.ndarray) and np.shape(given[:1]) in ((0,), (0, columns))):
        return np.zeros((0, columns))
    centers = check_data(given, name="fixed_centers")[0]
    if centers.shape[1] != columns:
        raise InputError(f"fixed_centers has shape {centers.shape}: pass one row of {columns} values for each centre")
    if len(centers) > k:
        raise InputError(f"fixed_centers has {len(centers)} centres, more than the {k} clusters, which include them")
    return centers
