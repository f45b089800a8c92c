"""Pictures of results. Each function draws on `ax`, or on a new figure, and returns the axes.

They need matplotlib, which the extra `plot` installs.
"""

from certiclust.plots.kmeans import clusters, elbow, moves, progress, tree
from certiclust.plots.maps import column as column
from certiclust.plots.maps import hits, preservation, prototypes, u_matrix
from certiclust.plots.profiles import profile as profile

__all__ = ["clusters", "elbow", "hits", "moves", "preservation", "progress", "prototypes", "tree", "u_matrix"]
