import numpy as np
import pytest

from certiclust.bnb.bounds.balanced_groups import balanced_order
from certiclust.bnb.bounds.sdp.groups import VACANT, Grouping
from certiclust.bnb.bounds.sdp.matching import Pairing, matched, pairings_for
from certiclust.bnb.contract import SerialWorkers
from certiclust.bnb.geometry.distances import evaluate
from certiclust.core.clustering import nearest_center
from certiclust.core.problem import Problem


def fully_matched(problem, centers, grouping, counts):
    for pairing in pairings_for(problem, counts):
        grouping = matched(problem, centers, grouping, pairing, SerialWorkers(lambda: None))
    return grouping


@pytest.mark.parametrize("weighted", [False, True])
def test_other_centres_cost_matched_groups_more_alike_than_groups_with_equal_means(weighted):
    rng = np.random.default_rng(0)
    problem = Problem(rng.normal(size=(4000, 6)), rng.uniform(1, 1 + weighted, 4000), 3)
    centers, *others = 0.5 * rng.normal(size=(20, 3, 6))
    order = balanced_order(problem, nearest_center(problem.points, centers), 8, 0, lambda: None)
    before = Grouping(order, order[:0])

    def spread(grouping, count):
        groups = [grouping.subproblem(problem, count, group) for group in range(count)]
        gains = [[evaluate(part, other).cost - evaluate(part, centers).cost for other in others] for part in groups]
        return np.std(gains, axis=0).mean()

    after = fully_matched(problem, centers, before, [4, 8])
    assert max(spread(after, count) / spread(before, count) for count in (4, 8)) < 0.6


@pytest.mark.parametrize("scale", [0.0, 1e-100, 1.0, 1e100])
def test_matching_keeps_every_point_once_and_every_vacancy_and_cluster_in_its_group(scale):
    rng = np.random.default_rng(1)
    problem = Problem(scale * rng.normal(size=(203, 4)), np.exp(3 * rng.normal(size=203)), 3)
    order = rng.permutation(203)
    before = Grouping(np.where(order < 5, VACANT, order), np.arange(5))
    after = matched(problem, problem.points[:3], before, Pairing(7, 2), SerialWorkers(lambda: None))
    labels = np.append(nearest_center(problem.points, problem.points[:3]), VACANT)
    assert sorted(after.order) == sorted(before.order) and (before.order == np.where(order < 5, VACANT, order)).all()
    assert all(sorted(labels[after.order[g::7]]) == sorted(labels[before.order[g::7]]) for g in range(7))


def test_no_group_is_in_two_pairs_at_once():
    """Pairs are matched in place, in parallel."""
    problem = Problem(np.zeros((50, 2)), np.ones(50), 2)
    for fewest in range(1, 12):
        for pairing in pairings_for(problem, [fewest, 2 * fewest, 4 * fewest]):
            groups = [*pairing.firsts, *(group + pairing.distance for group in pairing.firsts)]
            assert len(set(groups)) == len(groups) > 0 and max(groups) < pairing.n_groups
