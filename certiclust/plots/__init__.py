"""Pictures of results. Each function draws on `ax`, or on a new figure, and returns the axes.

They need matplotlib, which the extra `plot` installs.
"""

from certiclust.plots.kmeans import clusters, elbow, moves
from certiclust.plots.search import progress, tree

__all__ = ["clusters", "elbow", "moves", "progress", "tree"]
