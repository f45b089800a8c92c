"""The ground truth for small inputs: every partition, with no code shared with the package."""

from functools import cache
from itertools import permutations

import numpy as np


@cache
def partitions(n, k):
    """Every way to put n points into exactly k non-empty clusters, as rows of labels."""
    rows = [(0,)]
    for _ in range(n - 1):
        rows = [(*row, label) for row in rows for label in range(min(max(row) + 2, k))]
    return np.array([row for row in rows if max(row) == k - 1])


def all_clusterings(points, weights, k):
    """The cost and the centroids of every partition."""
    labels = partitions(len(points), k)
    shares = (labels[:, None, :] == np.arange(k)[:, None]) * weights
    centroids = shares @ points / shares.sum(axis=2, keepdims=True)
    residuals = points - np.take_along_axis(centroids, labels[:, :, None], axis=1)
    return (residuals**2).sum(axis=2) @ weights, centroids


def optimum(points, weights, k):
    return all_clusterings(points, weights, k)[0].min()


def region_optimum(points, weights, region):
    """The least cost among the clusterings that a region stands for, or infinity."""
    boxes = region.center_boxes
    costs, centroids = all_clusterings(points, weights, len(boxes))
    centroids = centroids[:, :, None, :]
    fits = ((centroids >= boxes[:, 0]) & (centroids <= boxes[:, 1])).all(axis=3)
    fits &= ~((centroids > region.holes[:, 0]) & (centroids < region.holes[:, 1])).all(axis=3).any(2, keepdims=True)
    slots = np.arange(len(boxes))
    allowed = np.any([fits[:, slots, order].all(axis=1) for order in permutations(slots)], axis=0)
    return costs[allowed].min(initial=np.inf)


def random_instance(rng, most_points=9):
    """Points, weights and k, drawn from the shapes that trip solvers. Rows may repeat."""
    n, d = rng.integers(5, most_points + 1), rng.integers(1, 7)
    shape = rng.choice(["gaussian", "lattice", "duplicates", "clusters", "heavy tails"])
    points = rng.normal(size=(n, d))
    if shape == "lattice":
        points = rng.integers(0, 3, size=(n, d)).astype(float)
    elif shape == "duplicates":
        points[-2:] = points[:2]
    elif shape == "clusters":
        points += 4 * rng.normal(size=(3, d))[rng.integers(3, size=n)]
    elif shape == "heavy tails":
        points *= np.exp(2 * rng.normal(size=(n, 1)))
    weights = [np.ones(n), rng.integers(1, 5, size=n).astype(float), np.exp(2 * rng.normal(size=n))][rng.integers(3)]
    return points, weights, int(rng.integers(2, 5))


def ruled_clusterings(points, weights, k, **rules):
    """The labels, costs and centres of all the labellings that obey the rules. A centre without weight is NaN."""
    n, left_out = len(points), rules.get("outliers", 0)
    labels = np.indices((k + bool(left_out),) * n, np.int8).reshape(n, -1).T - bool(left_out)
    labels = labels[(labels < 0).sum(axis=1) == left_out]
    for a, b in rules.get("must_link", ()):
        labels = labels[labels[:, a] == labels[:, b]]
    for a, b in rules.get("cannot_link", ()):
        labels = labels[(labels[:, a] != labels[:, b]) | (labels[:, a] < 0)]
    members = labels[:, None, :] == np.arange(k)[:, None]
    loads = members @ np.asarray(rules.get("row_size", weights), float)
    fits = (
        (loads >= np.add(rules.get("size_min", 0), -1e-11)) & (loads <= np.add(rules.get("size_max", np.inf), 1e-11))
    ).all(1)
    labels, shares = labels[fits], members[fits] * weights
    with np.errstate(invalid="ignore"):
        centers = shares @ points / shares.sum(axis=2, keepdims=True)
    for j, center in enumerate(rules.get("fixed_centers", ())):
        centers[:, j] = center
    distances = ((points - np.nan_to_num(centers)[:, :, None, :]) ** 2).sum(axis=3)
    return labels, (shares * distances).sum(axis=(1, 2)), centers


def random_rules(rng, points, weights, k, kinds):
    """Options for these kinds of rule. They can often be met, but not always."""
    n, rules = len(points), {}
    if "workloads" in kinds:
        rules["row_size"] = [rng.integers(0, 6, n) + np.eye(n)[0], np.exp(rng.normal(size=n))][rng.integers(2)]
    elif "sizes" in kinds and rng.random() < 0.7:
        rules["row_size"] = np.ones(n)
    if "sizes" in kinds or "workloads" in kinds:
        mean, shape = rules.get("row_size", weights).sum() / k, [None, k][rng.integers(2)]
        limits = {"size_min": mean * rng.uniform(0.3, 0.95, shape), "size_max": mean * rng.uniform(1.1, 1.9, shape)}
        rules |= {name: limits[name] for name in [["size_min"], ["size_max"], limits][rng.integers(3)]}
    for name, most in ("must_link", 2), ("cannot_link", 6):
        if name in kinds:
            rules[name] = [tuple(rng.choice(n, 2, replace=False)) for _ in range(rng.integers(1, most + 1))]
    if "outliers" in kinds:
        rules["outliers"] = int(rng.integers(1, min(2, n - k) + 1))
    if "fixed_centers" in kinds:
        chosen = points[rng.choice(n, rng.integers(1, k + 1))]
        rules["fixed_centers"] = chosen + rng.integers(3) * rng.normal(size=chosen.shape)
    return rules


RULE_KINDS = ["sizes", "workloads", "must_link", "cannot_link", "outliers", "fixed_centers"]


def random_ruled_instance(rng, kinds):
    points, weights, k = random_instance(rng, most_points=8)
    k = int(rng.choice([1, 2, 2, 3, 3, 3])) if len(points) > 6 else k
    if rng.random() < 0.25:
        weights[rng.integers(1, len(points))] = 0
    return points, weights, k, random_rules(rng, points, weights, k, kinds)
