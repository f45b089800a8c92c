"""`certiclust assign`: give new rows the nearest of the saved centres, and say whether they resemble the old."""

from argparse import Namespace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from certiclust._text import counted, paragraph, tabulate
from certiclust.cli.console import ExitCode, notice
from certiclust.cli.inputs import announce, options_for
from certiclust.cli.outputs import check_outputs, deliver, unit_columns
from certiclust.cli.problem import load_like, load_table_like
from certiclust.cli.saved import PLAIN_VERSION, Saved, finite, opened, saved_result
from certiclust.core.arrays import Floats
from certiclust.core.clustering import nearest_center
from certiclust.core.errors import InputError
from certiclust.files import Dataset, read_items
from certiclust.files.items.source import ItemOptions
from certiclust.records.columns import distances_to
from certiclust.records.places import in_degrees, kilometres

if TYPE_CHECKING:
    from certiclust.cli.saved_map import SavedMap


def run(args: Namespace) -> int:
    if args.file.lower().endswith(".json"):  # Either order is natural, and only one can be meant.
        args.result, args.file = args.file, args.result
    if args.output is None and not args.json:
        args.output = "-"
    check_outputs(args, args.result)
    with opened(args.result) as record:
        if "topology" in record:
            raise InputError(f"{args.result} describes a map but cannot place items: write one with som --save FILE")
        if "codebook" in record:
            from certiclust.cli.saved_map import saved_map  # Only a map is worth loading its kernels.

            work = partial(_place, args, saved_map(args.result, record))
        else:
            work = partial(_assign, args, saved_result(args.result, record, args.k))
    work()
    return ExitCode.DONE


def _place(args: Namespace, saved: "SavedMap") -> None:
    dataset: Dataset
    if args.k is not None:
        raise InputError(f"{args.result} holds a map: leave out -k")
    if saved.data:
        dataset = load_like(args, saved.data, load_table_like(args, saved.data))
        labels, distances = saved.place(dataset.points)
    else:
        items = read_items(args.file, **options_for(args, ItemOptions), kind="words")
        announce(args, dataset := items.dataset, items.notes)
        labels, distances = saved.place(items.X)
    added = unit_columns(labels, saved.codebook.grid.columns, saved.prototypes, saved.regions)
    record = {"format_version": PLAIN_VERSION, "labels": dataset.on_all_rows(labels)}
    if args.distance:
        record["distances"], added["unit_distance"] = dataset.on_all_rows(distances), _rounded(distances)
    text = f"Placed {counted(len(labels), 'item')} in {counted(len(np.unique(labels)), 'unit')} of the map."
    deliver(args, record if args.json else text, dataset, added)


def _rounded(distances: Floats) -> list[float]:
    return [float(f"{distance:.6g}") for distance in distances.tolist()]


def _assign(args: Namespace, saved: Saved) -> None:
    dataset = load_like(args, saved.data, load_table_like(args, saved.data))
    labels = nearest_center(dataset.points, saved.centers)
    with np.errstate(over="ignore"):
        distances = distances_to(dataset.points, saved.centers, labels)
        cost = float(distances @ distances)
    if not np.isfinite(cost):
        raise InputError(f"{dataset.table.source} has values too large for their distances: check its units")
    if saved.has_rules:
        notice("The rules bound only the rows that were fitted: each new row gets the nearest centre.")
    warnings = saved.spread.warnings(dataset.records, distances) if saved.spread else []
    sizes, added = np.bincount(labels, minlength=len(saved.centers)), dict[str, Any](cluster=labels)
    record = {
        "format_version": PLAIN_VERSION,
        "objective": cost,
        "sizes": sizes,
        "earlier_shares": list(map(finite, saved.shares)),
        "warnings": warnings,
        "labels": dataset.on_all_rows(labels),
    }
    if args.distance:
        if dataset.are_places:
            distances = kilometres(in_degrees(dataset.points), in_degrees(saved.centers)[labels])
        record["distances"] = dataset.on_all_rows(distances)
        added["cluster_distance" + "_km" * dataset.are_places] = _rounded(distances)
    rows = [
        [str(cluster), f"{size:,}", f"{size / len(labels):.1%}", "" if np.isnan(earlier) else f"{earlier:.1%}"]
        for cluster, (size, earlier) in enumerate(zip(sizes, saved.shares, strict=True))
    ]
    deliver(args, record if args.json else tabulate([["cluster", "rows", "share", "earlier"], *rows]), dataset, added)
    notice(*map(paragraph, warnings))
