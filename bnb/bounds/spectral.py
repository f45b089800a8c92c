"""The spectral bound, which every run has from its start."""

import math

from certiclust.core.arrays import EPSILON, Floats


def spectral_bound(singular_values: Floats, k: int, shape: tuple[int, ...]) -> float:
    """The sum of the squared singular values of the centred, weighted points, without the k − 1 largest.

    Valid because k centres lie in a flat of k − 1 dimensions, and by Eckart and Young no such flat is closer to the
    points than that. The trailing values are summed directly, since subtracting the leading ones from the total
    cancels beside an outlier. Computed singular values are exact for points that are off by a small multiple of
    the precision, and the root of the sum moves by no more than the norm of that error.
    """
    rows, columns = shape
    trailing = singular_values[k - 1 :]
    error = 8 * EPSILON * (rows + 8) * math.sqrt(columns) * math.sqrt(singular_values @ singular_values)
    return max(0.0, math.sqrt(trailing @ trailing) - error) ** 2
