"""The items that a map is trained on: distinct, weighted, and few enough for a square matrix."""

from dataclasses import dataclass

import numpy as np

from certiclust.core.arrays import Floats, Ints
from certiclust.core.errors import InputError
from certiclust.dsom.arrays import Table, read_only
from certiclust.dsom.grid import Grid
from certiclust.dsom.spaces import Space
from certiclust.dsom.tuning import SINGLE_RANGE, SINGLE_SPREAD


@dataclass(frozen=True)
class TrainingSample:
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


def draw_sample(
    space: Space, weights: Floats, grid: Grid, limit: int | None, rng: np.random.Generator
) -> TrainingSample:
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
    return TrainingSample(
        indices[kept], weights / weights.mean(), read_only(table), found.typical, precision, stand_ins
    )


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
