"""Two orders of the rows: lexicographic, which finds equal rows, and spatial, which keeps neighbours together.

Both are resumable, so that the clock is heard even while ten million rows are sorted.
"""

from collections.abc import Callable

import numpy as np

from certiclust.bnb.geometry.simd import WIDTH
from certiclust.core.arrays import Floats, Ints
from certiclust.core.clock import Clock
from certiclust.core.jit import inline, lean_kernel

_ROWS_PER_CALL = 2_000_000
_SPLIT_AXES = 12  # The widest principal axes; the others are never the best to split.
_SAMPLED_ROWS = 64  # Enough to tell which axis of a cell is widest.


def lexicographic_order(points: Floats, clock: Clock) -> Ints:
    """Sort by the first column, then the second, and so on."""
    return _order(_sort_ranges, points, clock)


def spatial_order(points: Floats, clock: Clock) -> Ints:
    """The leaves of a k-d tree, in which each aligned run of WIDTH · 2^j rows is one cell."""
    return _order(_split_ranges, points, clock)


def _order(advance: Callable[[Floats, Floats, Ints, Ints, int], int], points: Floats, clock: Clock) -> Ints:
    order = np.arange(len(points))
    keys = points[:, 0].copy()
    # The smaller part of a range is taken first, so at most log2(n) ranges wait.
    ranges = np.zeros((128, 3), np.int64)
    ranges[0, 1] = len(points)
    waiting = 1
    while waiting := advance(points, keys, order, ranges, waiting):
        clock.check()
    return order


@lean_kernel
def _sort_ranges(points: Floats, keys: Floats, order: Ints, ranges: Ints, waiting: int) -> int:
    """Multikey quicksort. Each range is (start, stop, column), and `keys` holds that column's values."""
    work = 0
    while waiting > 0 and work < 10 * _ROWS_PER_CALL:
        waiting -= 1
        start, stop, column = ranges[waiting, 0], ranges[waiting, 1], ranges[waiting, 2]
        work += stop - start
        cut, equal = _partition(keys, order, start, stop)
        next_column = column + equal
        if equal and next_column < points.shape[1]:
            for s in range(start, cut):
                keys[s] = points[order[s], next_column]
        for turn in range(2):
            if (turn == 0) == (cut - start > stop - cut):
                if cut - start > 1 and next_column < points.shape[1]:
                    waiting = _push(ranges, waiting, start, cut, next_column)
            elif stop - cut > 1:
                waiting = _push(ranges, waiting, cut, stop, column)
    return waiting


@lean_kernel
def _split_ranges(points: Floats, keys: Floats, order: Ints, ranges: Ints, waiting: int) -> int:
    """Cut each range across its widest axis, after the largest power of two of its rows."""
    work = 0
    while waiting > 0 and work < _ROWS_PER_CALL:
        waiting -= 1
        start, stop = ranges[waiting, 0], ranges[waiting, 1]
        if stop - start <= WIDTH:
            continue
        work += stop - start
        axis = _widest_axis(points, order, start, stop)
        for s in range(start, stop):
            keys[s] = points[order[s], axis]
        middle = start + WIDTH
        while 2 * middle - start < stop:
            middle = 2 * middle - start
        low, high = start, stop
        while low < middle < high:
            cut, equal = _partition(keys, order, low, high)
            if cut <= middle:
                low = cut
            else:
                high = middle if equal else cut
        waiting = _push(ranges, _push(ranges, waiting, start, middle, axis), middle, stop, axis)
    return waiting


@inline
def _push(ranges: Ints, waiting: int, start: int, stop: int, column: int) -> int:
    ranges[waiting, 0], ranges[waiting, 1], ranges[waiting, 2] = start, stop, column
    return waiting + 1


@inline
def _widest_axis(points: Floats, order: Ints, start: int, stop: int) -> int:
    widest, greatest = 0, 0.0
    for axis in range(min(points.shape[1], _SPLIT_AXES)):
        low, high = np.inf, -np.inf
        for s in range(start, stop, 1 + (stop - start) // _SAMPLED_ROWS):
            low, high = min(low, points[order[s], axis]), max(high, points[order[s], axis])
        if high - low > greatest:
            widest, greatest = axis, high - low
    return widest


@inline
def _partition(keys: Floats, order: Ints, start: int, stop: int) -> tuple[int, bool]:
    """Move the keys below a pivot to the front or, if there are none, those equal to it. Say which it was."""
    size = stop - start
    scrambled = (start * 40503 + stop * 30011) * 7919  # No common pattern of input makes these pivots bad.
    a, b, c = keys[start + scrambled % size], keys[start + size // 2], keys[start + (scrambled >> 7) % size]
    pivot = max(min(a, b), min(max(a, b), c))
    cut, equal = start, False
    while True:
        for s in range(start, stop):  # Swapping every time is faster than a branch that cannot be predicted.
            key, row = keys[s], order[s]
            keys[s], order[s] = keys[cut], order[cut]
            keys[cut], order[cut] = key, row
            cut += (key < pivot) | (equal & (key == pivot))
        if cut > start:
            return cut, equal
        equal = True
