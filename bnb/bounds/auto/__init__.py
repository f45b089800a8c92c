"""The default bound: the assignment bound, the semidefinite one, or both in turns."""

from certiclust.bnb.bounds.auto.race import AutoBound

__all__ = ["AutoBound"]
