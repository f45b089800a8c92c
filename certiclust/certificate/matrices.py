"""Evidence that holds for all centres at once: kinds `mean`, `spectral`, `sdp` and `sum over groups`."""

import math
from collections.abc import Callable
from fractions import Fraction
from itertools import product

import numpy as np

from certiclust.certificate.file import UNDERFLOW, Arrays, NotCheckedError, require
from certiclust.certificate.frame import transformed
from certiclust.core.arrays import EPSILON, Floats, Ints

_MOST_ROWS = 4096  # Of a matrix.
_MOST_IN_CUT = 32


def mean_bound(points: Floats, weights: Floats) -> float:
    """For one cluster: Σ w ‖x‖² − ‖Σ w x‖² / Σ w, which is exact. It is tight in floating point for centred points."""
    squares = math.fsum((weights * np.square(points).sum(axis=1)).tolist())
    pull = weights @ points / math.sqrt(weights.sum())
    shift = math.sqrt(pull @ pull) + 2 * (sum(points.shape) + 4) * EPSILON * math.sqrt(squares)
    return float(squares * (1 - (points.shape[1] + 4) * EPSILON) - shift**2 * (1 + 4 * EPSILON) - UNDERFLOW)


def spectral_bound(points: Floats, weights: Floats, k: int) -> float:
    """k centres lie in a flat of k − 1 dimensions, so they cost at least all but k − 1 eigenvalues of the scatter.

    Let G be the weighted Gram matrix of a column of ones and some of the points' columns, and r the sum of the sizes of
    a column's cosines with the others. G − diag(G_ii (1 − r_i)) is diagonally dominant once scaled. So if r ≤ 1 for
    the ones, the scatter about any origin is at least that diagonal. Leaving a column out only lowers costs.
    """
    n = len(points)
    columns = np.sqrt(weights[:, None]) * np.column_stack([np.ones(n), points[:, : min(n, _MOST_ROWS)]])
    gram = columns.T @ columns
    norms = np.sqrt(np.maximum(gram.diagonal(), 1e-280))
    cosines = np.abs(gram / norms / norms[:, None])
    np.fill_diagonal(cosines, 0.0)
    kept = (gram.diagonal() > 1e-280) & (np.tril(cosines).max(axis=1) < 1e-5)  # The others echo a wider column.
    floors = gram.diagonal() * (1 - cosines @ kept - 2 * (len(gram) + 1) * (n + 8) * EPSILON)
    if not (kept[0] and floors[0] > 0):
        return 0.0
    falling = np.sort(floors[kept][1:].clip(0))[::-1]
    return math.fsum(falling[k - 1 :]) * (1 - 2 * EPSILON)


def turned_spectral_bound(points: Floats, weights: Floats, k: int) -> float:
    """The same for points that do not yet lie along their principal axes."""
    origin = np.average(points, axis=0, weights=weights)
    axes = np.linalg.svd(np.sqrt(weights[:, None]) * (points - origin), full_matrices=False)[2].T
    frame = transformed(points, weights, origin, 0, axes)
    return frame.proved(spectral_bound(frame.points, weights, k))


def sdp_bound(
    points: Floats,
    weights: Floats,
    k: int,
    arrays: Arrays,
    apart: Ints | None = None,
    cluster_weights: tuple[float, float] | None = None,
) -> float:
    """The bound of Peng and Wei's relaxation, from one Cholesky factorisation.

    A clustering has the matrix Z with Z_ij = √(w_i w_j) / W within a cluster of weight W. It costs ⟨D, Z⟩, where
    D_ij = √(w_i w_j) ‖x_i − x_j‖² / 2. Z has no negative entry and meets every cut, so ⟨D, Z⟩ ≥ ⟨A, Z⟩ if A is D with
    entries lowered and cuts taken away. Z projects onto k dimensions that hold u = √w / ‖√w‖. So if
    S = A − t I + F Fᵀ − u gᵀ − g uᵀ is positive semidefinite, then ⟨A, Z⟩ ≥ k t − ‖F‖² + 2 gᵀu. Z is 0 for a pair
    that is `apart`, so its entry of A may be anything. If W lies within `cluster_weights`, then so does w_i / Z_ii, and
    taking m_i from A_ii adds at least the lesser of m_i · Z_ii at the two ends.
    """
    from scipy.spatial.distance import pdist, squareform  # Slow to import. It takes differences before squares.

    (n, d), cap, unit = points.shape, float(arrays.floats("cap")), float(arrays.floats("unit", largest=1e30))
    require(k <= n <= _MOST_ROWS and cap >= weights.min() and unit >= 0, "evidence: the SDP does not fit the points")
    is_capped, weights = cap < weights.max(), np.minimum(weights, cap)  # Less weight never raises an optimum.
    roots, below = np.sqrt(weights), np.tri(n, k=-1, dtype=bool)
    costs = squareform(pdist(points, "sqeuclidean")) * np.outer(roots, roots * (0.5 - (d + 8) * EPSILON))
    if apart is not None:
        costs[apart.max(axis=1), apart.min(axis=1)] = np.inf
    matrix = np.zeros((n, n))
    matrix[below] = np.minimum(costs[below], unit * arrays.floats("prices", n * (n - 1) // 2, largest=np.inf))
    matrix += matrix.T
    del costs
    magnitudes = np.abs(matrix).sum(axis=1)
    terms = _subtract_cuts(matrix, magnitudes, np.sqrt(unit * weights.mean() / weights), arrays)
    constant = 0.0
    if "diagonal" in arrays and cluster_weights is not None and not is_capped:
        taken = unit * arrays.floats("diagonal", n, largest=1e30)
        matrix.flat[:: n + 1] -= taken
        magnitudes += np.abs(taken)
        ends = (taken * (weights / np.maximum(np.reshape(cluster_weights, (2, 1)), weights))).min(axis=0)
        constant = math.fsum(ends) - 4 * EPSILON * (n + 4) * np.abs(ends).sum() - n * UNDERFLOW

    level, lift, pull = float(arrays.floats("level")), arrays.floats("lift", n, None), arrays.floats("pull", n)
    axis, lifted, rank = roots / math.sqrt(math.fsum(weights)), float(np.square(lift).sum()), lift.shape[1]
    matrix += np.column_stack([lift, -axis, -pull]) @ np.column_stack([lift, pull, axis]).T
    # The greatest row sum of the terms' sizes bounds their norm, and an error E in S moves ⟨S, Z⟩ by at most k ‖E‖.
    size = magnitudes.max() + lifted + 4 * np.abs(pull).sum() + abs(level)
    error = (terms + 16) * EPSILON * magnitudes.max() + (rank + 16) * EPSILON * size
    # The factor is exact for a matrix within (n + 1) ε/2 · trace of this one: Higham, "Accuracy and stability of
    # numerical algorithms", theorem 10.3. So one that the writer found exists here too, at a lower level.
    breakdown = 0.51 * (n + 1) * EPSILON * (np.abs(matrix.diagonal() - level).sum() + size)
    level -= 2 * breakdown
    matrix.flat[:: n + 1] -= level
    try:
        factor = np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return 0.0
    error += 0.51 * (n + 1) * EPSILON * np.vdot(factor, factor) + 2 * EPSILON * abs(level) + n * UNDERFLOW
    return float(k * (level - error) - lifted * (1 + (n * rank + 4) * EPSILON) + 2 * math.fsum(pull * axis) + constant)


def _subtract_cuts(matrix: Floats, magnitudes: Floats, scales: Floats, arrays: Arrays) -> int:
    """Also add the sizes of each row's changes to `magnitudes`. Return the most changes that an entry can have had.

    Let P_ij be 1/W within a cluster. A cut gives some points signs b and says Σ_{b_i = −1} P_ii + Σ_{i<j} b_i b_j P_ij
    ≥ 0. A cluster whose signs sum to t adds t (t − 1) / 2W to that, and t is whole. A cut that names a point twice
    is left out.
    """
    multipliers = arrays.floats("cut_multipliers", None)
    cuts = arrays.integers("cuts", 0, max(len(matrix) - 1, _MOST_IN_CUT), len(multipliers), None)[multipliers > 0]
    require(
        2 <= cuts.shape[1] <= 2 + _MOST_IN_CUT and (cuts[:, 2:] < len(matrix)).all(), "evidence: a cut is malformed"
    )
    members, places = cuts[:, 2:], np.arange(cuts.shape[1] - 2)
    signs = np.where(places < cuts[:, :1], -1.0, 1.0) * (places < cuts[:, 1:2])
    ordered = np.sort(np.where(signs != 0, members, -1 - places), axis=1)
    signs[(ordered[:, 1:] == ordered[:, :-1]).any(axis=1)] = 0.0
    factors = signs * scales[members] * np.sqrt(multipliers[multipliers > 0, None])
    for p, q in product(places, repeat=2):
        change = (signs[:, p] < 0 if p == q else 0.5) * factors[:, p] * factors[:, q]
        np.subtract.at(matrix, (members[:, p], members[:, q]), change)
        np.add.at(magnitudes, members[:, p], np.abs(change))
    return int(np.bincount(members[signs != 0], minlength=1).max())


def groups_bound(points: Floats, weights: Floats, k: int, arrays: Arrays, check: Callable[[], None]) -> float:
    """For fixed centres the cost is linear in the weights. So if groups share them out, their optima add up."""
    n = len(points)
    order, shared = arrays.integers("order", -1, n - 1, None), arrays.integers("shared", 0, n - 1, None)
    groups = arrays.integers("groups", 0, n, None, 2).tolist()
    names = arrays.read("kinds", "U", (len(groups),)).astype("<U9")  # Longer than any that is known.
    require((names.view("<u4") < 128).all(), "evidence: the kind of a group is damaged")
    kinds, uses, share, values = names.tolist(), np.bincount(shared, minlength=n), Fraction(), []
    for number, (group, count) in enumerate(groups):
        check()
        own = order[group :: max(count, 1)]
        own = own[own >= 0]
        np.add.at(uses, own, 1)
        share += Fraction(1, max(count, 1))
        require(count > 0 and share <= 1 and uses.max() <= 1, "evidence: the groups overlap")
        rows, parts = np.append(own, shared), np.append(weights[own], weights[shared] / count)
        if kinds[number] == "sdp":
            require(len(rows), "evidence: a group is empty")
            values.append(sdp_bound(points[rows], parts, k, arrays.within(number)))
        elif kinds[number] == "spectral" and len(rows):
            values.append(turned_spectral_bound(points[rows], parts, k))
        elif kinds[number] != "none":
            raise NotCheckedError(f"not checked: a group's bound rests on evidence of kind {kinds[number]!r}")
    return math.fsum(value for value in values if value > 0) * (1 - 4 * EPSILON)
