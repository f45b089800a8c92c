"""The rounds of the assignment bound: look for sites, prove if that may pay, then raise the dual or branch."""

import math

import numpy as np

from certiclust.bnb.bounds.assignment import policy, tuning
from certiclust.bnb.bounds.assignment.branching import grid_loss, split_by_cube
from certiclust.bnb.bounds.assignment.policy import Action, Standing
from certiclust.bnb.bounds.assignment.proof.pricing import relative_error_of
from certiclust.bnb.bounds.assignment.proof.splits import bisect
from certiclust.bnb.bounds.assignment.proving import prove, prove_loosely
from certiclust.bnb.bounds.assignment.rounding import Masses, search_masses
from certiclust.bnb.bounds.assignment.site_search import add_sites_met_by, look_for_sites, search_thoroughly
from certiclust.bnb.bounds.assignment.site_selection import (
    archived,
    first_sites,
    next_sites,
    used_sites,
)
from certiclust.bnb.bounds.assignment.sites import Heights
from certiclust.bnb.bounds.assignment.smoothed_dual import maximize_dual
from certiclust.bnb.bounds.assignment.workspace import Workspace
from certiclust.bnb.contract import Child, Evidence, Step, Task, Workers
from certiclust.bnb.tuning import PYTHON_CALL, SLICE
from certiclust.core.arrays import Floats
from certiclust.core.problem import Problem, Rule


class AssignmentBound:
    """Dualises the rule that each point joins exactly one cluster. `Proof.value` says why that is valid."""

    valid_for = Rule.NONE

    def step(self, problem: Problem, task: Task, workers: Workers) -> Step:
        node = _Rounds(problem, task, workers)
        if node.state.masses is None and node.state.seen is None:
            sites = first_sites(problem, task.region, node.state.sites.places)
            if sites is None:
                return Step(Evidence(math.inf, "empty"), PYTHON_CALL)
            node.state.sites = sites
        while node.value < task.target and node.work < SLICE and not (node.candidates or node.children or node.stuck):
            workers.check()
            node.run_round()
        outcome = node.candidates, node.children, node.stuck, node.estimate, node.state.forecast
        return Step(node.evidence, node.work, node.state, *outcome, next_rise=node.state.next_rise)


class _Rounds(Workspace):
    """Carries out what `policy` decides."""

    def __init__(self, problem: Problem, task: Task, workers: Workers) -> None:
        super().__init__(problem, task, workers)
        self.candidates: list[Floats] = []
        self.children: list[Child] | None = None
        self.stuck = False

    def run_round(self) -> None:
        """Do one piece of work. Until the next ascent, the sites that were seen are kept."""
        state = self.state
        seen = state.seen = state.seen or look_for_sites(self)
        before = now = self.assess(seen)
        if state.proof and not policy.is_worth_finishing(state.purpose, now, now.gap, state.proof.work):
            state.proof = None
        purpose, proved_slack = state.purpose if state.proof else policy.purpose_of_proof(now), math.inf
        state.nodes = now.nodes or state.nodes
        if (allowance := policy.loose_allowance(now)) > 0 and (state.proof or not purpose or now.is_dear):
            if (proof := prove_loosely(self, now, allowance)).is_finished:
                state.seen = add_sites_met_by(self, seen, proof)
            return
        if (allowance := policy.search_allowance(now, purpose)) > 0:
            state.seen = search_thoroughly(self, seen, allowance)
            return
        if purpose:
            proof = prove(self, purpose, now)
            if state.proof or self.value >= self.task.target:
                return
            discount = state.discount
            now = self.assess(seen := add_sites_met_by(self, seen, proof))
            if state.discount > discount and policy.should_prove_again(purpose, now, state.repeats):
                state.seen, state.repeats = seen, state.repeats + 1
                return
            proved_slack = policy.slack_for(purpose, before) if proof.is_finished else math.inf
        state.seen, state.search_work, state.repeats, state.discount = None, 0.0, 0, 0.0
        gain = self._round_masses(seen, now) if policy.should_round(now) and (self.is_root or now.is_converged) else 0.0
        action = policy.next_action(before, now, proved_slack, gain)
        if action == Action.REFINE:
            self.state.refine(self.levels, self.task.incumbent)
            self.enter_level()
        elif action == Action.ASCEND or not self._branch(seen, now):
            self._ascend(seen, now)

    def _masses(self, seen: Heights) -> Masses:
        masses = self.state.masses
        assert masses is not None, "a node settles only after an ascent"
        heavy = used_sites(masses, tuning.ROUNDED_MASS)[: tuning.MOST_ROUNDED + 4 * self.problem.k]
        radii = np.sqrt(self.unit / np.maximum(seen.sizes[heavy], self.summary.weights.min()))
        return Masses(seen.sites.places.take(heavy, axis=0), masses[heavy], radii)

    def _round_masses(self, seen: Heights, now: Standing) -> float:
        """Look for a better clustering, and return its relative gain."""
        budget, masses = policy.rounding_budget(now, self.is_root), self._masses(seen)
        found, work = search_masses(self.summary, masses, self.incumbent, budget, self.rng, self.workers.check)
        gain = (self.incumbent.cost - found.cost) / self.cost
        self.work += work
        self.candidates = [found.centers] if gain > 1e-3 * now.tolerance else []
        return gain

    def _branch(self, seen: Heights, now: Standing) -> bool:
        """Split the node, or give it up if rounding alone keeps it open. False if a sharper dual should come first."""
        rounding = 64 * self.problem.k * relative_error_of(self.problem)
        rounding += grid_loss(self.summary, self.incumbent.centers) / self.cost
        is_stuck = rounding > max(now.tolerance, now.proved_gap)
        regions = [] if is_stuck else split_by_cube(self.region, self._masses(seen), evenly=now.is_dear)
        if regions is None:
            if now.smoothing > now.least_smoothing and now.rounds < tuning.MOST_ROUNDS:
                return False
            regions = bisect(self.region)
        warm_start = self.state.for_children(policy.child_smoothing(now), len(regions))
        self.children, self.stuck = [Child(region, warm_start) for region in regions] or None, not regions
        return True

    def _ascend(self, seen: Heights, now: Standing) -> None:
        state, k, counts = self.state, self.problem.k, self.region.counts
        state.smoothing = policy.next_smoothing(now)
        sites = next_sites(seen, state, k, self.tops, self.floors, self.unit)
        crowded = len(sites.groups) > tuning.CROWDED + tuning.CROWDED_PER_CLUSTER * k
        state.coarseness = policy.next_coarseness(now, state.coarseness, crowded)

        scales = np.maximum(state.prices, state.least_scales)
        state.prices, state.masses, work = maximize_dual(
            self.summary,
            counts,
            sites,
            state.prices,
            scales,
            self.unit,
            state.smoothing,
            state.hardness,
            self.workers.check,
        )
        state.sites = sites._replace(idle=np.where(state.masses > tuning.LEAST_MASS, 0, sites.idle + 1))
        if state.rounds >= tuning.ARCHIVE_FROM or len(state.archive):
            places = archived(state, state.masses, self.summary.weights.sum() / k, self.unit, k)
            state.archive = places[: tuning.ARCHIVE_SIZE * (k + 5)]
        state.estimate, state.rounds = self.estimate, state.rounds + 1
        state.ascent_work += work
        state.affordable_starts = state.hardness * tuning.SITE_SHARE * work / state.work_per_start
        state.hardness = min(state.hardness + tuning.HARDNESS_PER_ROUND + k * tuning.HARDNESS_PER_CLUSTER, 1.0)
        self.work += work + 3 * PYTHON_CALL
