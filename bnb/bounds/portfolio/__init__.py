"""The default bound: the pair, the assignment and the semidefinite bound, which take turns at the root."""

from certiclust.bnb.bounds.portfolio.bound import AutoBound

__all__ = ["AutoBound"]
