"""Columns of numbers and of categories, with gaps, in one array."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from certiclust._text import counted
from certiclust.core.arrays import Floats, Ints
from certiclust.core.errors import InputError
from certiclust.core.validation import check_data


@dataclass(frozen=True, eq=False)
class Records:
    names: list[str]
    values: Floats
    """In the user's units. NaN is a gap, and a category is its position in `categories`."""
    categories: dict[str, list[str]] = field(default_factory=dict)
    places: Sequence[str] = ()
    """The names of the latitude and the longitude, if the rows lie on the Earth."""
    log: dict[str, float] = field(default_factory=dict)
    """The unit of each column in which differences are judged by `logarithm`."""

    @cached_property
    def position(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.names)}

    def __getitem__(self, name: str) -> Floats:
        return self.values[:, self.position[name]]

    def only(self, names: Sequence[str]) -> "Records":
        if list(names) == self.names:
            return self
        categories = {name: own for name, own in self.categories.items() if name in names}
        places = self.places if set(self.places) <= set(names) else ()
        log = {name: unit for name, unit in self.log.items() if name in names}
        values = self.values.take([self.position[name] for name in names], axis=1)
        return Records(list(names), values, categories, places, log)

    def beside(self, other: "Records") -> "Records":
        if not other.names:
            return self
        values = np.hstack([self.values, other.values])
        return replace(
            self, names=self.names + other.names, values=values, categories=self.categories | other.categories
        )

    def cells(self) -> list[list[Any]]:
        """The rows as plain numbers and text. It takes no gaps."""
        rows = self.values.tolist()
        for name, categories in self.categories.items():
            column = self.position[name]
            for row in rows:
                row[column] = categories[int(row[column])]
        return list(rows)


def as_records(X: Any, columns: Sequence[str] | None = None) -> Records:
    """Any table. A DataFrame's columns of text, of dates or of the type "category" hold categories."""
    if isinstance(X, Records):
        return X
    if hasattr(X, "columns") and hasattr(X, "iloc"):
        return _of_frame(X, column_names(X, columns, X.shape[1]))
    has_gaps = isinstance(X, np.ndarray) and X.dtype.kind == "f" and np.isnan(X).any()
    values = _finite_or_gaps(X) if has_gaps else check_data(X)[0]
    return Records(column_names(X, columns, values.shape[1]), values)


def _of_frame(frame: Any, names: list[str]) -> Records:
    import pandas as pd

    names = [
        f"{names[c]} (column {c})" if is_twin else names[c] for c, is_twin in enumerate(pd.Index(names).duplicated())
    ]
    values, categories = np.empty(frame.shape), {}
    for column, (_, cells) in enumerate(frame.items()):
        if pd.api.types.infer_dtype(cells) in ("integer", "floating", "mixed-integer-float", "decimal", "boolean"):
            values[:, column] = cells.to_numpy(float, na_value=np.nan)
        else:
            codes, distinct = pd.factorize(cells, sort=True)
            values[:, column], categories[names[column]] = np.where(codes < 0, np.nan, codes), list(map(str, distinct))
    return Records(names, _finite_or_gaps(values), categories)


def _finite_or_gaps(values: Floats) -> Floats:
    gaps = np.isnan(values)
    checked = check_data(np.where(gaps, 0, values))[0]
    checked[gaps.reshape(checked.shape)] = np.nan
    return checked


def column_names(X: Any, columns: Sequence[str] | None, count: int) -> list[str]:
    given = getattr(X, "columns", None) if columns is None else columns
    names = [f"column {column}" for column in range(count)] if given is None else [str(name) for name in given]
    if len(names) != count:
        raise InputError(f"columns has {counted(len(names), 'name')}: give one for each of the {count} columns")
    return names


def distances_to(points: Floats, centers: Floats, labels: Ints) -> Floats:
    """Of each point to the centre that its label names."""
    offsets = centers[labels]
    offsets -= points
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", offsets, offsets)))


def logarithm(values: Floats, unit: float) -> Floats:
    """log(1 + x / unit), mirrored for negative x."""
    return np.asarray(np.copysign(np.log1p(abs(values) / unit), values))


def antilogarithm(values: Floats, unit: float) -> Floats:
    return np.asarray(np.copysign(unit * np.expm1(abs(values)), values))


def median(values: Floats, weights: Floats | None) -> float:
    """Of the values that are there, or NaN. A weight of 2 acts like two equal rows."""
    counts = ~np.isnan(values) if weights is None else ~np.isnan(values) & (weights > 0)
    if not counts.any():
        return np.nan
    if weights is None:
        return float(np.median(values[counts], overwrite_input=True))
    order = np.flatnonzero(counts)[np.argsort(values[counts])]
    running = np.cumsum(weights[order])
    middle = running.searchsorted(running[-1] / 2 * np.array([1 - 1e-12, 1 + 1e-12]))
    return float(values[order[middle]].mean())


def category_weights(codes: Floats, weights: Floats | None, count: int) -> Floats:
    """The weight of each of so many categories."""
    return np.bincount(with_gaps_last(codes, count), weights, count + 1)[:count].astype(float)


def with_gaps_last(codes: Floats, count: int) -> Ints:
    """The positions as integers, with `count` for a gap."""
    return np.fmin(codes, count).astype(np.int64)
