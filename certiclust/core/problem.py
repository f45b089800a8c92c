"""The k-means problem in the form that the search works on."""

from dataclasses import dataclass, field, fields
from enum import Flag, auto
from typing import Any

from certiclust.core.arrays import Floats


class Rule(Flag):
    """What a clustering must obey, besides having k clusters. Each bound declares the kinds that it is valid under."""

    NONE = 0
    SIZES = auto()
    LINKS = auto()
    FIXED_CENTERS = auto()
    OUTLIERS = auto()
    RESTRICTIONS = SIZES | LINKS | FIXED_CENTERS
    """These can only raise the optimum, so a bound on plain k-means over all centres holds under them too."""


@dataclass(frozen=True, eq=False)
class Problem:
    """Distinct points with positive weights, more of them than clusters.

    `solve` centres the points, turns them to their principal axes (widest first), scales them to an extent
    near 1 and orders them so that neighbours in the array are neighbours in space. Bounds run faster for that,
    but are valid for any points. Costs have no natural unit here: measure them against the incumbent's.
    """

    points: Floats
    weights: Floats
    k: int
    rules: Rule = Rule.NONE
    columns: Floats | None = None
    """Shape (d, d): `points @ columns` runs along the caller's own columns again, if they were turned whole."""
    derived: dict[str, Any] = field(default_factory=dict, repr=False, kw_only=True)
    """Indexes built from the points on first use. They are rebuilt, not pickled."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Problem, tuple(getattr(self, item.name) for item in fields(self) if not item.kw_only)
