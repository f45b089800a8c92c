"""The rounds of the assignment bound: scout for sites, prove if that may pay, then climb or branch."""

import math
from copy import copy
from typing import NamedTuple

import numpy as np

from certiclust.bnb.bounds.assignment import tuning
from certiclust.bnb.bounds.assignment.branching import bisect, split_by_cube
from certiclust.bnb.bounds.assignment.prices import carry_prices
from certiclust.bnb.bounds.assignment.proof.bound import Proof, start_proof
from certiclust.bnb.bounds.assignment.proof.pricing import grid_loss, relative_error_of
from certiclust.bnb.bounds.assignment.rounding import Masses, search_masses
from certiclust.bnb.bounds.assignment.scouting import deal, heavier_than, next_pool, scouts
from certiclust.bnb.bounds.assignment.sites import Sites, Survey, survey
from certiclust.bnb.bounds.assignment.smoothed_dual import climb
from certiclust.bnb.bounds.assignment.state import Ascent
from certiclust.bnb.contract import Child, Evidence, Step, Task, Workers
from certiclust.bnb.geometry.box_tree import tiles_of
from certiclust.bnb.geometry.distances import evaluate
from certiclust.bnb.heuristics.coarsening import levels_of
from certiclust.bnb.tuning import PYTHON_CALL, SLICE
from certiclust.core.arrays import Floats
from certiclust.core.problem import Problem
from certiclust.core.rules import Rule


class AssignmentBound:
    """Dualises the rule that each point joins exactly one cluster. `Proof.value` says why that is valid."""

    valid_for = Rule.NONE

    def step(self, problem: Problem, task: Task, workers: Workers) -> Step:
        node = _Rounds(problem, task, workers)
        if node.state.masses is None and node.state.proof is None:
            pool = deal(problem, task.region, node.state.pool.places)
            if pool is None:
                return Step(Evidence(math.inf, "prices"), PYTHON_CALL)
            node.state.pool = pool
        while node.value < task.target and node.work < SLICE and not node.candidates and node.children is None:
            workers.check()
            node.run_round()
        exhausted = node.children == []
        return Step(
            Evidence(node.value, "prices"),
            node.work,
            node.state,
            node.candidates,
            node.children or None,
            exhausted,
            node.estimate,
        )


class _Standing(NamedTuple):
    """What the sites in view say about the present prices. Gap and excess are shares of the incumbent's cost."""

    tops: Floats
    floors: Floats
    gap: float
    excess: float
    """By how much the new sites beat the pool."""
    settled: bool
    """This smoothing has nothing more to give."""
    spent: bool
    """No smoothing will close the node."""


class _Rounds:
    """The working state of one step."""

    def __init__(self, problem: Problem, task: Task, workers: Workers) -> None:
        self.problem, self.task, self.workers, self.region = problem, task, workers, task.region
        self.levels = levels_of(problem, workers.check)
        self.state: Ascent = copy(task.state) if task.state else Ascent.cold(self.levels, task.incumbent)
        self.rng = np.random.default_rng(task.seed)
        self.cost, self.unit = task.incumbent.cost, task.incumbent.cost / problem.k
        self.tolerance = max(1 - task.target / self.cost, 1e-12)
        # Where points are tied the hinge costs √g rather than g, so g may have to fall this far.
        self.least_smoothing = max(min(self.tolerance, 0.1) ** 2, 1e-13)
        self.value, self.estimate, self.work = task.value, 0.0, 0.0
        self.candidates: list[Floats] = []
        self.children: list[Child] | None = None
        self._enter_level()

    def run_round(self) -> None:
        state, tolerance = self.state, self.tolerance
        seen = self._scout()
        now = self._assess(seen)
        blurred = state.level > 0 and now.gap < (tuning.BLURRED if now.spent else tuning.LIFT) * self.hidden
        hopeful = now.gap < tuning.HOPEFUL * tolerance and self.hidden < tuning.BLURRED * tolerance
        needed = hopeful or (now.spent and not blurred)
        confirmed = False
        if needed or state.proof or state.climbing > tuning.CREDIT + tuning.THRIFT * state.proving:
            proof = self._prove(now, hopeful, needed)
            if state.proof or self.value >= self.task.target:
                return
            seen = seen.join(self._survey(proof.sites))
            now = self._assess(seen)
            confirmed = proof.is_finished and proof.task.slack <= self.unit * max(now.gap, tolerance)
            blurred |= state.level > 0 and hopeful and now.gap < tuning.HOPEFUL * tolerance

        gain = (
            self._round_masses(seen)
            if (now.settled or now.spent) and now.gap > tuning.ROUND_AT * state.smoothing
            else 0
        )
        if blurred:
            state.lift(self.levels, self.task.incumbent)
            self._enter_level()
            return
        if now.spent and confirmed and gain < 0.3 * max(now.gap, tolerance):
            self.children = self._branch(seen, now)
        if self.children is None:
            self._climb(seen, now)

    def _enter_level(self) -> None:
        level = self.levels[self.state.level]
        self.summary, self.hidden = level.problem, level.hidden / self.cost
        self.incumbent = (
            evaluate(self.summary, self.task.incumbent.centers) if self.state.level else self.task.incumbent
        )

    def _survey(self, pool: Sites, fixed: int = 0, widened: int = 0) -> Survey:
        gain = tuning.SHIFT_GAIN * self.state.smoothing * self.unit
        seen, work = survey(self.summary, self.region, self.state.prices, pool, fixed, widened, gain, self.workers)
        self.work += work + 3 * PYTHON_CALL
        return seen

    def _scout(self) -> Survey:
        pool = self.state.pool
        if self.state.proof:
            return self._survey(pool._replace(places=pool.places.copy()), len(pool.groups))
        starts, widened = scouts(self.summary, self.region, self.state, self.cost, self.rng)
        return self._survey(pool.join(starts), len(pool.groups), widened)

    def _assess(self, seen: Survey) -> _Standing:
        state, counts, g = self.state, self.region.counts, self.state.smoothing
        known, tops = seen.tops(len(counts), len(state.pool.groups))
        dual = float(np.vdot(tiles_of(self.summary).weights, state.prices) - counts @ tops)
        gap, excess = (self.incumbent.cost - dual) / self.cost, float(counts @ (tops - known)) / self.cost
        self.estimate = (1 - gap) * self.cost
        move = abs(self.estimate - state.estimate) / self.cost
        settled = move < tuning.SETTLED_MOVE * g and excess < tuning.SETTLED_EXCESS * g
        missing = max(gap - excess - self.tolerance, 0.3 * self.tolerance)
        spent = max(g, 2 * excess, tuning.MOVE_DOUBT * move) < tuning.BRANCH_SHARE * missing
        floors = known - tuning.FLOOR * g * self.unit
        return _Standing(tops, floors, gap, excess, settled, spent or state.rounds >= tuning.MOST_ROUNDS)

    def _prove(self, now: _Standing, hopeful: bool, needed: bool) -> Proof:
        """Advance a proof, always on all the points. It stays in the state for as long as it is worth finishing."""
        state, proof, unproved = self.state, self.state.proof, 1 - self.value / self.cost
        if proof is None:
            if hopeful:  # A summary hides a little from the estimate, so some of the room is left for that.
                slack = (0.5 if state.level else 0.95) * (self.tolerance - max(now.gap, 0))
            else:
                slack = max(tuning.LOOSE * max(now.gap, self.tolerance), 0 if needed else tuning.FIRST_LOOK * unproved)
            prices = carry_prices(self.levels, state.level, 0, state.prices, self.task.incumbent.centers)
            proof = start_proof(self.problem, self.region, prices, now.tops, now.floors, slack * self.unit)
        elif unproved > tuning.FAR and len(self.levels) == 1 and proof.work > tuning.PATIENCE + state.climbing:
            slack = 0.25 * unproved * self.unit  # In many dimensions a loose proof ends much sooner.
            if slack > 2 * proof.task.slack:
                proof = start_proof(self.problem, self.region, proof.task.prices, proof.best, now.floors, slack)
        advanced = proof.advance(self.problem, self.workers)
        self.value = max(self.value, advanced.value)
        self.work += advanced.work - proof.work
        state.proving += advanced.work - proof.work
        surprise = self.region.counts @ (advanced.best - now.tops) / self.cost
        wanted = needed and (state.level > 0 or surprise <= max(self.tolerance, state.smoothing))
        state.proof = advanced if not advanced.is_finished and (wanted or advanced.work < state.climbing) else None
        return advanced

    def _masses(self, seen: Survey) -> Masses:
        masses = self.state.masses
        assert masses is not None, "a node settles only after a climb"
        heavy = heavier_than(masses, tuning.LEAST_MASS)
        radii = np.sqrt(self.unit / np.maximum(seen.sizes[heavy], self.summary.weights.min()))
        return Masses(seen.pool.places.take(heavy, axis=0), masses[heavy], radii)

    def _round_masses(self, seen: Survey) -> float:
        """Look for a better clustering, and return its relative gain."""
        budget = tuning.ROUNDING_EFFORT * self.state.climbing / (1 + self.state.rounds)
        found, work = search_masses(
            self.summary, self._masses(seen), self.incumbent, budget, self.rng, self.workers.check
        )
        gain = (self.incumbent.cost - found.cost) / self.cost
        self.work += work
        self.candidates = [found.centers] if gain > 1e-3 * self.tolerance else []
        return gain

    def _branch(self, seen: Survey, now: _Standing) -> list[Child] | None:
        """The children; none if rounding alone keeps the node open; None if a sharper dual should be tried first."""
        rounding = 64 * relative_error_of(self.problem) + grid_loss(self.summary, self.incumbent.centers) / self.cost
        if rounding > max(self.tolerance, 1 - self.value / self.cost):
            return []
        regions = split_by_cube(self.region, self._masses(seen))
        if regions is None and self.state.smoothing > self.least_smoothing and self.state.rounds < tuning.MOST_ROUNDS:
            return None
        warm = self.state.for_children(
            min(max(tuning.CHILD_SMOOTHING * now.gap, self.tolerance), tuning.FIRST_SMOOTHING)
        )
        return [Child(region, warm) for region in regions or bisect(self.region)]

    def _climb(self, seen: Survey, now: _Standing) -> None:
        state, k, g = self.state, self.problem.k, self.state.smoothing
        sharper = min(
            g * (tuning.SHARPENING if now.settled else 1), tuning.GAP_SHARE * max(now.gap, 0.1 * self.tolerance)
        )
        blunter = min(tuning.BLUNTING * now.excess, tuning.FIRST_SMOOTHING)
        state.smoothing = max(sharper, blunter, tuning.FASTEST_FALL * g, self.least_smoothing)

        pool = next_pool(seen, state, k, now.tops, now.floors, self.unit)
        crowded = len(pool.groups) > tuning.CROWDED + tuning.CROWDED_PER_CLUSTER * k
        state.coarseness = min(max(state.coarseness * (2 if crowded else 0.8), 1.0), tuning.MOST_COARSENESS)

        scales = np.maximum(state.prices, state.least_scales)
        state.prices, state.masses, work = climb(
            self.summary, self.region.counts, pool, state.prices, scales, self.unit, state.smoothing, self.workers.check
        )
        state.pool = pool._replace(idle=np.where(state.masses > tuning.LEAST_MASS, 0, pool.idle + 1))
        state.estimate, state.rounds, state.climbing = self.estimate, state.rounds + 1, state.climbing + 1.3 * work
        self.work += work + 3 * PYTHON_CALL
