"""The units of a map: where they lie, how far apart they are, and the ridges and regions that they form."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from certiclust.core.arrays import Floats, Ints
from certiclust.core.errors import InputError
from certiclust.core.validation import check_choice, check_integer
from certiclust.dsom.tuning import LEAST_INFLUENCE, MAX_UNITS

TOPOLOGIES = ("hexagonal", "rectangular")

_EMPTY_MASS = 1e-9  # Relative to a full unit. Empty units join their nearest neighbour first.


@dataclass(frozen=True)
class Grid:
    """Units numbered row by row. Neighbours share a side; odd rows of hexagons are shifted to the right."""

    rows: int
    columns: int
    topology: str = "hexagonal"

    @classmethod
    def checked(cls, shape: Any, topology: Any) -> Self:
        if np.shape(shape) != (2,):
            raise InputError(f"shape must be (rows, columns), such as (10, 10), not {shape!r}")
        rows, columns = (check_integer(side, "each side of shape") for side in shape)
        if rows * columns > MAX_UNITS:
            raise InputError(f"a {rows}x{columns} map is above the limit of {MAX_UNITS:,} units: choose a smaller one")
        return cls(rows, columns, check_choice(topology, "topology", TOPOLOGIES))

    def __len__(self) -> int:
        return self.rows * self.columns

    @property
    def hexagonal(self) -> bool:
        return self.topology == "hexagonal"

    @property
    def within_two_steps(self) -> int:
        """The number of units at most two steps from an inner unit, itself included."""
        return 19 if self.hexagonal else 13

    @property
    def positions(self) -> Floats:
        """The (x, y) of each unit's centre. Neighbours are 1 apart."""
        row, column = np.divmod(np.arange(len(self)), self.columns)
        if self.hexagonal:
            return np.column_stack([column + row % 2 / 2, row * np.sqrt(3) / 2])
        return np.column_stack([column, row]).astype(np.float64)

    @property
    def outline(self) -> Floats:
        """The corners of a unit's cell, relative to its centre."""
        sides = 6 if self.hexagonal else 4
        angles = (2 * np.arange(sides) + 1) * np.pi / sides
        radius = 0.5 / np.cos(np.pi / sides)
        return np.column_stack([radius * np.cos(angles), radius * np.sin(angles)])

    @cached_property
    def steps(self) -> Ints:
        """The length of the shortest walk between each two units."""
        row, column = np.divmod(np.arange(len(self)), self.columns)
        if self.hexagonal:
            column -= row // 2  # Axial coordinates, in which the six moves are the same in every row.
        down, across = row[:, None] - row, column[:, None] - column
        steps: Ints = abs(down) + abs(across)
        return (steps + abs(down + across)) // 2 if self.hexagonal else steps

    @cached_property
    def rings(self) -> tuple[Ints, Ints]:
        """(units, starts), such that units[j, starts[j, r]:starts[j, r + 1]] lie r steps from unit j."""
        radii = self.steps.max() + 1
        sizes = np.array([np.bincount(steps + 1, minlength=radii + 1) for steps in self.steps])
        return np.argsort(self.steps, axis=1, kind="stable"), sizes.cumsum(axis=1)

    def neighborhood(self, sigma: float) -> Floats:
        """The influence h(u, v) of each unit on each other: a Gaussian of the steps between them."""
        by_steps = np.exp(-0.5 * (np.arange(self.rows + self.columns) / sigma) ** 2)
        return np.where(by_steps < LEAST_INFLUENCE, 0.0, by_steps).take(self.steps)


def u_matrix(between_units: Floats, grid: Grid) -> Floats:
    """The mean dissimilarity of each unit to its neighbours."""
    touching = grid.steps == 1
    heights: Floats = (between_units * touching).sum(axis=1) / np.maximum(touching.sum(axis=1), 1)
    return heights


def super_clusters(between_units: Floats, hits: Floats, grid: Grid, count: int) -> Ints:
    """Ward's method on the units, weighted by their hits. Only regions that touch may merge, so each is connected.

    Regions are numbered in the order of their first units.
    """
    masses = np.maximum(hits / hits.max(), _EMPTY_MASS)
    squares = np.square(between_units / (between_units.max() or 1.0))
    region, borders = np.arange(len(grid)), np.argwhere(np.triu(grid.steps == 1))
    for _ in range(len(grid) - count):
        left, right = region[borders].T
        increase = squares[left, right] * masses[left] * masses[right] / (masses[left] + masses[right])
        kept, joined = np.sort(region[borders[np.where(left != right, increase, np.inf).argmin()]])
        share = masses[kept] / (masses[kept] + masses[joined])
        to_mean = share * squares[kept] + (1 - share) * (squares[joined] - share * squares[kept, joined])
        squares[kept] = squares[:, kept] = to_mean
        masses[kept] += masses[joined]
        region[region == joined] = kept
    return np.unique(region, return_inverse=True)[1]
