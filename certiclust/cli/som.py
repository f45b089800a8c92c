"""certiclust som: from a file to a map, its quality, the unit of each item, and a picture."""

from __future__ import annotations

import argparse
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from certiclust._text import counted, figure, percent, tabulate
from certiclust.cli.console import ExitCode, print_json
from certiclust.cli.inputs import add_input_arguments
from certiclust.cli.items import add_map_arguments, load_items
from certiclust.cli.outputs import add_output_arguments, check_outputs, check_room, print_report
from certiclust.core.errors import InputError

if TYPE_CHECKING:
    from certiclust.cli.items.items import Items
    from certiclust.core.arrays import Ints
    from certiclust.dsom import Quality
    from certiclust.dsom.estimator import MapEstimator

_MEDIAN_OPTIONS = ("matching", "collisions", "budget")
_USUAL_SIDE = 10
_ITEMS_PER_UNIT = 3
_NAME_LETTERS = 12
_MOST_PRINTED_COLUMNS = 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "FILE may also be a word list, a labelled matrix or an edge list. Try: certiclust som stems"
    group = add_map_arguments(parser, "rows and columns (default: 10x10, or less for few items)")
    group.add_argument("--regions", type=int, metavar="K", help="also group the units into K super-clusters")
    group = parser.add_argument_group("training", "The last three options are for the median map, and select it.")
    group.add_argument("--method", choices=["relational", "median"], help="(default: relational)")
    group.add_argument("--epochs", type=int, dest="n_epochs", metavar="N", help="(default: 30)")
    group.add_argument("--sigma", type=float, nargs=2, metavar=("FIRST", "LAST"), help="the neighbourhood's width")
    group.add_argument("--init", choices=["mds", "random"], help="(default: mds)")
    group.add_argument("--max-samples", type=int, metavar="N", help="train on so many items (default: 5000)")
    group.add_argument("--seed", type=int, default=0, dest="random_state", metavar="N", help="(default: 0)")
    group.add_argument("--matching", metavar="RULE", help="mean (default), ecgr, ks or r")
    group.add_argument(
        "--collisions", metavar="HOW", help="exact (default), branch_and_bound, random_greedy, greedy, allowed, ..."
    )
    group.add_argument("--budget", type=int, metavar="N", help="branches in each epoch (default: one for each item)")
    add_input_arguments(parser)
    add_output_arguments(parser, "their units", "the labelled map, U-matrix, hits and quality")


def run(args: argparse.Namespace) -> int:
    from certiclust._progress import ProgressLine

    check_outputs(args)
    items = load_items(args)
    if items.table is not None:
        check_room(args, items.table)
    elif Path(args.output or "").suffix.lower() == ".parquet":
        raise InputError(f"only a table can be written as Parquet: end {args.output} in .csv, .tsv or .xlsx")
    som = _estimator(args, items)
    if args.regions is not None and not 1 <= args.regions <= math.prod(som.shape):
        raise InputError(f"--regions must be from 1 to the number of units, {math.prod(som.shape)}")

    with ProgressLine() as line:
        line.show("measuring the dissimilarities")
        som.callback = lambda epoch: line.show(
            f"epoch {epoch.number} of {som.n_epochs}  error {figure(epoch.quantization_error, 4)}"
        )
        som.fit(items.X, sample_weight=items.weights)
        quality = som.quality(items.X) if len(items.names) > 2 else None
    regions = None if args.regions is None else som.super_clusters(args.regions)
    names = [items.names[index] for index in som.prototype_indices_]

    if args.output:
        _write(args.output, items, som, names, regions)
    if args.plot:
        _draw(args.plot, som, names, regions, quality)
    if args.json:
        print_json(_record(items, som, names, regions, quality))
    else:
        print_report(args, _report(items, som, names, quality))
    return ExitCode.DONE


def _estimator(args: argparse.Namespace, items: Items) -> MapEstimator:
    from certiclust._som import DissimilaritySOM, RelationalSOM

    names = ("n_epochs", "sigma", "init", "max_samples", "random_state", *_MEDIAN_OPTIONS)
    given = {name: getattr(args, name) for name in names if getattr(args, name) is not None}
    for_median = [name for name in _MEDIAN_OPTIONS if name in given]
    if for_median and args.method == "relational":
        raise InputError(f"--{for_median[0]} is for the median map: leave it out, or pass --method median")
    kind = DissimilaritySOM if for_median or args.method == "median" else RelationalSOM
    shape = args.map or _default_shape(items)
    return kind(shape, items.metric, metric_params=items.metric_params, topology=args.grid, **given)


def _default_shape(items: Items) -> tuple[int, int]:
    """A square with a few distinct items for each unit."""
    import numpy as np

    if isinstance(items.X, np.ndarray):
        distinct = len({row.tobytes() for row in items.X})
    else:
        distinct = len(set(items.X if isinstance(items.X, list) else items.names))
    side = min(_USUAL_SIDE, math.isqrt(distinct // _ITEMS_PER_UNIT))
    return (side, side) if side > 1 else (1, min(2, distinct))


def _write(target: str, items: Items, som: MapEstimator, names: list[str], regions: Ints | None) -> None:
    from certiclust.files.labelled import on_all_rows, write_labelled, write_rows

    units = som.labels_
    added: dict[str, list[Any]] = {
        "unit": units.tolist(),
        "map_row": (units // som.grid_.columns).tolist(),
        "map_column": (units % som.grid_.columns).tolist(),
        "prototype": [names[unit] for unit in units],
    }
    if regions is not None:
        added["region"] = regions[units].tolist()
    if items.table is not None and items.kept is not None:
        spread = {name: on_all_rows(items.table, items.kept, values) for name, values in added.items()}
        write_labelled(target, items.table, spread)
    else:
        unplaced = [(name, *[None] * len(added)) for name in items.left_out]
        write_rows(target, [(items.noun, *added), *zip(items.names, *added.values(), strict=True), *unplaced])


def _draw(target: str, som: MapEstimator, names: list[str], regions: Ints | None, quality: Quality | None) -> None:
    from certiclust.plots import maps
    from certiclust.plots.canvas import picture

    width, height = (0.95 * (som.grid_.positions.max(axis=0) + 1.5)).clip(
        (7, 3), 40
    )  # Inches that keep labels legible.
    with picture(target) as canvas:
        canvas.set_size_inches(width + 5, max(height, 9))
        panels = canvas.subplot_mosaic("PU;PH;PQ", width_ratios=(width, 4.5))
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
            (
                "trustworthiness",
                f"{quality.trustworthiness:.3f}",
                "1 if neighbours on the map are neighbours in the data",
            ),
            ("continuity", f"{quality.continuity:.3f}", "1 if neighbours in the data are neighbours on the map"),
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
