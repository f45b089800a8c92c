"""Where a node under rules departs from the plain `policy`. A wrong choice costs time, never validity."""

from certiclust.bnb.bounds.assignment import policy
from certiclust.bnb.bounds.assignment import tuning as plain
from certiclust.bnb.bounds.assignment.policy import Purpose, Standing
from certiclust.bnb.rules import tuning


def is_converged(now: Standing, prices_travel: bool, points: int) -> bool:
    """Prices that still have far to go show a gap that dwarfs each round's move. Few points are soon all placed."""
    if points <= tuning.FEW_POINTS and now.rounds >= tuning.FEW_ROUNDS and not now.may_close:
        return True
    is_far_off = prices_travel and now.gap > tuning.FAR_OFF
    return now.is_converged and (not is_far_off or now.rounds >= plain.MOST_ROUNDS)


def is_too_blunt(now: Standing) -> bool:
    """Whether to sharpen the prices on a summary, where rounds are cheap, before anything else."""
    is_blunt = now.smoothing > tuning.SHARP_SUMMARY * now.hidden > 0 and now.rounds < tuning.SUMMARY_ROUNDS
    return is_blunt and not _is_far_past(now) and now.gap < max(now.hidden, now.tolerance)


def purpose_of_proof(now: Standing, has_converged: bool, is_under_way: bool) -> Purpose | None:
    """A node that will branch anyway is proved if that is cheap, or if little is proved so far."""
    if _may_close(now):
        return Purpose.CLOSE
    pays = now.proof_cost < tuning.CHEAP_PROOF * now.ascent_work or now.proved_gap > tuning.LOOSE_RATIO * now.gap
    return Purpose.CONFIRM if is_under_way or (has_converged and pays and not _needs_finer_points(now)) else None


def slack_for(purpose: Purpose, now: Standing) -> float:
    return policy.slack_for(purpose, now._replace(gap=now.gap + now.hidden, hidden=0.0) if _is_far_past(now) else now)


def is_out_of_reach(now: Standing) -> bool:
    """Whether a node that will branch should only be proved loosely, step by step, since a tight proof is dear."""
    is_far = now.proved_gap > tuning.LOOSE_RATIO * now.gap and now.gap > tuning.LOOSE_RATIO * now.tolerance
    has_settled = now.is_converged and now.rounds < plain.MOST_ROUNDS and not now.hidden
    return is_far and has_settled and now.proof_cost > tuning.LONG_PROOF


def is_loose_proof_due(now: Standing) -> bool:
    is_far = now.proved_gap > tuning.LOOSE_RATIO * max(now.gap, now.tolerance)
    return is_far and now.loose_work < tuning.LOOSE_SHARE * (now.ascent_work + now.proof_work - tuning.LOOSE_CREDIT)


def should_refine(before: Standing, now: Standing) -> bool:
    """From the standing before and after this round's proof."""
    return _needs_finer_points(before) or (before.hidden > 0 and _may_close(before) and _may_close(now))


def forecast(now: Standing) -> float | None:
    """Cuts across the centres close a wide gap in far fewer nodes than a plain search needs."""
    return now._replace(gap=min(now.gap, tuning.WIDEST_FORECAST * now.tolerance)).forecast if now.forecast else None


def _is_far_past(now: Standing) -> bool:
    """Whether the estimate is so far above the cost that a summary cannot explain it."""
    return now.gap < -tuning.FAR_PAST * now.hidden


def _may_close(now: Standing) -> bool:
    return now.may_close or _is_far_past(now)


def _needs_finer_points(now: Standing) -> bool:
    """A summary overstates the dual, so a gap that it does show is real, and the node may as well branch on it."""
    return now.hidden > 0 and now.gap < tuning.LIFT * now.hidden
