"""Pictures of results. Each function draws on `ax`, or on a new figure, and returns the axes.

They need matplotlib, which the extra `plot` installs.
"""

from certiclust.plots.kmeans import clusters, elbow, moves
from certiclust.plots.maps import column, hits, preservation, prototypes, u_matrix
from certiclust.plots.profiles import profile
from certiclust.plots.search import progress, tree

__all__ = [
    "clusters",
    "column",
    "elbow",
    "hits",
    "moves",
    "preservation",
    "profile",
    "progress",
    "prototypes",
    "tree",
    "u_matrix",
]
