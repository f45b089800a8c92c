"""For research on the search: the terms for a bound or a branching rule of your own, and parts to build them from."""

import numpy as np
from numpy.typing import ArrayLike

from certiclust.bnb.contract import SerialWorkers
from certiclust.bnb.geometry.ordering import spatial_order
from certiclust.bnb.paper.closed_form import distance_to_boxes
from certiclust.bnb.paper.decomposition import form_groups
from certiclust.bnb.paper.plugins import Branching, LowerBound, Node
from certiclust.core.arrays import Ints
from certiclust.core.clock import Clock
from certiclust.core.errors import InputError
from certiclust.core.problem import Problem
from certiclust.core.validation import check_data, check_integer, check_points

__all__ = ["Branching", "LowerBound", "Node", "adaptive_groups", "lb1"]


def lb1(X: ArrayLike, boxes: ArrayLike, *, sample_weight: ArrayLike | None = None) -> float:
    """LB1 of Hua, Shi and Cao: each point pays its squared distance to the nearest box, rounded down.

    Parameters
    ----------
    boxes : array of shape (k, 2, n_features)
        The lower and the upper corner of each centre's box.
    """
    points, weights = check_data(X, sample_weight, None)
    wanted = f"boxes must have shape (k, 2, {points.shape[1]}), with each lower corner first"
    try:
        corners = np.array(boxes, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(wanted) from error
    if corners.shape[1:] != (2, points.shape[1]) or not corners.size or not (corners[:, 0] <= corners[:, 1]).all():
        raise InputError(wanted)
    return distance_to_boxes(Problem(points, weights, len(corners)), corners)


def adaptive_groups(
    X: ArrayLike, centers: ArrayLike, group_size: int, *, sample_weight: ArrayLike | None = None
) -> Ints:
    """The groups of LB3 for these centres, as a label for each row: each group draws evenly from every cluster.

    No group has more than `group_size` rows. `models.extensive_form` and `models.lagrangean_dual` take the labels.
    """
    (points, weights), places = check_data(X, sample_weight, None), check_points(centers, "centers")
    if places.shape[1] != points.shape[1]:
        raise InputError(f"centers has {places.shape[1]} columns and X has {points.shape[1]}: they must agree")
    order = spatial_order(points, Clock())
    problem = Problem(points[order], weights[order], len(places))
    members = form_groups(problem, places, check_integer(group_size, "group_size"), 0, SerialWorkers(Clock().check))
    labels = np.empty(len(points), np.int64)
    labels[order[members[members >= 0]]] = np.nonzero(members >= 0)[0]
    return labels
