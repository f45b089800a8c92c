"""Nodes that take several steps before they report back, and are settled while others are under way."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import certiclust
from certiclust.bnb import solver, tuning
from certiclust.bnb.contract import Child, Evidence, Region, SerialWorkers, Step, Task
from certiclust.bnb.search.stint import Stint, run_stint
from certiclust.core.clock import Stopped
from certiclust.core.clustering import Clustering
from certiclust.core.problem import Rule
from certiclust.core.result import Status

BLOB = np.random.default_rng(1).normal(size=(200, 3))
INCUMBENT = Clustering(np.zeros(1, np.int64), np.zeros((1, 1)), 10.0)
PLAIN = Step(Evidence(1.0), 1.0)


class Scripted:
    def __init__(self, *steps):
        self.steps, self.tasks = steps, []

    def step(self, problem, task, workers):
        self.tasks.append(task)
        return replace(self.steps[task.state], state=task.state + 1)


def stint_of(bound, work):
    task = Task(None, 0, 0.0, 9.0, INCUMBENT, 0)
    return run_stint(None, Stint(bound, None, task, work), SerialWorkers(lambda: None))


def test_a_stint_keeps_its_best_evidence_and_last_state_and_sums_its_work():
    best = Evidence(5.0, "best")
    bound = Scripted(PLAIN, Step(best, 1.0, clusterings=[INCUMBENT]), PLAIN, PLAIN)
    step = stint_of(bound, 2.5)
    assert (step.evidence, step.state, step.work) == (best, 3, 3.0)
    assert [task.value for task in bound.tasks] == [0, 1, 5]
    assert len({task.seed for task in bound.tasks}) == 3


@pytest.mark.parametrize(
    "news",
    [
        {"evidence": Evidence(9.0)},
        {"exhausted": True},
        {"children": []},
        {"clusterings": [INCUMBENT._replace(cost=9.5)]},
    ],
)
def test_news_ends_a_stint_and_is_passed_on(news):
    step = stint_of(Scripted(PLAIN, replace(PLAIN, **news), PLAIN), 100.0)
    assert step.state == 2
    assert {name: getattr(step, name) for name in news} == news


def test_a_time_limit_keeps_the_stints_that_have_ended_and_loses_no_other_node(monkeypatch):
    class Fan:
        valid_for = Rule.NONE

        def step(self, problem, task, workers):
            if task.state == 4:
                raise Stopped(Status.TIME_LIMIT)
            if task.state:
                return Step(Evidence(task.target), 1.0)
            children = [Child(Region.root(problem), number) for number in range(1, 7)]
            return Step(Evidence(task.incumbent.cost / 2), 1.0, children=children)

    monkeypatch.setattr(solver, "choose_bound", lambda *_: Fan())
    result = certiclust.solve(BLOB, 5, keep_tree=True, n_jobs=1)
    assert [fate for _, fate in sorted(result.tree.nodes("fate"))] == ["branched"] + ["pruned"] * 3 + ["open"] * 3
    assert result.status == "time_limit"
    assert result.gap > 0.45


def test_long_stints_and_explorations_beside_them_give_one_answer_on_any_workers(monkeypatch, eager_workers):
    monkeypatch.setattr("certiclust.bnb.bounds.assignment.bound.SLICE", 1e-4)
    monkeypatch.setattr(tuning, "SLICE", 1e-3)
    monkeypatch.setattr(tuning, "LEAST_STINT_SHARE", 0.05)
    monkeypatch.setattr(tuning, "FIRST_EXPLORATION", 1e-3)
    with ThreadPoolExecutor(2) as executor:
        places = {"n_jobs": 1}, {"n_jobs": 3}, {"n_jobs": 1, "executor": executor}, {"n_jobs": 2, "executor": executor}
        results = [certiclust.solve(BLOB, 3, bound="assignment", **where) for where in places]
    assert results[0].status == "optimal"
    assert results[0].nodes > 2
    assert len({(result.centers.tobytes(), result.lower_bound, result.nodes) for result in results}) == 1
