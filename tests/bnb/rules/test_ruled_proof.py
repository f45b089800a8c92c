"""The bounds and the splits under rules, on random nodes and prices, against the enumeration of all labellings."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from benchmarks.trials import RULE_KINDS, random_rules, ruled_clusterings
from certiclust import InfeasibleError
from certiclust.bnb.bounds.assignment.proof.splits import bisect_at, pin_or_exclude
from certiclust.bnb.contract import SerialWorkers, Task
from certiclust.bnb.geometry.box_tree import tiled
from certiclust.bnb.rules.bound import RuledAssignmentBound
from certiclust.bnb.rules.branching import root_region
from certiclust.bnb.rules.local import LocalSearch
from certiclust.bnb.rules.prepare import prepare_ruled
from certiclust.bnb.rules.proof.bans import bans_break_a_rule
from certiclust.bnb.rules.proof.bound import groups_of, start_proof
from certiclust.bnb.rules.proof.multipliers import Softness
from certiclust.bnb.rules.proof.splits import ban_or_assign
from certiclust.bnb.rules.semidefinite import RuledSemidefiniteBound
from certiclust.core.rules import check_rules


def feasible_cases(seeds, kinds=RULE_KINDS):
    """The working problem, and the labels, costs and centres of all its clusterings in working terms."""
    for seed in seeds:
        rng = np.random.default_rng(seed)
        points, k = rng.normal(size=(6, rng.choice([1, 2, 5]))), int(rng.integers(2, 4))
        points[0], weights = points[rng.integers(2)], np.append(1.0, rng.choice([0, 0.3, 1, 1, 1, 4], 5))
        given = random_rules(rng, points, weights, k, rng.choice(kinds, 2).tolist())
        labels, costs, centers = ruled_clusterings(points, weights, k, **given)
        try:
            rows = prepare_ruled(points, weights, check_rules(points, weights, k, **given))
        except InfeasibleError:
            assert not len(labels), seed
            continue
        if len(labels) and costs.min() > 1e-9:
            frame, labels = rows.frame, np.array([rows.point_labels(own) for own in labels])
            yield (
                rng,
                rows.problem,
                labels,
                costs / frame.cost_unit,
                (centers - frame.origin) / frame.length @ frame.axes,
            )


def lies_in(problem, region, labels, centers):
    """Which clusterings the region stands for. A centre without weight is NaN, and fits anywhere."""
    rules, k = problem.working_rules, problem.k
    free, boxes, types = range(len(rules.fixed), k), region.center_boxes, region.types.repeat(region.counts)
    in_hole = (centers[:, free, None] > region.holes[:, 0] + 1e-12) & (
        centers[:, free, None] < region.holes[:, 1] - 1e-12
    )
    inside = np.zeros(len(labels), bool)
    for order in map(list, permutations(free)):
        if (rules.types[order] == rules.types[types]).all():
            type_of = np.arange(k + 1)
            type_of[order] = types
            outside = (centers[:, order] < boxes[:, 0] - 1e-12) | (centers[:, order] > boxes[:, 1] + 1e-12)
            is_banned = type_of[labels[:, region.bans[:, 0]]] == region.bans[:, 1]
            inside |= ~outside.any(axis=(1, 2)) & ~is_banned.any(axis=1)
    return inside & ~in_hole.all(axis=3).any(axis=(1, 2))


def random_split(rng, problem, region):
    n, d = problem.points.shape
    choice, place = (
        rng.integers(3) * bool(len(region.counts)),
        problem.points[rng.integers(n)] + 0.02 * rng.normal(size=d),
    )
    if choice == 0:
        return ban_or_assign(problem, region, rng.integers(n), rng.choice(groups_of(problem, region).types))
    if choice == 1:
        return pin_or_exclude(region, place + rng.uniform(0.05, 0.3) * np.array([[-1], [1]])) or [region]
    return bisect_at(region, rng.integers(len(region.counts)), 0, place[0]) or [region]


def random_node(rng, problem, labels, centers):
    region = root_region(problem)
    for _ in range(rng.integers(4)):
        children = [
            child for child in random_split(rng, problem, region) if lies_in(problem, child, labels, centers).any()
        ]
        region = children[rng.integers(len(children))]
    return region


def poor_task(rng, problem, region, labels, costs):
    incumbent = LocalSearch(problem, lambda: None).clustering(labels[costs.argmax()], problem.points[[0] * problem.k])
    assert incumbent.cost == pytest.approx(costs.max())
    return Task(region, None, 0.0, 2 * incumbent.cost, incumbent, int(rng.integers(1000)))


def test_the_children_of_a_split_hold_every_clustering_of_their_parent():
    for rng, problem, labels, _, centers in feasible_cases(range(120)):
        region = random_node(rng, problem, labels, centers)
        covered = np.any(
            [lies_in(problem, child, labels, centers) for child in random_split(rng, problem, region)], axis=0
        )
        assert (covered >= lies_in(problem, region, labels, centers)).all()


def test_bans_close_only_empty_regions_and_all_empty_ones_that_place_every_point():
    closed = 0
    for rng, problem, labels, _, centers in feasible_cases(range(60)):
        region = root_region(problem)
        for point in rng.permutation(len(problem.points)):
            children = ban_or_assign(problem, region, point, rng.choice(groups_of(problem, region).types))
            for region in children:  # The last places the point.
                is_closed = bans_break_a_rule(problem, groups_of(problem, region), region)
                is_empty = not lies_in(problem, region, labels, centers).any()
                assert is_closed <= is_empty
        assert is_closed == is_empty
        closed += is_closed
    assert closed > 10


def test_a_ceiling_is_above_the_value_of_every_cluster_at_any_prices():
    tight = 0
    for rng, problem, labels, costs, centers in feasible_cases(range(100)):
        groups, n = groups_of(problem, root_region(problem)), len(problem.points)
        prices, rules = costs.mean() / n * rng.normal(1, 2, n), problem.working_rules
        soft, low = Softness.of(tiled(np.full(n, 1e-6)), 1e-12, 4), np.full(len(groups.counts), -1e3)
        hints = rng.normal(size=(len(low), len(rules.amounts) + len(rules.apart)))
        proof = start_proof(problem, groups, prices, soft, hints, low, low, 1e-3 * costs.mean())
        distances = np.square(problem.points - np.nan_to_num(centers)[:, :, None]).sum(axis=3)
        gains = prices - np.pad(rules.inner + problem.weights * distances, ((0, 0), (0, 1), (0, 0)))
        values = (gains * (labels[:, None] == np.arange(problem.k + 1)[:, None])).sum(axis=2).max(axis=0)[groups.types]
        for seconds in 1e-6, 1e-5, 0.01:
            if not proof.is_finished:
                proof = proof.advance(problem, SerialWorkers(lambda: None), seconds)
                assert (proof.evidence.arrays.get("ceilings", np.inf) >= values - 1e-13).all()
        tight += proof.is_finished and (proof.finished < values + 0.01 * costs.mean()).all()
    assert tight > 10


def test_the_assignment_bound_holds_on_branched_nodes_with_a_poor_incumbent():
    ratios = []
    for rng, problem, labels, costs, centers in feasible_cases(range(200, 240)):
        region = random_node(rng, problem, labels, centers)
        optimum = costs[lies_in(problem, region, labels, centers)].min()
        task = poor_task(rng, problem, region, labels, costs)
        claimed = rng.choice([1.002, 1.3]) * optimum  # A target above the optimum tempts the bound to pass it.
        task = replace(task, target=0.999 * claimed, incumbent=task.incumbent._replace(cost=claimed))
        for _ in range(12):
            step = RuledAssignmentBound().step(problem, task, SerialWorkers(lambda: None))
            task = replace(task, state=step.state, value=max(task.value, step.value))
            if step.children is not None:
                break
        ratios.append(task.value / optimum)
    assert max(ratios) <= 1
    assert np.median(ratios) > 0.5


def test_the_semidefinite_bound_holds_and_sees_the_links():
    ratios = []
    for rng, problem, labels, costs, _ in feasible_cases(
        range(25), ["cannot_link", "cannot_link", "must_link", "sizes"]
    ):
        task = poor_task(rng, problem, root_region(problem), labels, costs)
        for _ in range(4):
            step = RuledSemidefiniteBound().step(problem, task, SerialWorkers(lambda: None))
            task = Task(task.region, step.state, step.value, 1.001 * costs.min(), task.incumbent, 0)
        ratios.append(step.value / costs.min())
    assert max(ratios) <= 1
    assert np.median(ratios) > 0.95
