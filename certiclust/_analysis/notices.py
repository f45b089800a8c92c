"""Warnings that the scale of one column, and not the data's groups, has decided the clusters."""

from collections.abc import Sequence

import numpy as np

from certiclust._text import counted
from certiclust.core.arrays import Floats, Ints
from certiclust.records.profiles import moments

DOMINANT_SHARE = 0.9
"""With this share of the variance, one column decides the clusters almost alone."""
TINY_SHARE = 0.1
"""Of the mean size of a cluster."""
FAR_DEVIATIONS = 3
SKEWNESS = 2
"""That of an exponential distribution."""


def scale_notice(points: Floats, weights: Floats, labels: Ints, names: Sequence[str]) -> str:
    """`names` has "" for each coordinate that is no column of numbers."""
    mean, variances = moments(points, weights)
    return " ".join(
        filter(None, [_dominance(variances, names), _skew(points, weights, labels, names, mean, variances)])
    )


def _dominance(variances: Floats, names: Sequence[str]) -> str:
    name = names[int(variances.argmax())]
    if not name or np.count_nonzero(variances) < 2 or variances.max() < DOMINANT_SHARE * variances.sum():
        return ""
    return (
        f"Note: {name} holds {min(variances.max() / variances.sum(), 0.999):.1%} of the variance, "
        "so it decides the clusters almost alone. If the columns have different units, standardize them "
        "(--standardize, or StandardScaler in Python)."
    )


def _skew(points: Floats, weights: Floats, labels: Ints, names: Sequence[str], mean: Floats, variances: Floats) -> str:
    """Name the skewed columns in whose long tails the tiny clusters lie."""
    sizes, blamed = np.bincount(labels[labels >= 0]), dict[int, int]()
    for cluster in np.flatnonzero((sizes > 0) & (sizes < TINY_SHARE * sizes.mean())).tolist():
        offsets = abs(points[labels == cluster].mean(axis=0) - mean)
        column = int(offsets.argmax())
        scores = (points[:, column] - mean[column]) / (deviation := np.sqrt(variances[column]) or np.inf)
        is_far = names[column] and offsets[column] > FAR_DEVIATIONS * deviation
        if is_far and abs(np.average(scores**3, weights=weights)) > SKEWNESS:
            blamed[column] = min(blamed.get(column, len(labels)), int(sizes[cluster]))
    if not blamed:
        return ""
    skewed = [names[column] for column in blamed]
    return (
        f"Note: {' and '.join(skewed)} {'is' if len(skewed) == 1 else 'are'} so skewed that a cluster holds only "
        f"{counted(min(blamed.values()), 'row')}. Take logarithms (--log {','.join(skewed)}), or leave out the "
        "extreme rows (--outliers)."
    )
