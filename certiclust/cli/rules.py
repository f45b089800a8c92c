"""The rules of the command line in the terms of `solve`, and its messages about them in the user's terms."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from certiclust.cli.row_names import name_rows
from certiclust.core.arrays import Floats
from certiclust.core.errors import InputError
from certiclust.records.features import Features

_FLAGS = {
    "size_min": "--size-min",
    "size_max": "--size-max",
    "must_link": "a must-link",
    "cannot_link": "a cannot-link",
    "outliers=": "--outliers ",
    "fixed_centers": "--fixed-centers",
}
_ROW_LISTS = re.compile(r"(\brows? |\blinks |them: )(\d+(?:(?:, | - | and )(?:\d+|\.\.\.))*)")


def balanced_limits(share: float, sizes: Floats, outliers: int, k: int) -> tuple[float, float]:
    """Within this share of the mean size, and never closer than whole rows allow.

    With outliers of different sizes the mean is unknown, and the limits hold around its least and its greatest value.
    """
    ordered = np.sort(sizes)
    low, high = float(ordered[: len(sizes) - outliers].sum()) / k, float(ordered[outliers:].sum()) / k
    if ordered[0] == ordered[-1]:
        step, low, high = float(ordered[0]), (len(sizes) - outliers) / k, (len(sizes) - outliers) / k
    elif (sizes == sizes.round()).all():
        step = float(math.gcd(*map(int, np.unique(sizes))))
        low, high = low / step, high / step
    elif share > 0:
        return low * (1 - share), high * (1 + share)
    else:
        raise InputError("sizes with fractions can seldom be shared exactly: give --balance a share, such as 1%")
    least, most = math.ceil(round(low * (1 - share), 9)), math.floor(round(high * (1 + share), 9))
    return step * max(0, min(least, math.floor(low))), step * max(most, math.ceil(high))


@contextmanager
def in_users_terms(dataset: Features) -> Iterator[None]:
    """Name flags for options, and lines of the file for positions, in a message about the rules."""
    try:
        yield
    except InputError as error:

        def lines(found: re.Match[str]) -> str:
            positions = [int(number) for number in re.findall(r"\d+", found[2])]
            if max(positions) >= len(dataset.kept):
                return found[0]
            names = iter(name_rows(dataset, positions))
            return found[1] * (not found[1].startswith("row")) + re.sub(r"\d+", lambda _: next(names), found[2])

        message = str(error)
        for option, flag in _FLAGS.items():
            message = message.replace(option, flag)
        raise type(error)(_ROW_LISTS.sub(lines, re.sub(r"(--size-m..)=", r"\1 ", message))) from error
