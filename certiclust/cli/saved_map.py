"""The JSON that `som --save` writes: all that `assign` needs to place new items on the map."""

from dataclasses import asdict, fields
from typing import Any, NamedTuple

import numpy as np

from certiclust.cli.inputs import measurable
from certiclust.cli.saved import STEPS_VERSION, SavedData, describe_data, saved_data
from certiclust.core.arrays import Floats, Ints
from certiclust.dsom.estimator import MapEstimator
from certiclust.dsom.grid import Grid
from certiclust.dsom.learners import MatchingRule, MedianCodebook, RelationalCodebook
from certiclust.dsom.spaces import as_space
from certiclust.dsom.training import Codebook
from certiclust.files import Items
from certiclust.records.features import Features


class SavedMap(NamedTuple):
    data: SavedData | None
    """None for a map of strings."""
    metric: str
    metric_params: dict[str, Any]
    codebook: Codebook
    anchors: Any
    prototypes: list[str]
    regions: Ints | None

    def place(self, X: Any) -> tuple[Ints, Floats]:
        """The unit of each string or prepared point, and its dissimilarity to that unit."""
        space = as_space(*measurable(X, self.metric), self.metric_params)
        placements = [(own.labels, own.errors) for own in self.codebook.place(space, self.anchors)]
        labels, errors = map(np.concatenate, zip(*placements, strict=True))
        return labels, errors


def describe_map(items: Items, som: MapEstimator, prototypes: list[str], regions: Ints | None) -> dict[str, Any]:
    space = as_space(*measurable(items.X, items.metric))  # Some metrics estimate scales from the fitted rows.
    return (describe_data(items.dataset) if isinstance(items.dataset, Features) else {}) | {
        "format_version": STEPS_VERSION,
        "metric": items.metric,
        "metric_params": dict(getattr(space, "params", {})),
        "prototypes": prototypes,
        "regions": regions,
        "anchors": som._anchors,
        "codebook": asdict(som._codebook),
    }


def saved_map(source: str, record: dict[str, Any]) -> SavedMap:
    own = record["codebook"]
    grid = Grid.checked((own["grid"]["rows"], own["grid"]["columns"]), own["grid"]["topology"])
    kind = MedianCodebook if "rule" in own else RelationalCodebook
    parts: dict[str, Any] = {f.name: np.array(v) if isinstance(v := own[f.name], list) else v for f in fields(kind)}
    if kind is MedianCodebook:
        parts["rule"] = MatchingRule(*own["rule"])
    parts["grid"] = grid
    codebook = kind(**parts)
    data = saved_data(source, record) if "columns" in record else None
    anchors = np.array(record["anchors"], float if data else object)
    regions = None if record["regions"] is None else np.array(record["regions"], np.int64)
    params = {name: np.array(value, float) for name, value in record["metric_params"].items()}
    saved = SavedMap(data, str(record["metric"]), params, codebook, anchors, list(record["prototypes"]), regions)
    _check_shapes(saved)
    return saved


def _check_shapes(saved: SavedMap) -> None:
    """The kernels check no index."""
    book, u, m = saved.codebook, len(saved.codebook.grid), len(saved.codebook.members)
    shapes: list[tuple[Any, tuple[int, ...]]] = [(saved.prototypes, (u,))]
    shapes += [] if saved.regions is None else [(saved.regions, (u,))]
    row, are_units = (len(saved.data.steps.coordinates),) if saved.data else (), True
    if isinstance(book, MedianCodebook):
        shapes += [(book.weights, (u, u)), (saved.anchors, (u, *row))]
    elif isinstance(book, RelationalCodebook):
        shapes += [(book.units, (m,)), (book.weights, (m,)), (book.shares, (u, u)), (book.spreads, (u,))]
        shapes += [(book.handicaps, (u,)), (saved.anchors, (u if saved.metric in ("euclidean", "l2") else m, *row))]
        are_units = book.units.dtype.kind == "i" and bool(np.isin(book.units, range(u)).all())
    if not are_units or any(np.shape(array) != shape for array, shape in shapes):
        raise ValueError("its arrays do not fit its grid")
