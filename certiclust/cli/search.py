"""The options of the k-means search, which `solve` and `audit` share."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import Any

from certiclust.bnb.options import Options, check_options
from certiclust.core.errors import InputError, require

SCHEDULER_SECONDS = 10
"""How long to wait for a Dask scheduler to answer."""

_WITH_FLAGS = [option for option in fields(Options) if option.metadata["flags"]]


def add_search_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("search")
    readers: dict[str, Any] = {"SHARE": parse_share, "SECONDS": float, "N": int}
    for option in _WITH_FLAGS:
        domain, default = option.metadata["domain"], "" if option.default is None else f" (default: {option.default})"
        group.add_argument(
            *option.metadata["flags"],
            dest=option.name,
            default=option.default,
            type=readers.get(domain.placeholder, str),
            choices=domain.choices,
            metavar=domain.placeholder,
            help=(option.metadata["purpose"] + default).replace("%", "%%"),
        )
    group.add_argument("--scheduler", metavar="ADDRESS", help="Work on the Dask cluster with this scheduler.")


def check_search_options(args: argparse.Namespace) -> None:
    """Refuse wrong options before any file is read, in the command line's own words."""
    check_options(vars(args), _WITH_FLAGS, as_flags=True)


@contextmanager
def search_options(args: argparse.Namespace) -> Iterator[dict[str, Any]]:
    """Keywords for `solve`, with a live line and any cluster, which both last as long as the block."""
    from certiclust._text import ProgressLine

    with _executor(args.scheduler) as executor, ProgressLine() as line:
        yield {own.name: getattr(args, own.name) for own in _WITH_FLAGS} | {"executor": executor, "callback": line}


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
        yield client


def parse_share(text: str) -> float:
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise argparse.ArgumentTypeError(f"give a share such as 0.01 or 1%, not {text!r}") from None
