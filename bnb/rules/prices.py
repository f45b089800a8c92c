"""First prices from an incumbent, and prices carried from a summary to the points that it stands for."""

import numpy as np

from certiclust.bnb.bounds.assignment import tuning as plain
from certiclust.bnb.geometry.simd import WIDTH
from certiclust.bnb.rules import tuning
from certiclust.bnb.rules.local import LocalSearch
from certiclust.bnb.rules.masses import Masses
from certiclust.bnb.rules.prepare import rules_of
from certiclust.bnb.rules.proof.gains import LEFT_OUT
from certiclust.bnb.rules.proof.groups import Groups
from certiclust.bnb.rules.transport import adjust_prices
from certiclust.core.arrays import Floats
from certiclust.core.clustering import Clustering
from certiclust.core.problem import Problem


def first_prices(problem: Problem, incumbent: Clustering) -> tuple[Floats, Floats]:
    """Prices between each point's two cheapest offers, and each cluster's multipliers that are part of those."""
    search = LocalSearch(problem, lambda: None)
    labels = search.label(incumbent.centers)
    # No point pays more in a better clustering. Otherwise a far outlier would set a price that dwarfs the whole cost.
    search.costs = np.minimum(search.costs, 2 * incumbent.cost)
    for _ in range(tuning.MOST_PRICE_SWEEPS):
        if not adjust_prices(search.costs, search.limits, search.prices, labels):
            break
    offers = search.priced_costs()
    first, second = np.sort(np.vstack([offers, np.full(len(labels), np.inf)]), axis=0)[:2]
    margins = np.minimum(second - first, plain.MARGIN_CAP * scales_of(problem, incumbent))
    prices = first + plain.FIRST_MARGIN * margins
    if len(incumbent.labels) == len(labels):  # A link may keep a point from its cheapest cluster.
        linked = search.rules.apart.ravel()
        prices[linked] = np.maximum(prices[linked], offers[incumbent.labels[linked], linked])
    return prices, search.prices[:, None] * (search.limits.measures[:, None] == np.arange(len(search.rules.amounts)))


def scales_of(problem: Problem, incumbent: Clustering) -> Floats:
    """On what scale each price moves: its point's own cost, or what it would pay if all clusters cost the same."""
    search = LocalSearch(problem, lambda: None)
    search.label(incumbent.centers)
    costs, weights = search.costs[: problem.k], problem.weights
    nearest, own = costs.argmin(axis=0), costs.min(axis=0) - search.rules.inner
    if len(search.costs) > problem.k:  # An outlier's price is capped by those of the others.
        share = min(search.rules.most[-1].min() / search.rules.rows, 1.0)
        own = np.minimum(own, min(np.quantile(own, 1 - share, method="lower"), incumbent.cost))
    totals = np.maximum(np.bincount(nearest, weights)[nearest], 1e-300)
    even = incumbent.cost / problem.k * weights / totals
    scales: Floats = np.maximum(np.maximum(own, even), tuning.LEAST_SCALE * incumbent.cost / len(weights))
    return scales


def carry_prices(coarse: Problem, fine: Problem, levels: int, prices: Floats, groups: Groups, masses: Masses) -> Floats:
    """Prices for a problem that is some levels finer.

    They sum to their cell's price, and vary within it as do the offers of the sites that are nearest to a tie for it.
    """
    rules, sites, cells = rules_of(fine), masses.sites, np.arange(len(fine.points)) // WIDTH**levels
    blend = (sites.masses[:, None] + 1e-9) / (1 + np.square((masses.gains / masses.widths).clip(-1e9, 1e9)))
    blend = (blend / blend.sum(axis=0)).T
    is_paid = groups.roles[sites.owners] != LEFT_OUT
    paid, tolls = blend @ is_paid, blend @ sites.multipliers[:, : len(rules.amounts)]
    slopes = 2 * (paid[:, None] * coarse.points - blend @ (sites.places * is_paid[:, None]))
    offsets = fine.points - coarse.points[cells]
    offers = fine.weights * np.einsum("ij,ij->i", offsets, paid[cells, None] * offsets + slopes[cells])
    offers += paid[cells] * rules.inner + np.einsum("ij,ji->i", tolls[cells], rules.amounts)
    weights = fine.weights + 1e-200
    carried: Floats = offers + ((prices - np.bincount(cells, offers)) / np.bincount(cells, weights))[cells] * weights
    return carried
