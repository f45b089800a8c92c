"""The nodes of a networkx graph under the lengths of shortest paths."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csgraph, csr_array

from certiclust.core.arrays import Ints, Singles
from certiclust.core.errors import InputError
from certiclust.core.jit import kernel
from certiclust.dsom.arrays import Table
from certiclust.dsom.spaces.base import Space, as_objects


@dataclass(frozen=True)
class _Network:
    numbers: dict[Any, int]
    lengths: csr_array
    weight: str | None

    def number(self, nodes: NDArray[Any]) -> Ints:
        try:
            return np.array([self.numbers[node] for node in nodes], np.int64)
        except (KeyError, TypeError) as error:
            raise InputError(
                f"{error} is not a node of the graph: to place new nodes, pass a graph with the old and the new ones"
            ) from error


class Nodes(Space):
    """Items are node numbers. Anchors are the nodes themselves, so that they can be found in a graph that grew."""

    block_size = 1 << 17  # A search from an anchor reaches all nodes, however few are asked for.
    names: NDArray[Any]

    def __init__(self, nodes: Any, network: _Network) -> None:
        self.names, self.network = as_objects(nodes), network
        self.items = network.number(self.names)
        self.reader = partial(_read, network=network)

    @classmethod
    def of_graph(cls, graph: Any, params: Mapping[str, Any]) -> Self:
        if params.keys() - {"weight"}:
            raise InputError(f"the only entry of metric_params for a graph is 'weight', not {list(params)}")
        if graph.is_directed():
            raise InputError("the graph is directed, and a map needs symmetric distances: pass graph.to_undirected()")
        nodes = as_objects(list(graph))
        numbers = {node: number for number, node in enumerate(nodes)}
        lengths = _edge_lengths(graph, numbers, params.get("weight"))
        n_pieces, piece = csgraph.connected_components(lengths, directed=False)
        if n_pieces > 1:
            raise InputError(
                f"the graph is in {n_pieces} pieces, with no path from {nodes[0]!r} to {nodes[piece.argmax()]!r}: "
                "join the pieces by edges, or map each one alone, such as the largest, "
                "graph.subgraph(max(networkx.connected_components(graph), key=len))"
            )
        return cls(nodes, _Network(numbers, lengths, params.get("weight")))

    def anchors(self, indices: Ints) -> NDArray[Any]:
        return self.names[indices]

    def square(self, indices: Ints) -> Table:
        return self._measure(self.names[indices], self.items[indices])

    def _measure(self, anchors: NDArray[Any], items: NDArray[Any]) -> Table:
        sources, lengths = self.network.number(anchors), self.network.lengths
        if self.network.weight is None:
            steps = np.empty((len(sources), len(items)), np.float32)
            starts, neighbors = lengths.indptr.astype(np.int64), lengths.indices.astype(np.int64)
            _count_steps(starts, neighbors, sources, items, np.empty((3, lengths.shape[0]), np.uint64), steps)
            return steps
        batches = np.array_split(sources, 1 + len(sources) // 32)
        return np.vstack([csgraph.dijkstra(lengths, indices=batch)[:, items] for batch in batches])


def _read(X: Any, network: _Network) -> Nodes:
    return Nodes.of_graph(X, {"weight": network.weight}) if hasattr(X, "adj") else Nodes(X, network)


def _edge_lengths(graph: Any, numbers: dict[Any, int], weight: str | None) -> csr_array:
    """Of parallel edges the shortest counts. csgraph takes a stored zero for an edge of length 0."""
    shortest: dict[tuple[int, int], float] = {}
    for a, b, attributes in graph.edges(data=True):
        length = 1.0 if weight is None else attributes.get(weight)
        if not isinstance(length, Real) or not 0 <= float(length) < math.inf:
            raise InputError(f"the edge {a!r} - {b!r} has {weight}={length!r}: give every edge a length of 0 or more")
        i, j = numbers[a], numbers[b]
        shortest[i, j] = shortest[j, i] = min(float(length), shortest.get((i, j), math.inf))
    ends = np.array(list(shortest), np.int32).reshape(-1, 2)
    return csr_array((list(shortest.values()), tuple(ends.T)), shape=(len(numbers), len(numbers)))


@kernel
def _count_steps(starts: Ints, neighbors: Ints, sources: Ints, targets: Ints, scratch: Table, out: Singles) -> None:
    """Breadth-first search from each source: several times as fast as Dijkstra's method on edges of length 1."""
    queue, depth, reached_from = scratch[0], scratch[1], scratch[2]
    reached_from[:] = len(sources)
    for s in range(len(sources)):
        queue[0], depth[sources[s]], reached_from[sources[s]], size = sources[s], 0, s, 1
        for head in range(len(queue)):  # The graph is connected, so every node enters the queue.
            node = queue[head]
            for edge in range(starts[node], starts[np.int64(node) + 1]):
                other = np.uint64(neighbors[edge])
                if reached_from[other] != np.uint64(s):
                    reached_from[other], depth[other], queue[size] = s, depth[node] + np.uint64(1), other
                    size += 1
        for t in range(len(targets)):
            out[s, t] = depth[targets[t]]
