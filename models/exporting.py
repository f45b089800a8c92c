"""Models as .lp, .mps and .nl files for other solvers."""

import math
import os
import re
import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.common.errors import PyomoException
from pyomo.core.base.label import ShortNameLabeler

from certiclust.core.arrays import Floats
from certiclust.core.errors import InputError
from certiclust.core.output import check_output, replacing
from certiclust.models.formulations.base import Formulation, Model
from certiclust.models.formulations.mssc import check_big_m
from certiclust.models.formulations.peng_wei import require_complete
from certiclust.models.guards import breaks_symmetry, check_symmetry_breaking, may_bind
from certiclust.models.reading import check_components, compile_model, reading
from certiclust.models.tuning import FILE_LARGEST_OFFSET, FILE_SIZES, FILE_WEIGHTS

HIGHEST_DEGREE = {".lp": 2, ".mps": 2, ".nl": math.inf}
_LONGEST_NAME = 90  # CBC reads 100 characters, and Pyomo adds five to the name of a row.
_SAFE_NAME = re.compile(
    r"(?!(min|max)(imi[sz]e|imum)?$|(bound|gen|general|int|integer|bin|semi|range|row|column|obj)s?$|binar(y|ies)$"
    r"|(st|subject|such|sos|end|free|name|rhs|endata|objsense|quadobj|qc?matrix|qsection|one_var_constant)$"
    r"|inf|nan|e\d|\d)",
    re.IGNORECASE,
)
"""Neither a keyword of .lp or .mps, nor anything that a reader could take for the start of a number."""


def export(model: Model, path: str | os.PathLike[str], *, check_scale: bool = True) -> list[Path]:
    """Write a model in the format that the file's suffix names, with the model's own names for rows and columns.

    Nothing is written unless all of it can be, and an existing file is replaced only then. A name that a reader
    would misread, or that is taken or too long, is changed: `min` becomes `x_min_1_`.
    Returns the files written, `path` first.

    Parameters
    ----------
    model : any Pyomo ConcreteModel
    path : path ending in .lp, .mps or .nl
        The first two hold linear and quadratic models. The last holds any, and keeps its names in two more files,
        which end in .row and .col.
    check_scale : bool
        Refuse data that are so small, large or far from the origin that a solver's default tolerances would
        give a wrong answer from the file.
    """
    targets = files_for(path)
    for target in targets:
        check_output(str(target))
    suffix = targets[0].suffix.lower()
    if not isinstance(model, pyo.ConcreteModel):
        raise InputError(f"model must be a Pyomo ConcreteModel, not {type(model).__name__}: build one with mssc(X, k)")
    check_components(model, pyo.SOSConstraint, pyo.ExternalFunction)
    check_big_m(model)
    require_complete(model)
    if breaks_symmetry(model):
        check_symmetry_breaking(model, compile_model(model))
    if may_bind(model):
        raise InputError("the default box could cut off the optimum, now that centres are constrained: call set_boxes")
    fault = getattr(model, "scale_fault", "")
    if isinstance(formulation := getattr(model, "formulation", None), Formulation):
        points, names = np.vstack([formulation.points, *formulation.boxes(model)]), formulation.variables
        fault = scale_fault(points, formulation.weights, has_centers="mu" in names, has_pairs="Z" in names)
    if check_scale and fault:
        raise InputError(f"{fault}: centre and rescale the data, or pass check_scale=False")
    with reading(), ExitStack() as stack:
        check_degree(model, suffix)
        drafts = [stack.enter_context(replacing(target)) for target in targets]
        written = files_for(drafts[0].with_name("model" + suffix))  # Pyomo tells the format by a lower-case suffix.
        write_model(model, written[0])
        for file, draft in zip(written, drafts, strict=True):
            shutil.move(file, draft)
    return targets


def write_model(model: Model, path: Path) -> dict[str, Any]:
    """Write a file whose suffix is in lower case, and return the variables by their names in it."""
    suffix = path.suffix
    labeler = ShortNameLabeler(_LONGEST_NAME, "_", prefix="x_", labeler=_plain_name, legalRegex=_SAFE_NAME)
    options: dict[str, Any] = {"symbolic_solver_labels": True} if suffix == ".nl" else {"labeler": labeler}
    if suffix == ".mps":  # GLPK cannot read the section that states the sense, and a minimum needs none.
        senses = {objective.sense for objective in model.component_data_objects(pyo.Objective, active=True)}
        options["skip_objective_sense"] = pyo.maximize not in senses
    try:
        _, key = model.write(str(path), io_options=options)
    except (ValueError, RuntimeError, PyomoException) as error:
        raise InputError(f"Pyomo cannot write this model as {suffix}: {error}") from error
    if suffix == ".lp":
        # SCIP rejects Pyomo's "x ^ 2". CBC takes "x^2" for a variable's name and reports a wrong optimum.
        path.write_bytes(path.read_bytes().replace(b" ^ 2\n", b" ^2\n"))
    symbols = model.solutions.symbol_map.pop(key).bySymbol
    own = {symbol: part for symbol, part in symbols.items() if part.ctype is pyo.Var and part.model() is model}
    return {variable.name if suffix == ".nl" else symbol: variable for symbol, variable in own.items()}


def _plain_name(part: Any) -> str:
    return re.sub(r"[^\w()]", "_", part.name.replace("[", "(").replace("]", ")"), flags=re.ASCII)


def files_for(path: str | os.PathLike[str]) -> list[Path]:
    """The files that `export` would write."""
    target = Path(path)
    if target.suffix.lower() not in HIGHEST_DEGREE:
        raise InputError(f"{target} names no model format: end it with one of {', '.join(HIGHEST_DEGREE)}")
    return [target, *(target.with_suffix(names) for names in (".row", ".col") if target.suffix.lower() == ".nl")]


def scale_fault(points: Floats, weights: Floats, *, has_centers: bool, has_pairs: bool) -> str:
    """Why a solver would go wrong on a file in these units, or nothing. The flags say which variables it holds."""
    extent, weight = np.ptp(points, axis=0).max(), weights.mean()
    reach = np.abs(points).max() if has_centers else extent
    heaviest = FILE_WEIGHTS[1] if has_pairs else math.inf
    faults = {
        f"the data span only {extent:.3g}": 0 < extent < FILE_SIZES[0],
        f"the data reach {reach:.3g}": reach > (FILE_SIZES[1] if has_centers else FILE_SIZES[2]),
        f"the data span {extent:.3g} but lie {reach:.3g} from 0": reach > FILE_LARGEST_OFFSET * extent > 0,
        f"the mean weight is {weight:.3g}": not FILE_WEIGHTS[0] <= weight <= heaviest,
    }
    return next((f"{fault}, which a solver's tolerances cannot cope with" for fault in faults if faults[fault]), "")


def check_degree(model: Model, suffix: str) -> None:
    """Refuse a format that cannot hold the model."""
    if math.isinf(HIGHEST_DEGREE[suffix]):
        return
    for part in model.component_data_objects((pyo.Objective, pyo.Constraint), active=True):
        degree = (part.expr if part.ctype is pyo.Objective else part.body).polynomial_degree()
        if degree is None or degree > HIGHEST_DEGREE[suffix]:
            raise InputError(
                f"{part.name} in the {model.name} model is neither linear nor quadratic, so {suffix} cannot hold it: "
                "write it as .nl"
            )
