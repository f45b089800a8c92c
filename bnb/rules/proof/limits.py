"""Limits on a cluster that follow from those on its loads."""

import numpy as np

from certiclust.bnb.rules.prepare import rules_of
from certiclust.core.arrays import EPSILON, Floats, Ints
from certiclust.core.problem import Problem, WorkingRules, built_once

_MOST_PASSES = 20


def weight_ranges(problem: Problem, least: Floats, most: Floats) -> Floats:
    """Shape (clusters, 2): the least and the greatest weight of clusters with these limits, rounded outwards.

    Valid because, in a measure without negative amounts, the weight of the members that have an amount lies between
    the load times the least and the greatest ratio of weight to amount.
    """
    lowest, highest, uncounted, whole = _weight_ratios(problem)
    with np.errstate(all="ignore"):
        lightest = np.fmax.reduce(least * lowest, axis=1, initial=0.0)
        heaviest = np.fmin.reduce(most * highest + uncounted, axis=1, initial=whole)
    error = 4 * EPSILON * (rules_of(problem).rows + 4)
    return np.column_stack([lightest * (1 - error), heaviest * (1 + error)])


@built_once
def _weight_ratios(problem: Problem) -> tuple[Floats, Floats, Floats, float]:
    """For each measure: the extreme ratios of weight to amount, and the weight that has none. Also the whole weight."""
    amounts, weights = rules_of(problem).amounts, problem.weights
    counted = (amounts > 0) & (amounts >= 0).all(axis=1, keepdims=True)
    with np.errstate(all="ignore"):
        ratios = np.where(counted, weights / amounts, np.nan)  # NaN says nothing in `fmin` and `fmax`.
        # A ratio may underflow, and then has no relative error.
        extremes = (np.fmin.reduce(ratios, axis=1) - 1e-320).clip(0, 1e300), np.fmax.reduce(ratios, axis=1) + 1e-320
    return *extremes, ~counted @ weights, weights.sum()


def tallied_limits(
    rules: WorkingRules, counts: Ints, least: Floats, most: Floats, ranges: Floats
) -> tuple[Floats, Floats]:
    """The groups' limits, with those on the tallies taken from `ranges` and then narrowed. They may cross.

    Valid because a tally is whole, the tallies of a class sum to its size over all clusters, and every other load is
    the tallies times their classes' amounts, plus some of the amounts of the points in no class.
    """
    amounts, classes = rules.amounts[: -rules.tallies], rules.classes
    first = len(amounts)
    entries, rest, sizes = amounts[:, classes.argmax(axis=1)], amounts[:, ~classes.any(axis=0)], classes.sum(axis=1)
    error = 8 * EPSILON * (rules.rows + 4) * np.abs(amounts).sum(axis=1)
    floors = (least[:, :first] - rest.clip(0).sum(axis=1) - error)[:, :, None]
    ceilings = (most[:, :first] - rest.clip(max=0).sum(axis=1) + error)[:, :, None]
    low, high = np.ceil(ranges[:, 0]), np.floor(ranges[:, 1])
    for _ in range(_MOST_PASSES):
        terms = np.sort([low[:, None] * entries, high[:, None] * entries], axis=0)
        but_one = terms.sum(axis=3, keepdims=True) - terms
        with np.errstate(all="ignore"):
            ends = (floors - but_one[1]) / entries, (ceilings - but_one[0]) / entries
        lows = np.where(entries > 0, ends[0], np.where(entries < 0, ends[1], -np.inf)).max(axis=1)
        highs = np.where(entries > 0, ends[1], np.where(entries < 0, ends[0], np.inf)).min(axis=1)
        before = low, high
        low, high = (
            np.max([low, np.ceil(lows), sizes - (counts @ high - high)], axis=0),
            np.min([high, np.floor(highs), sizes - (counts @ low - low)], axis=0),
        )
        if (low > high).any() or np.array_equal(before, (low, high)):
            break
    if (low <= high).all():  # A limit that says nothing would still be fitted in every box.
        low, high = np.where(low > 0, low, -np.inf), np.where(high < sizes, high, np.inf)
    return np.hstack([least[:, :first], low]), np.hstack([most[:, :first], high])
