"""A clustering in an analyst's terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from certiclust._analysis.notices import scale_notice
from certiclust._text import DISTINCT_SHARE, at_most, counted, figure, paragraph, percent, tabulate
from certiclust.core.arrays import Floats, Ints
from certiclust.core.clustering import class_breaks, cluster_means
from certiclust.core.errors import InputError
from certiclust.core.result import Result, Status, is_ruled, status_text
from certiclust.core.rules import OUTLIER
from certiclust.core.validation import check_data, check_weights
from certiclust.records.columns import Records, as_records, distances_to
from certiclust.records.profiles import Profile

ENDINGS = {
    Status.OPTIMAL: "The gap that was asked for is reached",
    Status.TIME_LIMIT: "The time limit did not allow a proof",
    Status.NODE_LIMIT: "The node limit was reached",
    Status.STALLED: "The bound stopped rising",
    Status.INTERRUPTED: "The search was interrupted",
}


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """What `summarize` returns. Printing it gives the report.

    Attributes
    ----------
    result : Result, or None for plain labels
    clusters : list
        The label of each cluster. Outliers, or rows without a label, come last as a group of their own.
    columns : list of str
    sizes : ndarray of shape (n_clusters,)
        The number of rows in each cluster.
    shares : ndarray of shape (n_clusters,)
        Each cluster's share of the weight.
    means, medians : ndarray of shape (n_clusters, n_features)
        Of the values that are there. NaN for a column of categories, whose shares are in `to_frame()`.
    overall_mean : ndarray of shape (n_features,)
    deviations : ndarray of shape (n_clusters, n_features)
        `means - overall_mean`, in standard deviations of each column.
    typical_rows : ndarray of shape (n_clusters,)
        The position of the row nearest to each centre, or -1 for an empty cluster.
    typical_names : list of str
        What the report calls those rows.
    breaks, class_centers : ndarray or None
        For one column, in its units: the breaks as in `Result`, and the centres if `clustered` is only rescaled.
    notice : str
        A warning if one column holds nearly all the variance, or is so skewed that it makes tiny clusters.
    """

    result: Result | None
    profile: Profile
    typical_rows: Ints
    typical_names: list[str]
    breaks: Floats | None
    class_centers: Floats | None
    notice: str
    facts: dict[str, list[str]]
    """More columns for the table of clusters. They may end before the outliers."""
    noun: str = "cluster"

    clusters = property(lambda self: self.profile.groups)
    columns = property(lambda self: self.profile.records.names)
    sizes = property(lambda self: self.profile.sizes)
    shares = property(lambda self: self.profile.shares)
    means = property(lambda self: self.profile.means)
    medians = property(lambda self: self.profile.medians)
    overall_mean = property(lambda self: self.profile.overall_mean)
    deviations = property(lambda self: self.profile.deviations)

    def to_frame(self) -> Any:
        """A DataFrame with a column for each cluster and one for all rows, indexed by (column, statistic)."""
        return self.profile.to_frame()

    def __repr__(self) -> str:
        parts = [headline(self.result) if self.result else "", self._clusters(), self.profile.table(self.noun)]
        if self.class_centers is not None and np.ptp(self.class_centers) > 0:
            parts.append(_class_ranges(self.class_centers))
        parts += [paragraph(self.notice), paragraph(verdict(self.result)) if self.result else ""]
        return "\n\n".join(filter(None, parts))

    def _clusters(self) -> str:
        rows = [
            [self.noun, "rows", "share", *self.facts, "most typical", "against the overall mean" * bool(self.columns)]
        ]
        for group, size in enumerate(self.sizes):
            traits = ", ".join(self.profile.traits(group)) or "near it" * bool(self.columns)
            figures = [
                f"{size:,}",
                f"{self.shares[group]:.1%}",
                *("".join(own[group : group + 1]) for own in self.facts.values()),
            ]
            rows.append([str(self.clusters[group]), *figures, self.typical_names[group], traits if size else "empty"])
        return tabulate(rows, left=1, last_left=2)


def summarize(
    X: Any,
    result: Any,
    sample_weight: ArrayLike | None = None,
    columns: Sequence[str] | None = None,
    clustered: ArrayLike | None = None,
) -> Summary:
    """Describe each cluster: its size, its means, medians and shares of categories, and its most typical row.

    Parameters
    ----------
    X : array or DataFrame of shape (n_samples, n_features)
        The data in the units to report. A DataFrame may hold text, gaps, and columns that were not clustered.
    result : Result, fitted GlobalKMeans, or array of shape (n_samples,)
        Plain labels may be numbers or names, from any method.
    sample_weight : array of shape (n_samples,), optional
    columns : sequence of str, optional
        Names for the columns, if X has none.
    clustered : array of shape (n_samples, n_clustered_features), optional
        What the solver was given, if that was not X itself.

    Examples
    --------
    >>> summarize([1, 2, 6, 40], ["a", "a", "a", "b"]).medians.tolist()
    [[2.0], [40.0]]
    """
    records = as_records(X, columns)
    weights = check_weights(sample_weight, len(records.values))
    points = None if clustered is None else check_data(clustered, name="clustered")[0]
    if points is not None and len(points) != len(weights):
        raise InputError(f"clustered has {len(points):,} rows and X has {len(weights):,}: pass the same rows")
    found = check_result(result, points) if isinstance(getattr(result, "result_", result), Result) else None
    labels, groups, k = _groups(result if found is None else found, len(weights))
    is_numeric = not records.categories and not np.isnan(records.values).any()
    if points is None and found and is_numeric and len(records.names) == found.centers.shape[1]:
        points = records.values
    naming = [name for name, own in records.categories.items() if len(own) >= DISTINCT_SHARE * len(weights) > k]
    hidden = {*records.places, *(() if isinstance(X, Records) else naming)}
    profile = Profile(records.only([name for name in records.names if name not in hidden]), labels, groups, weights)
    if points is None:
        distances = profile.atypicality()
    else:
        centers = (
            found.centers if found else cluster_means(points, weights, labels, np.zeros((len(groups), points.shape[1])))
        )
        distances = distances_to(points, centers, labels.clip(max=k - 1))
    typical = _least_in_each(np.where((weights > 0) & (labels < k), distances, np.inf), labels, len(groups))
    is_line, class_centers, notice = is_numeric and len(records.names) == 1, None, ""
    if found and points is not None and points.shape == records.values.shape:
        class_centers = _class_centers(records.values, points, found.centers) if is_line else None
        notice = scale_notice(points, weights, found.labels, records.names)
    has_breaks = is_line and not (found and is_ruled(found))
    return Summary(
        found,
        profile,
        typical,
        [_row_name(X, records, naming, row) for row in typical],
        breaks=class_breaks(records.values[labels < k], labels[labels < k]) if has_breaks else None,
        class_centers=class_centers,
        notice=notice,
        facts=(_rule_facts(found) if found else {}) | (value_ranges(records.values[:, 0], profile) if is_line else {}),
    )


def _groups(given: Any, n_rows: int) -> tuple[Ints, list[Any], int]:
    """Each row's position among the groups, their names, and how many of them are clusters."""
    if isinstance(given, Result):
        codes, groups, rest = given.labels, list[Any](range(len(given.centers))), "outliers"
    else:
        import pandas as pd

        if np.ndim(given := getattr(given, "labels_", given)) != 1:
            raise InputError("result must be what solve returned, a fitted estimator, or a label for each row")
        codes, distinct = pd.factorize(pd.Series(given), sort=True)
        groups, rest = distinct.tolist(), "unlabelled"
    if len(codes) != n_rows or not groups:
        count = len(codes) if groups else 0
        raise InputError(f"X has {counted(n_rows, 'row')} for {counted(count, 'label')}: pass the clustered data")
    return np.where(codes == OUTLIER, len(groups), codes), groups + [rest] * (OUTLIER in codes), len(groups)


def _least_in_each(distances: Floats, labels: Ints, count: int) -> Ints:
    """The first row at each group's least finite distance, or -1."""
    least, rows = np.full(count, np.inf), np.full(count, -1)
    np.minimum.at(least, labels, distances)
    nearest = np.flatnonzero((distances == least[labels]) & np.isfinite(distances))
    groups, firsts = np.unique(labels[nearest], return_index=True)
    rows[groups] = nearest[firsts]
    return rows


def _row_name(X: Any, records: Records, naming: list[str], row: int) -> str:
    if row < 0:
        return ""
    name = f"row {X.index[row] if hasattr(X, 'iloc') else row}"
    if not naming or np.isnan(code := records[naming[0]][row]):
        return name
    return f"{name} ({records.categories[naming[0]][int(code)]})"


def _rule_facts(result: Result) -> dict[str, list[str]]:
    facts = {}
    if result.rules and (result.rules.row_size != 1).any():
        facts["load"] = list(map(figure, result.rules.loads(result.labels)))
    if result.n_fixed:
        facts["centre"] = ["fixed"] * result.n_fixed + ["free"] * (len(result.centers) - result.n_fixed)
    return facts


def value_ranges(values: Floats, profile: Profile) -> dict[str, list[str]]:
    """The least and the greatest value in each class of one column."""
    ends = np.full((2, len(profile.groups)), np.nan)
    for own, extreme in zip(ends, (np.fmin, np.fmax), strict=True):
        extreme.at(own, profile.labels, values)
    return {"values": ["" if np.isnan(low) else f"{figure(low, 10)} to {figure(high, 10)}" for low, high in ends.T]}


def check_result(result: Any, points: Floats | None = None, any_columns: bool = False) -> Result:
    """Return the Result itself or that of a fitted GlobalKMeans, if it can belong to the points."""
    found = getattr(result, "result_", result)
    if not isinstance(found, Result):
        raise InputError(f"result is a {type(result).__name__}: pass what solve returned, or a fitted GlobalKMeans")
    shape = (len(found.labels), found.centers.shape[1])
    if points is not None and (len(points) != shape[0] or not (any_columns or points.shape == shape)):
        raise InputError(f"X has shape {points.shape}, but the result is for shape {shape}: pass the clustered data")
    return found


def headline(result: Result) -> str:
    return (
        f"{status_text(result)}: {counted(len(result.centers), 'cluster')}, cost {figure(result.objective, 7)}, "
        f"lower bound {figure(result.lower_bound, 7)}, gap {percent(result.gap)} "
        f"({counted(result.nodes, 'node')}, {result.seconds:.2f} s)"
    )


def verdict(result: Result) -> str:
    """What is proved and what is not, in plain words."""
    clusters = counted(len(result.centers), "cluster")
    clusters += " under the rules" if is_ruled(result) else ""
    margin = f" by more than {at_most(result.gap)}" if result.gap > 0 else ""
    proved = f"no way to split these rows into {clusters} lowers the sum of squares{margin}"
    if status_text(result) == Status.OPTIMAL:
        return (
            f'"Optimal" means that {proved}. It does not say that the clusters are real, or that their number, '
            "the columns and their units are well chosen."
        )
    return f"{ENDINGS[result.status]}. A better clustering may exist, but {proved}. {result.advice}".strip()


def _class_centers(values: Floats, points: Floats, centers: Floats) -> Floats | None:
    if values.shape[1] != 1 or not np.ptp(points):
        return None
    scale = np.ptp(values) / np.ptp(points)
    is_rescaled = np.allclose((points - points.min()) * scale, values - values.min(), 0, 1e-9 * np.ptp(values))
    return (centers[:, 0] - points[0]) * scale + values[0] if is_rescaled else None


def _class_ranges(centers: Floats) -> str:
    """The values that `predict` and `assign` give to each cluster. Of equal centres, the first gets them."""
    distinct, clusters = np.unique(centers, return_index=True)
    ends = ["", *(f"{end:z,f}" for pair in pairwise(distinct) for end in _around_midpoint(*pair)), ""]
    rows = zip(map(str, clusters), ends[::2], ends[1::2], strict=True)
    return tabulate([("cluster", "takes values from", "up to"), *rows])


def _around_midpoint(low: float, high: float) -> tuple[Decimal, Decimal]:
    """Short decimals just below and above the midpoint of two centres, so far off it that no rounding moves them."""
    middle, margin = low / 2 + high / 2, 1e-9 * (high - low) + 4 * np.spacing(max(abs(low), abs(high)))
    step = Decimal(1).scaleb(Decimal(high - low).adjusted() - 5)
    return Decimal(middle - margin).quantize(step, ROUND_FLOOR), Decimal(middle + margin).quantize(step, ROUND_CEILING)
