"""The rules that a certificate states, and the check that its clustering obeys them."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from certiclust.certificate.file import Arrays, require
from certiclust.certificate.frame import Working
from certiclust.core.arrays import EPSILON, Floats, Ints

OUTLIER = -1
SIZE_TOLERANCE = 1e-12
"""A load may miss its limit by this share of that limit. That is part of what the rule means."""


def stated_rules(arrays: Arrays, n: int, k: int, d: int) -> dict[str, Any]:
    """By the names of the options of `solve`."""
    arrays, rules = arrays.within("rules"), dict[str, Any]()
    if any(name in arrays for name in ("size_min", "size_max", "row_size")):
        rules["size_min"] = arrays.floats("size_min", k, largest=1e300)
        rules["size_max"] = arrays.floats("size_max", k, largest=np.inf)
        rules["row_size"] = arrays.floats("row_size", n, largest=1e290)
        require(rules["row_size"].min() >= 0, "rules: a size is negative")
    for name in "must_link", "cannot_link":
        if name in arrays:
            rules[name] = arrays.integers(name, 0, n - 1, None, 2)
    if "outliers" in arrays:
        rules["outliers"] = int(arrays.integers("outliers", 1, n - k))
    if "fixed_centers" in arrays:
        rules["fixed_centers"] = arrays.floats("fixed_centers", None, d, largest=np.inf)
    unknown = min(arrays.names() - rules.keys(), default="")
    require(not unknown, f"rules: the rule {unknown[:100]!r} is unknown: upgrade certiclust")
    return rules


def differing_rules(stated: Mapping[str, Any], given: Mapping[str, Any]) -> list[str]:
    return [name for name in {**stated, **given} if not np.array_equal(stated.get(name, ()), given.get(name, ()))]


def checked_rules(arrays: Arrays, labels: Ints, centers: Floats) -> dict[str, Any]:
    """The stated rules, once this clustering is seen to obey them."""
    rules, no_pairs = stated_rules(arrays, len(labels), *centers.shape), np.zeros((0, 2), np.int64)
    require((labels == OUTLIER).sum() == rules.get("outliers", 0), "rules: the number of outliers is wrong")
    first, second = labels[rules.get("must_link", no_pairs).T]
    require((first == second).all(), "rules: rows that must link are parted")
    first, second = labels[rules.get("cannot_link", no_pairs).T]
    require(((first != second) | (first == OUTLIER)).all(), "rules: rows that cannot link share a cluster")
    fixed = rules.get("fixed_centers", centers[:0])
    require(np.array_equal(fixed, centers[: len(fixed)]), "rules: a fixed centre has moved")
    if "row_size" in rules:
        sizes, order = rules["row_size"], np.argsort(labels)
        clusters = np.split(sizes[order], labels[order].searchsorted(np.arange(len(centers))))[1:]
        loads = np.array([math.fsum(cluster) for cluster in clusters])
        least, most = rules["size_min"] * (1 - SIZE_TOLERANCE), rules["size_max"] * (1 + SIZE_TOLERANCE)
        require(((least <= loads) & (loads <= most)).all(), "rules: a cluster's size is outside its limits")
    return rules


class Types(NamedTuple):
    """The fixed centres are the first clusters, and the outliers are cluster k."""

    fixed: int
    free: list[int]
    """For each other cluster, the first of them with the same limits."""
    others: list[int]
    """The clusters that are not free."""


def cluster_types(rules: Mapping[str, Any], k: int) -> Types:
    limits = np.column_stack([rules.get(name, np.zeros(k)) for name in ("size_min", "size_max")]).tolist()
    fixed, first = len(rules.get("fixed_centers", ())), dict[tuple[float, ...], int]()
    free = [first.setdefault(tuple(limits[cluster]), cluster) for cluster in range(fixed, k)]
    return Types(fixed, free, [*range(fixed), *[k] * ("outliers" in rules)])


def load_limits(rules: Mapping[str, Any], n: int, k: int) -> tuple[Floats, Floats, Floats]:
    """Sizes of the rows, and a least and a greatest load for each cluster, that every obedient clustering keeps.

    Whole sizes give whole loads, and a cluster must take what the others cannot and leave what they need.
    """
    if "row_size" not in rules or not rules["row_size"].any():
        return np.zeros(n), np.zeros(k), np.zeros(k)
    sizes, left_out = rules["row_size"], rules.get("outliers", 0)
    tolerance = 1.01 * SIZE_TOLERANCE  # The last hundredth covers rounding.
    least, most = rules["size_min"] * (1 - tolerance), rules["size_max"] * (1 + tolerance)
    highest = np.append(rules["size_min"], rules["size_max"][rules["size_max"] < np.inf]).max()
    if sizes.max() / 4 > highest:  # A capped size is still past every limit, and no longer drowns the others.
        sizes = np.minimum(sizes, max(2.0 ** (math.frexp(highest)[1] + 1), sizes[sizes > 0].min()))
    unit = sizes[0] if sizes.min() == sizes.max() else 1.0
    sizes, least, most = sizes / unit, np.maximum(least / unit, 0.0), most / unit
    ordered = np.sort(sizes)
    low_total, high_total = math.fsum(ordered[: n - left_out]), math.fsum(ordered[left_out:])
    most, margin = np.minimum(most, high_total * (1 + EPSILON)), 4 * (k + 1) * k * EPSILON * high_total
    is_whole = (sizes == sizes.round()).all()
    least, most = (np.ceil(least), np.floor(most)) if is_whole else (least, most)
    must_take, may_take = low_total - (most.sum() - most) - margin, high_total - (least.sum() - least) + margin
    least, most = np.maximum(least, must_take), np.minimum(most, may_take)
    if is_whole:
        least, most = np.ceil(least), np.floor(most)
    exponent = -math.frexp(sizes.max())[1]  # So that no multiplier overflows.
    return np.ldexp(sizes, exponent), np.ldexp(least, exponent), np.ldexp(most, exponent)


def weight_limits(sizes: Floats, weights: Floats, least: float, most: float, error: float) -> tuple[float, float]:
    """The least and the greatest weight of a set whose load keeps these limits, widened by a relative error.

    A point with a size weighs that size times a ratio, which is between the least and the greatest of all.
    """
    if not len(ratios := weights[sizes > 0] / sizes[sizes > 0]):
        return 0.0, float(weights.sum() * (1 + error))
    lightest = np.fmax(0.0, least * np.minimum(ratios.min(), 1e300))
    heaviest = np.fmin(weights.sum(), most * ratios.max() + weights[sizes == 0].sum())
    return float(lightest * (1 - error)), float(heaviest * (1 + error))


def sdp_rules(working: Working, k: int, rules: Mapping[str, Any]) -> tuple[Ints, tuple[float, float]]:
    """The pairs of weighted points that cannot link, and limits on the weight of every cluster.

    The semidefinite bound parts clusters until k have weight. That happens only if the lower limit is 0, and keeps
    the upper one.
    """
    weights, apart, point_of = working.frame.weights, working.apart, working.point_of
    apart = ((weights > 0).cumsum() - 1)[apart[(weights[apart] > 0).all(axis=1)]]
    if "row_size" not in rules:
        return apart, (0.0, np.inf)
    (sizes, least, most), error = load_limits(rules, len(point_of), k), 4 * EPSILON * (len(point_of) + 4)
    return apart, weight_limits(np.bincount(point_of, sizes), weights, least.min(), most.max(), error)
