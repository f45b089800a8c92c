"""The rounds of the assignment bound under rules: look for sites, prove if that may pay, then ascend or branch."""

import math
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from certiclust.bnb.bounds.assignment import policy
from certiclust.bnb.bounds.assignment import tuning as plain
from certiclust.bnb.bounds.assignment.policy import Purpose, Standing
from certiclust.bnb.contract import Child, Evidence, Step, Task, Workers, strongest
from certiclust.bnb.geometry.box_tree import tiled
from certiclust.bnb.rules import tuning
from certiclust.bnb.rules.branching import split_by_point, split_in_space
from certiclust.bnb.rules.dual import maximize_dual, step_radius
from certiclust.bnb.rules.local import LocalSearch
from certiclust.bnb.rules.prepare import rules_of
from certiclust.bnb.rules.prices import carry_prices, first_prices, scales_of
from certiclust.bnb.rules.proof.bans import bans_break_a_rule
from certiclust.bnb.rules.proof.bound import Proof, groups_of, start_proof
from certiclust.bnb.rules.proof.gains import FREE, items_of, tiled_prices
from certiclust.bnb.rules.proof.multipliers import Softness
from certiclust.bnb.rules.rounding import Masses, round_masses
from certiclust.bnb.rules.sites import Sites, measure_sites, place_in_groups, shifted_gains, thin, tops_of
from certiclust.bnb.rules.summaries import summaries_of
from certiclust.bnb.tuning import PYTHON_CALL, SLICE
from certiclust.core.arrays import Floats, Ints
from certiclust.core.clustering import Clustering
from certiclust.core.problem import Problem, Rule


class RuledAssignmentBound:
    """The assignment bound in which only admissible clusters count. `Proof.evidence` says why it is valid."""

    valid_for = Rule.RESTRICTIONS | Rule.OUTLIERS

    def step(self, problem: Problem, task: Task, workers: Workers) -> Step:
        node = _Rounds(problem, task, workers)
        has_no_room = len(np.unique(node.groups.owners)) < len(node.groups.counts)
        if has_no_room or bans_break_a_rule(problem, node.groups, task.region):
            return Step(Evidence(math.inf, "empty"), PYTHON_CALL)
        node.start()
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


@dataclass(eq=False)
class DualState:
    """A step works on a shallow copy, and changes no array in place."""

    level: int
    """The summary that the prices belong to; 0 for the points themselves."""
    prices: Floats
    scales: Floats
    boosts: Floats
    """Factors on the scales, for prices that have far to go."""
    sites: Sites
    site_types: Ints | None
    """The type of each site, while they still belong to the slabs of another node."""
    smoothing: float
    coarseness: float = 1.0
    estimate: float = -math.inf
    """Of the bound, before the last ascent."""
    rounds: int = 0
    proof: Proof | None = None
    loose_proof: Proof | None = None
    ascent_work: float = 0.0
    proof_work: float = 0.0
    loose_work: float = 0.0
    rounding_work: float = 0.0
    """The nominal seconds that this node has spent on each."""
    proof_cost: float = 0.0
    """The nominal seconds of the last tight proof, here or above, or at least those of the present one."""
    forecast: float | None = None


class _Rounds:
    """The working state of one step."""

    def __init__(self, problem: Problem, task: Task, workers: Workers) -> None:
        self.problem, self.task, self.workers, self.rules = problem, task, workers, rules_of(problem)
        self.groups = groups_of(problem, task.region)
        self.levels = [problem] if len(self.groups.links) or len(self.groups.banned) else summaries_of(problem)
        self.rng = np.random.default_rng(task.seed)
        self.cost, self.unit = task.incumbent.cost, task.incumbent.cost / problem.k
        self.evidence, self.work = Evidence(0.0), 0.0
        self.candidates: list[Floats] = []
        self.clusterings: list[Clustering] = []
        self.children: list[Child] | None = None

    def start(self) -> None:
        self.state: DualState = copy(self.task.state) if self.task.state else self._cold_state()
        if self.state.site_types is not None:
            self.state.sites, self.state.site_types = self._adopted(self.state.sites, self.state.site_types), None

    @property
    def value(self) -> float:
        return max(self.task.value, self.evidence.value)

    @property
    def summary(self) -> Problem:
        return self.levels[self.state.level]

    def run_round(self) -> None:
        state = self.state
        known = state.sites
        self.seen = self._measure(known.join(self._fresh_starts(state.proof is None)), len(known.slabs))
        before = now = self._assess()
        is_blunt = now.smoothing > tuning.SHARP_SUMMARY * now.hidden > 0 and now.rounds < tuning.SUMMARY_ROUNDS
        if is_blunt and state.proof is None and now.gap < max(now.hidden, now.tolerance):
            self._ascend(now)
            return
        is_due = self._is_converged(now) and not now.needs_finer_points
        self._prove_loosely(now)
        if state.proof or now.may_close or (is_due and self._should_confirm(now)):
            proof = self._prove(Purpose.CLOSE if now.may_close else Purpose.CONFIRM, now)
            if state.proof or self.value >= self.task.target:
                return
            self._add_found(proof)
            now = self._assess()
        state.forecast = now.forecast
        gain = self._round(now) if policy.should_round(now) and state.rounds else 0.0
        if before.needs_finer_points or (before.hidden > 0 and before.may_close and now.may_close):
            self._refine()
        elif not (self._is_converged(now) and gain < plain.NOTABLE * max(now.gap, now.tolerance) and self._branch(now)):
            self._ascend(now)

    def _cold_state(self) -> DualState:
        level, incumbent = len(self.levels) - 1, self.task.incumbent
        prices, tolls = first_prices(self.levels[level], incumbent)
        scales, sites = scales_of(self.levels[level], incumbent), self._incumbent_sites()
        limited = np.isfinite(self.rules.least) | np.isfinite(self.rules.most)
        sites.multipliers[:, : limited.shape[1]] = tolls[:, None] * limited
        return DualState(level, prices, scales, np.ones(len(prices)), sites, self.rules.types, tuning.FIRST_SMOOTHING)

    def _incumbent_sites(self) -> Sites:
        """One for each cluster, in the first slab of its type, though it may lie outside."""
        groups, types = self.groups, self.rules.types
        places = np.resize(self.task.incumbent.centers, (len(types), self.problem.points.shape[1]))
        slabs = (types[groups.types[groups.owners]] == types[:, None]).argmax(axis=1)
        return Sites.at(places, slabs, np.zeros((len(types), groups.least.shape[1] + len(groups.links))))

    def _adopted(self, sites: Sites, types: Ints) -> Sites:
        """Each group gets the sites of its type that lie in it, and the one that it moves least.

        A type that is new has those of all the types with the same limits, on trial.
        """
        groups, like = self.groups, self.rules.types
        is_new = ~np.isin(groups.types, types)
        chosen, owners = np.nonzero(
            np.where(is_new, like[types, None] == like[groups.types], types[:, None] == groups.types)
        )
        sites = sites.take(chosen)
        places, slabs = place_in_groups(groups, sites.places, owners)
        moves, least = np.square(places - sites.places).sum(axis=1), np.full(len(groups.counts), np.inf)
        np.minimum.at(least, owners, moves)
        idle = sites.idle + is_new[owners] * (tuning.IDLE_ROUNDS - 1)
        return sites._replace(places=places, slabs=slabs, idle=idle).take(np.flatnonzero(moves <= least[owners]))

    def _softness(self, scales: Floats, smoothing: float) -> Softness:
        width, tolerance = tuning.MEASURING_WIDTH * math.sqrt(smoothing), tuning.MEASURING_FIT * smoothing * self.unit
        return Softness.of(tiled(width * scales), tolerance, tuning.MEASURING_SWEEPS)

    def _measure(self, sites: Sites, staying: int) -> Sites:
        state = self.state
        soft, gain = self._softness(state.scales, state.smoothing), plain.SHIFT_GAIN * state.smoothing * self.unit
        items, prices = items_of(self.summary), tiled_prices(state.prices)
        work = measure_sites(items, self.groups, prices, soft, sites, staying, gain, self.workers)
        self.work, state.ascent_work = self.work + work, state.ascent_work + work
        return sites

    def _fresh_starts(self, are_wanted: bool) -> Sites:
        """For mean shift: places beside the sites in use, and random points."""
        groups, sites, rng, points = self.groups, self.state.sites, self.rng, self.summary.points
        odds = np.cumsum((sites.masses + 1e-3) * (groups.roles[groups.owners[sites.slabs]] == FREE))
        effort = tuning.DEAR_EFFORT if self.state.proof_cost > self.state.ascent_work / 2 else 1
        near, far = (effort * (tuning.STARTS + per * self.problem.k) for per in (tuning.NEAR_STARTS, tuning.FAR_STARTS))
        parents = sites.take(
            odds.searchsorted((1 - rng.random((near + far) * (are_wanted and odds[-1] > 0))) * odds[-1])
        )
        jitter = plain.JITTER * math.sqrt(self.cost / self.summary.weights.sum() / points.shape[1])
        places = parents.places + jitter * rng.normal(size=parents.places.shape)
        drawn = rng.integers(len(points), size=len(places[near:]))
        squares = np.square(points[drawn, None] - self.task.incumbent.centers).sum(axis=2).min(axis=1)
        is_remote = self.summary.weights[drawn] * squares > tuning.REMOTE * self.cost
        places[near:] = np.where(is_remote[:, None], places[near:], points[drawn])
        return Sites.at(*place_in_groups(groups, places, groups.owners[parents.slabs]), parents.multipliers)

    def _add_found(self, proof: Proof) -> None:
        slabs = proof.found[:, -2].astype(np.int64)
        found = Sites.at(proof.found[:, :-2].copy(), slabs, proof.task.hints[self.groups.owners[slabs]])
        self.seen = self.seen.join(self._measure(found, 0))

    def _assess(self) -> Standing:
        """Also notes the estimate, each group's top, and the floor from which a site is worth keeping."""
        state, counts, cost = self.state, self.groups.counts, self.cost
        known, self.tops = tops_of(self.groups, self.seen, len(state.sites.slabs)), tops_of(self.groups, self.seen)
        self.floors = known - plain.FLOOR * state.smoothing * self.unit
        self.estimate = float(state.prices.sum() - counts @ self.tops)
        return Standing(
            tolerance=max(1 - self.task.target / cost, 1e-12),
            proved_gap=1 - self.value / cost,
            gap=1 - self.estimate / cost,
            excess=float(counts @ (self.tops - known)) / cost,
            move=abs(self.estimate - state.estimate) / cost,
            smoothing=state.smoothing,
            hidden=float(rules_of(self.summary).inner.sum() - self.rules.inner.sum()) / cost if state.level else 0.0,
            rounds=state.rounds,
            ascent_work=state.ascent_work,
            proof_work=state.proof_work,
            loose_work=state.loose_work,
            search_work=0.0,
            proof_cost=state.proof_cost,
        )

    def _is_converged(self, now: Standing) -> bool:
        """Prices that are far off show a gap that dwarfs each round's move. An estimate that rests at 0 is real."""
        rests_at_zero = max(abs(1 - now.gap), now.move) < tuning.AT_REST
        return now.is_converged and (now.gap < tuning.FAR_OFF or rests_at_zero or now.rounds >= plain.MOST_ROUNDS)

    def _should_confirm(self, now: Standing) -> bool:
        """Whether to prove a node that will branch anyway: if that is cheap, or if little is proved so far."""
        return now.proof_cost < tuning.CHEAP_PROOF * now.ascent_work or now.proved_gap > tuning.LOOSE_RATIO * now.gap

    def _finer_prices(self, level: int) -> Floats:
        state = self.state
        if level == state.level:
            return state.prices
        sites = self._incumbent_sites()
        tolls = self._measure(sites, len(sites.slabs)).multipliers[:, : self.groups.least.shape[1]].sum(axis=1)
        return carry_prices(self.levels, state.level, level, state.prices, self.task.incumbent.centers, tolls)

    def _start_proof(self, slack: float) -> Proof:
        """Always on all the points. Sites that turn out to be a little above those in view use up the slack first."""
        state, groups, seen, unit = self.state, self.groups, self.seen, self.cost / self.groups.counts.sum()
        scales = scales_of(self.problem, self.task.incumbent) if state.level else state.scales
        soft = self._softness(scales, state.smoothing)._replace(sweeps=tuning.PRICING_SWEEPS)
        soft = soft._replace(tolerance=max(soft.tolerance, tuning.PRICING_FIT * slack * unit))
        owners = groups.owners[seen.slabs]
        hints = seen.multipliers[
            np.where(owners == np.arange(len(groups.counts))[:, None], seen.values, -np.inf).argmax(1)
        ]
        allowed, rest = self.tops + plain.ROOM * slack * unit, (1 - plain.ROOM) * slack * unit
        return start_proof(self.problem, groups, self._finer_prices(0), soft, hints, allowed, self.floors, rest)

    def _advance(self, proof: Proof) -> Proof:
        seconds = min(max(proof.work, tuning.FIRST_PRICING), tuning.PRICING_SHARES * tuning.PRICING_SLICE)
        advanced = proof.advance(self.problem, self.workers, seconds)
        self.evidence = strongest(self.evidence, advanced.evidence)
        self.work += advanced.work - proof.work + 4 * PYTHON_CALL
        return advanced

    def _prove(self, purpose: Purpose, now: Standing) -> Proof:
        """Advance the tight proof. It stays in the state for as long as it is worth finishing."""
        state, slack = self.state, policy.slack_for(purpose, now)
        proof = state.proof or self._start_proof(slack)
        advanced = self._advance(proof)
        state.proof_work += advanced.work - proof.work
        state.proof_cost = advanced.work if advanced.is_finished else max(state.proof_cost, advanced.work)
        gap = 1 - float(state.prices.sum() - self.groups.counts @ advanced.best) / self.cost
        goes_on = not advanced.is_finished and policy.is_worth_finishing(purpose, now, gap, advanced.work)
        state.proof, state.forecast = advanced if goes_on else None, None
        if goes_on:  # A later step must find the same tops.
            state.sites = self._next_sites()
        return advanced

    def _prove_loosely(self, now: Standing) -> None:
        """While a node takes long, proofs with much slack keep its bound rising."""
        state, rest = self.state, now.ascent_work + now.proof_work - tuning.LOOSE_CREDIT
        is_far = now.proved_gap > tuning.LOOSE_RATIO * max(now.gap, now.tolerance)
        if is_far and state.loose_work < tuning.LOOSE_SHARE * rest:
            proof = state.loose_proof or self._start_proof(policy.loose_slack(now, self.problem.points.shape[1]))
            advanced = self._advance(proof)
            state.loose_work += advanced.work - proof.work
            state.loose_proof = None if advanced.is_finished else advanced

    def _masses(self) -> Masses:
        state, n = self.state, len(self.state.prices)
        owners, masses = self.groups.owners[state.sites.slabs], state.sites.masses
        leading = np.where(owners == np.arange(len(self.groups.counts))[:, None], masses, -1.0).argmax(axis=1)
        heavy = np.argsort(-masses)[
            : min(np.count_nonzero(masses > tuning.LEAST_MASS), tuning.MOST_ROUNDED + 4 * self.problem.k)
        ]
        sites = state.sites.take(np.union1d(heavy, leading))
        widths = tuning.HINGE_WIDTH * math.sqrt(state.smoothing) * state.scales * state.boosts
        soft = Softness.of(tiled(widths), tuning.DUAL_FIT * state.smoothing * self.unit, tuning.MEASURING_SWEEPS)
        gains = shifted_gains(items_of(self.summary), self.groups, tiled_prices(state.prices), soft, sites)
        gains = gains.reshape(len(gains), -1)[:, :n]
        tolls = np.abs(sites.multipliers[:, : len(self.rules.amounts)]) @ rules_of(self.summary).amounts
        strengths = np.abs(gains).clip(max=self.unit) + tuning.TIED_STRENGTH * (state.scales + tolls)
        self.work += 2e-8 * gains.size + 6 * PYTHON_CALL
        return Masses(sites, np.clip(gains / widths + 0.5, 0.0, 1.0), strengths)

    def _round(self, now: Standing) -> float:
        """Look for a better clustering, and return its relative gain."""
        state, search = self.state, LocalSearch(self.summary, self.workers.check)
        if state.rounding_work > tuning.ROUNDING_SHARE * state.ascent_work:
            return 0.0
        centers, labels = round_masses(search, self.groups, self._masses(), self.unit, self.rng)
        if state.level:
            centers, cost = search.settle(centers)
            gain = (search.settle(self.task.incumbent.centers)[1] - cost) / self.cost
            self.candidates = [centers] if gain > tuning.ROUGHLY_SETTLED else []
        else:
            found = search.descend(centers, None if search.is_exact else labels)
            gain = 0.0 if found is None else 1 - found.cost / self.cost
            self.clusterings = [found] if found is not None and gain > 1e-3 * now.tolerance else []
        self.work, state.rounding_work = self.work + search.work, state.rounding_work + search.work
        return gain

    def _refine(self) -> None:
        """Move to the next finer summary."""
        state = self.state
        state.prices, state.level = self._finer_prices(state.level - 1), state.level - 1
        state.scales, state.boosts = scales_of(self.summary, self.task.incumbent), np.ones(len(state.prices))
        state.estimate, state.rounds, state.sites = -math.inf, 0, self._next_sites()

    def _branch(self, now: Standing) -> bool:
        """Split the node. False if there is nothing to split on, so that only its prices can close it."""
        state, region, masses = self.state, self.task.region, self._masses()
        n, k = len(self.problem.points), self.problem.k
        is_small = (n <= tuning.SMALL_CLUSTER * k and (region.counts > 1).any()) or n * now.gap < tuning.POINTS_WORTH
        is_small = is_small or n <= tuning.FEW_POINTS
        least_spread = tuning.LEAST_SPREAD * now.gap * self.cost
        regions = None if is_small else split_in_space(region, self.groups, masses.sites, self.unit, least_spread)
        if regions is None and state.level:
            self._refine()
            return True
        regions = regions or split_by_point(self.problem, region, self.groups, masses)
        if not regions and now.rounds < plain.MOST_ROUNDS:
            return False
        types, smoothing = self.groups.types[self.groups.owners[state.sites.slabs]], tuning.CHILD_SMOOTHING * now.gap
        smoothing = min(max(smoothing, now.tolerance), tuning.FIRST_SMOOTHING)
        child = DualState(state.level, state.prices, state.scales, state.boosts, state.sites, types, smoothing)
        child = replace(child, coarseness=state.coarseness, proof_cost=state.proof_cost)
        self.children = [Child(own, child) for own in regions]
        return True

    def _next_sites(self) -> Sites:
        """The sites that were in use of late, and the new ones that come close to them."""
        state, seen, old = self.state, self.seen, len(self.state.sites.slabs)
        owners, is_old = self.groups.owners[seen.slabs], np.arange(len(seen.slabs)) < old
        is_high = seen.values >= np.where(is_old, self.tops[owners], self.floors[owners])
        order = np.flatnonzero(is_high | (is_old & (seen.idle < tuning.IDLE_ROUNDS)))
        order, kept = order[np.argsort(self.tops[owners[order]] - seen.values[order])], np.zeros(len(owners), bool)
        thin(
            seen, self.groups.owners, order, old, tuning.THINNING * state.coarseness * state.smoothing * self.unit, kept
        )
        return seen.take(order[kept[order]])

    def _ascend(self, now: Standing) -> None:
        state, k = self.state, self.problem.k
        state.smoothing = policy.next_smoothing(now)
        sites, scales = self._next_sites(), state.scales * state.boosts
        crowded = len(sites.slabs) > tuning.CROWDED + tuning.CROWDED_PER_CLUSTER * k
        state.coarseness = min(max(state.coarseness * (2 if crowded else 0.8), 1.0), plain.MOST_COARSENESS)
        change, work = maximize_dual(
            items_of(self.summary),
            self.groups,
            sites,
            state.prices,
            scales,
            self.unit,
            state.smoothing,
            self.workers.check,
        )
        at_edge = np.abs(change) > 0.9 * step_radius(state.smoothing)
        state.prices, state.boosts = (
            state.prices + scales * change,
            np.maximum(state.boosts * np.where(at_edge, 2, 0.6), 1),
        )
        state.sites = sites._replace(idle=np.where(sites.masses > tuning.LEAST_MASS, 0, sites.idle + 1))
        state.estimate, state.rounds = self.estimate, state.rounds + 1
        self.work, state.ascent_work = self.work + work + 12 * PYTHON_CALL, state.ascent_work + work + 12 * PYTHON_CALL
