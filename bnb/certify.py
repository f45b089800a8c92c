"""Writing what a search has proved as a certificate. The checker trusts none of it. See docs/certificates.md."""

import math
import os
import signal
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from certiclust.bnb.contract import Evidence, Region
from certiclust.bnb.geometry.box_tree import extent_of
from certiclust.bnb.geometry.rotation import Distortion
from certiclust.bnb.prepare import Frame, Prepared
from certiclust.bnb.search.state import Fate, Node, SearchState
from certiclust.certificate import tree
from certiclust.certificate.file import FORMAT, VERSION, digest_of
from certiclust.certificate.rules import Types, cluster_types
from certiclust.core.arrays import Floats, Ints
from certiclust.core.clock import Clock, now
from certiclust.core.clustering import Clustering
from certiclust.core.output import check_output, replacing
from certiclust.core.problem import Problem, Rule
from certiclust.core.rules import Rules

Named = dict[str, Any]

SAVE_SECONDS = 60.0
"""Between two writings of the file, unless they would take more than `_SAVING_SHARE` of the time."""
_SAVING_SHARE = 0.1


class _Followed(NamedTuple):
    frame: Frame
    problem: Problem
    point_of: Ints
    """For each of the caller's rows its working point, or -1."""
    state: SearchState

    @property
    def bound(self) -> float:
        return self.frame.original_bound(self.state.lower_bound)


class Certifier:
    """Follows one run, and keeps its file up to date."""

    def __init__(self, path: str | os.PathLike[str], points: Floats, weights: Floats, rules: Rules, gap: float) -> None:
        check_output(os.fspath(path))
        self._path, self._points, self._weights, self._rules, self._gap = path, points, weights, rules, gap
        self._problem: Named = {"format": FORMAT, "version": VERSION, "data": digest_of(points, weights), "k": rules.k}
        self._problem |= _within("rules", rule_arrays(rules))
        self._searches: list[_Followed] = []
        self._row_labels: Callable[[Clustering], Ints] | None = None
        self._due = now() + SAVE_SECONDS

    @contextmanager
    def before_termination(self, clock: Clock) -> Iterator[None]:
        """A SIGTERM that would end the process at once stops the run instead, and ends the process after the block."""
        if (
            threading.current_thread() is not threading.main_thread()
            or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL
        ):
            yield
            return
        received = []

        def stop(number: int, _: object) -> None:
            received.append(number)
            clock.interrupted = True

        signal.signal(signal.SIGTERM, stop)
        try:
            yield
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            if received:
                signal.raise_signal(signal.SIGTERM)

    def follow(
        self, frame: Frame, problem: Problem, point_of: Ints, state: SearchState, labels: Callable[[Clustering], Ints]
    ) -> None:
        """`labels` brings an incumbent to the caller's rows. Of several searches, the best bound's is kept."""
        self._searches.insert(0, _Followed(frame, problem, point_of, state))
        self._row_labels = labels

    def follow_plain(self, prepared: Prepared, problem: Problem, state: SearchState) -> None:
        point_of = prepared.row_labels(np.arange(len(prepared.order)))
        self.follow(prepared, problem, point_of, state, lambda best: prepared.row_labels(best.labels).clip(0))

    def follow_mean(self, prepared: Prepared, mean: Floats, bound: float) -> None:
        """The closed form for k = 1 works on the rows as they are, about their mean."""
        centred = replace(prepared, origin=mean[0], axes=None, distortion=Distortion())
        root = Region.of_boxes((prepared.bounds[None] - mean) / prepared.length)
        best = Clustering(np.zeros(len(prepared.order), np.int64), mean, bound)
        state = SearchState.at_root(best, root, Evidence(bound / prepared.cost_unit, "mean"), keep_nodes=False)
        self.follow_plain(centred, prepared.geometry, state)

    def save_if_due(self) -> None:
        """For a search that stands between two stints."""
        if self._row_labels is not None and (began := now()) >= self._due:
            labels = self._row_labels(self._searches[0].state.incumbent)
            best = self._rules.clustering(self._points, self._weights, labels)
            self.save(best, min(best.cost, max(search.bound for search in self._searches)))
            self._due = now() + max(SAVE_SECONDS, (now() - began) / _SAVING_SHARE)

    def save(self, best: Clustering, bound: float) -> None:
        arrays: Named = self._problem | {"labels": best.labels.astype(np.int32), "centers": best.centers}
        arrays |= {"objective": best.cost, "lower_bound": self._claim(best.cost, bound)}
        if self._searches:
            search = max(self._searches, key=lambda search: search.bound)
            types = cluster_types(rule_arrays(self._rules), self._rules.k)
            arrays |= _within("frame", _frame_arrays(search)) | _tree_arrays(search.state, search.problem, types)
        with replacing(self._path) as draft, draft.open("wb") as stream:
            np.savez(stream, **arrays)
            stream.flush()
            os.fsync(stream.fileno())

    def _claim(self, cost: float, bound: float) -> float:
        """A little less than the bound, since the checker rounds in its own way, but never too little for the gap."""
        room, spare = max(1e-3 * (cost - bound), 1e-6 * cost), bound - (1 - self._gap) * cost
        return max(0.0, bound - (min(room, spare / 2) if spare >= 0 else room))


def rule_arrays(rules: Rules) -> Named:
    """Those rules that can forbid something."""
    sizes = ("size_min", "size_max", "row_size") if Rule.SIZES in rules.kinds else ()
    listed = [name for name in ("must_link", "cannot_link", "fixed_centers") if len(getattr(rules, name))]
    return {name: getattr(rules, name) for name in (*sizes, *listed, *["outliers"] * (rules.outliers > 0))}


def _within(folder: str, arrays: Named) -> Named:
    return {f"{folder}/{name}": array for name, array in arrays.items()}


def _frame_arrays(search: _Followed) -> Named:
    frame = search.frame
    length, unit = (math.frexp(power)[1] - 1 for power in (frame.length, frame.cost_unit))
    arrays: Named = {"point_of": search.point_of.astype(np.int32), "origin": frame.origin}
    arrays |= {"exponents": [length, unit - 2 * length], "distortion": frame.distortion}
    return arrays | ({} if frame.axes is None else {"axes": frame.axes})


class _Split(NamedTuple):
    kind: int = tree.LEAF
    first: int = 0
    second: int = 0
    place: float = 0.0


def _tree_arrays(state: SearchState, problem: Problem, types: Types) -> Named:
    """The nodes, parents first, and the evidence that some leaf rests on."""
    children: dict[int | None, list[Node]] = defaultdict(list)
    for node in sorted({*(state.closed or ()), *state.open, *state.in_hand}, key=lambda node: node.number):
        children[node.parent].append(node)
    root = children[None][0]
    kept, cubes, splits, proofs = [root], list[Floats](), list[_Split](), dict[int, Evidence]()
    position: dict[int | None, int] = {None: -1}
    for node in kept:
        position[node.number], parts = len(splits), [child.region for child in children[node.number]]
        splits.append(_split_of(node.region, parts, len(cubes), types) if node.fate == Fate.BRANCHED else _Split())
        if splits[-1].kind == tree.CUBE:
            cubes.append(parts[0].holes[-1])
        if splits[-1].kind != tree.LEAF:
            kept += children[node.number]
        elif (weakest := min(_leaves(node, children))).proved_at in position:
            proofs[weakest.proved_at] = weakest.evidence
        else:  # The format has no word for this split, so only the least bound of the subtree is kept.
            proofs[node.number] = Evidence(weakest.value, f"{weakest.evidence.kind}, after branching")

    index = {number: place for place, number in enumerate(proofs)}
    rows = [
        [position[node.parent], index.get(node.number, tree.NO_EVIDENCE), *split[:3]]
        for node, split in zip(kept, splits, strict=True)
    ]
    box = root.region.boxes[0] if len(root.region.boxes) else extent_of(problem)
    table: Named = {"nodes": np.array(rows, np.int32), "places": [split.place for split in splits], "box": box}
    arrays = _within("tree", table | {"cubes": np.reshape(cubes, (-1, *box.shape)), "ruled": bool(problem.rules)})
    for number, evidence in proofs.items():
        arrays |= _within(f"evidence/{index[number]}", _evidence_arrays(evidence, problem))
    return arrays


def _evidence_arrays(evidence: Evidence, problem: Problem) -> Named:
    arrays = {**evidence.arrays, "kind": evidence.kind, "value": evidence.value}
    if evidence.kind in ("prices", "free prices"):  # They come in tiles, the last of which is padded.
        arrays["prices"] = evidence.arrays["prices"].ravel()[: np.count_nonzero(problem.weights)]
    return arrays


def _leaves(top: Node, children: dict[int | None, list[Node]]) -> Iterator[Node]:
    waiting = [top]
    while waiting:
        if (node := waiting.pop()).fate == Fate.BRANCHED:
            waiting += children[node.number]
        else:
            yield node


def _split_of(region: Region, parts: list[Region], next_cube: int, types: Types) -> _Split:
    """The split that makes exactly these parts, or that of a leaf if there is none."""
    parent, wanted = _as_checked(region), [_as_checked(part) for part in parts]
    first, candidates = wanted[0], list[tuple[_Split, Iterator[tree.Region]]]()
    if len(first.holes) > len(parent.holes):
        candidates.append((_Split(tree.CUBE, next_cube), tree.split_by_cube(parent, first.holes[-1])))
    elif len(first.bans) > len(parent.bans):
        candidates.append((_Split(tree.POINT, *first.bans[-1]), tree.split_by_point(parent, *first.bans[-1], types)))
    else:  # The first part ends with the lower half of a box, which differs from that box in one face.
        differences = parent.boxes != first.boxes[-1]
        for group, axis in np.argwhere(differences[:, 1] & (differences.sum(axis=(1, 2)) == 1)[:, None]).tolist():
            if parent.boxes[group, 0, axis] <= (place := first.boxes[-1, 1, axis]) <= parent.boxes[group, 1, axis]:
                candidates.append(
                    (_Split(tree.HALVES, group, axis, place), tree.split_in_halves(parent, group, axis, place))
                )
    return next((split for split, made in candidates if _contents(made) == _contents(wanted)), _Split())


def _as_checked(region: Region) -> tree.Region:
    types = np.zeros_like(region.counts) if region.types is None else region.types
    bans = () if region.bans is None else tuple(map(tuple, region.bans.tolist()))
    return tree.Region(region.boxes, region.counts, types, tuple(region.holes), bans)


def _contents(regions: Iterable[tree.Region]) -> list[Any]:
    return [(*(array.tolist() for array in region[:3]), len(region.holes), set(region.bans)) for region in regions]
