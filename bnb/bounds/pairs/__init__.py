"""The bound from pairs of points, for many small clusters in any number of dimensions."""

from certiclust.bnb.bounds.pairs.bound import PairBound

__all__ = ["PairBound"]
