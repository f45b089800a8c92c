"""Best matching units. Scores have a row for each unit and a column for each item, so that loops run along items."""

import numpy as np
from numpy.typing import NDArray

from certiclust.core.arrays import Floats, Ints
from certiclust.core.jit import lean_kernel
from certiclust.dsom.arrays import Reals
from certiclust.dsom.grid import Grid
from certiclust.dsom.tuning import NOISE

Lots = NDArray[np.uint64]
"""One random number for each item, which decides between units that tie."""
Tally = NDArray[np.int32]
Rings = tuple[Ints, Ints]

_BLOCK = 512  # The scores of this many items stay in the cache while their ties are broken.
_NO_RINGS = (np.empty((0, 0), np.int64), np.empty((0, 0), np.int64))


def best_units(scores: Reals, lots: Lots, grow_on: Grid | None = None) -> Ints:
    """The unit with the least score for each item. On a grid, ties go to Kohonen and Somervuo's rule before the lot."""
    labels = np.empty(scores.shape[1], np.int64)
    rings = _NO_RINGS if grow_on is None else grow_on.rings
    least, tally = np.empty(_BLOCK, scores.dtype), np.empty((3, _BLOCK), np.int32)
    tied, totals = np.empty(len(scores), np.int64), np.empty(len(scores))
    _match(scores, lots, rings, least, tally, tied, totals, labels)
    return labels


def lots_of(distances: Floats, seed: int) -> Lots:
    """Lots that depend on nothing but an item's distances, so that it is placed alike in any company."""
    lots = np.full(distances.shape[1], seed % 2**64, np.uint64)
    _hash_columns(distances.view(np.uint64), lots)
    return lots


def mix(weights: Floats, rows: Floats) -> Floats:
    """weights @ rows. Unlike BLAS it rounds each column in the same way, wherever that stands among the others."""
    out = np.zeros((len(weights), rows.shape[1]))
    _mix(weights, rows, out)
    return out


@lean_kernel
def _match(
    scores: Reals, lots: Lots, rings: Rings, least: Reals, tally: Tally, tied: Ints, totals: Floats, labels: Ints
) -> None:
    units, starts = rings
    for first in range(0, len(labels), _BLOCK):
        size = min(_BLOCK, len(labels) - first)
        _find_least(scores, first, least[:size], tally[0], tally[1], tally[2])
        for b in range(size):
            i, count, rest, unit = first + b, tally[0, b], tally[1, b], tally[2, b]
            labels[i] = unit
            if count > 1:
                for t in range(count - 1):
                    while scores[unit, i] != least[b]:
                        unit -= 1
                    tied[t], rest, unit = unit, rest - unit, unit - 1
                tied[count - 1] = rest
                labels[i] = _draw(tied, _grow_neighborhoods(scores[:, i], units, starts, tied, count, totals), lots[i])


@lean_kernel
def _find_least(scores: Reals, first: int, least: Reals, count: Tally, total: Tally, last: Tally) -> None:
    """For the items from `first` on: the least score, and the count, the sum and the last of the units with it."""
    for b in range(len(least)):
        least[b], count[b], total[b], last[b] = np.inf, 0, 0, 0
    for unit in range(len(scores)):
        row = scores[unit, first:]
        for b in range(len(least)):
            least[b] = min(least[b], row[b])
    for unit in range(len(scores)):
        row = scores[unit, first:]
        for b in range(len(least)):
            ties, number = np.int32(row[b] == least[b]), np.int32(unit)
            count[b] += ties
            total[b] += np.int32(number * ties)
            last[b] = max(last[b], np.int32(number * ties))


@lean_kernel
def _grow_neighborhoods(distances: Reals, units: Ints, starts: Ints, tied: Ints, count: int, totals: Floats) -> int:
    """Keep the tied units whose next ring is nearest in sum, until one is left. Returns how many are left.

    The paper weights that sum by the neighbourhood function, which is constant on a ring and changes no winner.
    """
    for radius in range(1, starts.shape[1] - 1):
        least = np.inf
        for t in range(count):
            total = 0.0
            for place in range(starts[tied[t], radius], starts[tied[t], radius + 1]):
                total += distances[np.uint64(units[tied[t], np.uint64(place)])]
            totals[t], least = total, min(least, total)
        kept = 0
        for t in range(count):
            tied[kept] = tied[t]
            kept += totals[t] <= least + NOISE * abs(least)
        count = kept
        if count == 1:
            break
    return count


@lean_kernel
def _draw(tied: Ints, count: int, lot: np.uint64) -> int:
    """Each lot ranks the units in its own random order, so an item stays put when other units join or leave a tie."""
    winner, highest = tied[0], np.uint64(0)
    for t in range(count):
        rank = _scramble(lot + np.uint64(tied[t]))
        if rank > highest:
            winner, highest = tied[t], rank
    return int(winner)


@lean_kernel
def _scramble(bits: np.uint64) -> np.uint64:
    """The output function of the SplitMix64 generator."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@lean_kernel
def _hash_columns(bits: Lots, lots: Lots) -> None:
    for unit in range(len(bits)):
        for i in range(len(lots)):
            lots[i] = _scramble(lots[i] ^ (bits[unit, i] >> np.uint64(28)))  # The last digits may be noise.


@lean_kernel
def _mix(weights: Floats, rows: Floats, out: Floats) -> None:
    for first in range(0, rows.shape[1], _BLOCK):
        for j in range(len(weights)):
            total = out[j, first : first + _BLOCK]
            for k in range(len(rows)):
                weight, row = weights[j, k], rows[k, first:]
                if weight != 0:
                    for b in range(len(total)):
                        total[b] += weight * row[b]
