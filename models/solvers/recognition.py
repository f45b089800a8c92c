"""What the added rows of `mssc` are: rules that `certiclust.solve` knows, other linear rows, or beyond `solve_bnb`."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from certiclust.core.arrays import Bools, Floats, Ints
from certiclust.core.errors import InputError
from certiclust.models.formulations.base import Model
from certiclust.models.guards import additions, asymmetry, has_binary_assignment
from certiclust.models.reading import Program
from certiclust.models.tuning import ROUNDING, TOLERANCE


def refuse_beyond_linear_rows(model: Model, whole: Program, part: Program) -> None:
    """Make sure that `part`, the program without distances, says all that was added to the model."""
    way_out = "so solve_bnb cannot honour it: use solve_highs or solve_scip"
    if not model.formulation.has_cost_as_built(model):
        raise InputError(f"the objective is not the cost as it was built, {way_out}")
    if not has_binary_assignment(model):
        raise InputError(f"b is no longer binary, {way_out}")
    kept = set(map(id, part.constraints))
    for row in (row for row, _ in additions(model) if id(row) not in kept):
        raise InputError(f"{row.name} is not linear, or holds d or d_star, {way_out}")
    is_bounded = whole.columns_of("d", "d_star") & ((whole.lower != 0) | np.isfinite(whole.upper) | whole.integer)
    for column in np.flatnonzero(is_bounded | whole.columns_of("mu") & whole.integer):
        raise InputError(f"{whole.variables[column].name} has a bound or a domain of your own, {way_out}")
    for column in np.flatnonzero(is_in_rows(part) & np.isinf(part.upper - part.lower)):
        raise InputError(f"{part.variables[column].name} lacks a bound, which solve_bnb needs: give it both")


def is_in_rows(program: Program) -> Bools:
    return np.bincount(program.matrix.indices, minlength=len(program.variables)) > 0


def implied_ranges(program: Program) -> Floats:
    """Shape (2, columns): the bounds, narrowed by the rows that hold one column. A clash is left to the rows."""
    own = np.array([program.lower, program.upper])
    rows = np.flatnonzero((np.diff(program.matrix.indptr) == 1) & (program.row_lower <= program.row_upper))
    single, ranges = program.matrix[rows], own.copy()
    limits = np.sort(np.array([program.row_lower[rows], program.row_upper[rows]]) / single.data, axis=0)
    np.maximum.at(ranges[0], single.indices, np.nextafter(limits[0], -np.inf))
    np.minimum.at(ranges[1], single.indices, np.nextafter(limits[1], np.inf))
    return np.where(ranges[0] <= ranges[1], ranges, own)


def like_clusters(program: Program, k: int) -> list[Ints]:
    """The sets of clusters that can trade numbers without changing the program."""
    sets: list[list[int]] = []
    rows = np.flatnonzero(~program.rows_of("assign"))  # Those are alike unless bounds differ.
    for cluster in range(k):
        for alike in sets:
            swapped = np.arange(k)
            swapped[[alike[0], cluster]] = cluster, alike[0]
            if asymmetry(program, swapped, rows) is None:
                alike.append(cluster)
                break
        else:
            sets.append([cluster])
    return [np.array(alike) for alike in sets]


@dataclass(frozen=True)
class KnownRules:
    """Rules that every solution of the model obeys, so that a bound under them is a bound on the model."""

    options: dict[str, Any]
    """For `certiclust.solve`."""
    order: Ints
    """The model's number of each cluster of `solve`, which takes the fixed centres first."""
    is_complete: bool
    """Whether they stand for every row, and for every bound on `b`."""


def known_rules(model: Model, program: Program) -> KnownRules | None:
    """Read sizes, links, outliers and fixed centres from the rows, however these were written.

    None if the model may leave points out, but does not say how many.
    """
    reader = _RuleReader(model, program)
    if model.formulation.outliers and not reader.outliers:
        return None
    options: dict[str, Any] = {"outliers": reader.outliers or None} | reader.links()
    is_fixed = (reader.boxes[0] == reader.boxes[1]).all(axis=1)
    order = np.argsort(~is_fixed, kind="stable")
    options["fixed_centers"] = reader.boxes[0, is_fixed] if is_fixed.any() else None
    reader.known[[row for row, center in reader.center_of.items() if is_fixed[center]]] = True
    if reader.loads:
        options["row_size"], least, most = reader.sizes()
        options |= {"size_min": least[order], "size_max": most[order]}
    b = program.spans["b"]
    return KnownRules(options, order, bool(reader.known.all() and (program.lower[b] < program.upper[b]).all()))


class _RuleReader:
    """Sorts the rows by their shape. `known` marks those that a rule stands for."""

    def __init__(self, model: Model, program: Program) -> None:
        self.n, self.k = len(model.S), len(model.K)
        self.known = program.rows_of("assign")
        self.outliers = 0
        self.boxes = program.bounds[:, program.spans["mu"]].reshape(2, self.k, -1).copy()
        self.center_of: dict[int, int] = {}
        self.pairs: dict[tuple[str, int, int], dict[int, int]] = defaultdict(dict)
        self.loads: list[tuple[int, int, Floats, Floats]] = []
        for (center, column), fixing in model.formulation.fixing_rows(model).items():
            self.boxes[:, center, column] = fixing.ub
        spans, matrix = {"outlier": slice(0, 0)} | program.spans, program.matrix
        for row in np.flatnonzero(~self.known).tolist():
            entries = slice(matrix.indptr[row], matrix.indptr[row + 1])
            columns, values = matrix.indices[entries], matrix.data[entries]
            if not len(columns):
                continue
            limits = np.sort(np.array([program.row_lower[row], program.row_upper[row]]) / values[0])
            if program.row_lower[row] > program.row_upper[row]:
                continue
            if _lies_in(columns, spans["b"]):
                points, clusters = np.divmod(columns - spans["b"].start, self.k)
                self._read_members(row, points, clusters, values / values[0], limits)
            elif _lies_in(columns, spans["mu"]) and len(columns) == 1 and limits[0] == limits[1]:
                center, column = divmod(int(columns[0]) - spans["mu"].start, self.boxes.shape[2])
                if self.boxes[0, center, column] < self.boxes[1, center, column]:
                    self.boxes[:, center, column] = program.origin[columns[0]] + program.unit[columns[0]] * limits[0]
                self.center_of[row] = center
            elif _lies_in(columns, spans["outlier"]) and len(columns) == self.n and not np.ptp(values):
                self.known[row] = limits[0] == limits[1] == model.formulation.outliers
                self.outliers = self.outliers or model.formulation.outliers * bool(self.known[row])

    def _read_members(self, row: int, points: Ints, clusters: Ints, values: Floats, limits: Floats) -> None:
        """A row on `b` alone, whose first coefficient is 1."""
        if np.ptp(clusters):
            return
        pair = int(points.min()), int(points.max())
        if values.tolist() == [1, 1] and limits[0] <= 0 and 1 <= limits[1] < 2 * (1 - TOLERANCE):
            self.pairs["cannot_link", *pair][int(clusters[0])] = row
        elif values.tolist() == [1, -1] and not limits.any():
            self.pairs["must_link", *pair][int(clusters[0])] = row
        elif (values > 0).all():
            self.loads.append((row, int(clusters[0]), np.bincount(points, values, self.n), limits))

    def links(self) -> dict[str, list[tuple[int, int]]]:
        """A link has its row in every cluster."""
        links = defaultdict(list)
        for (kind, first, second), rows in self.pairs.items():
            if len(rows) == self.k:
                links[kind].append((first, second))
                self.known[list(rows.values())] = True
        return dict(links)

    def sizes(self) -> tuple[Floats, Floats, Floats]:
        """The rules have one size for each point. It is taken from the row with the most points."""
        sizes = max((load[2] for load in self.loads), key=np.count_nonzero)
        least, most = np.zeros(self.k), np.full(self.k, np.inf)
        for row, cluster, own, (lower, upper) in self.loads:
            if upper >= 0 and np.allclose(own, sizes, rtol=ROUNDING, atol=0):
                least[cluster], most[cluster] = max(least[cluster], lower), min(most[cluster], upper)
                self.known[row] = True
        return sizes, least, most


def _lies_in(columns: Ints, span: slice) -> bool:
    return bool(span.start <= columns.min() and columns.max() < span.stop)
