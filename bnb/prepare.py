"""From the caller's data to the problem that the search works on, and back."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from certiclust.bnb.bounds.spectral import spectrum_of
from certiclust.bnb.geometry.box_tree import tree_of
from certiclust.bnb.geometry.ordering import lexicographic_order, spatial_order
from certiclust.bnb.geometry.rotation import VALUES_PER_BLOCK, Distortion, rotate
from certiclust.core.arrays import EPSILON, Floats, Indices, Ints
from certiclust.core.clock import Clock
from certiclust.core.errors import InputError
from certiclust.core.problem import Problem

_SAFE_EXPONENT = 900  # Costs between 2^-900 and 2^900 leave room for the sums and differences made of them.
_UNDERFLOW = 1e-290  # More than a working bound can gain where numbers are too small for a relative error.
_LEAST_WEIGHT = 1e-60  # Relative to the largest. It keeps products of weights and squares far from underflow.
_MOST_AXES_TURNED = 1500  # Beyond this an SVD takes longer than a user would wait to interrupt it.


@dataclass(frozen=True, eq=False)
class Frame:
    """The working coordinates, `(row - origin) @ axes / length`, and what a cost in them means."""

    bounds: Floats
    """Shape (2, d): the rows' bounding box."""
    origin: Floats
    axes: Floats | None
    """Orthonormal columns, or None if the data was not turned."""
    length: float
    cost_unit: float
    """What a working cost of 1 is in the caller's units."""
    distortion: Distortion
    offset: float = field(default=0.0, kw_only=True)
    """A working cost that every clustering has, and that the search does not see."""

    @property
    def columns(self) -> Floats | None:
        """As in `Problem`."""
        return self.axes.T.copy() if self.axes is not None and self.axes.shape[0] == self.axes.shape[1] else None

    def to_working(self, centers: Floats) -> Floats:
        """Centres outside the data's bounding box are clipped to it, which only brings them closer to every point."""
        moved = (centers.clip(*self.bounds) - self.origin) / self.length
        return np.ascontiguousarray(moved if self.axes is None else moved @ self.axes)

    def to_original(self, centers: Floats) -> Floats:
        return (centers if self.axes is None else centers @ self.axes.T) * self.length + self.origin

    def original_cost(self, cost: float) -> float:
        return (cost + self.offset) * self.cost_unit

    def original_bound(self, working_bound: float) -> float:
        return self.distortion.undo(max(0.0, working_bound + self.offset - _UNDERFLOW)) * self.cost_unit

    def is_too_rough(self, cost: float, gap: float) -> bool:
        """Whether the rounding in centring and turning, or underflow, uses up much of the gap at this cost."""
        whole = cost + self.offset
        return self.distortion.drift > 0.02 * gap * math.sqrt(whole) or cost < 2.0**-_SAFE_EXPONENT

    def working_target(self, cost: float, gap: float) -> float:
        """The working bound that proves `gap` for a clustering of this working cost, with errors on both sides."""
        if cost == 0:
            return 0.0
        (drift, stretch), whole = self.distortion, cost + self.offset
        return (math.sqrt(whole * (1 - 0.999 * gap) * (1 + 2 * stretch + 1e3 * EPSILON)) + 2 * drift) ** 2 - self.offset


@dataclass(frozen=True, eq=False)
class Prepared(Frame):
    """Data made ready for a search with any k."""

    distinct: Floats
    """The caller's distinct rows of positive weight, in lexicographic order."""
    distinct_weights: Floats
    geometry: Problem
    """Those rows in working coordinates, with k = 1."""
    merged_into: Indices
    """For each of the caller's rows, its distinct row. -1 for a row without weight."""
    order: Indices
    """For each working point, its distinct row."""

    def problem(self, k: int) -> Problem:
        return replace(self.geometry, k=k)

    def distinct_labels(self, labels: Ints) -> Ints:
        """The labels of the working points, in the order of the distinct rows."""
        ordered = np.empty_like(labels)
        ordered[self.order] = labels
        return ordered

    def row_labels(self, labels: Ints) -> Ints:
        """The labels of the working points for the caller's rows, and -1 for a row without weight."""
        return np.append(self.distinct_labels(labels), -1)[self.merged_into]


def prepare(points: Floats, weights: Floats, clock: Clock, turn: bool = True) -> Prepared:
    """Merge equal rows, then centre, turn, scale and order them. Raises `Stopped` if the clock runs out."""
    check_weight_range(weights)
    distinct, merged, merged_into = _merge_equal_rows(points, weights, clock)
    frame, working, working_weights = frame_rows(distinct, merged, clock, turn)
    _check_if_large(points, clock)
    order = spatial_order(working, clock).astype(np.int32)
    geometry = Problem(working.take(order, axis=0), working_weights[order], 1, columns=frame.columns)
    del working  # Ten million rows leave no room for spare copies.
    _check_if_large(points, clock)
    tree_of(geometry)
    if frame.axes is not None and points.size > VALUES_PER_BLOCK:
        spectrum_of(geometry, clock.check)  # Now, while the clock can still end the run.
    _check_if_large(points, clock)
    stretch = frame.distortion.stretch + _merging_error(weights, merged, merged_into)
    framing: dict[str, Any] = vars(frame) | {"distortion": frame.distortion._replace(stretch=stretch)}
    return Prepared(
        **framing,
        distinct=distinct,
        distinct_weights=merged,
        geometry=geometry,
        merged_into=merged_into,
        order=order,
    )


def check_weight_range(weights: Floats) -> None:
    if not 2.0**-_SAFE_EXPONENT < weights.max() < 2.0**_SAFE_EXPONENT:
        raise InputError(f"sample_weight reaches {weights.max():g}, too extreme for floating point: rescale it")


def frame_rows(points: Floats, weights: Floats, clock: Clock, turn: bool) -> tuple[Frame, Floats, Floats]:
    """A frame for these rows, and the rows and their weights in it.

    Boxes fit data much better along its principal axes. With `turn=False` the coordinates are only shifted and
    scaled in ways that are exact: that suits data whose extent dwarfs its clusters.
    """
    bounds = _bounding_box(points)
    length_exponent = math.frexp((bounds[1] / 2 - bounds[0] / 2).max())[1] + 1
    weight_exponent = math.frexp(weights.max())[1]
    if max(abs(2 * length_exponent + weight_exponent), abs(2 * length_exponent)) > _SAFE_EXPONENT:
        size = "large" if 2 * length_exponent + weight_exponent > 0 else "small"
        raise InputError(f"the weighted squares of X are too {size} for floating point: rescale X or sample_weight")
    if weights.min(initial=np.inf, where=weights > 0) < weights.max() * _LEAST_WEIGHT:
        raise InputError(f"sample_weight spans more than a factor of {1 / _LEAST_WEIGHT:g}: set the least weights to 0")
    length, working_weights = 2.0**length_exponent, np.ldexp(weights, -weight_exponent)

    axes, distortion = None, Distortion()
    if turn and min(points.shape) <= _MOST_AXES_TURNED:
        _check_if_large(points, clock)
        working, origin, axes, distortion = rotate(points, working_weights, length, clock.check)
    else:
        # Subtracting a number within a factor of two is exact.
        close = (np.abs(bounds / 2 - points[0] / 2) <= np.abs(points[0]) / 8).all(axis=0)
        origin = np.where(close, points[0], 0.0)
        working = (points - origin) / length
    cost_unit = 2.0 ** (2 * length_exponent + weight_exponent)
    return Frame(bounds, origin, axes, length, cost_unit, distortion), working, working_weights


def _check_if_large(points: Floats, clock: Clock) -> None:
    """Small data is always prepared, so that even a run with no time has a real clustering and a bound."""
    if points.size > VALUES_PER_BLOCK:
        clock.check()


def _bounding_box(points: Floats) -> Floats:
    columns = np.asfortranarray(points) if points.shape[1] < 16 else points  # NumPy is slow on short rows.
    return np.array([columns.min(axis=0), columns.max(axis=0)])


def _merge_equal_rows(points: Floats, weights: Floats, clock: Clock) -> tuple[Floats, Floats, Indices]:
    """Some optimum keeps equal rows together, so merging them changes no optimal cost."""
    order, merged_into = lexicographic_order(points, clock), np.full(len(points), -1, np.int32)
    if not weights.all():
        order = order[weights[order] > 0]
    _check_if_large(points, clock)
    weights, is_first, leading = weights[order], np.ones(len(order), bool), points[order, 0]
    tied = np.flatnonzero(leading[1:] == leading[:-1])
    for pairs in np.array_split(tied, 1 + len(tied) * points.shape[1] // VALUES_PER_BLOCK):
        is_first[pairs + 1] = (points.take(order[pairs], axis=0) != points.take(order[pairs + 1], axis=0)).any(axis=1)
    merged_into[order] = runs = is_first.cumsum(dtype=np.int32) - 1
    if is_first.all():
        return points.take(order, axis=0), weights, merged_into
    if weights.min() < weights.max():  # The order of the rows must not show in the rounding of the sums.
        weights = weights[np.lexsort((weights, runs))]
    return points.take(order[is_first], axis=0), np.add.reduceat(weights, np.flatnonzero(is_first)), merged_into


def _merging_error(weights: Floats, merged: Floats, merged_into: Indices) -> float:
    """A bound on the relative error of the merged weights, in whatever order they were added."""
    if len(merged) == len(weights) or (merged.max() < 2.0**53 and (weights == weights.round()).all()):
        return 0.0
    return float(np.bincount(merged_into + 1)[1:].max() * EPSILON / 2)
