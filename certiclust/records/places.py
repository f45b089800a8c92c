"""Latitudes and longitudes as points on a sphere, in kilometres.

The straight line between two such points is their chord. Squared chords are a sum of squares like any other, so
every bound holds for them. A chord is 0.1% shorter than the way over the surface at 1,000 km, and 2.6% at 5,000 km.
"""

import math
import re
from collections.abc import Sequence

import numpy as np

from certiclust.core.arrays import Floats

EARTH_RADIUS = 6371.0088
"""The mean radius of the WGS 84 ellipsoid."""
DEGREE_RANGES = {"latitude": (-90, 90), "longitude": (-180, 360)}
_WORDS = (
    {"lat", "latitude", "latitud", "latitudine", "breitengrad"},
    {"lon", "long", "lng", "longitude", "longitud", "longitudine", "längengrad"},
)


def find_places(names: Sequence[str]) -> list[str]:
    """The latitude and the longitude, if those are the two names, as with "Lat" and "Lon", or "to_lng" and "to_lat"."""
    if len(names) != 2:
        return []
    words = [re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) for name in names]
    for latitude, longitude in ((0, 1), (1, 0)):
        # The other words must agree, or "lat pulldown" and "long jump" would be a place.
        rest = [
            [word for word in words[c] if word not in own] for c, own in zip((latitude, longitude), _WORDS, strict=True)
        ]
        if rest[0] == rest[1] and len(rest[0]) < min(map(len, words)):
            return [names[latitude], names[longitude]]
    return []


def on_sphere(degrees: Floats) -> Floats:
    """From rows of (latitude, longitude) to rows of three coordinates."""
    latitude, longitude = np.radians(degrees).T
    ring = EARTH_RADIUS * np.cos(latitude)
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), EARTH_RADIUS * np.sin(latitude)])


def in_degrees(points: Floats) -> Floats:
    """The place above each point. A mean of places lies inside the Earth."""
    x, y, z = points.T
    return np.column_stack([np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))])


def kilometres(degrees: Floats, others: Floats) -> Floats:
    """The way over the surface from each place to its counterpart."""
    chords = np.linalg.norm(on_sphere(degrees) - on_sphere(others), axis=1)
    return np.asarray(2 * EARTH_RADIUS * np.arcsin(np.minimum(chords / (2 * EARTH_RADIUS), 1)))


def haversine(point: Sequence[float], other: Sequence[float]) -> float:
    """`kilometres` for one pair of points from `on_sphere`, as the metric of a map."""
    return 2 * EARTH_RADIUS * math.asin(min(math.dist(point, other) / (2 * EARTH_RADIUS), 1))
