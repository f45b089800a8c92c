"""From the caller's data to the problem that the search works on, and back."""

import math
from dataclasses import dataclass

import numpy as np

from certiclust.bnb.geometry.box_tree import tree_of
from certiclust.bnb.geometry.ordering import lexicographic_order, spatial_order
from certiclust.core.arrays import EPSILON, Floats
from certiclust.core.clock import Clock
from certiclust.core.errors import InputError
from certiclust.core.problem import Problem
from certiclust.core.validation import MAX_VALUES

_VALUES_PER_BLOCK = 1_500_000  # LAPACK cannot be interrupted, so it gets the rows in blocks.
_SAFE_EXPONENT = 900  # Costs between 2^-900 and 2^900 leave room for the sums and differences made of them.
_LEAST_WEIGHT = 1e-60  # Relative to the largest. It keeps products of weights and squares far from underflow.
_MOST_AXES_TURNED = 1500  # Beyond this an SVD takes longer than a user would wait to interrupt it.


@dataclass(frozen=True, eq=False)
class Prepared:
    """Data made ready for a search with any k."""

    distinct: Floats
    """The caller's distinct rows of positive weight, in lexicographic order."""
    distinct_weights: Floats
    bounds: Floats
    """Shape (2, d): their bounding box."""
    geometry: Problem
    """Those rows in working coordinates, `(row - origin) @ axes / length`, with k = 1."""
    origin: Floats
    axes: Floats | None
    """Orthonormal columns, or None if the data was not turned."""
    length: float
    cost_unit: float
    """What a working cost of 1 is in the caller's units."""
    singular_values: Floats
    """Of the centred and weighted working points, largest first. Empty if they were not computed."""
    drift: float
    """A bound on the weighted Frobenius norm of the rounding errors in the working points."""

    def problem(self, k: int) -> Problem:
        return Problem(self.geometry.points, self.geometry.weights, k, self.geometry.derived)

    def to_working(self, centers: Floats) -> Floats:
        """Centres outside the data's bounding box are clipped to it, which only brings them closer to every point."""
        moved = (centers.clip(*self.bounds) - self.origin) / self.length
        return np.ascontiguousarray(moved if self.axes is None else moved @ self.axes)

    def to_original(self, centers: Floats) -> Floats:
        return (centers if self.axes is None else centers @ self.axes.T) * self.length + self.origin

    @property
    def stretch(self) -> float:
        """A bound on the relative error in a cost from axes that are not quite orthonormal and from merged weights."""
        # NumPy adds the weights of equal rows pairwise, so their error grows with the logarithm of their number.
        return EPSILON * (32 * (len(self.origin) + 8) + 4 * math.log2(MAX_VALUES))

    def original_bound(self, working_bound: float) -> float:
        """Turn a lower bound for the working points into one for the caller's.

        The root of a partition's cost is the norm of a projection of the weighted points, so it moves by no more
        than the norm of their errors. Dropping axes can only lower a cost.
        """
        return max(0.0, math.sqrt(working_bound) - self.drift) ** 2 * (1 - self.stretch) * self.cost_unit

    def is_too_rough(self, cost: float, gap: float) -> bool:
        """Whether the rounding in centring and turning, or underflow, uses up much of the gap at this cost."""
        return self.drift > 0.02 * gap * math.sqrt(cost) or cost < 2.0**-_SAFE_EXPONENT

    def working_target(self, cost: float, gap: float) -> float:
        """The working bound that proves `gap` for a clustering of this working cost, with errors on both sides."""
        return (math.sqrt(cost * (1 - 0.999 * gap) * (1 + 4 * self.stretch)) + 2 * self.drift) ** 2


def prepare(points: Floats, weights: Floats, clock: Clock, turn: bool = True) -> Prepared:
    """Merge equal rows, then centre, turn, scale and order them. Raises `Stopped` if the clock runs out.

    Boxes fit data much better along its principal axes. With `turn=False` the coordinates are only shifted and
    scaled in ways that are exact: that suits data whose extent dwarfs its clusters.
    """
    if not 2.0**-_SAFE_EXPONENT < weights.max() < 2.0**_SAFE_EXPONENT:
        raise InputError(f"sample_weight reaches {weights.max():g}, too extreme for floating point: rescale it")
    distinct, merged = _merge_equal_rows(points, weights, clock)
    bounds = _bounding_box(distinct)
    length_exponent = math.frexp((bounds[1] / 2 - bounds[0] / 2).max())[1] + 1
    weight_exponent = math.frexp(merged.max())[1]
    if max(abs(2 * length_exponent + weight_exponent), abs(2 * length_exponent)) > _SAFE_EXPONENT:
        size = "large" if 2 * length_exponent + weight_exponent > 0 else "small"
        raise InputError(f"the weighted squares of X are too {size} for floating point: rescale X or sample_weight")
    if merged.min() < merged.max() * _LEAST_WEIGHT:
        raise InputError(f"sample_weight spans more than a factor of {1 / _LEAST_WEIGHT:g}: set the least weights to 0")
    length, working_weights = 2.0**length_exponent, np.ldexp(merged, -weight_exponent)

    axes, singular_values, drift = None, np.zeros(0), 0.0
    if turn and min(distinct.shape) <= _MOST_AXES_TURNED:
        origin = distinct[0] + working_weights @ (distinct - distinct[0]) / working_weights.sum()
        working = (distinct - origin) / length
        _check_if_large(points, clock)
        singular_values, axes = _principal_axes(working, working_weights, clock)
        norm = math.sqrt(working_weights @ np.einsum("ij,ij->i", working, working))
        drift = EPSILON * (len(origin) + 2) * math.sqrt(axes.shape[1]) * norm
        working = working @ axes
    else:
        # Subtracting a number within a factor of two is exact.
        close = (np.abs(bounds / 2 - distinct[0] / 2) <= np.abs(distinct[0]) / 8).all(axis=0)
        origin = np.where(close, distinct[0], 0.0)
        working = (distinct - origin) / length
    _check_if_large(points, clock)
    order = spatial_order(working, clock)
    geometry = Problem(working.take(order, axis=0), working_weights[order], 1)
    del working, order  # Ten million rows leave no room for spare copies.
    _check_if_large(points, clock)
    tree_of(geometry)
    _check_if_large(points, clock)
    cost_unit = 2.0 ** (2 * length_exponent + weight_exponent)
    return Prepared(distinct, merged, bounds, geometry, origin, axes, length, cost_unit, singular_values, drift)


def _check_if_large(points: Floats, clock: Clock) -> None:
    """Small data is always prepared, so that even a run with no time has a real clustering and a bound."""
    if points.size > _VALUES_PER_BLOCK:
        clock.check()


def _bounding_box(points: Floats) -> Floats:
    columns = np.asfortranarray(points) if points.shape[1] < 16 else points  # NumPy is slow on short rows.
    return np.array([columns.min(axis=0), columns.max(axis=0)])


def _merge_equal_rows(points: Floats, weights: Floats, clock: Clock) -> tuple[Floats, Floats]:
    """Some optimum keeps equal rows together, so merging them changes no optimal cost."""
    order = lexicographic_order(points, clock)
    if not weights.all():
        order = order[weights[order] > 0]
    points, weights = points.take(order, axis=0), weights[order]
    _check_if_large(points, clock)
    tied = np.flatnonzero(points[1:, 0] == points[:-1, 0])
    repeats = tied[(points[tied] == points[tied + 1]).all(axis=1)] + 1
    if len(repeats) == 0:
        return points, weights
    firsts = np.delete(np.arange(len(points)), repeats)
    if weights.min() < weights.max():  # The order of the rows must not show in the rounding of the sums.
        runs = np.repeat(firsts, np.diff(firsts, append=len(points)))
        weights = weights[np.lexsort((weights, runs))]
    return points[firsts], np.add.reduceat(weights, firsts)


def _principal_axes(points: Floats, weights: Floats, clock: Clock) -> tuple[Floats, Floats]:
    """Singular values and axes by QR and SVD: beside a far outlier, a covariance matrix loses the small axes."""
    rows = max(_VALUES_PER_BLOCK // points.shape[1], points.shape[1])
    mean = weights @ points / weights.sum()  # What rounding left of the offset.
    factor = np.zeros((0, points.shape[1]))
    for start in range(0, len(points), rows):
        if start:
            clock.check()
        block = (points[start : start + rows] - mean) * np.sqrt(weights[start : start + rows, None])
        factor = np.linalg.qr(np.vstack([factor, block]), mode="r")
    _, singular_values, axes = np.linalg.svd(factor, full_matrices=False)
    kept = max(1, np.count_nonzero(singular_values > EPSILON * singular_values[0]))
    return singular_values, np.ascontiguousarray(axes[:kept].T)
