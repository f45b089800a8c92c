"""Clusterings into a model and out of it, and the account of a solve."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from certiclust.core import clustering
from certiclust.core.arrays import Floats, Ints
from certiclust.core.clock import Clock
from certiclust.core.clustering import Clustering, cluster_means, match_to_boxes, nearest_center
from certiclust.core.errors import InfeasibleError, InputError
from certiclust.core.result import Progress, Result, Status, is_proved
from certiclust.core.rules import OUTLIER, order_within, renumbered
from certiclust.models.formulations.base import Formulation, Model, check_array, flat, formulation_of, store
from certiclust.models.guards import check_symmetry_breaking
from certiclust.models.reading import compile_model
from certiclust.models.tuning import ROUNDING, TOLERANCE

_ADVICE = {
    Status.TIME_LIMIT: "More time would help, but slowly. certiclust.solve and its rules are fastest, then solve_bnb.",
    Status.STALLED: "The solver's tolerances leave this gap open on these data, so more time would not help.",
}


INFEASIBLE = "the model is infeasible: loosen the added constraints or widen the boxes"


class SolverError(RuntimeError):
    """The solver failed, contradicted a known solution, or stopped before it found one."""


class NoSolutionError(SolverError):
    """A limit fell before any clustering that meets the constraints was found."""

    def __init__(self, status: Status, lower_bound: float) -> None:
        super().__init__(status, lower_bound)
        self.status, self.lower_bound = status, lower_bound

    def __str__(self) -> str:
        return (
            f"the solver ended ({self.status}) before it found a clustering that meets the constraints; none costs "
            f"less than {self.lower_bound:.8g}: allow more time, or load a feasible one with warm_start"
        )


def warm_start(model: Model, start: Result | Clustering | ArrayLike) -> None:
    """Give the model's variables the values of a clustering, from which a solver can start.

    `start` is a result, a label for each row, or centres of shape (k, n_features). Labels get their clusters' means,
    or the fixed centres. Centres get their nearest points, less the costliest if the model has outliers. If the centres
    do not fit the boxes in the order given, they are matched to the boxes and clipped. Fixed variables keep their
    values.
    """
    formulation, search = formulation_of(model), LocalSearch(model)
    points, k = formulation.points, formulation.k
    given: Any = getattr(start, "centers", start)
    labels = getattr(start, "labels", None)
    if labels is not None and len(labels) != len(points):
        raise InputError(f"start labels {len(labels)} rows and the model has {len(points)}: pass start.centers")
    if labels is None and np.array(given, dtype=object).ndim == 1:
        labels = _check_labels(given, formulation)
        given = search.best_centers(labels, search.boxes.mean(axis=1))
    centers = check_array(given, "the centres of start", (k, points.shape[1]))
    order = match_to_boxes(centers, search.boxes)
    fitted = centers[order].clip(search.boxes[:, 0], search.boxes[:, 1])
    if labels is None or (fitted != centers[order]).any():
        labels = search.nearest(fitted)
    else:
        labels = renumbered(_check_labels(labels, formulation), order)
    store(model, formulation.encode(labels, fitted))


def _check_labels(given: ArrayLike, formulation: Formulation) -> Ints:
    labels = check_array(given, "the labels of start", (len(formulation.points),))
    least = OUTLIER if formulation.outliers else 0
    for row in np.flatnonzero(~np.isin(labels, np.arange(least, formulation.k))):
        raise InputError(f"start gives row {row} the label {labels[row]:g}: use {least} to {formulation.k - 1}")
    return labels.astype(np.int64)


def read_clustering(model: Model) -> Clustering:
    """The `labels`, `centers` and `cost` in a model that any solver has solved, in the model's own numbering.

    The cost is recomputed from the labels and centres, since a solver's objective can be below it by its tolerances.
    Outliers have the label −1.
    """
    formulation = formulation_of(model)
    formulation.check_rows_as_built(model)
    values = {name: flat(model.component(name)) for name in formulation.variables}
    for name, array in values.items():
        if np.isnan(array).any():
            raise InputError(f"{name} has no values yet: solve the model first, and let the solver load its solution")
    labels, centers = formulation.decode(values)
    return Clustering(labels, centers, formulation.cost(labels, centers))


class LocalSearch:
    """The closed-form steps of a model as built, within its present boxes and under its present multipliers."""

    def __init__(self, model: Model) -> None:
        formulation = self.formulation = formulation_of(model)
        self.points, self.weights = formulation.points, formulation.weights
        self.boxes, self.multipliers = formulation.boxes(model), formulation.multipliers(model)
        for (center, column), row in formulation.fixing_rows(model).items():
            self.boxes[center, :, column] = row.ub

    def nearest(self, centers: Floats) -> Ints:
        """The best labels for these centres, under no rule but the number of outliers."""
        labels = nearest_center(self.points, centers)
        costs = self.weights * np.square(self.points - centers[labels]).sum(axis=1)
        labels[np.argsort(-costs)[: self.formulation.outliers]] = OUTLIER
        return labels

    def first_centers(self) -> Floats:
        """Centres to start from when there are none."""
        heaviest, rng = self.points[[self.weights.argmax()]], np.random.default_rng(0)
        centers = clustering.extend_centers(self.points, self.weights, heaviest, len(self.boxes), rng)
        return centers[match_to_boxes(centers, self.boxes)].clip(self.boxes[:, 0], self.boxes[:, 1])

    def best_centers(self, labels: Ints, centers: Floats) -> Floats:
        """Each coordinate minimises W·(μ − mean)² + λ·μ in its box. A cluster without weight or price stays put."""
        points, weights, labels = self.formulation.counted(labels)
        means = cluster_means(points, weights, labels, np.ascontiguousarray(centers))
        totals = np.bincount(labels, weights, len(means))[:, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            means -= np.where(self.multipliers == 0, 0.0, self.multipliers / (2 * totals))
        return means.clip(self.boxes[:, 0], self.boxes[:, 1])

    def descend(self, centers: Floats) -> tuple[Ints, Floats]:
        found = clustering.lloyd(self.points, self.weights, centers, lambda: None, self.boxes, self.multipliers)
        return self.nearest(found.centers), found.centers


class SolveState:
    """The best solution and bound of an exact solve. A solution counts once it is checked and costed here."""

    def __init__(self, model: Model, gap: float, clock: Clock) -> None:
        self.model, self.formulation, self.gap, self.clock = model, formulation_of(model), gap, clock
        self.program = compile_model(model)
        check_symmetry_breaking(model, self.program)
        self.search = LocalSearch(model)
        self.best: Floats | None = None
        self.clustering: tuple[Ints, Floats]
        """The labels and centres of `best`, which rescaling has not rounded."""
        self.objective, self.lower_bound, self.nodes = math.inf, -math.inf, 0
        self.history: list[Progress] = []
        present = self.program.present()
        if all(variable.value is not None for variable in model.component(self.formulation.variables[0]).values()):
            self.offer(present)
        self._offer_clustering(present, *self.search.descend(self.search.first_centers()))

    @property
    def closed(self) -> bool:
        """A model's objective can be negative, so that one of 0 proves nothing by itself."""
        settled = self.objective != 0 or self.lower_bound >= 0
        return self.best is not None and settled and is_proved(self.objective, self.lower_bound, self.gap)

    @property
    def start(self) -> Floats | None:
        return None if self.best is None else self.program.lifted(self.best)

    def run(self, method: Callable[[Self], Status]) -> Status:
        try:
            return method(self)
        except InfeasibleError as error:
            if self.best is None:
                raise
            raise SolverError("the solver calls the model infeasible, though a clustering satisfies it") from error

    def offer(self, columns: Floats) -> None:
        """Try a solver's labels after Lloyd's method, with their best centres, and with the solver's own centres."""
        x = columns[: len(self.program.variables)]
        labels, centers = self.formulation.decode(self.program.values(x))
        centroids = self.search.best_centers(labels, centers)
        for choice in (self.search.descend(centroids), (labels, centroids), (labels, centers)):
            self._offer_clustering(x, *choice)

    def prove(self, bound: float, nodes: int) -> None:
        self.lower_bound = max(self.lower_bound, bound)
        self.nodes += nodes
        if self.lower_bound > self.objective + 4 * TOLERANCE * abs(self.objective):
            raise SolverError(
                f"the solver claims a bound of {self.lower_bound:.10g} beside a solution of {self.objective:.10g}, "
                "so its proof is wrong: the data may span too many orders of magnitude"
            )
        self.lower_bound = min(self.lower_bound, self.objective)
        self.history.append(Progress(self.clock.elapsed, self.nodes, self.objective, self.lower_bound))

    def weaken(self, bound: float) -> None:
        """Admit solutions that the model excludes, which cost at least `bound`."""
        self.lower_bound = min(self.lower_bound, bound)
        self.history = [replace(step, lower_bound=min(step.lower_bound, bound)) for step in self.history]

    def result(self, end: Status) -> Result:
        """Load the best solution into the model. `end` is the reason to give if the gap is still open."""
        status = Status.OPTIMAL if self.closed else Status.STALLED if end == Status.OPTIMAL else end
        if self.best is None:
            raise NoSolutionError(status, self.lower_bound)
        labels, centers = self.clustering
        store(self.model, self.program.values(self.best) | self.formulation.encode(labels, centers))
        return Result(
            labels=labels,
            centers=centers,
            objective=self.objective,
            lower_bound=self.lower_bound,
            status=status,
            nodes=self.nodes,
            seconds=self.clock.elapsed,
            history=tuple(self.history),
            advice=_ADVICE.get(status, ""),
        )

    def _offer_clustering(self, x: Floats, labels: Ints, centers: Floats) -> None:
        """Try a clustering in the numbering of `certiclust.solve`, and in its own. Added variables stay as in x."""
        x = self.program.with_values(x, self.program.values(x))  # Beside a big-M, even rounding x can break a row.
        for order in (order_within(self.formulation.like_clusters, centers), np.arange(len(centers))):
            if (centers[order] < self.search.boxes[:, 0]).any() or (centers[order] > self.search.boxes[:, 1]).any():
                continue
            choice = renumbered(labels, order), centers[order]
            candidate = self.program.with_values(x, self.formulation.encode(*choice))
            objective = self.program.objective(candidate)
            if objective + ROUNDING * abs(objective) < self.objective and self.program.violated(candidate) is None:
                self.best, self.clustering, self.objective = candidate, choice, objective
