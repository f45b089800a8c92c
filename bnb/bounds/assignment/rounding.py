"""From fractional masses to k centres. This finds optima that restarts and swaps miss."""

import numpy as np

from certiclust.bnb.bounds.assignment import tuning
from certiclust.core.arrays import Floats
from certiclust.core.jit import inline, lean_kernel


def round_masses(places: Floats, masses: Floats, radii: Floats, k: int, rng: np.random.Generator) -> Floats:
    """Repeatedly put a centre where the most mass is close together, and use up one unit of the mass around it."""
    noisy = masses * np.exp(tuning.ROUNDING_NOISE * rng.standard_normal(len(masses)))
    centers = np.empty((k, places.shape[1]))
    _pick(places, masses.copy(), noisy / masses, (tuning.SAME_CENTER * radii) ** 2, centers, np.empty((2, len(masses))))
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
