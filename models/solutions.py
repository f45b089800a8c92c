"""Clusterings into a model and out of it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from certiclust.core.arrays import Floats, Ints
from certiclust.core.clustering import (
    Clustering,
    cluster_means,
    cost_of,
    extend_centers,
    lloyd,
    match_to_boxes,
    nearest_center,
)
from certiclust.core.errors import InputError
from certiclust.core.result import Result
from certiclust.models.formulations.base import Model, check_array, flat, formulation_of, store


def warm_start(model: Model, start: Result | Clustering | ArrayLike) -> None:
    """Give the model's variables the values of a clustering, from which a solver can start.

    `start` is a result, or centres of shape (k, n_features), to which each point is then assigned. If the centres do
    not fit the boxes in the order given, they are matched to the boxes and clipped. Fixed variables keep their values.
    """
    formulation = formulation_of(model)
    points, k = formulation.points, formulation.k
    given: Any = getattr(start, "centers", start)
    centers = check_array(given, "the centres of start", (k, points.shape[1]))
    labels = getattr(start, "labels", None)
    if labels is not None and len(labels) != len(points):
        raise InputError(f"start labels {len(labels)} rows and the model has {len(points)}: pass start.centers")
    boxes = formulation.boxes(model)
    fitted = centers[match_to_boxes(centers, boxes)].clip(boxes[:, 0], boxes[:, 1])
    if labels is None or (fitted != centers).any():
        labels = nearest_center(points, fitted)
    store(model, formulation.encode(labels, fitted))


def read_clustering(model: Model) -> Clustering:
    """The `labels`, `centers` and `cost` in a model that any solver has solved, in the model's own numbering.

    The cost is recomputed from the labels and centres, since a solver's objective can be below it by its tolerances.
    """
    formulation = formulation_of(model)
    formulation.check_rows_as_built(model)
    values = {name: flat(model.component(name)) for name in formulation.variables}
    for name, array in values.items():
        if np.isnan(array).any():
            raise InputError(f"{name} has no values yet: solve the model first, and let the solver load its solution")
    labels, centers = formulation.decode(values)
    return Clustering(labels, centers, cost_of(formulation.points, formulation.weights, labels, centers))


class LocalSearch:
    """The closed-form steps of a model as built, within its present boxes and under its present multipliers."""

    def __init__(self, model: Model) -> None:
        formulation = formulation_of(model)
        self.points, self.weights = formulation.points, formulation.weights
        self.boxes, self.multipliers = formulation.boxes(model), formulation.multipliers(model)

    def first_centers(self) -> Floats:
        """Centres to start from when there are none."""
        heaviest = self.points[[self.weights.argmax()]]
        centers = extend_centers(self.points, self.weights, heaviest, len(self.boxes), np.random.default_rng(0))
        return centers[match_to_boxes(centers, self.boxes)].clip(self.boxes[:, 0], self.boxes[:, 1])

    def best_centers(self, labels: Ints, centers: Floats) -> Floats:
        """Each coordinate minimises W·(μ − mean)² + λ·μ in its box. A cluster without weight or price stays put."""
        means = cluster_means(self.points, self.weights, labels, np.ascontiguousarray(centers))
        totals = np.bincount(labels, self.weights, len(means))[:, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            means -= np.where(self.multipliers == 0, 0.0, self.multipliers / (2 * totals))
        return means.clip(self.boxes[:, 0], self.boxes[:, 1])

    def descend(self, centers: Floats) -> tuple[Ints, Floats]:
        return lloyd(self.points, self.weights, centers, lambda: None, self.boxes, self.multipliers)[:2]
