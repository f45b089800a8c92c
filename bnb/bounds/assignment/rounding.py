"""From fractional masses to k centres. This finds optima that restarts and swaps miss."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from certiclust.bnb.bounds.assignment import tuning
from certiclust.bnb.geometry.distances import two_nearest
from certiclust.bnb.heuristics.local import descend
from certiclust.bnb.tuning import LEAST_IMPROVEMENT, PYTHON_CALL
from certiclust.core.arrays import Floats, Ints
from certiclust.core.clustering import Clustering
from certiclust.core.jit import inline, lean_kernel
from certiclust.core.problem import Problem


class Masses(NamedTuple):
    """The fractional solution: sites, the number of centres at each, and the radius of each site's cluster."""

    places: Floats
    amounts: Floats
    radii: Floats


def search_masses(
    problem: Problem,
    masses: Masses,
    best: Clustering,
    budget: float,
    rng: np.random.Generator,
    check: Callable[[], None],
) -> tuple[Clustering, float]:
    """Round and polish at least once, and again while the nominal seconds last. Return the best, and the work.

    With many clusters a rounding is good in some parts of the data and bad in others, so its parts are also tried
    one at a time within the best clustering.
    """
    spent = 0.0
    while spent == 0 or spent < budget:
        check()
        rounded, work = descend(problem, round_masses(masses, problem.k, rng), check)
        spent += work + 3 * PYTHON_CALL + 3e-9 * len(masses.amounts) ** 2
        best, other = (rounded, best) if rounded.cost < best.cost else (best, rounded)
        for _ in range(problem.k // tuning.CLUSTERS_PER_SPLICE):
            check()
            if spent >= budget or (splice := _splice(best.centers, other.centers, rng)) is None:
                break
            best, work = _try_splice(problem, best, splice, check)
            spent += work
    return best, spent


class _Splice(NamedTuple):
    centers: Floats
    """The donor's, then the host's that stay, nearest first."""
    neighbours: Ints
    """The host's clusters that the first of those take the place of: the ones that go, and a ring around them."""


def _try_splice(
    problem: Problem, best: Clustering, splice: _Splice, check: Callable[[], None]
) -> tuple[Clustering, float]:
    """The better of the two, and the work. Most splices show on the neighbours' points alone that they are worse."""
    count, is_near = len(splice.neighbours), np.zeros(problem.k, bool)
    is_near[splice.neighbours] = True
    rows = np.flatnonzero(is_near[best.labels])
    if len(rows) <= count:
        return best, 8 * PYTHON_CALL
    part = Problem(problem.points.take(rows, axis=0), problem.weights[rows], count)
    before = part.weights @ np.square(part.points - best.centers.take(best.labels[rows], axis=0)).sum(axis=1)
    trial, work = descend(part, splice.centers[:count], check)
    loss = (trial.cost - before) * problem.k
    if LEAST_IMPROVEMENT * best.cost * problem.k < abs(loss) and loss < tuning.PROMISING * best.cost:
        whole, more = descend(problem, np.concatenate([trial.centers, splice.centers[count:]]), check)
        best, work = whole if whole.cost < best.cost else best, work + more
    return best, work + 8 * PYTHON_CALL


def _splice(host: Floats, donor: Floats, rng: np.random.Generator) -> _Splice | None:
    """Around a place where two clusterings differ, replace some of the host's centres by as many of the donor's."""
    novelty = two_nearest(Problem(donor, np.ones(len(donor)), len(host)), host)[1].ravel()[: len(donor)].cumsum()
    if novelty[-1] == 0:
        return None
    seed = donor[novelty.searchsorted(rng.random() * novelty[-1])]
    to_host, to_donor = np.linalg.norm(host - seed, axis=1), np.linalg.norm(donor - seed, axis=1)
    hosts, donors = np.argsort(to_host), np.argsort(to_donor)
    # The seam is clean where the centres that go and those that stay are well apart in both clusterings.
    seams = np.minimum(to_host[hosts], to_donor[donors])[1:] - np.maximum(to_host[hosts], to_donor[donors])[:-1]
    least = rng.integers(2, len(host) // 3 + 3)
    count = least + seams[least - 1 : 2 * least].argmax()
    return _Splice(np.concatenate([donor[donors[:count]], host[hosts[count:]]]), hosts[: 2 * count + 4])


def round_masses(masses: Masses, k: int, rng: np.random.Generator) -> Floats:
    """Repeatedly put a centre where the most mass is close together, and use up one unit of the mass around it."""
    places, amounts, radii = masses
    favour = np.exp(tuning.ROUNDING_NOISE * rng.standard_normal(len(amounts)))
    centers = np.empty((k, places.shape[1]))
    _pick(places, amounts.copy(), favour, (tuning.SAME_CENTER * radii) ** 2, centers, np.empty((2, len(amounts))))
    return centers


@lean_kernel
def _pick(places: Floats, masses: Floats, favour: Floats, close: Floats, centers: Floats, scratch: Floats) -> None:
    support, distances = scratch[0], scratch[1]
    for j in range(len(places)):
        support[j] = 0.0
    for j in range(len(places)):
        _lend_support(places, j, masses[j], close, support)
    for c in range(len(centers)):
        chosen = 0
        for j in range(len(places)):
            chosen = j if support[j] * favour[j] > support[chosen] * favour[chosen] else chosen
        for i in range(places.shape[1]):
            centers[c, i] = places[chosen, i]
        for j in range(len(places)):
            distances[j] = _distance(places, j, chosen) if masses[j] > 0 else np.inf
        wanted = 1.0
        while wanted > 0:
            nearest = 0
            for j in range(len(places)):
                nearest = j if distances[j] < distances[nearest] else nearest
            if distances[nearest] == np.inf:
                break
            used = min(wanted, masses[nearest])
            _lend_support(places, nearest, -used, close, support)
            wanted, masses[nearest], distances[nearest] = wanted - used, masses[nearest] - used, np.inf


@inline
def _lend_support(places: Floats, source: int, mass: float, close: Floats, support: Floats) -> None:
    for j in range(len(places)):
        support[j] += mass * max(0.0, 1 - _distance(places, j, source) / close[j])


@inline
def _distance(places: Floats, a: int, b: int) -> float:
    distance = 0.0
    for i in range(places.shape[1]):
        distance += (places[a, i] - places[b, i]) ** 2
    return distance
