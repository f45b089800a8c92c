"""The bounds of Hua, Shi and Cao, "A scalable deterministic global optimization algorithm for clustering problems".

All three relax the rule that every point sees the same centres, and all are below z(M), the least cost of any centres
in the node's boxes M.
"""

from functools import partial

from certiclust.bnb.contract import Bound
from certiclust.bnb.options import Options
from certiclust.bnb.paper import tuning
from certiclust.bnb.paper.closed_form import ClosedFormBound
from certiclust.bnb.paper.decomposition import DecompositionBound
from certiclust.bnb.paper.plugins import UserBound, UserBranching
from certiclust.bnb.paper.search import search_groups
from certiclust.bnb.paper.subproblems import GroupSolver


def make_bound(options: Options) -> Bound:
    bound = _paper_bound(options) if isinstance(options.bound, str) else UserBound(options.bound)
    return bound if options.branching is None else UserBranching(bound, options.branching)


def _paper_bound(options: Options) -> Bound:
    if options.bound == "lb1":
        return ClosedFormBound(None if options.backend == "compiled" else group_solver(options))
    most_rounds = tuning.MOST_ROUNDS if options.bound == "lb2" else 1
    adaptive, balances = options.grouping == "adaptive", not options.as_published
    return DecompositionBound(group_solver(options), options.group_size, adaptive, most_rounds, balances)


def group_solver(options: Options) -> GroupSolver:
    if options.backend == "compiled":
        return GroupSolver(search_groups, tuning.BATCH_POINTS, tuning.compiled_group_size, "lagrangean")
    from certiclust.bnb.paper import pyomo_backend

    solve = partial(pyomo_backend.solve_group, options.gap, options.time_limit)
    return GroupSolver(solve, 1, tuning.pyomo_group_size, "lagrangean by HiGHS")
