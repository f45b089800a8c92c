"""The vector operations of L-BFGS, on tiles in single precision. SciPy's takes as long as a whole small proof."""

from certiclust.bnb.geometry.simd import load, singles, store, total
from certiclust.core.arrays import Floats, Singles
from certiclust.core.jit import inline

# The rows of the array of vectors. The history of steps and of changes in the gradient follows them.
POINT, GRADIENT, TRIAL, TRIAL_GRADIENT, DIRECTION, METRIC, HISTORY = range(7)


@inline
def dot(a: Singles, b: Singles) -> float:
    even, odd = singles(0.0), singles(0.0)  # Two sums hide the latency of the additions.
    for tile in range(len(a)):
        even, odd = odd + load(a, tile) * load(b, tile), even
    return float(total(even + odd))


@inline
def combine(result: Singles, a: Singles, factor: float, b: Singles) -> None:
    for tile in range(len(result)):
        store(result, tile, load(a, tile) + factor * load(b, tile))


@inline
def quasi_newton_direction(vectors: Singles, curvatures: Floats, weights: Floats, step: int) -> None:
    """The two-loop recursion. A slot of the history with no curvature is unused."""
    direction, memory = vectors[DIRECTION], len(curvatures) - 1
    combine(direction, vectors[GRADIENT], -2.0, vectors[GRADIENT])
    for age in range(1, memory + 1):
        slot = (step - age) % memory
        if curvatures[slot] > 0:
            weights[slot] = dot(vectors[HISTORY + slot], direction) / curvatures[slot]
            combine(direction, direction, -weights[slot], vectors[HISTORY + memory + slot])
    for tile in range(len(direction)):
        store(direction, tile, load(direction, tile) * load(vectors[METRIC], tile) * curvatures[memory])
    for age in range(memory, 0, -1):
        slot = (step - age) % memory
        if curvatures[slot] > 0:
            back = dot(vectors[HISTORY + memory + slot], direction) / curvatures[slot]
            combine(direction, direction, weights[slot] - back, vectors[HISTORY + slot])
