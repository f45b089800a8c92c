"""Ways in which the bookkeeping around the bounds could claim more than was proved."""

import heapq

import numpy as np
import pandas as pd
import pytest

import certiclust
from certiclust.bnb import solver
from certiclust.bnb.contract import Evidence, Step
from certiclust.core.problem import Rule


class FixedBound:
    valid_for = Rule.NONE

    def __init__(self, share, **outcome):
        self.share, self.outcome = share, outcome

    def step(self, problem, task, workers):
        return Step(Evidence(self.share * task.incumbent.cost), 1.0, **self.outcome)


UNIFORM = np.random.default_rng(0).random((300, 2))


def test_a_node_with_no_children_keeps_its_own_bound(monkeypatch):
    monkeypatch.setattr(solver, "choose_bound", lambda *_: FixedBound(0.5, children=[]))
    result = certiclust.solve(UNIFORM, 5)
    assert result.status == "stalled"
    assert result.gap == pytest.approx(0.5, abs=0.01)


def test_a_bound_above_a_known_cost_is_an_error_and_not_a_proof(monkeypatch):
    monkeypatch.setattr(solver, "choose_bound", lambda *_: FixedBound(1.001))
    with pytest.raises(RuntimeError, match="exceeds the known cost"):
        certiclust.solve(UNIFORM, 5)


@pytest.mark.parametrize("seed", range(4))
def test_a_root_that_rounding_keeps_open_is_not_called_optimal(seed):
    points = np.random.default_rng(seed).integers(0, 30, (60, 2)).astype(float)
    result = certiclust.solve(np.vstack([points + 2.0**49, [[0, 0]]]), 12)
    assert result.status == "stalled"
    assert result.lower_bound <= certiclust.solve(points, 11).objective


def test_an_interrupt_while_a_node_is_in_hand_loses_no_bound(monkeypatch):
    def pop_and_interrupt(heap):
        heap.pop()
        raise KeyboardInterrupt

    best = certiclust.solve(UNIFORM, 25).objective
    monkeypatch.setattr(heapq, "heappop", pop_and_interrupt)
    result = certiclust.solve(UNIFORM, 25)
    assert result.status == "interrupted"
    assert result.lower_bound < best


@pytest.mark.parametrize(
    ("points", "k", "weights"),
    [([0, 3.5e-162, 1e-135], 1, [1e200, 1e200, 1e141]), ([0, 1e-161, 1e-135], 2, [1e200] * 3)],
)
def test_squares_that_underflow_are_refused_even_if_weights_hide_it(points, k, weights):
    with pytest.raises(certiclust.InputError, match="floating point"):
        certiclust.solve(points, k, weights)


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"t": 2**60 + np.array([0, 1, 2]), "x": 0.5}),
        [[2**60, 0.5], [2**60 + 1, 0.5], [0, 0]],
        [0, 2**70 + 1, 5],
        [0, 10**400, 5],
    ],
)
def test_integers_that_would_be_rounded_are_refused_in_any_container(table):
    with pytest.raises(certiclust.InputError, match="in row 1"):
        certiclust.solve(table, 2)


def test_a_start_far_from_the_data_is_harmless():
    result = certiclust.solve(UNIFORM * 1e-100, 3, init=[[1e300, -1e300], [1e300, 1e300], [0, 0]])
    assert result.status == "optimal"


def test_the_order_of_equal_rows_with_unequal_weights_does_not_break_a_tie():
    points, weights = np.repeat(np.indices((3, 3)).reshape(2, -1).T, 3, axis=0), np.tile([0.1, 0.2, 0.3], 9)
    orders = [np.random.default_rng(seed).permutation(27) for seed in range(10)]
    assert len({certiclust.solve(points[order], 2, weights[order]).centers.tobytes() for order in orders}) == 1


def test_an_audit_gives_weightless_rows_their_nearest_centre():
    report = certiclust.audit([0, 1, 10, 11, 0.5], [0, 0, 1, 1, 1], sample_weight=[1, 1, 1, 1, 0])
    assert report.best.labels.tolist() == [0, 0, 1, 1, 0]


def test_an_audit_tells_a_number_from_its_text():
    assert len(certiclust.audit([0, 1, 10, 11], np.array([1, 1, "1", "1"], dtype=object)).best.centers) == 2


def test_squares_that_underflow_beside_a_far_row_raise_no_bound():
    """The links leave one clustering, which costs 2 × 2 times the square of the step."""
    for step in np.geomspace(1e-31, 1e-29, 10):
        points = np.append(step * np.array([0, 1, 2, 5, 6, 7]), 1e130)
        result = certiclust.solve(points, 3, must_link=[(0, 1), (1, 2), (3, 4), (4, 5)], size_max=3)
        assert result.lower_bound <= 4 * step**2
