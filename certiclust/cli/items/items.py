"""What a reader of items returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from certiclust.core.arrays import Floats, Ints
from certiclust.files.table import Table


@dataclass(frozen=True, eq=False)
class Items:
    X: Any
    names: Sequence[str]
    """Of each item in X."""
    noun: str
    metric: str = "precomputed"
    metric_params: dict[str, Any] | None = None
    weights: Floats | None = None
    table: Table | None = None
    kept: Ints | None = None
    """The rows of the table that are the items, if they come from one."""
    left_out: Sequence[str] = ()
    """The names of the items that are in the file but not in X, if they come from no table."""
