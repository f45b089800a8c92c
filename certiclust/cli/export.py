"""`certiclust export`: a Pyomo model as a file for another solver."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from certiclust.cli import compare_maps
from certiclust.cli.compare import add_problem_arguments, check_problem
from certiclust.cli.console import ExitCode, notice
from certiclust.cli.inputs import load_dataset
from certiclust.core.errors import InputError

if TYPE_CHECKING:
    from certiclust.core.arrays import Floats
    from certiclust.models.formulations.base import Model

MODELS = {
    "mssc": "formulation (1), quadratic; the default",
    "peng-wei": "exact and linear, for up to about 100 rows",
    "ub1": "the linear assignment to the best centres found",
    "ub2": "the nonlinear program, started at the best centres found; .nl only",
    "subproblem": "Q for the first group",
    "lb2": "the linear master problem of the Lagrangean dual",
}
DEFAULT_SECONDS = 10.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="ending in .lp, .mps or .nl")
    add_problem_arguments(parser)
    _add_model_arguments(parser)


def _add_model_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("k-means models")
    group.add_argument(
        "--model",
        choices=MODELS,
        default="mssc",
        metavar="NAME",
        help="; ".join(f"{name} ({what})" for name, what in MODELS.items()),
    )
    group.add_argument("--symmetry-breaking", action="store_const", const=True, help="order the centres of mssc")
    group.add_argument("--rescale", action="store_true", help="centre and scale the data to suit solvers' tolerances")
    group.add_argument("--group-size", type=int, metavar="N", help="rows in a group of subproblem and lb2 (default: 1)")
    group.add_argument(
        "--time-limit",
        type=float,
        metavar="SECONDS",
        help=f"to find the centres of ub1 and ub2, or the cuts of lb2 (default: {DEFAULT_SECONDS:g})",
    )


def run(args: argparse.Namespace) -> int:
    check_problem(args, _add_model_arguments)
    _check_options(args)
    from certiclust.core.output import check_output
    from certiclust.models.exporting import export, files_for

    for target in files_for(args.output):
        check_output(str(target), [args.file])
    model = compare_maps.build_model(args) if args.map else _build(args)
    written = export(model, args.output)
    sizes = f"{model.nvariables():,} variables, {model.nconstraints():,} constraints"
    notice(f"Wrote the {model.name} model ({sizes}) to {', '.join(map(str, written))}.")
    return ExitCode.DONE


def _check_options(args: argparse.Namespace) -> None:
    """An option that would be ignored is refused instead."""
    users = {"symmetry_breaking": ["mssc"], "group_size": ["subproblem", "lb2"], "time_limit": ["ub1", "ub2", "lb2"]}
    for option, names in users.items():
        if getattr(args, option) is not None and args.model not in names:
            raise InputError(f"--{option.replace('_', '-')} applies only to --model {' or '.join(names)}")


def _build(args: argparse.Namespace) -> Model:
    import numpy as np

    from certiclust import models, solve
    from certiclust.core.validation import check_integer
    from certiclust.models.exporting import check_degree, scale_fault
    from certiclust.models.formulations.base import Formulation

    dataset = load_dataset(args)
    data = Formulation.checked(dataset.points, args.k, dataset.weights)
    X, w = _rescaled(data.points, data.weights) if args.rescale else (data.points, data.weights)
    k, name = data.k, args.model
    time_limit = DEFAULT_SECONDS if args.time_limit is None else args.time_limit
    if fault := scale_fault(X, w, has_centers=name not in ("ub1", "peng-wei"), has_pairs=name == "peng-wei"):
        raise InputError(f"{fault}: add --rescale")
    if name == "mssc":
        return models.mssc(X, k, sample_weight=w, symmetry_breaking=bool(args.symmetry_breaking))
    if name == "peng-wei":
        return models.peng_wei(X, k, sample_weight=w)
    if name == "ub1":
        return models.ub1(X, solve(X, k, sample_weight=w, time_limit=time_limit).centers, sample_weight=w)
    if name == "ub2":
        model = models.ub2(X, k, sample_weight=w)
        check_degree(model, Path(args.output).suffix.lower())
        models.warm_start(model, solve(X, k, sample_weight=w, time_limit=time_limit))
        return model
    X, w, box = X[w > 0], w[w > 0], [X.min(axis=0), X.max(axis=0)]
    size = check_integer(1 if args.group_size is None else args.group_size, "--group-size")
    groups = np.arange(len(X)) % -(-len(X) // size)  # Dealt in turn, so that a sorted file gives mixed groups.
    if name == "subproblem":
        return models.subproblem(X[groups == 0], k, sample_weight=w[groups == 0], boxes=box)
    return models.lagrangean_dual(X, k, sample_weight=w, boxes=box, groups=groups, time_limit=time_limit).model


def _rescaled(points: Floats, weights: Floats) -> tuple[Floats, Floats]:
    from certiclust.models.formulations.base import frame_of, power_of_two

    (origin, unit), weight = frame_of(points), power_of_two(weights.mean()) / 2
    notice(
        f"In your units, the cost is {weight * unit**2!r} times the file's objective,",
        f"and a centre is {origin.tolist()} + {unit!r} * mu.",
    )
    return (points - origin) / unit, weights / weight
