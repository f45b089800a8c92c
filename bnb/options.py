"""The one declaration of each option of `solve`, `sweep`, the estimator and the command line.

To add an option, add a field to `Options` and its name to the signature of `solve`. `--help` reads this module, which
must therefore not import NumPy.
"""
# ruff: noqa: RUF009  # `option` returns a dataclass field.

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import Field, dataclass, field, fields
from inspect import cleandoc
from numbers import Integral, Real
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from certiclust.core.errors import InputError
from certiclust.core.result import DEFAULT_GAP

if TYPE_CHECKING:
    from distributed import Client
    from numpy.typing import ArrayLike

    from certiclust.bnb.paper.plugins import Branching, LowerBound

Value = TypeVar("Value")


class Domain(NamedTuple):
    """The values that an option takes. The command line reads them by their `placeholder` or `choices`."""

    wording: str
    contains: Callable[[Any], bool]
    placeholder: str | None = None
    choices: tuple[str, ...] | None = None


def one_of(*choices: str) -> Domain:
    return Domain(f"one of {str(choices)[1:-1]}", lambda v: isinstance(v, str) and v in choices, choices=choices)


def is_number(value: Any, least: float, kind: type = Real) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool) and bool(least <= value)  # type: ignore[operator]


COUNT = Domain("a whole number of at least 1", lambda v: is_number(v, 1, Integral), "N")
_GAP = Domain("a number from 0 to 1", lambda v: is_number(v, 0) and v <= 1, "SHARE")
_SECONDS = Domain("a number of at least 0", lambda v: v is None or is_number(v, 0), "SECONDS")
_JOBS = COUNT._replace(contains=lambda v: is_number(v, -1, Integral) and v != 0)
_SEED = Domain(  # NumPy's generators, old and new, have `bytes`.
    "a whole number of at least 0", lambda v: v is None or hasattr(v, "bytes") or is_number(v, 0, Integral), "N"
)
_CENTERS = Domain("an array of centres", lambda v: not isinstance(v, str))
_EXECUTOR = Domain("an Executor or a Dask Client", lambda v: isinstance(v, Executor) or hasattr(v, "register_plugin"))
_CALLBACK = Domain("a function of one Progress record", callable)
_PATH = Domain("the name of a file", lambda v: isinstance(v, str | PathLike) and v != "", "FILE")
SWITCH = Domain("True or False", lambda v: v in (True, False))
# `check_rules` holds the next four against the rows.
_LIMITS = _CENTERS._replace(wording="a number, or one for each cluster")
_SIZES = _CENTERS._replace(wording="a number for each row")
_PAIRS = _CENTERS._replace(wording="pairs of row positions")
_OUTLIERS = Domain("a number of rows, or a share below 1", lambda v: is_number(v, 0))
PAPER_BOUNDS = ("lb1", "lb2", "lb3")
_NAMED_BOUND = one_of("auto", "assignment", "sdp", *PAPER_BOUNDS)
_BOUND = _NAMED_BOUND._replace(
    wording=f"{_NAMED_BOUND.wording}, or an object with a method lower_bound",
    contains=lambda v: _NAMED_BOUND.contains(v) or (hasattr(v, "lower_bound") and not isinstance(v, type)),
)
_BRANCHING = Domain("a function of one Node", callable)


def option(default: Value, domain: Domain, purpose: str = "", flags: str = "") -> Value:
    """Declare an option. A default of None is allowed besides the domain."""
    return field(default=default, metadata={"domain": domain, "purpose": purpose, "flags": flags.split()})


@dataclass(kw_only=True, eq=False, repr=False)
class Options:
    """The settings of a search, checked on construction."""

    gap: float = option(
        DEFAULT_GAP, _GAP, "Stop once (cost - lower bound) / cost is at most this, as 0.01 for 1%.", "--gap"
    )
    time_limit: float | None = option(60.0, _SECONDS, "Seconds, without compilation; inf for no limit.", "--time-limit")
    node_limit: int | None = option(None, COUNT, "The most search nodes to bound.", "--node-limit")
    bound: str | LowerBound = option("auto", _BOUND, "lb1 to lb3 are by Hua, Shi and Cao.", "--bound")
    heuristic: str = option("auto", one_of("auto", "ub1", "ub2"), "ub1 and ub2 are by Hua, Shi and Cao.", "--heuristic")
    backend: str = option("compiled", one_of("compiled", "pyomo"), "pyomo runs their methods on models.", "--backend")
    group_size: int | None = option(None, COUNT, "The most points in a group of lb2 and lb3.", "--group-size")
    grouping: str = option("fixed", one_of("fixed", "adaptive"), "adaptive regroups at each node.", "--grouping")
    branching: Branching | None = option(None, _BRANCHING, "Says where to cut a node of lb1 to lb3, or of your bound.")
    as_published: bool = option(False, SWITCH, "Runs lb1 to lb3 without rotation, spectral start or first multipliers.")
    n_jobs: int | None = option(None, _JOBS, "Threads; by default, all cores. They change no finished run.", "--jobs")
    init: ArrayLike | None = option(None, _CENTERS, "Centres to start from, of shape (k, n_features).")
    executor: Executor | Client | None = option(None, _EXECUTOR, "Workers beyond this process, such as Dask's.")
    callback: Callable[[Any], bool | None] | None = option(None, _CALLBACK, "Stops the run by returning True.")
    keep_tree: bool = option(False, SWITCH, "Whether to return the search tree in `Result.tree`.")
    random_state: Any = option(0, _SEED, "Changes the search's path, and the choice in a tie.", "--seed --random-state")
    certificate: str | PathLike[str] | None = option(None, _PATH, "Where to write a proof that `verify` can check.")
    resume: str | PathLike[str] | None = option(None, _PATH, "A certificate of this problem, to go on from.")
    size_min: ArrayLike | None = option(None, _LIMITS, "The least size of each cluster.")
    size_max: ArrayLike | None = option(None, _LIMITS, "The greatest size of each cluster.")
    row_size: ArrayLike | None = option(None, _SIZES, "What a row adds to its cluster's size; by default its weight.")
    must_link: ArrayLike | None = option(None, _PAIRS, "Rows that get the same label.")
    cannot_link: ArrayLike | None = option(None, _PAIRS, "Rows that share no cluster.")
    outliers: float | None = option(None, _OUTLIERS, "So many rows are left out of the cost, and labelled -1.")
    fixed_centers: ArrayLike | None = option(None, _CENTERS, "The centres of the first clusters, which do not move.")

    def __post_init__(self) -> None:
        check_options(vars(self), fields(self))
        is_own = not isinstance(self.bound, str)
        if self.as_published and self.bound not in PAPER_BOUNDS:
            raise InputError("as_published applies only to bound lb1, lb2 or lb3")
        if self.branching is not None and not is_own and self.bound not in PAPER_BOUNDS:
            raise InputError("branching applies only to bound lb1, lb2 or lb3, or to a bound of your own")
        if is_own and (self.certificate is not None or self.resume is not None):
            raise InputError("a certificate cannot hold a bound of your own: leave out certificate and resume")
        if self.as_published and self.resume is not None:
            raise InputError("as_published runs the paper's search from its root: leave out resume")


def check_options(values: Mapping[str, Any], declared: Iterable[Field[Any]], as_flags: bool = False) -> None:
    """Refuse a value outside its domain, and an option that would be ignored. Messages name options or their flags."""
    name = {}
    for own in declared:
        name[own.name] = own.metadata["flags"][0] if as_flags else own.name
        value, domain = values[own.name], own.metadata["domain"]
        if value is not own.default and not domain.contains(value):
            raise InputError(f"{name[own.name]} must be {domain.wording}, not {value!r}")
    if values["gap"] < 1e-9:
        raise InputError(f"{name['gap']} {values['gap']} is below the allowance for rounding: use 1e-9 or more")
    if values["bound"] not in ("lb2", "lb3") and (values["group_size"] is not None or values["grouping"] != "fixed"):
        raise InputError(f"{name['group_size']} and {name['grouping']} apply only to {name['bound']} lb2 or lb3")
    if values["backend"] == "pyomo" and values["bound"] not in PAPER_BOUNDS and values["heuristic"] == "auto":
        methods = f"{name['bound']} lb1, lb2 or lb3 and to {name['heuristic']} ub1 or ub2"
        raise InputError(f"{name['backend']} pyomo applies only to {methods}")


def with_option_docs(function: Value) -> Value:
    """Write the options out where the docstring says `{options}`."""
    entries = [f"{o.name} : {o.metadata['domain'].wording}\n    {o.metadata['purpose']}" for o in fields(Options)]
    function.__doc__ = cleandoc(function.__doc__ or "").replace("{options}", "\n".join(entries))
    return function
