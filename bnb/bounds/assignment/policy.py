"""What a node does next, as pure functions of where it stands. A wrong choice costs time, never validity."""

import math
from enum import Enum, auto
from typing import NamedTuple

from certiclust.bnb.bounds.assignment import tuning


class Standing(NamedTuple):
    """A node at its present prices. The first seven are shares of the incumbent's cost."""

    tolerance: float
    """The gap that closes the node."""
    proved_gap: float
    gap: float
    """Estimated from the sites in view."""
    excess: float
    """By how much new sites beat those that the prices were fitted to."""
    move: float
    """Of the estimate, since the last round."""
    smoothing: float
    hidden: float
    """The cost inside the cells of the summary that the prices belong to. 0 on the points themselves."""
    rounds: int
    ascent_work: float
    proof_work: float
    """The nominal seconds that this node has spent on each."""
    loose_work: float
    """On proofs that only keep its bound current."""
    search_work: float
    """On looking for more sites at the present prices."""
    proof_cost: float
    """The estimated nominal seconds of a whole tight proof, or 0."""
    horizon: float = math.inf
    """The widest gap that a tree of affordable depth can close."""
    has_cheap_branches: bool = False
    """Whether it lies below the root of a tree whose cost is in its ascents, so that a branch beats a long one."""

    @property
    def scale(self) -> float:
        """The gap beside which an error or a gain is judged."""
        return max(min(self.gap, self.horizon), self.tolerance)

    @property
    def is_settled(self) -> bool:
        """Whether this smoothing has nothing more to give."""
        return max(self.move, self.excess) < tuning.SETTLED * self.smoothing

    @property
    def is_converged(self) -> bool:
        """Whether no smoothing will close the node."""
        least = tuning.LEAST_MISSING if self.has_cheap_branches else tuning.NOTABLE
        missing = max(min(self.gap - self.excess - self.tolerance, self.horizon), least * self.tolerance)
        doubt = max(self.smoothing, tuning.DOUBT * max(self.excess, self.move))
        return self.rounds >= (tuning.LEAST_ROUNDS if doubt < tuning.BRANCH_SHARE * missing else tuning.MOST_ROUNDS)

    @property
    def may_close(self) -> bool:
        return self.gap < tuning.HOPEFUL * self.tolerance and self.hidden < tuning.BLURRED * self.tolerance

    @property
    def wants_more_room(self) -> bool:
        """Whether to ascend further before a closing proof, which a site just above those in view would waste."""
        is_cheap = self.ascent_work < tuning.ROOM_SHARE * self.proof_cost
        return is_cheap and self.gap > tuning.ROOMY * self.tolerance and not self.is_converged and not self.hidden

    @property
    def needs_finer_points(self) -> bool:
        """Whether the gap is so small that what the summary hides could explain it."""
        return self.hidden > 0 and self.gap < (tuning.BLURRED if self.is_converged else tuning.LIFT) * self.hidden

    @property
    def is_dear(self) -> bool:
        """Whether a proof costs so much that it pays to look hard for sites first."""
        return self.proof_cost > tuning.DEAR * self.ascent_work

    @property
    def dear_slack(self) -> float:
        """What a dear proof before branching gives away, since the leaves will be proved again in any case."""
        return max(tuning.DEAR_SLACK * self.gap, tuning.FAR * self.tolerance)

    @property
    def is_known_enough(self) -> bool:
        """Whether the node should branch on its estimate, since a dear proof would hardly raise its bound."""
        return self.is_dear and self.proved_gap < tuning.KNOWN_WITHIN * self.dear_slack

    @property
    def nodes(self) -> float | None:
        """How many nodes it should take to close this one, if its gap is known."""
        if self.may_close:
            return 1.0
        if not self.is_converged or self.hidden:
            return None
        return float(tuning.LEAST_NODES * max(1.0, self.gap / self.tolerance) ** tuning.TREE_EXPONENT)

    @property
    def forecast(self) -> float | None:
        """The work that closing the node should take from its start."""
        return whole_work(self.nodes, self.ascent_work, self.proof_cost)

    @property
    def least_smoothing(self) -> float:
        """Where points are tied the hinge costs √g rather than g, so g may have to fall this far."""
        return max(min(self.tolerance, 0.1) ** 2, 1e-13)


def whole_work(nodes: float | None, ascent_work: float, proof_cost: float) -> float | None:
    """Each further node needs an ascent, and every node a proof."""
    return nodes and ((nodes - 1) * ascent_work + nodes * proof_cost or None)


class Purpose(Enum):
    """Why a tight proof is started."""

    CLOSE = auto()
    CONFIRM = auto()
    """That no unseen site explains the gap, before the node branches."""


class Action(Enum):
    ASCEND = auto()
    REFINE = auto()
    """Move the prices to a finer summary."""
    BRANCH = auto()


def search_allowance(now: Standing, purpose: Purpose | None) -> float:
    """The work owed to a thorough search for sites. A missed one wastes a closing proof, and loosens another."""
    spent = now.ascent_work + (tuning.SEARCH_PACE * now.proof_work if purpose == Purpose.CLOSE else 0.0)
    budget = min(tuning.SEARCH_SHARE * now.proof_cost, spent)
    return 0.0 if purpose is None else budget - tuning.LEAST_SEARCH - now.search_work


def purpose_of_proof(now: Standing) -> Purpose | None:
    if now.may_close:
        return None if now.wants_more_room else Purpose.CLOSE
    return Purpose.CONFIRM if now.is_converged and not now.needs_finer_points and not now.is_known_enough else None


def slack_for(purpose: Purpose, now: Standing) -> float:
    """What a tight proof may give away. A summary hides a little from the estimate, so some room is left for that."""
    if purpose == Purpose.CLOSE:
        return (
            tuning.SUMMARY_ROOM * (now.tolerance - max(now.gap, 0))
            if now.hidden
            else tuning.ROOM * (now.tolerance - now.gap)
        )
    return now.dear_slack if now.is_dear else tuning.CONFIRMING_SLACK * now.scale


def is_worth_finishing(purpose: Purpose, now: Standing, gap: float, work: float) -> bool:
    """For a proof that can at best prove this gap, after this much work."""
    if purpose == Purpose.CONFIRM:
        return not now.is_known_enough
    return gap <= now.tolerance or now.hidden > 0 or work < now.ascent_work


def should_prove_again(purpose: Purpose, now: Standing, repeats: int) -> bool:
    """For a proof whose high sites have just been lowered. Before a dear one, an ascent is worth its time."""
    fell_short = purpose == Purpose.CLOSE or now.proved_gap > now.gap + tuning.SHORTFALL * slack_for(purpose, now)
    return fell_short and repeats < tuning.MOST_REPEATS and not (now.hidden or now.is_dear)


def is_estimate_due(now: Standing, work: float, estimated_at: float) -> bool:
    """For a proof that has had this much work. The cost of an earlier proof serves until it is overrun."""
    return work > max(tuning.ESTIMATE_FROM, tuning.ESTIMATE_SPACING * estimated_at if estimated_at else now.proof_cost)


def loose_slack(now: Standing, dimensions: int) -> float:
    """The next loose proof cuts the proved gap by a factor that is smaller the faster its cost would grow."""
    return float(now.proved_gap * 2 ** (-tuning.HALVING_DIMENSIONS / dimensions))


def loose_allowance(now: Standing) -> float:
    """The work that loose proofs are owed: a share of all the rest, and of a long proof before it is done."""
    if max(now.gap, now.tolerance) > tuning.NOTABLE * now.proved_gap or now.proved_gap < tuning.FAR * now.tolerance:
        return 0.0
    rest = now.ascent_work + max(now.proof_work, now.proof_cost - tuning.BRIEF_PROOF)
    return tuning.LOOSE_SHARE * (rest - tuning.CREDIT) - now.loose_work


def should_round(now: Standing) -> bool:
    """Whether a better clustering may be the reason for the gap."""
    return (now.is_settled or now.is_converged) and now.gap > tuning.ROUND_AT * now.smoothing


def rounding_budget(now: Standing, is_root: bool) -> float:
    """The work of one round, or of all before the root branches: a poor incumbent would make it branch too soon."""
    return now.ascent_work / (1 if is_root and now.is_converged else 1 + now.rounds)


def next_action(before: Standing, now: Standing, proved_slack: float, gain: float) -> Action:
    """From the standing before and after this round's proof, the slack that it proved, and what rounding gained."""
    if before.needs_finer_points or (before.hidden > 0 and before.may_close and now.may_close):
        return Action.REFINE
    is_confirmed = proved_slack <= (now.dear_slack if now.is_dear else now.scale) or now.is_known_enough
    return Action.BRANCH if now.is_converged and is_confirmed and gain < tuning.NOTABLE * now.scale else Action.ASCEND


def next_smoothing(now: Standing) -> float:
    g = now.smoothing
    sharper = min(g * (tuning.SHARPENING if now.is_settled else 1), tuning.GAP_SHARE * max(now.gap, now.tolerance / 10))
    blunter = min(tuning.BLUNTING * now.excess, tuning.FIRST_SMOOTHING)
    return max(sharper, blunter, tuning.FASTEST_FALL * g, now.least_smoothing)


def next_coarseness(now: Standing, coarseness: float, crowded: bool) -> float:
    """Sites that were thinned out come back as excess, so thinning eases when excess alone keeps a level unsettled."""
    is_held_up = now.move < tuning.SETTLED * now.smoothing < now.excess
    return adapted_coarseness(coarseness, crowded and not is_held_up)


def adapted_coarseness(coarseness: float, harder: bool) -> float:
    return min(max(coarseness * (2 if harder else 0.8), 1.0), tuning.MOST_COARSENESS)


def child_smoothing(now: Standing) -> float:
    return min(max(tuning.CHILD_SMOOTHING * now.scale, now.tolerance), tuning.FIRST_SMOOTHING)
