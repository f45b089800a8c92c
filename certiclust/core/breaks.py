"""Clusters on a line are intervals, which maps and histograms call classes."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

import numpy as np

from certiclust.core.arrays import Floats, Ints


def class_breaks(points: Floats, labels: Ints) -> Floats | None:
    """The least value, then the greatest value of each cluster. None unless there is exactly one column.

    This is the form of Jenks's natural breaks: a class holds the values above one break, up to and including the
    next, and the first class also holds the least value. An empty cluster has no break. Breaks describe these
    rows: a new value between two classes joins the nearer centre.
    """
    if points.shape[1] != 1:
        return None
    greatest = np.full(labels.max() + 1, -np.inf)
    np.maximum.at(greatest, labels, points[:, 0])
    return np.append(points.min(), np.sort(greatest[np.isfinite(greatest)]))


def around_midpoint(low: float, high: float) -> tuple[Decimal, Decimal]:
    """Short decimals just below and above the midpoint of two centres, so far off it that no rounding moves them."""
    middle, margin = low / 2 + high / 2, 1e-9 * (high - low) + 4 * np.spacing(max(abs(low), abs(high)))
    step = Decimal(1).scaleb(Decimal(high - low).adjusted() - 5)
    return Decimal(middle - margin).quantize(step, ROUND_FLOOR), Decimal(middle + margin).quantize(step, ROUND_CEILING)
