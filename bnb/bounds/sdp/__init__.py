"""The semidefinite relaxation of Peng and Wei, with weights and cuts. docs/wide.md derives it."""

from certiclust.bnb.bounds.sdp.bound import SemidefiniteBound

__all__ = ["SemidefiniteBound"]
