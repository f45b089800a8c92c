"""Each compiled path against its Pyomo model."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import certiclust
from certiclust import models
from certiclust.bnb.contract import Region, SerialWorkers
from certiclust.bnb.options import Options
from certiclust.bnb.paper import group_solver, make_bound, pyomo_backend
from certiclust.bnb.paper.upper_bounds import make_heuristic
from certiclust.core.problem import Problem


def tolerance(node):
    """HiGHS works to tolerances that are relative to the data's extent."""
    return 1e-5 * node.problem.weights.sum() * np.ptp(node.problem.points, axis=0).max() ** 2


def test_the_subproblem_agrees(random_nodes):
    compiled, pyomo = (group_solver(Options(bound="lb2", backend=name)).solve for name in ("compiled", "pyomo"))
    for node, rng in random_nodes(4, most_points=5):
        tails = compiled(node.problem, node.as_one_group()).tails
        subproblems = node.as_one_group(rng.normal(size=node.centers.shape), tails)
        exact, approximate = (solve(node.problem, subproblems).values[0] for solve in (compiled, pyomo))
        assert exact - tolerance(node) <= approximate <= exact


@pytest.mark.parametrize("options", [{"bound": "lb1"}, {"bound": "lb3", "group_size": 3}], ids=str)
def test_lb1_and_lb3_agree(random_nodes, options):
    for node, _ in random_nodes(4, most_points=6):
        (modelled,) = node.steps(backend="pyomo", **options)
        assert modelled.value == pytest.approx(node.steps(**options)[0].value, abs=tolerance(node))
        assert modelled.evidence.kind == "lagrangean by HiGHS"


def test_ub1_agrees(random_nodes):
    heuristics = [make_heuristic(Options(bound="lb1", heuristic="ub1", backend=name)) for name in ("compiled", "pyomo")]
    for node, _ in random_nodes(4):
        ours, theirs = (heuristic.polish(node.problem, node.centers, None, node.workers) for heuristic in heuristics)
        assert theirs.cost == pytest.approx(ours.cost)
        residuals = node.problem.points - theirs.centers[theirs.labels]
        assert theirs.cost == pytest.approx(np.square(residuals).sum(axis=1) @ node.problem.weights)


@pytest.mark.parametrize(
    ("bound", "heuristic", "expected"),
    [("lb1", "ub1", {"subproblem", "ub1"}), ("lb1", "auto", {"subproblem"}), ("auto", "ub1", {"ub1"})],
)
def test_lb1_and_ub1_run_on_the_models(monkeypatch, bound, heuristic, expected):
    solved, solve = set(), pyomo_backend.solve_as_built
    monkeypatch.setattr(pyomo_backend, "solve_as_built", lambda model, *a: solved.add(model.name) or solve(model, *a))
    result = certiclust.solve([0, 2, 5, 9], 2, bound=bound, heuristic=heuristic, backend="pyomo", node_limit=3)
    assert solved == expected and result.lower_bound <= 10


def test_ub2_agrees():
    """From a rough start, both reach the clusters' means, or the nearest places that the boxes allow."""
    pytest.importorskip("cyipopt")
    rng = np.random.default_rng(0)
    means = np.array([[0.0, 0.0], [10.0, 0.0], [0.0, 10.0]])
    for _ in range(5):
        problem = Problem(np.tile(means, (8, 1)) + rng.normal(size=(24, 2)), rng.uniform(1, 3, 24), 3)
        start, workers = means + rng.normal(size=(3, 2)), SerialWorkers(lambda: None)
        region = Region.of_boxes(np.stack([start - 1, start + 1], axis=1))
        heuristics = (make_heuristic(Options(heuristic="ub2", backend=name)) for name in ("compiled", "pyomo"))
        ours, theirs = (heuristic.polish(problem, start, region, workers) for heuristic in heuristics)
        assert theirs.cost == pytest.approx(ours.cost)
        assert theirs.centers == pytest.approx(ours.centers)


@pytest.mark.parametrize("backend", ["compiled", "pyomo"])
def test_ub2_stays_in_the_node_and_reports_a_true_cost(random_nodes, backend):
    if backend == "pyomo":
        pytest.importorskip("cyipopt")
    for node, _ in random_nodes(10):
        heuristic, region = make_heuristic(Options(heuristic="ub2", backend=backend)), Region.of_boxes(node.boxes)
        found = heuristic.polish(node.problem, node.centers[::-1].copy(), region, node.workers)
        assert found.centers == pytest.approx(found.centers.clip(node.boxes[:, 0], node.boxes[:, 1]), abs=1e-12)
        assert node.cost(found.centers) <= found.cost * (1 + 1e-12)


def test_ub2_puts_an_idle_centre_to_work(rectangle):
    problem = Problem(rectangle, np.ones(4), 2)
    start, workers = np.array([[2.0, 0.5], [2.0, 0.5]]), SerialWorkers(lambda: None)
    assert make_heuristic(Options(heuristic="ub2")).polish(problem, start, Region.root(problem), workers).cost == 1


@pytest.mark.parametrize("size", [1, 2])
def test_the_ascent_approaches_the_dual_that_cutting_planes_find(random_nodes, size):
    """The subgradient steps never pass the model's maximum of β^LD(M, λ), and here cover most of the way to it."""
    node, _ = next(random_nodes(1))
    points = np.array([[0.0, 0.0], [1.5, 2.0], [4.0, 0.5], [6.0, 3.0]])
    boxes = np.array([[[0.0, 0.0], [2.0, 2.0]], [[4.0, 0.0], [6.0, 3.0]]])
    node = node._replace(problem=Problem(points, np.ones(4), 2), boxes=boxes, centers=boxes.mean(axis=1))
    steps = node.steps(bound="lb2", group_size=size)
    groups = np.argsort(steps[0].state.subproblems.members.ravel()) // size
    dual = models.lagrangean_dual(points, 2, boxes=boxes, groups=groups, gap=0.05)
    assert steps[0].value < dual.lower_bound <= node.least()
    assert 0.95 * dual.lower_bound <= steps[-1].value <= dual.upper_bound * (1 + 1e-6)


def test_the_pyomo_backend_can_be_sent_to_an_executor(random_nodes):
    """An executor does not pickle, so nothing that is sent may hold the options."""
    node, _ = next(random_nodes(1))
    options = Options(bound="lb3", heuristic="ub2", backend="pyomo", group_size=1, executor=ThreadPoolExecutor())
    bound, _ = pickle.loads(pickle.dumps((make_bound(options), make_heuristic(options))))
    assert bound.step(node.problem, node.task(), node.workers).value <= node.least()
