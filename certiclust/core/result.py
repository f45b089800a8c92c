"""What a k-means solver returns."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import networkx

    from certiclust.core.arrays import Floats, Ints
    from certiclust.core.rules import Rules

DEFAULT_GAP = 1e-4


class Status(StrEnum):
    """Why a run ended. The clustering and the lower bound are valid in every case."""

    OPTIMAL = "optimal"
    """The gap that was asked for is proved."""
    TIME_LIMIT = "time_limit"
    """The time ran out first, or what was left of it could neither finish the proof nor cut the gap by much."""
    NODE_LIMIT = "node_limit"
    """The limit on nodes was reached first."""
    STALLED = "stalled"
    """The method can raise the bound no further, so more time would not help."""
    INTERRUPTED = "interrupted"
    """Ctrl-C or the callback stopped the run."""


def relative_gap(objective: float, lower_bound: float) -> float:
    """The share of the objective that the bound leaves unproved."""
    if objective == 0:
        return 0.0 if lower_bound >= 0 else math.inf
    return (objective - lower_bound) / abs(objective)


def is_proved(objective: float, lower_bound: float, gap: float) -> bool:
    """Whether a result may be called optimal. Every solver asks here."""
    return relative_gap(objective, lower_bound) <= gap


def outlook_text(remaining: float) -> str:
    """One significant digit is all that an estimate of the time to a proof can claim."""
    for unit, seconds, most in ("s", 1, 95), ("min", 60, 95), ("h", 3600, 24):
        if remaining < most * seconds:
            return f"a proof should take about {max(1, float(f'{remaining / seconds:.1g}')):.0f} {unit} more"
    return "no proof is in reach"


@dataclass(frozen=True, slots=True)
class Progress:
    """The state of a run at one moment."""

    seconds: float
    nodes: int
    objective: float
    lower_bound: float
    remaining: float | None = field(default=None, kw_only=True)
    """The estimated seconds until the gap is proved. Infinite if no proof is in reach, and None if unknown."""

    @property
    def gap(self) -> float:
        return relative_gap(self.objective, self.lower_bound)


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A clustering, and a proof of how far from the best it can be.

    Attributes
    ----------
    labels : ndarray of shape (n_samples,)
        The cluster of each row. Clusters are numbered in the lexicographic order of their centres. Under rules,
        fixed centres come first, only clusters with the same limits are ordered, and outliers have the label -1.
    centers : ndarray of shape (n_clusters, n_features)
    objective : float
        The weighted sum of squared distances from the rows to their centres.
    lower_bound : float
        No clustering costs less.
    status : Status
        Why the run ended. It compares equal to its string, such as "optimal".
    nodes : int
        The number of search nodes that were bounded.
    seconds : float
        Wall time, without compilation.
    history : tuple of Progress
        The objective and the bound over time.
    tree : networkx.DiGraph or None
        The search tree, if `keep_tree` asked for it.
    advice : str
        If the gap was not proved: whether more time would help.
    breaks : ndarray of shape (n_clusters + 1,) or None
        For data with one column: the class breaks. None under rules, which may make classes overlap.
    rules : Rules or None
        The checked rules that the labels obey, if any were given. The bound is for the clusterings that obey them.
    """

    labels: Ints
    centers: Floats
    objective: float
    lower_bound: float
    status: Status
    nodes: int
    seconds: float
    history: tuple[Progress, ...] = ()
    tree: networkx.DiGraph | None = None
    advice: str = ""
    breaks: Floats | None = None
    rules: Rules | None = None

    @property
    def loads(self) -> Floats | None:
        """Under rules, the sum of `row_size` over each cluster."""
        return None if self.rules is None else self.rules.loads(self.labels)

    @property
    def n_fixed(self) -> int:
        """How many of the first centres were given as `fixed_centers`."""
        return 0 if self.rules is None else len(self.rules.fixed_centers)

    @property
    def gap(self) -> float:
        """`(objective - lower_bound) / objective`, and 0 when the objective is 0."""
        return relative_gap(self.objective, self.lower_bound)

    def __repr__(self) -> str:
        return (
            f"<Result {status_text(self)}: {len(self.labels):,} rows in {len(self.centers)} clusters, "
            f"objective {self.objective:.8g}, lower bound {self.lower_bound:.8g}, gap {self.gap:.2g}, "
            f"{self.nodes:,} node{'s' * (self.nodes != 1)}, {self.seconds:.3g} s>"
        )


def is_ruled(result: Result) -> bool:
    """Whether any of its rules can forbid a clustering."""
    return result.rules is not None and bool(result.rules.kinds)


def status_text(result: Result) -> str:
    """The status for a reader, who would take "optimal" at its word whatever gap was asked for."""
    return "gap reached" if result.status == Status.OPTIMAL and result.gap > DEFAULT_GAP else result.status
