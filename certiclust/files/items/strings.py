"""Strings from a list with one on each line, or from a column of a table."""

import unicodedata
from dataclasses import replace

import numpy as np

from certiclust._text import counted
from certiclust.core.errors import InputError
from certiclust.files.cells import WHITESPACE, usual_width
from certiclust.files.dataset import Dataset, select
from certiclust.files.items.source import Items, ItemSource
from certiclust.instances import words

_SPREADSHEETS = (".csv", ".tsv", ".xlsx", ".xlsm", ".parquet", ".pq")
_TITLE_ROWS = 10
_HEADINGS = {name + plural for name in ("word", "name", "term", "text", "string", "item") for plural in ("", "s")}


def read_words(source: ItemSource) -> Items:
    if (lines := _lines(source)) is None:
        strings, dataset = _column(source)
    else:
        strings = [line for line in lines if line]
        dataset = source.listed("string", strings) if strings else None
    if not (strings and dataset):
        raise InputError(f"{source.name} is empty")
    note = f"Read {counted(len(strings), 'string')} from {source.name}, the first being {strings[0][:60]!r}."
    # Some programs save é as two characters, which an edit distance would count.
    composed = [unicodedata.normalize("NFC", string) for string in strings]
    return Items(composed, strings, "string", dataset, [note], source.options.metric or "normalized_levenshtein")


def is_heading(cell: str) -> bool:
    return cell.casefold() in _HEADINGS


def _lines(source: ItemSource) -> list[str] | None:
    """The strings, unless they are one column among others."""
    if source.is_word_list:
        return words(source.name)
    if source.options.columns or source.options.weight_column or not source.has_cells:
        return None
    if source.suffix not in _SPREADSHEETS and (text := source.cells.delimited):
        return [line.strip() for line in text.lines()][source.options.header or 0 :]
    is_spaced = source.cells.separator == WHITESPACE
    if not is_spaced and usual_width([row.cells for row in source.glimpse]) > 1:
        return None
    strings = [(" " if is_spaced else ", ").join(row.cells) for row in source.rows()]
    if source.options.header is not None:
        return strings if source.options.header == 0 else strings[1:]
    # Nothing but its wording tells a column's heading from its first string. A title above it is no single word.
    first_word = next((place for place, string in enumerate(strings[:_TITLE_ROWS]) if string.isalpha()), 0)
    is_titled = not any(map(str.isalnum, strings[:first_word]))
    return strings[first_word + 1 :] if strings and is_titled and is_heading(strings[first_word]) else strings


def _column(source: ItemSource) -> tuple[list[str], Dataset | None]:
    """Rows with an empty cell there stay in the output, without a unit."""
    options, table = source.options, source.table
    chosen = table.find_columns(options.columns) or [c for c in range(table.width) if c not in table.numbers]
    if len(chosen) > 1 and not options.columns:
        chosen = [column for column in chosen if is_heading(table.names[column])]
    if len(chosen) != 1:
        raise InputError(f"choose one column of strings with --columns: {table.source} has {', '.join(table.names)}")
    strings = table.cells(chosen[0])
    empty = np.array([not string for string in strings])
    dataset = Dataset(table, [], np.flatnonzero(~empty), np.empty((np.sum(~empty), 0)))
    if options.weight_column:
        counts = select(table, options.weight_column, drop_missing=options.drop_missing, dropped=empty)
        dataset = replace(counts, weights=counts.values[:, 0])
    return [strings[index] for index in dataset.kept], dataset
