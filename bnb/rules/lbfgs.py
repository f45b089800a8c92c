"""L-BFGS by reverse communication: the caller evaluates the trial point, and hands in the value."""

import numpy as np

from certiclust.bnb.bounds.assignment.lbfgs import (
    DIRECTION,
    GRADIENT,
    HISTORY,
    METRIC,
    POINT,
    TRIAL,
    TRIAL_GRADIENT,
    combine,
    dot,
    quasi_newton_direction,
)
from certiclust.bnb.geometry.simd import load, singles, total
from certiclust.core.arrays import Floats, Singles
from certiclust.core.jit import inline

STEPS, DONE, _LENGTH, _SLOPE, _VALUE = range(5)
"""The fields of the last row of the scalars, which start at 0. The first two rows hold curvatures and weights."""


@inline
def take_value(vectors: Singles, scalars: Floats, trial_value: float, first_step: float) -> None:
    """Accept the trial point or shorten the step to it, and write the next one."""
    memory, state = (len(vectors) - HISTORY) // 2, scalars[2]
    point, gradient, direction = vectors[POINT], vectors[GRADIENT], vectors[DIRECTION]
    trial, trial_gradient, curvatures = vectors[TRIAL], vectors[TRIAL_GRADIENT], scalars[0, : memory + 1]
    length, slope, trial_slope = state[_LENGTH], state[_SLOPE], dot(trial_gradient, direction)
    # The function is convex, so a slope that still falls shows progress that the values are too coarse to show.
    if length > 0 and trial_slope > 0 and trial_value > state[_VALUE] + 1e-4 * length * slope:
        state[_LENGTH] *= max(0.1, min(0.7, slope / (slope - trial_slope)))
        state[DONE] = state[_LENGTH] < 1e-6
    else:
        if length > 0:
            slot = int(state[STEPS]) % memory
            moved, turned, spread = vectors[HISTORY + slot], vectors[HISTORY + memory + slot], singles(0.0)
            combine(moved, trial, -1.0, point)
            combine(turned, trial_gradient, -1.0, gradient)
            for tile in range(len(point)):
                spread += load(turned, tile) * load(vectors[METRIC], tile) * load(turned, tile)
            curvatures[slot] = dot(moved, turned) if total(spread) > 0 else 0.0
            if curvatures[slot] > 0:
                curvatures[memory] = curvatures[slot] / total(spread)
            state[STEPS] += 1
        else:
            curvatures[memory] = first_step
        combine(point, trial, 0.0, trial)
        combine(gradient, trial_gradient, 0.0, trial)
        quasi_newton_direction(vectors, curvatures, scalars[1], int(state[STEPS]))
        state[_VALUE], state[_SLOPE], state[_LENGTH] = trial_value, dot(gradient, direction), 1.0
        state[DONE] = not -np.inf < state[_SLOPE] < 0
    combine(trial, point, state[_LENGTH], direction)
