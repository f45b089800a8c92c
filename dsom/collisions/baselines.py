"""Three independent exact choices of distinct prototypes, which the fast paths are held to. Each loads on demand."""

import numpy as np

from certiclust.core.arrays import Floats, Ints
from certiclust.dsom.arrays import Reals


def assign_by_scipy(costs: Reals) -> Ints:
    from scipy.optimize import linear_sum_assignment

    return np.asarray(linear_sum_assignment(costs)[1], np.int64)


def assign_by_flow(costs: Reals) -> Ints:
    """A minimum-cost flow from the units, through their shortlisted candidates, to one sink."""
    import networkx as nx

    from certiclust.models.formulations.prototypes import shortlists

    regrets = _regrets(costs)
    network = nx.DiGraph()
    network.add_node("sink", demand=len(costs))
    for unit, candidates in enumerate(shortlists(regrets).tolist()):
        network.add_node(("unit", unit), demand=-1)
        for candidate in candidates:
            # The network simplex is only sure to work on whole numbers. These keep all the digits of a double.
            network.add_edge(("unit", unit), candidate, weight=round(regrets[unit, candidate] * 2**53))
            network.add_edge(candidate, "sink", capacity=1)
    flow = nx.min_cost_flow(network)
    return np.array([max(flow["unit", unit], key=flow["unit", unit].get) for unit in range(len(costs))])


def assign_by_highs(costs: Reals) -> Ints:
    from certiclust.models.formulations.prototypes import prototypes, read_prototypes
    from certiclust.models.solvers.highs import solve_linear

    model = prototypes(_regrets(costs))
    solve_linear(model)
    return read_prototypes(model)


def _regrets(costs: Reals) -> Floats:
    """Costs above each unit's least, scaled so that the shortlists span 0 to 1. The optimum stays where it is."""
    regrets: Floats = costs - costs.min(axis=1, keepdims=True).astype(np.float64)
    span = np.partition(regrets, len(costs) - 1, axis=1)[:, len(costs) - 1].max()
    return regrets / span if span > 0 else regrets
