"""Write models to files for other solvers, and read one back with HiGHS alone."""

import highspy
import pyomo.environ as pyo

import certiclust
from certiclust import instances, models

flowers = instances.load("iris")[::10]
best = certiclust.solve(flowers, 3)

quadratic = models.mssc(flowers, 3)  # For SCIP, or another solver of mixed-integer quadratic constraints.
quadratic.minimum_size = pyo.Constraint(quadratic.K, rule=lambda m, k: sum(m.b[s, k] for s in m.S) >= 4)
nonlinear = models.ub2(flowers, 3)  # For Ipopt, which starts from the values in the file.
models.warm_start(nonlinear, best)
linear = models.peng_wei(flowers, 3)  # For HiGHS, CBC or GLPK.

for model, name in [(quadratic, "mssc.lp"), (nonlinear, "ub2.nl"), (linear, "peng_wei.mps")]:
    print("wrote", *models.export(model, name))

highs = highspy.Highs()
highs.silent()
highs.readModel("peng_wei.mps")
highs.run()
print(f"HiGHS finds {highs.getObjectiveValue():.6f} from the file, and certiclust.solve {best.objective:.6f}")
