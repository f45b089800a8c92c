"""The two halves of a node that has a box for each centre."""

from collections.abc import Iterator, Sequence

import numpy as np

from certiclust.core.arrays import Floats, Ints


def halves(
    boxes: Floats, center: int, axis: int, place: float, like_clusters: Sequence[Ints | slice], order_axis: int
) -> Iterator[Floats]:
    """Cut one side of one centre's box.

    Like clusters can be numbered in order of their centres along `order_axis`, so a tree need only cover those that
    are. Each half is shrunk to that order, and dropped if nothing is left.
    """
    for corner in (1, 0):
        half = boxes.copy()
        half[center, corner, axis] = place
        lows, highs = half[:, :, order_axis].T
        for alike in like_clusters:
            lows[alike] = np.maximum.accumulate(lows[alike])
            highs[alike] = np.minimum.accumulate(highs[alike][::-1])[::-1]
        if (lows <= highs).all():
            yield half
