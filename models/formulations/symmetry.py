"""The guard on symmetry breaking, which is sound only while a model treats all clusters alike."""

from typing import Any

import numpy as np

from certiclust.core.arrays import Ints
from certiclust.core.errors import InputError
from certiclust.models.formulations.base import Model
from certiclust.models.solvers.program import Program


def breaks_symmetry(model: Model) -> bool:
    return getattr(model, "symmetry_breaking", False) is True and model.order.active


def check_symmetry_breaking(model: Model, program: Program) -> None:
    """Refuse a model whose `order` rows could cut off its optimum.

    They cannot if renumbering the clusters maps the rest of the model onto itself. One swap and one rotation
    generate all renumberings, so those two are tried.
    """
    k = model.formulation.k
    if not breaks_symmetry(model) or k == 1:
        return
    others = np.flatnonzero(~program.rows_of("order")).tolist()
    columns = np.arange(len(program.variables))
    plain = _statements(program, columns, others)
    for renumbering in (np.r_[1, 0, 2:k], np.roll(np.arange(k), 1)):
        moved = columns.copy()
        for name in ("b", "d"):
            moved[program.spans[name]] = columns[program.spans[name]].reshape(-1, k)[:, renumbering].ravel()
        moved[program.spans["mu"]] = columns[program.spans["mu"]].reshape(k, -1)[renumbering].ravel()
        for statement, owner in _statements(program, moved, others).items():
            if statement not in plain:
                raise InputError(
                    f"{getattr(owner, 'name', owner)} treats the clusters differently, so symmetry breaking could "
                    "cut off the optimum: build the model with symmetry_breaking=False"
                )


def _statements(program: Program, moved: Ints, rows: list[int]) -> dict[Any, Any]:
    """Each bound, row and the objective in a form that ignores their order, after the columns are renamed."""
    names = moved.tolist() + [tuple(sorted(pair)) for pair in moved[program.products].tolist()]
    ranges = zip(moved.tolist(), program.lower.tolist(), program.upper.tolist(), program.integer.tolist(), strict=True)
    statements: dict[Any, Any] = dict(zip(ranges, program.variables, strict=True))
    starts, coefficients = program.matrix.indptr.tolist(), program.matrix.data.tolist()
    terms = list(zip([names[column] for column in program.matrix.indices.tolist()], coefficients, strict=True))
    for row in rows:
        statement = frozenset(terms[starts[row] : starts[row + 1]]), program.row_lower[row], program.row_upper[row]
        statements[statement] = program.constraints[row]
    statements[frozenset(zip(names, program.cost.tolist(), strict=True))] = "the objective"
    return statements
