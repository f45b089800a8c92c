"""Distinct prototypes at the least cost, as a MILP: (4) in Rossi, "Model collisions in the dissimilarity SOM"."""

import numpy as np
import pyomo.environ as pyo
from numpy.typing import ArrayLike

from certiclust.core.arrays import Floats, Ints
from certiclust.core.errors import InputError
from certiclust.core.validation import check_points
from certiclust.models.formulations.base import Model
from certiclust.models.tuning import FILE_COSTS

MOST_PAIRS = 1_000_000
"""A variable for each of these takes Pyomo about a gigabyte. That is a map of 1,000 units."""


def prototypes(costs: ArrayLike, *, all_candidates: bool = False) -> Model:
    """Give each unit of a map its own prototype, at the least total cost.

        minimise    Σ cost[u, c] · choose[u, c]
        subject to  Σ_c choose[u, c] = 1   for each unit u        (`one_each`)
                    Σ_u choose[u, c] ≤ 1   for each candidate c   (`no_collision`)

    Parameters
    ----------
    costs : array-like of shape (n_units, n_candidates)
        What each item would cost as the prototype of each unit, as `DissimilaritySOM.cost_matrices` yields it.
    all_candidates : bool, default=False
        Each of the M units gets variables for its M cheapest candidates only. That loses no optimum, since the
        other units take at most M − 1 of them. Added constraints can void that argument: then pass True.
    """
    table = check_points(costs, "costs")
    n_units, n_candidates = table.shape
    if n_candidates < n_units:
        raise InputError(f"costs has {n_units} units (rows) but {n_candidates} candidates (columns): each needs one")
    n_pairs = n_units * (n_candidates if all_candidates else n_units)
    if n_pairs > MOST_PAIRS:
        raise InputError(f"the model would have {n_pairs:,} variables, above the limit of {MOST_PAIRS:,}")
    offers = (np.indices(table.shape)[1] if all_candidates else shortlists(table)).tolist()
    bidders: dict[int, list[int]] = {}
    for unit, candidates in enumerate(offers):
        for candidate in candidates:
            bidders.setdefault(candidate, []).append(unit)

    model = pyo.ConcreteModel("prototypes")
    model.is_linear_program = True
    model.U = pyo.RangeSet(0, n_units - 1, doc="units")
    model.C = pyo.Set(initialize=sorted(bidders), doc="candidates")
    model.pairs = pyo.Set(initialize=[(u, c) for u in range(n_units) for c in offers[u]], dimen=2)
    choose = model.choose = pyo.Var(model.pairs, domain=pyo.Binary)
    model.one_each = pyo.Constraint(model.U, rule={u: sum(choose[u, c] for c in offers[u]) == 1 for u in model.U})
    model.no_collision = pyo.Constraint(model.C, rule={c: sum(choose[u, c] for u in bidders[c]) <= 1 for c in model.C})
    model.cost = pyo.Objective(expr=sum(float(table[pair]) * chosen for pair, chosen in model.choose.items()))
    model.scale_fault = _scale_fault(np.take_along_axis(table, np.array(offers), axis=1))
    return model


def _scale_fault(costs: Floats) -> str:
    """Only differences within a unit decide. Their median ignores huge costs that stand for "forbidden"."""
    regrets = costs - costs.min(axis=1, keepdims=True)
    if regrets.any() and (typical := np.median(regrets[regrets > 0])) < FILE_COSTS[0]:
        return f"the costs differ by only about {typical:.3g}, which a solver's tolerances would blur"
    return f"the costs reach {abs(costs).max():.3g}" if abs(costs).max() > FILE_COSTS[1] else ""


def shortlists(costs: Floats) -> Ints:
    """The M cheapest candidates of each of the M units, by their number."""
    return np.sort(np.argpartition(costs, len(costs) - 1, axis=1)[:, : len(costs)], axis=1)


def read_prototypes(model: Model) -> Ints:
    """The candidate of each unit, in a solved `prototypes` model."""
    chosen = [candidate for (_, candidate), variable in model.choose.items() if (variable.value or 0) > 0.5]
    if len(chosen) != len(model.U):
        raise InputError("the model holds no solution: solve it first")
    return np.array(chosen, np.int64)
