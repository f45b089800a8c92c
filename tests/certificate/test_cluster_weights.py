"""What sizes say about the weight of a cluster, in the search and in the checker, against every obedient clustering."""

import numpy as np
import pytest
from scipy.linalg import null_space
from scipy.spatial.distance import cdist

from benchmarks.trials import ruled_clusterings
from certiclust.bnb.contract import Region, SerialWorkers, Task
from certiclust.bnb.geometry.distances import evaluate
from certiclust.bnb.rules.prepare import free_problem, prepare_ruled
from certiclust.bnb.rules.semidefinite import RuledSemidefiniteBound
from certiclust.certificate.file import Arrays
from certiclust.certificate.frame import Frame, Working
from certiclust.certificate.matrices import sdp_bound
from certiclust.certificate.rules import sdp_rules
from certiclust.core.rules import check_rules


class GivenArrays(Arrays):
    def __init__(self, **arrays):
        vars(self).update(arrays=arrays, prefix="")

    def __contains__(self, name):
        return name in self.arrays

    def read(self, name, kinds, shape):
        return np.asarray(self.arrays[name])


def sized_cases():
    """Two clusters with unlike limits, sizes that nearly follow the weights, and often a point without size."""
    for seed in range(20):
        rng = np.random.default_rng(seed)
        points, weights = rng.normal(size=(7, 2)), rng.uniform(0.5, 1, 7)
        sizes = weights * rng.uniform(1, 1.1, 7) * (np.arange(7) >= seed % 2)
        shares = np.array([0.25, 0.5])
        rules = {"row_size": sizes, "size_min": shares * sizes.sum(), "size_max": (shares + 0.25) * sizes.sum()}
        labels = ruled_clusterings(points, weights, 2, **rules)[0]
        yield points, weights, rules, (labels[:, None] == np.arange(2)[:, None]) @ weights


def test_the_checkers_limits_hold_every_cluster():
    for points, weights, rules, totals in sized_cases():
        working = Working(
            Frame(points, weights, 1.0, 0.0), 0, np.arange(7), 0 * weights, points[:0], np.eye(0, 2, 0, int)
        )
        lightest, heaviest = sdp_rules(working, 2, rules)[1]
        assert 0 < lightest <= totals.min()
        assert totals.max() <= heaviest < weights.sum()


def test_the_range_of_the_diagonal_holds_every_cluster():
    for points, weights, rules, totals in sized_cases():
        problem = prepare_ruled(points, weights, check_rules(points, weights, 2, **rules)).problem
        incumbent = evaluate(free_problem(problem), problem.points[:2].copy())
        task = Task(Region.root(problem), None, 0.0, incumbent.cost / 100, incumbent, 0)
        low, high = RuledSemidefiniteBound().step(problem, task, SerialWorkers(lambda: None)).state.costs.diagonal_range
        assert (low <= problem.weights / totals.max()).all()
        assert (high >= problem.weights / totals.min()).all()


@pytest.mark.parametrize("heavy", [1.0, 3.0])
@pytest.mark.parametrize("taken", [-10.0, 10.0])
@pytest.mark.parametrize("room", [0.0, 1.0])
def test_a_made_up_diagonal_proves_nothing_above_the_optimum(heavy, taken, room):
    """Two pairs, each with the weights 1 and `heavy`. Once those are capped, the limits no longer describe Z."""
    points, weights, axis = np.array([[0.0, 0], [0, 1], [5, 0], [5, 1]]), np.tile([1, heavy], 2), np.full(4, 0.5)
    matrix, basis = cdist(points, points, "sqeuclidean") / 2 - taken * np.eye(4), null_space(axis[None])
    level, image = np.linalg.eigvalsh(basis.T @ matrix @ basis)[0], matrix @ axis
    multipliers = {"unit": 1.0, "prices": np.full(6, 99.0), "cuts": np.zeros((0, 2), int), "cut_multipliers": []}
    factors = {"level": level - 1e-9, "lift": np.zeros((4, 1)), "pull": image - (axis @ image + level) / 2 * axis}
    arrays = GivenArrays(cap=1.0, diagonal=np.full(4, taken), **multipliers, **factors)
    bound = sdp_bound(points, weights, 2, arrays, None, (1 + heavy - room, 1 + heavy + room))
    assert bound <= 2 * heavy / (1 + heavy)
    assert bound > 0.9 or heavy > 1 or room > 0
