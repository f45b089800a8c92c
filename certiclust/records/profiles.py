"""Groups of records in their own units: means, medians, and the shares of categories and gaps."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from certiclust._text import LINE_WIDTH, figure, tabulate
from certiclust.core.arrays import Floats, Ints
from certiclust.core.clustering import cluster_means
from certiclust.records.columns import Records, category_weights, logarithm, median, with_gaps_last

NOTABLE_DEVIATIONS = 0.5
"""How far from the overall mean, in standard deviations, a group's mean is worth a word."""
TRAITS = 3
SHOWN_COLUMNS = 16
SHOWN_CATEGORIES = 8
MOST_COUNTED_CATEGORIES = 100
"""Of a column with more, only the commonest are counted apart."""


class Statistic(NamedTuple):
    column: str
    name: str
    """"mean", "median", "(missing)", "(others)" or a category."""
    values: Floats
    """For each group, and last for all rows."""
    is_share: bool
    deviations: Floats | None = None
    """Of each group from all rows, in standard deviations. Only means and categories have them."""
    scale: float = 0.0
    """The column's standard deviation, beside which smaller differences need few digits."""

    def texts(self) -> list[str]:
        return [_share(value) for value in self.values] if self.is_share else _aligned(self.values, self.scale)


class Profile:
    """`labels` are positions in `groups`. Gaps count for no mean or median."""

    def __init__(self, records: Records, labels: Ints, groups: Sequence[Any], weights: Floats) -> None:
        self.records, self.labels, self.groups, self.weights = records, labels, list(groups), weights
        self.sizes = np.bincount(labels, minlength=len(groups))
        self._totals = np.bincount(labels, weights, len(groups))
        self.shares = self._totals / weights.sum()
        self.overall_mean, self._variances, self.means = self._moments()
        self.deviations = _deviations(self.means, self.overall_mean, self._variances)
        for name, unit in records.log.items():  # Beside a long tail, all the other groups would look alike.
            logged = Profile(Records([name], logarithm(records[name], unit)[:, None]), labels, groups, weights)
            self.deviations[:, records.position[name]] = logged.deviations[:, 0]
        self._categories = {name: self._category_shares(name) for name in records.categories}

    @cached_property
    def medians(self) -> Floats:
        """Of shape (groups, columns), with NaN for a column of categories."""
        return np.column_stack([self._medians(column)[:-1] for column in range(len(self.records.names))])

    @cached_property
    def shown(self) -> list[int]:
        """Of very many columns, those that differ most between the groups."""
        between = self.shares @ np.nan_to_num(self.deviations) ** 2
        for name, own in self._categories.items():
            each = [self.shares @ one.deviations**2 for one in own if one.deviations is not None]
            between[self.records.position[name]] = max(each, default=0)
        return sorted(np.argsort(-between, kind="stable")[:SHOWN_COLUMNS].tolist())

    def statistics(self, column: int, most_categories: int = MOST_COUNTED_CATEGORIES) -> list[Statistic]:
        name = self.records.names[column]
        if name in self._categories:
            found = _commonest(self._categories[name], most_categories)
        else:
            scale = float(np.sqrt(np.nan_to_num(self._variances[column])))
            means = np.append(self.means[:, column], self.overall_mean[column])
            found = [Statistic(name, "mean", means, False, self.deviations[:, column], scale)]
            found.append(Statistic(name, "median", self._medians(column), False, None, scale))
        if (gaps := np.isnan(self.records.values[:, column])).any():
            totals = np.bincount(self.labels, self.weights * gaps, len(self.groups))
            found.append(Statistic(name, "(missing)", self._as_shares(totals), True))
        return found

    def traits(self, group: int) -> list[str]:
        """What sets a group apart most, as in "high price" or "tenure: rent"."""
        own, names = np.nan_to_num(self.deviations[group]), self.records.names
        strongest = np.argsort(-abs(own).round(9), kind="stable")[:TRAITS]
        found = [(abs(own[c]), f"{'high' if own[c] > 0 else 'low'} {names[c]}") for c in strongest]
        for name, shares in self._categories.items():
            each = [(one.deviations[group], one.name) for one in shares if one.deviations is not None]
            found += [(deviation, f"{name}: {category}") for deviation, category in sorted(each)[-1:]]
        found.sort(key=lambda trait: -round(trait[0], 9))
        return [text for deviation, text in found[:TRAITS] if deviation >= NOTABLE_DEVIATIONS]

    def atypicality(self) -> Floats:
        """How unlike its group each row is: the sum of squared standard scores, and of the shares of other categories.

        A gap counts like one standard deviation.
        """
        total = np.zeros(len(self.labels))
        for column, (name, values) in enumerate(zip(self.records.names, self.records.values.T, strict=True)):
            if name in self._categories:
                width = len(self.records.categories[name]) + 1
                cells, positions = np.unique(
                    self.labels * width + with_gaps_last(values, width - 1), return_inverse=True
                )
                alike = (
                    np.bincount(positions, self.weights) / np.where(self._totals > 0, self._totals, 1)[cells // width]
                )
                total += np.where(np.isnan(values), 1, 1 - alike[positions])
            else:
                scores = _deviations(values, self.means[self.labels, column], self._variances[column])
                total += np.nan_to_num(scores**2, nan=1)
        return total

    def to_frame(self) -> Any:
        import pandas as pd

        rows = [Statistic("", "rows", np.append(self.sizes, self.sizes.sum()), False)]
        rows.append(Statistic("", "share", np.append(self.shares, 1.0), True))
        rows += [one for column in range(len(self.records.names)) for one in self.statistics(column)]
        index = pd.MultiIndex.from_tuples([one[:2] for one in rows], names=["column", "statistic"])
        return pd.DataFrame([one.values for one in rows], index, pd.Index([*self.groups, "overall"], name="cluster"))

    def table(self, noun: str) -> str:
        """Tables that fit the line, with a row for each statistic and a column for each group."""
        if not self.shown:
            return ""
        rows = [[noun, "", *map(str, self.groups), "overall"]]
        for column in self.shown:
            own = self.statistics(column, SHOWN_CATEGORIES)
            rows += [[one.column * (one is own[0]), one.name, *one.texts()] for one in own]
        first, second, *others = zip(*rows, strict=True)
        blocks: list[list[tuple[str, ...]]] = []
        room = 0
        for cells, size in zip(others, [*self.sizes, 1], strict=True):
            if size:
                if (width := 2 + max(map(len, cells))) > room:
                    blocks.append([first, second])
                    room = LINE_WIDTH - max(map(len, first)) - max(map(len, second)) - 2
                blocks[-1].append(cells)
                room -= width
        tables = [tabulate(list(zip(*block, strict=True)), left=2) for block in blocks]
        if len(self.shown) < (count := len(self.records.names)):
            tables.append(f"These are the {len(self.shown)} of {count:,} columns that differ most by {noun}.")
        return "\n\n".join(tables)

    def _moments(self) -> tuple[Floats, Floats, Floats]:
        """The overall mean and variance of each column, and each group's mean. Categories get NaN."""
        values, weights, k = self.records.values, self.weights, len(self.groups)
        overall, variances = moments(values, weights)
        filled = np.nan_to_num(values) if np.isnan(overall).any() else values
        means = cluster_means(np.ascontiguousarray(filled), weights, self.labels, np.full((k, len(overall)), np.nan))
        is_coded = np.array([name in self.records.categories for name in self.records.names], bool)
        for column in np.flatnonzero(np.isnan(overall) & ~is_coded):
            cells, present = filled[:, column, None].copy(), weights * ~np.isnan(values[:, column])
            means[:, [column]] = cluster_means(cells, present, self.labels, np.full((k, 1), np.nan))
            if present.any():
                overall[[column]], variances[[column]] = moments(cells, present)
        overall[is_coded] = means[:, is_coded] = np.nan
        return overall, variances, means

    @cached_property
    def _members(self) -> list[Ints]:
        order = np.argsort(self.labels.astype(np.min_scalar_type(len(self.groups))), kind="stable")
        return np.split(order, np.cumsum(self.sizes)[:-1])

    def _medians(self, column: int) -> Floats:
        if self.records.names[column] in self._categories:
            return np.full(len(self.groups) + 1, np.nan)
        values, is_even = np.ascontiguousarray(self.records.values[:, column]), not np.ptp(self.weights)
        parts: list[Any] = [*self._members, slice(None)]
        return np.array([median(values[rows], None if is_even else self.weights[rows]) for rows in parts])

    def _category_shares(self, name: str) -> list[Statistic]:
        """Shares of all the rows of a group, so that they add up to 1 with the gaps."""
        categories = self.records.categories[name]
        codes, counted = with_gaps_last(self.records[name], len(categories)), np.arange(len(categories))
        if len(categories) > MOST_COUNTED_CATEGORIES:
            totals = category_weights(self.records[name], self.weights, len(categories))
            counted = np.sort(np.argsort(-totals, kind="stable")[: MOST_COUNTED_CATEGORIES - 1])
            positions = np.append(np.full(len(categories), len(counted)), len(counted) + 1)
            positions[counted] = np.arange(len(counted))
            codes = positions[codes]
        k, found = len(self.groups), []
        table = np.bincount(codes * k + self.labels, self.weights, (len(counted) + 2) * k).reshape(-1, k)
        for code, totals in zip(counted, table, strict=False):
            shares = self._as_shares(totals)
            deviations = np.nan_to_num(_deviations(shares[:-1], shares[-1], shares[-1] * (1 - shares[-1])))
            found.append(Statistic(name, categories[code], shares, True, deviations))
        if len(counted) < len(categories):
            found.append(Statistic(name, "(others)", self._as_shares(table[len(counted)]), True))
        return found

    def _as_shares(self, totals: Floats) -> Floats:
        wholes = np.where(self._totals > 0, self._totals, np.nan)
        return np.append(totals / wholes, totals.sum() / self._totals.sum())


def moments(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of each column. A constant column gets exactly 0."""
    shares, anchor = weights / weights.sum(), values[weights.argmax()]
    offsets = values - anchor
    mean = np.einsum("i,ij->j", shares, offsets)  # Unlike BLAS, it keeps a NaN that has no weight.
    offsets -= mean
    return anchor + mean, shares @ np.square(offsets, out=offsets)


def _deviations(means: Floats, overall: Any, variances: Any) -> Floats:
    return np.asarray((means - overall) / np.sqrt(np.where(variances > 0, variances, np.inf)))


def _commonest(shares: list[Statistic], count: int) -> list[Statistic]:
    """At most so many lines, of which the last takes the rest."""
    if len(shares) <= count:
        return list(shares)
    order = np.argsort([-one.values[-1] * (one.deviations is not None) for one in shares], kind="stable")
    rest = np.sum([shares[position].values for position in order[count - 1 :]], axis=0)
    return [
        *(shares[position] for position in sorted(order[: count - 1])),
        Statistic(shares[0].column, "(others)", rest, True),
    ]


def _share(value: float) -> str:
    """0% and 100% mean none and all."""
    if np.isnan(value):
        return ""
    return "<1%" if 0 < value <= 0.005 else ">99%" if 0.995 <= value < 1 - 1e-9 else f"{value:.0%}"


def _aligned(values: Floats, scale: float) -> list[str]:
    """Figures with the same decimals: enough for three digits of their differences."""
    size, spread = np.fmax.reduce(abs(values)), np.fmax.reduce(values) - np.fmin.reduce(values)
    spread = max(spread, 1e-9 * size, min(scale, size)) if spread > 0 else size
    if not 1e-5 < spread <= size * 2 < 1e13:
        return ["" if np.isnan(value) else figure(value) for value in values]
    decimals = 0 if (values % 1 == 0).all() else max(0, 2 - int(np.floor(np.log10(spread))))
    return ["" if np.isnan(value) else f"{value:z,.{decimals}f}" for value in values]
