"""Columns of numbers that name rows and measure nothing."""

import re

import numpy as np

from certiclust.core.arrays import Floats
from certiclust.files.table import Table
from certiclust.files.tuning import COUNTING_ROWS, SAMPLE_ROWS, SERIAL_ROWS

_ID = re.compile(r"(?i:(.*[\W_])?id|id[\W_].*)|.*[a-z]I[Dd]")
_ROW_NAME = re.compile(r"|#|no\.?|nr\.?|number|index|idx|obs|row ?(names?)?|unnamed: 0.*|__index_level_\d+__", re.I)
_NUMBERED = re.compile(r".*[\W_](number|num|no|nr|#)\.?", re.I)
_OWN_OUTPUT = re.compile(r"(best_)?cluster(_k?\d+)*", re.I)
_DATE = re.compile(r"(.*[\W_])?(?<![\W_]to[\W_])(date|datum|datetime|timestamp)", re.I)  # Not "sales to date".
_COORDINATES = ("x", "y", "z")
_LEAST_DATE = 20_000
"""1954 as a spreadsheet counts days. Dates written as 20240131 or in seconds are larger still."""


def find_identifiers(table: Table) -> dict[int, str]:
    """The columns that hold row numbers or identifiers, with the reason. The only numeric column never does."""
    filled = {column: values for column, values in table.numbers.items() if np.isfinite(values).any()}
    names = [name.strip() for name in table.header.cells] if table.header else None
    found = {
        column: reason
        for column, values in filled.items()
        if (reason := _reason(names[column] if names else None, values))
    }
    if len(found) == len(filled) and found:
        found.pop(max(found, key=lambda column: (not names or not _ID.fullmatch(names[column]), column)))
    return found


def _reason(name: str | None, values: Floats) -> str | None:
    head = values[:SAMPLE_ROWS]
    if name and _DATE.fullmatch(name) and (head[np.isfinite(head)] > _LEAST_DATE).all():
        return "dates"
    if (head != np.round(head))[np.isfinite(head)].any() or (name or "").casefold() in _COORDINATES:
        return None
    if name is not None:
        if _OWN_OUTPUT.fullmatch(name):
            return "earlier labels"
        if _ID.fullmatch(name) or (_ROW_NAME.fullmatch(name) and _are_distinct(head)):
            return "identifiers"
        if _NUMBERED.fullmatch(name) and np.isfinite(head).all() and 2 * np.sum(np.diff(head) == 1) >= len(head):
            return "row numbers"
    least = values.min()
    long_enough = len(values) >= (COUNTING_ROWS if least in (0, 1) else SERIAL_ROWS)
    consecutive = np.isfinite(least) and values.max() - least == len(values) - 1 and _are_distinct(values)
    return "row numbers" if long_enough and consecutive else None


def _are_distinct(values: Floats) -> bool:
    return bool((values[1:] > values[:-1]).all() or len(np.unique(values)) == len(values))
