"""The corners of the centres' boxes that the user never chose, which may not change the optimum.

Moving a centre into the data's bounding box brings it nearer to every point. So that box loses no optimum, unless
something that was added to the model holds a centre outside it.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.core.expr import identify_variables

from certiclust.models.formulations.base import Model
from certiclust.models.formulations.symmetry import breaks_symmetry
from certiclust.models.tuning import BOX_MARGINS


def may_bind(model: Model) -> bool:
    """Whether the model has default corners, and bounds, rows or an objective that could push a centre past them."""
    if not np.any(getattr(model, "default_corners", False)):
        return False
    boxes, (low, high) = model.formulation.boxes(model), model.formulation.hull
    outside = (boxes[:, 0] > high).any() or (boxes[:, 1] < low).any()
    return bool(outside or any(centers - {None} for _, centers in additions(model)))


def additions(model: Model) -> list[tuple[Any, set[int | None]]]:
    """Each added row, and a changed objective, with the centres in it. None stands for any other variable."""
    built = {id(row) for rows in model.rows_as_built.values() for row in rows}
    kinds = [pyo.Constraint] if model.formulation.has_cost_as_built(model) else [pyo.Constraint, pyo.Objective]
    return [
        (part, {v.index()[0] if v.parent_component() is model.mu else None for v in identify_variables(part.expr)})
        for part in model.component_data_objects(kinds, active=True)
        if id(part.expr) not in built and not (breaks_symmetry(model) and part.parent_component() is model.order)
    ]


def margins(model: Model) -> Iterator[float]:
    """Move the default corners ever farther outside the points and the user's own bounds, and yield by how much."""
    formulation = model.formulation
    corners, boxes = formulation.corners(model), formulation.boxes(model)
    chosen = np.where(model.default_corners & (boxes == corners) | np.isinf(boxes), formulation.hull, boxes)
    reach = np.vstack([formulation.hull, *chosen])
    extent = np.ptp(reach, axis=0).max() or 1.0
    for margin in extent * np.array(BOX_MARGINS if may_bind(model) else [0.0]):
        outer = [reach.min(axis=0) - margin, reach.max(axis=0) + margin]
        formulation.move_corners(model, np.where(model.default_corners, outer, corners))
        yield float(margin)
