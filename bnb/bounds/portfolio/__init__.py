"""The default bound: the assignment bound, the semidefinite one, or both in turns."""

from certiclust.bnb.bounds.portfolio.bound import AutoBound

__all__ = ["AutoBound"]
