"""One round of the assignment bound: scout for sites, prove if that may pay, then climb or branch."""

import math
from dataclasses import dataclass, replace

import numpy as np

from certiclust.bnb.bounds.assignment import tuning
from certiclust.bnb.bounds.assignment.branching import split
from certiclust.bnb.bounds.assignment.climb import climb
from certiclust.bnb.bounds.assignment.prices import carry_down, carry_prices, first_prices
from certiclust.bnb.bounds.assignment.proof import Proof, slabs_of, start_proof
from certiclust.bnb.bounds.assignment.rounding import round_masses
from certiclust.bnb.bounds.assignment.sites import Pool, Survey, group_tops, survey, thin
from certiclust.bnb.contract import Child, Crew, Step, Task
from certiclust.bnb.heuristics.local import evaluate
from certiclust.bnb.index import tiles_of
from certiclust.bnb.region import Region
from certiclust.bnb.summaries import levels_of
from certiclust.bnb.tuning import PYTHON_CALL
from certiclust.core.arrays import Floats
from certiclust.core.problem import Problem

TRACE = False


@dataclass(frozen=True, eq=False)
class Ascent:
    """The state of a node between rounds."""

    level: int
    """The summary that the prices belong to; 0 for the points themselves."""
    prices: Floats
    least_scales: Floats
    places: Floats
    """The sites, for a node that has not yet dealt them to its groups."""
    smoothing: float
    pool: Pool | None = None
    masses: Floats | None = None
    estimate: float = -math.inf
    rounds: int = 0
    proof: Proof | None = None
    """One that is under way, at these prices."""
    looseness: float = 0.0
    """The relative gap that a proof may leave, so that it ends soon."""
    credit: float = 0.0
    """Work since the last proof, less what that proof took."""


class AssignmentBound:
    """Dualises the rule that each point joins exactly one cluster. See `Proof.value` for why it is valid."""

    def step(self, problem: Problem, task: Task, crew: Crew) -> Step:
        return _Round(problem, task, crew).run()


class _Round:
    def __init__(self, problem: Problem, task: Task, crew: Crew) -> None:
        self.problem, self.task, self.crew, self.region = problem, task, crew, task.region
        self.levels = levels_of(problem, crew.check)
        self.rng = np.random.default_rng(task.seed)
        self.cost = task.incumbent.cost
        self.unit = self.cost / problem.k
        self.tolerance = max(1 - task.target / self.cost, 1e-10)
        self.state: Ascent = task.state or self._cold_start()
        self.summary = self.levels[self.state.level].problem
        self.value, self.work = 0.0, 6 * PYTHON_CALL

    def run(self) -> Step:
        state = self.state
        if state.pool is None:
            slabs, groups = slabs_of(self.problem, self.region)
            if len(set(groups.tolist())) < len(self.region.counts):
                return Step(math.inf, self.work)
            state = self.state = replace(state, pool=self._deal(state.places, slabs, groups))
        seen = self._scout()
        floors, estimate, excess = self._assess(seen)
        g, gap = state.smoothing, 1 - estimate / self.cost
        settled = abs(estimate - state.estimate) < tuning.SETTLED_MOVE * g * self.cost and excess < tuning.SETTLED_EXCESS * g
        hidden = self.levels[state.level].hidden / self.cost
        spent = settled and g < max(tuning.BRANCH_SHARE * (gap - self.tolerance), 0.2 * self.tolerance) or state.rounds >= tuning.MOST_ROUNDS
        hopeful = gap < 0.9 * self.tolerance
        lift = state.level > 0 and (gap < tuning.LIFT * hidden or (spent and gap < 3 * hidden))
        if state.level and hidden > 3 * self.tolerance:
            hopeful = False
        proof = None
        if state.proof or hopeful or (spent and not lift) or state.credit > 0.1 or self.problem.points.shape[1] <= tuning.EXACT_AXES:
            proof = self._prove(seen, floors, gap, hopeful)
            if TRACE: print(f"   proof gap {1-self.value/self.cost:.2e} open {len(proof.unfinished)} found {len(proof.found)} work {proof.work:.4f}")
            if self.value >= self.task.target:
                return Step(self.value, self.work, estimate=estimate)
            if self.state.proof:
                return Step(self.value, self.work, self.state, estimate=estimate)
            if len(proof.found):
                d = self.problem.points.shape[1]
                pool = seen.pool.join(proof.found[:, :d], proof.found[:, d].astype(np.int64))
                seen = survey(self.summary, self.region, state.prices, pool, len(pool.groups), 0.0)
                floors, estimate, excess = self._assess(seen)
                gap = 1 - estimate / self.cost
                if excess > tuning.SETTLED_EXCESS * g and state.rounds < tuning.MOST_ROUNDS:
                    settled = spent = False
            if hopeful and state.level and gap < 0.9 * self.tolerance:
                lift = True
        if TRACE: print(f"r{state.rounds} L{state.level} n{len(self.summary.points)} g {g:.1e} gap {gap:.2e} excess {excess:.1e} pool {len(state.pool.groups)}/{len(seen.heights)} cost {self.cost:.8g} groups {len(self.region.counts)} holes {len(self.region.holes)}", "settled"*bool(settled), "spent"*bool(spent), "lift"*bool(lift))
        candidates = self._round(seen) if settled and gap > 0.5 * g or spent else []
        if lift:
            return Step(self.value, self.work, self._lifted(gap), candidates, estimate=estimate)
        if spent and not self.state.looseness:
            children = self._branch(seen, gap)
            return Step(self.value, self.work, None, candidates, children, not children, estimate)
        smoothing = max(min(g * tuning.SHARPENING if settled else g, gap), 0.1 * self.tolerance)
        return Step(self.value, *self._climb(seen, floors, smoothing, estimate), candidates, estimate=estimate)

    def _cold_start(self) -> Ascent:
        prices, scales = first_prices(self.levels[-1].problem, self.task.incumbent)
        return Ascent(len(self.levels) - 1, prices, scales, self.task.incumbent.centers, tuning.FIRST_SMOOTHING)

    def _deal(self, places: Floats, slabs: Floats, groups) -> Pool:
        boxes = self.region.boxes
        owners, chosen = np.nonzero(((places >= boxes[:, :1]) & (places <= boxes[:, 1:])).all(axis=2))
        firsts = np.unique(groups, return_index=True)[1] if len(groups) > 1 else [0]
        return Pool(places[chosen], owners.copy(), np.zeros(len(owners), np.int64)).join(slabs[firsts].mean(axis=1), groups[firsts])

    def _scout(self) -> Survey:
        state, k, rng = self.state, self.problem.k, self.rng
        pool = state.pool
        if state.proof:
            return survey(self.summary, self.region, state.prices, pool, len(pool.groups), 0.0)
        active = np.flatnonzero(pool.idle == 0)
        picked = active[(rng.random(tuning.JITTERED_PER_CLUSTER * k + tuning.SCOUTS) * len(active)).astype(np.int64)]
        points = self.summary.points
        drawn = points.take((rng.random(len(picked)) * len(points)).astype(np.int64), axis=0)
        origins = pool.places.take(picked, axis=0)
        noise = rng.standard_normal(origins.shape)
        radius = math.sqrt(self.cost / tiles_of(self.summary).weights.sum() / points.shape[1])
        jittered = origins + tuning.JITTER * radius * noise
        count = tuning.FRESH_PER_CLUSTER * k + tuning.SCOUTS
        stakes = np.cumsum(tiles_of(self.summary).weights * state.prices)
        fresh = points.take(stakes.searchsorted(rng.random(count) * stakes[-1]), axis=0)
        owners = np.repeat(np.arange(len(self.region.counts)), self.region.counts)
        starts = np.concatenate((pool.places.take(active, axis=0), jittered, fresh))
        groups = np.concatenate((pool.groups[active], pool.groups[picked], owners[np.arange(count) % k]))
        seen = survey(self.summary, self.region, state.prices, pool.join(starts, groups), len(pool.groups), tuning.SHIFT_GAIN * state.smoothing * self.unit)
        self.work += seen.work
        return seen

    def _tops(self, seen: Survey, count: int | None = None) -> Floats:
        tops = np.zeros(len(self.region.counts))
        group_tops(seen.heights[:count], seen.pool.groups, tops)
        return tops

    def _assess(self, seen: Survey) -> tuple[Floats, float, float]:
        state, counts = self.state, self.region.counts
        known = len(state.pool.groups)
        tops, old = self._tops(seen), self._tops(seen, known)
        estimate = float(np.vdot(tiles_of(self.summary).weights, state.prices) - counts @ tops)
        if state.level:
            estimate += self.cost - evaluate(self.summary, self.task.incumbent.centers).cost
        return old - tuning.FLOOR * state.smoothing * self.unit, estimate, float(counts @ (tops - old)) / self.cost

    def _prove(self, seen: Survey, floors: Floats, gap: float, hopeful: bool) -> Proof:
        state, tops = self.state, self._tops(seen)
        proof = state.proof
        if proof is None:
            slack = max(0.95 * (self.tolerance - gap) if hopeful else 0.1 * max(gap, self.tolerance), state.looseness)
            prices = carry_prices(self.levels, state.level, 0, state.prices, self.task.incumbent.centers)
            if hopeful:
                slack = min(slack, max(0.95 * self.tolerance, state.looseness))
            proof = start_proof(self.problem, self.region, prices, tops, floors, slack * self.unit)
        before, proof = proof.work, proof.advance(self.problem, self.crew)
        self.work += proof.work - before
        self.value = max(proof.value, 0.0)
        left = 1 - max(self.value, self.task.value) / self.cost
        beaten = self.region.counts @ (proof.best - tops) > proof.question.slack * self.problem.k
        if len(proof.unfinished) == 0:
            looseness = 0.25 * left if state.looseness and 0.25 * left > max(gap, self.tolerance) else 0.0
            self.state = replace(state, proof=None, credit=-4 * proof.work, looseness=looseness)
        elif beaten and not state.level and proof.work > 0.1:
            self.state = replace(state, proof=None, credit=-proof.work)
        elif proof.work > 0.5 + 2e-6 * len(self.problem.points) and left > 0.2 and proof.question.slack < 0.04 * self.unit:
            self.state = replace(state, proof=None, looseness=0.25 * left, credit=1.0)
        else:
            self.state = replace(state, proof=proof)
        return proof

    def _heavy(self, seen: Survey) -> tuple[Floats, Floats, Floats]:
        masses = self.state.masses
        heavy = np.flatnonzero(masses > tuning.LEAST_MASS)
        radii = np.sqrt(self.unit / np.maximum(seen.sizes[heavy], self.summary.weights.min()))
        return seen.pool.places.take(heavy, axis=0), masses[heavy], radii

    def _round(self, seen: Survey) -> list[Floats]:
        return [round_masses(*self._heavy(seen), self.problem.k, self.rng)]

    def _branch(self, seen: Survey, gap: float) -> list[Child]:
        state = self.state
        warm = Ascent(state.level, state.prices, state.least_scales, state.pool.places, min(tuning.FIRST_SMOOTHING, max(gap, self.tolerance)))
        return [Child(region, warm) for region in split(self.region, *self._heavy(seen), True)]

    def _lifted(self, gap: float) -> Ascent:
        state = self.state
        level, finer = self.levels[state.level], self.levels[state.level - 1].problem
        prices = carry_prices(self.levels, state.level, state.level - 1, state.prices, self.task.incumbent.centers)
        scales = first_prices(finer, self.task.incumbent)[1]
        return replace(state, level=state.level - 1, prices=prices, least_scales=scales, estimate=-math.inf, rounds=0)

    def _climb(self, seen: Survey, floors: Floats, smoothing: float, estimate: float) -> tuple[float, Ascent]:
        state = self.state
        known = len(state.pool.groups)
        heights = seen.heights.copy()
        keep = (seen.pool.idle[:known] < tuning.IDLE_ROUNDS) & (heights[:known] > -np.inf)
        heights[:known] = np.where(keep, np.maximum(heights[:known], floors[seen.pool.groups[:known]]), -np.inf)
        heights[seen.heights >= self._tops(seen)[seen.pool.groups]] = np.inf
        pool = thin(seen._replace(heights=heights), floors, tuning.THINNING * smoothing * self.unit).pool
        scales = np.maximum(state.prices, state.least_scales)
        prices, masses, work = climb(self.summary, self.region.counts, pool, state.prices, scales, self.unit, smoothing, self.crew.check)
        pool = pool._replace(idle=np.where(masses > tuning.LEAST_MASS, 0, pool.idle + 1))
        work += self.work
        return work, Ascent(state.level, prices, state.least_scales, pool.places, smoothing, pool, masses, estimate, state.rounds + 1, None, state.looseness, state.credit + work)
