"""A clustering in an analyst's terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from certiclust._text import LINE_WIDTH, at_most, counted, figure, paragraph, percent, tabulate
from certiclust.core.arrays import Floats, Ints
from certiclust.core.clustering import class_breaks, cluster_means
from certiclust.core.errors import InputError
from certiclust.core.result import Result, Status, status_text
from certiclust.core.validation import check_data, check_weights

DOMINANT_SHARE = 0.9
"""With this share of the variance, one column decides the clusters almost alone."""
NOTABLE_DEVIATIONS = 0.5
"""How far from the overall mean, in standard deviations, a cluster's mean is worth a word."""
TRAITS = 3
SHOWN_COLUMNS = 16

ENDINGS = {
    Status.OPTIMAL: "The gap that was asked for is reached",
    Status.TIME_LIMIT: "The time ran out",
    Status.NODE_LIMIT: "The node limit was reached",
    Status.STALLED: "The bound stopped rising",
    Status.INTERRUPTED: "The search was interrupted",
}


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """What `summarize` returns. Printing it gives the report.

    Attributes
    ----------
    result : Result
    columns : list of str
    sizes : ndarray of shape (n_clusters,)
        The number of rows in each cluster.
    shares : ndarray of shape (n_clusters,)
        Each cluster's share of the weight.
    means : ndarray of shape (n_clusters, n_features)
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
        A warning if one column holds nearly all the variance.
    """

    result: Result
    columns: list[str]
    sizes: Ints
    shares: Floats
    means: Floats
    overall_mean: Floats
    deviations: Floats
    typical_rows: Ints
    typical_names: list[str]
    breaks: Floats | None
    class_centers: Floats | None
    notice: str

    def __repr__(self) -> str:
        parts = [headline(self.result), self._clusters(), *self._means()]
        if self.breaks is not None:
            breaks = "  ".join(figure(value, 10) for value in self.breaks)
            parts.append(paragraph(f"Values in these rows (the least, then each cluster's greatest): {breaks}"))
        if self.class_centers is not None and np.ptp(self.class_centers) > 0:
            parts.append(_class_ranges(self.class_centers))
        return "\n\n".join(parts + [paragraph(text) for text in (self.notice, verdict(self.result)) if text])

    def _clusters(self) -> str:
        rows = [["cluster", "rows", "share", "most typical", "against the overall mean"]]
        for cluster, size in enumerate(self.sizes):
            about = [self.typical_names[cluster], self._traits(cluster)] if size else ["", "empty"]
            rows.append([str(cluster), f"{size:,}", f"{self.shares[cluster]:.1%}", *about])
        return tabulate(rows, left=1, last_left=2)

    def _traits(self, cluster: int) -> str:
        deviations = self.deviations[cluster]
        traits = [
            f"{'high' if deviations[column] > 0 else 'low'} {self.columns[column]}"
            for column in np.argsort(-np.abs(deviations).round(9), kind="stable")[:TRAITS]
            if abs(deviations[column]) >= NOTABLE_DEVIATIONS
        ]
        return ", ".join(traits) or "near it"

    def _means(self) -> list[str]:
        """Tables that fit the line. Of very many columns, those that differ most between the clusters."""
        shown = np.sort(np.argsort(-self.shares @ self.deviations**2, kind="stable")[:SHOWN_COLUMNS])
        filled = np.flatnonzero(self.sizes)
        stub = ["mean", *map(str, filled), "overall"]
        blocks: list[list[list[str]]] = []
        room = 0
        for column in shown:
            cells = [self.columns[column], *_aligned([*self.means[filled, column], self.overall_mean[column]])]
            width = 2 + max(map(len, cells))
            if width > room:
                blocks.append([stub])
                room = LINE_WIDTH - len(stub[-1])
            blocks[-1].append(cells)
            room -= width
        tables = [tabulate(list(zip(*block, strict=True))) for block in blocks]
        if len(shown) < len(self.columns):
            tables.append(f"These are the {len(shown)} of {len(self.columns):,} columns that differ most by cluster.")
        return tables


def summarize(
    X: ArrayLike,
    result: Any,
    sample_weight: ArrayLike | None = None,
    columns: Sequence[str] | None = None,
    clustered: ArrayLike | None = None,
) -> Summary:
    """Describe each cluster: its size, its means against the overall mean, and its most typical row.

    Parameters
    ----------
    X : array or DataFrame of shape (n_samples, n_features)
        The data in the units to report.
    result : Result or fitted GlobalKMeans
    sample_weight : array of shape (n_samples,), optional
    columns : sequence of str, optional
        Names for the columns, if X has none.
    clustered : array of shape (n_samples, n_features), optional
        What the solver was given, if X was scaled first.
    """
    values = check_data(X)[0]
    points = values if clustered is None else check_data(clustered, name="clustered")[0]
    result = check_result(result, points)
    if points.shape != values.shape:
        raise InputError(f"clustered has shape {points.shape} and X has {values.shape}: pass the same rows and columns")
    weights, names = check_weights(sample_weight, len(values)), column_names(X, columns, values.shape[1])
    labels, k = result.labels, len(result.centers)
    overall, variances = _moments(values, weights)
    means = cluster_means(values, weights, labels, np.tile(overall, (k, 1)))
    typical = _typical_rows(points, weights, result)
    index: Any = getattr(X, "index", None) if hasattr(X, "iloc") else range(len(values))
    return Summary(
        result,
        names,
        sizes=np.bincount(labels, minlength=k),
        shares=np.bincount(labels, weights, minlength=k) / weights.sum(),
        means=means,
        overall_mean=overall,
        deviations=(means - overall) / np.sqrt(np.where(variances > 0, variances, np.inf)),
        typical_rows=typical,
        typical_names=[f"row {index[row]}" if row >= 0 else "" for row in typical],
        breaks=class_breaks(values, labels),
        class_centers=_class_centers(values, points, result.centers),
        notice=dominance_notice(points, weights, names),
    )


def check_result(result: Any, points: Floats | None = None) -> Result:
    """Return the Result itself or that of a fitted GlobalKMeans, if it can belong to the points."""
    found = getattr(result, "result_", result)
    if not isinstance(found, Result):
        raise InputError(f"result is a {type(result).__name__}: pass what solve returned, or a fitted GlobalKMeans")
    if points is not None and points.shape != (shape := (len(found.labels), found.centers.shape[1])):
        raise InputError(f"X has shape {points.shape}, but the result is for shape {shape}: pass the clustered data")
    return found


def column_names(X: Any, columns: Sequence[str] | None, count: int) -> list[str]:
    given = getattr(X, "columns", None) if columns is None else columns
    names = [f"column {column}" for column in range(count)] if given is None else [str(name) for name in given]
    if len(names) != count:
        raise InputError(f"columns has {counted(len(names), 'name')}: give one for each of the {count} columns")
    return names


def headline(result: Result) -> str:
    return (
        f"{status_text(result)}: {counted(len(result.centers), 'cluster')}, cost {figure(result.objective, 7)}, "
        f"lower bound {figure(result.lower_bound, 7)}, gap {percent(result.gap)} "
        f"({counted(result.nodes, 'node')}, {result.seconds:.2f} s)"
    )


def verdict(result: Result) -> str:
    """What is proved and what is not, in plain words."""
    clusters = counted(len(result.centers), "cluster")
    margin = f" by more than {at_most(result.gap)}" if result.gap > 0 else ""
    proved = f"no way to split these rows into {clusters} lowers the sum of squares{margin}"
    if status_text(result) == Status.OPTIMAL:
        return (
            f'"Optimal" means that {proved}. It does not say that the clusters are real, or that their number, '
            "the columns and their units are well chosen."
        )
    return f"{ENDINGS[result.status]}. A better clustering may exist, but {proved}. {result.advice}".strip()


def dominance_notice(points: Floats, weights: Floats, names: Sequence[str]) -> str:
    variances = _moments(points, weights)[1]
    if np.count_nonzero(variances) < 2 or variances.max() < DOMINANT_SHARE * variances.sum():
        return ""
    name, share = names[int(variances.argmax())], min(variances.max() / variances.sum(), 0.999)
    return (
        f"Note: {name} holds {share:.1%} of the variance, "
        "so it decides the clusters almost alone. If the columns have different units, standardize them "
        "(--standardize, or StandardScaler in Python)."
    )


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


def _moments(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of each column. A constant column gets exactly 0."""
    shares, anchor = weights / weights.sum(), values[weights.argmax()]
    offsets = values - anchor
    mean = shares @ offsets
    offsets -= mean
    return anchor + mean, shares @ np.square(offsets, out=offsets)


def _typical_rows(points: Floats, weights: Floats, result: Result) -> Ints:
    offsets = points - result.centers[result.labels]
    distances = np.where(weights > 0, np.einsum("ij,ij->i", offsets, offsets), np.inf)
    least = np.full(len(result.centers), np.inf)
    np.minimum.at(least, result.labels, distances)
    nearest = np.flatnonzero(distances == least[result.labels])
    clusters, firsts = np.unique(result.labels[nearest], return_index=True)
    typical = np.full(len(result.centers), -1)
    typical[clusters] = nearest[firsts]
    return typical


def _aligned(values: Sequence[float]) -> list[str]:
    """One column's figures with the same decimals: enough for three digits of their differences."""
    size = max(map(abs, values))
    spread = max(max(values) - min(values), 1e-9 * size) if max(values) > min(values) else size
    if not 1e-5 < spread <= size * 2 < 1e13:
        return [figure(value) for value in values]
    decimals = max(0, 2 - int(np.floor(np.log10(spread))))
    return [f"{value:z,.{decimals}f}" for value in values]
