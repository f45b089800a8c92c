"""Add a minimum cluster size and a cannot-link to formulation (1), and prove the best clustering that obeys them."""

import numpy as np
import pyomo.environ as pyo

import certiclust
from certiclust import instances, models

flowers = instances.load("iris")[::14, 2:]  # The petals of 11 flowers: big-M models are for tens of points.
free = certiclust.solve(flowers, 3)
print(f"no constraints:     {free.labels}  cost {free.objective:.4f}")

model = models.mssc(flowers, 3, symmetry_breaking=True)
model.minimum_size = pyo.Constraint(model.K, rule=lambda m, k: sum(m.b[s, k] for s in m.S) >= 3)
result = models.solve_highs(model)
print(f"at least 3 in each: {result.labels}  cost {result.objective:.4f}, {result.status}")

model.cannot_link = pyo.Constraint(model.K, rule=lambda m, k: m.b[0, k] + m.b[1, k] <= 1)
result = models.solve_highs(model)
print(f"and 0 apart from 1: {result.labels}  cost {result.objective:.4f}, {result.status}")
assert np.bincount(result.labels).min() >= 3
assert result.labels[0] != result.labels[1]
