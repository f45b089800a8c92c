"""The tree of regions. The file names only the splits, so the regions cover every clustering by construction."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from certiclust.certificate.file import Arrays, require
from certiclust.certificate.rules import Types, cluster_types
from certiclust.core.arrays import Floats, Ints

LEAF, CUBE, HALVES, POINT = range(4)
NO_EVIDENCE = -1
MOST_DEPTH, MOST_BANS = 2000, 30_000


class Region(NamedTuple):
    """The clusterings whose centroids can be dealt to the boxes, `counts` to each, with none in a hole.

    A box or a hole is its lower and its upper corner, and includes its faces. Under rules, a box is for the clusters
    of one type whose centres are not fixed, and a cluster without weight counts as lying at the root's lower corner.
    """

    boxes: Floats
    counts: Ints
    types: Ints
    """For each box, the number of a cluster whose limits its own clusters have."""
    holes: tuple[Floats, ...] = ()
    bans: tuple[tuple[int, int], ...] = ()
    """A point, and a type of cluster that does not hold it."""

    @staticmethod
    def whole(box: Floats, types: Ints) -> "Region":
        """A cluster of each of these types, anywhere in the box."""
        kinds, counts = np.unique(types, return_counts=True)
        return Region(np.repeat(box[None], len(kinds), axis=0), counts, kinds)


def split_by_cube(region: Region, cube: Floats) -> Iterator[Region]:
    """Either no centroid lies in the cube, or one of some box's does."""
    yield region._replace(holes=(*region.holes, cube))
    for group, box in enumerate(region.boxes):
        overlap = np.array([np.maximum(box[0], cube[0]), np.minimum(box[1], cube[1])])
        if (overlap[0] <= overlap[1]).all():
            yield _dealt(region, group, box, overlap, 1)


def split_in_halves(region: Region, group: int, axis: int, place: float) -> Iterator[Region]:
    """The part of a box above the place holds none of its centroids, or one, or two, and so on."""
    require(region.boxes[group, 0, axis] <= place <= region.boxes[group, 1, axis], "tree: a cut misses its box")
    lower, upper = region.boxes[group].copy(), region.boxes[group].copy()
    lower[1, axis] = upper[0, axis] = place
    for count in range(region.counts[group] + 1):
        yield _dealt(region, group, lower, upper, count)


def split_by_point(region: Region, point: int, own: int, types: Types) -> Iterator[Region]:
    """Either no cluster of this type holds the point, or one does and no other cluster.

    If there are several of the type, that one becomes a type of its own, with the same limits and bans.
    """
    in_use = {*region.types.tolist(), *types.others}
    require(own in in_use, "tree: a split names no type of cluster")
    rivals = sorted(in_use - {own} - {kind for banned, kind in region.bans if banned == point})
    if rivals:
        yield region._replace(bans=(*region.bans, (point, own)))
    bans = (*region.bans, *((point, rival) for rival in rivals))
    if region.counts[region.types == own].sum() <= 1:
        yield region._replace(bans=bans)
        return
    alike = dict(enumerate(types.free, types.fixed))
    new = min(cluster for cluster in alike if alike[cluster] == alike[own] and cluster not in in_use)
    bans = (*bans, *((banned, new) for banned, kind in region.bans if kind == own), (point, own))
    for group in np.flatnonzero(region.types == own).tolist():
        child = _dealt(region, group, region.boxes[group], region.boxes[group], 1)
        yield child._replace(types=np.append(child.types[:-1], new), bans=bans)


def _dealt(region: Region, group: int, first: Floats, second: Floats, to_second: int) -> Region:
    boxes = np.concatenate([region.boxes[:group], region.boxes[group + 1 :], [first, second]])
    counts = np.concatenate([np.delete(region.counts, group), [region.counts[group] - to_second, to_second]])
    types = np.concatenate([np.delete(region.types, group), region.types[[group, group]]])
    return region._replace(boxes=boxes[counts > 0], counts=counts[counts > 0], types=types[counts > 0])


class Tree:
    def __init__(self, arrays: Arrays, k: int, rules: Mapping[str, Any], shape: tuple[int, ...]) -> None:
        self._n, d = shape
        self.is_ruled = bool(arrays.integers("tree/ruled", 0, bool(rules)))
        """Whether it covers the clusterings that obey the rules, or else all partitions of the weighted points."""
        table = arrays.integers("tree/nodes", -1, 2**31, None, 5)
        self.parents, self.evidence, self._splits = table[:, 0], table[:, 1], table[:, 2:]
        self._cubes = arrays.floats("tree/cubes", None, 2, d, largest=np.inf)
        self._places = arrays.floats("tree/places", len(table))
        box = arrays.floats("tree/box", 2, d, largest=1e20)
        require((box[0] <= box[1]).all(), "tree: the root's box is empty")
        require(len(table) and (self.parents < np.arange(len(table))).all(), "tree: a node comes before its parent")
        self._types = cluster_types(rules if self.is_ruled else {}, k)
        self.box, self.root = box, Region.whole(box, np.array(self._types.free, np.int64))
        self._by_parent = np.argsort(self.parents, kind="stable")
        self._starts = self.parents[self._by_parent].searchsorted(np.arange(len(table) + 1))

    def is_leaf(self, node: int) -> bool:
        return bool(self._splits[node, 0] == LEAF)

    def walk(self, past_evidence: bool) -> Iterator[tuple[int, Region]]:
        """Each node with its region, parents first. Evidence covers a node's descendants, so they may be skipped."""
        path = [iter([(0, self.root)])]
        while path:
            require(len(path) <= MOST_DEPTH, f"tree: it is more than {MOST_DEPTH} levels deep")
            if (entry := next(path[-1], None)) is None:
                path.pop()
                continue
            node, region = entry
            require(len(region.bans) <= MOST_BANS, f"tree: node {node} has more than {MOST_BANS} bans")
            yield node, region
            if not self.is_leaf(node) and (past_evidence or self.evidence[node] == NO_EVIDENCE):
                path.append(self._children(node, region))

    def _children(self, node: int, region: Region) -> Iterator[tuple[int, Region]]:
        kind, first, second = self._splits[node].tolist()
        if kind == CUBE and 0 <= first < len(self._cubes):
            regions = split_by_cube(region, self._cubes[first])
        elif kind == POINT and self.is_ruled and 0 <= first < self._n:
            regions = split_by_point(region, first, second, self._types)
        else:
            exists = 0 <= first < len(region.boxes) and 0 <= second < region.boxes.shape[2]
            require(kind == HALVES and exists, f"tree: node {node} has no valid split")
            regions = split_in_halves(region, first, second, self._places[node])
        listed = self._by_parent[self._starts[node] : self._starts[node + 1]]
        for position, part in enumerate(regions):
            require(position < len(listed), f"tree: the children of node {node} do not cover it")
            yield int(listed[position]), part
