"""Which bound and which heuristic a problem and its options get. Each is imported only when it is chosen."""

from certiclust.bnb.contract import Bound, Heuristic
from certiclust.bnb.geometry.distances import evaluate
from certiclust.bnb.options import PAPER_BOUNDS, Options
from certiclust.core.errors import InputError
from certiclust.core.problem import Problem


def choose_bound(problem: Problem, options: Options) -> Bound:
    if problem.rules and (options.as_published or options.branching is not None):
        raise InputError("as_published and branching are for plain k-means: leave them out, or the rules")
    bound = _named_bound(problem, options)
    if unsupported := problem.rules & ~bound.valid_for:
        rules = " and ".join(str(rule.name).lower() for rule in unsupported)
        raise InputError(f"bound={options.bound!r} is not valid with {rules}: choose another")
    return bound


def _named_bound(problem: Problem, options: Options) -> Bound:
    if problem.rules and isinstance(options.bound, str):
        from certiclust.bnb.rules.portfolio import ruled_bound

        return ruled_bound(options.bound, problem.rules)
    if not isinstance(options.bound, str) or options.bound in PAPER_BOUNDS:
        from certiclust.bnb.paper import make_bound

        return make_bound(options)
    if options.bound == "sdp":
        from certiclust.bnb.bounds.sdp import SemidefiniteBound

        return SemidefiniteBound()
    if options.bound == "auto" and problem.points.shape[1] == 1:
        from certiclust.bnb.bounds.line import LineBound

        return LineBound()
    if options.bound == "assignment":
        from certiclust.bnb.bounds.assignment import AssignmentBound

        return AssignmentBound()
    from certiclust.bnb.bounds.portfolio import AutoBound

    return AutoBound()


def choose_heuristic(problem: Problem, options: Options) -> Heuristic:
    if problem.rules:
        from certiclust.bnb.rules.heuristic import RuledSearch

        if options.heuristic != "auto":
            raise InputError(f"heuristic={options.heuristic!r} would break the rules: leave it out")
        return RuledSearch()
    if options.heuristic == options.bound == "auto" and problem.points.shape[1] == 1:
        from certiclust.bnb.paper.upper_bounds import FixedCenters

        return FixedCenters(evaluate)  # The bound itself finds the optimum, sooner than any search.
    if options.heuristic != "auto":
        from certiclust.bnb.paper.upper_bounds import make_heuristic

        return make_heuristic(options)
    from certiclust.bnb.heuristics.swaps import SwapSearch
    from certiclust.bnb.heuristics.wide import WideSearch

    return WideSearch() if WideSearch.suits(problem) else SwapSearch()
