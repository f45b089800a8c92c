"""What the shape of the data says about the two bounds, before either has run."""

import math
from typing import NamedTuple

import numpy as np

from certiclust.bnb.bounds.portfolio import tuning
from certiclust.bnb.tuning import MANY_CLUSTERS
from certiclust.core.arrays import Floats
from certiclust.core.clustering import nearest_center
from certiclust.core.problem import Problem


class Prior(NamedTuple):
    on_assignment: float
    """The work that the assignment bound deserves for each unit that the semidefinite one gets."""
    opening: float
    """Nominal seconds that the semidefinite bound needs on an instance of this size that it can close."""

    @property
    def head_start(self) -> float:
        """Nominal seconds for which the assignment bound runs alone, unless it can say sooner what it needs."""
        is_narrow = self.on_assignment == tuning.LONGEST_ODDS
        return min(self.on_assignment * self.opening, math.inf if is_narrow else tuning.LONGEST_HEAD_START)


def prior_for(problem: Problem, centers: Floats) -> Prior:
    n, d = problem.points.shape
    dimension = d if d <= tuning.NARROW_COLUMNS else effective_dimension(problem, centers)
    opening = min(0.02 + 4e-6 * n * n * (1 + problem.k / 20), tuning.LONGEST_OPENING)
    if dimension > tuning.HOPELESS_DIMENSION:
        return Prior(0.0, opening)
    return Prior(min(tuning.ODDS_PER_DIMENSION ** (tuning.EVEN_DIMENSION - dimension), tuning.LONGEST_ODDS), opening)


def suits_pairs(problem: Problem, prior: Prior) -> bool:
    """Whether there are many clusters, and small enough that pairs say much about them."""
    is_narrow = prior.on_assignment == tuning.LONGEST_ODDS
    most = tuning.NARROW_PAIR_POINTS if is_narrow else tuning.PAIR_POINTS
    return problem.k >= MANY_CLUSTERS and len(problem.points) <= most * problem.k


def effective_dimension(problem: Problem, centers: Floats) -> float:
    """The exponential of the entropy of the spectrum within clusters: m if they spread evenly along m axes.

    Pricing searches around each cluster, so the axes along which clusters merely lie apart cost it little.
    """
    stride = 1 + len(problem.points) // tuning.SAMPLED_ROWS
    sample = np.ascontiguousarray(problem.points[::stride])
    residuals = (sample - centers[nearest_center(sample, centers)])[:, : tuning.SAMPLED_AXES]
    spectrum = np.linalg.eigvalsh((problem.weights[::stride] * residuals.T) @ residuals)
    spectrum = spectrum[spectrum > 0]
    shares = spectrum / spectrum.sum()
    return math.exp(-shares @ np.log(shares))
