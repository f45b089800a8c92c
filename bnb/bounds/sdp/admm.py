"""ADMM in single precision, between the semidefinite constraints and the linear ones.

Z is the semidefinite iterate and Y the one that is non-negative and meets the cuts. In units of the penalty, with
A the dual matrix of certificate.py, an iteration is

    Z ← the projection of Y − A,   then Y and A ← a warm sweep of projections of Z onto the linear constraints.

The cost gets a small multiple of ‖Z‖² added, which lowers the eigenvalues of A along Z below all the others. Without
it dozens of them would tie with the k − 1 that make the bound, and each one's error would come off the bound in full.

The multipliers N of Z ≥ 0 are kept as prices D − N. Between far points N nearly equals D, and the price, which is
all that matters, would be lost in their difference.
"""

from dataclasses import dataclass, replace

import numpy as np

from certiclust.bnb.bounds.sdp import tuning
from certiclust.bnb.bounds.sdp.cuts import NEGATIVES, POINTS, SIZE, Rows
from certiclust.bnb.bounds.sdp.separation import CutPool
from certiclust.bnb.bounds.sdp.subspace import Subspace
from certiclust.core.arrays import Floats, Ints, Singles
from certiclust.core.clustering import cluster_means
from certiclust.core.jit import kernel

TILE = 16
"""The side of the blocks in which a triangle is mirrored: one cache line."""

STRIP = 128
"""The rows of Z that are formed at a time. They stay in the cache, and end near the diagonal."""


@dataclass(eq=False)
class Iterate:
    unit: float
    """The penalty. Ceilings, prices and multipliers count in it."""
    scales: Singles
    ceilings: Singles
    """The lower triangle of D."""
    prices: Singles
    linear: Singles
    """The lower triangle of Y."""
    aim: Singles
    """The matrix that is projected next."""
    dual_diagonal: Singles
    cuts: CutPool
    subspace: Subspace
    factor: Singles
    """Z = factor·factorᵀ."""
    leverage: Singles
    """The share of each coordinate that has lately been in the range of Z."""
    diagonal_range: Singles | None = None
    diagonal_multipliers: Singles | None = None
    """Both are None unless sizes confine each Z_ii."""

    def copy(self) -> "Iterate":
        """Copy what `iterate` changes in place."""
        cuts = CutPool(self.cuts.rows, self.cuts.multipliers.copy())
        return replace(self, prices=self.prices.copy(), linear=self.linear.copy(), aim=self.aim.copy(), cuts=cuts)

    def iterate(self, k: int, smoothing: float, overshoot: float, rng: np.random.Generator) -> None:
        """Take one step in place. `smoothing` is twice the multiple of ‖Z‖² in the cost."""
        subspace = self.subspace.follow(self.aim, rng)
        self.factor = subspace.factor(k, smoothing)
        rank = self.factor.shape[1] - 1
        self.subspace = subspace.fitted_to(rank, rng)
        leading = subspace.basis[:, :rank]
        leverage = subspace.axis**2 + np.einsum("ij,ij->i", leading, leading)
        self.leverage = np.maximum(leverage, tuning.LEVERAGE_MEMORY * self.leverage)
        factor = tuning.DIAGONAL_STIFFNESS if self.diagonal_range is None else tuning.CONFINED_STIFFNESS
        stiffness = np.maximum(1, factor / (self.leverage + 1e-4))

        columns = self.factor.T.copy()  # Without the copy NumPy mirrors a triangle, slowly.
        for first in range(0, len(leverage), STRIP):
            strip = self.factor[first : first + STRIP] @ columns[:, : first + STRIP]
            _overshoot(strip, first, self.linear, self.aim, np.float32(overshoot))
        before = self.linear.diagonal().copy()
        for _ in range(tuning.SWEEPS):
            sweep(self.linear, *self.cuts, self.scales, 1 / stiffness)
            if self.diagonal_range is not None and self.diagonal_multipliers is not None:
                free = self.linear.diagonal() - self.diagonal_multipliers / stiffness
                np.fill_diagonal(self.linear, free.clip(*self.diagonal_range))
                self.diagonal_multipliers = (self.linear.diagonal() - free) * stiffness
        _clip_and_aim(self.linear, self.prices, self.ceilings, self.aim)
        after, own = self.linear.diagonal(), np.einsum("ij,ij->i", self.factor, self.factor)
        self.dual_diagonal = self.dual_diagonal - stiffness * (after - before)
        np.fill_diagonal(self.aim, own + stiffness * (after - own) - self.dual_diagonal)

    @property
    def work(self) -> float:
        """Nominal seconds of an iteration."""
        n, width = self.subspace.basis.shape
        products = width * (tuning.PRODUCT_WORK * n * n + (tuning.QR_WORK * n + tuning.RITZ_WORK) * width)
        sweeps = tuning.CUT_TERM_WORK * tuning.SWEEPS * self.cuts.terms
        return float(tuning.ITERATION_WORK + products + tuning.ENTRY_WORK * n * n + sweeps)


def start(points: Floats, weights: Floats, labels: Ints, k: int, costs: Floats, rng: np.random.Generator) -> Iterate:
    """The iterate at a clustering, with the dual that would prove it optimal if its clusters lay far enough apart.

    That dual gives a point the price p = ‖x − its centre‖² + τ/(its cluster's weight), and a pair from two clusters
    the mean of their prices, where τ is the gain from splitting a cluster.
    """
    residuals = points - cluster_means(points, weights, labels, np.zeros((k, points.shape[1])))[labels]
    roots, totals = np.sqrt(weights), np.bincount(labels, weights, k)[labels]
    spreads = np.einsum("ij,ij->i", residuals, residuals)
    residuals *= roots[:, None]
    gain = float(np.mean([_widest_scatter(residuals[labels == c]) for c in np.unique(labels)])) or 1.0
    unit = tuning.PENALTY * gain
    ceilings, prices, linear, aim = matrices = tuple(np.zeros(costs.shape, np.float32) for _ in range(4))
    _start(costs, unit, labels, (roots, totals, (spreads + gain / totals) / 2), matrices)
    axis = (roots / np.linalg.norm(roots)).astype(np.float32)
    subspace = Subspace.around(axis, axis[:, None] * (labels[:, None] == np.arange(k - 1)), rng)
    for _ in range(tuning.OPENING_FILTERS):
        subspace = subspace.follow(aim, rng)
    # The cuts' coefficients reach the fourth power of these. Clipping only steers: the certificate has its own.
    scales = np.sqrt(weights.mean() / weights).clip(max=1e8).astype(np.float32)
    zeros = np.zeros_like(axis)
    return Iterate(unit, scales, ceilings, prices, linear, aim, zeros, CutPool.empty(), subspace, axis, zeros)


def _widest_scatter(rows: Floats) -> float:
    """The largest eigenvalue of rowsᵀ·rows, roughly, by the power method."""
    along = np.einsum("ij,ij->i", rows, rows)
    along = (along == along.max()) * np.linspace(1, 2, len(rows))
    for _ in range(tuning.OPENING_FILTERS):
        direction = along @ rows
        along = rows @ (direction / (np.linalg.norm(direction) or 1.0))
        scatter = float(along @ along)
        along /= np.sqrt(scatter) or 1.0
    return scatter


@kernel
def _start(
    costs: Floats, unit: float, labels: Ints, by_point: tuple[Floats, ...], matrices: tuple[Singles, ...]
) -> None:
    roots, totals, half_prices = by_point
    ceilings, prices, linear, aim = matrices
    for i in range(len(costs)):
        for j in range(i + 1):
            ceilings[i, j] = prices[i, j] = costs[i, j] / unit
            if labels[i] == labels[j]:
                linear[i, j] = roots[i] * roots[j] / totals[i]
            else:
                prices[i, j] = min(costs[i, j], roots[i] * roots[j] * (half_prices[i] + half_prices[j])) / unit
            aim[i, j] = aim[j, i] = linear[i, j] - prices[i, j]


@kernel
def _overshoot(strip: Singles, first: int, linear: Singles, aim: Singles, overshoot: np.float32) -> None:
    """Move Y past Z, whose rows from `first` on are in `strip`.

    Until `_clip_and_aim`, the lower triangle of `aim` holds −A − Y, which no projection changes.
    """
    for row in range(len(strip)):
        target, own, aimed = strip[row], linear[first + row], aim[first + row]
        for j in range(first + row + 1):
            moved = own[j] + overshoot * (target[j] - own[j])
            aimed[j] -= own[j] + moved
            own[j] = moved


@kernel
def sweep(matrix: Singles, rows: Rows, multipliers: Singles, scales: Singles, diagonal_steps: Singles) -> None:
    """Hildreth's pass, in place on a lower triangle: project onto each cut in turn, or give back an earlier push.

    `scales` holds 1/√w, and `diagonal_steps` the inverse weight of each diagonal entry in the projection's norm.
    """
    half = np.float32(0.5)
    for c in range(len(rows)):
        negatives, size = rows[c, NEGATIVES], rows[c, SIZE]
        if size == 3 and negatives == 1:  # Most cuts are triangles, and run three times faster without loops.
            i, j, h = np.uint16(rows[c, POINTS]), np.uint16(rows[c, POINTS + 1]), np.uint16(rows[c, POINTS + 2])
            ij, ih, jh = (max(i, j), min(i, j)), (max(i, h), min(i, h)), (max(j, h), min(j, h))
            on_ii, on_ij = scales[i] * scales[i], scales[i] * scales[j]
            on_ih, on_jh = scales[i] * scales[h], scales[j] * scales[h]
            slack = on_ii * matrix[i, i] + on_jh * matrix[jh] - on_ij * matrix[ij] - on_ih * matrix[ih]
            norm = on_ii * on_ii * diagonal_steps[i] + half * (on_ij * on_ij + on_ih * on_ih + on_jh * on_jh)
            push = max(-multipliers[c], -slack / norm)
            if push != 0:
                multipliers[c] += push
                matrix[i, i] += push * on_ii * diagonal_steps[i]
                matrix[ij] -= half * push * on_ij
                matrix[ih] -= half * push * on_ih
                matrix[jh] += half * push * on_jh
            continue
        slack = norm = np.float32(0)
        for p in range(size):
            i = np.uint16(rows[c, POINTS + p])
            signed = -scales[i] if p < negatives else scales[i]
            if p < negatives:
                on_ii = signed * signed
                slack += on_ii * matrix[i, i]
                norm += on_ii * on_ii * diagonal_steps[i]
            for q in range(p):
                j = np.uint16(rows[c, POINTS + q])
                on_ij = signed * (-scales[j] if q < negatives else scales[j])
                slack += on_ij * matrix[max(i, j), min(i, j)]
                norm += half * on_ij * on_ij
        push = max(-multipliers[c], -slack / norm)
        if push != 0:
            multipliers[c] += push
            for p in range(size):
                i = np.uint16(rows[c, POINTS + p])
                signed = -scales[i] if p < negatives else scales[i]
                if p < negatives:
                    matrix[i, i] += push * signed * signed * diagonal_steps[i]
                for q in range(p):
                    j = np.uint16(rows[c, POINTS + q])
                    matrix[max(i, j), min(i, j)] += half * push * signed * (-scales[j] if q < negatives else scales[j])


@kernel
def _clip_and_aim(linear: Singles, prices: Singles, ceilings: Singles, aim: Singles) -> None:
    """Project Y onto Y ≥ 0 by moving the prices, and make `aim` Y − A again."""
    n = len(linear)
    for i in range(n):
        for j in range(i):
            wanted = prices[i, j] + linear[i, j]
            prices[i, j] = min(wanted, ceilings[i, j])
            linear[i, j] = wanted - prices[i, j]
            aim[i, j] += linear[i, j] + linear[i, j]
    for first in range(0, n, TILE):
        last = min(n, first + TILE)
        for j in range(last):
            for i in range(max(first, j + 1), last):
                aim[np.uint32(j), np.uint32(i)] = aim[np.uint32(i), np.uint32(j)]


@kernel
def pack_prices(prices: Singles, unit: float, costs: Floats, packed: Singles) -> None:
    """List the prices below the diagonal, with infinity for those that single precision cannot tell from the cost."""
    for i in range(len(costs)):
        for j in range(i):
            packed[i * (i - 1) // 2 + j] = prices[i, j] if unit * prices[i, j] < costs[i, j] * (1 - 2e-7) else np.inf
