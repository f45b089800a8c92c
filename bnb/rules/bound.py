"""The rounds of the assignment bound under rules: look for sites, prove if that may pay, then ascend or branch."""

import math
from copy import copy
from functools import partial
from operator import itemgetter

import numpy as np

from certiclust.bnb.bounds.assignment import policy
from certiclust.bnb.bounds.assignment import tuning as plain
from certiclust.bnb.bounds.assignment.policy import Purpose, Standing
from certiclust.bnb.contract import Child, Evidence, Step, Task, Workers, strongest
from certiclust.bnb.geometry.box_tree import tiled
from certiclust.bnb.rules import pacing, tuning
from certiclust.bnb.rules.branching import split_box, split_by_large_point, split_by_point
from certiclust.bnb.rules.dual import maximize_dual, step_radius
from certiclust.bnb.rules.local import LocalSearch
from certiclust.bnb.rules.masses import Masses
from certiclust.bnb.rules.prepare import rules_of
from certiclust.bnb.rules.prices import carry_prices, scales_of
from certiclust.bnb.rules.proof.bound import Proof, start_proof
from certiclust.bnb.rules.proof.clashes import breaks_a_rule
from certiclust.bnb.rules.proof.gains import items_of, tiled_prices
from certiclust.bnb.rules.proof.groups import groups_of
from certiclust.bnb.rules.proof.multipliers import Softness
from certiclust.bnb.rules.rounding import round_masses
from certiclust.bnb.rules.site_selection import adopted_sites, fresh_starts, kept_sites
from certiclust.bnb.rules.sites import Sites, measure_sites, tops_of
from certiclust.bnb.rules.state import DualState
from certiclust.bnb.rules.summaries import summaries_of
from certiclust.bnb.tuning import PYTHON_CALL, SLICE
from certiclust.core.arrays import Floats
from certiclust.core.clustering import Clustering
from certiclust.core.problem import Problem, Rule


class RuledAssignmentBound:
    """The assignment bound in which only admissible clusters count. `Proof.evidence` says why it is valid."""

    valid_for = Rule.RESTRICTIONS | Rule.OUTLIERS

    def step(self, problem: Problem, task: Task, workers: Workers) -> Step:
        node = _Rounds(problem, task, workers)
        if breaks_a_rule(problem, node.groups, task.region):
            return Step(Evidence(math.inf, "empty"), PYTHON_CALL)
        while node.value < task.target and node.work < SLICE and node.children is None:
            workers.check()
            node.run_round()
            if node.candidates or node.clusterings:
                break
        return Step(
            node.evidence,
            node.work,
            node.state,
            node.candidates,
            node.children,
            estimate=node.state.estimate,
            forecast=node.state.forecast,
            clusterings=node.clusterings,
        )


class _Rounds:
    """The working state of one step."""

    def __init__(self, problem: Problem, task: Task, workers: Workers) -> None:
        self.problem, self.task, self.workers = problem, task, workers
        self.groups = groups = groups_of(problem, task.region)
        self.levels = [problem] if len(groups.links) or len(groups.banned) else summaries_of(problem)
        self.rng = np.random.default_rng(task.seed)
        self.cost, self.unit = task.incumbent.cost, task.incumbent.cost / problem.k
        self.evidence, self.work = Evidence(0.0), 0.0
        self.candidates: list[Floats] = []
        self.clusterings: list[Clustering] = []
        self.children: list[Child] | None = None
        self.state: DualState = copy(task.state) or DualState.around(self.levels, groups, task.incumbent)
        if self.state.is_inherited:
            self.state.sites, self.state.is_inherited = adopted_sites(problem, groups, self.state.sites), False

    @property
    def value(self) -> float:
        return max(self.task.value, self.evidence.value)

    @property
    def summary(self) -> Problem:
        return self.levels[self.state.level]

    def run_round(self) -> None:
        state = self.state
        effort = 0 if state.proof else tuning.DEAR_EFFORT if state.proof_cost > state.ascent_work / 2 else 1
        starts = fresh_starts(self.summary, self.groups, state.sites, self.task.incumbent, effort, self.rng)
        self.seen = self._measure(state.sites.join(starts), len(state.sites.owners))
        before = now = self._assess()
        if state.proof is None and pacing.is_too_blunt(now):
            self._ascend(now)
            return
        if pacing.is_out_of_reach(now):
            state.proof = None
            if (proof := self._prove_loosely(now)).is_finished:  # It may have met sites that the estimate lacks.
                self._add_found(proof)
                self._ascend(self._assess())
            return
        if pacing.is_loose_proof_due(now):
            self._prove_loosely(now)
        if purpose := pacing.purpose_of_proof(now, self._is_converged(now), state.proof is not None):
            proof = self._prove(purpose, now)
            if state.proof or self.value >= self.task.target:
                return
            self._add_found(proof)
            now = self._assess()
        state.forecast = pacing.forecast(now)
        gain = self._round(now) if policy.should_round(now) and state.rounds else 0.0
        if pacing.should_refine(before, now):
            self._refine(now)
        elif not (self._is_converged(now) and gain < plain.NOTABLE * max(now.gap, now.tolerance) and self._branch(now)):
            self._ascend(now)

    def _is_converged(self, now: Standing) -> bool:
        return pacing.is_converged(now, bool(self.state.boosts.max() > 1), len(self.problem.points))

    def _spend_on_ascent(self, work: float) -> None:
        self.work, self.state.ascent_work = self.work + work, self.state.ascent_work + work

    def _softness(self, scales: Floats) -> Softness:
        smoothing = self.state.smoothing
        width, tolerance = tuning.MEASURING_WIDTH * math.sqrt(smoothing), tuning.MEASURING_FIT * smoothing * self.unit
        return Softness.of(tiled(width * scales), tolerance, tuning.MEASURING_SWEEPS)

    def _measure(self, sites: Sites, staying: int) -> Sites:
        state = self.state
        soft, gain = self._softness(state.scales), plain.SHIFT_GAIN * state.smoothing * self.unit
        items, prices = items_of(self.summary), tiled_prices(state.prices)
        self._spend_on_ascent(measure_sites(items, self.groups, prices, soft, sites, staying, gain, self.workers))
        return sites

    def _add_found(self, proof: Proof) -> None:
        found, owners = proof.search.found, proof.search.found[:, -2].astype(np.int64)
        self.seen = self.seen.join(self._measure(Sites.at(found[:, :-2].copy(), owners, proof.task.hints[owners]), 0))

    def _assess(self) -> Standing:
        """Also notes the estimate, each group's top, and the floor from which a site is worth keeping."""
        state, counts, cost = self.state, self.groups.counts, self.cost
        known, self.tops = tops_of(self.groups, self.seen, len(state.sites.owners)), tops_of(self.groups, self.seen)
        self.floors = known - tuning.FLOOR * state.smoothing * self.unit
        self.estimate = float(state.prices.sum() - counts @ self.tops)
        hidden = rules_of(self.summary).inner.sum() - rules_of(self.problem).inner.sum() if state.level else 0.0
        return Standing(
            tolerance=max(1 - self.task.target / cost, 1e-12),
            proved_gap=1 - self.value / cost,
            gap=1 - self.estimate / cost,
            excess=float(counts @ (self.tops - known)) / cost,
            move=abs(self.estimate - state.estimate) / cost,
            smoothing=state.smoothing,
            hidden=float(hidden) / cost,
            rounds=state.rounds,
            ascent_work=state.ascent_work,
            proof_work=state.proof_work,
            loose_work=state.loose_work,
            search_work=0.0,
            proof_cost=state.proof_cost,
        )

    def _finer_prices(self, level: int) -> Floats:
        state = self.state
        if level == state.level:
            return state.prices
        return carry_prices(
            self.summary, self.levels[level], state.level - level, state.prices, self.groups, self._masses()
        )

    def _start_proof(self, slack: float) -> Proof:
        """Always on all the points. Sites that turn out to be a little above those in view use up the slack first."""
        state, groups, seen, unit = self.state, self.groups, self.seen, self.cost / self.groups.counts.sum()
        soft = self._softness(scales_of(self.problem, self.task.incumbent) if state.level else state.scales)
        soft = soft._replace(
            tolerance=max(soft.tolerance, tuning.PRICING_FIT * slack * unit), sweeps=tuning.PRICING_SWEEPS
        )
        hints = seen.multipliers[seen.leading(groups, seen.values)]
        allowed, rest = self.tops + plain.ROOM * slack * unit, (1 - plain.ROOM) * slack * unit
        return start_proof(self.problem, groups, self._finer_prices(0), soft, hints, allowed, self.floors, rest)

    def _advance(self, proof: Proof) -> Proof:
        seconds = min(max(proof.work, tuning.FIRST_PRICING), tuning.LONGEST_PRICING)
        advanced = proof.advance(self.problem, self.workers, seconds)
        self.evidence = strongest(self.evidence, advanced.evidence)
        self.work += advanced.work - proof.work + 4 * PYTHON_CALL
        return advanced

    def _prove(self, purpose: Purpose, now: Standing) -> Proof:
        """Advance the tight proof. It stays in the state for as long as it is worth finishing."""
        state, slack = self.state, pacing.slack_for(purpose, now)
        proof = state.proof or self._start_proof(slack)
        advanced = self._advance(proof)
        state.proof_work += advanced.work - proof.work
        state.proof_cost = advanced.work if advanced.is_finished else max(state.proof_cost, advanced.work)
        gap = 1 - float(state.prices.sum() - self.groups.counts @ advanced.search.best) / self.cost
        goes_on = not advanced.is_finished and policy.is_worth_finishing(purpose, now, gap, advanced.work)
        state.proof, state.forecast = advanced if goes_on else None, None
        if goes_on:  # A later step must find the same tops.
            state.sites = self._next_sites()
        return advanced

    def _prove_loosely(self, now: Standing) -> Proof:
        """While a node takes long, proofs with much slack keep its bound rising."""
        state = self.state
        proof = state.loose_proof or self._start_proof(policy.loose_slack(now, self.problem.points.shape[1]))
        advanced = self._advance(proof)
        state.loose_work += advanced.work - proof.work
        state.loose_proof = None if advanced.is_finished else advanced
        return advanced

    def _masses(self) -> Masses:
        state = self.state
        scales = state.scales * state.boosts
        masses = Masses.of(self.summary, self.groups, state.sites, state.prices, scales, state.smoothing, self.unit)
        self.work += 2e-8 * masses.gains.size + 6 * PYTHON_CALL
        return masses

    def _round(self, now: Standing) -> float:
        """Look for a better clustering, and return its relative gain."""
        state = self.state
        if state.rounding_work > tuning.ROUNDING_SHARE * state.ascent_work:
            return 0.0
        search = LocalSearch(self.summary, self.workers.check)
        draw = partial(round_masses, search, self.groups, self._masses(), self.unit, self.rng)
        if state.level or (now.gap * len(state.prices) > tuning.ROUGH_POINTS and not len(self.groups.links)):
            standard = search.settle(self.task.incumbent.centers)[1]
            centers, cost = search.settle(draw()[0])
            while search.work < tuning.ROUNDING_SHARE * state.ascent_work - state.rounding_work:
                centers, cost = min((centers, cost), search.settle(draw()[0]), key=itemgetter(1))
            gain = (standard - cost) / self.cost
            self.candidates = [centers] if gain > tuning.ROUGHLY_SETTLED else []
        else:
            centers, labels = draw()
            found = search.descend(centers, None if search.is_exact else labels)
            gain = 0.0 if found is None else 1 - found.cost / self.cost
            self.clusterings = [found] if found is not None and gain > 1e-3 * now.tolerance else []
        self.work, state.rounding_work = self.work + search.work, state.rounding_work + search.work
        return gain

    def _refine(self, now: Standing) -> None:
        """Move to the next finer summary."""
        state = self.state
        state.prices, state.level = self._finer_prices(state.level - 1), state.level - 1
        state.scales, state.boosts = scales_of(self.summary, self.task.incumbent), np.ones(len(state.prices))
        state.smoothing = max(state.smoothing, min(tuning.REFINED_SMOOTHING * now.hidden, tuning.FIRST_SMOOTHING))
        state.estimate, state.rounds, state.sites = -math.inf, 0, self._next_sites()

    def _branch(self, now: Standing) -> bool:
        """Split the node. False if there is nothing to split on, so that only its prices can close it."""
        state, region, masses = self.state, self.task.region, self._masses()
        regions, least_worth = [], tuning.LARGE_POINT * now.gap * self.cost
        if not (state.level or self.groups.tallies):  # Tallies count large points too.
            regions = split_by_large_point(self.problem, region, self.groups, masses, least_worth)
        regions = regions or split_box(self.summary, region, masses, len(self.problem.points), now.gap, self.cost)
        if not regions and state.level:
            self._refine(now)
            return True
        regions = regions or split_by_point(self.problem, region, self.groups, masses, state.scales, self.unit)
        if not regions and now.rounds < plain.MOST_ROUNDS:
            return False
        child = state.for_children(self.groups, min(policy.child_smoothing(now), tuning.FIRST_SMOOTHING))
        self.children = [Child(own, child) for own in regions]
        return True

    def _next_sites(self) -> Sites:
        state = self.state
        least_loss = tuning.THINNING * state.coarseness * state.smoothing * self.unit
        return kept_sites(self.seen, len(state.sites.owners), self.tops, self.floors, least_loss)

    def _ascend(self, now: Standing) -> None:
        state, items = self.state, items_of(self.summary)
        state.smoothing = smoothing = policy.next_smoothing(now)
        sites, scales = self._next_sites(), state.scales * state.boosts
        crowded = len(sites.owners) > tuning.CROWDED + tuning.CROWDED_PER_CLUSTER * self.problem.k
        state.coarseness = policy.adapted_coarseness(state.coarseness, crowded)
        change, work = maximize_dual(
            items, self.groups, sites, state.prices, scales, self.unit, smoothing, self.workers.check
        )
        at_edge = np.abs(change) > 0.9 * step_radius(smoothing)
        state.prices = state.prices + scales * change
        state.boosts = np.maximum(state.boosts * np.where(at_edge, 2, 0.6), 1)
        state.sites = sites._replace(idle=np.where(sites.masses > tuning.LEAST_MASS, 0, sites.idle + 1))
        state.estimate, state.rounds = self.estimate, state.rounds + 1
        self._spend_on_ascent(work + 12 * PYTHON_CALL)
