"""Axes for places: north up, cut where no place is, and true to scale at the middle latitude."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from certiclust.core.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_STRETCHED_LATITUDE = 75
_NARROW_GAP = 60
"""Places all round the Earth get the familiar map, cut at the date line."""


def map_coordinates(degrees: Floats) -> Floats:
    """From (latitude, longitude) to (x, y). The map starts east of the widest band of longitudes without a place."""
    longitudes = np.sort(degrees[~np.isnan(degrees[:, 1]), 1] % 360)
    gaps = np.diff(longitudes, prepend=longitudes[-1] - 360)
    west = longitudes[gaps.argmax()] - gaps.max() / 2 if gaps.max() > _NARROW_GAP else -180
    return np.column_stack([(degrees[:, 1] - west) % 360 + west, degrees[:, 0]])


def graticule(ax: Axes, coordinates: Floats) -> None:
    middle = min(abs(coordinates[:, 1].min() + coordinates[:, 1].max()) / 2, _MOST_STRETCHED_LATITUDE)
    ax.set_aspect(1 / np.cos(np.radians(middle)), adjustable="datalim")
    ax.xaxis.set_major_formatter(lambda x, _: _degrees((x + 180) % 360 - 180, "EW"))
    ax.yaxis.set_major_formatter(lambda y, _: _degrees(y, "NS") if abs(y) <= 90 else "")
    ax.set_axisbelow(True)
    ax.grid(alpha=0.3)


def _degrees(value: float, sides: str) -> str:
    size = round(abs(value), 6)
    return f"{size:.9g}°{sides[int(value < 0)] * (size not in (0, 180))}"
