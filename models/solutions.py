"""Clusterings into a model and out of it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from certiclust.core.arrays import Floats, Ints
from certiclust.core.clustering import Clustering, cluster_means, cost_of, nearest_center
from certiclust.core.errors import InputError
from certiclust.core.result import Result
from certiclust.models.formulations.base import Model, check_array, flat, formulation_of, store
from certiclust.models.tuning import MOST_LLOYD_ROUNDS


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
    clipped = np.clip(centers, boxes[:, :1], boxes[:, 1:])
    moves = ((clipped - centers) ** 2).sum(axis=2)
    if moves.diagonal().any():
        centers, labels = clipped[linear_sum_assignment(moves)], None
    centers = centers.copy()
    store(model, formulation.encode(nearest_center(points, centers) if labels is None else labels, centers))


def read_clustering(model: Model) -> Clustering:
    """The `labels`, `centers` and `cost` in a model that any solver has solved, in the model's own numbering.

    The cost is recomputed from the labels and centres, since a solver's objective can be below it by its tolerances.
    """
    formulation = formulation_of(model)
    values = {name: flat(model.component(name)) for name in formulation.variables}
    for name, array in values.items():
        if np.isnan(array).any():
            raise InputError(f"{name} has no values yet: solve the model first, and let the solver load its solution")
    labels, centers = formulation.decode(values)
    return Clustering(labels, centers, cost_of(formulation.points, formulation.weights, labels, centers))


class Lloyd:
    """The two closed-form steps of a model as built, within its present boxes and under its present multipliers."""

    def __init__(self, model: Model) -> None:
        formulation = formulation_of(model)
        self.points, self.weights = formulation.points, formulation.weights
        self.lower, self.upper = formulation.boxes(model).transpose(1, 0, 2)
        self.prices = flat(model.lam).reshape(self.lower.shape) if model.name == "subproblem" else 0 * self.lower

    def spread_centers(self) -> Floats:
        """Centres to start from when there are none: each is the point farthest from those before it."""
        centers, distances = [], np.full(len(self.points), np.inf)
        for lower, upper in zip(self.lower, self.upper, strict=True):
            centers.append(np.clip(self.points[np.argmax(np.where(self.weights > 0, distances, -1))], lower, upper))
            distances = np.minimum(distances, ((self.points - centers[-1]) ** 2).sum(axis=1))
        return np.array(centers)

    def best_centers(self, labels: Ints, centers: Floats) -> Floats:
        """Each coordinate minimises W·(μ − mean)² + λ·μ in its box. A cluster without weight or price stays put."""
        means = cluster_means(self.points, self.weights, labels, np.ascontiguousarray(centers))
        totals = np.bincount(labels, self.weights, len(means))[:, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.clip(means - np.where(self.prices == 0, 0.0, self.prices / (2 * totals)), self.lower, self.upper)

    def descend(self, centers: Floats) -> tuple[Ints, Floats]:
        labels = nearest_center(self.points, np.ascontiguousarray(centers))
        for _ in range(MOST_LLOYD_ROUNDS):
            centers = np.ascontiguousarray(self.best_centers(labels, centers))
            previous, labels = labels, nearest_center(self.points, centers)
            if (labels == previous).all():
                break
        return labels, centers
