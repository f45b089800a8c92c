"""`-o`, `--json` and `--plot`: their checks before the work, and where the report goes."""

from __future__ import annotations

import argparse
import sys
from typing import TYPE_CHECKING

from certiclust.core.errors import InputError

if TYPE_CHECKING:
    from certiclust.files.table import Table


def add_output_arguments(parser: argparse.ArgumentParser, added: str, plot: str | None = None) -> None:
    group = parser.add_argument_group("output")
    group.add_argument(
        "-o", "--output", metavar="FILE", help=f"write the rows with {added} (.csv, .tsv, .xlsx, .parquet, or -)"
    )
    group.add_argument("--json", action="store_true", help="print one JSON object in place of the report")
    if plot:
        group.add_argument("--plot", metavar="FILE", help=f"draw {plot} (.png, .svg, .pdf)")
    parser.set_defaults(plot=None)


def check_outputs(args: argparse.Namespace, *inputs: str | None) -> None:
    from certiclust.core.output import check_output
    from certiclust.files.labelled import check_format

    if args.output == "-" and args.json:
        raise InputError("-o - and --json would both go to standard output: give -o a file")
    if args.output not in (None, "-"):
        check_output(args.output, [args.file, *inputs])
        check_format(args.output)
    if args.plot is not None:
        from certiclust.plots.canvas import check_picture

        check_output(args.plot, [args.file, args.output, *inputs])
        check_picture(args.plot)


def check_room(args: argparse.Namespace, table: Table) -> None:
    """The one check that must wait until the table is read."""
    from certiclust.files.labelled import check_format

    if args.output:
        check_format(args.output, table)


def print_report(args: argparse.Namespace, report: object) -> None:
    """The report gives way to the rows on standard output."""
    print(report, file=sys.stderr if args.output == "-" else sys.stdout, flush=True)
