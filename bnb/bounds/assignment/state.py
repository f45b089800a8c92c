"""The state of a node between rounds."""

import math
from dataclasses import dataclass

from certiclust.bnb.bounds.assignment import tuning
from certiclust.bnb.bounds.assignment.policy import Purpose, whole_work
from certiclust.bnb.bounds.assignment.prices import carry_prices, first_prices
from certiclust.bnb.bounds.assignment.proof.bound import Proof
from certiclust.bnb.bounds.assignment.sites import Heights, Sites
from certiclust.bnb.heuristics.coarsening import Level
from certiclust.core.arrays import Floats
from certiclust.core.clustering import Clustering


@dataclass(eq=False)
class DualState:
    """A step works on a shallow copy, and changes no array in place."""

    level: int
    """The summary that the prices belong to; 0 for the points themselves."""
    prices: Floats
    least_scales: Floats
    sites: Sites
    smoothing: float
    archive: Floats
    """Places that had mass in some round, here or in an ancestor, the latest first."""
    coarseness: float = 1.0
    """How much harder than usual the sites are thinned."""
    masses: Floats | None = None
    """At each site, from the last ascent. None before the first."""
    estimate: float = -math.inf
    """Of the bound, before the last ascent."""
    rounds: int = 0
    seen: Heights | None = None
    """The sites at the present prices, kept while proofs run."""
    discount: float = 0.0
    repeats: int = 0
    """Since the last ascent: the revenue given up to lower high sites, and the proofs that were repeated after that."""
    proof: Proof | None = None
    purpose: Purpose = Purpose.CLOSE
    loose_proof: Proof | None = None
    """A tight proof and a loose one that are under way."""
    hardness: float = 0.0
    """From 0 to 1. It grows with the rounds that a search has needed, and buys each more steps and more sites."""
    work_per_start: float = math.inf
    affordable_starts: float = 0.0
    """Of mean shift: what one cost in the last search, and how many the last ascent's work would justify."""
    ascent_work: float = 0.0
    proof_work: float = 0.0
    loose_work: float = 0.0
    search_work: float = 0.0
    """The nominal seconds spent on each so far."""
    proof_cost: float = 0.0
    """The estimated nominal seconds of a whole tight proof, or 0."""
    estimated_at: float = 0.0
    """The work of the tight proof at that estimate."""
    nodes: float | None = None
    """The last forecast of the nodes in this one's tree."""
    along_columns: bool | None = None
    """Whether proofs are cheaper along the caller's own columns, once that has been estimated."""

    @staticmethod
    def cold(levels: list[Level], incumbent: Clustering) -> "DualState":
        prices, scales = first_prices(levels[-1].problem, incumbent)
        sites = Sites.of(incumbent.centers)
        return DualState(len(levels) - 1, prices, scales, sites, tuning.FIRST_SMOOTHING, sites.places[:0])

    @property
    def forecast(self) -> float | None:
        whole = whole_work(self.nodes, self.ascent_work, self.proof_cost)
        return whole and self._rest_of(whole)

    @property
    def next_rise(self) -> float | None:
        """The work that the tight proof still needs, if one is under way."""
        return None if self.proof is None else self._rest_of(self.proof_cost)

    def _rest_of(self, work: float) -> float:
        """What the tight proof so far leaves of this work. An estimate that it has overrun keeps a share."""
        return max(work - (self.proof.work if self.proof else 0), tuning.LOOSE_SHARE * work)

    def for_children(self, smoothing: float, count: int) -> "DualState":
        child = DualState(
            self.level, self.prices, self.least_scales, self.sites, smoothing, self.archive, self.coarseness
        )
        child.proof_cost, child.nodes = self.proof_cost, self.nodes and max(self.nodes / max(count, 1), 1.0)
        child.affordable_starts, child.hardness = self.affordable_starts, self.hardness
        return child

    def refine(self, levels: list[Level], incumbent: Clustering) -> None:
        """Move to the next finer summary."""
        self.prices = carry_prices(levels, self.level, self.level - 1, self.prices, incumbent.centers)
        self.level, self.estimate, self.rounds = self.level - 1, -math.inf, 0
        self.least_scales = first_prices(levels[self.level].problem, incumbent)[1]
