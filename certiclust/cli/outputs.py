"""A command's outputs: checked before the work, and delivered after it."""

import sys
from argparse import Namespace
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from certiclust.cli.console import print_json
from certiclust.core.arrays import Ints
from certiclust.core.errors import InputError
from certiclust.core.output import STANDARD_STREAM, check_output
from certiclust.files import Dataset, write_labelled
from certiclust.files.writing import check_target
from certiclust.plots.canvas import check_picture


def check_outputs(args: Namespace, *inputs: str | None) -> None:
    if args.output == STANDARD_STREAM and args.json:
        raise InputError("-o - and --json would both go to standard output: give -o a file")
    if args.output not in (None, STANDARD_STREAM):
        check_output(args.output, [args.file, *inputs])
        check_target(args.output, overwrite=args.overwrite)
    if args.plot is not None:
        check_output(args.plot, [args.file, args.output, *inputs])
        check_picture(args.plot)


def deliver(
    args: Namespace, report: object, dataset: Dataset, added: Mapping[str, Any], draw: Callable[[], None] | None = None
) -> None:
    """Write the files, and print the report or its JSON even if that fails or is interrupted.

    Files come first, since a reader such as `head` can end the program while it prints.
    """
    target = args.output
    try:
        if target:
            write_labelled(target, dataset, added, args.overwrite)
        if draw and (target := args.plot or getattr(args, "save", None)):
            draw()
    except BrokenPipeError:
        raise
    except OSError as error:  # Its own message would name the draft.
        raise InputError(f"{target} could not be written: {error.strerror or error}") from error
    finally:
        if isinstance(report, dict):
            print_json(report)
        else:
            print(report, file=sys.stderr if args.output == STANDARD_STREAM else sys.stdout, flush=True)


def unit_columns(labels: Ints, width: int, prototypes: list[str], regions: Ints | None) -> dict[str, Any]:
    """What `-o` adds for items in these units of a map that is so many units wide."""
    rows, columns = np.divmod(labels, width)
    added = {"unit": labels, "map_row": rows, "map_column": columns, "prototype": np.array(prototypes, object)[labels]}
    return added if regions is None else added | {"region": regions[labels]}
