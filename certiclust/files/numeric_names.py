"""What tells a header of numbers, such as years or wavelengths, from a first row of data."""

import re
from collections.abc import Sequence
from itertools import pairwise

from certiclust.files.numbers import is_number, value_of
from certiclust.files.tuning import FAR_SPREADS, FEW_ROWS, MANY_ROWS

PERIOD = re.compile(r"\s*(19|20)\d\d((0[1-9]|1[0-2])([0-3]\d)?)?\s*")
"""A year, perhaps with its month and day."""


class FirstNumbers:
    """The numbers of a row beside the columns below them. `is_labelled` says that the row has text too."""

    def __init__(self, names: list[str], columns: list[list[str]], is_labelled: bool) -> None:
        self.pairs, self.is_labelled = list(zip(names, columns, strict=True)), is_labelled
        self.n, self.below = len(names), list(zip(*columns, strict=True))
        self.are_distinct, self.step = len(set(names)) == self.n, _even_step(names)
        self.count_from_zero = names == [str(number) for number in range(self.n)]
        self.are_periods = _all_periods(names) and 2 * sum(map(_all_periods, self.below)) < len(self.below)
        self.are_only_periods = self.are_periods and not any(PERIOD.fullmatch(c) for row in self.below for c in row)
        self.are_even = self.n >= 4 - is_labelled and self.step != 0 and not any(map(_even_step, self.below))
        self.have_other_form = all(map(_has_other_form, names, columns))
        self.are_unlike = all(_has_other_form(*pair) or _is_far(*pair) for pair in self.pairs)

    def may_be_names(self) -> bool:
        is_pandas = self.count_from_zero and len(self.below) >= MANY_ROWS
        if self.n == 1:  # One cell says little.
            is_year = self.is_labelled and self.are_only_periods
            return is_year or (self.have_other_form and len(self.below) > 2 and (is_pandas or _is_far(*self.pairs[0])))
        if not self.are_distinct:
            return self.are_only_periods
        stand_apart = self.are_unlike and len(self.below) >= 3 - self.is_labelled
        are_unseen = is_pandas and not any(name in column for name, column in self.pairs)
        return self.are_periods or self.are_even or stand_apart or are_unseen

    def must_be_names(self) -> bool:
        are_years = self.are_periods and (self.are_unlike or abs(self.step) == 1 or self.are_even)
        is_pandas = self.count_from_zero and self.have_other_form
        return self.n > 1 and self.are_distinct and (are_years or is_pandas or (self.are_even and self.n >= FEW_ROWS))


def _all_periods(cells: Sequence[str]) -> bool:
    return all(map(PERIOD.fullmatch, cells))


def _even_step(cells: Sequence[str]) -> float:
    """The step from each number to the next if it is always the same, or else 0."""
    steps = {round(right - left, 9) for left, right in pairwise(map(value_of, cells[:MANY_ROWS]))}
    return max(steps) if len(steps) == 1 and abs(max(steps)) > 0 else 0.0


def _has_other_form(name: str, column: list[str]) -> bool:
    """A whole number above fractions or amounts of money, or a percentage above other numbers."""
    if name.endswith("%"):
        return not any(cell.endswith("%") for cell in column)
    return name.isdecimal() and not any(cell.lstrip("-").isdecimal() for cell in column)


def _is_far(name: str, column: list[str]) -> bool:
    value, values = value_of(name), [value_of(cell) for cell in column if is_number(cell)]
    low, high = min(values, default=value), max(values, default=value)
    return max(low - value, value - high) > 2 * FAR_SPREADS * (high - low)
