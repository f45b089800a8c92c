"""The check of a square matrix of dissimilarities, which also finds the items that it holds twice."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from certiclust.core.arrays import Bools, Ints
from certiclust.core.errors import InputError
from certiclust.core.jit import lean_kernel
from certiclust.dsom.arrays import Table, read_only
from certiclust.dsom.tuning import DOUBLE_RANGE, NOISE, SINGLE_SPREAD, TWIN_NOISE

_TILE = 128  # A tile and its mirror image fit the cache together.
_PROBE_ROWS = 16
_UNDEFINED = "the measure is undefined there, or a value is missing"


class MatrixFacts(NamedTuple):
    first_twins: Ints
    """For each item, the first item that cannot be told from it."""
    typical: float
    """A median of the positive dissimilarities, which every tolerance is relative to."""
    has_outliers: bool
    exactly_symmetric: bool


def check_matrix(table: Table, name: Callable[[int], str]) -> MatrixFacts:
    """Read a contiguous square matrix once. Raise `InputError`, with the items' names, if it is no dissimilarity."""
    typical = _typical(table)
    if not DOUBLE_RANGE[0] < typical < DOUBLE_RANGE[1]:
        raise InputError(f"the dissimilarities are about {typical:.0e}, too extreme to square and add: rescale them")
    on_diagonal = ~(np.abs(table.diagonal()) <= NOISE * typical)
    if on_diagonal.any():
        item = int(on_diagonal.argmax())
        similar = "if these are similarities, convert them first, for example as 1 - s"
        advice = _UNDEFINED if np.isnan(table[item, item]) else similar
        raise InputError(f"the dissimilarity of {name(item)} to itself is {table[item, item]:g}, not 0: {advice}")
    twins, findings = np.arange(len(table)), np.zeros(2, np.bool_)
    rows = read_only(table if table.flags.c_contiguous else table.T)
    usual = TWIN_NOISE * typical, SINGLE_SPREAD * typical
    suspects = _suspect_rows(rows, *usual)
    i, j = _scan(rows, suspects, typical, *usual, twins, findings) if suspects.any() else (-1, -1)
    if i >= 0:
        raise InputError(_describe_fault(float(table[i, j]), float(table[j, i]), name(i), name(j)))
    while (twins != twins[twins]).any():
        twins = twins[twins]
    return MatrixFacts(twins, typical, bool(findings[0]), not findings[1])


def _typical(table: Table) -> float:
    for rows in (table[:: 1 + len(table) // _PROBE_ROWS, :: 1 + len(table) // 500], table):
        positive = rows[(rows > 0) & (rows < np.inf)]
        if len(positive):
            return float(np.median(positive))
    return 1.0


def _suspect_rows(table: Table, floor: float, ceiling: float) -> Bools:
    """The rows that hold an unusual value, or whose checksum is not their column's.

    Comparing a matrix with its transpose reads memory across the grain. This pass reads along it, and clears most rows.
    """
    bits = table.view(f"u{table.itemsize}")  # Numbers from 0 up have the order of their bits.
    most = 255 if table.dtype == np.uint8 else float(np.finfo(table.dtype).max)
    word = np.promote_types(bits.dtype, np.uint32)
    bounds = np.array([floor, min(ceiling, most)]).astype(table.dtype).view(bits.dtype).astype(word)
    factors = np.random.default_rng(0).integers(np.iinfo(word).max, size=len(table), dtype=word) | 1
    sums = np.zeros((3, len(table)), word)
    _sum_bits(bits, factors, bounds[0], bounds[1], sums[0], sums[1], sums[2])
    suspects: Bools = (sums[0] != sums[1]) | (sums[2] > (table.diagonal() <= floor))
    return suspects


def _describe_fault(there: float, back: float, first: str, second: str) -> str:
    for value in (there, back):
        if not value < DOUBLE_RANGE[1]:
            return describe_unusable(value, first, second)
    if min(there, back) < -NOISE * abs(there + back):
        return describe_unusable(min(there, back), first, second)
    return (
        f"the dissimilarity from {first} to {second} is {there:.9g}, but {back:.9g} the other way: "
        "make it symmetric, for example as (D + D.T) / 2, or D + D.T if only one triangle is filled in"
    )


def describe_unusable(value: float, first: str, second: str) -> str:
    advice = "Negative values are not allowed" if value < 0 else f"it must be a number below {DOUBLE_RANGE[1]:g}"
    fault = f"NaN: {_UNDEFINED}" if np.isnan(value) else f"{value:g}: {advice}"
    return f"the dissimilarity between {first} and {second} is {fault}"


@lean_kernel
def _sum_bits(
    bits: Table, factors: Table, floor: Any, ceiling: Any, by_row: Table, by_column: Table, unusual: Table
) -> None:
    word = factors.dtype.type
    for i in range(len(bits)):
        row, factor, total, count = bits[i], factors[i], word(0), word(0)
        for j in range(len(row)):
            value = word(row[j])
            total, count = word(total + value * factors[j]), word(count + word((value <= floor) | (value > ceiling)))
            by_column[j] += value * factor
        by_row[i], unusual[i] = total, count


@lean_kernel
def _scan(
    table: Table, suspects: Bools, typical: float, floor: float, ceiling: float, twins: Ints, findings: Bools
) -> tuple[int, int]:
    """Return a faulty pair, or (-1, -1). Writes `twins`, and `findings`: an outlier, and noise in the symmetry."""
    n = len(table)
    for top in range(0, n, _TILE):
        for left in range(top, n, _TILE):
            for i in range(top, min(top + _TILE, n)):
                if not suspects[i]:
                    continue
                for j in range(np.uint64(max(left, i + 1)), np.uint64(min(left + _TILE, n))):
                    there, back = table[np.uint64(i), j], table[j, np.uint64(i)]
                    if there == back and floor < there <= ceiling:
                        continue
                    if not _agree(there, back, typical) or not -NOISE * typical <= there < DOUBLE_RANGE[1]:
                        return i, int(np.int64(j))
                    findings[0] |= there > ceiling
                    findings[1] |= there != back
                    if there <= floor and twins[j] == j and _rows_agree(table, i, int(np.int64(j)), typical):
                        twins[j] = i
    return -1, -1


@lean_kernel
def _agree(a: float, b: float, typical: float) -> bool:
    return bool(abs(np.float64(a) - np.float64(b)) <= NOISE * (min(a, b) + typical))


@lean_kernel
def _rows_agree(table: Table, i: int, j: int, typical: float) -> bool:
    """Without the triangle inequality, items at dissimilarity 0 may still differ in their relation to others."""
    differences = 0
    for c in range(len(table)):
        differences += not _agree(table[i, c], table[j, c], typical)
    return differences == 0
