"""The bounds and the splits under rules, on random nodes and prices, against the enumeration of all labellings."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from benchmarks.trials import RULE_KINDS, random_rules, ruled_clusterings
from certiclust import InfeasibleError
from certiclust.bnb.bounds.assignment.proof.splits import bisect_at
from certiclust.bnb.contract import SerialWorkers, Task
from certiclust.bnb.geometry.box_tree import tiled
from certiclust.bnb.rules.bound import RuledAssignmentBound
from certiclust.bnb.rules.local import LocalSearch
from certiclust.bnb.rules.prepare import prepare_ruled
from certiclust.bnb.rules.proof.bound import start_proof
from certiclust.bnb.rules.proof.clashes import breaks_a_rule
from certiclust.bnb.rules.proof.groups import groups_of, root_region
from certiclust.bnb.rules.proof.limits import weight_ranges
from certiclust.bnb.rules.proof.multipliers import Softness
from certiclust.bnb.rules.proof.splits import ban_or_assign
from certiclust.bnb.rules.semidefinite import RuledSemidefiniteBound
from certiclust.core.rules import MemberRows, check_rules


def random_member_rows(rng, labels, k):
    """Signed rows with few different entries that one of the labellings just meets, and which others do."""
    entries = rng.choice([-0.35, 0.65, 0.65, 0.0, 2.0][: rng.integers(2, 6)], (rng.integers(1, 3), labels.shape[1]))
    sums = (labels[:, None] == np.arange(k)[:, None]) @ entries.T
    least = sums[rng.integers(len(sums))]
    most = least + rng.choice([0.0, 1.0, np.inf], len(entries))
    if rng.random() < 0.6:
        least, most = np.tile(least.min(axis=0), (k, 1)), np.tile(most.max(axis=0), (k, 1))
    return MemberRows(entries, least, most), ((least - 1e-9 <= sums) & (sums <= most + 1e-9)).all(axis=(1, 2))


def feasible_cases(seeds, kinds=(*RULE_KINDS, "member rows", "member rows")):
    """The working problem, and the labels, costs and centres of all its clusterings in working terms."""
    for seed in seeds:
        rng = np.random.default_rng(seed)
        points, k = rng.normal(size=(6, rng.choice([1, 2, 5]))), int(rng.integers(2, 4))
        points[0], weights = points[rng.integers(2)], np.append(1.0, rng.choice([0, 0.3, 1, 1, 1, 4], 5))
        given = random_rules(rng, points, weights, k, drawn := rng.choice(kinds, 2).tolist())
        labels, costs, centers = ruled_clusterings(points, weights, k, **given)
        try:
            rules = check_rules(points, weights, k, **given)
        except InfeasibleError:
            assert not len(labels), seed
            continue
        if "member rows" in drawn and len(labels):
            member_rows, obeys = random_member_rows(rng, labels, k)
            rules, labels, costs, centers = (
                replace(rules, member_rows=member_rows),
                labels[obeys],
                costs[obeys],
                centers[obeys],
            )
        if len(labels) and costs.min() > 1e-9:
            rows = prepare_ruled(points, weights, rules)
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
    classes = rules.classes
    centers = np.concatenate([centers, (labels[:, None] == np.arange(k)[:, None]) @ classes.T], axis=2)
    inside = np.zeros(len(labels), bool)
    for order in map(list, permutations(free)):
        if (rules.types[order] == rules.types[types]).all():
            type_of = np.arange(k + 1)
            type_of[order] = types
            outside = (centers[:, order] < boxes[:, 0] - 1e-12) | (centers[:, order] > boxes[:, 1] + 1e-12)
            is_banned = type_of[labels[:, region.bans[:, 0]]] == region.bans[:, 1]
            inside |= ~outside.any(axis=(1, 2)) & ~is_banned.any(axis=1)
    return inside


def random_split(rng, problem, region):
    (n, d), tallies = problem.points.shape, problem.working_rules.tallies
    if rng.random() < 0.35 or not len(region.counts):
        return ban_or_assign(problem, region, rng.integers(n), rng.choice(groups_of(problem, region).types))
    axis, place = 0, problem.points[rng.integers(n), 0] + 0.02 * rng.normal()
    if tallies and rng.random() < 0.7:
        axis, place = d + rng.integers(tallies), rng.integers(3) + 0.5
    return bisect_at(region, rng.integers(len(region.counts)), axis, place) or [region]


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
                is_closed = breaks_a_rule(problem, groups_of(problem, region), region)
                is_empty = not lies_in(problem, region, labels, centers).any()
                assert is_closed <= is_empty
        assert is_closed == is_empty
        closed += is_closed
    assert closed > 10


def test_the_limits_of_a_group_hold_for_its_clusters():
    narrowed = 0
    for rng, problem, labels, _, centers in feasible_cases(
        range(100), ["member rows", "sizes", "workloads", "outliers"]
    ):
        region, rules = random_node(rng, problem, labels, centers), problem.working_rules
        groups, inside = groups_of(problem, region), labels[lies_in(problem, region, labels, centers)]
        members = inside[:, None] == np.arange(len(rules.types))[:, None]
        sums = (members @ np.vstack([rules.amounts, problem.weights]).T)[:, :, None]
        least = np.column_stack([groups.least, groups.weight_ranges[:, 0]]).repeat(groups.counts, axis=0)
        most = np.column_stack([groups.most, groups.weight_ranges[:, 1]]).repeat(groups.counts, axis=0)
        fits, slots = ((least <= sums) & (sums <= most)).all(axis=3), np.arange(len(rules.types))
        assert not breaks_a_rule(problem, groups, region)
        assert np.any([fits[:, slots, order].all(axis=1) for order in permutations(slots)], axis=0).all()
        narrowed += bool(rules.tallies) and np.isfinite(groups.most[:, -rules.tallies :]).any()
    assert narrowed > 10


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
        tight += proof.is_finished and (proof.search.ceilings < values + 0.01 * costs.mean()).all()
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


@pytest.mark.parametrize(
    ("kinds", "usual_share"),
    [(["cannot_link", "cannot_link", "must_link", "sizes"], 0.95), (["sizes", "workloads"], 0.5)],
)
def test_the_semidefinite_bound_holds_and_sees_the_links(kinds, usual_share):
    ratios = []
    for rng, problem, labels, costs, _ in feasible_cases(range(25), kinds):
        task = poor_task(rng, problem, root_region(problem), labels, costs)
        for _ in range(4):
            step = RuledSemidefiniteBound().step(problem, task, SerialWorkers(lambda: None))
            task = Task(task.region, step.state, step.value, 1.001 * costs.min(), task.incumbent, 0)
        ratios.append(step.value / costs.min())
    assert max(ratios) <= 1
    assert np.median(ratios) > usual_share


@pytest.mark.parametrize("weight", [1.3e-23, 1.7e-23, 2.2e-23, 1e-30])
def test_the_least_weight_of_a_cluster_holds_where_weight_over_size_underflows(weight):
    points, weights, sizes = np.arange(4.0)[:, None], np.array([weight, weight, 1, 1]), np.array([1e300, 1e300, 0, 0])
    rules = check_rules(points, weights, 2, row_size=sizes, size_min=1e300, size_max=1e300)
    problem = prepare_ruled(points, weights, rules).problem
    lightest, _ = weight_ranges(problem, problem.working_rules.least, problem.working_rules.most)[0]
    assert lightest <= problem.weights.min()
