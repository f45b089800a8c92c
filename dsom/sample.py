"""The items that a map is trained on (distinct, weighted, few enough for a square matrix), and their sums by unit."""

from dataclasses import dataclass

import numpy as np

from certiclust.core.arrays import Floats, Ints
from certiclust.core.errors import InputError
from certiclust.core.jit import lean_kernel
from certiclust.dsom.arrays import Reals, Table, read_only
from certiclust.dsom.grid import Grid
from certiclust.dsom.spaces import Space
from certiclust.dsom.tuning import SINGLE_RANGE, SINGLE_SPREAD


@dataclass(frozen=True)
class Sample:
    indices: Ints
    """Where each training item first occurs among the user's items."""
    weights: Floats
    """Positive, with mean 1."""
    table: Table
    typical: float
    precision: type[np.floating]
    stand_ins: Ints | None
    """For each of the user's items the training item that equals it, or None if some have none."""

    def __len__(self) -> int:
        return len(self.indices)


def draw_sample(space: Space, weights: Floats, grid: Grid, limit: int | None, rng: np.random.Generator) -> Sample:
    """Merge equal items into weights, drop those without weight, and keep at most `limit` of the others."""
    twins = space.first_twins()
    indices, weights = _merge(twins, weights / weights.max())
    if limit is not None and len(indices) > limit:
        kept, weights = _priority_sample(weights, limit, rng)
        indices = indices[kept]
    _require_enough(len(indices), grid)
    table, found = space.tabulate(indices)

    # Items that differ may still be one item to the metric, as parallel vectors are to the cosine.
    kept, weights = _merge(found.first_twins, weights)
    _require_enough(len(kept), grid)
    if len(kept) < len(table):
        table = table[np.ix_(kept, kept)]
    place = np.full(len(space), -1)
    place[indices] = np.searchsorted(kept, found.first_twins)
    stand_ins = place[twins] if place[twins].min() >= 0 else None

    narrow = not found.has_outliers and weights.max() <= SINGLE_SPREAD * np.median(weights)
    precision = np.float32 if narrow and SINGLE_RANGE[0] < found.typical < SINGLE_RANGE[1] else np.float64
    return Sample(indices[kept], weights / weights.mean(), read_only(table), found.typical, precision, stand_ins)


def _merge(first_twins: Ints, weights: Floats) -> tuple[Ints, Floats]:
    totals = np.bincount(first_twins, weights).astype(np.float64)
    kept = np.flatnonzero(totals)
    return kept, totals[kept]


def _priority_sample(weights: Floats, size: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Heavy items are sure to be drawn, and the light ones that are drawn carry the weight of those that are not."""
    priorities = weights / (1 - rng.random(len(weights)))
    ranked = np.argpartition(-priorities, size)
    kept = np.sort(ranked[:size])
    return kept, np.maximum(weights[kept], priorities[ranked[size]])


def _require_enough(n_items: int, grid: Grid) -> None:
    if n_items < len(grid):
        raise InputError(
            f"there are only {n_items} distinct items for {len(grid)} units (n_samples={n_items}): "
            f"choose a smaller map than {grid.rows}x{grid.columns}"
        )


class UnitSums:
    """values[u, c] is the sum, over the items i of unit u, of weight(i) · d(i, c), or of weight(i) · d(i, c)².

    With them an epoch costs units² × items instead of units × items² (Conan-Guez, Rossi and El Golli, "Fast
    algorithm and implementation of dissimilarity self-organizing maps"). Only items that moved are read again.
    """

    def __init__(self, sample: Sample, n_units: int, squared: bool) -> None:
        self.sample, self.squared = sample, squared
        self.values: Reals = np.zeros((n_units, len(sample)), sample.precision)
        self.labels = np.full(len(sample), -1)

    def move_to(self, labels: Ints) -> None:
        moved = np.flatnonzero(labels != self.labels)
        weights = self.sample.weights
        if 2 * len(moved) > len(labels):
            self.values[:] = 0
            add_rows(self.sample.table, np.arange(len(labels)), labels, weights, self.squared, self.values)
        else:
            units = np.concatenate([self.labels[moved], labels[moved]])
            signed = np.concatenate([-weights[moved], weights[moved]])
            add_rows(self.sample.table, np.concatenate([moved, moved]), units, signed, self.squared, self.values)
            # What rounding leaves in an emptied unit would outweigh its far neighbours.
            self.values[np.bincount(labels, minlength=len(self.values)) == 0] = 0
        self.labels = labels

    def between_units(self) -> Reals:
        """The weighted sums of `values` over each unit's items: a symmetric table of units × units."""
        totals = np.zeros((len(self.values), len(self.values)))
        _sum_columns(self.values, self.labels, self.sample.weights, totals)
        return totals.astype(self.values.dtype)


def add_rows(table: Table, rows: Ints, units: Ints, weights: Floats, squared: bool, sums: Reals) -> None:
    """Add weights[t] times row rows[t] of the table, or of its square, to sums[units[t]], for each t."""
    order = np.argsort(units.astype(np.int16), kind="stable")
    _add_sorted_rows(read_only(table), rows[order], units[order], weights[order].astype(sums.dtype), squared, sums)


@lean_kernel
def _add_sorted_rows(table: Table, rows: Ints, units: Ints, weights: Reals, squared: bool, sums: Reals) -> None:
    """Rows are read four at a time, which keeps the memory busy. They are added one by one, in the order given."""
    real = sums.dtype.type
    t = 0
    while t < len(rows):
        out = sums[units[t]]
        if t + 3 < len(rows) and units[t + 3] == units[t]:
            a, b, c, d = table[rows[t]], table[rows[t + 1]], table[rows[t + 2]], table[rows[t + 3]]
            wa, wb, wc, wd = weights[t], weights[t + 1], weights[t + 2], weights[t + 3]
            for i in range(len(out)):
                total = out[i] + _term(wa, real(a[i]), squared) + _term(wb, real(b[i]), squared)
                out[i] = total + _term(wc, real(c[i]), squared) + _term(wd, real(d[i]), squared)
            t += 4
        else:
            a, wa = table[rows[t]], weights[t]
            for i in range(len(out)):
                out[i] += _term(wa, real(a[i]), squared)
            t += 1


@lean_kernel
def _term(weight: float, value: float, squared: bool) -> float:
    return weight * value * value if squared else weight * value


@lean_kernel
def _sum_columns(values: Reals, labels: Ints, weights: Floats, totals: Floats) -> None:
    for unit in range(len(values)):
        row, out = values[unit], totals[unit]
        for i in range(len(row)):
            out[np.uint64(labels[i])] += weights[i] * row[i]
