"""The options of the k-means search, which `solve` and `audit` share."""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from certiclust.bnb.options import BACKENDS, BOUNDS, GROUPINGS, HEURISTICS, Options
from certiclust.core.errors import InputError, require

SCHEDULER_SECONDS = 10
"""How long to wait for a Dask scheduler to answer."""

_FLAGS = {
    "gap": "--gap",
    "time_limit": "--time-limit",
    "node_limit": "--node-limit",
    "bound": "--bound",
    "heuristic": "--heuristic",
    "backend": "--backend",
    "group_size": "--group-size",
    "grouping": "--grouping",
    "n_jobs": "--jobs",
}


def add_search_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("search")

    def add(name: str, purpose: str, **settings: Any) -> None:
        default = getattr(Options, name)
        purpose += "" if default is None else " (default: %(default)s)"
        group.add_argument(_FLAGS[name], dest=name, default=default, help=purpose, **settings)

    add("gap", "stop once the cost is proved within this share of the optimum, as 0.01 or 1%%", type=parse_share)
    add("time_limit", "stop after this long, or never for inf", type=float, metavar="SECONDS")
    add("node_limit", "stop after this many nodes", type=int, metavar="N")
    add("bound", "the lower bound", choices=BOUNDS)
    add("heuristic", "the search for good clusterings", choices=HEURISTICS)
    add("backend", "pyomo runs lb2, lb3 and ub2 through the Pyomo models", choices=BACKENDS)
    add("group_size", "points in each group of lb2 and lb3 (default: automatic)", type=int, metavar="N")
    add("grouping", "whether lb2 and lb3 regroup at each node", choices=GROUPINGS)
    add("n_jobs", "threads (default: all cores)", type=int, metavar="N")
    group.add_argument("--scheduler", metavar="ADDRESS", help="work on the Dask cluster with this scheduler")
    group.add_argument("--seed", "--random-state", type=int, default=0, metavar="N", help="(default: 0)")


def check_search_options(args: argparse.Namespace) -> None:
    """Refuse wrong options before any file is read, in the command line's own words."""
    try:
        Options(**_chosen(args))
    except InputError as error:
        names = "|".join(_FLAGS)
        pattern = rf'\b({names})(?:="?([\w.+-]*\w)"?|(?= must| and| apply))'
        raise InputError(re.sub(pattern, lambda m: f"{_FLAGS[m[1]]} {m[2] or ''}".strip(), str(error))) from None
    if args.seed < 0:
        raise InputError(f"--seed must be a whole number of at least 0, not {args.seed}")


@contextmanager
def search_options(args: argparse.Namespace) -> Iterator[dict[str, Any]]:
    """Keywords for `solve`, with a live line and any cluster, which both last as long as the block."""
    from certiclust._progress import ProgressLine

    with _executor(args.scheduler) as executor, ProgressLine() as line:
        yield _chosen(args) | {"random_state": args.seed, "executor": executor, "callback": line}


def _chosen(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in _FLAGS}


@contextmanager
def _executor(address: str | None) -> Iterator[Any]:
    if address is None:
        yield None
        return
    distributed = require("distributed", "dask", "--scheduler")
    try:
        client = distributed.Client(address, timeout=SCHEDULER_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address} ({error}): give it as tcp://HOST:PORT") from error
    with client:
        yield client.get_executor()


def parse_share(text: str) -> float:
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise argparse.ArgumentTypeError(f"give a share such as 0.01 or 1%, not {text!r}") from None
