"""Every method that can solve a k-means problem, behind one call, for side-by-side runs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, cast

from certiclust import models, solve
from certiclust._text import figure
from certiclust.core.arrays import Floats
from certiclust.core.clock import Clock
from certiclust.core.errors import InputError, MissingExtraError, require
from certiclust.core.result import DEFAULT_GAP, Result
from certiclust.models.formulations.base import Model
from certiclust.models.formulations.mssc import mssc_terms
from certiclust.models.formulations.peng_wei import peng_wei_terms
from certiclust.models.tuning import SECONDS_PER_TERM


@dataclass(frozen=True)
class ComparedProblem:
    """One problem, and the terms on which every method runs."""

    points: Floats
    k: int
    weights: Floats | None = None
    gap: float = DEFAULT_GAP
    time_limit: float = 60.0
    n_jobs: int = 1
    rules: Mapping[str, Any] = field(default_factory=dict)
    """The rule options of `solve` and `mssc`."""
    extend: Callable[[Model], None] | None = None
    """Adds constraints to formulation (1). Only the methods that solve that model can then take part."""


@dataclass(frozen=True)
class Entry:
    method: str
    result: Result | None
    seconds: float
    """From the points to the result, so with the building of any model, but without compilation."""
    reason: str = ""
    """Why there is no result."""


def run_method(method: str, task: ComparedProblem) -> Entry:
    clock = Clock(task.time_limit)
    try:
        return Entry(method, METHODS[method](task, clock), clock.elapsed)
    except (InputError, MissingExtraError, models.SolverError) as error:
        return Entry(method, None, clock.elapsed, str(error))


def _search(task: ComparedProblem, clock: Clock, **options: str) -> Result:
    if task.extend:
        raise InputError("it takes no constraints written in Pyomo")
    settings = {"gap": task.gap, "time_limit": clock.remaining, "n_jobs": task.n_jobs, **task.rules, **options}
    return solve(task.points, task.k, sample_weight=task.weights, **settings)


def _bnb(task: ComparedProblem, clock: Clock) -> Result:
    return models.solve_bnb(_mssc(task), gap=task.gap, time_limit=clock.remaining, n_jobs=task.n_jobs)


def _highs(task: ComparedProblem, clock: Clock) -> Result:
    return cast(Result, models.solve_highs(_mssc(task), gap=task.gap, time_limit=clock.remaining, assisted=False))


def _scip(task: ComparedProblem, clock: Clock) -> Result:
    require("pyscipopt", "scip", "SCIP")
    return cast(Result, models.solve_scip(_mssc(task), gap=task.gap, time_limit=clock.remaining, assisted=False))


def _peng_wei(task: ComparedProblem, clock: Clock) -> Result:
    if task.rules or task.extend:
        raise InputError("the Peng-Wei model takes no rules")
    _check_build_time(peng_wei_terms(len(task.points), lazy=True), task)
    model = models.peng_wei(task.points, task.k, sample_weight=task.weights, lazy=True)
    return cast(Result, models.solve_highs(model, gap=task.gap, time_limit=clock.remaining))


def _mssc(task: ComparedProblem) -> Model:
    n, d = task.points.shape
    _check_build_time(mssc_terms(n, d, task.k), task)
    model = models.mssc(
        task.points, task.k, sample_weight=task.weights, symmetry_breaking=not task.extend, **task.rules
    )
    if task.extend:
        task.extend(model)
    return model


def _check_build_time(terms: int, task: ComparedProblem) -> None:
    if (seconds := terms * SECONDS_PER_TERM) > task.time_limit:
        raise InputError(f"building its model would take about {figure(seconds, 2)} s, over the time limit")


METHODS: dict[str, Callable[[ComparedProblem, Clock], Result]] = {
    "auto": _search,
    "assignment": partial(_search, bound="assignment"),
    "sdp": partial(_search, bound="sdp"),
    "lb1": partial(_search, bound="lb1", heuristic="ub1"),
    "lb2": partial(_search, bound="lb2", heuristic="ub1"),
    "lb3": partial(_search, bound="lb3", heuristic="ub1"),
    "lb2-pyomo": partial(_search, bound="lb2", heuristic="ub1", backend="pyomo"),
    "lb3-pyomo": partial(_search, bound="lb3", heuristic="ub1", backend="pyomo"),
    "bnb": _bnb,
    "highs-oa": _highs,
    "highs-peng-wei": _peng_wei,
    "scip": _scip,
}
