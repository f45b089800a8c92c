"""The rounds of the assignment bound: look for sites, prove if that may pay, then raise the dual or branch."""

import math
from copy import copy

import numpy as np

from certiclust.bnb.bounds.assignment import policy, tuning
from certiclust.bnb.bounds.assignment.branching import grid_loss, split_by_cube
from certiclust.bnb.bounds.assignment.effort import columns_suit_boxes, estimate_work
from certiclust.bnb.bounds.assignment.policy import Action, Purpose, Standing
from certiclust.bnb.bounds.assignment.prices import carry_prices
from certiclust.bnb.bounds.assignment.proof.bound import Proof, dual_value, may_turn, revenue_of, start_proof
from certiclust.bnb.bounds.assignment.proof.pricing import relative_error_of
from certiclust.bnb.bounds.assignment.proof.splits import bisect
from certiclust.bnb.bounds.assignment.rounding import Masses, search_masses
from certiclust.bnb.bounds.assignment.site_selection import (
    active_sites,
    archived,
    first_sites,
    highest_sites,
    mean_shift_starts,
    next_sites,
    sites_at,
    used_sites,
)
from certiclust.bnb.bounds.assignment.sites import Heights, MeanShift, Sites, measure_sites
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
        """Do one piece of work. Until the prices change or the node branches, the sites that were seen are kept."""
        state = self.state
        seen = state.seen = state.seen or self._look_for_sites()
        before = now = self._assess(seen)
        if state.proof and not policy.is_worth_finishing(state.purpose, now, now.gap, state.proof.work):
            state.proof = None
        purpose, proved_slack = state.purpose if state.proof else policy.purpose_of_proof(now), math.inf
        state.whole_work = now.forecast or state.whole_work
        if (allowance := policy.loose_allowance(now)) > 0 and (state.proof or not purpose or now.is_dear):
            if (proof := self._prove_loosely(now, allowance)).is_finished:
                state.seen = seen.join(self._measure_found(proof))
            return
        if (allowance := policy.search_allowance(now, purpose)) > 0:
            state.seen = self._search_thoroughly(seen, allowance)
            return
        if purpose:
            proof = self._prove(purpose, now)
            if state.proof or self.value >= self.task.target:
                return
            now = self._assess(seen := seen.join(self._measure_found(proof)))
            proved_slack = policy.slack_for(purpose, before) if proof.is_finished else math.inf
        state.seen, state.search_work = None, 0.0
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

    def _measure(self, sites: Sites, floors: Floats | None = None, widened: int = 0, patience: int = 1) -> Heights:
        """With floors, the sites first move uphill."""
        gain = tuning.SHIFT_GAIN * self.state.smoothing * self.unit / patience**2
        habits = tuning.WIDEN, tuning.SHIFT_STRIDE, tuning.FORESIGHT * patience
        steps = 0 if floors is None else max(tuning.SHIFT_STEPS * patience, 1)
        shift = MeanShift(
            np.zeros(len(self.region.counts)) if floors is None else floors, gain, steps, widened, *habits
        )
        seen, work = measure_sites(self.summary, self.region, self.state.prices, sites, shift, self.workers)
        self.work += work + 2 * PYTHON_CALL
        return seen

    def _measure_found(self, proof: Proof) -> Heights:
        places, groups = proof.found[:, :-2].copy(), proof.found[:, -2].astype(np.int64)
        if proof.task.along_columns and self.problem.columns is not None:
            places = places @ self.problem.columns.T
        return self._measure(Sites.of(places, groups), self.floors)

    def _look_for_sites(self) -> Heights:
        """The sites at the present prices, and those that mean shift finds from the active ones and from elsewhere."""
        state, active = self.state, active_sites(self.state)
        known = self._measure(state.sites._replace(places=state.sites.places.copy()))  # Holes push sites out in place.
        starts, widened = mean_shift_starts(
            self.summary, self.region, state.prices, active, state.affordable_starts, self.cost, self.rng
        )
        return known.join(self._climb(known, active.join(starts), widened, patience=1))

    def _search_thoroughly(self, seen: Heights, allowance: float) -> Heights:
        state, started, floors = self.state, self.work, self._floors_of(seen)
        parents = highest_sites(seen, floors, self.unit, self.problem.k)
        count = min(allowance, tuning.SEARCH_SLICE) / (tuning.THOROUGH * state.work_per_start)
        starts, widened = mean_shift_starts(
            self.summary, self.region, state.prices, parents, count, self.cost, self.rng
        )
        found = self._climb(seen, starts, widened, tuning.THOROUGH)
        state.search_work += self.work - started
        return seen.join(found.above(floors))

    def _floors_of(self, seen: Heights) -> Floats:
        """For each group, the height from which a new site is worth keeping."""
        floors: Floats = seen.tops(len(self.region.counts), 0)[1] - tuning.FLOOR * self.state.smoothing * self.unit
        return floors

    def _climb(self, seen: Heights, starts: Sites, widened: int, patience: int) -> Heights:
        """Mean shift from these starts, and from as many places of the archive."""
        state, started = self.state, self.work
        if len(state.archive):
            drawn = self.rng.permutation(len(state.archive))[: len(starts.groups)]
            starts = sites_at(self.region, state.archive[drawn]).join(starts)
        found = self._measure(starts, self._floors_of(seen), widened, patience)
        if patience == 1:
            state.work_per_start = (self.work - started) / len(starts.groups) + tuning.START_OVERHEAD
        return found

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
            loose_work=state.loose_work,
            search_work=state.search_work,
            proof_cost=state.proof_cost,
        )

    def _start_proof(self, slack: float, turn: bool | None = None) -> Proof:
        """Always on all the points. Sites that turn out to be a little above those in view use up the slack first."""
        problem, state, incumbent = self.problem, self.state, self.task.incumbent
        prices = carry_prices(self.levels, state.level, 0, state.prices, incumbent.centers)
        if turn is None:
            turn = state.along_columns
        if turn is None:
            turn = state.ascent_work > tuning.FIRST_PRICING / 4 and columns_suit_boxes(problem, incumbent)
        allowed = self.tops + tuning.ROOM * slack * self.unit
        return start_proof(
            problem, self.region, prices, allowed, self.floors, (1 - tuning.ROOM) * slack * self.unit, turn
        )

    def _advance(self, proof: Proof, seconds: float) -> Proof:
        advanced = proof.advance(
            self.problem, self.workers, min(seconds, max(tuning.LONG_STEP, tuning.STEP_SHARE * proof.work))
        )
        self.evidence = strongest(self.evidence, advanced.evidence)
        self.work += advanced.work - proof.work
        return advanced

    def _prove_loosely(self, now: Standing, allowance: float) -> Proof:
        state, slack = self.state, policy.loose_slack(now, self.problem.points.shape[1])
        proof = state.loose_proof or self._start_proof(slack)
        advanced = self._advance(proof, max(min(allowance, proof.work), tuning.LOOSE_SHARE * tuning.FIRST_PRICING))
        state.loose_work += advanced.work - proof.work
        state.loose_proof = None if advanced.is_finished else advanced
        return advanced

    def _prove(self, purpose: Purpose, now: Standing) -> Proof:
        """Advance the tight proof. It stays in the state for as long as it is worth finishing."""
        state, slack = self.state, policy.slack_for(purpose, now)
        proof = state.proof or self._start_proof(slack)
        state.estimated_at *= proof.work > 0
        advanced = self._advance(proof, max(proof.work, tuning.FIRST_PRICING))
        state.proof_work += advanced.work - proof.work
        given_away = self.region.counts @ np.maximum(advanced.best + advanced.task.slack - self.tops, 0) / self.cost
        goes_on = not advanced.is_finished and policy.is_worth_finishing(
            purpose, now, now.gap + given_away, advanced.work
        )
        state.proof, state.purpose = advanced if goes_on else None, purpose
        if advanced.is_finished:
            state.proof_cost = advanced.work
        elif goes_on and policy.is_estimate_due(now, advanced.work, state.estimated_at):
            needed = self._estimate(advanced)
            if state.along_columns is None and needed > tuning.TURNING_FROM and may_turn(self.problem, self.region):
                rival = self._advance(self._start_proof(slack, not proof.task.along_columns), tuning.FIRST_PRICING)
                if (rival_needed := self._estimate(rival)) < tuning.TURNING_GAIN * needed:
                    state.proof, advanced, needed = rival, rival, rival_needed
                state.along_columns = advanced.task.along_columns
            state.proof_cost, state.estimated_at = advanced.work + needed, advanced.work
        elif goes_on:
            state.proof_cost = max(state.proof_cost, advanced.work)
        return advanced

    def _estimate(self, proof: Proof) -> float:
        needed, spent = estimate_work(self.problem, proof, self.rng, self.workers)
        self.work += spent
        return needed

    def _masses(self, seen: Heights) -> Masses:
        masses = self.state.masses
        assert masses is not None, "a node settles only after an ascent"
        heavy = used_sites(masses, tuning.LEAST_MASS)[: tuning.MOST_ROUNDED + 4 * self.problem.k]
        radii = np.sqrt(self.unit / np.maximum(seen.sizes[heavy], self.summary.weights.min()))
        return Masses(seen.sites.places.take(heavy, axis=0), masses[heavy], radii)

    def _round_masses(self, seen: Heights, now: Standing) -> float:
        """Look for a better clustering, and return its relative gain."""
        budget, masses = policy.rounding_budget(now, self.region.is_root(self.problem)), self._masses(seen)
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
        warm_start = self.state.for_children(policy.child_smoothing(now), len(regions))
        self.children, self.stuck = [Child(region, warm_start) for region in regions] or None, not regions
        return True

    def _ascend(self, seen: Heights, now: Standing) -> None:
        state, k, counts = self.state, self.problem.k, self.region.counts
        state.smoothing = policy.next_smoothing(now)
        sites = next_sites(seen, state, k, self.tops, self.floors, self.unit)
        crowded = len(sites.groups) > tuning.CROWDED + tuning.CROWDED_PER_CLUSTER * k
        state.coarseness = min(max(state.coarseness * (2 if crowded else 0.8), 1.0), tuning.MOST_COARSENESS)

        scales = np.maximum(state.prices, state.least_scales)
        state.prices, state.masses, work = maximize_dual(
            self.summary, counts, sites, state.prices, scales, self.unit, state.smoothing, self.workers.check
        )
        state.sites = sites._replace(idle=np.where(state.masses > tuning.LEAST_MASS, 0, sites.idle + 1))
        if state.rounds >= tuning.ARCHIVE_FROM or len(state.archive):
            places = archived(state, state.masses, self.summary.weights.sum() / k, self.unit, k)
            state.archive = places[: tuning.ARCHIVE_SIZE * (k + 5)]
        state.estimate, state.rounds = self.estimate, state.rounds + 1
        state.ascent_work += work
        state.affordable_starts = tuning.SITE_SHARE * work / state.work_per_start
        self.work += work + 3 * PYTHON_CALL
