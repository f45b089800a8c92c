"""The JSON that `solve --json` prints, and that `assign` and `--init` read."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from certiclust.core.arrays import Floats
from certiclust.core.clustering import class_breaks
from certiclust.core.errors import InputError
from certiclust.core.result import Result, is_ruled
from certiclust.core.rules import OUTLIER, Rules
from certiclust.files.cells import name_of, read_bytes
from certiclust.files.dataset import Scaling
from certiclust.records.columns import distances_to
from certiclust.records.drift import Spread
from certiclust.records.features import Features
from certiclust.records.preparation import Preparation

# A new field needs no new version, unless a reader that ignored it would give wrong labels, as with `steps`.
PLAIN_VERSION, STEPS_VERSION = 1, 2
_PLAIN_FIELDS = ("status", "objective", "lower_bound", "gap", "nodes", "seconds", "advice")
_HISTORY_FIELDS = ("seconds", "nodes", "objective", "lower_bound")
_STEPS = ("fill", "log", "places", "categories")


class SavedData(NamedTuple):
    """How the columns of a table were found, read and prepared."""

    source: str
    steps: Preparation
    named: bool  # If not, the columns are known by their position in a table of `width` columns.
    width: int
    decimal: str | None
    missing: list[str]


class Saved(NamedTuple):
    data: SavedData
    centers: Floats  # In the units that were clustered.
    shares: Floats  # Of the rows in clusters.
    spread: Spread | None
    has_rules: bool


def describe_data(dataset: Features) -> dict[str, Any]:
    steps = {name: own for name in _STEPS if (own := getattr(dataset.preparation, name))}
    return {
        "format_version": STEPS_VERSION if steps else PLAIN_VERSION,
        "columns": dataset.names,
        "has_header": dataset.table.header is not None,
        "table_width": dataset.table.width,
        "decimal": dataset.table.decimal,
        "missing": dataset.table.missing,
        "steps": steps,
        "scaling": dataset.scaling._asdict() if dataset.scaling else None,
    }


def describe_result(dataset: Features, result: Result) -> dict[str, Any]:
    """The result's fields. Centres and breaks are in the user's units, and labels cover every row of the file."""
    steps, inside = dataset.preparation, result.labels != OUTLIER
    record = {"k": len(result.centers)} | {name: getattr(result, name) for name in _PLAIN_FIELDS}
    has_breaks = len(steps.numbers) == len(steps.columns) == 1 and not is_ruled(result)
    distances = distances_to(dataset.points, result.centers, result.labels)[inside]
    has_value = inside & ~np.isnan(dataset.values[:, 0])
    return record | {
        "centers": steps.undo(result.centers).cells(),
        # Preparing them again could break a tie differently.
        "scaled_centers": None if steps.keeps_units else result.centers,
        "breaks": class_breaks(dataset.values[has_value], result.labels[has_value]) if has_breaks else None,
        "spread": Spread.of(dataset.records, distances)._asdict(),
        "rules": result.rules and _rules(result.rules),
        "loads": result.loads,
        "labels": dataset.on_all_rows(result.labels),
        "history": [{name: getattr(progress, name) for name in _HISTORY_FIELDS} for progress in result.history],
        "tree": None if result.tree is None else _nodes(result.tree),
    }


def _rules(rules: Rules) -> dict[str, Any]:
    """The limits of each cluster, and how many there are of the other rules."""
    limits = {"size_min": rules.size_min, "size_max": list(map(finite, rules.size_max)), "outliers": rules.outliers}
    return limits | {name: len(getattr(rules, name)) for name in ("must_link", "cannot_link", "fixed_centers")}


def finite(value: float) -> float | None:
    """JSON has neither NaN nor infinity."""
    return float(value) if math.isfinite(value) else None


def _nodes(tree: Any) -> list[dict[str, Any]]:
    parents = {child: parent for parent, child in tree.edges}
    nodes = sorted(tree.nodes(data=True))
    return [
        {"node": n, "parent": parents.get(n), "bound": finite(own["bound"]), "fate": own["fate"]} for n, own in nodes
    ]


@contextmanager
def opened(source: str) -> Iterator[dict[str, Any]]:
    """The fields of a saved file. Whatever the block finds wrong with them becomes one message."""
    try:
        record = json.loads(read_bytes(source))
        if record["format_version"] not in (PLAIN_VERSION, STEPS_VERSION):
            raise InputError(
                f"{name_of(source)} has format version {record['format_version']!r}, and this certiclust reads "
                f"up to version {STEPS_VERSION}: upgrade it, or solve again"
            )
        yield record
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, IndexError) as error:
        cause = f"it has no field {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{name_of(source)} is not a result of `certiclust solve --json` or `som --save`: {cause}"
        ) from error


def saved_data(source: str, record: dict[str, Any]) -> SavedData:
    columns, own = [str(name) for name in record["columns"]], record.get("steps", {})
    scaling = record["scaling"] and Scaling(*(np.array(record["scaling"][part], float) for part in Scaling._fields))
    categories = {name: list(map(str, names)) for name, names in own.get("categories", {}).items()}
    fill = {name: str(value) if name in categories else float(value) for name, value in own.get("fill", {}).items()}
    log, places = {name: float(unit) for name, unit in own.get("log", {}).items()}, list(own.get("places", []))
    steps = Preparation(columns, fill, log, places, categories, scaling)
    if not columns or len(set(columns)) < len(columns):
        raise ValueError("it needs distinct columns")
    are_units = all(name in steps.numbers and 0 < unit < math.inf for name, unit in log.items())
    if not (are_units and {*fill, *places, *categories} <= set(columns) and len(places) in (0, 2)):
        raise ValueError("its steps do not fit its columns")
    if scaling and not _check_rows(np.array(scaling), steps)[1].all():
        raise ValueError("a scale is 0")
    marks = record.get("decimal"), list(record.get("missing", []))
    return SavedData(source, steps, bool(record["has_header"]), int(record["table_width"]), *marks)


def saved_result(source: str, record: dict[str, Any], k: int | None) -> Saved:
    """`k` chooses among the results of a sweep."""
    data, result = saved_data(source, record), _choose(name_of(source), record.get("results", [record]), k)
    centers = _check_rows(
        np.array(result["centers" if data.steps.keeps_units else "scaled_centers"], float), data.steps
    )
    if len(centers) != result["k"]:
        raise ValueError(f"it needs k = {result['k']} centres")
    labels = np.array(result.get("labels", []), float)
    sizes = np.bincount(labels[(labels >= 0) & (labels < len(centers))].astype(np.int64), minlength=len(centers))
    spread = (own := result.get("spread")) and Spread(
        float(own["reach"]), {name: [float(low), float(high)] for name, (low, high) in own["usual"].items()}
    )
    return Saved(data, centers, sizes / (sizes.sum() or np.nan), spread, bool(result.get("rules")))


def _check_rows(rows: Floats, steps: Preparation) -> Floats:
    if rows.shape[1:] != (len(steps.coordinates),) or not np.isfinite(rows).all():
        raise ValueError("its centres and scaling need one finite number for each of its columns")
    return rows


def _choose(name: str, results: list[dict[str, Any]], k: int | None) -> dict[str, Any]:
    chosen = [result for result in results if k in (None, result["k"])]
    if len(chosen) != 1:
        raise InputError(f"{name} holds k = {', '.join(str(result['k']) for result in results)}: choose one with -k")
    return chosen[0]
