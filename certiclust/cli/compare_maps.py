"""`--map` for the commands `compare` and `export`: problem (4), as it arises when a median map is fitted."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from certiclust._text import figure, tabulate
from certiclust.cli.console import ExitCode, print_json
from certiclust.cli.items import add_map_arguments, load_items

if TYPE_CHECKING:
    from certiclust.dsom.arrays import Reals
    from certiclust.models.formulations.base import Model

_COMPARED_EPOCHS = 5
"""Collisions are many at first and few in the end. The slow baselines take seconds for each epoch."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = add_map_arguments(parser, "in place of -k: take the choice of distinct prototypes for a map of this size")
    group.add_argument("--epoch", type=int, action="append", metavar="N", help="take it from this epoch, 1 to 30")


def run(args: argparse.Namespace) -> int:
    """Print each treatment's gap and time on the cost matrices of a fit."""
    import numpy as np

    from certiclust.dsom import compare_treatments
    from certiclust.dsom.tuning import EPOCHS

    epochs = sorted(set(args.epoch or np.linspace(1, EPOCHS, _COMPARED_EPOCHS).round().astype(int).tolist()))
    matrices = _cost_matrices(args, epochs)
    compared = compare_treatments(matrices)
    n_units, n_candidates = matrices[0].shape
    if args.json:
        treatments = [row._asdict() for row in compared]
        print_json({"units": n_units, "candidates": n_candidates, "epochs": epochs, "treatments": treatments})
        return ExitCode.DONE
    rows = [
        (name, f"{gap:z.4%}", f"{worst_gap:z.4%}", figure(collisions, 3), figure(1000 * seconds, 3))
        for name, gap, worst_gap, collisions, seconds in compared
    ]
    print(f"Prototypes for {n_units:,} units among {n_candidates:,} items, in epochs {', '.join(map(str, epochs))}.\n")
    print(tabulate([("treatment", "mean gap", "worst gap", "collisions", "CPU ms"), *rows]))
    print("\nThe gap is the cost above the least that distinct prototypes can have. Only collisions can go below it.")
    return ExitCode.DONE


def build_model(args: argparse.Namespace) -> Model:
    """Problem (4) of the chosen epoch, or else of the first, which has the most collisions to resolve."""
    from certiclust.models.formulations.prototypes import prototypes

    return prototypes(_cost_matrices(args, [args.epoch[-1] if args.epoch else 1])[0])


def _cost_matrices(args: argparse.Namespace, epochs: list[int]) -> list[Reals]:
    from certiclust._som import DissimilaritySOM
    from certiclust.core.validation import check_number
    from certiclust.dsom.tuning import EPOCHS

    for epoch in epochs:
        check_number(epoch, "--epoch", 1, EPOCHS)
    items = load_items(args)
    som = DissimilaritySOM(args.map, items.metric, metric_params=items.metric_params, topology=args.grid)
    numbered = zip(range(1, max(epochs) + 1), som.cost_matrices(items.X, items.weights), strict=False)
    return [costs for epoch, costs in numbered if epoch in epochs]
