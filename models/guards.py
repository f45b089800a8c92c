"""The guards on what must not change a model's optimum: the default box, and symmetry breaking."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.core.expr import identify_variables

from certiclust.core.arrays import Ints
from certiclust.core.errors import InputError
from certiclust.models.formulations.base import Model, bounds_of
from certiclust.models.reading import Program
from certiclust.models.tuning import BOX_MARGINS


def may_bind(model: Model) -> bool:
    """Whether the model has default corners, and bounds, rows or an objective that could push a centre past them.

    Moving a centre into the data's bounding box brings it nearer to every point. So that box loses no optimum, unless
    something that was added to the model holds a centre outside it.
    """
    if not np.any(getattr(model, "default_corners", False)):
        return False
    boxes, (low, high) = model.formulation.boxes(model), model.formulation.hull
    outside = (boxes[:, 0] > high).any() or (boxes[:, 1] < low).any()
    return bool(outside or any(centers - {None} for _, centers in additions(model)))


def additions(model: Model) -> list[tuple[Any, set[int | None]]]:
    """Each added row, and a changed objective, with the centres in it. None stands for any other variable.

    The rows of `fixed_centers` do not count, since the default box is built around them.
    """
    built = {id(row) for rows in model.rows_as_built.values() for row in rows}
    built |= {id(row.expr) for row in model.formulation.fixing_rows(model).values()}
    kinds = [pyo.Constraint] if model.formulation.has_cost_as_built(model) else [pyo.Constraint, pyo.Objective]
    return [
        (part, {v.index()[0] if v.parent_component() is model.mu else None for v in identify_variables(part.expr)})
        for part in model.component_data_objects(kinds, active=True)
        if id(part.expr) not in built and not (breaks_symmetry(model) and part.parent_component() is model.order)
    ]


def is_changed(model: Model) -> bool:
    """Whether an `mssc` model has rules, boxes, fixed variables or additions."""
    fixed = any(variable.fixed for variable in model.component_data_objects(pyo.Var))
    boxed = not model.default_corners.all() or model.formulation.fixing_rows(model)
    return bool(fixed or boxed or additions(model))


def only_restricts(model: Model) -> bool:
    """Whether every solution of `mssc` clusters all points and pays for them, so that none beats plain k-means."""
    formulation = model.formulation
    return bool(has_binary_assignment(model) and not formulation.outliers and formulation.has_cost_as_built(model))


def has_binary_assignment(model: Model) -> bool:
    """With the rows `assign`, whole numbers of at least 0 are binary."""
    shares = [*model.b.values(), *(model.outlier.values() if model.formulation.outliers else ())]
    return all(b.value in (0, 1) if b.fixed else b.is_integer() and bounds_of(b)[0] >= 0 for b in shares)


def margins(model: Model, least: float = 0.0) -> Iterator[float]:
    """Move the default corners ever farther outside the points and the user's own bounds, and yield by how much."""
    formulation = model.formulation
    corners, boxes = formulation.corners(model), formulation.boxes(model)
    chosen = np.where(model.default_corners & (boxes == corners) | np.isinf(boxes), formulation.hull, boxes)
    reach = np.vstack([formulation.hull, *chosen])
    extent = np.ptp(reach, axis=0).max() or 1.0
    choices = extent * np.array(BOX_MARGINS if may_bind(model) else [0.0])
    for margin in choices[choices >= min(least, choices[-1])]:
        outer = [reach.min(axis=0) - margin, reach.max(axis=0) + margin]
        formulation.move_corners(model, np.where(model.default_corners, outer, corners))
        yield float(margin)


def breaks_symmetry(model: Model) -> bool:
    """Whether `order` holds only rows of symmetry breaking. Once it is rewritten, its rows are the user's own."""
    built, order = getattr(model, "order_as_built", None), model.component("order")
    if built is None or order is None or order.ctype is not pyo.Constraint or not order.active:
        return False
    return {id(row.expr) for row in order.values()} <= set(map(id, built))


def check_symmetry_breaking(model: Model, program: Program) -> None:
    """Refuse a model whose `order` rows could cut off its optimum.

    They cannot if renumbering like clusters maps the rest of the model onto itself. One swap and one rotation
    generate all renumberings of a set, so those two are tried.
    """
    k = model.formulation.k
    if not breaks_symmetry(model):
        return
    others = np.flatnonzero(~program.rows_of("order"))
    for rotated in (part for alike in model.formulation.like_clusters for part in (alike[:2], alike) if len(part) > 1):
        renumbering = np.arange(k)
        renumbering[rotated] = np.roll(rotated, 1)
        if (owner := asymmetry(program, renumbering, others)) is not None:
            raise InputError(
                f"{getattr(owner, 'name', owner)} treats the clusters differently, so symmetry breaking could "
                "cut off the optimum: build the model with symmetry_breaking=False"
            )


def asymmetry(program: Program, renumbering: Ints, rows: Ints) -> Any:
    """A variable, one of these rows or the objective that renumbering the clusters changes, or None."""
    k, columns = len(renumbering), np.arange(len(program.variables))
    moved = columns.copy()
    for name in ("b", "d"):
        moved[program.spans[name]] = columns[program.spans[name]].reshape(-1, k)[:, renumbering].ravel()
    moved[program.spans["mu"]] = columns[program.spans["mu"]].reshape(k, -1)[renumbering].ravel()
    plain, renumbered = (_statements(program, names, rows.tolist()) for names in (columns, moved))
    return next((owner for statement, owner in renumbered.items() if statement not in plain), None)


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
