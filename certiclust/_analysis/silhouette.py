"""The mean silhouette width (Rousseeuw, "Silhouettes: a graphical aid to ... cluster analysis"), with weights.

scikit-learn's takes no weights, and would compute the same distances again for each k.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy  # Its parts load on first use.

from certiclust.core.arrays import Floats, Ints

MOST_ROWS = 2_000
"""The work grows with the square. A sample of this size has a standard error below 0.01 or so."""
WEAK, ABSENT = 0.5, 0.25
"""The usual reading of a mean width, after Kaufman and Rousseeuw, "Finding Groups in Data"."""


class Sample(NamedTuple):
    rows: Ints
    points: Floats
    weights: Floats
    """In units of one observation."""


def sample_rows(points: Floats, weights: Floats) -> Sample:
    """All rows with weight if they are few, and otherwise a draw in proportion to weight."""
    rows = np.flatnonzero(weights)
    if len(rows) > MOST_ROWS:
        rows = np.random.default_rng(0).choice(len(weights), MOST_ROWS, p=weights / weights.sum())
        return Sample(rows, points[rows], np.ones(MOST_ROWS))
    are_counts = (weights == np.round(weights)).all()
    return Sample(rows, points[rows], weights[rows] / (1 if are_counts else weights[rows].min()))


def silhouettes(sample: Sample, labelings: Sequence[Ints]) -> Floats:
    """The mean width for each labelling of all rows, or NaN where there is only one cluster."""
    distances = scipy.spatial.distance.cdist(sample.points, sample.points)
    return np.array([_mean_width(distances, sample.weights, labels[sample.rows]) for labels in labelings])


def structure_warning(best: float) -> str:
    """A sentence to append, if even the best mean width is low."""
    if best > WEAK:
        return ""
    if best > ABSENT:
        return f" This is weak structure: no silhouette is above {WEAK}, so the clusters overlap and may be artificial."
    return f" This is weak structure, or none: no silhouette is above {ABSENT}, so the clusters only cut up one cloud."


def _mean_width(distances: Floats, weights: Floats, labels: Ints) -> float:
    if (kept := labels >= 0).sum() < len(labels):  # Outliers belong to no cluster.
        distances, weights, labels = distances[np.ix_(kept, kept)], weights[kept], labels[kept]
    labels = np.unique(labels, return_inverse=True)[1]
    if not labels.any():
        return np.nan
    own = (np.arange(len(labels)), labels)
    membership = scipy.sparse.csr_array((weights, own[::-1]))  # Sparse, so that the work does not grow with k.
    sizes, sums = membership.sum(axis=1), (membership @ distances).T
    companions = sizes[labels] - 1
    within = sums[own] / np.where(companions > 0, companions, 1)
    sums[own] = np.inf
    between = (sums / sizes).min(axis=1)
    larger = np.maximum(within, between)
    widths = np.where((companions > 0) & (larger > 0), between - within, 0) / np.where(larger > 0, larger, 1)
    return float(np.average(widths, weights=weights))
