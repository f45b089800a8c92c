"""The bound under linear rows: climb the dual, prove it, and branch on what keeps it short of the target."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple, Protocol

import numpy as np

from certiclust.bnb.contract import Child, Evidence, Region, Step, Task, Workers
from certiclust.bnb.geometry.halving import halves
from certiclust.bnb.linear_rows import tuning
from certiclust.bnb.linear_rows.ascent import Mixture, climb, renewed_sites
from certiclust.bnb.linear_rows.pricing import prove
from certiclust.bnb.linear_rows.rows import Count, Rows, parts_of, ranges
from certiclust.core.arrays import Floats, Ints
from certiclust.core.clustering import Clustering
from certiclust.core.problem import Problem, Rule

_KIND = "linear rows"


class IntegerSolver(Protocol):
    """What the bound asks of a MILP solver that holds the same rows."""

    def bound(self, boxes: Floats, counts: tuple[Count, ...]) -> tuple[float, Sequence[Clustering]]:
        """The assignment MILP's bound on a node, which is infinite if the node is empty, and any solution found."""

    def complete(self, columns: Floats) -> Sequence[Clustering]:
        """The clustering that a nearly whole v rounds to, with its best centres, if it meets the rows."""


class NodeState(NamedTuple):
    counts: tuple[Count, ...]
    """What branching has added to the rows. A node that loses its state covers more, and so stays valid."""
    multipliers: Floats
    sites: Floats
    width: float


class _Dual(NamedTuple):
    """Where the climb at a node ended."""

    value: float
    boxes: Floats
    state: NodeState
    mixture: Mixture
    sites: Floats
    """Those of the mixture."""
    is_settled: bool
    work: float


@dataclass(frozen=True, eq=False)
class LinearRowsBound:
    """`pricing.prove` says why it is valid. Its values stop at the target, since it cuts off what lies above that."""

    rows: Rows
    like_clusters: list[Ints]
    """Sets of clusters that neither the rows nor the root's boxes tell apart."""
    sums: list[list[Ints]]
    """Sets of integer columns whose sums may be branched on. Those of an earlier list come first."""
    solver: IntegerSolver

    valid_for = Rule.NONE

    def step(self, problem: Problem, task: Task, workers: Workers) -> Step:
        target, work = task.target, 0.0
        # A gap that no spread and no fraction explains is mostly a row that is barely broken, at a steep price.
        for boldness in (1.0, tuning.SECOND_BOLDNESS):
            dual = self._maximize(problem, task, boldness, workers)
            value, boxes, work = dual.value, dual.boxes, work + dual.work
            if value >= target:
                return Step(Evidence(target, _KIND), work)
            children = self._informed_children(problem, dual, min(target - value, abs(dual.mixture.cost)))
            if children is not None:
                break
            task = replace(task, region=Region.of_boxes(boxes), state=dual.state, value=value)
        found = list(self.solver.complete(dual.mixture.columns))
        error = problem.weights.sum() * np.square(boxes[:, 1] - boxes[:, 0]).sum(axis=1).max() / 4
        if error < target - value or not dual.is_settled or children is None:
            by_solver, solutions = self.solver.bound(boxes, dual.state.counts)
            value, found = max(value, by_solver), [*found, *solutions]
        step = Step(Evidence(min(value, target), _KIND), work, clusterings=found)
        if value >= target * (1 - tuning.PRECISION):
            return replace(step, exhausted=True)
        shares, centers, _ = parts_of(dual.mixture.columns, problem.k, *problem.points.shape)
        if children is None:
            weights = (shares + tuning.LEAST_WEIGHT) @ problem.weights
            children = self._cut(problem, dual, weights[:, None] * np.ptp(boxes, axis=1) ** 2, boxes.mean(axis=1))
        return replace(step, candidates=[centers], children=children, exhausted=children is None)

    def _maximize(self, problem: Problem, task: Task, boldness: float, workers: Workers) -> _Dual:
        """Climb, renew the sites and narrow the smoothing, until the dual reaches the target or plainly cannot."""
        rng, boxes, target, k = np.random.default_rng(task.seed), task.region.boxes, task.target, problem.k
        counts, y, sites, width = task.state or self._first_state(problem, task)
        sides = self.rows.with_counts(counts).one_sided()
        y = np.append(y, np.zeros(len(sides.limits) - len(y)))

        def renew(sites: Floats) -> tuple[Floats, float, float]:
            drawn = problem.points[rng.integers(len(problem.points), size=(k, tuning.RANDOM_STARTS))]
            starts = np.hstack([sites[:, : tuning.BEST_STARTS], drawn])
            return renewed_sites(problem, sides, y, boxes, sites, starts, tuning.SHARPNESS * width)

        value, work, is_settled, renewed = task.value, 0.0, False, renew(sites)[0]
        margin, least_boldness = 0.0, boldness
        for rounds_left in reversed(range(tuning.MOST_ROUNDS)):
            workers.check()
            sites = renewed
            mixture = climb(problem, sides, y, sites, width, boldness * max(tuning.STRIDE * width, margin))
            y, work = mixture.multipliers, work + tuning.ROUND_SECONDS + tuning.VISIT_SECONDS / 10 * mixture.visits
            renewed, over_old, estimate = renew(sites)
            margin = min(abs(target - mixture.cost), tuning.WIDEST_MARGIN * abs(mixture.cost))
            doubt = tuning.SETTLED * margin - tuning.BOLDER**2 * mixture.held_back
            is_near = mixture.cost < target and abs(mixture.cost - estimate) < doubt
            if estimate > target or is_near or not rounds_left:
                slack = tuning.SLACK * (estimate - target if estimate > target else margin) / k
                slack += tuning.PRECISION * width
                proof = prove(problem, sides, y, boxes, renewed[:, 0], slack, target, tuning.VISITS, workers.check)
                value, boxes, work = max(value, proof.value), proof.boxes, work + tuning.VISIT_SECONDS * proof.visits
                renewed, _, estimate = renew(np.hstack([proof.sites[:, None], renewed]))
                is_settled = is_near and mixture.cost - estimate < doubt
                if is_settled or value >= target:
                    break
            is_trusted = over_old - estimate < mixture.held_back
            boldness = (
                min(boldness * tuning.BOLDER, 1 / tuning.PRECISION) if is_trusted else max(least_boldness, boldness / 2)
            )
            if mixture.cost - over_old - mixture.held_back > max(over_old - estimate, tuning.SETTLED * margin / 2):
                width *= tuning.NARROWING
        state = NodeState(counts, y, renewed, max(tuning.CHILD_WIDENING * width, tuning.PRECISION * target))
        return _Dual(value, boxes, state, mixture, sites, is_settled, work)

    def _first_state(self, problem: Problem, task: Task) -> NodeState:
        centers = task.incumbent.centers
        scatter = problem.weights @ np.square(problem.points - problem.points.mean(axis=0)).sum(axis=1)
        width = tuning.FIRST_WIDTH * (min(task.target, scatter) or task.target) / len(problem.points)
        return NodeState((), np.zeros(0), np.tile(centers, (problem.k, 1, 1)), width)

    def _informed_children(self, problem: Problem, dual: _Dual, gap: float) -> list[Child] | None:
        """Part the sites of the centre that gains most from being spread over them.

        Where the centres have settled, only fractional members keep the bound down, and smaller boxes would not help.
        """
        mixture, state = dual.mixture, dual.state
        shares, centers, _ = parts_of(mixture.columns, problem.k, *problem.points.shape)
        spreads = np.einsum("ct,cti->ci", mixture.masses, np.square(dual.sites - centers[:, None]))
        gains = (shares @ problem.weights)[:, None] * spreads
        children = self._cut(problem, dual, gains * (gains > tuning.CENTER_SHARE * gap), centers)
        if children is not None:
            return children
        for least, sums in product(tuning.FRACTIONS, self.sums):
            values = np.array([mixture.columns[columns].sum() for columns in sums])
            fractions = abs(values - values.round())
            for count in np.argsort(-fractions)[: np.count_nonzero(fractions > least)]:
                if not _is_split(state.counts, cases := ranges(sums[count], values[count])):
                    region = Region.of_boxes(dual.boxes)
                    return [Child(region, state._replace(counts=(*state.counts, case))) for case in cases]
        return self._cut(problem, dual, gains * (gains > tuning.LEAST_CENTER_SHARE * gap), centers)

    def _cut(self, problem: Problem, dual: _Dual, scores: Floats, places: Floats) -> list[Child] | None:
        """Cut the side with the highest score, among those that have their place inside. None if none scores."""
        scores = scores * ((dual.boxes[:, 0] < places) & (places < dual.boxes[:, 1]))
        if not scores.any():
            return None
        center, axis = map(int, np.unravel_index(scores.argmax(), scores.shape))
        widest = int(problem.points.var(axis=0).argmax())
        parts = halves(dual.boxes, center, axis, places[center, axis], self.like_clusters, widest)
        return [Child(Region.of_boxes(part), dual.state) for part in parts]


def _is_split(counts: tuple[Count, ...], cases: list[Count]) -> bool:
    """Whether the node already lies in one of the cases. A mixture meets its rows only roughly."""
    below, above = cases
    return any(own.columns is below.columns and (own.most <= below.most or own.least >= above.least) for own in counts)
