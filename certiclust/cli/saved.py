"""The JSON that `solve --json` prints, and that `assign` and `--init` read."""

import json
import math
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from certiclust.core.arrays import Floats
from certiclust.core.clustering import class_breaks
from certiclust.core.errors import InputError
from certiclust.core.result import Result
from certiclust.files.cells import name_of, read_bytes
from certiclust.files.dataset import Dataset, Scaling

FORMAT_VERSION = 1  # Raise it when a field changes its meaning. A new field needs no new version.
_PLAIN_FIELDS = ("status", "objective", "lower_bound", "gap", "nodes", "seconds", "advice")


class Saved(NamedTuple):
    columns: list[str]
    named: bool  # If not, the columns are known by their position in a table of `width` columns.
    width: int
    scaling: Scaling | None
    centers: Floats  # In the units that were clustered.
    decimal: str | None
    missing: list[str]


def describe_data(dataset: Dataset) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "columns": dataset.names,
        "has_header": dataset.table.header is not None,
        "table_width": dataset.table.width,
        "decimal": dataset.table.decimal,
        "missing": dataset.table.missing,
        "scaling": dataset.scaling._asdict() if dataset.scaling else None,
    }


def describe_result(dataset: Dataset, result: Result) -> dict[str, Any]:
    """The result's fields. Centres and breaks are in the user's units, and labels cover every row of the file."""
    record = {"k": len(result.centers)}
    record |= {name: getattr(result, name) for name in _PLAIN_FIELDS}
    return record | {
        "centers": dataset.in_user_units(result.centers),
        "scaled_centers": result.centers if dataset.scaling else None,  # Scaling twice could break a tie differently.
        "breaks": class_breaks(dataset.values, result.labels),
        "labels": dataset.on_all_rows(result.labels),
        "history": [asdict(progress) for progress in result.history],
        "tree": None if result.tree is None else _nodes(result.tree),
    }


def finite(value: float) -> float | None:
    """JSON has neither NaN nor infinity."""
    return float(value) if math.isfinite(value) else None


def _nodes(tree: Any) -> list[dict[str, Any]]:
    parents = {child: parent for parent, child in tree.edges}
    nodes = sorted(tree.nodes(data=True))
    return [
        {"node": n, "parent": parents.get(n), "bound": finite(own["bound"]), "fate": own["fate"]} for n, own in nodes
    ]


def read_saved(source: str, k: int | None) -> Saved:
    """Read a saved result. `k` chooses among those of a sweep."""
    refusal = f"{name_of(source)} is not a result of `certiclust solve --json`"
    try:
        record = json.loads(read_bytes(source))
        if record["format_version"] != FORMAT_VERSION:
            raise InputError(
                f"{name_of(source)} has format version {record['format_version']!r}, and this certiclust reads "
                f"version {FORMAT_VERSION}: upgrade it, or solve again"
            )
        result = _choose(name_of(source), record.get("results", [record]), k)
        columns = [str(name) for name in record["columns"]]
        scaling = record["scaling"] and Scaling(*(np.array(record["scaling"][part], float) for part in Scaling._fields))
        centers = np.array(result["scaled_centers" if scaling else "centers"], float)
        marks = record.get("decimal"), list(record.get("missing", []))
        saved = Saved(columns, bool(record["has_header"]), int(record["table_width"]), scaling, centers, *marks)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        cause = f"it has no field {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{refusal}: {cause}") from error
    rows = [*np.atleast_1d(centers), *(scaling or ())]
    fits = centers.ndim == 2 and all(row.shape == (len(columns),) and np.isfinite(row).all() for row in rows)
    if not fits or not columns or (scaling and not scaling.scale.all()):
        raise InputError(f"{refusal}: its centres and scaling need one finite number for each of its columns")
    if len(centers) != result["k"] or len(set(columns)) < len(columns):
        raise InputError(f"{refusal}: it needs k = {result['k']} centres and distinct columns")
    return saved


def _choose(name: str, results: list[dict[str, Any]], k: int | None) -> dict[str, Any]:
    chosen = [result for result in results if k in (None, result["k"])]
    if len(chosen) != 1:
        raise InputError(f"{name} holds k = {', '.join(str(result['k']) for result in results)}: choose one with -k")
    return chosen[0]
