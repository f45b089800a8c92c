"""Pictures of a clustering, and of the choice of k."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from certiclust._analysis.summary import check_result
from certiclust._text import at_most, counted, figure, percent
from certiclust.core.arrays import Floats, Ints
from certiclust.core.clustering import cluster_means
from certiclust.core.errors import InputError
from certiclust.core.problem import Rule
from certiclust.core.rules import OUTLIER
from certiclust.core.validation import check_data, check_weights
from certiclust.plots.canvas import BOUND_COLOR, COST_COLOR, SECOND_AXIS_COLOR, axes, legend_below, literal
from certiclust.plots.globe import graticule, map_coordinates
from certiclust.records.columns import column_names
from certiclust.records.places import in_degrees, on_sphere

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from certiclust._analysis.audit import Audit
    from certiclust._analysis.sweep import Sweep
    from certiclust.core.result import Result

MOST_POINTS = 20_000
"""More would only cover each other, and slow the drawing."""
MOST_PROJECTED_VALUES = 1_000_000
"""A sample of this size finds the principal plane well enough to look at."""
MOST_NUMBERED_CENTERS = 30
MOST_LISTED_LOADS = 12
BADGE_OFFSET = (7, 7)
HISTOGRAM_BINS = 60
OUTLIER_COLOR = (0.25, 0.25, 0.25, 1.0)


def clusters(
    X: ArrayLike,
    result: Any,
    ax: Axes | None = None,
    *,
    columns: Sequence[str] | None = None,
    sample_weight: ArrayLike | None = None,
    fixed_centers: ArrayLike | None = None,
    places: bool = False,
) -> Axes:
    """The rows, coloured by cluster and sized by weight, with the clusters' means, and crosses for outliers.

    One column gives a histogram with the class boundaries, and more than two their first two principal components.
    `result` is a Result or a fitted GlobalKMeans. X may be in other units than those that were clustered.
    If so, give any `fixed_centers` in its units. With `places`, X holds latitudes and longitudes, drawn with north up.
    """
    points = check_data(X)[0]
    result = check_result(result, points, any_columns=True)
    ax = axes(ax)
    fixed = (
        result.centers[: result.n_fixed]
        if fixed_centers is None
        else check_data(fixed_centers, name="fixed_centers")[0]
    )
    _draw(ax, points, result, column_names(X, columns, points.shape[1]), sample_weight, {}, fixed, places)
    k = len(result.centers)
    ax.set_title(f"{counted(k, 'cluster')}, cost {figure(result.objective)}, gap {percent(result.gap)}")
    return ax


def moves(
    X: ArrayLike, audit: Audit, ax: Axes | None = None, *, columns: Sequence[str] | None = None, places: bool = False
) -> Axes:
    """The best clustering of an audit, with a ring around each row that the audited one puts elsewhere."""
    points = check_data(X)[0]
    result = check_result(audit.best, points, any_columns=True)
    ax = axes(ax)
    captions = dict(zip(result.labels.tolist(), audit.best_labels.tolist(), strict=True))
    names = column_names(X, columns, points.shape[1])
    moved = _draw(ax, points, result, names, None, captions, points[:0], places)[audit.moved]
    moved = moved[:: 1 + len(moved) // MOST_POINTS]
    size = 2.5 * _dot_size(len(points))
    ax.scatter(moved[:, 0], moved[:, 1], s=size, facecolors="none", edgecolors="black", linewidths=0.7, zorder=2)
    ax.set_title(f"The best clustering moves {counted(len(audit.moved), 'row')} (ringed)")
    return ax


def elbow(sweep: Sweep, ax: Axes | None = None) -> Axes:
    """The cost for each k, the band in which the optimum is proved to lie, and the silhouette on a second axis."""
    ax = axes(ax)
    ks, costs, bounds = sweep.ks, sweep.objectives, sweep.lower_bounds
    ax.plot(ks, costs, "o-", color=COST_COLOR, label="best cost found")
    ax.fill_between(ks, bounds, costs, color=BOUND_COLOR, alpha=0.25, linewidth=0, label="the optimum lies here")
    ax.plot(ks, bounds, "_", color=BOUND_COLOR, markersize=14, label="proven lower bound")
    title = f"Cost by k, with gaps of at most {at_most(max(result.gap for result in sweep))}"
    ax.set(xlabel="number of clusters k", ylabel="sum of squares", title=title, ylim=(0, None))
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    right = ax.twinx()
    right.plot(ks, sweep.silhouettes, "s:", color=SECOND_AXIS_COLOR, markersize=4, label="silhouette (right axis)")
    right.set(ylabel="silhouette", ylim=(np.nanmin([0, *sweep.silhouettes]), 1))
    legend_below(ax, right)
    return ax


def cluster_colors(k: int) -> Floats:
    """One for each cluster, and a last one for outliers."""
    from matplotlib import colormaps

    light_and_dark = colormaps["tab20"](np.arange(20))
    return np.vstack([np.resize(np.vstack([light_and_dark[::2], light_and_dark[1::2]]), (k, 4)), OUTLIER_COLOR])


def _dot_size(n_points: int) -> float:
    return min(30, max(3, 12000 / n_points))


def _draw(
    ax: Axes,
    points: Floats,
    result: Result,
    names: list[str],
    sample_weight: ArrayLike | None,
    texts: dict[int, Any],
    fixed: Floats,
    places: bool,
) -> Floats:
    """Draw the clusters, and return where each row lies in the picture."""
    weights, k, n = check_weights(sample_weight, len(points)), len(result.centers), len(points)
    labels = np.where(result.labels == OUTLIER, k, result.labels)
    if (len(fixed) and fixed.shape[1] != points.shape[1]) or len(fixed) > k or (places and points.shape[1] != 2):
        raise InputError("fixed_centers needs the columns of X, and places need two: a latitude and a longitude")
    averaged = on_sphere(points) if places else points
    centers = cluster_means(averaged, weights, labels, np.full((k + 1, averaged.shape[1]), np.nan))[:k]
    centers = np.array([*fixed, *(in_degrees(centers) if places else centers)[len(fixed) :]])
    if points.shape[1] == 1:
        _histogram(ax, points, weights, labels, centers[:, 0])
        ax.set(xlabel=literal(names[0]), ylabel="rows" if sample_weight is None else "weight")
        return np.column_stack([points, np.zeros(n)])
    shown = np.random.default_rng(0).choice(n, min(n, MOST_POINTS), replace=False)
    if places:
        points, centers = np.split(map_coordinates(np.vstack([points, centers])), [n])
        names = names[::-1]
        graticule(ax, points)
    elif points.shape[1] > 2:
        points, centers, names = _on_principal_plane(points, centers, shown)
        ax.set_aspect("equal", adjustable="datalim")
    size, colors, shown = _dot_size(len(shown)), cluster_colors(k), shown[labels[shown] < k]
    areas = (size * (weights[shown] / weights.mean())).clip(size / 4, 25 * size)
    style: dict[str, Any] = {"s": areas, "linewidths": 0, "alpha": 0.8, "rasterized": len(shown) > 2000}
    ax.scatter(points[shown, 0], points[shown, 1], c=colors[labels[shown]], **style)
    ax.set(xlabel=literal(names[0]) + " (dot area: weight)" * bool(np.ptp(weights)), ylabel=literal(names[1]))
    if len(outliers := points[labels == k][:MOST_POINTS]):
        ax.scatter(
            outliers[:, 0],
            outliers[:, 1],
            s=max(size, 12),
            color=OUTLIER_COLOR,
            marker="x",
            linewidths=0.8,
            label="outlier",
        )
    if len(fixed):
        ax.scatter(
            centers[: len(fixed), 0],
            centers[: len(fixed), 1],
            s=110,
            marker="s",
            c="none",
            edgecolors="black",
            zorder=4,
            label="fixed centre",
        )
    _mark_centers(ax, centers, colors, texts)
    _list_loads(ax, result, colors)
    legend_below(ax)
    return points


def _list_loads(ax: Axes, result: Result, colors: Floats) -> None:
    """Add them to the legend, where the rules limit the clusters' sizes."""
    if result.rules and Rule.SIZES in result.rules.kinds and result.rules.k <= MOST_LISTED_LOADS:
        for cluster, load in enumerate(result.rules.loads(result.labels)):
            ax.plot([], [], "o", color=colors[cluster], label=f"{cluster}: load {figure(load, 4)}")


def _mark_centers(ax: Axes, centers: Floats, colors: Floats, captions: dict[int, Any]) -> None:
    """A badge stands beside its centre, where it cannot hide a small cluster."""
    from matplotlib.transforms import offset_copy

    ax.plot(centers[:, 0], centers[:, 1], "k+", markersize=7)
    beside = offset_copy(ax.transData, ax.figure.figure, *BADGE_OFFSET, units="points")
    for cluster, (x, y) in enumerate(centers if len(centers) <= MOST_NUMBERED_CENTERS else []):
        if not np.isnan(x):
            badge = {"boxstyle": "round,pad=0.2", "facecolor": "white", "edgecolor": colors[cluster], "alpha": 0.85}
            caption = literal(captions.get(cluster, cluster))
            ax.text(x, y, caption, transform=beside, fontsize="small", bbox=badge | {"linewidth": 1.5})


def _histogram(ax: Axes, points: Floats, weights: Floats, labels: Ints, centers: Floats) -> None:
    edges, k = np.histogram_bin_edges(points, HISTOGRAM_BINS), len(centers)
    if np.abs(points).max() < 1e15 and (points == np.round(points)).all():  # Whole bins, or the bars would alternate.
        step = np.ceil(edges[1] - edges[0])
        edges = np.arange(points.min() - 0.5, points.max() + step, step)
    counts = np.histogram2d(labels, points[:, 0], (np.arange(k + 2), edges), weights=weights)[0]
    for top, own, color in zip(counts.cumsum(axis=0), counts[: k + (k in labels)], cluster_colors(k), strict=False):
        ax.stairs(top, edges, baseline=top - own, fill=True, color=color, linewidth=0)
    means = np.sort(centers)
    for value in (means[:-1] + means[1:])[~np.isnan(means[1:])] / 2:
        ax.axvline(value, color="black", linewidth=0.8, linestyle="--")


def _on_principal_plane(points: Floats, centers: Floats, shuffled: Ints) -> tuple[Floats, Floats, list[str]]:
    centered = points - (mean := points.mean(axis=0))
    sample = centered[np.resize(shuffled, max(2, min(len(shuffled), MOST_PROJECTED_VALUES // points.shape[1])))]
    _, spreads, directions = np.linalg.svd(sample, full_matrices=False)
    directions *= np.where(directions.max(axis=1) < -directions.min(axis=1), -1, 1)[:, None]  # Large values lie right.
    shares = (spreads / spreads[0]) ** 2 if spreads[0] else np.ones_like(spreads)
    names = [f"principal component {axis + 1} ({shares[axis] / shares.sum():.0%} of the variance)" for axis in (0, 1)]
    return centered @ directions[:2].T, (centers - mean) @ directions[:2].T, names
