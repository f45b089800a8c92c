"""The nodes of a search as a graph."""

from collections.abc import Callable
from typing import Any

from certiclust.bnb.search.state import Fate, SearchState


def tree_of_search(state: SearchState, target: float, to_original: Callable[[float], float]) -> Any:
    """A `networkx.DiGraph` with each node's bound and fate."""
    import networkx

    tree = networkx.DiGraph()
    for node in [*(state.closed or ()), *state.open]:
        fate = Fate.PRUNED if node.fate == Fate.OPEN and node.value >= target else node.fate
        tree.add_node(node.number, bound=to_original(node.value), fate=fate.value)
        if node.parent is not None:
            tree.add_edge(node.parent, node.number)
    return tree
