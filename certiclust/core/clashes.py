"""Rules that cannot be met, where counting or a chain of links shows why."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from certiclust.core.arrays import EPSILON, Floats, Ints
from certiclust.core.errors import InfeasibleError

_MOST_ROWS_NAMED = 12
_SUM_MARGIN = 1e-13
"""A total clashes only if it misses by this share, which exceeds the rounding of pairwise sums."""


def linked_groups(n: int, pairs: Ints) -> Ints:
    """The connected component of each of n items."""
    if not len(pairs):
        return np.arange(n)
    from scipy.sparse import coo_array, csgraph  # Slow to import.

    graph = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(n, n))
    groups: Ints = csgraph.connected_components(graph, directed=False)[1].astype(np.int64)
    return groups


def refuse_link_clash(groups: Ints, must_link: Ints, cannot_link: Ints, k: int, outliers: int) -> None:
    """A cannot-link inside a chain of must-links, an odd ring with two clusters, or more rivals than clusters."""
    pairs = groups[cannot_link]
    for a, b in cannot_link[pairs[:, 0] == pairs[:, 1]].tolist():
        if a == b:
            raise InfeasibleError(f"cannot_link parts row {a} from itself: drop that pair")
        chain = _named(_shortest_path(must_link, a, b), " - ")
        raise InfeasibleError(
            f"rows {a} and {b} cannot link, but must_link joins them: {chain}. Drop one of these links"
        )
    if k == 2 and not outliers:
        _refuse_odd_ring(len(groups), must_link, cannot_link)
    if len(rivals := _large_clique(pairs, k + outliers + 1)) > k + outliers:
        rows = _named(np.sort(np.unique(groups, return_index=True)[1][rivals]))
        raise InfeasibleError(
            f"the links keep rows {rows} all apart, which takes {len(rivals)} clusters, and k is {k}: "
            "raise k or drop a link"
        )


def refuse_size_clash(
    sizes: Floats, groups: Ints, size_min: Floats, size_max: Floats, load_limits: tuple[Floats, Floats], left_out: int
) -> None:
    """Limits that cross, that miss the total, or that a single row or group of must-links exceeds."""
    least, most = load_limits
    unit = " rows" if (sizes == 1).all() else ""
    for j in np.flatnonzero(least > most):
        limits = f"at least size_min={size_min[j]:.12g} and at most size_max={size_max[j]:.12g}"
        raise InfeasibleError(f"no cluster of whole rows has a size of {limits}: widen the limits")
    ordered = np.sort(sizes) if left_out else sizes
    after = f" that remain without {left_out} outliers" if left_out else ""
    if least.sum() * (1 - _SUM_MARGIN) > (total := ordered[left_out:].sum()):
        raise InfeasibleError(f"{_comparison(size_min, 'more', total, unit)}{after}: lower size_min")
    total = ordered[: len(sizes) - left_out].sum()
    if np.minimum(most, total).sum() < total * (1 - _SUM_MARGIN):
        raise InfeasibleError(f"{_comparison(size_max, 'less', total, unit)}{after}: raise size_max")
    counts, loads = np.bincount(groups), np.bincount(groups, sizes)
    too_large = loads * (1 - (counts - 1) * EPSILON) > most.max()  # These sums are not pairwise.
    if counts[too_large].sum() > left_out:
        rows = np.flatnonzero(groups == loads.argmax())
        subject = f"row {rows[0]} has" if len(rows) == 1 else f"must_link joins rows {_named(rows)}, which have"
        raise InfeasibleError(f"{subject} a size of {loads.max():.12g}, above size_max={size_max.max():.12g}")
    if len(counts) < (needed := np.count_nonzero(least)):
        raise InfeasibleError(f"must_link leaves {len(counts)} groups of rows, and size_min asks for {needed} clusters")


def _comparison(limits: Floats, verdict: str, total: float, unit: str) -> str:
    terms = f"{len(limits)} clusters × {limits[0]:.12g}" if (limits == limits[0]).all() else _named(limits, " + ")
    return f"{terms}{unit} is {verdict} than the {'' if unit else 'total size of '}{total:.12g}{unit}"


def sides_of(n: int, must: Ints, cannot: Ints) -> tuple[Ints, Ints]:
    """Let each row stand once for each of two clusters. Return the groups of copies that go together, and why."""
    implied = np.vstack([must, must + n, cannot + np.array([0, n]), cannot + np.array([n, 0])])
    return linked_groups(2 * n, implied), implied


def _refuse_odd_ring(n: int, must_link: Ints, cannot_link: Ints) -> None:
    """A path from one copy of a row to the other is a contradiction."""
    sides, implied = sides_of(n, must_link, cannot_link)
    for row in np.flatnonzero(sides[:n] == sides[n:]).tolist():
        ring = _named([copy % n for copy in _shortest_path(implied, row, row + n)], " - ")
        raise InfeasibleError(
            f"the links {ring} form a ring with an odd number of cannot-links, which 2 clusters cannot meet: "
            "raise k or drop one of these links"
        )


def _large_clique(pairs: Ints, enough: int) -> list[int]:
    """A greedy search for `enough` items that are all paired with each other. It may miss them."""
    rivals: dict[int, set[int]] = {}
    for a, b in pairs.tolist():
        rivals.setdefault(a, set()).add(b)
        rivals.setdefault(b, set()).add(a)
    for first, candidates in rivals.items():
        clique, left = [first], candidates
        while left and len(clique) + len(left) >= enough:
            clique.append(max(left, key=lambda item: len(rivals[item])))
            left = left & rivals[clique[-1]]
        if len(clique) >= enough:
            return clique
    return []


def _shortest_path(pairs: Ints, start: int, end: int) -> Any:
    import networkx  # Slow to import, and needed only for a message.

    return networkx.shortest_path(networkx.Graph(pairs.tolist()), start, end)


def _named(values: Iterable[Any], joint: str = ", ") -> str:
    words = [f"{value:.12g}" for value in values]
    return joint.join(words if len(words) <= _MOST_ROWS_NAMED else [*words[: _MOST_ROWS_NAMED - 2], "...", words[-1]])
