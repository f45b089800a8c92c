"""The decisions of the assignment bound, as tables."""

import math

import pytest

from certiclust.bnb.bounds.assignment import policy
from certiclust.bnb.bounds.assignment.policy import Action, Purpose, Standing

RISING = Standing(
    tolerance=1e-4,
    proved_gap=0.5,
    gap=0.05,
    excess=0.02,
    move=0.03,
    smoothing=0.02,
    hidden=0.0,
    rounds=4,
    ascent_work=1e-3,
    proof_work=0.0,
    loose_work=0.0,
    search_work=0.0,
    proof_cost=0.0,
)
CLOSING = RISING._replace(gap=5e-5, excess=0.0, move=0.0, smoothing=1e-4)
FRACTIONAL = RISING._replace(gap=0.01, excess=1e-5, move=1e-5, smoothing=1e-3)
BLURRED = RISING._replace(gap=0.001, hidden=0.01)


DEAR_CHILD = FRACTIONAL._replace(proved_gap=0.015, proof_cost=1.0)


def test_thinning_eases_when_the_sites_that_it_drops_hold_up_the_ascent():
    assert policy.next_coarseness(FRACTIONAL, 3.0, crowded=True) > 3
    assert policy.next_coarseness(FRACTIONAL._replace(excess=1e-3), 3.0, crowded=True) < 3


def test_a_gap_beyond_the_horizon_needs_a_sharper_dual_before_branching():
    assert FRACTIONAL.is_converged
    assert not FRACTIONAL._replace(horizon=1e-3).is_converged


@pytest.mark.parametrize(
    ("purpose", "now", "repeats", "again"),
    [
        (Purpose.CLOSE, CLOSING, 0, True),
        (Purpose.CLOSE, CLOSING, 100, False),
        (Purpose.CLOSE, CLOSING._replace(proof_cost=1.0), 0, False),
        (Purpose.CONFIRM, FRACTIONAL, 0, True),
        (Purpose.CONFIRM, FRACTIONAL._replace(proved_gap=0.0101), 0, False),
    ],
)
def test_a_cheap_proof_that_fell_short_is_repeated_at_the_lowered_prices(purpose, now, repeats, again):
    assert policy.should_prove_again(purpose, now, repeats) == again


@pytest.mark.parametrize(
    ("now", "purpose"),
    [
        (RISING, None),
        (RISING._replace(rounds=1000), Purpose.CONFIRM),
        (CLOSING, Purpose.CLOSE),
        (CLOSING._replace(hidden=0.01), None),
        (CLOSING._replace(proof_cost=1.0), None),
        (CLOSING._replace(proof_cost=1.0, gap=1e-5), Purpose.CLOSE),
        (FRACTIONAL._replace(rounds=1), None),
        (FRACTIONAL, Purpose.CONFIRM),
        (FRACTIONAL._replace(hidden=0.01), None),
        (DEAR_CHILD, None),
        (DEAR_CHILD._replace(proved_gap=0.5), Purpose.CONFIRM),
        (DEAR_CHILD._replace(proof_cost=1e-3), Purpose.CONFIRM),
    ],
)
def test_when_a_tight_proof_is_started(now, purpose):
    assert policy.purpose_of_proof(now) == purpose


@pytest.mark.parametrize(
    ("now", "is_owed"),
    [
        (RISING, False),
        (RISING._replace(ascent_work=1.0), True),
        (RISING._replace(ascent_work=1.0, loose_work=1.0), False),
        (RISING._replace(ascent_work=1.0, proved_gap=0.06), False),
        (CLOSING._replace(proof_cost=0.5), False),
        (CLOSING._replace(proof_cost=50.0), True),
    ],
)
def test_when_a_loose_proof_is_owed(now, is_owed):
    assert (policy.loose_allowance(now) > 0) == is_owed


@pytest.mark.parametrize(
    ("before", "now", "proved_slack", "gain", "action"),
    [
        (RISING, RISING, math.inf, 0, Action.ASCEND),
        (RISING, RISING, 1e-3, 0, Action.ASCEND),
        (FRACTIONAL, FRACTIONAL, 1e-3, 0, Action.BRANCH),
        (FRACTIONAL, FRACTIONAL, 0.1, 0, Action.ASCEND),
        (FRACTIONAL, FRACTIONAL, 1e-3, 0.009, Action.ASCEND),
        (DEAR_CHILD, DEAR_CHILD, math.inf, 0, Action.BRANCH),
        (FRACTIONAL, RISING, 1e-3, 0, Action.ASCEND),
        (BLURRED, BLURRED, math.inf, 0, Action.REFINE),
        (CLOSING._replace(hidden=1e-5), CLOSING._replace(hidden=1e-5), 1e-5, 0, Action.REFINE),
        (CLOSING._replace(hidden=1e-5), RISING._replace(hidden=1e-5), 1e-5, 0, Action.ASCEND),
    ],
)
def test_what_follows_a_proof(before, now, proved_slack, gain, action):
    assert policy.next_action(before, now, proved_slack, gain) == action


def test_a_closing_proof_fits_in_the_tolerance_and_a_confirming_one_in_the_gap():
    assert 0 < policy.slack_for(Purpose.CLOSE, CLOSING) < CLOSING.tolerance - CLOSING.gap
    assert 0 < policy.slack_for(Purpose.CONFIRM, FRACTIONAL) < FRACTIONAL.gap


@pytest.mark.parametrize(
    ("purpose", "now", "gap", "work", "goes_on"),
    [
        (Purpose.CLOSE, CLOSING, 9e-5, 9, True),
        (Purpose.CLOSE, CLOSING, 2e-4, 9, False),
        (Purpose.CLOSE, CLOSING, 2e-4, 0, True),
        (Purpose.CONFIRM, FRACTIONAL, 0.012, 9, True),
        (Purpose.CONFIRM, DEAR_CHILD, 0.012, 9, False),
    ],
)
def test_when_a_proof_is_finished(purpose, now, gap, work, goes_on):
    assert policy.is_worth_finishing(purpose, now, gap, work) == goes_on


def test_sites_are_sought_harder_only_before_a_dear_proof_and_only_in_step_with_it():
    dear = CLOSING._replace(proof_cost=1.0, proof_work=0.1)
    standings = CLOSING, dear, dear._replace(search_work=0.06), dear._replace(search_work=0.06, proof_work=0.5)
    assert [policy.search_allowance(now, Purpose.CLOSE) > 0 for now in standings] == [False, True, False, True]
    assert policy.search_allowance(dear, None) == 0


def test_a_root_that_would_branch_rounds_for_as_long_as_it_has_ascended():
    assert policy.rounding_budget(FRACTIONAL, is_root=True) == FRACTIONAL.ascent_work
    assert policy.rounding_budget(FRACTIONAL, is_root=False) == policy.rounding_budget(RISING, is_root=True) < 1e-3


def test_the_smoothing_falls_once_settled_and_rises_for_a_surprise():
    assert policy.next_smoothing(RISING) == RISING.smoothing
    assert policy.next_smoothing(FRACTIONAL) < FRACTIONAL.smoothing
    assert policy.next_smoothing(FRACTIONAL._replace(excess=0.1)) > FRACTIONAL.smoothing


def test_masses_are_rounded_only_when_the_smoothing_cannot_explain_the_gap():
    assert [policy.should_round(now) for now in (RISING, CLOSING, FRACTIONAL)] == [False, False, True]
