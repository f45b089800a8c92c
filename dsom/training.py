"""The batch algorithm of both kinds of map, and the finished map that it leaves.

An epoch updates the prototypes, matches the items, and narrows the neighbourhood.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh

from certiclust.core.arrays import Floats, Ints
from certiclust.core.errors import InputError
from certiclust.core.validation import check_integer, check_number
from certiclust.dsom.arrays import Reals
from certiclust.dsom.grid import Grid
from certiclust.dsom.matching import Lots, best_units, lots_of
from certiclust.dsom.sample import Sample, UnitSums
from certiclust.dsom.spaces import Space
from certiclust.dsom.tuning import LANDMARKS, RANDOM_START_WIDTH, WIDTH_PER_SIDE, WIDTH_RANGE

STARTS = ("mds", "random")


class Placement(NamedTuple):
    labels: Ints
    dissimilarities: Floats
    """Of each unit (row) to each item (column)."""

    @property
    def errors(self) -> Floats:
        return self.dissimilarities[self.labels, np.arange(len(self.labels))]


@dataclass(frozen=True, eq=False)
class Codebook(ABC):
    """An item's unit depends on its own dissimilarities alone, to the last bit, so `predict` repeats `labels_`."""

    grid: Grid
    members: Ints
    """The training items that others are measured against, by their place in the sample."""
    prototypes: Ints
    """The training item that stands for each unit."""
    between_units: Floats
    seed: int

    def anchors(self, space: Space, sample: Sample) -> NDArray[Any]:
        """What must be remembered of the fitted space to measure new items."""
        return space.anchors(sample.indices[self.members])

    def place(self, space: Space, anchors: NDArray[Any]) -> Iterator[Placement]:
        """Place the items block by block."""
        for start in range(0, len(space), space.block_size):
            measured = self._measure(space, anchors, slice(start, start + space.block_size))
            yield self._match(measured, lots_of(measured, self.seed))

    @abstractmethod
    def _measure(self, space: Space, anchors: NDArray[Any], block: slice) -> Floats:
        """How far each unit (row) is from each item of the block (column)."""

    @abstractmethod
    def _match(self, measured: Floats, lots: Lots) -> Placement: ...


class Epoch(NamedTuple):
    number: int
    """Counted from 1."""
    sigma: float
    quantization_error: float
    """The weighted mean dissimilarity of the training items to their units."""
    moved: float
    """The share of the training items that changed their unit."""
    collisions: int


class Matches(NamedTuple):
    labels: Ints
    dissimilarities: Reals
    """Of each item to its unit."""
    collisions: int = 0


class Learner(ABC):
    """A map in training. Subclasses say what a prototype is."""

    squared: bool
    """Whether the prototypes come from the sums of squared dissimilarities."""

    def __init__(self, sample: Sample, grid: Grid, rng: np.random.Generator) -> None:
        self.sample, self.grid, self.rng = sample, grid, rng
        self.sums = UnitSums(sample, len(grid), self.squared)
        # Drawn once: with new lots in every epoch, tied items would never settle.
        self.lots = rng.integers(2**64, size=len(sample), dtype=np.uint64)

    def train(self, start: str, widths: Floats) -> Iterator[Epoch]:
        labels = ordered_labels(self.sample, self.grid, self.rng) if start == "mds" else self._random_labels(widths[0])
        for number, sigma in enumerate(widths.tolist(), start=1):
            self.sums.move_to(labels)
            step = self.step(self.grid.neighborhood(sigma))
            error = float(self.sample.weights @ step.dissimilarities) / len(labels)
            yield Epoch(number, sigma, error, float(np.mean(step.labels != labels)), step.collisions)
            labels = step.labels

    @abstractmethod
    def step(self, influence: Floats) -> Matches:
        """Update the prototypes from `sums`, and match the items to them."""

    @abstractmethod
    def finish(self) -> Codebook:
        """The map as the last step left it."""

    def match(self, prototypes: Ints, influence: Floats) -> Matches:
        """Match the items to prototypes that are items themselves."""
        rows = self.sample.table[prototypes].astype(self.sample.precision, copy=False)
        labels = self._best_units(prototypes, rows, influence)
        return Matches(labels, rows[labels, np.arange(len(labels))])

    def _best_units(self, prototypes: Ints, rows: Reals, influence: Floats) -> Ints:
        return best_units(rows, self.lots)

    def _random_labels(self, sigma: float) -> Ints:
        prototypes = self.rng.choice(len(self.sample), len(self.grid), replace=False)
        return self.match(prototypes, self.grid.neighborhood(sigma)).labels


def ordered_labels(sample: Sample, grid: Grid, rng: np.random.Generator) -> Ints:
    """The ordered start: the items cut evenly along their two main axes, the first along the grid's long side."""
    first, second = _main_axes(sample, rng)
    across, down = (first, second) if grid.columns >= grid.rows else (second, first)
    labels = np.empty(len(sample), np.int64)
    for row, items in enumerate(np.array_split(np.argsort(down, kind="stable"), grid.rows)):
        columns = np.arange(len(items)) * grid.columns // len(items)
        labels[items[np.argsort(across[items], kind="stable")]] = row * grid.columns + columns
    return labels


def _main_axes(sample: Sample, rng: np.random.Generator) -> Floats:
    """Classical scaling, from the squared dissimilarities to a few landmarks."""
    if len(sample) == 1:
        return np.zeros((2, 1))
    landmarks = np.sort(rng.permutation(len(sample))[:LANDMARKS])
    squares = np.square(sample.table[landmarks], dtype=sample.precision)
    squares /= squares.max() or 1.0
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    vectors = eigh(squares @ squares.T, subset_by_index=(len(landmarks) - 2, len(landmarks) - 1))[1].T[::-1]
    if len(vectors) < 2:  # LAPACK's search by index can miss eigenvalues that tie, as those of equidistant items do.
        vectors = eigh(squares @ squares.T)[1].T[:-3:-1]
    axes: Floats = vectors @ squares
    axes[axes[:, 0] > 0] *= -1  # The sign of an eigenvector differs between builds of LAPACK.
    return axes


def schedule(sigma: Any, n_epochs: Any, grid: Grid, start: str, defaults: tuple[float, float]) -> Floats:
    """The width of the neighbourhood in each epoch, falling geometrically."""
    first_per_side, last_width = (RANDOM_START_WIDTH, defaults[1]) if start == "random" else defaults
    if sigma is None:
        sigma = min(last_width, WIDTH_PER_SIDE * len(grid) ** 0.5)
    if np.shape(sigma) not in ((), (2,)):
        raise InputError(f"sigma must be the last width or a pair (first, last), not {sigma!r}")
    widths = [check_number(width, "sigma", *WIDTH_RANGE) for width in (sigma if np.ndim(sigma) else [sigma])]
    first = widths[0] if len(widths) == 2 else max(first_per_side * max(grid.rows, grid.columns), widths[0])
    return np.geomspace(widths[-1], first, check_integer(n_epochs, "n_epochs"))[::-1]
