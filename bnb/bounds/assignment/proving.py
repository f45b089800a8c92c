"""Starting a node's proofs, advancing them, and keeping account of what they cost."""

import numpy as np

from certiclust.bnb.bounds.assignment import policy, tuning
from certiclust.bnb.bounds.assignment.effort import columns_suit_boxes, estimate_work
from certiclust.bnb.bounds.assignment.policy import Purpose, Standing
from certiclust.bnb.bounds.assignment.prices import carry_prices
from certiclust.bnb.bounds.assignment.proof.bound import Proof, may_turn, start_proof
from certiclust.bnb.bounds.assignment.workspace import Workspace
from certiclust.bnb.contract import strongest


def prove_loosely(node: Workspace, now: Standing, allowance: float) -> Proof:
    state, slack = node.state, policy.loose_slack(now, node.problem.points.shape[1])
    proof = state.loose_proof or _start(node, slack, _prefers_columns(node))
    advanced = _advance(node, proof, max(min(allowance, proof.work), tuning.LOOSE_SHARE * tuning.FIRST_PRICING))
    state.loose_work += advanced.work - proof.work
    state.loose_proof = None if advanced.is_finished else advanced
    return advanced


def prove(node: Workspace, purpose: Purpose, now: Standing) -> Proof:
    """Advance the tight proof. It stays in the state for as long as it is worth finishing."""
    state, slack = node.state, policy.slack_for(purpose, now)
    proof = state.proof or _start(node, slack, _prefers_columns(node))
    state.estimated_at *= proof.work > 0
    advanced = _advance(node, proof, max(proof.work, tuning.FIRST_PRICING))
    state.proof_work += advanced.work - proof.work
    state.proof, state.purpose = None, purpose
    conceded = np.maximum(advanced.search.best + advanced.task.slack, advanced.search.ceilings)
    given_away = node.region.counts @ np.maximum(conceded - node.tops, 0) / node.cost
    if advanced.is_finished:
        state.proof_cost = advanced.work
    elif policy.is_worth_finishing(purpose, now, now.gap + given_away, advanced.work):
        state.proof, state.proof_cost = advanced, max(state.proof_cost, advanced.work)
        if policy.is_estimate_due(now, advanced.work, state.estimated_at):
            state.proof, needed = _on_cheaper_axes(node, advanced, slack)
            state.proof_cost, state.estimated_at = state.proof.work + needed, state.proof.work
    return advanced


def _prefers_columns(node: Workspace) -> bool:
    state = node.state
    if state.along_columns is not None:
        return state.along_columns
    return state.ascent_work > tuning.FIRST_PRICING / 4 and columns_suit_boxes(node.problem, node.task.incumbent)


def _on_cheaper_axes(node: Workspace, proof: Proof, slack: float) -> tuple[Proof, float]:
    """The proof and the work that it still needs, or a new one along the other axes if that needs far less."""
    needed = _estimate(node, proof)
    is_long = tuning.TURNING_FROM < needed < tuning.OUT_OF_REACH
    if is_long and node.state.along_columns is None and may_turn(node.problem, node.region):
        rival = _advance(node, _start(node, slack, not proof.task.along_columns), tuning.FIRST_PRICING)
        if (rival_needs := _estimate(node, rival)) < tuning.TURNING_GAIN * needed and not rival.is_finished:
            proof, needed = rival, rival_needs
        node.state.along_columns = proof.task.along_columns
    return proof, needed


def _start(node: Workspace, slack: float, turn: bool) -> Proof:
    """Always on all the points. Sites that turn out to be a little above those in view use up the slack first."""
    prices = carry_prices(node.levels, node.state.level, 0, node.state.prices, node.task.incumbent.centers)
    allowed, rest = node.tops + tuning.ROOM * slack * node.unit, (1 - tuning.ROOM) * slack * node.unit
    return start_proof(
        node.problem, node.region, prices, allowed, node.floors, rest, turn, every_peak=not node.state.level
    )


def _advance(node: Workspace, proof: Proof, seconds: float) -> Proof:
    longest = max(tuning.LONG_STEP, tuning.STEP_SHARE * proof.work)
    advanced = proof.advance(node.problem, node.workers, min(seconds, longest))
    node.evidence = strongest(node.evidence, advanced.evidence)
    node.work += advanced.work - proof.work
    return advanced


def _estimate(node: Workspace, proof: Proof) -> float:
    needed, spent = estimate_work(node.problem, proof, node.rng, node.workers)
    node.work += spent
    return needed
