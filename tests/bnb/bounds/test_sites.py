"""The heuristics of the assignment bound that work in parts: thinning in strips, and splices tried locally."""

import numpy as np
from scipy.spatial import KDTree

from certiclust.bnb.bounds.assignment.rounding import Masses, search_masses
from certiclust.bnb.bounds.assignment.sites import Sites, thin
from certiclust.bnb.heuristics.local import descend
from certiclust.core.problem import Problem


def test_every_one_of_many_sites_keeps_a_stand_in_that_is_near_and_no_worse():
    rng = np.random.default_rng(0)
    places, ranks = rng.random((7000, 2)), rng.random(7000)
    kept = thin(Sites.of(places), ranks, np.ones(7000), np.array([0.1]), 0.03**2, 50).places
    kept_ranks = ranks[KDTree(places).query(kept)[1]]
    assert len(kept) < 1000
    assert (np.diff(kept_ranks) <= 0).all() and kept_ranks[-1] >= 0.1
    near = KDTree(kept).query_ball_point(places[ranks >= 0.1], 0.03)
    assert all(kept_ranks[others].max() >= rank for others, rank in zip(near, ranks[ranks >= 0.1], strict=True))


def test_splices_join_the_good_parts_of_two_clusterings():
    """Twenty-four tight groups on a line. One clustering misplaces a centre at the left end, the other at the right."""
    rng, places = np.random.default_rng(0), np.column_stack([np.arange(24.0), np.zeros(24)])
    problem = Problem(places.repeat(10, axis=0) + 0.01 * rng.normal(size=(240, 2)), np.ones(240), 24)
    left, right = places.copy(), places.copy()
    left[1], right[-2] = places[3] + 0.001, places[-4] + 0.001
    best, host = (descend(problem, centers, lambda: None)[0] for centers in (places, left))
    found, _ = search_masses(problem, Masses(right, np.ones(24), np.full(24, 1e-4)), host, 0.05, rng, lambda: None)
    assert min(host.cost, descend(problem, right, lambda: None)[0].cost) > 10 * best.cost
    assert found.cost < 1.0001 * best.cost
