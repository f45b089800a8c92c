"""Where the centres of a search node may lie."""

from dataclasses import dataclass

import numpy as np

from certiclust.bnb.geometry.box_tree import extent_of
from certiclust.core.arrays import Floats, Ints
from certiclust.core.problem import Problem


@dataclass(frozen=True, eq=False)
class Region:
    """Groups of centres, each confined to a closed box, and open holes that hold no centre.

    A region stands for the clusterings whose centroids can be dealt to the groups in this way, and a bound on it
    is valid if none of those costs less. The node of Hua, Shi and Cao is the case of k groups of one centre.
    """

    boxes: Floats
    """Shape (groups, 2, d): the lower and the upper corner of each group's box."""
    counts: Ints
    """Shape (groups,): the number of centres in each group. They sum to k."""
    holes: Floats
    """Shape (holes, 2, d)."""

    @staticmethod
    def root(problem: Problem) -> "Region":
        """All k centres anywhere in the bounding box of the points, which holds every centroid."""
        box = extent_of(problem)[None].copy()
        return Region(box, np.array([problem.k]), box[:0])

    @staticmethod
    def of_boxes(boxes: Floats) -> "Region":
        """One centre in each box."""
        return Region(boxes, np.ones(len(boxes), np.int64), boxes[:0])

    @property
    def center_boxes(self) -> Floats:
        """Shape (k, 2, d): a box for each centre, ignoring the holes."""
        return np.repeat(self.boxes, self.counts, axis=0)
