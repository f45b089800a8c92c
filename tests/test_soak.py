"""A quick slice of `python -m benchmarks.soak`, and checks that the soak can fail."""

from dataclasses import replace

import enumeration
import numpy as np
import pytest

from benchmarks import soak, trials
from certiclust import Status


@pytest.mark.parametrize("first", range(0, 120, 30))
def test_random_trials_show_no_fault(first):
    for seed in range(first, first + 30):
        trial = trials.draw(seed)
        trial.options["node_limit"] = min(8, trial.options.get("node_limit", 8))
        assert soak.examine(trial, time_limit=0.5)[1] == [], f"seed {seed}: {trial.description}"


def test_the_highs_baseline_agrees():
    points = np.random.default_rng(0).normal(size=(6, 2))
    trial = trials.Trial(points, np.arange(1.0, 7.0), 2, {"gap": 1e-4}, "")
    assert soak.examine(trial, time_limit=60, with_highs=True) == ("optimal", [])


def test_the_two_enumerations_agree():
    rng = np.random.default_rng(0)
    for _ in range(20):
        instance = enumeration.random_instance(rng, 7)
        assert trials.optimum(*instance) == pytest.approx(enumeration.optimum(*instance), rel=1e-9, abs=1e-20)


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        ({"lower_bound": 1 + 1e-10, "objective": 1 + 1e-10}, "above the optimum"),
        ({"lower_bound": 0.9, "status": Status.OPTIMAL}, "without the gap"),
        ({"labels": np.array([0, 1, 0, 1])}, "nearest centre"),
    ],
)
def test_the_soak_notices_a_damaged_result(rectangle, damage, fault):
    trial = trials.Trial(rectangle, np.ones(4), 2, {"gap": 1e-4}, "")
    result = soak.solve(trial, None)
    assert soak.faults_in(result, trial, 1.0) == []
    assert fault in " ".join(soak.faults_in(replace(result, **damage), trial, 1.0))
