"""Regions under rules, and how they are split."""

import math

import numpy as np

from certiclust.bnb.bounds.assignment import rounding as plain
from certiclust.bnb.bounds.assignment import tuning as plain_tuning
from certiclust.bnb.bounds.assignment.branching import split_by_cube
from certiclust.bnb.bounds.assignment.proof.splits import bisect_at, pin_or_exclude
from certiclust.bnb.contract import Region
from certiclust.bnb.geometry.box_tree import extent_of
from certiclust.bnb.rules import tuning
from certiclust.bnb.rules.prepare import rules_of
from certiclust.bnb.rules.proof.pricing import Groups
from certiclust.bnb.rules.proof.splits import ban_or_assign
from certiclust.bnb.rules.rounding import Masses
from certiclust.bnb.rules.sites import Sites
from certiclust.core.problem import Problem


def root_region(problem: Problem) -> Region:
    """One group for each type of the clusters whose centres are free."""
    rules = rules_of(problem)
    types, counts = np.unique(rules.types[len(rules.fixed) : problem.k], return_counts=True)
    boxes = np.repeat(extent_of(problem)[None], len(types), axis=0)
    return Region(boxes, counts, boxes[:0], types, np.zeros((0, 2), np.int64))


def is_root(problem: Problem, region: Region) -> bool:
    is_whole = len(region.holes) == 0 and bool((region.boxes == extent_of(problem)).all())
    return is_whole and (region.bans is None or len(region.bans) == 0)


def split_by_point(problem: Problem, region: Region, groups: Groups, masses: Masses) -> list[Region]:
    """Split on the point and the type for which the masses would lose most. No children if every point is placed.

    If no point is torn between types, one that is torn between sites gets a type of its own.
    """
    assert region.bans is not None
    shares, weights, n = masses.shares, masses.sites.masses, masses.shares.shape[1]
    types, site_types = np.unique(groups.types), groups.types[groups.owners[masses.sites.slabs]]
    of_type = (types[:, None] == site_types) * weights
    held, holding = of_type @ shares, of_type @ (shares * masses.strengths)
    refusing = of_type @ ((1 - shares) * masses.strengths)
    counts = np.bincount(groups.types, groups.counts)[types, None]
    allowed = np.ones(held.shape, bool)
    allowed[types.searchsorted(region.bans[:, 1]), region.bans[:, 0]] = False
    is_open = allowed & ((counts > 1) | (allowed.sum(axis=0) > 1))

    is_torn = is_open & (np.minimum(held, 1 - held) > tuning.LEAST_FRACTION)
    if is_torn.any():
        joining = np.where(counts == 1, refusing, holding.sum(axis=0) - holding)
        scores = np.where(is_torn, holding * joining, -1.0)
    else:
        together = (shares.T * weights) @ shares[:, :: 1 + n // tuning.SAMPLED_POINTS]
        doubts = np.abs(together * (1 - together)).mean(axis=1) + 1e-9
        scores = np.where(is_open, doubts * holding * np.where(counts > 1, 1.0, np.abs(1 - held) + 1e-6), -1.0)
    position, point = np.unravel_index(scores.argmax(), scores.shape)
    return ban_or_assign(problem, region, int(point), int(types[position])) if is_open.any() else []


def split_in_space(
    region: Region, groups: Groups, sites: Sites, unit: float, least_spread: float
) -> list[Region] | None:
    """Part the sites of the centre whose mass is most spread out. None if no spread costs that much.

    The dual gains from spreading a centre about what its cluster's weight times the variance of its sites is.
    """
    owners = groups.owners[sites.slabs]
    spreads = [
        (*_widest_center(sites.take(np.flatnonzero(owners == group)), count), group)
        for group, count in enumerate(region.counts.tolist())
    ]
    spread, center, group = max(spreads, key=lambda entry: entry[0], default=(0.0, sites, 0))
    if spread <= least_spread:
        return None
    mean = np.average(center.places, axis=0, weights=center.masses)
    axes = np.argsort(-center.masses @ np.square(center.places - mean))[: plain_tuning.BRANCH_AXES]
    if region.counts[group] == 1:
        return bisect_at(region, group, int(axes[0]), float(mean[axes[0]])) or None
    free = sites.take(np.flatnonzero((owners < len(region.counts)) & (sites.weights > 0)))
    if spread > tuning.TORN_SPREAD * unit:
        regions = split_by_cube(region, plain.Masses(free.places, free.masses, np.sqrt(unit / free.weights)))
        if regions:
            return regions
    reach, cube = (
        tuning.CUBE_RADIUS * math.sqrt(unit / center.weights.max()),
        np.full((2, len(mean)), [[-np.inf], [np.inf]]),
    )
    cube[:, axes] = mean[axes] - reach, mean[axes] + reach
    cube[int(center.places[0, axes[0]] < mean[axes[0]]), axes[0]] = mean[axes[0]]
    return pin_or_exclude(region, cube)


def _widest_center(sites: Sites, count: int) -> tuple[float, Sites]:
    """Deal the masses to `count` centres, each around the heaviest site left. Return the greatest spread, and whose."""
    left, widest = sites.masses.copy(), (0.0, sites)
    for _ in range(count):
        order = np.argsort(np.square(sites.places - sites.places[left.argmax()]).sum(axis=1), kind="stable")
        taken = left[order] - np.clip(np.cumsum(left[order]) - 1, 0, left[order])
        left[order] -= taken
        if taken.sum() > 0.5:
            places = sites.places[order]
            offsets = places - taken @ places / taken.sum()
            spread = float((taken * sites.weights[order]) @ np.square(offsets).sum(axis=1))
            widest = (spread, sites.take(order)._replace(masses=taken)) if spread > widest[0] else widest
    return widest
