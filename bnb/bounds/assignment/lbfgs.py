"""L-BFGS on tiles in single precision, by reverse communication. SciPy's takes as long as a whole small proof."""

import numpy as np

from certiclust.bnb.geometry.simd import Lanes, load, singles, store, total
from certiclust.core.arrays import Floats, Singles
from certiclust.core.jit import inline

# The rows of the array of vectors. The history of steps and of changes in the gradient follows them.
POINT, GRADIENT, TRIAL, TRIAL_GRADIENT, DIRECTION, METRIC, DAMPING, HISTORY = range(8)

STEPS, DONE, RECENT_GAIN, _LENGTH, _SLOPE, _VALUE, FIELDS = range(7)
"""The fields of the last row of the scalars, which start at 0. The first two rows hold curvatures and weights."""

_LEAST_DAMPED_SHARE = 1e-4


def new_vectors(stakes: Floats | Singles, memory: int, damping: float) -> Singles:
    """The array of vectors, for variables that have these stakes in the objective.

    Neighbouring points share their sites, so the dual is far stiffer when a tile's prices move together than when they
    move against each other. Taking the share `damping` off that common move saves up to half the steps. A tile
    with very uneven stakes is spared, since its heavy points would drag the prices of its light ones astray.
    """
    vectors = np.zeros((HISTORY + 2 * memory, *stakes.shape), np.float32)
    floored = np.maximum(stakes, 1e-30)
    sums = floored.sum(axis=1, keepdims=True)
    vectors[METRIC], vectors[DAMPING] = 1 / floored, damping / sums
    vectors[DAMPING, ((stakes > 0) & (stakes < _LEAST_DAMPED_SHARE * sums)).nonzero()[0]] = 0.0
    return vectors


@inline
def _preconditioned(vectors: Singles, gradient: Singles, tile: int) -> Lanes:
    slopes = load(gradient, tile)
    return slopes * load(vectors[METRIC], tile) - total(slopes) * load(vectors[DAMPING], tile)


@inline
def _dot(a: Singles, b: Singles) -> float:
    even, odd = singles(0.0), singles(0.0)  # Two sums hide the latency of the additions.
    for tile in range(len(a)):
        even, odd = odd + load(a, tile) * load(b, tile), even
    return float(total(even + odd))


@inline
def _combine(result: Singles, a: Singles, factor: float, b: Singles) -> None:
    for tile in range(len(result)):
        store(result, tile, load(a, tile) + factor * load(b, tile))


@inline
def _quasi_newton_direction(vectors: Singles, curvatures: Floats, weights: Floats, step: int) -> None:
    """The two-loop recursion. A slot of the history with no curvature is unused."""
    direction, memory = vectors[DIRECTION], len(curvatures) - 1
    _combine(direction, vectors[GRADIENT], -2.0, vectors[GRADIENT])
    for age in range(1, memory + 1):
        slot = (step - age) % memory
        if curvatures[slot] > 0:
            weights[slot] = _dot(vectors[HISTORY + slot], direction) / curvatures[slot]
            _combine(direction, direction, -weights[slot], vectors[HISTORY + memory + slot])
    for tile in range(len(direction)):
        store(direction, tile, _preconditioned(vectors, direction, tile) * curvatures[memory])
    for age in range(memory, 0, -1):
        slot = (step - age) % memory
        if curvatures[slot] > 0:
            back = _dot(vectors[HISTORY + memory + slot], direction) / curvatures[slot]
            _combine(direction, direction, weights[slot] - back, vectors[HISTORY + slot])


@inline
def take_value(vectors: Singles, scalars: Floats, trial_value: float, first_step: float) -> None:
    """Accept the trial point or shorten the step to it, and write the next one."""
    memory, state = (len(vectors) - HISTORY) // 2, scalars[2]
    point, gradient, direction = vectors[POINT], vectors[GRADIENT], vectors[DIRECTION]
    trial, trial_gradient, curvatures = vectors[TRIAL], vectors[TRIAL_GRADIENT], scalars[0, : memory + 1]
    length, slope, trial_slope = state[_LENGTH], state[_SLOPE], _dot(trial_gradient, direction)
    # The function is convex, so a slope that still falls shows progress that the values are too coarse to show.
    if length > 0 and trial_slope > 0 and trial_value > state[_VALUE] + 1e-4 * length * slope:
        state[_LENGTH] *= max(0.1, min(0.7, slope / (slope - trial_slope)))
        state[DONE] = state[_LENGTH] < 1e-6
    else:
        if length > 0:
            slot = int(state[STEPS]) % memory
            moved, turned, spread = vectors[HISTORY + slot], vectors[HISTORY + memory + slot], singles(0.0)
            _combine(moved, trial, -1.0, point)
            _combine(turned, trial_gradient, -1.0, gradient)
            for tile in range(len(point)):
                spread += load(turned, tile) * _preconditioned(vectors, turned, tile)
            curvatures[slot] = _dot(moved, turned) if total(spread) > 0 else 0.0
            if curvatures[slot] > 0:
                curvatures[memory] = curvatures[slot] / total(spread)
            state[STEPS] += 1
            state[RECENT_GAIN] += 0.25 * (state[_VALUE] - trial_value - state[RECENT_GAIN])
        else:
            curvatures[memory] = first_step
        _combine(point, trial, 0.0, trial)
        _combine(gradient, trial_gradient, 0.0, trial)
        _quasi_newton_direction(vectors, curvatures, scalars[1], int(state[STEPS]))
        state[_VALUE], state[_SLOPE], state[_LENGTH] = trial_value, _dot(gradient, direction), 1.0
        state[DONE] = not -np.inf < state[_SLOPE] < -1e-7 * first_step
    _combine(trial, point, state[_LENGTH], direction)
