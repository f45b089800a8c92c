"""certiclust som: from a file to a map, its quality, the unit of each item, and a picture."""

import math
from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from certiclust import DissimilaritySOM, InputError, ProgressLine, RelationalSOM, summarize
from certiclust._text import counted, figure, percent, tabulate
from certiclust.cli.console import ExitCode, as_json
from certiclust.cli.inputs import load_items, measurable
from certiclust.cli.outputs import check_outputs, deliver, unit_columns
from certiclust.cli.problem import Posed
from certiclust.cli.row_names import name_rows
from certiclust.cli.saved_map import describe_map
from certiclust.core.arrays import Ints
from certiclust.core.output import check_output, replacing
from certiclust.dsom import Quality
from certiclust.dsom.estimator import MapEstimator
from certiclust.files import Items
from certiclust.plots import maps
from certiclust.plots.canvas import picture
from certiclust.plots.profiles import profile
from certiclust.records.features import Features, read_records

_MEDIAN_OPTIONS = ("matching", "collisions", "budget")
_USUAL_SIDE = 10
_ITEMS_PER_UNIT = 3
_NAME_LETTERS = 12
_LOWER_INCHES = 5.5
_MOST_PRINTED_COLUMNS = 12


def run(args: Namespace) -> int:
    check_outputs(args)
    if args.save:
        check_output(args.save, [args.file, args.output, args.plot])
    if (args.color and not args.plot) or (args.describe and not args.regions):
        raise InputError("--color needs --plot, and --describe needs --regions")
    items = load_items(args)
    if args.save and items.metric in ("precomputed", "shortest_path"):
        raise InputError("--save is for maps of a table or of strings: a new item has no place in a matrix or a graph")
    dataset, (X, metric) = items.dataset, measurable(items.X, items.metric)
    records = (
        Posed(dataset, dataset.table.find_columns(args.describe)).records if isinstance(dataset, Features) else None
    )
    color = read_records(dataset.table, [dataset.table.find_column(args.color)], dataset.kept) if args.color else None
    som = _estimator(args, items, metric)
    if args.regions is not None and not 1 <= args.regions <= math.prod(som.shape):
        raise InputError(f"--regions must be from 1 to the number of units, {math.prod(som.shape)}")

    with ProgressLine() as line:
        line.show("measuring the dissimilarities")
        som.callback = lambda epoch: line.show(
            f"epoch {epoch.number} of {som.n_epochs}  error {figure(epoch.quantization_error, 4)}"
        )
        som.fit(X, sample_weight=dataset.weights)
        quality = som.quality(X) if len(items.names) > 2 else None
    regions = None if args.regions is None else som.super_clusters(args.regions)
    names, summary = [items.names[index] for index in som.prototype_indices_], None
    if records and regions is not None:
        summary = summarize(records, regions[som.labels_], dataset.weights, clustered=dataset.points)
        summary = replace(summary, typical_names=name_rows(dataset, summary.typical_rows), noun="region")

    def write_files() -> None:
        if args.save:
            with replacing(args.save) as path:
                path.write_text(as_json(describe_map(items, som, names, regions)) + "\n", encoding="utf-8")
        if args.plot:
            more = [partial(maps.column, som, color, sample_weight=dataset.weights)] if color else []
            more += [partial(profile, summary)] if summary and summary.columns else []
            _draw(args.plot, som, names, regions, quality, more)

    if args.json:
        report: object = _record(items, som, names, regions, quality)
    else:
        report = _report(items, som, names, quality) + (f"\n\n{summary}" if summary else "")
    deliver(args, report, dataset, unit_columns(som.labels_, som.grid_.columns, names, regions), write_files)
    return ExitCode.DONE


def _estimator(args: Namespace, items: Items, metric: Any) -> MapEstimator:
    names = ("n_epochs", "sigma", "init", "max_samples", "random_state", "n_jobs", *_MEDIAN_OPTIONS)
    given = {name: getattr(args, name) for name in names if getattr(args, name) is not None}
    for_median = [name for name in _MEDIAN_OPTIONS if name in given]
    if for_median and args.method == "relational":
        raise InputError(f"--{for_median[0]} is for the median map: leave it out, or pass --method median")
    kind = DissimilaritySOM if for_median or args.method == "median" else RelationalSOM
    shape = args.map or _default_shape(items)
    return kind(shape, metric, metric_params=items.metric_params, topology=args.grid, **given)


def _default_shape(items: Items) -> tuple[int, int]:
    """A square with a few distinct items for each unit."""
    if isinstance(items.X, np.ndarray):
        distinct = len({row.tobytes() for row in items.X})
    else:
        distinct = len(set(items.X if isinstance(items.X, list) else items.names))
    side = min(_USUAL_SIDE, math.isqrt(distinct // _ITEMS_PER_UNIT))
    return (side, side) if side > 1 else (1, min(2, distinct))


def _draw(
    target: str,
    som: MapEstimator,
    names: list[str],
    regions: Ints | None,
    quality: Quality | None,
    more: Sequence[Callable[..., object]],
) -> None:
    """The panels of `more` stand in a row below the map."""
    width, height = (0.95 * (som.grid_.positions.max(axis=0) + 1.5)).clip((7, 3), 40)  # Inches, for legible labels.
    heights = [max(height, 9), *[_LOWER_INCHES] * bool(more)]
    with picture(target) as canvas:
        canvas.set_size_inches(width + 5 + 2 * (len(more) > 1), sum(heights))
        upper, *lower = canvas.subfigures(len(heights), 1, height_ratios=heights, squeeze=False)[:, 0]
        for number, panel in enumerate(more, 1):
            panel(ax=lower[0].add_subplot(1, len(more), number))
        panels = upper.subplot_mosaic("PU;PH;PQ", width_ratios=(width, 4.5))
        maps.prototypes(som, panels["P"], names=names, regions=regions)
        maps.u_matrix(som, panels["U"])
        maps.hits(som, panels["H"])
        if quality is None:
            panels["Q"].remove()
        else:
            maps.preservation(quality, panels["Q"])


def _record(
    items: Items, som: MapEstimator, names: list[str], regions: Ints | None, quality: Quality | None
) -> dict[str, Any]:
    measures = ("trustworthiness", "continuity", "quantization_error", "topographic_error")
    return {
        "method": _method(som),
        "shape": som.shape,
        "topology": som.topology,
        "metric": items.metric,
        **{name: getattr(quality, name, None) for name in measures},
        "collisions": som.collisions_,
        "prototypes": names,
        "prototype_indices": som.prototype_indices_,
        "hits": som.hits_,
        "regions": regions,
        "labels": som.labels_,
    }


def _report(items: Items, som: MapEstimator, names: list[str], quality: Quality | None) -> str:
    grid = som.grid_
    parts = [
        f"A {grid.rows}x{grid.columns} {grid.topology} {_method(som)} map of {counted(len(items.names), items.noun)}"
        + ("." if items.metric == "precomputed" else f", by {items.metric} distance.")
    ]
    if grid.columns <= _MOST_PRINTED_COLUMNS:
        flat = [" ".join(name.split()) for name in names]
        short = [name if len(name) <= _NAME_LETTERS else f"{name[: _NAME_LETTERS - 7]}..{name[-5:]}" for name in flat]
        rows = [short[start : start + grid.columns] for start in range(0, len(grid), grid.columns)]
        parts.append(tabulate(rows, left=grid.columns))
    if quality is not None:
        measures = [
            ("trustworthiness", f"{quality.trustworthiness:.3f}", "1 if neighbours on the map are so in the data"),
            ("continuity", f"{quality.continuity:.3f}", "1 if neighbours in the data are so on the map"),
            ("quantization error", figure(quality.quantization_error, 4), "the mean dissimilarity to the unit"),
            ("topographic error", percent(quality.topographic_error), "the next nearest unit is no neighbour"),
            ("collisions", str(quality.collisions), "units that repeat a prototype"),
        ]
        parts.append(tabulate(measures, last_left=1))
        if quality.n_items < len(items.names):
            parts.append(f"These were measured on {counted(quality.n_items, 'random ' + items.noun)}.")
    return "\n\n".join(parts)


def _method(som: MapEstimator) -> str:
    return "median" if hasattr(som, "matching") else "relational"
