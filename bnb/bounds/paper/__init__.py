"""The bounds of Hua, Shi and Cao, "A scalable deterministic global optimization algorithm for clustering problems".

All three relax the rule that every point sees the same centres, and all are below z(M), the least cost of any centres
in the node's boxes M.
"""

from certiclust.bnb.bounds.paper import tuning
from certiclust.bnb.bounds.paper.batches import GroupSolver
from certiclust.bnb.bounds.paper.closed_form import ClosedFormBound
from certiclust.bnb.bounds.paper.decomposition import DecompositionBound
from certiclust.bnb.bounds.paper.search import search_groups
from certiclust.bnb.contract import Bound
from certiclust.bnb.options import Options

COMPILED = GroupSolver(search_groups, tuning.BATCH_POINTS, tuning.compiled_group_size)


def make_bound(options: Options) -> Bound:
    if options.bound == "lb1":
        return ClosedFormBound()
    most_rounds = tuning.MOST_ROUNDS if options.bound == "lb2" else 1
    return DecompositionBound(COMPILED, options.group_size, options.grouping == "adaptive", most_rounds)
