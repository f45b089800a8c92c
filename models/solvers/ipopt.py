"""UB2 on Ipopt, through cyipopt.

Pyomo's own route to cyipopt needs a compiled library that no package ships. So the objective's derivatives are
written out here, and the variables, the bounds and every constraint are read from the model.
"""

from typing import Any

import numpy as np

from certiclust.core.arrays import Floats, Ints
from certiclust.core.clock import Clock, ShareOfTime
from certiclust.core.clustering import Clustering, cost_of, nearest_center
from certiclust.core.errors import InputError, MissingExtraError
from certiclust.models.formulations.base import Model, Values, flat, formulation_of, start_clock, store
from certiclust.models.formulations.mssc import squared_distances
from certiclust.models.formulations.upper_bounds import Relaxed
from certiclust.models.guards import margins
from certiclust.models.reading import Program, compile_model
from certiclust.models.solutions import LocalSearch, SolverError, read_clustering, warm_start
from certiclust.models.solvers.alternation import Alternation
from certiclust.models.tuning import START_SHARE

_OPTIONS = {
    "print_level": 0,
    "sb": "yes",  # No banner.
    "mu_strategy": "adaptive",  # It takes a third to two thirds of the iterations that a monotone barrier does.
    "jac_c_constant": "yes",
    "jac_d_constant": "yes",
}


def solve_ipopt(model: Model, *, time_limit: float | None = 60.0) -> Clustering:
    """Take a `ub2` model from its present values to a local minimum, round that, and load it into the model.

    Added linear constraints are kept, and others are refused. Ipopt's own objective is no upper bound, so the `cost`
    returned is recomputed from the `labels` and `centers`.
    A model without values starts from a heuristic that obeys them, which also repairs a rounding that breaks one.
    `SolverError` is raised if that fails too, as it may when the time runs out.
    """
    try:
        import cyipopt
    except ImportError as error:
        raise MissingExtraError("Ipopt is not installed: run conda install -c conda-forge cyipopt") from error
    clock = start_clock(time_limit)
    if not isinstance(formulation_of(model), Relaxed):
        raise InputError("Ipopt ignores integrality, so it solves only the ub2 model: use solve_highs or solve_scip")
    model.formulation.check_rows_as_built(model)
    if not model.formulation.has_cost_as_built(model):
        raise InputError('solve_ipopt knows only the objective as built: for another, use SolverFactory("ipopt")')
    for variable in model.component_data_objects(model.b.ctype):
        if not variable.is_continuous() and not variable.fixed:
            raise InputError(f"{variable.name} is not continuous, which Ipopt would ignore: add it to mssc instead")
    if np.isnan(flat(model.mu)).any():
        _start(model, clock)
    elif np.isnan(flat(model.b)).any():
        warm_start(model, flat(model.mu).reshape(len(model.K), -1))
    for margin in margins(model):
        program, x = _minimize(model, cyipopt, clock)
        slack = abs(program.values(x)["mu"].reshape(len(model.K), 1, -1) - model.formulation.corners(model))
        if clock.remaining == 0 or (slack[model.default_corners] >= margin / 2).all():
            break
    store(model, program.values(x) | _rounded(model, program, x, clock))
    return read_clustering(model)


def _start(model: Model, clock: Clock) -> None:
    centers = LocalSearch(model).first_centers()
    warm_start(model, centers)
    program = compile_model(model, with_objective=False)
    if program.violated(program.present()) is not None:
        store(model, _by_alternation(model, program, centers, ShareOfTime(clock, START_SHARE * clock.remaining)))


def _by_alternation(model: Model, program: Program, centers: Floats, clock: Clock) -> Values:
    """The values of a local minimum near these centres that satisfies the model, or none."""
    heuristic = Alternation(model, program, clock)
    x = heuristic.descend(centers)
    return {} if x is None or program.violated(heuristic.in_whole(x)) is not None else heuristic.program.values(x)


def _minimize(model: Model, cyipopt: Any, clock: Clock) -> tuple[Program, Floats]:
    program = compile_model(model, with_objective=False)
    program.require_linear("solve_ipopt")
    problem = cyipopt.Problem(
        n=len(program.variables),
        m=len(program.constraints),
        problem_obj=_Callbacks(model, program, clock),
        lb=program.lower,
        ub=program.upper,
        cl=program.row_lower,
        cu=program.row_upper,
    )
    for name, value in _OPTIONS.items():
        problem.add_option(name, value)
    return program, problem.solve(program.present())[0]


def _rounded(model: Model, program: Program, x: Floats, clock: Clock) -> Values:
    """The cheapest clustering near x that satisfies the model."""
    formulation, search = formulation_of(model), LocalSearch(model)
    labels, centers = formulation.decode(program.values(x))
    nearest = nearest_center(search.points, centers)
    choices = [(each, at) for each in (nearest, labels) for at in (search.best_centers(each, centers), centers)]
    for choice in sorted(choices, key=lambda choice: cost_of(search.points, search.weights, *choice)):
        values = formulation.encode(*choice)
        if (broken := program.violated(program.with_values(x, values))) is None:
            return values
    if repaired := _by_alternation(model, program, centers, clock):
        return repaired
    if clock.remaining == 0:
        raise SolverError(f"the time ran out before Ipopt reached a point that meets {broken.name}: raise time_limit")
    raise SolverError(f"Ipopt's point breaks {broken.name} once it is rounded: try another start, or solve mssc")


class _Callbacks:
    """The interface that cyipopt calls, in the program's units and with weights of mean 1."""

    def __init__(self, model: Model, program: Program, clock: Clock) -> None:
        formulation = model.formulation
        origin, unit = formulation.frame(model)
        self.points = (formulation.points - origin) / unit
        self.weights = (formulation.weights / formulation.weights.mean())[:, None]
        columns = np.arange(len(program.variables))
        self.b = columns[program.spans["b"]].reshape(-1, formulation.k)
        self.mu = columns[program.spans["mu"]].reshape(formulation.k, -1)
        self.matrix, self.clock = program.matrix.tocoo(), clock

    def objective(self, x: Floats) -> float:
        return float((self.weights * x[self.b] * squared_distances(self.points, x[self.mu])).sum())

    def gradient(self, x: Floats) -> Floats:
        shares, gradient = self.weights * x[self.b], np.zeros(len(x))
        gradient[self.b] = self.weights * squared_distances(self.points, x[self.mu])
        gradient[self.mu] = 2 * (shares.sum(axis=0)[:, None] * x[self.mu] - shares.T @ self.points)
        return gradient

    def constraints(self, x: Floats) -> Floats:
        return np.asarray(self.matrix @ x).reshape(-1)

    def jacobianstructure(self) -> tuple[Ints, Ints]:
        return self.matrix.row, self.matrix.col

    def jacobian(self, _: Floats) -> Floats:
        return np.asarray(self.matrix.data)

    def hessianstructure(self) -> tuple[Ints, Ints]:
        """The diagonal of mu, then each b[s,k] with each mu[k,i]. `b` is declared after `mu`, so these lie below."""
        rows, columns = np.broadcast_arrays(self.b[:, :, None], self.mu)
        return np.append(self.mu, rows), np.append(self.mu, columns)

    def hessian(self, x: Floats, _: Floats, factor: float) -> Floats:
        totals = (self.weights * x[self.b]).sum(axis=0).repeat(self.mu.shape[1])
        mixed = self.weights[:, :, None] * (x[self.mu] - self.points[:, None])
        return np.append(2 * factor * totals, 2 * factor * mixed)

    def intermediate(self, *_: object) -> bool:
        return self.clock.remaining > 0
