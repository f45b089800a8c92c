"""Where mean shift starts, which sites a node inherits, and which stay for the next ascent."""

import math

import numpy as np

from certiclust.bnb.bounds.assignment import tuning as plain
from certiclust.bnb.rules import tuning
from certiclust.bnb.rules.prepare import rules_of
from certiclust.bnb.rules.proof.gains import FREE
from certiclust.bnb.rules.proof.groups import Groups
from certiclust.bnb.rules.sites import Sites, into_boxes
from certiclust.core.arrays import Bools, Floats, Ints
from certiclust.core.clustering import Clustering
from certiclust.core.jit import lean_kernel
from certiclust.core.problem import Problem


def adopted_sites(problem: Problem, groups: Groups, sites: Sites) -> Sites:
    """From sites whose owners are types: each group gets those of its type that lie in it, or the one that moves least.

    A type that is new has those of all the types with the same limits, on trial.
    """
    types, like = sites.owners[:, None], rules_of(problem).types
    is_new = ~np.isin(groups.types, types)
    chosen, owners = np.nonzero(np.where(is_new, like[types] == like[groups.types], types == groups.types))
    sites = sites.take(chosen)
    places = into_boxes(groups, sites.places, owners)
    moves, least = np.square(places - sites.places).sum(axis=1), np.full(len(groups.counts), np.inf)
    np.minimum.at(least, owners, moves)
    idle = sites.idle + is_new[owners] * (tuning.IDLE_ROUNDS - 1)
    return sites._replace(places=places, owners=owners, idle=idle).take(np.flatnonzero(moves <= least[owners]))


def fresh_starts(
    problem: Problem, groups: Groups, sites: Sites, incumbent: Clustering, effort: int, rng: np.random.Generator
) -> Sites:
    """Places beside the sites in use, and random points. Their number is in proportion to the effort."""
    points, odds = problem.points, np.cumsum((sites.masses + 1e-3) * (groups.roles[sites.owners] == FREE))
    near, far = (effort * (tuning.STARTS + per * problem.k) for per in (tuning.NEAR_STARTS, tuning.FAR_STARTS))
    parents = sites.take(odds.searchsorted((1 - rng.random((near + far) * (odds[-1] > 0))) * odds[-1]))
    jitter = plain.JITTER * math.sqrt(incumbent.cost / problem.weights.sum() / points.shape[1])
    places = parents.places + jitter * rng.normal(size=parents.places.shape)
    drawn = rng.integers(len(points), size=len(places[near:]))
    squares = np.square(points[drawn, None] - incumbent.centers).sum(axis=2).min(axis=1)
    is_remote = problem.weights[drawn] * squares > tuning.REMOTE * incumbent.cost
    places[near:] = np.where(is_remote[:, None], places[near:], points[drawn])
    return Sites.at(into_boxes(groups, places, parents.owners), parents.owners, parents.multipliers)


def kept_sites(seen: Sites, old: int, tops: Floats, floors: Floats, least_loss: float) -> Sites:
    """Those of the first `old` sites that were in use of late, and the new ones that come close to them."""
    owners, is_old = seen.owners, np.arange(len(seen.owners)) < old
    is_high = seen.values >= np.where(is_old, tops[owners], floors[owners])
    order = np.flatnonzero(is_high | (is_old & (seen.idle < tuning.IDLE_ROUNDS)))
    order, kept = order[np.argsort(tops[owners[order]] - seen.values[order])], np.zeros(len(owners), bool)
    _thin(seen, order, old, least_loss, kept)
    return seen.take(order[kept[order]])


@lean_kernel
def _thin(sites: Sites, order: Ints, staying: int, least_loss: float, kept: Bools) -> None:
    """In this order, drop each new site for which an earlier one of its group stands in with a small loss."""
    for rank in range(len(order)):
        j = order[rank]
        kept[j] = True
        for other in order[: rank if j >= staying else 0]:
            if kept[other] and sites.owners[other] == sites.owners[j]:
                distance = 0.0
                for i in range(sites.places.shape[1]):
                    distance += (sites.places[j, i] - sites.places[other, i]) ** 2
                if sites.weights[j] * distance <= least_loss:
                    kept[j] = False
                    break
