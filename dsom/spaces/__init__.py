"""Items with a dissimilarity, in every form that users bring them."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

from certiclust.core.errors import InputError
from certiclust.dsom.spaces.base import Objects, Space
from certiclust.dsom.spaces.graphs import Nodes
from certiclust.dsom.spaces.strings import Strings, holds_strings, is_edit_distance
from certiclust.dsom.spaces.tables import Precomputed, Vectors

__all__ = ["Metric", "Space", "as_space"]

Metric = str | Callable[..., float]


def as_space(X: Any, metric: Metric, params: Mapping[str, Any] | None = None, workers: int = 1) -> Space:
    """Validate the items to be mapped, and pair them with their dissimilarity."""
    params = dict(params or {})
    if not isinstance(metric, str) and not callable(metric):
        raise InputError(f"metric must be a name or a function of two items, not {metric!r}")
    if "networkx" in sys.modules and isinstance(X, sys.modules["networkx"].Graph):  # No graph exists before its import.
        if metric not in ("precomputed", "shortest_path"):
            raise InputError(f"a graph is mapped by its shortest paths, not by {metric!r}: leave metric out")
        return Nodes.of_graph(X, params)
    if metric == "shortest_path":
        raise InputError(f"metric='shortest_path' needs a networkx graph, not a {type(X).__name__}")
    if callable(metric) and not str(getattr(metric, "__module__", "")).startswith("rapidfuzz"):
        return Objects(X, metric, params)
    if callable(metric) or is_edit_distance(metric) or holds_strings(X):
        return Strings(X, metric, params, workers)
    if metric != "precomputed":
        return Vectors(X, metric, params)
    if params:
        raise InputError("metric_params has no use with a precomputed matrix: leave it out")
    return Precomputed.of_matrix(X)
