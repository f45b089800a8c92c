"""From the caller's rows and rules to the problem that the search works on, and back."""

import math
from dataclasses import dataclass, replace

import numpy as np

from certiclust.bnb.geometry.ordering import spatial_order
from certiclust.bnb.geometry.rotation import Distortion, distortion_of
from certiclust.bnb.prepare import Frame, check_weight_range, frame_rows
from certiclust.core.arrays import EPSILON, Floats, Ints
from certiclust.core.clashes import sides_of
from certiclust.core.clock import Clock
from certiclust.core.clustering import cluster_means
from certiclust.core.problem import Problem, Rule, WorkingRules, built_once
from certiclust.core.rules import OUTLIER, SIZE_TOLERANCE, Rules

_TINY_SHARE = 1e-11
_MOST_CLASSES = 6


@dataclass(frozen=True, eq=False)
class RuledRows:
    problem: Problem
    frame: Frame
    point_of: Ints
    """For each of the caller's rows, its working point."""

    def row_labels(self, labels: Ints) -> Ints:
        return np.where(labels == self.problem.k, OUTLIER, labels)[self.point_of]

    def point_labels(self, row_labels: Ints) -> Ints:
        labels = np.empty(len(self.problem.points), np.int64)
        labels[self.point_of] = np.where(row_labels == OUTLIER, self.problem.k, row_labels)
        return labels


def prepare_ruled(points: Floats, weights: Floats, rules: Rules, turn: bool = True) -> RuledRows:
    """Bring the rows to working coordinates, and merge those that must link. Equal rows stay apart.

    No clock stops this, since no clustering can be returned before the rules are in working form.
    """
    check_weight_range(weights)
    weighted, fixed_count = weights > 0, len(rules.fixed_centers)
    places = np.where(weighted[:, None], points, points[weighted.argmax()])  # Where no weight lies has no bearing.
    places, shares = np.vstack([places, rules.fixed_centers]), np.append(weights, np.full(fixed_count, weights.max()))
    frame, working, shares = frame_rows(places, shares, Clock(None), turn)
    working, fixed, shares = working[: len(points)], working[len(points) :], shares[: len(points)]
    drift, stretch = frame.distortion
    if fixed_count and frame.axes is not None:  # All the weight may feel the rounding of one fixed centre.
        squares = np.square((rules.fixed_centers - frame.origin) / frame.length).sum(axis=1).max()
        drift += distortion_of(frame.axes, shares.sum() * squares).drift

    groups = _implied_groups(rules)
    counts, totals = np.bincount(groups), np.bincount(groups, shares)
    means = cluster_means(working, shares, groups, np.repeat(working[[weighted.argmax()]], len(counts), axis=0))
    inner = np.bincount(groups, shares * np.square(working - means[groups]).sum(axis=1))
    if counts.max() > 1:
        merging = _merging_distortion(working, groups, totals, inner)
        drift, stretch = drift + merging.drift, stretch + merging.stretch

    order = spatial_order(means, Clock(None))
    point_of = np.argsort(order)[groups]
    amounts, least, most, tallies = _measures(rules, point_of)
    apart = np.unique(np.sort(point_of[rules.cannot_link], axis=1), axis=0)
    types = np.append(rules.cluster_types, rules.k)[: len(least)]
    working_rules = WorkingRules(inner[order], amounts, least, most, types, fixed.copy(), apart, len(points), tallies)
    problem = Problem(means[order], totals[order], rules.k, rules.kinds, frame.columns, working_rules)
    return RuledRows(problem, replace(frame, distortion=Distortion(drift, stretch)), point_of)


def _merging_distortion(working: Floats, groups: Ints, totals: Floats, inner: Floats) -> Distortion:
    """A mean is summed relative to one of its rows. Its error enters both `inner` and the distance to a centre.

    A clustering that keeps a point pays its `inner`, and one that leaves it out feels no error. So an error that is a
    tiny share of √inner is at most that share of the root of any cost, however far the rows lie.
    """
    counts, reach = np.bincount(groups), np.zeros(len(totals))
    merged = counts[groups] > 1
    np.maximum.at(reach, groups[merged], np.square(working[merged]).sum(axis=1))
    errors = 8 * EPSILON * (counts + 2.0) * np.sqrt(totals * reach)
    is_relative = errors < _TINY_SHARE * np.sqrt(inner)
    share = (errors[is_relative] / np.sqrt(inner[is_relative])).max(initial=0.0)
    stretch = 3 * share + 2 * EPSILON * (counts.max() + working.shape[1] + 8)
    return Distortion(float(np.linalg.norm(errors[~is_relative])), float(stretch))


def rules_of(problem: Problem) -> WorkingRules:
    assert problem.working_rules is not None
    return problem.working_rules


@built_once
def free_problem(problem: Problem) -> Problem:
    """Plain k-means on the points that have weight. Without outliers, no clustering costs less than its optimum
    plus the points' inner sums of squares."""
    weighted = problem.weights > 0
    return Problem(problem.points[weighted], problem.weights[weighted], problem.k, columns=problem.columns)


def _implied_groups(rules: Rules) -> Ints:
    """With two clusters and no outliers, rows that cannot link with the same row must link with each other."""
    if rules.k != 2 or rules.outliers or not len(rules.cannot_link):
        return rules.groups
    sides = sides_of(len(rules.groups), rules.must_link, rules.cannot_link)[0][: len(rules.groups)]
    return np.unique(sides, return_inverse=True)[1]


def _measures(rules: Rules, point_of: Ints) -> tuple[Floats, Floats, Floats, int]:
    """The amounts, their limits, and how many of the measures are tallies.

    Sizes and member rows limit the k clusters, and the count of rows limits the outliers.
    """
    k, clusters = rules.k, rules.k + bool(rules.outliers)
    measures: list[tuple[Floats, Floats | int, Floats | int, slice]] = []
    if Rule.SIZES in rules.kinds:
        measures.append((*_tightest_limits(rules), slice(k)))
    if rules.member_rows:
        least, most = rules.member_rows.limits(1)
        measures += [(*row, slice(k)) for row in zip(rules.member_rows.entries, least.T, most.T, strict=True)]
    if rules.outliers:
        measures.append((np.ones(len(point_of)), rules.outliers, rules.outliers, slice(k, None)))
    amounts = np.reshape([np.bincount(point_of, row[0]) for row in measures], (len(measures), point_of.max() + 1))
    classes = _classes(amounts) if rules.member_rows else amounts[:0]
    least, most = np.full((2, clusters, len(amounts) + len(classes)), [[[-np.inf]], [[np.inf]]])
    for position, (_, low, high, limited) in enumerate(measures):
        least[limited, position], most[limited, position] = low, high
    return np.vstack([amounts, classes]), least, most, len(classes)


def _classes(amounts: Floats) -> Floats:
    """A row of ones and zeros for each of the largest sets of points that no measure tells apart."""
    _, class_of, sizes = np.unique(amounts, axis=1, return_inverse=True, return_counts=True)
    largest = np.argsort(-sizes, kind="stable")[:_MOST_CLASSES]
    return np.array(class_of.ravel() == largest[sizes[largest] > 1, None], np.float64)


def _tightest_limits(rules: Rules) -> tuple[Floats, Floats, Floats]:
    """Equal sizes become counts, and each cluster must take what the others cannot, and leave what they need.

    A huge size is capped, since it would drown the others in rounding.
    """
    sizes, (least, most) = rules.row_size, rules.load_limits
    highest = np.append(rules.size_min, rules.size_max[rules.size_max < np.inf]).max()
    if sizes.max() / 4 > highest:  # A capped size is still past every limit, and whole if all were.
        sizes = np.minimum(sizes, max(2.0 ** (math.frexp(highest)[1] + 1), sizes[sizes > 0].min()))
    if sizes.min() == sizes.max():
        sizes, least, most = np.ones(len(sizes)), np.ceil(least / sizes[0]), np.floor(most / sizes[0])
    ordered = np.sort(sizes) if rules.outliers else sizes
    low_total, high_total = ordered[: len(sizes) - rules.outliers].sum(), ordered[rules.outliers :].sum()
    is_exact = high_total * rules.k < 2.0**53 and (sizes == sizes.round()).all()
    margin, capped = 0.0 if is_exact else rules.k * SIZE_TOLERANCE * high_total, np.minimum(most, high_total)
    implied_least = low_total - (capped.sum() - capped) - margin
    implied_most = high_total - (least.sum() - least) + margin
    least, most = np.maximum(least, implied_least), np.minimum(most, implied_most)
    return sizes, np.where(least > 0, least, -np.inf), most
