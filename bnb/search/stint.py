"""What a worker does with a node before it reports back."""

from dataclasses import replace
from typing import NamedTuple

from certiclust.bnb import tuning
from certiclust.bnb.contract import Bound, Evidence, Heuristic, Step, Task, Workers, strongest
from certiclust.core.clustering import Clustering
from certiclust.core.problem import Problem


class Stint(NamedTuple):
    bound: Bound
    heuristic: Heuristic
    task: Task
    work: float
    """The nominal seconds after which no further step begins."""


def run_stint(problem: Problem, stint: Stint, workers: Workers) -> Step:
    """Steps on one node, summed up as one, whose candidates have been polished into clusterings.

    It ends early with news that others can use: the end of the node, or a better clustering.
    """
    task, work, proved = stint.task, 0.0, list[Evidence]()
    while True:
        step = stint.bound.step(problem, task, workers)
        polished = [stint.heuristic.polish(problem, centers, task.region, workers) for centers in step.candidates]
        better = [found for found in (*step.clusterings, *polished) if improves(found, task.incumbent)]
        proved.append(step.evidence)
        work += step.work
        has_ended = step.value >= task.target or step.exhausted or step.children is not None
        if has_ended or better or work >= stint.work:
            return replace(step, evidence=strongest(*proved), work=work, candidates=(), clusterings=better)
        workers.check()
        task = replace(task, state=step.state, value=max(task.value, step.value), seed=task.seed + 1)


def improves(found: Clustering, incumbent: Clustering) -> bool:
    return found.cost < incumbent.cost * (1 - tuning.LEAST_IMPROVEMENT)
