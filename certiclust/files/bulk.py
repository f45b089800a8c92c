"""pandas' parser, for long files of plain numbers. Anything unusual is left to the row-by-row reader."""

import io
import re
import warnings
from collections.abc import Sequence

import numpy as np

from certiclust.core.arrays import Floats
from certiclust.files.cells import WHITESPACE
from certiclust.files.numbers import MISSING, is_text, parse_column, parse_plain
from certiclust.files.table import Table
from certiclust.files.tuning import BULK_BYTES

_PADDED = re.compile(rb"\W [-\d]")
_LONE_RETURN = re.compile(rb"\r(?!\n)")


def parse_in_bulk(
    table: Table, sample: Sequence[Sequence[str]], marks: dict[int, str]
) -> tuple[int, dict[int, Floats]] | None:
    """The number of rows and the values of the columns in `marks`, or None if the file is short or irregular.

    pandas converts the columns whose `sample` is plain, and hands over the others, such as money, as text.
    """
    text = table.delimited
    if text is None or len(text.utf8) < BULK_BYTES or not marks or b"\0" in text.utf8:
        return None
    import pandas as pd

    decimal = max(".,", key=list(marks.values()).count)
    plain = {
        column for column, mark in marks.items() if mark == decimal and parse_plain(sample[column], mark) is not None
    }
    types = dict.fromkeys(range(table.width), "S1") | dict.fromkeys(marks, "O") | dict.fromkeys(plain, "f8")
    # Before 3.1, pandas' default keeps 17 digits, leading zeros included. From then on it is exact and has no choice.
    is_exact = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
    start = text.offset(table.row(0).line)
    # Skipping spaces slows pandas by a quarter, and matters only before a quote or a mark of a missing value.
    is_spaced = text.utf8.find(b" ", start) > 0 and (
        b' "' in text.utf8 or _PADDED.search(text.utf8, start, start + 4096)
    )
    file = io.BytesIO(text.utf8)
    file.seek(start)
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):  # A first row that is too long.
            frame = pd.read_csv(
                file,
                sep=r"\s+" if text.separator == WHITESPACE else text.separator,
                names=range(table.width),
                index_col=False,
                dtype=types,
                decimal=decimal,
                na_values=[*MISSING, *filter(is_text, table.missing)],
                keep_default_na=False,
                skipinitialspace=bool(is_spaced),
                engine="c",
                **({} if is_exact else {"float_precision": "round_trip"}),
            )
    except (ValueError, pd.errors.ParserWarning):
        return None
    numbers = {
        column: frame[column].to_numpy() if column in plain else parse_column(frame[column].fillna("").tolist(), mark)
        for column, mark in marks.items()
    }
    return (len(frame), numbers) if _has_same_rows(text.utf8, start, text.separator, len(frame), numbers) else None


def _has_same_rows(data: bytes, start: int, separator: str, n_rows: int, numbers: dict[int, Floats]) -> bool:
    """Whether pandas saw the rows that `Table.rows` gives, so that labels and messages will point to the right ones."""
    end = len(data)
    while data[end - 1 : end].isspace():
        end -= 1
    if b'"' in data and np.count_nonzero(np.frombuffer(data, np.uint8)[start:end] == ord("\n")) + 1 != n_rows:
        return False  # A stray quote may have swallowed rows.
    if b"\r" in data and _LONE_RETURN.search(data):  # pandas can lose the empty cell that follows one.
        return False
    missing = [np.isnan(values) for values in numbers.values()]
    if separator == WHITESPACE:  # pandas pads a short row, though any of its cells may be the absent one.
        return not any(gaps.any() for gaps in missing)
    blank_row = rb"[\r\n][ \t\"%b]+(?:[\r\n]|$)" % re.escape(separator.encode())
    return not (np.logical_and.reduce(missing).any() and re.compile(blank_row).search(data, start))
