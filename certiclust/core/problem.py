"""The k-means problem in the form that the search works on."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from enum import Flag, auto
from functools import wraps
from typing import Any, NamedTuple, TypeVar

from certiclust.core.arrays import Floats, Ints

Index = TypeVar("Index")


class Rule(Flag):
    """What a clustering must obey, besides having k clusters. Each bound declares the kinds that it is valid under."""

    NONE = 0
    SIZES = auto()
    LINKS = auto()
    FIXED_CENTERS = auto()
    OUTLIERS = auto()
    MEMBER_ROWS = auto()
    RESTRICTIONS = SIZES | LINKS | FIXED_CENTERS | MEMBER_ROWS
    """These can only raise the optimum, so a bound on plain k-means over all centres holds under them too."""


class WorkingRules(NamedTuple):
    """Rules on the points of a `Problem`. A point stands for a group of must-linked rows, and may have no weight.

    If rows are left out, they form one more cluster after the k others, in which a point costs nothing.
    """

    inner: Floats
    """Shape (n,): the sum of squares within each point, which it adds to the cost unless it is left out."""
    amounts: Floats
    """Shape (measures, n): what each point adds to a cluster's load in each measure, such as size or rows."""
    least: Floats
    most: Floats
    """Shape (clusters, measures): the limits on the loads, infinite where there is none."""
    types: Ints
    """Shape (clusters,): for each cluster, the first one that the rules cannot tell from it."""
    fixed: Floats
    """Shape (fixed, d): the centres of the first clusters."""
    apart: Ints
    """Shape (pairs, 2): points that share none of the k clusters."""
    rows: int
    """How many rows were merged into the points. It bounds the length of the sums in weights and amounts."""
    tallies: int = 0
    """So many measures, the last ones, count the members in a class of points whose other amounts are all the same.
    Only branching limits them."""

    @property
    def classes(self) -> Floats:
        """Shape (tallies, n): the amounts of the tallies, which are 1 for the points of each one's class."""
        return self.amounts[len(self.amounts) - self.tallies :]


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
    working_rules: WorkingRules | None = None
    """Present if `rules` names any. Points may then be equal, weightless or fewer than the clusters."""
    derived: dict[str, Any] = field(default_factory=dict, repr=False, kw_only=True)
    """Indexes built from the points on first use. They are rebuilt, not pickled."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Problem, tuple(getattr(self, item.name) for item in fields(self) if not item.kw_only)


def built_once(build: Callable[[Problem], Index]) -> Callable[[Problem], Index]:
    """Keep a function's value in `Problem.derived`, which problems that differ only in k may share."""
    name = build.__name__

    @wraps(build)
    def look_up(problem: Problem) -> Index:
        if name not in problem.derived:
            problem.derived[name] = build(problem)
        index: Index = problem.derived[name]
        return index

    return look_up
