"""A finished map: what it takes to place any item on it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from certiclust.core.arrays import Floats, Ints
from certiclust.dsom.grid import Grid
from certiclust.dsom.matching import Lots, lots_of
from certiclust.dsom.sample import TrainingSample
from certiclust.dsom.spaces import Space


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

    def anchors(self, space: Space, sample: TrainingSample) -> NDArray[Any]:
        """What must be remembered of the fitted space to measure new items."""
        return space.anchors(sample.indices[self.members])

    def place(self, space: Space, anchors: NDArray[Any]) -> Iterator[Placement]:
        """Place the items block by block."""
        for block in space.blocks():
            measured = self._measure(space, anchors, block)
            yield self._match(measured, lots_of(measured, self.seed))

    @abstractmethod
    def _measure(self, space: Space, anchors: NDArray[Any], block: slice) -> Floats:
        """How far each unit (row) is from each item of the block (column)."""

    @abstractmethod
    def _match(self, measured: Floats, lots: Lots) -> Placement: ...
