"""Strings under rapidfuzz's edit distances."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import distance, process

from certiclust.core.arrays import Ints
from certiclust.core.errors import InputError
from certiclust.core.validation import check_choice
from certiclust.dsom.arrays import Table
from certiclust.dsom.spaces.base import Space, as_objects, first_equal

_COUNTING: dict[str, Any] = {
    "levenshtein": distance.Levenshtein,
    "damerau_levenshtein": distance.DamerauLevenshtein,
    "osa": distance.OSA,
    "indel": distance.Indel,
    "lcs": distance.LCSseq,
    "hamming": distance.Hamming,
    "prefix": distance.Prefix,
    "postfix": distance.Postfix,
}
STRING_METRICS: dict[str, Callable[..., float]] = {
    **{name: module.distance for name, module in _COUNTING.items()},
    **{f"normalized_{name}": module.normalized_distance for name, module in _COUNTING.items()},
    "jaro": distance.Jaro.distance,
    "jaro_winkler": distance.JaroWinkler.distance,
}


class Strings(Space):
    """rapidfuzz also compares lists and tuples of tokens, so those count as strings."""

    def __init__(self, X: Any, metric: str | Callable[..., float], params: Mapping[str, Any], workers: int) -> None:
        if metric == "precomputed":
            raise InputError("X holds strings: pass a metric for them, such as metric='normalized_levenshtein'")
        if isinstance(metric, str):
            check_choice(metric, "the metric of strings", STRING_METRICS)
        self.items = self.names = as_objects(X)
        scorer, arguments = STRING_METRICS[metric] if isinstance(metric, str) else metric, dict(params)
        self.options: dict[str, Any] = {"scorer": scorer, "scorer_kwargs": arguments, "workers": workers}
        self.options["processor"] = arguments.pop("processor", None)
        self.reader = partial(Strings, metric=metric, params=params, workers=workers)
        for index, item in enumerate(self.items):
            if not isinstance(item, str | bytes | list | tuple):
                raise InputError(f"item {index} is {item!r}, not a string: drop it, or pass one column of strings")

    def first_twins(self) -> Ints:
        return first_equal(tuple(item) if isinstance(item, list) else item for item in self.items)

    def _measure(self, anchors: NDArray[Any], items: NDArray[Any]) -> Table:
        table: Table = process.cdist(anchors.tolist(), items.tolist(), dtype=np.float32, **self.options)
        return table


def is_edit_distance(metric: str | None) -> bool:
    """Whether the name alone shows that the items are strings. SciPy has a "hamming" too."""
    return metric in STRING_METRICS and metric != "hamming"


def holds_strings(X: Any) -> bool:
    """Whether X is a string, or one column in which an early entry is a string."""
    if hasattr(X, "iloc"):
        X = np.asarray(X.iloc[:100])
    if isinstance(X, np.ndarray):
        X = X[:100].ravel() if X.ndim > 0 and X.size == len(X) else ()
    return isinstance(X, Sequence | np.ndarray) and any(isinstance(item, str | bytes) for item in X[:100])
