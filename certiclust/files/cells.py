"""From the bytes of a file to rows of raw cells, before anything is known about headers or numbers."""

import csv
import gzip
import io
import json
import re
import sys
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from certiclust.core.errors import InputError
from certiclust.core.output import STANDARD_STREAM
from certiclust.files.numbers import is_number
from certiclust.files.tuning import LAYOUT_ROWS, MAX_FILE_BYTES, MAX_LINE_BYTES, SEPARATOR_BYTES, SEPARATOR_LINES

_NEXT_LINE = re.compile(rb"[\r\n]([^\r\n]{1,%d})" % SEPARATOR_BYTES)
WHITESPACE = " "
SEPARATORS = "\t;|,"
"""Rarest in ordinary text first, which settles ties."""
_ONE_NUMBER = re.compile(r"^[-(]?[$€£¥₹]|,0\d")
"""What shows that the commas in a line like 1,050 separate no cells."""


def name_of(source: str) -> str:
    """What messages call a file."""
    return "standard input" if source == STANDARD_STREAM else source


def check_size(source: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{name_of(source)} holds more than the limit of {MAX_FILE_BYTES:,} bytes: save it as .npy or .parquet"
        )


def read_bytes(source: str) -> bytes:
    if source == STANDARD_STREAM:
        data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    else:
        check_size(source, Path(source).stat().st_size)
        try:
            with gzip.open(source) if source.lower().endswith(".gz") else Path(source).open("rb") as file:
                data = file.read(MAX_FILE_BYTES + 1)  # A pipe or an archive has no size to check beforehand.
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{source} is not a complete gzip file ({error}): compress or fetch it again") from error
    check_size(source, len(data))
    return data


def read_utf8(source: str, encoding: str | None = None) -> tuple[bytes, str]:
    """The text as UTF-8, and the codec that writes it again: UTF-8, or what a byte-order mark says."""
    data = read_bytes(source)
    encoding = encoding or json.detect_encoding(data)
    if encoding == "utf-8" and data.isascii():  # Long files of numbers need no copy.
        return data, encoding
    try:
        return data.decode(encoding).removeprefix("\ufeff").encode(), encoding
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"{name_of(source)}, line {line} is not text in {encoding}: save the file in UTF-8, or name its encoding, "
            "as in --encoding cp1252 for CSV from Excel in western Europe and the Americas"
        ) from error


def read_text(source: str, encoding: str | None) -> str:
    return "\n".join(read_utf8(source, encoding)[0].decode().splitlines()) + "\n"


class Row(NamedTuple):
    line: int
    """Where the row starts, counted from 1 as an editor or a spreadsheet does."""
    cells: Sequence[str]
    values: Sequence[Any] | None = None
    """The cells with their types, if the format has types."""

    def cell(self, column: int) -> str:
        """Empty beyond the end of a short row."""
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class Delimited:
    """A text table, and what it takes to write another in the same style."""

    utf8: bytes
    separator: str
    encoding: str

    def lines(self) -> Iterator[str]:
        """The lines with their ends, broken only where the csv module breaks them."""
        return io.TextIOWrapper(io.BytesIO(self.utf8), encoding="utf-8", newline="")

    def offset(self, line: int) -> int:
        """Where a line starts in `utf8`."""
        return sum(len(earlier.encode()) for earlier in islice(self.lines(), line - 1))


@dataclass(frozen=True, eq=False)
class Cells:
    source: str
    rows: Callable[[], Iterator[Row]]
    """Starts a pass over the rows that are not blank. They may differ in length."""
    delimited: Delimited | None = field(default=None, kw_only=True)

    @property
    def separator(self) -> str | None:
        return self.delimited.separator if self.delimited else None

    @property
    def unit(self) -> str:
        return "line" if self.delimited else "row"

    def scattered(self) -> list[Row]:
        """Rows from all over the file. Those of a text are found without a pass, so they may be cut, and lack lines."""
        if not (text := self.delimited):
            return list(islice(self.rows(), 0, None, LAYOUT_ROWS))
        starts = range(0, len(text.utf8), len(text.utf8) // LAYOUT_ROWS + 1)
        lines = [found[1].decode(errors="ignore") for at in starts if (found := _NEXT_LINE.search(text.utf8, at))]
        return [Row(0, next(_split([line], text.separator, strict=False))) for line in lines]

    def place(self, row: Row) -> str:
        return f"{self.source}, {self.unit} {row.line}"


def read_cells(source: str, encoding: str | None, separator: str | None, spaces_separate: bool = True) -> Cells:
    name, (utf8, encoding) = name_of(source), read_utf8(source, encoding)
    if len(utf8) > MAX_LINE_BYTES and not any(utf8.find(end, 0, MAX_LINE_BYTES) >= 0 for end in b"\n\r"):
        raise InputError(f"{name} has a line above the limit of {MAX_LINE_BYTES:,} bytes: put one point on each line")
    return split_text(name, Delimited(utf8, separator or _guess_separator(utf8, spaces_separate), encoding))


def split_text(name: str, delimited: Delimited) -> Cells:
    return Cells(name, lambda: _rows(name, delimited), delimited=delimited)


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    """The most common length of a row. In a tie the later rows win, since titles come first."""
    return Counter(map(len, reversed(rows))).most_common(1)[0][0] if rows else 0


def _guess_separator(utf8: bytes, spaces_separate: bool) -> str:
    """The separator that turns most of the first lines into numbers, in rows of equal length."""
    lines = [line.decode(errors="ignore") for line in utf8[:SEPARATOR_BYTES].splitlines()[:SEPARATOR_LINES]]
    if len(utf8) > SEPARATOR_BYTES:
        lines = lines[:-1] or lines  # The last may be cut short.
    with_commas = [line for line in lines if "," in line]
    is_one_column = all(is_number(line) for line in lines if "," in line or line[:1].isdigit())
    if is_one_column and any(map(_ONE_NUMBER.search, with_commas)):
        return ";"
    fits = {separator: _fit(lines, separator) for separator in SEPARATORS if any(separator in line for line in lines)}
    spaced = _fit(lines if spaces_separate else [], WHITESPACE)
    fits = {separator: fit for separator, fit in fits.items() if fit.width > 1}
    if not fits:
        # In a single column, a comma can only be a decimal mark or text.
        return WHITESPACE if spaced.width > 1 else ";" if with_commas else ","
    best = max(fits, key=lambda separator: fits[separator][:2])
    more_regular = spaced.rows > fits[best].rows
    more_numeric = spaced.numeric_characters > fits[best].numeric_characters
    aligned_with_tabs = best == "\t" and more_regular and spaced.width <= fits[best].width
    decimal_commas = best == "," and spaced.width > 1 and more_numeric and (more_regular or spaced.ends_in_numbers)
    return WHITESPACE if aligned_with_tabs or decimal_commas else best


class _Fit(NamedTuple):
    """How well a separator does on the rows of the usual width."""

    numeric_characters: int
    rows: int
    width: int
    ends_in_numbers: bool


def _fit(lines: list[str], separator: str) -> _Fit:
    rows = [cells for cells in _split(lines, separator, strict=False) if "".join(cells).strip()]
    split = [cells for cells in rows if len(cells) > 1]
    width = usual_width(split if 2 * len(split) > len(rows) else rows)  # No width is usual in a triangle.
    rows = [cells for cells in rows if len(cells) == width]
    numeric = sum(len(cell) + 1 for cells in rows for cell in cells if is_number(cell))
    return _Fit(numeric, len(rows), width, bool(rows) and all(map(is_number, rows[-1])))


def _split(lines: Iterable[str], separator: str, strict: bool) -> Any:
    if separator == WHITESPACE:
        lines = (line.strip().replace("\t", " ") for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _rows(name: str, delimited: Delimited) -> Iterator[Row]:
    # Without `strict`, a stray quote would swallow the rows after it in silence.
    reader, line = _split(delimited.lines(), delimited.separator, strict=True), 1
    try:
        for cells in reader:
            if cells and (cells[0].strip() or "".join(cells).strip()):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f'{name}, line {line}: a cell in quotes does not end at a separator ({error}). Close it with ", '
            'and write a quote inside it as ""'
        ) from error
