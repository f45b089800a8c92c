"""The heuristic for many rows with many columns."""

import numpy as np
import pytest
from sklearn.cluster import KMeans

from certiclust.bnb.choice import choose_heuristic
from certiclust.bnb.contract import SerialWorkers
from certiclust.bnb.geometry.distances import evaluate
from certiclust.bnb.heuristics.wide import Partition, WideSearch
from certiclust.bnb.options import Options
from certiclust.core.problem import Problem


def mixture(separation, n=3000, d=100, k=15):
    rng = np.random.default_rng(0)
    points = separation * rng.normal(size=(25, d))[rng.integers(25, size=n)] + rng.normal(size=(n, d))
    return Problem(points, rng.uniform(1, 3, n), k)


def opening(problem):
    heuristic = choose_heuristic(problem, Options())
    assert isinstance(heuristic, WideSearch)
    start = evaluate(problem, problem.points[: problem.k].copy())
    found = heuristic.explore(problem, start, 0.0, 0, SerialWorkers(lambda: None))
    return min(found, key=lambda incumbent: incumbent.cost)


@pytest.mark.parametrize("separation", [0.0, 0.6])
def test_the_opening_is_as_good_as_ten_runs_of_kmeans(separation):
    problem = mixture(separation)
    peer = KMeans(problem.k, n_init=10, random_state=0).fit(problem.points, sample_weight=problem.weights)
    found = opening(problem)
    assert evaluate(problem, found.centers).cost <= found.cost * (1 + 1e-12) <= peer.inertia_


def test_an_offset_and_a_far_outlier_do_not_defeat_single_precision():
    problem = mixture(0.6)
    points = problem.points + 1e6
    points[-1] += 1e8
    without = opening(Problem(problem.points[:-1], problem.weights[:-1], problem.k))
    assert opening(Problem(points, problem.weights, problem.k + 1)).cost < 1.002 * without.cost


def test_a_settled_partition_knows_its_cost():
    problem = mixture(2.0, n=500, d=12, k=4)
    partition = Partition(problem, problem.points[:4], lambda: None)
    while not partition.is_settled:
        partition.cycle()
    assert partition.cost == pytest.approx(evaluate(problem, partition.centers).cost, rel=1e-5)


def test_small_or_narrow_data_keeps_the_default_heuristic():
    assert not WideSearch.suits(mixture(1.0, n=300))
    assert not WideSearch.suits(mixture(1.0, n=100_000, d=3))
