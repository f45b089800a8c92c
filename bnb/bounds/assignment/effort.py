"""What a proof will cost, before it is paid for. Nothing here bears on validity."""

import math

import numpy as np

from certiclust.bnb.bounds.assignment import tuning
from certiclust.bnb.bounds.assignment.proof.bound import Proof
from certiclust.bnb.bounds.assignment.proof.pricing import BOUND, SLAB, lookup_work, price
from certiclust.bnb.contract import Workers
from certiclust.core.arrays import Floats, Ints
from certiclust.core.clustering import Clustering
from certiclust.core.problem import Problem


def estimate_work(problem: Problem, proof: Proof, rng: np.random.Generator, workers: Workers) -> tuple[float, float]:
    """The nominal seconds that a proof still needs, and those spent on finding that out.

    A narrow beam errs by a factor of two, so a long proof is estimated again with a wider one.
    """
    needed, spent = _follow_beam(problem, proof, tuning.ESTIMATE_SHARE * proof.work, rng, workers)
    budget = min(tuning.SECOND_SHARE * needed, tuning.SECOND_BUDGET)
    if budget < 1.5 * spent or needed > tuning.OUT_OF_REACH:
        return needed, spent
    needed, more = _follow_beam(problem, proof, budget, rng, workers)
    return needed, spent + more


def _follow_beam(
    problem: Problem, proof: Proof, budget: float, rng: np.random.Generator, workers: Workers
) -> tuple[float, float]:
    """Knuth's estimate of a tree's size, with a beam in place of one path.

    Each box of the beam is searched briefly, and a weighted sample of what is left makes the next beam.
    """
    lookup = lookup_work(problem)
    each = tuning.PROBE_LOOKUPS * lookup
    width = int(np.clip(budget / (each + tuning.PROBE_OVERHEAD) / tuning.USUAL_STAGES, *tuning.BEAM_WIDTHS))
    boxes, weights, needed, spent = proof.search.unfinished, np.ones(len(proof.search.unfinished)), 0.0, 0.0
    enough = proof.search.best + proof.task.slack
    while len(boxes):
        if len(boxes) > width:
            surplus = boxes[:, *BOUND] - enough[proof.task.groups[boxes[:, *SLAB].astype(np.int64)]]
            sizes = np.clip(surplus / proof.revenue, 1e-30, 1e30) ** tuning.SIZE_EXPONENT
            sizes += tuning.EVEN_SHARE * np.average(sizes, weights=weights)
            kept, chances = _sample(weights * sizes, width, rng)
            boxes, weights = boxes[kept], weights[kept] / chances
        jobs = [(proof.task, box[None], proof.search.best, each) for box in boxes]
        answers = workers.map_locally(lambda job: price(problem, job), jobs)  # Too brief to send away.
        work = np.array([answer.work for answer in answers])
        needed += float(weights @ np.maximum(work - lookup, 0.2 * work))  # A whole search seldom looks points up.
        spent += float(work.sum()) + len(work) * tuning.PROBE_OVERHEAD
        weights = np.repeat(weights, [len(answer.unfinished) for answer in answers])
        boxes = np.concatenate([answer.unfinished for answer in answers])
        if spent > tuning.MOST_BUDGETS * max(budget, width * each * tuning.USUAL_STAGES):
            return math.inf, spent
    return tuning.UNSEEN_WORK * needed, spent


def _sample(sizes: Floats, count: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """About `count` distinct items, drawn systematically in proportion to size, and the chance that each had."""
    falling = np.sort(sizes)[::-1]
    thresholds = falling[::-1].cumsum()[::-1][:count] / (count - np.arange(count))  # If all before it are certain.
    chances = np.minimum(sizes / thresholds.min(), 1.0)
    kept = np.flatnonzero(np.diff(np.floor(chances.cumsum() + rng.random()), prepend=0))
    return kept, chances[kept]


def columns_suit_boxes(problem: Problem, incumbent: Clustering) -> bool:
    """A first guess at whether pricing should be cheaper along the caller's own columns than along the principal axes.

    The boxes that a proof needs grow with the product of the clusters' widths. Rotation minimises the variances, but
    smears the few values, spikes at zero and long tails of real columns, which mean absolute deviations do see.
    """
    if problem.columns is None:
        return False
    rows = slice(None, None, 1 + len(problem.points) // tuning.SAMPLED_ROWS)
    residuals, weights = problem.points[rows] - incumbent.centers[incumbent.labels[rows]], problem.weights[rows]
    least = tuning.LEAST_WIDTH * math.sqrt(incumbent.cost / problem.weights.sum() / residuals.shape[1])
    widths = [least + weights @ np.abs(part) / weights.sum() for part in (residuals, residuals @ problem.columns)]
    return bool(np.log(widths[1] / widths[0]).sum() < math.log(tuning.NARROWER))
