"""Strings: one to a line, or a column of a table."""

import unicodedata

import numpy as np

from certiclust._text import counted
from certiclust.cli.console import notice
from certiclust.cli.items.items import Items
from certiclust.cli.items.source import Source
from certiclust.core.errors import InputError
from certiclust.files.cells import WHITESPACE, usual_width
from certiclust.files.dataset import find_columns, select
from certiclust.instances.words import words

DEFAULT_METRIC = "normalized_levenshtein"
_SPREADSHEETS = (".csv", ".tsv", ".xlsx", ".xlsm", ".parquet", ".pq")
_TITLE_ROWS = 10
_HEADINGS = {name + plural for name in ("word", "name", "term", "text", "string", "item") for plural in ("", "s")}


def read(source: Source) -> Items:
    args = source.args
    if source.is_word_list:
        strings = words(args.file)
    elif args.columns or args.weight_column:
        return _read_column(source)
    elif source.suffix not in _SPREADSHEETS and (text := source.cells.delimited):
        strings = [line.strip() for line in text.lines()][args.header or 0 :]
    elif (text := source.cells.delimited) and text.separator == WHITESPACE:
        strings = _below_heading(source, [" ".join(row.cells) for row in source.rows()])
    elif usual_width([row.cells for row in source.glimpse]) > 1:
        return _read_column(source)
    else:
        strings = _below_heading(source, [", ".join(row.cells) for row in source.rows()])
    strings = [string for string in strings if string]
    if not strings:
        raise InputError(f"{args.file} is empty")
    notice(f"Read {counted(len(strings), 'string')} from {args.file}, the first being {strings[0][:60]!r}.")
    return Items(_composed(strings), strings, "string", args.metric or DEFAULT_METRIC)


def is_heading(cell: str) -> bool:
    return cell.casefold() in _HEADINGS


def _below_heading(source: Source, strings: list[str]) -> list[str]:
    """Nothing but its wording tells a column's heading from its first string. A title above it is no single word."""
    if source.args.header is not None or not source.has_cells:
        return strings if source.args.header == 0 else strings[1:]
    first_word = next((place for place, string in enumerate(strings[:_TITLE_ROWS]) if string.isalpha()), 0)
    is_titled = not any(map(str.isalnum, strings[:first_word]))
    return strings[first_word + 1 :] if strings and is_titled and is_heading(strings[first_word]) else strings


def _read_column(source: Source) -> Items:
    """Rows with an empty cell there stay in the output, without a unit."""
    args, table = source.args, source.table
    chosen = find_columns(table, args.columns) or [c for c in range(table.width) if c not in table.numbers]
    if len(chosen) > 1 and not args.columns:
        chosen = [column for column in chosen if is_heading(table.names[column])]
    if len(chosen) != 1:
        raise InputError(
            f"choose the one column of strings with --columns: {table.source} has {', '.join(table.names)}"
        )
    strings = ["".join(row.cells[chosen[0] : chosen[0] + 1]).strip() for row in table.rows()]
    empty, weights = np.array([not string for string in strings]), None
    kept = np.flatnonzero(~empty)
    if args.weight_column:
        counts = select(table, [args.weight_column], drop_missing=args.drop_missing, dropped=empty)
        kept, weights = counts.kept, counts.values[:, 0]
    strings = [strings[index] for index in kept]
    notice(f"Read {counted(len(strings), 'string')} from {table.source}, column {table.names[chosen[0]]!r}.")
    metric = args.metric or DEFAULT_METRIC
    return Items(_composed(strings), strings, "string", metric, weights=weights, table=table, kept=kept)


def _composed(strings: list[str]) -> list[str]:
    """Some programs save é as two characters, which an edit distance would count."""
    return [unicodedata.normalize("NFC", string) for string in strings]
