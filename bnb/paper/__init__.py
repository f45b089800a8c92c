"""The bounds of Hua, Shi and Cao, "A scalable deterministic global optimization algorithm for clustering problems".

All three relax the rule that every point sees the same centres, and all are below z(M), the least cost of any centres
in the node's boxes M.
"""

from functools import partial

from certiclust.bnb.contract import Bound
from certiclust.bnb.options import Options
from certiclust.bnb.paper import tuning
from certiclust.bnb.paper.batches import GroupSolver
from certiclust.bnb.paper.closed_form import ClosedFormBound
from certiclust.bnb.paper.decomposition import DecompositionBound
from certiclust.bnb.paper.search import search_groups


def make_bound(options: Options) -> Bound:
    if options.bound == "lb1":
        return ClosedFormBound()
    most_rounds = tuning.MOST_ROUNDS if options.bound == "lb2" else 1
    return DecompositionBound(group_solver(options), options.group_size, options.grouping == "adaptive", most_rounds)


def group_solver(options: Options) -> GroupSolver:
    if options.backend == "compiled":
        return GroupSolver(search_groups, tuning.BATCH_POINTS, tuning.compiled_group_size)
    from certiclust.bnb.paper import pyomo_backend

    return GroupSolver(partial(pyomo_backend.solve_group, options.gap, options.time_limit), 1, pyomo_backend.group_size)
