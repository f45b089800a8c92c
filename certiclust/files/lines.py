"""Rows as lines of text that stay the user's own, and stay text in a spreadsheet."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from itertools import islice
from typing import IO, Any

import numpy as np

from certiclust.files.cells import WHITESPACE, Delimited, Row
from certiclust.files.numbers import is_number
from certiclust.files.table import Table

Record = tuple[Row, int | None, Sequence[Any]]
"""A row, its index if it is data, and the cells to add to it."""

_FORMULA = re.compile(r"\s*[=+\-@]\s*\S")
"""How a cell starts if a spreadsheet would evaluate it."""
_LINE_END = re.compile(r"[\r\n]")
_SPECIAL = re.compile(r'["\r\n\t;]|^ ')
"""Spreadsheets split at tabs or semicolons in some countries, whatever the file uses."""
_CACHED_ENDINGS = 4096


def write_lines(file: IO[str], table: Table, records: Iterable[Record], separator: str) -> None:
    """Copy each line as it is where that is safe, so that its quotes and spaces stay the user's."""
    text, width = table.delimited, table.width
    newline = "\r\n" if text and next(text.lines(), "").endswith("\r\n") else "\n"
    lines = _Lines(text) if text and text.separator == separator else None
    wordy = [column for column in range(width) if column not in table.numbers or np.isinf(table.numbers[column]).any()]
    quote = partial(quoted, separator=separator)
    ending = lru_cache(_CACHED_ENDINGS)(lambda extra: "".join(separator + quote(value) for value in extra) + newline)
    for row, index, extra in records:
        cells, line = row.cells, lines.at(row.line) if lines else ""
        if extra and len(cells) != width:
            cells, line = [*cells, *[""] * width][:width], ""
        words = cells if index is None else [cells[column] for column in wordy]
        if not line or any(map(_is_formula, words)) or ('"' in line and _LINE_END.search("".join(cells))):
            line = separator.join(map(quote, cells))
        file.write(line + ending(extra))


def quoted(value: Any, separator: str) -> str:
    """One cell as RFC 4180 has it, with an apostrophe before text that a spreadsheet would run as a formula."""
    cell = "" if value is None else str(value)
    if _is_formula(cell):
        cell = f"'{cell}"
    if separator in cell or _SPECIAL.search(cell) or (not cell and separator == WHITESPACE):
        return '"' + cell.replace('"', '""') + '"'
    return cell


def _is_formula(cell: str) -> bool:
    return _FORMULA.match(cell) is not None and not is_number(cell)


class _Lines:
    """The lines of a text by number, for numbers that only rise."""

    def __init__(self, text: Delimited) -> None:
        self._lines, self._number = text.lines(), 0

    def at(self, number: int) -> str:
        line = next(islice(self._lines, number - self._number - 1, None), "")
        self._number = number
        return line.rstrip("\r\n")
