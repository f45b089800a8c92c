import numpy as np
import pytest

from certiclust.bnb.bounds.balanced_groups import balanced_order
from certiclust.bnb.contract import SerialWorkers
from certiclust.bnb.paper.decomposition import form_groups
from certiclust.core.problem import Problem


@pytest.fixture
def problem():
    points = np.random.default_rng(0).normal(size=(601, 3))
    return Problem(points[points[:, 0].argsort()], np.ones(601), 2)


def test_groups_share_each_cluster_evenly_and_have_its_mean(problem):
    """The means of 30 points drawn at random would be off by 0.18 on each axis."""
    labels = (problem.points[:, 1] > 0).astype(np.int64)
    order = balanced_order(problem, labels, 10, 0, lambda: None)
    for cluster in range(2):
        shares = [group[labels[group] == cluster] for group in (order[g::10] for g in range(10))]
        assert np.ptp([len(share) for share in shares]) <= 1
        assert np.std([problem.points[share].mean(axis=0) for share in shares], axis=0).max() < 0.03


@pytest.mark.parametrize("most", [1, 2, 31, 600, 601, 10**6])
def test_each_point_is_in_exactly_one_group_of_at_most_the_size_asked(problem, most):
    members = form_groups(problem, problem.points[:2], most, 0, SerialWorkers(lambda: None))
    assert sorted(members[members >= 0]) == list(range(601))
    assert members.shape[1] <= most
    assert (members[:, :-1] >= 0).all()
