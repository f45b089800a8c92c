"""How the sites change from round to round: where mean shift starts, and which sites stay."""

import math

import numpy as np

from certiclust.bnb.bounds.assignment import tuning
from certiclust.bnb.bounds.assignment.proof.bound import slabs_of
from certiclust.bnb.bounds.assignment.sites import Heights, Sites, thin
from certiclust.bnb.bounds.assignment.state import DualState
from certiclust.bnb.contract import Region
from certiclust.bnb.geometry.box_tree import tiles_of
from certiclust.core.arrays import Floats, Ints
from certiclust.core.problem import Problem


def first_sites(problem: Problem, region: Region, places: Floats) -> Sites | None:
    """First sites, with one for every group, or None if some group has no room at all."""
    slabs, groups = slabs_of(problem, region)
    first_slabs = {group: slab for slab, group in enumerate(groups.tolist())}
    if len(first_slabs) < len(region.boxes):
        return None
    spare = list(first_slabs.values())
    return sites_at(region, places).join(Sites.of(slabs[spare].sum(axis=1) / 2, groups[spare]))


def sites_at(region: Region, places: Floats) -> Sites:
    """A site for each place and each group whose box holds it."""
    owners, chosen = np.nonzero(((places >= region.boxes[:, :1]) & (places <= region.boxes[:, 1:])).all(axis=2))
    return Sites.of(places[chosen], owners.copy())


def archived(state: DualState, masses: Floats, weight: float, unit: float, k: int) -> Floats:
    """The places in use, then the older ones that they do not stand in for.

    Where many clusterings nearly tie, rho has a great many peaks, and those that proofs find are nearly always beside
    a place that was used before.
    """
    places = np.concatenate([state.sites.places[used_sites(masses, tuning.ACTIVE_MASS)], state.archive])
    ranks, sizes = -np.arange(len(places), dtype=float), np.full(len(places), weight)
    return thin(Sites.of(places), ranks, sizes, ranks[-1:], tuning.ARCHIVE_THINNING * unit, k).places


def active_sites(state: DualState) -> Sites:
    return state.sites if state.masses is None else state.sites.take(used_sites(state.masses, tuning.ACTIVE_MASS))


def highest_sites(seen: Heights, floors: Floats, unit: float, k: int) -> Sites:
    """Distinct sites that come closest to their group's top. Nearly all that a proof finds are beside one of these."""
    ranks, no_floors = seen.heights - floors[seen.sites.groups], np.full(len(floors), -np.inf)
    distinct = thin(seen.sites, ranks, seen.sizes, no_floors, tuning.ARCHIVE_THINNING * unit, k)
    return distinct.take(np.arange(min(len(distinct.groups), tuning.HIGHEST_PER_CLUSTER * k)))


def mean_shift_starts(
    summary: Problem,
    region: Region,
    prices: Floats,
    parents: Sites,
    wanted: float,
    cost: float,
    rng: np.random.Generator,
) -> tuple[Sites, int]:
    """Starts for mean shift: beside these sites, and at points. Also how many of the last should first look further."""
    points, weights = summary.points, tiles_of(summary).weights
    least = tuning.STARTS + tuning.STARTS_PER_CLUSTER * summary.k
    count = int(max(least, min(wanted / 2, tuning.MOST_STARTS * least)))
    picked = (rng.random(count) * len(parents.groups)).astype(np.int64)
    jitter = tuning.JITTER * math.sqrt(cost / weights.sum() / points.shape[1])
    jitters = jitter * rng.random((count, 1))
    beside = jitters * rng.standard_normal((count, points.shape[1])) + parents.places.take(picked, axis=0)

    stakes = (weights * prices).cumsum()
    fresh = points.take(stakes.searchsorted(rng.random(count) * stakes[-1]), axis=0)
    owners = np.arange(len(region.counts)).repeat(region.counts).take(np.arange(count), mode="wrap")
    return Sites.of(np.concatenate((beside, fresh)), np.concatenate((parents.groups[picked], owners))), count // 2


def used_sites(masses: Floats, least: float) -> Ints:
    """The sites with more than this mass, heaviest first, and at least one."""
    return (-masses).argsort()[: max(1, np.count_nonzero(masses > least))]


def next_sites(seen: Heights, state: DualState, k: int, tops: Floats, floors: Floats, unit: float) -> Sites:
    """The old sites that were used lately and the new ones above the floor, thinned. Each group keeps its best."""
    known, groups = len(state.sites.groups), seen.sites.groups
    ranks = seen.heights.copy()
    wanted = (ranks[:known] > -np.inf) & (
        (state.sites.idle < tuning.IDLE_ROUNDS) | (known < tuning.FEW_SITES * (k + 5))
    )
    ranks[:known] = np.where(wanted, np.maximum(ranks[:known], floors[groups[:known]]), -np.inf)
    ranks[seen.heights >= tops[groups]] = np.inf
    kept = thin(seen.sites, ranks, seen.sizes, floors, tuning.THINNING * state.coarseness * state.smoothing * unit, k)
    return kept if len(tops) == 1 else kept.take(kept.groups.argsort(kind="stable"))
