"""The way back from `export`: a solver's solution file into the model."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import highspy
from pyomo.opt import ReaderFactory

from certiclust.core.errors import InputError, require
from certiclust.core.validation import check_choice
from certiclust.models.exporting import files_for, write_model
from certiclust.models.formulations.base import Model
from certiclust.models.reading import compile_model, reading
from certiclust.models.tuning import FILE_TOLERANCE

Named = dict[str, float]


def load_solution(model: Model, path: str | os.PathLike[str], *, solver: str, exported: str | os.PathLike[str]) -> None:
    """Give the model's variables the values in a solver's solution file.

    If the values break a constraint or a bound, `InputError` names it and the model keeps the values that it had.
    Constraints that are neither linear nor quadratic cannot be checked, and are refused.

    Parameters
    ----------
    model : the model that was exported, or one built in the same way
    path : the solution file
    solver : {"highs", "scip", "cbc", "glpk", "ipopt"}
        The solver that wrote it. "ipopt" reads the .sol file of any solver that was run with -AMPL.
    exported : the file that `export` wrote and the solver read
        It gives the order of the columns, where the solution has no names.
    """
    read = _READERS[check_choice(solver, "solver", _READERS)]
    solution, files = Path(path), files_for(exported)
    for file in (solution, *files):
        if not file.is_file():
            raise InputError(f"{file} is not a file: pass the solver's solution, and the model file that it read")
    program, values = compile_model(model, with_objective=False), read(solution, files[0])
    if not values:
        raise InputError(f"{solution} holds no solution of {exported} by {solver}: see the solver's log")
    with TemporaryDirectory() as folder, reading():
        variables = write_model(model, Path(folder, "model" + files[0].suffix.lower()))
    if not values.keys() & variables.keys():
        raise InputError(f"{solution} names no variable of this model: pass the model that was exported")
    earlier = [variable.value for variable in program.variables]
    for name, variable in variables.items():
        variable.set_value(values.get(name, 0.0), skip_validation=True)  # CBC leaves zeros out.
    if (broken := program.violated(program.present(), FILE_TOLERANCE)) is not None:
        for variable, value in zip(program.variables, earlier, strict=True):
            variable.set_value(value, skip_validation=True)
        raise InputError(f"the values in {solution} break {broken.name}: check that the solver solved this model")


def _highs_holding(exported: Path) -> Any:
    highs = highspy.Highs()
    highs.silent()
    if highs.readModel(str(exported)) == highspy.HighsStatus.kError:
        raise InputError(
            f"{exported} is not a linear model in an .lp or .mps file, which is all that this solver reads"
        )
    return highs


def _read_highs(solution: Path, exported: Path) -> Named:
    highs = _highs_holding(exported)
    if highs.readSolution(str(solution), 0) == highspy.HighsStatus.kError or not highs.getSolution().value_valid:
        return {}
    return dict(zip(highs.getLp().col_names_, highs.getSolution().col_value, strict=True))


def _read_scip(solution: Path, exported: Path) -> Named:
    scip = require("pyscipopt", "scip", "a solution of SCIP").Model()
    scip.hideOutput()
    try:
        scip.readProblem(str(exported))
        found = scip.readSolFile(str(solution))
    except OSError:
        return {}
    return {variable.name: found[variable] for variable in scip.getVars()}


def _read_cbc(solution: Path, _: Path) -> Named:
    """After a line with the status, each line has a number, a name, a value and a reduced cost."""
    lines = re.findall(r"^[ *]*\d+ +(\S+) +([-+.\de]+) +\S+$", solution.read_text("latin-1"), re.MULTILINE)
    return {name: float(value) for name, value in lines}


def _read_glpk(solution: Path, exported: Path) -> Named:
    """The file of `glpsol -w`: a line for each column, in the order of the model file, with a status in an LP."""
    values = re.findall(r"^j \d+ (?:[a-z] )?([-+.\de]+)", solution.read_text("latin-1"), re.MULTILINE)
    return _in_order(_highs_holding(exported).getLp().col_names_, values)


def _read_ampl(solution: Path, exported: Path) -> Named:
    if exported.suffix.lower() != ".nl":
        raise InputError(f"Ipopt reads only .nl files, so {solution} cannot be its solution of {exported}")
    try:
        results = ReaderFactory("sol")(str(solution))
    except ValueError:
        return {}
    values = [entry["Value"] for found in results.solution for entry in found.variable.values()]
    return _in_order(exported.with_suffix(".col").read_text("utf-8").splitlines(), values)


def _in_order(names: list[str], values: list[Any]) -> Named:
    return dict(zip(names, map(float, values), strict=True)) if len(names) == len(values) else {}


_READERS: dict[str, Callable[[Path, Path], Named]] = {
    "highs": _read_highs,
    "scip": _read_scip,
    "cbc": _read_cbc,
    "glpk": _read_glpk,
    "ipopt": _read_ampl,
}
