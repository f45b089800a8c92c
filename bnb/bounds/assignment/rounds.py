"""One round of the assignment bound: scout for sites, prove if that may pay, then climb or branch."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from certiclust.bnb.bounds.assignment import tuning
from certiclust.bnb.bounds.assignment.branching import split
from certiclust.bnb.bounds.assignment.climb import climb
from certiclust.bnb.bounds.assignment.prices import carry_prices, first_prices
from certiclust.bnb.bounds.assignment.pricing import fuzz_of
from certiclust.bnb.bounds.assignment.proof import Proof, slabs_of, start_proof
from certiclust.bnb.bounds.assignment.rounding import Masses, search_masses
from certiclust.bnb.bounds.assignment.sites import Pool, Survey, group_tops, survey, thin
from certiclust.bnb.contract import Child, Crew, Step, Task
from certiclust.bnb.heuristics.local import evaluate
from certiclust.bnb.index import tiles_of
from certiclust.bnb.summaries import levels_of
from certiclust.bnb.tuning import PYTHON_CALL
from certiclust.core.arrays import Floats
from certiclust.core.problem import Problem

TRACE = False


@dataclass(eq=False)
class Ascent:
    """The state of a node between rounds. A round works on a shallow copy, and changes no array in place."""

    level: int
    prices: Floats
    least_scales: Floats
    pool: Pool
    smoothing: float
    masses: Floats | None = None
    estimate: float = -math.inf
    rounds: int = 0
    coarseness: float = 1.0
    proof: Proof | None = None
    climbing: float = 0.0
    proving: float = 0.0


class Standing(NamedTuple):
    tops: Floats
    floors: Floats
    estimate: float
    gap: float
    excess: float
    settled: bool
    spent: bool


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
        self.state = Ascent(**vars(task.state)) if task.state else self._cold_start()
        self.summary, self.hidden = self.levels[self.state.level].problem, self.levels[self.state.level].hidden / self.cost
        self.offset = self.cost - evaluate(self.summary, task.incumbent.centers).cost if self.state.level else 0.0
        self.gain = 0.0
        self.value, self.work = 0.0, 6 * PYTHON_CALL

    def run(self) -> Step:
        state = self.state
        if state.masses is None and not state.proof and not self._deal():
            return Step(math.inf, self.work)
        seen = self._scout()
        now = self._assess(seen)
        hopeful = now.gap < 0.9 * self.tolerance and self.hidden < 3 * self.tolerance
        lift = state.level > 0 and (now.gap < tuning.LIFT * self.hidden or (now.spent and now.gap < 3 * self.hidden))
        needed = hopeful or (now.spent and not lift)
        if needed or state.proof or state.climbing > tuning.CREDIT + tuning.THRIFT * state.proving:
            proof = self._prove(now, hopeful, needed)
            if TRACE and not state.proof: print(f"   proof gap {1-self.value/self.cost:.2e} open {len(proof.unfinished)} found {len(proof.found)} work {proof.work:.4f}")
            if self.value >= self.task.target or state.proof:
                return Step(self.value, self.work, state, estimate=now.estimate)
            seen = self._include(seen, proof.found)
            now = self._assess(seen)
            now = now._replace(spent=now.spent and len(proof.unfinished) == 0)
            lift |= state.level > 0 and hopeful and now.gap < 0.9 * self.tolerance
        if TRACE: print(f"r{state.rounds} L{state.level} n{len(self.summary.points)} g {state.smoothing:.1e} gap {now.gap:.2e} excess {now.excess:.1e} pool {len(state.pool.groups)}/{len(seen.heights)} x{state.coarseness:.1f} cost {self.cost:.8g} groups {len(self.region.counts)} holes {len(self.region.holes)}", "settled"*bool(now.settled), "spent"*bool(now.spent), "lift"*bool(lift))
        candidates = self._round(seen) if (now.settled or now.spent) and now.gap > tuning.ROUND_AT * state.smoothing else []
        if lift:
            self._lift()
        elif now.spent and not (self.gain > 0.3 * now.gap and state.rounds < tuning.MOST_ROUNDS):
            children = self._branch(seen, now.gap)
            return Step(self.value, self.work, None, candidates, children, not children, now.estimate)
        else:
            self._climb(seen, now)
        return Step(self.value, self.work, state, candidates, estimate=now.estimate)

    def _cold_start(self) -> Ascent:
        prices, scales = first_prices(self.levels[-1].problem, self.task.incumbent)
        pool = Pool(self.task.incumbent.centers, *np.zeros((2, self.problem.k), np.int64))
        return Ascent(len(self.levels) - 1, prices, scales, pool, tuning.FIRST_SMOOTHING)

    def _deal(self) -> bool:
        boxes, places = self.region.boxes, self.state.pool.places
        if len(boxes) == 1 and len(self.region.holes) == 0:
            self.state.pool = Pool(places.copy(), *np.zeros((2, len(places)), np.int64))
            return True
        slabs, groups = slabs_of(self.problem, self.region)
        served, firsts = np.unique(groups, return_index=True)
        owners, chosen = np.nonzero(((places >= boxes[:, :1]) & (places <= boxes[:, 1:])).all(axis=2))
        pool = Pool(places[chosen], owners.copy(), np.zeros(len(owners), np.int64))
        self.state.pool = pool.join(slabs[firsts].mean(axis=1), served)
        return len(served) == len(boxes)

    def _scout(self) -> Survey:
        state, k, rng = self.state, self.problem.k, self.rng
        pool = state.pool
        if state.proof:
            return survey(self.summary, self.region, state.prices, pool.select(np.arange(len(pool.groups))), len(pool.groups), 0.0)
        active = np.arange(len(pool.idle)) if state.masses is None else np.flatnonzero(state.masses > min(tuning.ACTIVE_MASS, 0.5 * state.masses.max()))
        picked = active[(rng.random(tuning.JITTERED_PER_CLUSTER * k + tuning.SCOUTS) * len(active)).astype(np.int64)]
        points, weights = self.summary.points, tiles_of(self.summary).weights
        origins = pool.places.take(picked, axis=0)
        radius = math.sqrt(self.cost / weights.sum() / points.shape[1])
        jittered = origins + tuning.JITTER * radius * rng.standard_normal(origins.shape)
        count = tuning.FRESH_PER_CLUSTER * k + tuning.SCOUTS
        stakes = np.cumsum(weights * state.prices)
        fresh = points.take(stakes.searchsorted(rng.random(count) * stakes[-1]), axis=0)
        owners = np.repeat(np.arange(len(self.region.counts)), self.region.counts)
        starts = np.concatenate((pool.places.take(active, axis=0), jittered, fresh))
        groups = np.concatenate((pool.groups[active], pool.groups[picked], owners[np.arange(count) % k]))
        seen = survey(self.summary, self.region, state.prices, pool.join(starts, groups), len(pool.groups), tuning.SHIFT_GAIN * state.smoothing * self.unit, count // 2)
        self.work += seen.work
        return seen

    def _include(self, seen: Survey, found: Floats) -> Survey:
        places, groups = np.ascontiguousarray(found[:, :-2]), found[:, -2].astype(np.int64)
        more = survey(self.summary, self.region, self.state.prices, Pool(places, groups, groups), 0, tuning.SHIFT_GAIN * self.state.smoothing * self.unit)
        return Survey(seen.pool.join(places, groups), np.concatenate((seen.heights, more.heights)), np.concatenate((seen.sizes, more.sizes)), 0.0)

    def _assess(self, seen: Survey) -> Standing:
        state, counts, g = self.state, self.region.counts, self.state.smoothing
        tops, old = np.zeros((2, len(counts)))
        group_tops(seen.heights, seen.pool.groups, tops)
        group_tops(seen.heights[: len(state.pool.groups)], seen.pool.groups, old)
        estimate = float(np.vdot(tiles_of(self.summary).weights, state.prices) - counts @ tops) + self.offset
        gap, excess = 1 - estimate / self.cost, float(counts @ (tops - old)) / self.cost
        settled = abs(estimate - state.estimate) < tuning.SETTLED_MOVE * g * self.cost and excess < tuning.SETTLED_EXCESS * g
        doubt = max(g, 2 * excess, tuning.MOVE_DOUBT * abs(estimate - state.estimate) / self.cost)
        spent = doubt < tuning.BRANCH_SHARE * (gap - excess - self.tolerance) or (settled and g < 0.2 * self.tolerance)
        return Standing(tops, old - tuning.FLOOR * g * self.unit, estimate, gap, excess, settled, spent or state.rounds >= tuning.MOST_ROUNDS)

    def _prove(self, now: Standing, hopeful: bool, needed: bool) -> Proof:
        state, proof = self.state, self.state.proof
        unproved = 1 - self.task.value / self.cost
        if proof is None:
            slack = 0.95 * (self.tolerance - max(now.gap, 0.0)) if hopeful else tuning.LOOSE * max(now.gap, self.tolerance)
            prices = carry_prices(self.levels, state.level, 0, state.prices, self.task.incumbent.centers)
            proof = start_proof(self.problem, self.region, prices, now.tops, now.floors, slack * self.unit)
        elif proof.work > 0.5 + state.climbing and unproved > 0.2 and proof.question.slack < 0.04 * self.unit and len(self.levels) == 1:
            proof = start_proof(self.problem, self.region, proof.question.prices, proof.best, now.floors, 0.25 * unproved * self.unit)
        advanced = proof.advance(self.problem, self.crew)
        self.value = max(advanced.value, 0.0)
        self.work += advanced.work - proof.work
        state.proving += advanced.work - proof.work
        beaten = state.level == 0 and self.region.counts @ (advanced.best - now.tops) > max(self.tolerance, state.smoothing) * self.cost
        patience = state.climbing if beaten or not needed else math.inf
        state.proof = advanced if len(advanced.unfinished) and advanced.work < patience else None
        return advanced

    def _masses(self, seen: Survey) -> Masses:
        masses = self.state.masses
        heavy = np.flatnonzero(masses > min(tuning.LEAST_MASS, 0.5 * masses.max()))
        radii = np.sqrt(self.unit / np.maximum(seen.sizes[heavy], self.summary.weights.min()))
        return Masses(seen.pool.places.take(heavy, axis=0), masses[heavy], radii)

    def _round(self, seen: Survey) -> list[Floats]:
        best = evaluate(self.summary, self.task.incumbent.centers)
        found, work = search_masses(self.summary, self._masses(seen), best, tuning.SEARCH * self.state.climbing / (1 + self.state.rounds) * 3, self.rng, self.crew.check)
        self.work += work
        self.gain = (best.cost - found.cost) / self.cost
        return [found.centers] if found.cost < best.cost - 1e-3 * self.tolerance * self.cost else []

    def _branch(self, seen: Survey, gap: float) -> list[Child]:
        state = self.state
        if self.tolerance < 64 * fuzz_of(self.problem):
            return []
        smoothing = min(tuning.FIRST_SMOOTHING, max(tuning.CHILD_G * gap, self.tolerance))
        warm = Ascent(state.level, state.prices, state.least_scales, state.pool, smoothing, coarseness=state.coarseness, proving=state.proving / (1 + state.rounds))
        return [Child(region, warm) for region in split(self.region, *self._masses(seen), True)]

    def _lift(self) -> None:
        state = self.state
        state.prices = carry_prices(self.levels, state.level, state.level - 1, state.prices, self.task.incumbent.centers)
        state.level, state.estimate, state.rounds = state.level - 1, -math.inf, 0
        state.least_scales = first_prices(self.levels[state.level].problem, self.task.incumbent)[1]

    def _climb(self, seen: Survey, now: Standing) -> None:
        state, k, g = self.state, self.problem.k, self.state.smoothing
        sharper = max(min(g * tuning.SHARPENING if now.settled else g, tuning.GAP_SHARE * now.gap), tuning.LEAST_G * self.tolerance)
        state.smoothing = max(min(max(sharper, tuning.BLUNTING * now.excess), tuning.FIRST_SMOOTHING), tuning.SHRINK * g)

        known = len(state.pool.groups)
        heights = seen.heights.copy()
        patience = tuning.IDLE_ROUNDS if known > tuning.SMALL_POOL + tuning.POOL_PER * k else 1000
        keep = (seen.pool.idle[:known] < patience) & (heights[:known] > -np.inf)
        heights[:known] = np.where(keep, np.maximum(heights[:known], now.floors[seen.pool.groups[:known]]), -np.inf)
        heights[seen.heights >= now.tops[seen.pool.groups]] = np.inf
        pool = thin(seen._replace(heights=heights), now.floors, tuning.THINNING * state.coarseness * state.smoothing * self.unit).pool
        crowded = len(pool.groups) > tuning.LARGE_POOL + tuning.LARGE_PER * k
        state.coarseness = min(max(state.coarseness * (2 if crowded else 0.8), 1.0), tuning.MOST_COARSE)

        scales = np.maximum(state.prices, state.least_scales)
        state.prices, state.masses, work = climb(self.summary, self.region.counts, pool, state.prices, scales, self.unit, state.smoothing, self.crew.check)
        state.pool = pool._replace(idle=np.where(state.masses > tuning.LEAST_MASS, 0, pool.idle + 1))
        state.estimate, state.rounds, state.climbing = now.estimate, state.rounds + 1, state.climbing + work + seen.work
        self.work += work
