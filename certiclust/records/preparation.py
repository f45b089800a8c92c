"""From records to the points that are clustered, and back: gaps are filled, columns encoded, coordinates scaled."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from certiclust.core.arrays import Floats
from certiclust.core.errors import InputError
from certiclust.core.validation import MAX_VALUES
from certiclust.files.dataset import Scaling
from certiclust.files.numbers import parse
from certiclust.files.table import spelling_key
from certiclust.records.columns import Records, antilogarithm, category_weights, logarithm, median, with_gaps_last
from certiclust.records.places import in_degrees, on_sphere

_SMALL_QUANTILE = 0.05


@dataclass(frozen=True, eq=False)
class Preparation:
    """Steps that are fitted on one table and replayed on any other with the same columns, in the same order.

    A point has a coordinate for each number, then three for a place, then one for each category.
    """

    columns: list[str]
    fill: dict[str, Any] = field(default_factory=dict)
    """What stands in for a gap: a number, or the name of a category."""
    log: dict[str, float] = field(default_factory=dict)
    """The unit of each column of which the `logarithm` is taken."""
    places: Sequence[str] = ()
    categories: dict[str, list[str]] = field(default_factory=dict)
    scaling: Scaling | None = None

    @classmethod
    def fit(
        cls,
        records: Records,
        weights: Floats | None = None,
        log: Sequence[str] = (),
        impute: bool = False,
        scale: str | None = None,
    ) -> "Preparation":
        """`scale` is None, "variance" or "range".

        By variance, a number and a column of categories each get the variance 1, and a place 2. By range, the
        city-block distance of two points is Gower's dissimilarity of the records.
        """
        fill = {name: _usual(records, name, weights) for name in records.names if impute and name not in records.places}
        units = {name: _log_unit(records[name]) for name in log}
        steps = cls(records.names, fill, units, records.places, records.categories)
        if len(records.values) * len(steps.coordinates) > MAX_VALUES:
            raise InputError(f"the categories make more than the limit of {MAX_VALUES:,} values: merge some of them")
        return replace(steps, scaling=steps._scaling(records, weights, scale)) if scale else steps

    @cached_property
    def numbers(self) -> list[str]:
        return [name for name in self.columns if name not in self.categories and name not in self.places]

    @cached_property
    def coordinates(self) -> list[str]:
        """The column of numbers behind each coordinate of a point, or "" for the other kinds."""
        return self.numbers + [""] * (3 * bool(self.places) + sum(map(len, self.categories.values())))

    @property
    def keeps_units(self) -> bool:
        """Whether a point is the row's own numbers."""
        return not (self.log or self.places or self.categories or self.scaling)

    def apply(self, records: Records) -> Floats:
        """The points. A category that was not fitted gets the average of the fitted ones."""
        blocks = [self._numbers(records)]
        if self.places:
            blocks.append(on_sphere(records.only(self.places).values))
        if len(blocks) == 1 and not self.categories:
            return self.scaling.apply(blocks[0]) if self.scaling else blocks[0]
        offset, scale = self.scaling or Scaling(np.zeros(len(self.coordinates)), np.ones(len(self.coordinates)))
        points, measured = np.empty((len(records.values), len(offset))), slice(sum(own.shape[1] for own in blocks))
        points[:, measured] = Scaling(offset[measured], scale[measured]).apply(np.hstack(blocks))
        for name, span in self._spans.items():
            corners = Scaling(offset[span], scale[span]).apply(np.eye(span.stop - span.start))
            points[:, span] = np.vstack([corners, np.zeros(len(corners))])[self._codes(records, name)]
        return points

    def undo(self, points: Floats) -> Records:
        """Centres in the user's units. Of the categories in a column, a centre takes the commonest."""
        points = self.scaling.undo(points) if self.scaling else points
        columns = dict(zip(self.numbers, points.T, strict=False))
        columns |= {name: antilogarithm(columns[name], unit) for name, unit in self.log.items()}
        if self.places:
            columns |= dict(zip(self.places, in_degrees(points[:, len(self.numbers) :][:, :3]).T, strict=True))
        columns |= {name: points[:, span].argmax(axis=1).astype(float) for name, span in self._spans.items()}
        values = np.column_stack([columns[name] for name in self.columns])
        return Records(self.columns, values, self.categories, self.places)

    def unseen(self, records: Records, name: str) -> dict[str, int]:
        """The categories of a column that were not fitted, with their numbers of rows."""
        own, known = records.categories[name], set(map(category_key, self.categories[name]))
        counts = category_weights(records[name], None, len(own))
        return {one: int(n) for one, n in zip(own, counts, strict=True) if n and category_key(one) not in known}

    @cached_property
    def _spans(self) -> dict[str, slice]:
        """The coordinates of each column of categories."""
        ends = list(accumulate(map(len, self.categories.values()), initial=len(self.numbers) + 3 * bool(self.places)))
        return dict(zip(self.categories, map(slice, ends, ends[1:]), strict=True))

    def _numbers(self, records: Records) -> Floats:
        values = records.only(self.numbers).values
        if self.fill or self.log:
            values = np.where(np.isnan(values), [self.fill.get(name, np.nan) for name in self.numbers], values)
        for name, unit in self.log.items():
            column = values[:, self.numbers.index(name)]
            column[:] = logarithm(column, unit)
        return values

    def _codes(self, records: Records, name: str) -> Any:
        """Each row's position among the fitted categories, or one past them if its own is not there."""
        known = {category_key(category): code for code, category in enumerate(self.categories[name])}
        own = records.categories[name]
        codes = [known.get(category_key(category), len(known)) for category in [*own, self.fill.get(name, "")]]
        return np.array(codes)[with_gaps_last(records[name], len(own))]

    def _scaling(self, records: Records, weights: Floats | None, scale: str) -> Scaling:
        numbers, n_columns = self._numbers(records), len(self.columns)
        if scale == "range":
            parts = [Scaling(numbers.min(axis=0), n_columns * _or_one(np.ptp(numbers, axis=0)))]
        else:
            parts = [Scaling.standardizing(numbers, weights)] if self.numbers else []
        if self.places:  # One scale for all three, or the sphere would be squashed.
            sphere = on_sphere(records.only(self.places).values)
            mean = np.average(sphere, axis=0, weights=weights)
            variance = np.average(np.square(sphere - mean).sum(axis=1), weights=weights) * np.ptp(sphere, axis=0).any()
            parts.append(Scaling(mean, _or_one(np.full(3, math.sqrt(variance / 2)))))
        for name, categories in self.categories.items():
            totals = np.bincount(self._codes(records, name), weights, len(categories))
            shares = totals / totals.sum()
            spread = 2 * n_columns if scale == "range" else math.sqrt(shares @ (1 - shares))
            parts.append(Scaling(shares, _or_one(np.full(len(shares), spread, float))))
        return Scaling(*map(np.concatenate, zip(*parts, strict=True)))


def category_key(text: str) -> str:
    """The same for spellings of one category: "Male" and "male.", or 2007 and 2007.0."""
    whole, point, fraction = (key := spelling_key(text)).partition(".")
    return whole if point and fraction == "0" and parse(whole, ".") is not None else key


def _usual(records: Records, name: str, weights: Floats | None) -> float | str:
    """The median, or the commonest category."""
    if name in records.categories:
        categories = records.categories[name]
        if (totals := category_weights(records[name], weights, len(categories))).any():
            return categories[totals.argmax()]
    elif not math.isnan(middle := median(records[name], weights)):
        return middle
    raise InputError(f"the column {name!r} has no value from which to fill its gaps: leave it out")


def _log_unit(values: Floats) -> float:
    """1, unless that would leave small values as they are: then the power of ten below nearly all but zero."""
    sizes = abs(values[abs(values) > 0])
    return min(1.0, 10.0 ** math.floor(math.log10(np.quantile(sizes, _SMALL_QUANTILE)))) if len(sizes) else 1.0


def _or_one(spreads: Floats) -> Floats:
    return np.where(spreads > 0, spreads, 1.0)
