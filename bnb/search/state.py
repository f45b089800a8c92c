"""All that a search knows, as data. A search that is given it goes on from where it stopped."""

import math
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from certiclust.bnb.contract import Evidence, Region
from certiclust.core.clustering import Clustering


class Fate(StrEnum):
    OPEN = "open"
    BRANCHED = "branched"
    PRUNED = "pruned"
    INFEASIBLE = "infeasible"
    EXHAUSTED = "exhausted"
    """Closed below the target, since its bound can do no more."""


@dataclass(eq=False, slots=True)
class Node:
    number: int
    parent: int | None
    region: Region
    evidence: Evidence
    proved_at: int
    """The node that the evidence was found for: this one or an ancestor."""
    stints: int = 0
    fate: Fate = Fate.OPEN
    forecast: float | None = None
    next_rise: float | None = None
    warm_start: Any = None
    """Private to the bound, and never needed."""

    @property
    def value(self) -> float:
        return self.evidence.value

    def __lt__(self, other: "Node") -> bool:
        return (self.evidence.value, self.number) < (other.evidence.value, other.number)


@dataclass(eq=False)
class SearchState:
    incumbent: Clustering
    open: list[Node]
    closed: list[Node] | None
    """The nodes that were branched or dropped, if the caller keeps them."""
    least_closed: float = math.inf
    """The least bound of a node that was dropped. It may still hold the optimum."""
    in_hand: list[Node] = field(default_factory=list)
    """Open nodes whose stint is under way, the oldest first."""
    created: int = 1
    started: int = 0
    """The number of nodes that have had a stint."""
    work: float = 0.0
    next_exploration: float = 0.0
    """The work at which the heuristic runs again."""

    @staticmethod
    def at_root(incumbent: Clustering, region: Region, evidence: Evidence, keep_nodes: bool) -> "SearchState":
        return SearchState(incumbent, [Node(0, None, region, evidence, 0)], [] if keep_nodes else None)

    def forecast(self, target: float) -> float | None:
        """The work that closing the open nodes should take, from a sample of them. None if some cannot tell."""
        stride = 1 + (len(self.open) + len(self.in_hand)) // 200
        forecasts = [node.forecast for node in self.open[::stride] + self.in_hand[::stride] if node.value < target]
        known = [forecast for forecast in forecasts if forecast is not None]
        return stride * sum(known) if len(known) == len(forecasts) else None

    @property
    def lower_bound(self) -> float:
        return min([self.least_closed, *(node.value for node in self.open + self.in_hand)])
