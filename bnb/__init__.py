"""The branch and bound over cluster centres: a driver, and the bounds and heuristics that plug into it."""
