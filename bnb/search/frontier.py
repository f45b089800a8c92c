"""The open nodes, and the account of the closed ones that keeps the overall bound honest."""

from __future__ import annotations

import heapq
import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from certiclust.bnb import tuning
from certiclust.bnb.contract import Step
from certiclust.bnb.region import Region

if TYPE_CHECKING:
    import networkx


@dataclass(order=True, slots=True)
class Node:
    value: float
    number: int
    region: Region = field(compare=False)
    state: Any = field(compare=False, default=None)
    steps: int = field(compare=False, default=0)


class Frontier:
    """A queue of nodes, least bound first."""

    def __init__(self, root: Region, value: float, points: int, keep_tree: bool) -> None:
        self.lower_bound = value
        """The least over open and closed nodes. It changes only when every node is accounted for, so it is valid
        wherever an interrupt falls."""
        self.started = 0
        """The number of nodes that have had a step."""
        self.tree: networkx.DiGraph | None = None
        if keep_tree:
            import networkx

            self.tree = networkx.DiGraph()
        state_bytes = tuning.STATE_BYTES + tuning.STATE_BYTES_PER_POINT * points
        self._warm_nodes = max(tuning.LEAST_WARM_NODES, tuning.WARM_START_BYTES // state_bytes)
        self._waiting: list[Node] = []
        self._busy: list[Node] = []
        self._least_closed = math.inf
        self._created = self._trimmed = 0
        self._add(root, None, value)

    def can_improve(self, target: float) -> bool:
        """Whether some open node holds the overall bound below the target."""
        return bool(self._waiting) and self._waiting[0].value < min(target, self._least_closed)

    def take(self, target: float, node_limit: float) -> list[Node]:
        """The nodes to work on next: the weakest, up to the first that the node limit does not allow."""
        started, count = self.started, min(max(tuning.LEAST_BATCH, len(self._waiting) // 2), tuning.MOST_BATCH)
        while self._waiting and len(self._busy) < count and self._waiting[0].value < target:
            started += self._waiting[0].steps == 0
            if started > node_limit:
                break
            self._busy.append(heapq.heappop(self._waiting))
        return list(self._busy)

    def settle(self, steps: list[Step], target: float) -> None:
        """Record one step for each node that was taken."""
        for node, step in zip(self._busy, steps, strict=True):
            self.started += node.steps == 0
            node.value, node.state, node.steps = max(node.value, step.value), step.state, node.steps + 1
            if node.value >= target or step.exhausted or (step.children is not None and not step.children):
                self._close(node, target)
            elif step.children is None:
                heapq.heappush(self._waiting, node)
            else:
                self._record(node, "branched")
                for child in step.children:
                    self._add(child.region, child.state, node.value, node)
        self._busy = []
        self._limit_memory(target)
        self.lower_bound = min([self._least_closed] + [node.value for node in self._waiting[:1]])

    def finish(self, target: float) -> None:
        """Give the remaining nodes their fate in the tree."""
        if self.tree is not None:
            for node in self._busy + self._waiting:
                self._record(node, "pruned" if node.value >= target else "open")

    def _add(self, region: Region, state: Any, value: float, parent: Node | None = None) -> None:
        heapq.heappush(self._waiting, Node(value, self._created, region, state))
        if self.tree is not None and parent is not None:
            self.tree.add_edge(parent.number, self._created)
        self._created += 1

    def _close(self, node: Node, target: float) -> None:
        # A node that is dropped within the tolerance may still hold the optimum.
        self._least_closed = min(self._least_closed, node.value)
        fate = "pruned" if node.value >= target else "exhausted"
        self._record(node, "infeasible" if node.value == math.inf else fate)

    def _record(self, node: Node, fate: str) -> None:
        if self.tree is not None:
            self.tree.add_node(node.number, bound=node.value, fate=fate)

    def _limit_memory(self, target: float) -> None:
        """The nodes least likely to be needed lose their warm start, and in the end are closed with their bound."""
        period = 1 + self._warm_nodes // 4  # Sorting is too slow to do after every batch.
        if len(self._waiting) > self._warm_nodes and self._created // period != self._trimmed // period:
            self._trimmed = self._created
            self._waiting.sort()
            for node in self._waiting[self._warm_nodes :]:
                node.state = None
            while len(self._waiting) > tuning.MOST_OPEN_NODES:
                self._close(self._waiting.pop(), target)
