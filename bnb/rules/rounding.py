"""From the fractional centres of the dual to a clustering that obeys the rules."""

import numpy as np

from certiclust.bnb.bounds.assignment import tuning as plain
from certiclust.bnb.rules.local import LocalSearch
from certiclust.bnb.rules.masses import Masses
from certiclust.bnb.rules.proof.groups import Groups
from certiclust.core.arrays import Floats, Ints


def round_masses(
    search: LocalSearch, groups: Groups, masses: Masses, unit: float, rng: np.random.Generator
) -> tuple[Floats, Ints]:
    """Centres and labels. Each cluster in turn takes the best supported site of its type, and one centre's mass."""
    sites, types = masses.sites, search.rules.types
    site_types = types[groups.types[sites.owners]]
    squares = np.square(sites.places).sum(axis=1)
    losses = (squares[:, None] + squares - 2 * sites.places @ sites.places.T) * sites.weights[:, None] / unit
    losses[site_types[:, None] != site_types] = np.inf
    supports, nearest = losses < plain.SAME_CENTER**2, np.argsort(losses, axis=1)
    left = sites.masses * np.exp(plain.ROUNDING_NOISE * rng.normal(size=len(squares)))
    picks, taken = np.empty(len(types), np.int64), np.zeros((len(types), len(squares)))
    for cluster, own in enumerate(types):
        picks[cluster] = pick = np.where(site_types == own, supports @ left + left, -1.0).argmax()
        order = nearest[pick, : np.count_nonzero(site_types == own)]
        taken[cluster, order] = left[order] - np.clip(np.cumsum(left[order]) - 1, 0, left[order])
        left = left - taken[cluster]
        taken[cluster, pick] += 0.1
    return sites.places[picks[: search.problem.k]], (taken @ masses.shares).argmax(axis=0)
