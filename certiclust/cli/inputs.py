"""The file argument and the options that say how to read it, which all commands share."""

from __future__ import annotations

import argparse
import codecs
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from certiclust.cli.console import notice
from certiclust.core.errors import InputError
from certiclust.files.options import ReadOptions

if TYPE_CHECKING:
    from certiclust.core.arrays import Bools
    from certiclust.files.dataset import Dataset
    from certiclust.files.table import Table

SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
MOST_ROWS_SEARCHED = 100_000
"""In a longer file, a second pass to find a row's line would take longer than reading did."""
LABEL_LENGTH = 20


def add_input_arguments(parser: argparse.ArgumentParser, weights: bool = True) -> None:
    """The file, the choice of features and the format. `load_dataset` reads them."""
    add_file_argument(parser)
    add_feature_arguments(parser, weights)
    add_format_arguments(parser)


def add_file_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        help="a table (CSV, TSV, spaces, .xlsx, .parquet, .npy, .tsp), - for standard input, or a bundled instance",
    )


def add_feature_arguments(parser: argparse.ArgumentParser, weights: bool = True) -> None:
    group = parser.add_argument_group("features", "Columns go by name or by number from 1, as in: price,size or 2-10.")
    group.add_argument(
        "--columns", action="append", default=[], metavar="LIST", help="use these (default: all measurements)"
    )
    group.add_argument("--exclude", action="append", default=[], metavar="LIST", help="leave these out")
    if weights:
        group.add_argument("--weight-column", metavar="COLUMN", help="how many times each row counts")
    group.add_argument("--standardize", action="store_true", help="give each column mean 0 and variance 1")
    add_drop_missing(group)
    parser.set_defaults(weight_column=None)


def add_drop_missing(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--drop-missing", action="store_true", help="leave rows with missing values unlabelled")


def add_format_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("file format", "These are needed only where the file leaves a doubt.")
    group.add_argument("--separator", type=_separator, metavar="CHAR", help="one character, tab or space")
    group.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    group.add_argument("--header", type=_line, metavar="LINE", help="the line of the column names, or 0 for none")
    group.add_argument("--encoding", type=_encoding, help="if not UTF-8, UTF-16 or Windows-1252")
    group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook (default: the first with numbers)")


def read_options(args: argparse.Namespace) -> ReadOptions:
    return ReadOptions(args.separator, args.decimal, args.header, args.encoding, args.sheet)


def load_table(args: argparse.Namespace) -> Table:
    """Read `args.file`. A file comes before a bundled instance of the same name."""
    from certiclust import instances
    from certiclust.files.binary import from_array
    from certiclust.files.reader import read_table
    from certiclust.files.text import STANDARD_STREAM

    path = Path(args.file)
    if not path.is_file() and instances.is_available(args.file):
        return from_array(args.file, instances.load(args.file), instances.columns(args.file))
    if args.file != STANDARD_STREAM and not path.exists():
        raise InputError(f"there is no file {args.file}, and no such bundled instance: see `certiclust instances`")
    return read_table(args.file, read_options(args))


def load_dataset(args: argparse.Namespace, table: Table | None = None, dropped: Bools | None = None) -> Dataset:
    """Read `args.file` unless its table is given, choose the features, and say which they are."""
    from certiclust.files.dataset import select

    choices = (args.columns, args.exclude, args.weight_column, args.standardize, args.drop_missing)
    dataset = select(table or load_table(args), *choices, dropped)
    notice(*dataset.describe())
    return dataset


def name_rows(dataset: Dataset, positions: Iterable[int]) -> list[str]:
    """How a user finds these clustered rows in the file, as in "line 12 (Adelie)". -1 is no row."""
    table = dataset.table
    indices = [int(dataset.kept[position]) if position >= 0 else -1 for position in positions]
    if not (table.delimited or dataset.left_out or table.margin) or table.n_rows > MOST_ROWS_SEARCHED:
        return [f"data row {index + 1:,}" if index >= 0 else "" for index in indices]
    telling = [column for column, reason in sorted(dataset.left_out.items()) if reason in ("text", "identifiers")]
    names, wanted = {-1: ""}, set(indices)
    for index, row in zip(range(max(indices) + 1), table.rows(), strict=False):
        if index in wanted:
            label = " ".join(row.cell(telling[0]).split()) if telling else ""
            shortened = label if len(label) <= LABEL_LENGTH else f"{label[: LABEL_LENGTH - 3]}..."
            names[index] = f"{table.unit} {row.line:,}" + (f" ({shortened})" if label else "")
    return [names[index] for index in indices]


def _separator(text: str) -> str:
    separator = SEPARATOR_NAMES.get(text, text)
    if len(separator) != 1 or separator in '"\r\n':
        raise argparse.ArgumentTypeError(f"give one character, tab or space, not {text!r}")
    return separator


def _line(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"give the number of a line, or 0 for no header, not {text!r}")
    return int(text)


def _encoding(text: str) -> str:
    try:
        return codecs.lookup(text).name.removesuffix("-sig")
    except LookupError:
        raise argparse.ArgumentTypeError(f"{text!r} is no known encoding: try utf-8, cp1250 or shift_jis") from None
