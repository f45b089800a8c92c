"""The items of a map from a file: a word list, a table, a labelled matrix or an edge list."""

from __future__ import annotations

import argparse
import re
from typing import TYPE_CHECKING

from certiclust.core.errors import InputError

if TYPE_CHECKING:
    from certiclust.cli.items.items import Items

KINDS = ("words", "table", "matrix", "edges")


def add_map_arguments(parser: argparse.ArgumentParser, purpose: str) -> argparse._ArgumentGroup:
    """What every command needs to know to make a map of its file."""
    group = parser.add_argument_group("map")
    group.add_argument("--map", type=_shape, metavar="RxC", help=purpose)
    group.add_argument("--grid", choices=["hexagonal", "rectangular"], default="hexagonal", help="(default: hexagonal)")
    group.add_argument("--kind", choices=KINDS, help="what the file holds, if that is in doubt")
    group.add_argument(
        "--metric", help="an edit distance (default: normalized_levenshtein) or one of SciPy's (default: euclidean)"
    )
    group.add_argument("--edge-length", metavar="COLUMN", help="the lengths in an edge list (default: 1 each)")
    group.add_argument("--largest-piece", action="store_true", help="map only the largest connected piece of a graph")
    return group


def load_items(args: argparse.Namespace) -> Items:
    """Read `args.file` as the kind of file that it is, and say how it was read."""
    from certiclust.cli.items import edges, matrices, tables, words
    from certiclust.cli.items.kinds import find_kind
    from certiclust.cli.items.source import Source

    source = Source(args)
    kind = args.kind or find_kind(source)
    applies_to = {
        "metric": ("words", "table"),
        "edge_length": ("edges",),
        "largest_piece": ("edges",),
        "columns": ("words", "table", "edges"),
        "weight_column": ("words", "table"),
        "exclude": ("table",),
        "standardize": ("table",),
        "drop_missing": ("words", "table"),
    }
    for option, kinds in applies_to.items():
        if getattr(args, option) and kind not in kinds:
            raise InputError(f"--{option.replace('_', '-')} does not apply, as {args.file} is read as --kind {kind}")
    items: Items = {"words": words, "table": tables, "matrix": matrices, "edges": edges}[kind].read(source)
    return items


def _shape(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"\s*([1-9]\d*)\s*[xX×,]\s*([1-9]\d*)\s*", text)):
        raise argparse.ArgumentTypeError(f"give rows and columns, as in 10x10, not {text!r}")
    return int(found[1]), int(found[2])
