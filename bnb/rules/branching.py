"""How a region under rules is split, so that no part of it can keep the fractional clustering."""

import numpy as np

from certiclust.bnb.bounds.assignment.proof.splits import bisect_at
from certiclust.bnb.contract import Region
from certiclust.bnb.rules import tuning
from certiclust.bnb.rules.masses import Masses
from certiclust.bnb.rules.prepare import rules_of
from certiclust.bnb.rules.proof.gains import LEFT_OUT
from certiclust.bnb.rules.proof.groups import Groups
from certiclust.bnb.rules.proof.splits import ban_or_assign
from certiclust.bnb.rules.transport import fill_costs
from certiclust.core.arrays import Bools, Floats, Ints
from certiclust.core.problem import Problem


def split_by_point(
    problem: Problem, region: Region, groups: Groups, masses: Masses, scales: Floats, unit: float
) -> list[Region]:
    """Split on the point and the type for which the masses would lose most. No children if every point is placed.

    If no point is torn between types, one that is torn between sites gets a type of its own.
    """
    shares, weights, n = masses.shares, masses.sites.masses, len(scales)
    strengths = np.abs(masses.gains).clip(max=unit) + tuning.TIED_STRENGTH * (scales + masses.tolls(problem))
    types, counts, of_type, is_open = _by_type(region, groups, masses)
    held, holding = of_type @ shares, of_type @ (shares * strengths)
    refusing = of_type @ ((1 - shares) * strengths)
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


def split_by_large_point(
    problem: Problem, region: Region, groups: Groups, masses: Masses, least_worth: float
) -> list[Region]:
    """Split on a point that is larger than others, if the parts of it that fill up clusters cost this much."""
    rules, sizes = rules_of(problem), np.abs(rules_of(problem).amounts).sum(axis=0)
    is_large = sizes > sizes[sizes > 0].min(initial=np.inf)
    if not is_large.any():
        return []
    shares, costs = masses.shares, np.empty(masses.gains.shape)
    fill_costs(problem.points.T.copy(), problem.weights, rules.inner, masses.sites.places, costs)
    costs[groups.roles[masses.sites.owners] == LEFT_OUT] = 0.0
    types, _, of_type, is_open = _by_type(region, groups, masses)
    worths = is_open * is_large * (of_type @ (np.minimum(shares, 1 - shares) * costs))
    position, point = np.unravel_index(worths.argmax(), worths.shape)
    return ban_or_assign(problem, region, int(point), int(types[position])) if worths.max() > least_worth else []


def _by_type(region: Region, groups: Groups, masses: Masses) -> tuple[Ints, Floats, Floats, Bools]:
    """The types, and a row for each: its clusters, its mass at each site, and the points that it can be split by."""
    assert region.bans is not None
    types = np.unique(groups.types)
    counts = np.bincount(groups.types, groups.counts)[types, None]
    allowed = np.ones((len(types), masses.gains.shape[1]), bool)
    allowed[types.searchsorted(region.bans[:, 1]), region.bans[:, 0]] = False
    of_type = (types[:, None] == groups.types[masses.sites.owners]) * masses.sites.masses
    return types, counts, of_type, allowed & ((counts > 1) | (allowed.sum(axis=0) > 1))


def split_box(summary: Problem, region: Region, masses: Masses, n: int, gap: float, cost: float) -> list[Region]:
    """Cut a group's box across the centre that gains most from being spread out, in space or in a tally.

    There are no children if no spread explains enough of the gap, or if placing some of the `n` points is quicker.
    """
    classes, sites, d = rules_of(summary).classes, masses.sites, summary.points.shape[1]
    tallies, tolls = masses.shares @ classes.T, masses.tolls(summary) @ classes.T / classes.sum(axis=1)
    in_space, in_tallies = [(0.0, 0, 0, 0.0)], [(0.0, 0, 0, 0.0)]
    for group, count in enumerate(region.counts.tolist()):
        own, box = sites.owners == group, region.boxes[group]
        spreads, cuts = _spreads(sites.places[own], sites.masses[own], sites.weights[own], count)
        in_space.append(_best_cut(spreads, cuts, box, group, 0))
        if len(classes):
            fractions, cuts = _fractions(tallies[own], sites.masses[own], count)
            worths = sites.masses[own] @ tolls[own] / count + tuning.TIED_STRENGTH * cost / n
            in_tallies.append(_best_cut(fractions * worths[:, None], cuts, box, group, d))
    is_fine = n <= tuning.FEW_POINTS or n * gap < tuning.POINTS_WORTH
    least_spread = cost * min(tuning.LEAST_SPREAD * gap, tuning.BAN_WORTH / n)
    spatial = [cut for cut in in_space if cut[0] > least_spread and not is_fine]
    worth, group, axis, place = max([*spatial, *in_tallies])
    return bisect_at(region, group, axis, place) if worth > 0 else []


def _best_cut(scores: Floats, cuts: Floats, box: Floats, group: int, first: int) -> tuple[float, int, int, float]:
    """The highest score of a cut inside the box, with its group, axis and place. The rows start at axis `first`."""
    low, high = box[:, first : first + len(cuts), None]
    scores = np.where((low < cuts) & (cuts < high), scores, 0.0)
    row, center = np.unravel_index(scores.argmax(), scores.shape)
    return float(scores[row, center]), group, first + int(row), float(cuts[row, center])


def _dealt(coordinates: Floats, masses: Floats, count: int) -> Floats:
    """Shape (axes, count, sites): along each axis, the masses are dealt to the centres in order."""
    order = np.argsort(coordinates.T, axis=1)
    through = np.take_along_axis(masses[order].cumsum(axis=1), order.argsort(axis=1), axis=1)
    through = through[:, None] - np.arange(count)[:, None]
    dealt: Floats = through.clip(0, 1) - (through - masses).clip(0, 1)
    return dealt


def _spreads(places: Floats, masses: Floats, weights: Floats, count: int) -> tuple[Floats, Floats]:
    """For each axis and centre: about what it costs to bring its sites to one side of their mean, and that mean."""
    taken, places = _dealt(places, masses, count) * weights, places.T[:, None]
    means = (taken * places).sum(axis=2) / np.maximum(taken.sum(axis=2), 1e-300)
    offsets = places - means[:, :, None]
    down, up = ((taken * np.square(side)).sum(axis=2) for side in (offsets.clip(max=0), offsets.clip(0)))
    return 2 * np.sqrt(down * up), means


def _fractions(tallies: Floats, masses: Floats, count: int) -> tuple[Floats, Floats]:
    """For each tally and centre: the members that must move to either side of a cut beside its mean, and that cut."""
    taken, tallies = _dealt(tallies, masses, count), tallies.T[:, None]
    floors = np.floor(
        (taken * tallies).sum(axis=2, keepdims=True) / np.maximum(taken.sum(axis=2, keepdims=True), 1e-300)
    )
    down, up = ((taken * side.clip(0)).sum(axis=2) for side in (tallies - floors, floors + 1 - tallies))
    fractions = np.minimum(down, up)
    return np.where(fractions > tuning.LEAST_TALLY_FRACTION, fractions, 0.0), floors[:, :, 0] + 0.5
