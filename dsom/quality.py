"""How well a map keeps neighbours together: Venna and Kaski's measures with ties, and the usual errors."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from certiclust.core.arrays import Floats, Ints
from certiclust.core.errors import InputError
from certiclust.core.jit import lean_kernel
from certiclust.core.validation import check_integer
from certiclust.dsom.arrays import Table
from certiclust.dsom.grid import Grid
from certiclust.dsom.spaces.tables import Precomputed
from certiclust.dsom.training import Placement
from certiclust.dsom.tuning import RANKED_CELLS

_STEP_BITS = 16  # The last bits of a double, where its noise is, give way to the steps on the grid.
_STEP_MASK = (1 << _STEP_BITS) - 1


@dataclass(frozen=True, eq=False)
class Preservation:
    """Trustworthiness (M1) and continuity (M2) for k = 1, 2, ... neighbours.

    Items of one unit tie on the map, and edit distances tie all the time. As Venna and Kaski propose, each measure is
    taken for the best and for the worst order of the ties, and the two are averaged.
    """

    best: Floats
    worst: Floats
    """Both have the shape (2, k_max): M1, then M2."""

    @property
    def neighbors(self) -> Ints:
        return np.arange(1, self.best.shape[1] + 1)

    @property
    def curves(self) -> Floats:
        return (self.best + self.worst) / 2

    @property
    def trustworthiness(self) -> float:
        """The mean of M1 over k. It is 1 if neighbours on the map are neighbours in the data."""
        return float(self.curves[0].mean())

    @property
    def continuity(self) -> float:
        """The mean of M2 over k. It is 1 if neighbours in the data are neighbours on the map."""
        return float(self.curves[1].mean())

    def __repr__(self) -> str:
        return f"Preservation(trustworthiness={self.trustworthiness:.3f}, continuity={self.continuity:.3f})"


@dataclass(frozen=True, eq=False)
class Quality:
    trustworthiness: float
    continuity: float
    quantization_error: float
    """The mean dissimilarity of an item to its unit."""
    topographic_error: float
    """The share of items whose nearest other unit is no neighbour of their own. Units that tie count in equal parts."""
    collisions: int
    n_items: int
    """How many items the measures were taken on."""
    preservation: Preservation = field(repr=False)


def preservation(D: Any, labels: ArrayLike, grid: Grid, k_max: int | None = None) -> Preservation:
    """Score any map, from the square or condensed matrix D and the unit of each item.

    `k_max` is by default the expected number of items within two steps of a unit, as in Rossi's paper.
    """
    table, units = Precomputed.of_matrix(D).items.T, np.asarray(labels)
    if units.shape != (len(table),) or units.dtype.kind not in "iu" or not 0 <= units.min() <= units.max() < len(grid):
        raise InputError(f"labels must give each of the {len(table)} items a unit from 0 to {len(grid) - 1}")
    return compare_ranks(table, units.astype(np.int64), grid, k_max)


def compare_ranks(table: Table, labels: Ints, grid: Grid, k_max: int | None) -> Preservation:
    n = len(table)
    most = (n - 1) // 2  # The measures are normalised for k < n/2.
    if most < 1:
        raise InputError(f"trustworthiness and continuity need at least 3 items, not {n}")
    if k_max is None:
        k_max = min(most, max(1, grid.within_two_steps * n // len(grid)))
    if check_integer(k_max, "k_max") > most:
        raise InputError(f"k_max must be below half the number of items, so at most {most}, not {k_max}")

    changes, steps = np.zeros((2, 2, n + 1, 2), np.int64), grid.steps[:, labels]
    counters, height = np.empty((3, steps.max() + 2), np.int64), max(1, RANKED_CELLS // n)
    for top in range(0, n, height):
        keys = table[top : top + height].astype(np.float64, order="C").view(np.int64)
        _pack_keys(keys, top, labels, steps)
        keys.sort(axis=1)
        _charge_ranks(keys, k_max, counters, changes)
    k = np.arange(1, k_max + 1)
    ranks, counts = np.moveaxis(changes.cumsum(axis=2)[:, :, k], -1, 0)
    best, worst = 1 - (ranks - k * counts) * 2 / (n * k * (2.0 * n - 3 * k - 1))
    return Preservation(best, worst)


def topographic_faults(placement: Placement, grid: Grid) -> Floats:
    """For each item, the share of its nearest other units that do not touch its own."""
    steps = grid.steps[:, placement.labels]
    others = np.where(steps > 0, placement.dissimilarities, np.inf)
    nearest = others == others.min(axis=0)
    faults: Floats = (nearest & (steps > 1)).sum(axis=0) / nearest.sum(axis=0)
    return faults


@lean_kernel
def _pack_keys(keys: Ints, top: int, labels: Ints, steps: Ints) -> None:
    """Turn the bits of the dissimilarities into keys that sort by dissimilarity, then by steps. Self comes first."""
    for row in range(len(keys)):
        bits, away = keys[row], steps[labels[top + row]]
        for j in range(len(bits)):
            bits[j] = (max(bits[j], 0) + _STEP_MASK // 2) & ~_STEP_MASK | away[j]
        bits[top + row] = -1


@lean_kernel
def _charge_ranks(keys: Ints, k_max: int, counters: Ints, changes: NDArray[np.int64]) -> None:
    """Walk through each item's neighbours by dissimilarity, handing out their ranks on the map ring by ring.

    In the best case both rankings order their ties by the other one, and in the worst case against it.
    """
    rising, falling, sizes = counters[0], counters[1], counters[2]
    for row in keys:
        sizes[:] = 0
        for rank in range(1, len(row)):
            sizes[row[rank] & _STEP_MASK] += 1
        nearer = 0
        for ring in range(len(sizes)):
            rising[ring], falling[ring], nearer = nearer + 1, nearer + sizes[ring], nearer + sizes[ring]
        first = 1
        while first < len(row):
            end = first + 1
            while end < len(row) and row[end] >> _STEP_BITS == row[first] >> _STEP_BITS:
                end += 1
            for rank in range(first, end):
                ring, reversed_ring = row[rank] & _STEP_MASK, row[first + end - 1 - rank] & _STEP_MASK
                _charge(changes, 0, rank, rising[ring], k_max)
                _charge(changes, 1, rank, falling[reversed_ring], k_max)
                rising[ring] += 1
                falling[reversed_ring] -= 1
            first = end


@lean_kernel
def _charge(changes: NDArray[np.int64], case: int, in_data: int, on_map: int, k_max: int) -> None:
    """A pair with the ranks low < high costs high − k for each k from low up to high: in M1 if it is low on the map."""
    low, high, measure = min(in_data, on_map), max(in_data, on_map), int(in_data < on_map)
    if low <= k_max:
        changes[case, measure, low, 0] += high
        changes[case, measure, low, 1] += 1
        changes[case, measure, high, 0] -= high
        changes[case, measure, high, 1] -= 1
