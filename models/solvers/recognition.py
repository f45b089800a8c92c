"""What the added rows of `mssc` are: rules that `certiclust.solve` knows, other linear rows, or beyond `solve_bnb`."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from certiclust.core.arrays import Bools, Floats, Ints
from certiclust.core.clashes import linked_groups
from certiclust.core.errors import InputError
from certiclust.core.rules import MemberRows
from certiclust.models.formulations.base import Model
from certiclust.models.guards import additions, asymmetry, has_binary_assignment
from certiclust.models.reading import Program
from certiclust.models.tuning import MOST_MEASURES, ROUNDING, TOLERANCE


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
    member_rows: MemberRows | None
    order: Ints
    """The model's number of each cluster of `solve`, which takes the fixed centres first."""
    is_complete: bool
    """Whether they stand for every row, and for every bound on `b`."""


def known_rules(model: Model, program: Program) -> KnownRules | None:
    """Read the rows on one cluster, the outliers and the fixed centres, however these were written.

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
    measures = reader.measures(order)
    if (sizes := next((measure for measure in measures if measure.is_size), None)) is not None:
        options |= {"row_size": sizes.entries, "size_min": sizes.least.clip(0), "size_max": sizes.most}
    others, member_rows = [measure for measure in measures if measure is not sizes], None
    if others:
        entries, least, most = map(np.array, zip(*others, strict=True))
        member_rows = MemberRows(entries, least.T, most.T)
    b = program.spans["b"]
    is_complete = bool(reader.known.all() and (program.lower[b] < program.upper[b]).all())
    return KnownRules(options, member_rows, order, is_complete)


class _Measure(NamedTuple):
    """The rows that have the same entry for each point, in whatever cluster."""

    entries: Floats
    least: Floats
    most: Floats

    @property
    def is_size(self) -> bool:
        return bool(self.entries.min() >= 0 and self.most.min() >= 0)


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
        else:
            self.loads.append((row, int(clusters[0]), np.bincount(points, values, self.n), limits))

    def links(self) -> dict[str, list[tuple[int, int]]]:
        """A link has its row in every cluster.

        A cannot-link within a chain of must-links is left out: `solve` refuses it, but here the chain can be outliers.
        """
        whole = {link: rows for link, rows in self.pairs.items() if len(rows) == self.k}
        together = np.array([link[1:] for link in whole if link[0] == "must_link"], np.int64)
        links, chains = defaultdict(list), linked_groups(self.n, together)
        for (kind, first, second), rows in whole.items():
            if kind == "must_link" or not self.outliers or chains[first] != chains[second]:
                links[kind].append((first, second))
                self.known[list(rows.values())] = True
        return dict(links)

    def measures(self, order: Ints) -> list[_Measure]:
        """Those with the most points, with limits for the clusters in this order. Each further one slows every box."""
        measures, position = list[_Measure](), np.argsort(order)
        for row, cluster, entries, (lower, upper) in sorted(self.loads, key=lambda load: -np.count_nonzero(load[2])):
            alike = [own for own in measures if np.allclose(entries, own.entries, rtol=ROUNDING, atol=0)]
            if not alike and len(measures) < MOST_MEASURES:
                alike = [_Measure(entries, np.full(self.k, -np.inf), np.full(self.k, np.inf))]
                measures += alike
            for _, least, most in alike[:1]:
                at, self.known[row] = position[cluster], True
                least[at], most[at] = max(least[at], lower), min(most[at], upper)
        return measures


def _lies_in(columns: Ints, span: slice) -> bool:
    return bool(span.start <= columns.min() and columns.max() < span.stop)
