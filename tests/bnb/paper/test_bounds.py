"""The paper's lemmas, and the search behind them, against enumeration on random nodes."""

import pickle
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from enumeration import region_optimum

from certiclust.bnb.contract import Region
from certiclust.bnb.options import Options
from certiclust.bnb.paper import group_solver, make_bound, tuning
from certiclust.bnb.paper.branching import bisect
from certiclust.bnb.paper.search import search_groups
from certiclust.bnb.paper.subproblems import Subproblems, solve_groups
from certiclust.core.problem import Problem


def slack(node):
    """More than the allowance for rounding. Validity is never tested with it."""
    return 1e-9 * node.problem.weights.sum() * np.square(node.problem.points).max()


def test_the_search_solves_the_subproblem_with_and_without_multipliers(random_nodes):
    for node, rng in random_nodes(60, most_k=4):
        plain = search_groups(node.problem, node.as_one_group())
        assert plain.values[0] == pytest.approx(node.least(), abs=slack(node))
        multipliers = rng.normal(size=node.centers.shape) * rng.choice([0.0, 0.3, 10.0], size=(node.problem.k, 1))
        priced = search_groups(node.problem, node.as_one_group(multipliers, plain.tails))
        assert priced.values[0] == pytest.approx(node.least(multipliers), abs=slack(node))
        attained = node.cost(priced.centers[0]) + np.vdot(multipliers, priced.centers[0] - node.centers)
        assert attained == pytest.approx(priced.values[0], abs=slack(node))


def test_the_lagrangean_chain(random_nodes):
    """β(M) = β^LD(M, 0) ≤ β^LD(M) ≤ z(M), and the multipliers do raise the bound."""
    raised = 0
    for node, _ in random_nodes(80):
        beta, z = node.steps(bound="lb1")[0].value, node.least()
        dual = [step.value for step in node.steps(bound="lb2", group_size=1)]
        assert beta == pytest.approx(dual[0], abs=slack(node))
        assert dual == sorted(dual)
        assert max(beta, dual[-1]) <= z
        assert z <= region_optimum(node.problem.points, node.problem.weights, Region.of_boxes(node.boxes)) + slack(node)
        raised += dual[-1] - beta > 0.5 * (z - beta) > slack(node)
    assert raised >= 20


@pytest.mark.parametrize("grouping", ["fixed", "adaptive"])
def test_the_grouping_chain(random_nodes, grouping):
    """β(M) ≤ β^SG(M) ≤ LB2 over the same groups ≤ z(M), at a node and at a child that inherits from it."""
    for node, rng in random_nodes(30):
        options, state = {"group_size": int(rng.integers(2, 5)), "grouping": grouping}, None
        for _ in range(2):
            (grouped,), dual = node.steps(state, bound="lb3", **options), node.steps(state, bound="lb2", **options)
            assert node.steps(bound="lb1")[0].value - slack(node) <= grouped.value <= dual[-1].value <= node.least()
            if dual[-1].children:
                region, state = dual[-1].children[0]
                node = node._replace(boxes=region.boxes, centers=region.boxes.mean(axis=1))


def test_one_group_of_all_points_gives_z(random_nodes):
    for node, _ in random_nodes(10):
        assert node.steps(bound="lb3", group_size=99)[0].value == pytest.approx(node.least(), abs=slack(node))


@pytest.mark.parametrize("seconds", [0.0, 5e-7, 2e-6])
def test_a_search_that_runs_out_of_work_is_weaker_but_valid(random_nodes, monkeypatch, seconds):
    monkeypatch.setattr(tuning, "GROUP_SECONDS", seconds)
    weaker = 0
    for node, rng in random_nodes(40):
        plain = search_groups(node.problem, node.as_one_group())
        assert node.steps(bound="lb1")[0].value - slack(node) <= plain.values[0] <= node.least() + slack(node)
        multipliers = rng.normal(size=node.centers.shape)
        priced = search_groups(node.problem, node.as_one_group(multipliers, plain.tails))
        assert priced.values[0] <= node.least(multipliers) + slack(node)
        weaker += plain.values[0] < 0.99 * node.least()
    assert weaker >= 5


@pytest.mark.parametrize("offset", [0.0, 1e4, 1e9])
def test_no_bound_exceeds_z_in_exact_arithmetic(random_nodes, offset):
    """In narrow boxes around good centres the bounds are tight, so only the allowance keeps them below z(M)."""
    exact = np.vectorize(Fraction)
    for node, _ in random_nodes(12, most_points=5, most_k=2):
        points, weights = node.problem.points + offset, node.problem.weights
        node = node._replace(
            problem=Problem(points, weights, 2), boxes=node.boxes + offset, centers=node.centers + offset
        )
        x, w, boxes, costs = exact(points), exact(weights), exact(node.boxes), []
        for labels in product(range(2), repeat=5):
            clusters = [(np.equal(labels, c), boxes[c]) for c in set(labels)]
            costs.append(
                sum(w[s] @ ((x[s] - (w[s] @ x[s] / w[s].sum()).clip(*box)) ** 2).sum(1) for s, box in clusters)
            )
        for options in [{"bound": "lb1"}, *({"bound": "lb2", "group_size": size} for size in (1, 3, 5))]:
            assert Fraction(node.steps(**options)[-1].value) <= min(costs)


@pytest.mark.parametrize("bound", ["lb2", "lb3"])
def test_every_value_is_proved_again_from_its_groups_and_multipliers(random_nodes, bound):
    solver, setbacks = group_solver(Options(bound=bound)), 0
    for node, _ in random_nodes(20):
        steps = node.steps(bound=bound, group_size=2)
        setbacks += len(steps) - len({step.value for step in steps})
        for value, kind, arrays in (step.evidence for step in steps):
            again = Subproblems.first(arrays["members"], node.boxes, arrays["anchor"])
            evidence, solved = solve_groups(node.problem, solver, again, node.workers)
            if arrays["multipliers"].any():
                again = again._replace(multipliers=arrays["multipliers"], tails=solved.tails)
                evidence, _ = solve_groups(node.problem, solver, again, node.workers)
            assert (kind, value) == ("lagrangean", evidence.value)
    assert bound == "lb3" or setbacks > 5


@pytest.mark.parametrize("members", [[[0, 1], [1, 2]], [[0, -1, 1]], [[0], [-1]]])
def test_groups_that_would_count_a_point_twice_are_refused(members):
    with pytest.raises(ValueError, match="overlap, or have gaps"):
        Subproblems.first(np.array(members), np.zeros((2, 2, 1)), np.zeros((2, 1)))


def test_multipliers_that_do_not_cancel_prove_no_more_wherever_the_anchor_is(random_nodes):
    solver = group_solver(Options(bound="lb2"))
    for node, _ in random_nodes(10):
        first = Subproblems.first(np.arange(len(node.problem.points))[:, None], node.boxes, node.centers - 1e6)
        _, solved = solve_groups(node.problem, solver, first, node.workers)
        priced = first._replace(multipliers=first.multipliers + 1, tails=solved.tails)
        assert solve_groups(node.problem, solver, priced, node.workers)[0].value <= node.least()


def test_batching_changes_no_value(random_nodes, monkeypatch):
    nodes = [node for node, _ in random_nodes(10)]
    whole = [[step.value for step in node.steps(bound="lb2", group_size=2)] for node in nodes]
    monkeypatch.setattr(tuning, "BATCH_SECONDS", 5e-7)
    assert [[step.value for step in node.steps(bound="lb2", group_size=2)] for node in nodes] == whole


def test_a_step_leaves_its_state_alone_and_resumes_from_a_pickle(random_nodes):
    bound = pickle.loads(pickle.dumps(make_bound(Options(bound="lb2", group_size=2))))
    node, _ = next(random_nodes(1))
    first, second, *_ = node.steps(bound="lb2", group_size=2)
    saved = pickle.dumps(first.state)
    for state in (first.state, pickle.loads(saved)):
        assert bound.step(node.problem, node.task(state), node.workers).value == second.value
    assert pickle.dumps(first.state) == saved


def test_branching_keeps_every_ordered_set_of_centres():
    rng = np.random.default_rng(0)
    for _ in range(30):
        centers = rng.integers(0, 9, size=(4, 2)) / 8  # These fall on the cuts, and tie.
        centers, boxes = centers[centers[:, 0].argsort()], np.tile([[0.0, 0.0], [1.0, 1.0]], (4, 1, 1))
        for _ in range(20):
            halves = [child.region.boxes for child in bisect(boxes, rng.random((4, 2)), None)]
            holding = [half for half in halves if ((half[:, 0] <= centers) & (centers <= half[:, 1])).all()]
            assert holding
            boxes = holding[rng.integers(len(holding))]


def test_boxes_too_narrow_to_halve_are_exhausted(random_nodes):
    node, _ = next(random_nodes(1))
    node = node._replace(boxes=np.stack([node.centers, np.nextafter(node.centers, np.inf)], axis=1))
    assert all(node.steps(bound=bound)[-1].exhausted for bound in ("lb1", "lb2", "lb3"))
