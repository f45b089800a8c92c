import numpy as np
import pytest

from certiclust.bnb.bounds.assignment.proof.pricing import PricingResult
from certiclust.bnb.bounds.assignment.proof.shares import search_on
from certiclust.bnb.contract import SerialWorkers
from certiclust.core.problem import Problem


@pytest.mark.parametrize("seconds", [1e-6, 0.02, 10.0])
@pytest.mark.parametrize("count", [1, 7, 5000])
def test_every_box_is_finished_once_or_still_waits_and_no_ceiling_falls(count, seconds):
    finished, ceilings = [], np.append(np.zeros(count), 2.0)

    def finish_the_last(problem, job):
        _, boxes, best, _ = job
        finished.append(boxes[-1])
        return PricingResult(boxes[:-1], best, np.eye(1, count + 1, boxes[-1])[0], np.zeros((0, 3)), 0.0)

    problem, search = Problem(np.zeros((3, 1)), np.ones(3), 2), (np.zeros(count + 1), ceilings, np.zeros((0, 3)), 0.0)
    waiting = PricingResult(np.arange(count), *search)
    after = search_on(problem, finish_the_last, None, waiting, seconds, 0.0, SerialWorkers(lambda: None))
    assert sorted([*finished, *after.unfinished]) == list(range(count))
    assert (after.ceilings == ceilings + np.isin(np.arange(count + 1), finished)).all()
