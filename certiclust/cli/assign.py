"""`certiclust assign`: give new rows the nearest of the saved centres, and say whether they resemble the old."""

from argparse import Namespace
from typing import Any

import numpy as np

from certiclust._text import paragraph, tabulate
from certiclust.cli.console import ExitCode, notice
from certiclust.cli.problem import load_like, load_table_like
from certiclust.cli.saved import PLAIN_VERSION, Saved, finite, opened, saved_result
from certiclust.cli.steps import check_outputs, deliver
from certiclust.core.clustering import nearest_center
from certiclust.core.errors import InputError
from certiclust.records.columns import distances_to
from certiclust.records.places import in_degrees, kilometres


def run(args: Namespace) -> int:
    if args.file.lower().endswith(".json"):  # Either order is natural, and only one can be meant.
        args.result, args.file = args.file, args.result
    if args.output is None and not args.json:
        args.output = "-"
    check_outputs(args, args.result)
    with opened(args.result) as record:
        saved = saved_result(args.result, record, args.k)
    _assign(args, saved)
    return ExitCode.DONE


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
        added["distance_km" if dataset.are_places else "distance"] = [float(f"{one:.6g}") for one in distances.tolist()]
    rows = [
        [str(cluster), f"{size:,}", f"{size / len(labels):.1%}", "" if np.isnan(earlier) else f"{earlier:.1%}"]
        for cluster, (size, earlier) in enumerate(zip(sizes, saved.shares, strict=True))
    ]
    deliver(args, record if args.json else tabulate([["cluster", "rows", "share", "earlier"], *rows]), dataset, added)
    notice(*map(paragraph, warnings))
