"""Random small problems of the kinds that trip solvers, and their true optima."""

from dataclasses import dataclass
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
