"""A search's state is data: it can be stopped anywhere, stored without its warm starts, and taken up again."""

import itertools
import pickle

import numpy as np
import pytest

from certiclust import InputError
from certiclust.bnb.bounds.assignment import AssignmentBound
from certiclust.bnb.bounds.assignment.proof.bound import start_proof
from certiclust.bnb.choice import choose_bound
from certiclust.bnb.contract import Evidence, Region, SerialWorkers
from certiclust.bnb.geometry.distances import evaluate
from certiclust.bnb.heuristics.swaps import SwapSearch
from certiclust.bnb.options import Options
from certiclust.bnb.parallel.workers import WorkerPool
from certiclust.bnb.prepare import prepare
from certiclust.bnb.search.driver import Search
from certiclust.bnb.search.state import Fate, SearchState
from certiclust.core.clock import Clock
from certiclust.core.problem import Problem, Rule

BLOB = np.random.default_rng(1).normal(size=(200, 3))
"""It has no clusters, so with k = 3 the search must branch."""


@pytest.fixture
def problem():
    return prepare(BLOB, np.ones(200), Clock()).problem(3)


def run(problem, state=None, limit=None):
    start = evaluate(problem, problem.points[:3].copy())
    state = state or SearchState.at_root(start, Region.root(problem), Evidence(0.0), keep_nodes=True)
    search = Search(problem, AssignmentBound(), SwapSearch(), state, lambda cost: 0.9999 * cost, 0, keep_evidence=True)
    with WorkerPool(problem, Clock(limit), 1, None) as workers:
        return search.run(workers, None, lambda _: None), state


def test_a_stopped_search_goes_on_from_its_stored_state(problem, ticking_clock):
    best = run(problem)[1].incumbent.cost
    for limit in itertools.count(0, 23):
        status, state = run(problem, limit=limit)
        for node in state.open:
            node.warm_start = None
        assert state.lower_bound <= best
        again, resumed = run(problem, pickle.loads(pickle.dumps(state)))
        assert again == "optimal"
        assert state.lower_bound <= resumed.lower_bound <= best
        if status == "optimal":
            break
    assert limit > 0


def test_each_leaf_keeps_prices_that_prove_its_bound(problem):
    state = run(problem)[1]
    nodes = {node.number: node for node in state.closed + state.open}
    leaves = [node for node in nodes.values() if node.fate != Fate.BRANCHED]
    assert len(leaves) > 1
    for leaf in leaves:
        region = nodes[leaf.proved_at].region
        nothing = np.zeros(len(region.counts))
        proof = start_proof(problem, region, leaf.evidence.arrays["prices"], nothing, nothing, 1e-8 * leaf.value)
        while not proof.is_finished:
            proof = proof.advance(problem, SerialWorkers(lambda: None), 0.02)
        assert proof.value >= leaf.value * (1 - 1e-7)


def test_a_problem_keeps_its_rules_on_its_way_to_a_worker(problem):
    trimmed = Problem(problem.points, problem.weights, 3, Rule.OUTLIERS, derived=problem.derived)
    copy = pickle.loads(pickle.dumps(trimmed))
    assert (copy.rules, copy.derived) == (Rule.OUTLIERS, {})


def test_a_bound_is_refused_for_a_rule_that_it_is_not_valid_for(problem):
    with pytest.raises(InputError, match="not valid with outliers"):
        choose_bound(Problem(problem.points, problem.weights, 3, Rule.OUTLIERS), Options(bound="sdp"))
