"""The heuristic for many rows with many columns, where one plain local search would take the whole time limit."""

from certiclust.bnb.heuristics.wide.search import WideSearch

__all__ = ["WideSearch"]
