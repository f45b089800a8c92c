"""Pictures of the search that proved a clustering."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from certiclust._analysis.summary import check_result
from certiclust._text import counted, figure, percent
from certiclust.core.errors import InputError
from certiclust.core.result import Progress, status_text
from certiclust.plots.canvas import BOUND_COLOR, COST_COLOR, SECOND_AXIS_COLOR, axes, legend_below

if TYPE_CHECKING:
    import networkx
    from matplotlib.axes import Axes


FATES = {
    "branched": ("0.55", "o"),
    "pruned": ("tab:green", "s"),
    "infeasible": ("black", "X"),
    "exhausted": ("tab:red", "D"),
    "open": (BOUND_COLOR, "^"),
}
"""The colour and the marker of each."""
MOST_LABELLED_LEAVES = 8
LEAST_SHOWN_GAP = 1e-12


def progress(result: Any, ax: Axes | None = None) -> Axes:
    """The best cost and the lower bound over time. The optimum lies between them."""
    result = check_result(result)
    history = [*result.history, Progress(result.seconds, result.nodes, result.objective, result.lower_bound)]
    seconds = [record.seconds for record in history]
    costs, bounds = [record.objective for record in history], [record.lower_bound for record in history]
    ax = axes(ax)
    ax.fill_between(seconds, bounds, costs, step="post", color=BOUND_COLOR, alpha=0.15, linewidth=0)
    ax.step(seconds, costs, "o-", where="post", color=COST_COLOR, markevery=[-1], label="best cost found")
    ax.step(seconds, bounds, ".-", where="post", color=BOUND_COLOR, markevery=[-1], label="proven lower bound")
    title = f"{status_text(result)}: gap {percent(result.gap)} after {counted(result.nodes, 'node')}"
    ax.set(xlabel="seconds", ylabel="sum of squares", title=title, ylim=(0, 1.05 * max(costs) or 1))
    right = ax.twinx()  # The last part of a proof is invisible on the scale of the cost.
    gaps = [max(record.gap, LEAST_SHOWN_GAP) for record in history]
    right.step(seconds, gaps, ":", where="post", color=SECOND_AXIS_COLOR, label="gap (right axis)")
    right.set(ylabel="relative gap", yscale="log", ylim=(min(gaps) / 10, 2))
    legend_below(ax, right)
    return ax


def tree(result: Any, ax: Axes | None = None) -> Axes:
    """The search tree, with each node's fate, and its bound if there is room. It needs `keep_tree=True`."""
    graph = check_result(result).tree
    if graph is None:
        raise InputError("the result has no tree: solve again with keep_tree=True")
    places = _tidy_layout(graph)
    leaves = sum(degree == 0 for _, degree in graph.out_degree)
    ax = axes(ax)
    from matplotlib.collections import LineCollection

    edges = [(places[parent], places[child]) for parent, child in graph.edges]
    ax.add_collection(LineCollection(edges, colors="0.75", linewidths=0.8, zorder=1))
    for fate, (color, marker) in FATES.items():
        if spots := [places[node] for node, own in graph.nodes(data="fate") if own == fate]:
            size = min(60, max(4, 2000 / leaves))
            x, y = zip(*spots, strict=True)
            ax.scatter(x, y, c=color, marker=marker, s=size, linewidths=0, label=fate, zorder=2)
    if leaves <= MOST_LABELLED_LEAVES:
        for node, bound in graph.nodes(data="bound"):
            style: dict[str, Any] = {"textcoords": "offset points", "va": "center", "fontsize": "x-small"}
            ax.annotate(figure(bound), places[node], (6, 0), **style)
    depth = max((depth for _, depth in places.values()), default=0)
    ax.set(title=f"Search tree of {counted(len(graph), 'node')}", ylabel="depth", xticks=[])
    ax.set(xlim=(-1, max(leaves, 1)), ylim=(depth + 0.5, -0.5))
    ax.locator_params(axis="y", integer=True, min_n_ticks=1)
    legend_below(ax)
    return ax


def _tidy_layout(graph: networkx.DiGraph) -> dict[int, tuple[float, int]]:
    """Leaves side by side, and each parent above the middle of its children."""
    import networkx

    if not graph:
        return {}
    root = min(graph)
    depths = networkx.shortest_path_length(graph, root)
    places: dict[int, tuple[float, int]] = {}
    leaves = 0
    for node in networkx.dfs_postorder_nodes(graph, root):
        below = [places[child][0] for child in graph.successors(node)]
        places[node] = ((min(below) + max(below)) / 2 if below else leaves, depths[node])
        leaves += not below
    return places
