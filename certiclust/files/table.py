"""A user's table: its rows as they came, and the numbers in its columns."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

from certiclust._text import DISTINCT_SHARE
from certiclust.core.arrays import Floats
from certiclust.core.errors import InputError
from certiclust.core.validation import MAX_VALUES
from certiclust.files.cells import Cells, Row
from certiclust.files.tuning import MAX_COLUMNS, SAMPLE_ROWS

_LISTED_NAMES = 16
_NAMING_REASONS = ("identifiers", "perhaps identifiers", "row names", "row numbers", "codes")


@dataclass(frozen=True, eq=False)
class Table(Cells):
    """`rows` gives only the data. Columns are numbered from 0 here, and from 1 in all that users see."""

    header: Row | None
    width: int
    n_rows: int
    numbers: dict[int, Floats]
    """The numeric columns. NaN marks a missing cell, and an infinity one that is no finite number."""
    unused: dict[int, str] = field(default_factory=dict)
    """Why a numeric column is no feature unless it is asked for."""
    margin: Sequence[Row] = ()
    """Titles, units, totals and footnotes: the rows that are neither header nor data."""
    decimal: str | None = None
    """The decimal mark, if the user gave it or the numbers showed a comma."""
    missing: Sequence[str] = ()
    """The user's own marks of a missing value."""
    arrow: Any = None
    """The pyarrow table, if the file was Parquet."""

    @cached_property
    def names(self) -> list[str]:
        """A distinct name for each column."""
        given = [" ".join(name.split()) for name in self.header.cells] if self.header else [""] * self.width
        names: dict[str, None] = {}
        for number, name in enumerate(given, start=1):
            names[f"{name} (column {number})" if name in names else name or f"column {number}"] = None
        return list(names)

    @property
    def naming_columns(self) -> list[int]:
        """Those that may tell which row is which: text, identifiers and codes."""
        return [c for c in range(self.width) if c not in self.numbers or self.unused.get(c) in _NAMING_REASONS]

    def telling_column(self, among: Iterable[int]) -> int | None:
        """The first of these columns in which the rows differ."""
        sample = list(islice(self.rows(), SAMPLE_ROWS))
        return next((c for c in among if len({row.cell(c) for row in sample}) >= DISTINCT_SHARE * len(sample)), None)

    def row(self, index: int) -> Row:
        return next(islice(self.rows(), index, None))

    def cells(self, column: int) -> list[str]:
        """The text of a column, without the spaces around it."""
        return [row.cell(column).strip() for row in self.rows()]

    def place(self, row: Row, column: int | None = None) -> str:
        """Where a row or a cell is, as in "sales.csv, line 5, column 'price'"."""
        place = super().place(row)
        if column is None:
            return place
        name = self.names[column]
        return f"{place}, {name}" if re.fullmatch(r"column \d+", name) else f"{place}, column {name!r}"

    def find_columns(self, choices: str | Sequence[str]) -> list[int]:
        """Resolve names, numbers from 1 and ranges such as 2-10, each alone or in a list with commas."""
        choices = [choices] if isinstance(choices, str) else choices
        parts = [part for choice in choices for part in ([choice] if self._named(choice) else choice.split(","))]
        found: list[int] = []
        for part in parts:
            span = None if self._named(part) else re.fullmatch(r"\s*(\d+)-(\d+)\s*", part)
            ends = [self.find_column(end, chosen=parts) for end in (span.groups() if span else [part])]
            found += range(min(ends), max(ends) + 1)
        return list(dict.fromkeys(found))

    def find_column(self, choice: str, chosen: Sequence[str] = ()) -> int:
        """A name comes before a number, so that a column called 2024 can be chosen. Its twins must be `chosen` too."""
        matches = self._named(choice)
        if any(self.names[twin] not in chosen for twin in matches[1:]):
            raise InputError(
                f"{self.source} has {len(matches)} columns named {choice!r}: rename one, or give its number, "
                + " or ".join(str(column + 1) for column in matches)
            )
        if matches:
            return matches[0]
        if choice.strip().isdecimal() and 1 <= int(choice) <= self.width:
            return int(choice) - 1
        raise InputError(f"{self.source} has no column {choice!r}: its columns are {listing(self.names)}")

    def _named(self, name: str) -> list[int]:
        twins = [column for column, own in enumerate(self.names) if own in (name, f"{name} (column {column + 1})")]
        return twins or [
            column for column, own in enumerate(self.names) if folded(name) == folded(own.split(" (column ")[0])
        ]


def folded(text: str) -> str:
    """The same for spellings that differ only in case or spacing."""
    return unicodedata.normalize("NFKC", " ".join(text.split())).casefold()


def spelling_key(text: str) -> str:
    """The same for names that differ only in case, spacing or a final stop."""
    return (key := folded(text)).rstrip(".,; ") or key


def listing(items: Sequence[str]) -> str:
    if len(items) <= _LISTED_NAMES:
        return ", ".join(items)
    return f"{', '.join(items[: _LISTED_NAMES - 1])}, ..., {items[-1]} ({len(items):,} in all)"


def check_shape(source: str, n_rows: int, width: int) -> None:
    if n_rows == 0 or width == 0:
        raise InputError(f"{source} has no rows of data")
    if width > MAX_COLUMNS:
        raise InputError(f"{source} has {width:,} columns, above the limit of {MAX_COLUMNS:,}: put one point per row")
    if n_rows * width > MAX_VALUES:
        raise InputError(f"{source} has {n_rows * width:,} values, above the limit of {MAX_VALUES:,}: use a sample")
