"""From a certificate back to the search that wrote it. Its bounds are taken on trust: `verify` is what checks them."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from certiclust.bnb.certify import rule_arrays
from certiclust.bnb.contract import Evidence, Region
from certiclust.bnb.geometry.rotation import Distortion
from certiclust.bnb.prepare import Frame, Prepared
from certiclust.bnb.search.state import Fate, Node, SearchState
from certiclust.certificate.file import Arrays, opened, require
from certiclust.certificate.frame import Working, working_points
from certiclust.certificate.rules import differing_rules, stated_rules
from certiclust.certificate.tree import NO_EVIDENCE, Tree
from certiclust.core.arrays import Floats, Ints
from certiclust.core.clustering import Clustering
from certiclust.core.problem import Problem
from certiclust.core.rules import OUTLIER, Rules

AnyFrame = TypeVar("AnyFrame", bound=Frame)


@dataclass(frozen=True, eq=False)
class SavedSearch:
    """Its regions and prices refer to the file's axes and order, which another machine may not find again."""

    working: Working
    origin: Floats
    axes: Floats | None
    distortion: Distortion
    nodes: list[Node]

    def reframed(self, frame: AnyFrame, problem: Problem, point_of: Ints) -> tuple[AnyFrame, Problem, Ints]:
        """A frame and a problem that were prepared afresh, as the file has them. Also each point's former place."""
        working, used = self.working, point_of >= 0
        former = np.full(len(working.inner), -1)
        former[working.point_of[used]] = point_of[used]
        is_alike = np.array_equal(np.sort(former), np.arange(len(problem.points)))
        is_alike &= np.array_equal(np.append(former, -1)[working.point_of], point_of)
        require(is_alike and np.ldexp(1.0, working.exponent) == frame.cost_unit, "frame: it does not fit these rows")
        saved = replace(frame, origin=self.origin, axes=self.axes, distortion=self.distortion)
        points, weights, _, _ = working.frame
        problem = replace(problem, points=points, weights=weights, columns=saved.columns, derived={})
        if (rules := problem.working_rules) is not None:
            amounts = rules.amounts.take(former, axis=1)
            moved = rules._replace(inner=working.inner, amounts=amounts, fixed=working.fixed, apart=working.apart)
            problem = replace(problem, working_rules=moved)
        return saved, problem, former

    def reframed_plain(self, prepared: Prepared) -> Prepared:
        point_of = prepared.row_labels(np.arange(len(prepared.order)))
        saved, geometry, former = self.reframed(prepared, prepared.geometry, point_of)
        return replace(saved, geometry=geometry, order=prepared.order[former])

    def state(self, incumbent: Clustering, root: Region) -> SearchState:
        """Every leaf is open again, since the gap may now be tighter."""
        if len(self.nodes) == 1:  # The bounds know the root by the extent of the points, as they round here.
            return SearchState.at_root(incumbent, root, self.nodes[0].evidence, keep_nodes=True)
        branched = [node for node in self.nodes if node.fate == Fate.BRANCHED]
        leaves = [node for node in self.nodes if node.fate == Fate.OPEN]
        return SearchState(incumbent, leaves, branched, created=1 + max(node.number for node in self.nodes))


def load(
    path: str | os.PathLike[str], points: Floats, weights: Floats, rules: Rules
) -> tuple[Clustering, SavedSearch | None]:
    """The clustering in a file that was written for this very problem, and its search if one had begun."""
    (n, d), k = points.shape, rules.k
    with opened(path, points, weights) as arrays:
        saved_k = arrays.integers("k", 1, n)
        require(saved_k == k, f"resume: {path} is a search for {saved_k} clusters, not {k}")
        saved = stated_rules(arrays, n, k, d)
        changed = differing_rules(saved, rule_arrays(rules))
        require(not changed, f"resume: {path} is a search under other rules: give the same {', '.join(changed)}")
        labels = arrays.integers("labels", OUTLIER, k - 1, n)
        require(not (broken := rules.violation(labels)), f"rules: in {path}, {broken}")
        best = rules.clustering(points, weights, labels)
        if "tree/nodes" not in arrays or (k == 1 and not rules.kinds):
            return best, None
        working = working_points(arrays, points, weights, k, saved)
        axes = arrays.floats("frame/axes", d, None) if "frame/axes" in arrays else None
        drift, stretch = arrays.floats("frame/distortion", 2).tolist()
        distortion = Distortion(max(drift, working.frame.drift), max(stretch, working.frame.stretch - 1))
        nodes = _nodes(arrays, Tree(arrays, k, saved, working.frame.points.shape))
        return best, SavedSearch(working, arrays.floats("frame/origin", d, largest=np.inf), axes, distortion, nodes)


def _nodes(arrays: Arrays, tree: Tree) -> list[Node]:
    nodes, members = dict[int, Node](), defaultdict(list)
    for name in arrays.archive.namelist():
        if match := re.fullmatch(r"evidence/(\d+)/(.+)\.npy", name):
            members[match[1]].append(match[2])
    for number, (boxes, counts, types, holes, bans) in tree.walk(past_evidence=True):
        parent = nodes.get(int(tree.parents[number]))
        region = Region(boxes, counts, np.reshape(holes, (-1, *tree.box.shape)))
        if tree.is_ruled:
            region = replace(region, types=types, bans=np.array(bans, np.int64).reshape(-1, 2))
        evidence, proved_at = (parent.evidence, parent.proved_at) if parent else (Evidence(0.0), number)
        if (index := tree.evidence[number]) != NO_EVIDENCE:
            evidence, proved_at = _evidence(arrays.within(f"evidence/{index}"), members[str(index)]), number
        fate = Fate.OPEN if tree.is_leaf(number) else Fate.BRANCHED
        nodes[number] = Node(number, parent.number if parent else None, region, evidence, proved_at, fate=fate)
    return list(nodes.values())


def _evidence(arrays: Arrays, names: list[str]) -> Evidence:
    value = float(arrays.floats("value", largest=np.inf))
    require(value >= 0, "evidence: a bound is negative")
    return Evidence(value, arrays.text("kind"), {name: arrays.read(name) for name in names})
