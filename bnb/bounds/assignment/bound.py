"""The rounds of the assignment bound: look for sites, prove if that may pay, then raise the dual or branch."""

import math
from copy import copy

import numpy as np

from certiclust.bnb.bounds.assignment import policy, tuning
from certiclust.bnb.bounds.assignment.branching import grid_loss, split_by_cube
from certiclust.bnb.bounds.assignment.policy import Action, Purpose, Standing
from certiclust.bnb.bounds.assignment.prices import carry_prices
from certiclust.bnb.bounds.assignment.proof.bound import Proof, dual_value, revenue_of, start_proof
from certiclust.bnb.bounds.assignment.proof.pricing import relative_error_of
from certiclust.bnb.bounds.assignment.proof.splits import bisect
from certiclust.bnb.bounds.assignment.rounding import Masses, search_masses
from certiclust.bnb.bounds.assignment.site_selection import first_sites, mean_shift_starts, next_sites, used_sites
from certiclust.bnb.bounds.assignment.sites import Heights, Sites, measure_sites
from certiclust.bnb.bounds.assignment.smoothed_dual import maximize_dual
from certiclust.bnb.bounds.assignment.state import DualState
from certiclust.bnb.contract import Child, Evidence, Step, Task, Workers, strongest
from certiclust.bnb.geometry.distances import evaluate
from certiclust.bnb.heuristics.coarsening import levels_of
from certiclust.bnb.tuning import PYTHON_CALL, SLICE
from certiclust.core.arrays import Floats
from certiclust.core.problem import Problem, Rule


class AssignmentBound:
    """Dualises the rule that each point joins exactly one cluster. `Proof.value` says why that is valid."""

    valid_for = Rule.NONE

    def step(self, problem: Problem, task: Task, workers: Workers) -> Step:
        node = _Rounds(problem, task, workers)
        if node.state.masses is None and node.state.proof is None:
            sites = first_sites(problem, task.region, node.state.sites.places)
            if sites is None:
                return Step(Evidence(math.inf, "empty"), PYTHON_CALL)
            node.state.sites = sites
        while node.value < task.target and node.work < SLICE and not (node.candidates or node.children or node.stuck):
            workers.check()
            node.run_round()
        return Step(node.evidence, node.work, node.state, node.candidates, node.children, node.stuck, node.estimate)


class _Rounds:
    """The working state of one step. It carries out what `policy` decides."""

    def __init__(self, problem: Problem, task: Task, workers: Workers) -> None:
        self.problem, self.task, self.workers, self.region = problem, task, workers, task.region
        self.levels = levels_of(problem, workers.check)
        self.state: DualState = copy(task.state) if task.state else DualState.cold(self.levels, task.incumbent)
        self.rng = np.random.default_rng(task.seed)
        self.cost, self.unit = task.incumbent.cost, task.incumbent.cost / problem.k
        self.evidence, self.estimate, self.work = Evidence(0.0), 0.0, 0.0
        self.candidates: list[Floats] = []
        self.children: list[Child] | None = None
        self.stuck = False
        self._enter_level()

    @property
    def value(self) -> float:
        return max(self.task.value, self.evidence.value)

    def run_round(self) -> None:
        seen = self._look_for_sites()
        before = now = self._assess(seen)
        proved_slack = math.inf
        if purpose := policy.purpose_of_proof(now, under_way=self.state.proof is not None):
            proof = self._prove(purpose, now)
            if self.state.proof or self.value >= self.task.target:
                return
            seen = seen.join(self._measure(Sites.of(proof.found[:, :-2].copy(), proof.found[:, -2].astype(np.int64))))
            now = self._assess(seen)
            proved_slack = proof.task.slack / self.unit if proof.is_finished else math.inf
        gain = self._round_masses(seen, now) if policy.should_round(now) else 0.0
        action = policy.next_action(before, now, proved_slack, gain)
        if action == Action.REFINE:
            self.state.refine(self.levels, self.task.incumbent)
            self._enter_level()
        elif action == Action.ASCEND or not self._branch(seen, now):
            self._ascend(seen, now)

    def _enter_level(self) -> None:
        self.summary, incumbent = self.levels[self.state.level].problem, self.task.incumbent
        self.incumbent = evaluate(self.summary, incumbent.centers) if self.state.level else incumbent

    def _measure(self, sites: Sites, fixed: int = 0, widened: int = 0) -> Heights:
        gain, prices = tuning.SHIFT_GAIN * self.state.smoothing * self.unit, self.state.prices
        seen, work = measure_sites(self.summary, self.region, prices, sites, fixed, widened, gain, self.workers)
        self.work += work + 3 * PYTHON_CALL
        return seen

    def _look_for_sites(self) -> Heights:
        sites = self.state.sites
        if self.state.proof:
            return self._measure(sites._replace(places=sites.places.copy()), len(sites.groups))
        starts, widened = mean_shift_starts(self.summary, self.region, self.state, self.cost, self.rng)
        return self._measure(sites.join(starts), len(sites.groups), widened)

    def _assess(self, seen: Heights) -> Standing:
        """Also notes the estimate, each group's top, and the floor from which a site is worth keeping."""
        state, counts, cost = self.state, self.region.counts, self.cost
        known, self.tops = seen.tops(len(counts), len(state.sites.groups))
        self.floors = known - tuning.FLOOR * state.smoothing * self.unit
        gap = (self.incumbent.cost - dual_value(revenue_of(self.summary, state.prices), counts, self.tops)) / cost
        self.estimate = (1 - gap) * cost
        return Standing(
            tolerance=max(1 - self.task.target / cost, 1e-12),
            proved_gap=1 - self.value / cost,
            gap=gap,
            excess=float(counts @ (self.tops - known)) / cost,
            move=abs(self.estimate - state.estimate) / cost,
            smoothing=state.smoothing,
            hidden=self.levels[state.level].hidden / cost,
            rounds=state.rounds,
            ascent_work=state.ascent_work,
            proof_work=state.proof_work,
        )

    def _prove(self, purpose: Purpose, now: Standing) -> Proof:
        """Advance a proof, always on all the points. It stays in the state for as long as it is worth finishing."""
        state, proof, unproved = self.state, self.state.proof, now.proved_gap
        if proof is None:
            prices = carry_prices(self.levels, state.level, 0, state.prices, self.task.incumbent.centers)
            slack = policy.slack_for(purpose, now) * self.unit
            proof = start_proof(self.problem, self.region, prices, self.tops, self.floors, slack)
        elif unproved > tuning.FAR and len(self.levels) == 1 and proof.work > tuning.PATIENCE + state.ascent_work:
            slack = 0.25 * unproved * self.unit  # In many dimensions a loose proof ends much sooner.
            if slack > 2 * proof.task.slack:
                proof = start_proof(self.problem, self.region, proof.task.prices, proof.best, self.floors, slack)
        advanced = proof.advance(self.problem, self.workers)
        self.evidence = strongest(self.evidence, advanced.evidence)
        self.work += advanced.work - proof.work
        state.proof_work += advanced.work - proof.work
        surprise = self.region.counts @ (advanced.best - self.tops) / self.cost
        goes_on = not advanced.is_finished and policy.is_worth_finishing(purpose, now, surprise, advanced.work)
        state.proof = advanced if goes_on else None
        return advanced

    def _masses(self, seen: Heights) -> Masses:
        masses = self.state.masses
        assert masses is not None, "a node settles only after an ascent"
        heavy = used_sites(masses)[: tuning.MOST_ROUNDED + 4 * self.problem.k]
        radii = np.sqrt(self.unit / np.maximum(seen.sizes[heavy], self.summary.weights.min()))
        return Masses(seen.sites.places.take(heavy, axis=0), masses[heavy], radii)

    def _round_masses(self, seen: Heights, now: Standing) -> float:
        """Look for a better clustering, and return its relative gain."""
        budget, masses = now.ascent_work / (1 + now.rounds), self._masses(seen)
        found, work = search_masses(self.summary, masses, self.incumbent, budget, self.rng, self.workers.check)
        gain = (self.incumbent.cost - found.cost) / self.cost
        self.work += work
        self.candidates = [found.centers] if gain > 1e-3 * now.tolerance else []
        return gain

    def _branch(self, seen: Heights, now: Standing) -> bool:
        """Split the node, or give it up if rounding alone keeps it open. False if a sharper dual should come first."""
        rounding = 64 * self.problem.k * relative_error_of(self.problem)
        rounding += grid_loss(self.summary, self.incumbent.centers) / self.cost
        regions = (
            [] if rounding > max(now.tolerance, now.proved_gap) else split_by_cube(self.region, self._masses(seen))
        )
        if regions is None:
            if now.smoothing > now.least_smoothing and now.rounds < tuning.MOST_ROUNDS:
                return False
            regions = bisect(self.region)
        warm_start = self.state.for_children(policy.child_smoothing(now))
        self.children, self.stuck = [Child(region, warm_start) for region in regions] or None, not regions
        return True

    def _ascend(self, seen: Heights, now: Standing) -> None:
        state, k, counts = self.state, self.problem.k, self.region.counts
        state.smoothing = policy.next_smoothing(now)
        sites = next_sites(seen, state, self.tops, self.floors, self.unit)
        crowded = len(sites.groups) > tuning.CROWDED + tuning.CROWDED_PER_CLUSTER * k
        state.coarseness = min(max(state.coarseness * (2 if crowded else 0.8), 1.0), tuning.MOST_COARSENESS)

        scales = np.maximum(state.prices, state.least_scales)
        state.prices, state.masses, work = maximize_dual(
            self.summary, counts, sites, state.prices, scales, self.unit, state.smoothing, self.workers.check
        )
        state.sites = sites._replace(idle=np.where(state.masses > tuning.LEAST_MASS, 0, sites.idle + 1))
        state.estimate, state.rounds = self.estimate, state.rounds + 1
        state.ascent_work += work
        self.work += work + 3 * PYTHON_CALL
