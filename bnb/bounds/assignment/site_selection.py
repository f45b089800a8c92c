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
    boxes = region.boxes
    slabs, groups = slabs_of(problem, region)
    first_slabs = {group: slab for slab, group in enumerate(groups.tolist())}
    if len(first_slabs) < len(boxes):
        return None
    owners, chosen = np.nonzero(((places >= boxes[:, :1]) & (places <= boxes[:, 1:])).all(axis=2))
    spare = list(first_slabs.values())
    return Sites.of(places[chosen], owners.copy()).join(Sites.of(slabs[spare].sum(axis=1) / 2, groups[spare]))


def mean_shift_starts(
    summary: Problem, region: Region, state: DualState, cost: float, rng: np.random.Generator
) -> tuple[Sites, int]:
    """Starts for mean shift: at the active sites, beside them, and at points. The last few first look further."""
    sites, masses, k = state.sites, state.masses, summary.k
    points, weights = summary.points, tiles_of(summary).weights
    active = np.arange(len(sites.groups)) if masses is None else used_sites(masses)
    count = tuning.STARTS + tuning.STARTS_PER_CLUSTER * k
    picked = active[(rng.random(count) * len(active)).astype(np.int64)]
    jitter = tuning.JITTER * math.sqrt(cost / weights.sum() / points.shape[1])
    beside = rng.normal(0.0, jitter, (len(picked), points.shape[1])) + sites.places.take(picked, axis=0)

    stakes = (weights * state.prices).cumsum()
    fresh = points.take(stakes.searchsorted(rng.random(count) * stakes[-1]), axis=0)
    owners = np.arange(len(region.counts)).repeat(region.counts).take(np.arange(count), mode="wrap")
    places = np.concatenate((sites.places.take(active, axis=0), beside, fresh))
    return Sites.of(places, np.concatenate((sites.groups[active], sites.groups[picked], owners))), count // 2


def used_sites(masses: Floats) -> Ints:
    """The sites with any mass to speak of, heaviest first, and at least one."""
    return (-masses).argsort()[: max(1, np.count_nonzero(masses > tuning.LEAST_MASS))]


def next_sites(seen: Heights, state: DualState, tops: Floats, floors: Floats, unit: float) -> Sites:
    """The old sites that were used lately and the new ones above the floor, thinned. Each group keeps its best."""
    known, groups = len(state.sites.groups), seen.sites.groups
    ranks = seen.heights.copy()
    wanted = (ranks[:known] > -np.inf) & ((state.sites.idle < tuning.IDLE_ROUNDS) | (known < tuning.CROWDED))
    ranks[:known] = np.where(wanted, np.maximum(ranks[:known], floors[groups[:known]]), -np.inf)
    ranks[seen.heights >= tops[groups]] = np.inf
    return thin(seen.sites, ranks, seen.sizes, floors, tuning.THINNING * state.coarseness * state.smoothing * unit)
