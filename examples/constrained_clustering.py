"""Add constraints to formulation (1) on all of iris, and prove the best clustering that obeys them."""

import numpy as np
import pyomo.environ as pyo

import certiclust
from certiclust import instances, models

flowers = instances.load("iris")
print(f"no constraints:   {certiclust.solve(flowers, 3)}")

model = models.mssc(flowers, 3)
model.minimum_size = pyo.Constraint(model.K, rule=lambda m, k: sum(m.b[:, k]) >= 50)
result = models.solve_bnb(model)
print(f"50 in each:       {result}")
assert np.bincount(result.labels).tolist() == [50, 50, 50]

model.minimum_size.deactivate()
model.large_petals = pyo.Constraint(expr=model.mu[0, 2] + model.mu[0, 3] >= 8.5)
results = pyo.SolverFactory("certiclust").solve(model)
print(f"a centre held out: {results.solver.message}")
assert pyo.check_optimal_termination(results)
