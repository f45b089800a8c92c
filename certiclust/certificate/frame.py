"""The working points that all evidence refers to. The file proposes them, and what they do to a cost is measured."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from certiclust.certificate.file import UNDERFLOW, Arrays, require
from certiclust.core.arrays import EPSILON, Floats, Ints

LEAST_WEIGHT = 1e-70
_TINY_SHARE = 1e-11


class Frame(NamedTuple):
    """Computed points y = A z + error, for exact points z.

    The root of a partition's cost is the norm of a projection of the weighted points. So for every partition,
    √cost(y) ≤ √(stretch · cost(z)) + drift, if `drift` bounds the errors' weighted norm and `stretch` bounds ‖A‖².
    """

    points: Floats
    weights: Floats
    stretch: float
    drift: float

    def needed(self, bound: float) -> float:
        """The bound on the computed points that proves this one on the exact points."""
        return (math.sqrt(self.stretch * bound) + self.drift) ** 2 * (1 + 8 * EPSILON) + UNDERFLOW

    def proved(self, bound: float) -> float:
        """The converse of `needed`."""
        root = max(0.0, math.sqrt(max(0.0, bound)) * (1 - 2 * EPSILON) - self.drift)
        return max(0.0, root**2 / self.stretch * (1 - 8 * EPSILON) - UNDERFLOW)

    def clipped(self, box: Floats) -> "Frame":
        """The points moved into a box, which then holds every centroid."""
        points = self.points.clip(*box)
        return self._replace(points=points, drift=self.drift + 2 * _norm(points - self.points, self.weights))


def transformed(rows: Floats, weights: Floats, origin: Floats, exponent: int, axes: Floats | None) -> Frame:
    """The points (rows − origin) / 2^exponent @ axes. With no axes, the error of the subtraction is found exactly."""
    shifted = rows - origin
    points = np.ldexp(shifted, -exponent)
    require(np.abs(points).max() <= 1e10, "frame: the scaled rows are out of range")
    if axes is None:
        moved = shifted - rows
        errors = np.ldexp((rows - (shifted - moved)) - (origin + moved), -exponent)  # Knuth's two-sum.
        return Frame(points, weights, 1.0, 2 * _norm(errors, weights))
    # The greatest row sum of |AᵀA| bounds ‖A‖². A product of d terms, one factor of which was rounded once, errs by
    # (d + 1) · ε/2 times the norms of its factors. The last hundredth covers the rounding of these bounds themselves.
    (d, kept), products = axes.shape, np.abs(axes.T @ axes)
    stretch = products.sum(axis=1).max() + (d + kept + 2) * EPSILON * kept * products.diagonal().max()
    drift = 0.51 * (d + 1) * EPSILON * math.sqrt(products.trace() + UNDERFLOW) * _norm(points, weights)
    return Frame(points @ axes, weights, max(1.0, stretch), drift + UNDERFLOW)


def _norm(rows: Floats, weights: Floats) -> float:
    """The weighted Frobenius norm, safe from underflow."""
    largest = float(np.abs(rows).max())
    return UNDERFLOW + (largest and largest * math.sqrt(weights @ np.square(rows / largest).sum(axis=1)))


class Working(NamedTuple):
    frame: Frame
    exponent: int
    """A working cost of 1 is this power of two in the caller's units."""
    point_of: Ints
    """For each row its point, or −1."""
    inner: Floats
    """For each point, a lower bound on the sum of squares of its rows about it. A clustering pays that as well."""
    fixed: Floats
    """The fixed centres."""
    apart: Ints
    """The pairs of points that cannot link."""

    def goal(self, bound: float) -> float:
        """The working cost, inner sums included, that no clustering may go below if `bound` is to hold."""
        return self.frame.needed(float(np.ldexp(bound, -self.exponent)))

    @property
    def weighted(self) -> tuple[Floats, Floats]:
        """The points that have weight, and their weights."""
        return self.frame.points[self.frame.weights > 0], self.frame.weights[self.frame.weights > 0]


def working_points(
    arrays: Arrays, rows: Floats, weights: Floats, k: int, rules: Mapping[str, Any], turn: bool = True
) -> Working:
    """The points that the file describes. Rows are merged only if some optimum keeps them together.

    Without rules those are equal rows, and a row may be left out, which never raises an optimum. Under rules they are
    rows that must link.
    """
    n, d = rows.shape
    point_of = arrays.integers("frame/point_of", 0 if rules else -1, n - 1, n)
    used = np.flatnonzero(point_of >= 0)
    owners, counts = point_of[used], np.bincount(point_of[used])
    require(len(used) and counts.all(), "frame: a working point has no row")
    first = np.empty(len(counts), np.int64)
    first[owners] = used
    keys = _link_groups(n, k, rules) if rules else rows
    require((keys[used] == keys[first[owners]]).all(), "frame: rows are merged that need not stay together")

    length, mass = arrays.integers("frame/exponents", -1100, 1100, 2).tolist()
    sums = np.bincount(owners, weights[used])
    merged = np.ldexp(sums, -mass)
    in_range = sums.any() and merged[sums > 0].min() >= LEAST_WEIGHT and merged.max() <= 2 * n
    require(in_range, "frame: the scaled weights are out of range")
    axes = arrays.floats("frame/axes", d, None, largest=2) if turn and "frame/axes" in arrays else None
    require(axes is None or 1 <= axes.shape[1] <= min(n + k, d), "frame: there are too many axes, or none")
    origin = arrays.floats("frame/origin", d, largest=np.inf)
    if rules:
        places = np.where(weights[:, None] > 0, rows, rows[weights.argmax()])  # A row without weight costs nothing.
        frame, inner = _merged(transformed(places, np.ldexp(weights, -mass), origin, length, axes), point_of, merged)
    else:
        frame, inner = transformed(rows[first], merged, origin, length, axes), np.zeros(len(merged))
    fixed, drift = np.zeros((0, frame.points.shape[1])), frame.drift
    if len(given := rules.get("fixed_centers", ())):  # All the weight may feel the rounding of any of them.
        fixed, _, _, own_drift = transformed(given, np.full(len(given), 2 * merged.sum()), origin, length, axes)
        drift += own_drift
    is_exact = sums.max() < 2.0**53 and (weights == weights.round()).all()
    excess = 0.0 if is_exact else 0.51 * (int(counts.max()) - 1) * EPSILON  # Of a computed sum of weights.
    frame = frame._replace(stretch=frame.stretch * (1 + excess), drift=drift)
    apart = np.unique(np.sort(point_of[rules.get("cannot_link", np.zeros((0, 2), np.int64))], axis=1), axis=0)
    return Working(frame, 2 * length + mass, point_of, inner, fixed, apart)


def _link_groups(n: int, k: int, rules: Mapping[str, Any]) -> Ints:
    """Rows with one number have one label. With only two labels, node n + s stands for the one that row s has not."""
    from scipy.sparse import coo_array, csgraph  # Slow to import.

    must, cannot = (rules.get(name, np.zeros((0, 2), np.int64)) for name in ("must_link", "cannot_link"))
    cannot = cannot[: len(cannot) * (k == 2 and "outliers" not in rules)]
    edges = np.concatenate([must, must + n, cannot + np.array([0, n]), cannot + np.array([n, 0])])
    graph = coo_array((np.ones(len(edges)), tuple(edges.T)), shape=(2 * n, 2 * n))
    groups: Ints = csgraph.connected_components(graph, directed=False)[1][:n]
    return groups


def _merged(frame: Frame, point_of: Ints, totals: Floats) -> tuple[Frame, Floats]:
    """Replace each group by its mean. Moving its rows so that the computed mean is exact adds to the drift.

    A move that is a tiny share of √inner stretches instead: a clustering pays that `inner`, or leaves the group out.
    """

    def sums(values: Floats) -> Floats:
        return np.column_stack([np.bincount(point_of, frame.weights * column) for column in values.T])

    divisors, counts = np.where(totals > 0, totals, 1.0), np.bincount(point_of)
    means = np.empty((len(totals), frame.points.shape[1]))
    means[point_of] = frame.points
    for _ in range(2):
        means += sums(frame.points - means[point_of]) / divisors[:, None]
    offsets, error = frame.points - means[point_of], (counts + means.shape[1] + 4) * EPSILON
    squares = sums(np.square(offsets)).sum(axis=1)
    moves = np.linalg.norm(sums(offsets) / np.sqrt(divisors[:, None]), axis=1) * (1 + error) + error * np.sqrt(squares)
    moves += math.sqrt(UNDERFLOW) * (counts > 1)
    inner = np.maximum(squares * (1 - 2 * error) - 2 * np.square(moves), 0.0)
    is_relative = moves < _TINY_SHARE * np.sqrt(inner)
    growth = 1 + 2 * (moves[is_relative] / np.sqrt(inner[is_relative])).max(initial=0.0) + 4 * EPSILON
    drift = growth * frame.drift + 2 * np.linalg.norm(moves[~is_relative])
    return Frame(means, totals, float(growth**2 * frame.stretch), float(drift)), inner
