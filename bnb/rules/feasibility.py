"""The first clustering that obeys the rules, with HiGHS as the last resort."""

import numpy as np

from certiclust.bnb.rules import tuning
from certiclust.bnb.rules.local import LocalSearch
from certiclust.bnb.rules.prepare import rules_of
from certiclust.bnb.rules.summaries import summaries_of
from certiclust.core.arrays import Floats, Ints
from certiclust.core.clock import Clock
from certiclust.core.clustering import Clustering
from certiclust.core.errors import InfeasibleError, InputError
from certiclust.core.problem import Problem, Rule


def first_clustering(problem: Problem, centers: Floats, clock: Clock) -> Clustering:
    """A run has nothing to return before this, so it may outlast the time limit. Ctrl-C abandons it."""

    def check() -> None:
        if clock.interrupted:
            raise KeyboardInterrupt

    prices = np.zeros(len(rules_of(problem).types))
    for level in summaries_of(problem)[::-1]:
        search = LocalSearch(level, check)
        search.prices = prices
        centers = search.settle(centers, int(min(tuning.LLOYD_STEPS, tuning.FIRST_WORK / search.pass_work)))[0]
    labels = search.assign(centers)
    if labels is None and search.pass_work < tuning.FIRST_WORK:
        labels = search.assign(centers, rounds=int(tuning.LAST_REPAIR_WORK / search.pass_work))
    if labels is None:
        labels = _labels_by_highs(search, max(clock.remaining, tuning.LEAST_HIGHS_SECONDS))
    return search.clustering(labels, centers)


def _labels_by_highs(search: LocalSearch, seconds: float) -> Ints:
    """Any labels that keep the rules. A verdict that there are none rests on HiGHS's tolerances."""
    from scipy import optimize, sparse  # Slow to import, and seldom needed.

    rules, k, (clusters, n) = search.rules, search.problem.k, search.costs.shape
    units = np.abs(rules.amounts).max(axis=1, initial=1e-300)
    pairs = np.arange(len(rules.apart)).repeat(2), rules.apart.ravel()
    links = sparse.coo_array((np.ones(rules.apart.size), pairs), shape=(len(rules.apart), n))
    loads = sparse.kron(sparse.eye_array(clusters), sparse.coo_array(rules.amounts / units[:, None]))
    rows = [
        (sparse.kron(np.ones((1, clusters)), sparse.eye_array(n)), 1, 1),
        (loads, (rules.least / units).ravel(), (rules.most / units).ravel()),
        (sparse.kron(sparse.eye_array(k, clusters), links), 0, 1),
    ]
    answer = optimize.milp(
        search.costs.ravel() / max(search.costs.max(), 1e-300),
        integrality=1,
        bounds=(0, 1),
        constraints=[optimize.LinearConstraint(*row) for row in rows if row[0].shape[0]],
        options={"time_limit": seconds, "mip_rel_gap": 1.0},
    )
    names = {
        Rule.SIZES: "the size limits",
        Rule.LINKS: "the links",
        Rule.OUTLIERS: "the number of outliers",
        Rule.MEMBER_ROWS: "the constraints",
    }
    clashing = " and ".join(name for kind, name in names.items() if kind in search.problem.rules)
    if answer.status == 2:
        raise InfeasibleError(f"no way to deal whole rows to {k} clusters meets {clashing}: loosen them, or change k")
    if answer.x is not None and search.obeys(labels := answer.x.reshape(clusters, n).argmax(axis=0)):
        return np.asarray(labels)
    raise InputError(
        f"no clustering that meets {clashing} was found, though one may exist: loosen them, or allow more time"
    )
