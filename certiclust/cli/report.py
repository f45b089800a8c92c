"""A clustering of a user's table as text and as a picture, in the table's own units."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from certiclust import Result, Summary, summarize
from certiclust._analysis.notices import scale_notice
from certiclust._analysis.summary import value_ranges
from certiclust._text import figure
from certiclust.cli.problem import Posed
from certiclust.cli.row_names import name_rows
from certiclust.core.arrays import Floats
from certiclust.core.clustering import cluster_means
from certiclust.core.validation import check_weights
from certiclust.plots.canvas import picture
from certiclust.records.columns import antilogarithm, logarithm
from certiclust.records.features import Features
from certiclust.records.places import kilometres

_MOST_TICKS = 8


def summary_of(posed: Posed, result: Any) -> Summary:
    """Of a Result, or of plain labels."""
    dataset, steps = posed.dataset, posed.dataset.preparation
    summary = summarize(posed.records, result, dataset.weights, clustered=dataset.points)
    summary = replace(summary, typical_names=name_rows(dataset, summary.typical_rows))
    if not isinstance(result, Result):
        return summary
    if steps.places:
        summary.facts.update(_place_facts(dataset, summary, result))
    elif len(steps.coordinates) == len(steps.numbers) == 1:
        summary.facts.update(value_ranges(dataset.values[:, 0], summary.profile))
    return replace(summary, notice=notice_of(dataset, result))


def notice_of(dataset: Features, result: Result) -> str:
    steps, weights = dataset.preparation, check_weights(dataset.weights, len(dataset.kept))
    return scale_notice(dataset.points, weights, result.labels, steps.coordinates)


def _place_facts(dataset: Features, summary: Summary, result: Result) -> dict[str, list[str]]:
    """Where each centre is, and how far its rows are from it over the surface."""
    places, labels, weights = dataset.preparation.places, summary.profile.labels, summary.profile.weights
    centers = np.vstack([dataset.preparation.undo(result.centers).only(places).values, [np.nan, np.nan]])
    ways = kilometres(dataset.records.only(places).values, centers[labels])
    mean = cluster_means(ways[:, None], weights * (result.labels >= 0), labels, np.full((len(centers), 1), np.nan))
    most = np.full(len(centers), np.nan)
    np.fmax.at(most, labels, ways)
    degrees = {
        name: _texts(own, "{:z.4f}".format) for name, own in zip(("latitude", "longitude"), centers.T, strict=True)
    }
    return degrees | {
        name: _texts(own, lambda km: figure(round(km, 3), 3))
        for name, own in (("mean km", mean[:, 0]), ("most km", most))
    }


def _texts(values: Floats, show: Callable[[float], str]) -> list[str]:
    return ["" if np.isnan(value) else show(value) for value in values]


def draw_rows(dataset: Features, plot: Callable[..., Any], fixed: Floats | None = None, **options: Any) -> None:
    """Call a plot of rows with the dataset: as a map, with up to two axes in the user's units, or else projected."""
    steps = dataset.preparation
    is_projected = bool(steps.categories) or len(steps.columns) > 2

    def shown(points: Floats) -> Floats:
        if steps.places:
            return steps.undo(points).only(steps.places).values
        return steps.scaling.undo(points) if steps.scaling and not is_projected else points

    if fixed is not None and len(fixed):
        options["fixed_centers"] = shown(fixed)
    names = steps.places or [name or "category" for name in steps.coordinates]
    ax = plot(shown(dataset.points), columns=names, places=bool(steps.places), **options)
    for axis, name in zip((ax.xaxis, ax.yaxis), () if is_projected or steps.places else names, strict=False):
        if name in steps.log:
            _label_logarithms(axis, steps.log[name])


def _label_logarithms(axis: Any, unit: float) -> None:
    """Ticks at powers of ten if the axis spans enough of them, and in any case in the user's units."""
    (low, high), powers = axis.get_view_interval(), unit * 10.0 ** np.arange(1, 30)
    ticks = logarithm(np.concatenate([-powers[::-1], [0], powers]), unit)
    if len(ticks := ticks[(low <= ticks) & (ticks <= high)]) > 2:
        axis.set_ticks(ticks[:: 1 + len(ticks) // _MOST_TICKS])
    axis.set_major_formatter(lambda tick, _: figure(float(f"{antilogarithm(tick, unit):.3g}")))


def draw_panels(target: str, panels: Sequence[Callable[..., object]]) -> None:
    """Each is called with its own `ax`. They stand two abreast."""
    rows, columns = (len(panels) + 1) // 2, min(len(panels), 2)
    with picture(target, rows, columns) as canvas:
        for number, panel in enumerate(panels, 1):
            panel(ax=canvas.add_subplot(rows, columns, number))
