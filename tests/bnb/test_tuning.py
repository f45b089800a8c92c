"""No tuning constant bears on validity: with absurd values a run may be useless or fail, but never proves too much."""

import faulthandler
import heapq
import importlib
import itertools
import pkgutil
import sys
import warnings
from contextlib import ExitStack, contextmanager
from functools import partial
from types import CodeType
from typing import NamedTuple
from unittest import mock

import numpy as np
import pytest
from enumeration import optimum, random_instance, region_optimum
from numba.core.dispatcher import Dispatcher

import certiclust
from certiclust import bnb
from certiclust.bnb.bounds.sdp import tuning as sdp_tuning
from certiclust.bnb.choice import choose_bound
from certiclust.bnb.contract import Region, SerialWorkers, Task
from certiclust.bnb.options import Options
from certiclust.core.clock import Stopped
from certiclust.core.clustering import from_centers
from certiclust.core.problem import Problem
from certiclust.core.result import Status

MODULES = [
    importlib.import_module(found.name)
    for found in pkgutil.walk_packages(bnb.__path__, "certiclust.bnb.")
    if "dask" not in found.name
]
TUNINGS = [module for module in MODULES if module.__name__.endswith(".tuning")]
DEFAULTS = {(module, name): value for module in TUNINGS for name, value in vars(module).items() if name.isupper()}
HOLDERS = {
    (tuning, name): [m for m in MODULES if vars(m).get(name) is value and (m is tuning or m not in TUNINGS)]
    for (tuning, name), value in DEFAULTS.items()
}
"""Each constant's own module, and those that import it by name."""


def names_in(code):
    return {*code.co_names}.union(*(names_in(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def constants_named_by(code, scope):
    if not scope.get("__name__", "").startswith("certiclust.bnb"):
        return set()
    names = names_in(code)
    modules = [sys.modules[scope["__name__"]], *(scope.get(name) for name in names)]
    return {key for key in DEFAULTS if key[1] in names and any(m is held for m in modules for held in HOLDERS[key])}


KERNELS = {value.py_func for module in MODULES for value in vars(module).values() if isinstance(value, Dispatcher)}
FROZEN = {kernel: constants_named_by(kernel.__code__, kernel.__globals__) for kernel in KERNELS}
TUNABLE = {key: value for key, value in DEFAULTS.items() if not any(key in keys for keys in FROZEN.values())}
"""numba compiles a global into a kernel. Patching it would set the kernel at odds with its caller, or get into the
disk cache. So those are left alone, and the last test keeps them out of the proofs."""

SMALL_GROUPS = {"LARGEST_MATRIX": 7, "SMALLEST_GROUP": 2, "GROUP_POINTS_PER_CLUSTER": 1, "SHARED_POINTS": 1}
SMALL_GROUPS |= {"SHARED_INFLUENCE": 1.5, "OPEN_GROUPS": 1, "PILOT_GROUPS": 1, "STEP_WORK": 1e-3, "SLICE": 1e-3}


def absurd(value):
    """Zero, tiny and huge, in the constant's own type. A count is only as huge as a test can wait for."""
    if isinstance(value, tuple):
        return [*zip(*map(absurd, value), strict=True)]
    return [0, 1, 100 * value + 1] if isinstance(value, int) else [0.0, 1e-12 * value, 1e12 * value]


@contextmanager
def constants(values):
    with ExitStack() as stack:
        for (tuning, name), value in values.items():
            for module in HOLDERS[tuning, name]:
                stack.enter_context(mock.patch.object(module, name, value))
        yield


@contextmanager
def watchdog():
    """A run is stopped through its clock. A loop that never looks at the clock ends the process, with a traceback."""
    faulthandler.dump_traceback_later(120, exit=True, file=sys.__stderr__)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


class Case(NamedTuple):
    problem: Problem
    optimum: float


def cases(columns, most_points, most_k):
    rng = np.random.default_rng(0)
    while True:
        points, weights, k = random_instance(rng, most_points)
        points, rows = np.unique(points[:, :columns], axis=0, return_index=True)
        if len(points) >= most_points - 1 and points.shape[1] == columns:
            problem = Problem(points / np.abs(points).max(), weights[rows], min(k, most_k))
            yield Case(problem, optimum(problem.points, problem.weights, problem.k))


def steps(options, most_checks, problem):
    """Each value of a short search, with its node. The incumbent is poor for the first half of it."""
    checks = 0

    def check():
        nonlocal checks
        checks += 1
        if checks > most_checks:
            raise Stopped(Status.TIME_LIMIT)

    points, weights, k = problem.points, problem.weights, problem.k
    problem, best = Problem(points, weights, k), from_centers(points, weights, points[:k])  # With no indexes yet.
    bound, workers = choose_bound(problem, Options(**options)), SerialWorkers(check)
    nodes, numbers = [(0.0, 0, Region.root(problem), None)], itertools.count(1)
    while nodes:
        check()
        (value, _, region, state), target = heapq.heappop(nodes), 0.9999 * best.cost
        step = bound.step(problem, Task(region, state, value, target, best, checks), workers)
        if not step.value <= value:
            yield step.value, region
        for centers in step.candidates if 2 * checks > most_checks else ():
            best = min(best, from_centers(points, weights, centers), key=lambda found: found.cost)
        for child in [] if step.exhausted or step.value >= target else step.children or [(region, step.state)]:
            heapq.heappush(nodes, (max(value, step.value), next(numbers), *child))


def whole_search(problem):
    """Reaches the constants of the driver, the heuristics and the choice between bounds."""
    with mock.patch("certiclust.core.clock.now", itertools.count().__next__):
        start = problem.points[: problem.k]
        found = certiclust.solve(problem.points, problem.k, problem.weights, init=start, time_limit=60, n_jobs=1)
    yield found.lower_bound, Region.root(problem)


class Method(NamedTuple):
    run: object
    columns: int = 2
    most_points: int = 7
    most_k: int = 3
    settings: dict = {}  # noqa: RUF012


METHODS = {
    "assignment": Method(partial(steps, {"bound": "assignment"}, 80)),
    "sdp": Method(partial(steps, {"bound": "sdp"}, 50), 4),
    "sdp over groups": Method(
        partial(steps, {"bound": "sdp"}, 160), 4, 10, 2, {(sdp_tuning, name): v for name, v in SMALL_GROUPS.items()}
    ),
    "pairs": Method(partial(steps, {}, 120), 3, settings={(bnb.tuning, "MANY_CLUSTERS"): 2}),
    "line": Method(partial(steps, {}, 40), 1),
    "lb1": Method(partial(steps, {"bound": "lb1"}, 120), most_k=2),
    "lb2": Method(partial(steps, {"bound": "lb2", "group_size": 3}, 80), most_k=2),
    "lb3": Method(partial(steps, {"bound": "lb3", "group_size": 4, "grouping": "adaptive"}, 80), most_k=2),
    "whole search": Method(whole_search),
}


def share_proved(method, case, values):
    """The best bound of one run, as a share of the optimum. Each is checked against enumeration first."""
    found, settings = [], {f"{module.__name__}.{name}": value for (module, name), value in values.items()}
    with watchdog(), constants(method.settings | values), warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        try:
            for bound in method.run(case.problem):
                found.append(bound)
        except Exception as error:  # Except the word of `solve` on a false bound, and that of numba's bounds checks.
            assert "exceeds the known cost" not in str(error) and str(error) != "index is out of bounds", settings
    points, weights = case.problem.points, case.problem.weights
    for value, region in found:
        if not value <= case.optimum:
            assert value <= region_optimum(points, weights, region), settings
    return max((value for value, _ in found), default=0.0) / case.optimum


def constants_in_reach(method, some_cases):
    """Those that are named by any function that the method runs. This also compiles its kernels."""
    called = {}
    for case in some_cases:
        share_proved(method, case, {})
        sys.setprofile(lambda frame, *_: called.setdefault(frame.f_code, frame.f_globals))
        try:
            share_proved(method, case, {})
        finally:
            sys.setprofile(None)
    named = set().union(*(constants_named_by(code, scope) for code, scope in called.items()))
    return [key for key in TUNABLE if key in named]


@pytest.mark.parametrize("name", METHODS)
def test_absurd_constants_never_lift_a_bound_above_the_optimum(name):
    method, rng = METHODS[name], np.random.default_rng(0)
    some_cases = list(itertools.islice(cases(*method[1:4]), 5))
    keys = constants_in_reach(method, some_cases[:2])
    if name == "pairs":
        keys = [key for key in keys if "pairs" in key[0].__name__]
    if name == "whole search":  # The bounds' own constants have had their turn alone.
        keys = [key for key in keys if not any(bound in key[0].__name__ for bound in ("assignment", "sdp"))]
    alone = [{key: value} for key in keys for value in absurd(DEFAULTS[key])]
    mixed = [
        {key: absurd(value)[rng.integers(3)] for key, value in TUNABLE.items() if rng.random() < share}
        for share in np.repeat([0.02, 0.1, 1.0], 8)
    ]
    for runs, least_share in (alone, 0.6), (mixed, 0.2):
        shares = [share_proved(method, case, values) for values, case in zip(runs, itertools.cycle(some_cases))]
        assert np.mean(np.array(shares) > 0.3) >= least_share


def test_only_the_kernels_of_heuristics_read_tuning_constants():
    """All others must take theirs as arguments, to be within reach of the test above."""
    readers = {f"{kernel.__module__}.{kernel.__name__}" for kernel, keys in FROZEN.items() if keys}
    unproved = ".heuristics.", ".assignment.", ".rules."
    heuristic = {name for name in readers if any(part in name for part in unproved) and ".proof." not in name}
    assert len(KERNELS) > 50 and readers == heuristic
