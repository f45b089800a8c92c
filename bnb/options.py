"""The settings of a search, checked on construction."""

from concurrent.futures import Executor
from dataclasses import dataclass

from certiclust.core.errors import InputError

BOUNDS = ("auto", "assignment", "sdp", "lb1", "lb2", "lb3")
HEURISTICS = ("auto", "ub1", "ub2")
BACKENDS = ("compiled", "pyomo")
GROUPINGS = ("fixed", "adaptive")

SMALLEST_GAP = 1e-9
"""Rounding alone can use up a smaller gap."""


@dataclass(frozen=True)
class Options:
    """See `certiclust.solve` for the meaning of each."""

    gap: float = 1e-4
    time_limit: float | None = 60.0
    node_limit: int | None = None
    bound: str = "auto"
    heuristic: str = "auto"
    backend: str = "compiled"
    group_size: int | None = None
    grouping: str = "fixed"
    n_jobs: int | None = None
    executor: Executor | None = None
    keep_tree: bool = False

    def __post_init__(self) -> None:
        # The command line reads the choices above for its help, which must not wait for NumPy.
        from certiclust.core.validation import check_choice, check_integer, check_number

        if check_number(self.gap, "gap", most=1.0) < SMALLEST_GAP:
            raise InputError(f"gap={self.gap} is below the allowance for rounding: use {SMALLEST_GAP} or more")
        if self.time_limit is not None:
            check_number(self.time_limit, "time_limit")
        for name in ("node_limit", "group_size"):
            if getattr(self, name) is not None:
                check_integer(getattr(self, name), name)
        if self.n_jobs not in (None, -1):
            check_integer(self.n_jobs, "n_jobs")
        check_choice(self.bound, "bound", BOUNDS)
        check_choice(self.heuristic, "heuristic", HEURISTICS)
        check_choice(self.backend, "backend", BACKENDS)
        check_choice(self.grouping, "grouping", GROUPINGS)
        if self.executor is not None and not isinstance(self.executor, Executor):
            raise InputError("executor must be a concurrent.futures.Executor: for Dask, pass client.get_executor()")
        # An option that would be ignored is refused instead.
        if self.bound not in ("lb2", "lb3") and (self.group_size is not None or self.grouping != "fixed"):
            raise InputError('group_size and grouping apply only to bound="lb2" and bound="lb3": choose one of those')
        if self.backend == "pyomo" and self.bound not in ("lb1", "lb2", "lb3") and self.heuristic != "ub2":
            raise InputError('backend="pyomo" applies only to bound="lb1", "lb2" or "lb3" and to heuristic="ub2"')
