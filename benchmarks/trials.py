"""Random small problems of the kinds that trip solvers, and their true optima."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np

MOST_ENUMERATED = 11


def _circle(rng, n, d):
    angles = 2 * np.pi * np.arange(n) / n
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _outlier(rng, n, d):
    points = rng.normal(size=(n, d))
    points[0] *= 10.0 ** rng.integers(2, 13)
    return points


SHAPES = {
    "gaussian": lambda rng, n, d: rng.normal(size=(n, d)),
    "uniform": lambda rng, n, d: rng.random((n, d)),
    "clusters": lambda rng, n, d: rng.normal(size=(n, d)) + 4 * rng.normal(size=(3, d))[rng.integers(3, size=n)],
    "lattice": lambda rng, n, d: rng.integers(max(3, round(n ** (1 / d))), size=(n, d)).astype(float),
    "binary": lambda rng, n, d: rng.integers(2, size=(n, d)).astype(float),
    "circle": _circle,
    "simplex": lambda rng, n, d: np.eye(min(n, MOST_ENUMERATED))[np.arange(n) % MOST_ENUMERATED],
    "duplicates": lambda rng, n, d: rng.normal(size=(n // 2 + 1, d))[rng.integers(n // 2 + 1, size=n)],
    "near duplicates": lambda rng, n, d: (
        rng.normal(size=(3, d))[rng.integers(3, size=n)] + 10.0 ** -rng.integers(3, 10) * rng.normal(size=(n, d))
    ),
    "collinear": lambda rng, n, d: rng.normal(size=(n, 1)) * rng.normal(size=d),
    "unequal columns": lambda rng, n, d: rng.normal(size=(n, d)) * 10 ** rng.uniform(-6, 6, d),
    "heavy tails": lambda rng, n, d: rng.normal(size=(n, d)) * np.exp(3 * rng.normal(size=(n, 1))),
    "outlier": _outlier,
    "far groups": lambda rng, n, d: (
        rng.normal(size=(n, d)) + 10.0 ** rng.integers(3, 10) * rng.integers(2, size=(n, 1))
    ),
}

WEIGHTS = {
    "none": lambda rng, n: np.ones(n),
    "counts": lambda rng, n: rng.integers(1, 6, n).astype(float),
    "some zero": lambda rng, n: np.append(1.0, rng.integers(3, size=n - 1)),
    "uneven": lambda rng, n: np.exp(2 * rng.normal(size=n)),
    "extreme": lambda rng, n: 10 ** rng.uniform(-6, 6, n),
}

SCALES = {
    "plain": lambda points: points,
    "tiny": lambda points: points * 1e-70,
    "huge": lambda points: points * 1e70,
    "offset": lambda points: points + 1e6 * np.median(np.abs(np.diff(points, axis=0))),
}

METHODS = [
    {"bound": "assignment"},
    {"bound": "assignment", "heuristic": "ub1"},
    {"heuristic": "ub1"},
    {"heuristic": "ub2"},
    {"bound": "sdp"},
    {"bound": "sdp", "heuristic": "ub1"},
    {"bound": "lb1", "heuristic": "ub1"},
    {"bound": "lb2", "group_size": 3},
    {"bound": "lb3", "group_size": 4, "heuristic": "ub1"},
    {"bound": "lb3", "group_size": 4, "grouping": "adaptive"},
]
"""UB1 hardly improves a poor start. That matters, since a search that starts at the optimum hides an invalid bound."""


@dataclass(frozen=True)
class Trial:
    points: np.ndarray
    weights: np.ndarray
    k: int
    options: dict
    description: str
    rules: dict = field(default_factory=dict)


def draw(seed, most_points=MOST_ENUMERATED):
    """The trial of this seed. Half of all trials use the default method."""
    rng = np.random.default_rng(seed)
    shape, weighting, scale = rng.choice(list(SHAPES)), rng.choice(list(WEIGHTS)), rng.choice(list(SCALES))
    n, d = rng.integers(4, most_points + 1), rng.choice([1, 2, 2, 2, 3, 3, 4, 6, 12])
    points, k = SCALES[scale](SHAPES[shape](rng, n, d)), int(rng.integers(1, min(n, 6 + n // 10) + 1))
    options = {"gap": float(rng.choice([1e-2, 1e-4, 1e-4, 1e-7])), "n_jobs": int(rng.integers(1, 3))}
    options |= {"random_state": seed} | (METHODS[rng.integers(len(METHODS))] if rng.random() < 0.5 else {})
    if options.get("bound", "").startswith(("lb", "sdp")) or "heuristic" in options or rng.random() < 0.1:
        options["node_limit"] = int(rng.integers(1, 30))
    description = f"{shape}, {points.shape[0]} x {points.shape[1]}, k={k}, weights {weighting}, {scale}, {options}"
    if rng.random() < 0.3:
        options["init"] = points[:k]
    return Trial(points, WEIGHTS[weighting](rng, n), k, options, description)


def optimum(points, weights, k):
    """The least cost of any partition, by recursion over subsets.

    A cluster's cost is taken as a sum over its pairs of points, which cancels nothing at any offset.
    """
    n = len(points)
    members = (np.arange(2**n)[:, None] >> np.arange(n) & 1) * weights
    distances = ((points[:, None] - points) ** 2).sum(axis=2)
    totals = members.sum(axis=1)
    costs = ((members @ distances) * members).sum(axis=1) / (2 * np.where(totals > 0, totals, 1))
    best, (part, rest) = costs, _disjoint_pairs(n)
    for _ in range(k - 1):
        best, sums = best.copy(), costs[part] + best[rest]
        np.minimum.at(best, part | rest, sums)
    return best[-1]


@cache
def _disjoint_pairs(n):
    part = rest = np.zeros(1, np.int64)
    for bit in 1 << np.arange(n):
        part, rest = np.concatenate([part, part | bit, part]), np.concatenate([rest, rest, rest | bit])
    return part, rest


def ruled_clusterings(points, weights, k, **rules):
    """The labels, costs and centres of all the labellings that obey the rules. A centre without weight is NaN."""
    n, left_out = len(points), rules.get("outliers", 0)
    labels = np.indices((k + bool(left_out),) * n, np.int8).reshape(n, -1).T - bool(left_out)
    for a, b in rules.get("must_link", ()):
        labels = labels[labels[:, a] == labels[:, b]]
    linked = labels  # A cannot-link within a chain of must-links is a contradiction, even among outliers.
    for a, b in rules.get("cannot_link", ()):
        is_parted = labels[:, a] != labels[:, b]
        labels = labels[is_parted | ((labels[:, a] < 0) & (linked[:, a] != linked[:, b]).any())]
    labels = labels[(labels < 0).sum(axis=1) == left_out]
    members = labels[:, None, :] == np.arange(k)[:, None]
    loads = members @ np.asarray(rules.get("row_size", weights), float)
    fits = (
        (loads >= np.add(rules.get("size_min", 0), -1e-12 * loads.max(initial=0)))
        & (loads <= np.add(rules.get("size_max", np.inf), 1e-12 * loads.max(initial=0)))
    ).all(1)
    labels, shares = labels[fits], members[fits] * weights
    origins = points[shares.argmax(axis=2)]  # Offsets from a cluster's heaviest point cancel nothing.
    offsets = points - origins[:, :, None]
    with np.errstate(invalid="ignore"):
        means = (shares[..., None] * offsets).sum(axis=2) / shares.sum(axis=2, keepdims=True)
    for j, center in enumerate(rules.get("fixed_centers", ())):
        origins[:, j], offsets[:, j], means[:, j] = center, points - center, 0.0
    distances = ((offsets - np.nan_to_num(means)[:, :, None]) ** 2).sum(axis=3)
    return labels, (shares * distances).sum(axis=(1, 2)), origins + means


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
    if "outliers" in kinds and k < n:
        rules["outliers"] = int(rng.integers(1, min(2, n - k) + 1))
    if "fixed_centers" in kinds:
        chosen = points[rng.choice(n, rng.integers(1, k + 1))]
        rules["fixed_centers"] = chosen + rng.integers(3) * points.std(axis=0) * rng.normal(size=chosen.shape)
    return rules


RULE_KINDS = ["sizes", "workloads", "must_link", "cannot_link", "outliers", "fixed_centers"]


def draw_ruled(seed, kinds=None, shapes=tuple(SHAPES)):
    """A trial with these kinds of rule, or with one to three. Its rules are in `Trial.rules`."""
    rng = np.random.default_rng(seed)
    shape, weighting, scale = rng.choice(shapes), rng.choice(list(WEIGHTS)), rng.choice(list(SCALES))
    n, d, k = rng.integers(4, 9), rng.choice([1, 2, 2, 3, 6]), int(rng.choice([1, 2, 2, 3, 3, 3, 4]))
    n = min(n, 6) if k == 4 else n
    points, weights = SCALES[scale](SHAPES[shape](rng, n, d)), WEIGHTS[weighting](rng, n)
    rules = random_rules(rng, points, weights, k, kinds or rng.choice(RULE_KINDS, rng.integers(1, 4)).tolist())
    options = {"gap": float(rng.choice([1e-2, 1e-4, 1e-4])), "n_jobs": int(rng.integers(1, 3)), "random_state": seed}
    options["bound"] = str(rng.choice(["auto", "auto", "assignment", "auto" if "outliers" in rules else "sdp"]))
    description = f"{shape}, {n} x {points.shape[1]}, k={k}, weights {weighting}, {scale}, {options}, {list(rules)}"
    return Trial(points, weights, k, options, description, rules)
