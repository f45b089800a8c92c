"""`certiclust export`: a Pyomo model as a file for another solver."""

from argparse import Namespace
from pathlib import Path

import numpy as np

from certiclust import InputError, models, solve
from certiclust.cli import flags
from certiclust.cli.compare import cost_matrices
from certiclust.cli.console import ExitCode, notice
from certiclust.cli.problem import load_problem
from certiclust.cli.rules import in_users_terms
from certiclust.core.arrays import Floats
from certiclust.core.output import check_output
from certiclust.core.validation import check_integer
from certiclust.models.exporting import check_degree, export, files_for, scale_fault
from certiclust.models.formulations.base import Formulation, Model, frame_of, power_of_two


def run(args: Namespace) -> int:
    flags.check_problem(args, flags.models)
    _check_options(args)
    for target in files_for(args.output):
        check_output(str(target), [args.file, args.links, args.fixed_centers])
    # Unless told otherwise, a map gives its first epoch, which has the most collisions to resolve.
    model = models.prototypes(cost_matrices(args, (args.epoch or [1])[-1:])[0]) if args.map else _build(args)
    if args.map and model.scale_fault:
        raise InputError(f"{model.scale_fault}: add --standardize for a table, or else use a larger unit in the file")
    written = export(model, args.output)
    sizes = f"{model.nvariables():,} variables, {model.nconstraints():,} constraints"
    notice(f"Wrote the {model.name} model ({sizes}) to {', '.join(map(str, written))}.")
    return ExitCode.DONE


def _check_options(args: Namespace) -> None:
    """An option that would be ignored is refused instead."""
    users = {"symmetry_breaking": ["mssc"], "group_size": ["subproblem", "lb2"], "time_limit": ["ub1", "ub2", "lb2"]}
    users |= {flag: ["mssc"] for flag in flags.RULE_FLAGS}
    for option, names in users.items():
        if getattr(args, option) is not None and args.model not in names:
            raise InputError(f"--{option.replace('_', '-')} applies only to --model {' or '.join(names)}")


def _build(args: Namespace) -> Model:
    posed = load_problem(args)
    data = Formulation.checked(posed.dataset.points, args.k, posed.dataset.weights)
    X, w = _rescaled(data.points, data.weights) if args.rescale else (data.points, data.weights)
    k, name = data.k, args.model
    time_limit = flags.EXPORT_SECONDS if args.time_limit is None else args.time_limit
    if fault := scale_fault(X, w, has_centers=name not in ("ub1", "peng-wei"), has_pairs=name == "peng-wei"):
        raise InputError(f"{fault}: add --rescale")
    if name == "mssc":
        with in_users_terms(posed.dataset):
            if (rules := posed.rules_for(k)) and args.rescale:
                rules = {"row_size": data.weights} | rules  # The limits are in the user's units.
            if args.rescale and args.fixed_centers:
                origin, unit = frame_of(data.points)
                rules["fixed_centers"] = (rules["fixed_centers"] - origin) / unit
            return models.mssc(X, k, sample_weight=w, symmetry_breaking=bool(args.symmetry_breaking), **rules)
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
    (origin, unit), weight = frame_of(points), power_of_two(weights.mean()) / 2
    notice(
        f"In your units, the cost is {weight * unit**2!r} times the file's objective,",
        f"and a centre is {origin.tolist()} + {unit!r} * mu.",
    )
    return (points - origin) / unit, weights / weight
