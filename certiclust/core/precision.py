"""Whether doubles can stand for the caller's numbers. A proof about other values would be no proof about those."""

from decimal import Context, Decimal, InvalidOperation
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from certiclust.core.arrays import Floats

DISTORTION = 1e-6
"""The share of a distance that rounding may change. "0.1" passes, as the literal 0.1 would."""


def distorted_row(given: NDArray[Any], rounded: Floats, k: int | None) -> int | None:
    """The row that rounding moves most, if it visibly changes the distances that decide the cost of k clusters.

    Some cluster must span one of the k widest gaps between a column's values, so errors are measured against the
    narrowest of those. With k None they are measured against the narrowest of all, which covers any k and weights.
    """
    gaps = np.sort(np.diff(np.unique(rounded)))
    if k and k <= len(gaps) and np.spacing(np.abs(rounded).max()) <= DISTORTION * gaps[-k]:
        return None  # Exact arithmetic is slow, and even the worst rounding would pass.
    rows = {value: row for row, value in enumerate(given)}
    exact = {_exact(value): row for value, row in rows.items()}
    errors = {row: value - Decimal(float(rounded[row])) for value, row in exact.items()}
    widest = sorted((high - low for low, high in pairwise(sorted(exact))), reverse=True)[:k]
    if widest and max(errors.values()) - min(errors.values()) > Decimal(str(DISTORTION)) * widest[-1]:
        return max(errors, key=lambda row: abs(errors[row]))
    return None


def _exact(value: Any) -> Decimal:
    if hasattr(value, "as_integer_ratio") and not isinstance(value, Decimal):
        return Context(prec=1000).divide(*value.as_integer_ratio())  # A double has at most 767 digits.
    try:
        return Decimal(value.decode() if isinstance(value, bytes) else str(value))
    except InvalidOperation:
        return Decimal(float(value))
