"""The labels of a table's rows, from one of its columns or from a file of their own."""

import re
from pathlib import Path
from unicodedata import normalize

from certiclust._text import counted
from certiclust.core.errors import InputError
from certiclust.files.cells import read_cells
from certiclust.files.numbers import is_missing, is_number, value_of
from certiclust.files.parsing import ReadOptions, parse_table
from certiclust.files.reader import Source
from certiclust.files.table import Table, spelling_key

_LABEL_NAME = re.compile(r"\s*(cluster|label|class|group|segment)s?(_\d+)?\s*", re.I)


def read_labels(table: Table, choice: str | None, encoding: str | None) -> tuple[list[str], int | None]:
    """The label of each row, empty if it is missing, and the column that holds them unless a file does."""
    written = [name for name in table.names if re.fullmatch(r"cluster(_\d+)?", name, re.I)]
    if choice is None and len(written) > 1:
        raise InputError(f"{table.source} has the columns {' and '.join(written)}: choose one with --labels")
    try:
        column = table.find_column(choice or "cluster")
        labels = table.cells(column)
    except InputError as error:
        if choice is None or not Path(choice).is_file():
            raise InputError(f"{error}. Give --labels the column or the file that holds your labels") from None
        column, labels = None, _from_file(choice, table, encoding)
    labels = ["" if is_missing(label) or label in table.missing else normalize("NFC", label) for label in labels]
    spellings: dict[str | float, str] = {}
    for label in dict.fromkeys(labels):
        key = value_of(label) if is_number(label) and len(label) < 16 else spelling_key(label)
        if (first := spellings.setdefault(key, label)) != label:
            place = table.place(table.row(labels.index(label)))
            raise InputError(f"{place}: the labels {first!r} and {label!r} may be one: spell them alike, or rename one")
    return labels, column


def _from_file(name: str, table: Table, encoding: str | None) -> list[str]:
    """Labels may be words, so only their count shows whether the first line is a header."""
    source = Source(name, options := ReadOptions(header=0, decimal=".", encoding=encoding, totals="keep"))
    is_text_file = source.has_cells and source.suffix not in (".xlsx", ".xlsm")
    # Spaces belong to the labels, as in "big spender".
    own = parse_table(
        read_cells(name, encoding, None, spaces_separate=False) if is_text_file else source.cells, options
    )
    named = [column for column, cell in enumerate(own.row(0).cells) if _LABEL_NAME.fullmatch(cell)]
    follows_row_names = own.width == 2 and not named and len(set(own.cells(0))) == own.n_rows
    if len(named) != 1 and own.width > 1 and not follows_row_names:
        raise InputError(f"{own.source} has {own.width} columns: name the one with the labels, and no other, 'cluster'")
    labels = own.cells(named[0] if len(named) == 1 else own.width - 1)
    surely_header = _LABEL_NAME.fullmatch(labels[0]) and labels[0] not in labels[1:]
    maybe_header = labels[0] not in labels[1:] or not own.row(0).cells[0]  # pandas writes ",0" above an unnamed column.
    surplus = len(labels) - table.n_rows
    if not ((surplus == 0 and not surely_header) or (surplus == 1 and maybe_header)):
        raise InputError(
            f"{name} has {counted(len(labels), 'line')} for the {table.n_rows:,} rows of {table.source}: "
            "give one label for each row, with at most a header above them"
        )
    return labels[-table.n_rows :]
