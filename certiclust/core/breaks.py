"""Clusters on a line are intervals, which maps and histograms call classes."""

import numpy as np

from certiclust.core.arrays import Floats, Ints


def class_breaks(points: Floats, labels: Ints) -> Floats | None:
    """The least value, then the greatest value of each cluster in turn. None unless there is exactly one column.

    This is the form of Jenks's natural breaks: a class holds the values above one break, up to and including the
    next, and the first class also holds the least value. An empty cluster has no break.
    """
    if points.shape[1] != 1:
        return None
    greatest = np.full(labels.max() + 1, -np.inf)
    np.maximum.at(greatest, labels, points[:, 0])
    return np.append(points.min(), np.sort(greatest[np.isfinite(greatest)]))
