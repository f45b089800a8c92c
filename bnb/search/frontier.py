"""The open nodes as a queue, and the account of the closed ones that keeps the overall bound honest."""

import heapq
import math

from certiclust.bnb import tuning
from certiclust.bnb.contract import Evidence, Step
from certiclust.bnb.search.state import Fate, Node, SearchState


class Frontier:
    """Hands out nodes, least bound first. A node enters its next list before it leaves the last, so none is lost."""

    def __init__(self, state: SearchState, keep_evidence: bool) -> None:
        self.state, self._keep_evidence = state, keep_evidence
        state_bytes = tuning.STATE_BYTES + tuning.STATE_BYTES_PER_POINT * len(state.incumbent.labels)
        self._warm_nodes = max(tuning.LEAST_WARM_NODES, tuning.WARM_START_BYTES // state_bytes)
        self._trimmed = 0
        self.put_back()

    @property
    def lower_bound(self) -> float:
        """That of the state, found quickly from the head of the queue."""
        state = self.state
        return min([state.least_closed, *(node.value for node in state.open[:1] + state.in_hand)])

    def can_improve(self, target: float) -> bool:
        """Whether some open node holds the overall bound below the target."""
        return self.lower_bound < min(target, self.state.least_closed)

    def take(self, target: float, node_limit: float) -> list[Node]:
        """More nodes to work on: the weakest, up to the first that the node limit does not allow."""
        waiting, in_hand = self.state.open, self.state.in_hand
        before, started = len(in_hand), self.state.started + sum(node.stints == 0 for node in in_hand)
        count = min(max(tuning.LEAST_IN_HAND, (len(waiting) + before) // 2), tuning.MOST_IN_HAND)
        while waiting and len(in_hand) < count and waiting[0].value < target:
            started += waiting[0].stints == 0
            if started > node_limit:
                break
            in_hand.append(waiting[0])
            heapq.heappop(waiting)
        return in_hand[before:]

    def put_back(self) -> None:
        """Return the nodes in hand to the queue, wherever the search was cut short."""
        state = self.state
        state.open = sorted({node for node in state.open + state.in_hand if node.fate == Fate.OPEN})
        state.in_hand = []

    def settle(self, step: Step, target: float) -> None:
        """Record the stint of the node that has been in hand for longest."""
        state, node = self.state, self.state.in_hand[0]
        state.started += node.stints == 0
        node.warm_start, node.stints = step.state, node.stints + 1
        node.forecast, node.next_rise = step.forecast, step.next_rise
        if step.value > node.value:
            node.evidence = step.evidence if self._keep_evidence else Evidence(step.value, step.evidence.kind)
            node.proved_at = node.number
        if node.value >= target or step.exhausted or (step.children is not None and not step.children):
            self._drop(node, target)
        elif step.children is None:
            heapq.heappush(state.open, node)
        else:
            for region, warm_start in step.children:
                state.created += 1
                child = Node(state.created - 1, node.number, region, node.evidence, node.proved_at)
                child.warm_start, child.forecast = warm_start, step.forecast and step.forecast / len(step.children)
                heapq.heappush(state.open, child)
            self._close(node, Fate.BRANCHED)
        del state.in_hand[0]
        self._limit_memory(target)

    def _drop(self, node: Node, target: float) -> None:
        self.state.least_closed = min(self.state.least_closed, node.value)
        fate = Fate.PRUNED if node.value >= target else Fate.EXHAUSTED
        self._close(node, Fate.INFEASIBLE if node.value == math.inf else fate)

    def _close(self, node: Node, fate: Fate) -> None:
        node.fate, node.warm_start = fate, None
        if self.state.closed is not None:
            self.state.closed.append(node)

    def _limit_memory(self, target: float) -> None:
        """The nodes least likely to be needed lose their warm start, and in the end are closed with their bound."""
        waiting, created = self.state.open, self.state.created
        period = 1 + self._warm_nodes // 4  # Sorting is too slow to do after every stint.
        if len(waiting) > self._warm_nodes and created // period != self._trimmed // period:
            self._trimmed = created
            self.state.open = waiting = sorted(waiting)
            for node in waiting[self._warm_nodes :]:
                node.warm_start = None
            while len(waiting) > tuning.MOST_OPEN_NODES:
                self._drop(waiting[-1], target)
                waiting.pop()
