"""A file of labels, one for each row of a table and in the same order."""

import re

from certiclust._text import counted
from certiclust.core.errors import InputError
from certiclust.files.options import ReadOptions
from certiclust.files.reader import read_table
from certiclust.files.table import Table

_LABEL_NAME = re.compile(r"\s*(cluster|label|class|group|segment)s?\s*", re.I)


def read_labels(source: str, table: Table) -> list[str]:
    """Labels may be words, so only their count shows whether the first line is a header."""
    # Spaces belong to the labels, as in "big spender".
    own = read_table(source, ReadOptions(header=0, spaces_separate=False))
    labels = own.cells(_label_column(own))
    surely_header = _LABEL_NAME.fullmatch(labels[0]) and labels[0] not in labels[1:]
    maybe_header = labels[0] not in labels[1:] or not own.row(0).cells[0]  # pandas writes ",0" above an unnamed column.
    surplus = len(labels) - table.n_rows
    if not ((surplus == 0 and not surely_header) or (surplus == 1 and maybe_header)):
        raise InputError(
            f"{source} has {counted(len(labels), 'line')} for the {table.n_rows:,} rows of {table.source}: "
            "give one label for each row, with at most a header above them"
        )
    return labels[-table.n_rows :]


def _label_column(own: Table) -> int:
    named = [column for column, name in enumerate(own.row(0).cells) if _LABEL_NAME.fullmatch(name)]
    if len(named) == 1:
        return named[0]
    follows_row_names = own.width == 2 and len(set(own.cells(0))) == own.n_rows
    if own.width > 1 and not follows_row_names:
        raise InputError(f"{own.source} has {own.width} columns: name the one with the labels 'cluster'")
    return own.width - 1
