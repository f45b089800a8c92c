"""The assignment bound: a price for each point in place of the rule that it joins exactly one cluster."""

from certiclust.bnb.bounds.assignment.bound import AssignmentBound

__all__ = ["AssignmentBound"]
