"""k-means as plain Pyomo models: build one, add constraints, then solve it here, with any Pyomo solver, or as a file."""

from certiclust.models.baselines import solve_highs
from certiclust.models.big_m import mssc, set_multipliers, subproblem
from certiclust.models.clusterings import read_clustering, warm_start
from certiclust.models.errors import InfeasibleError, SolverError
from certiclust.models.files import export
from certiclust.models.formulation import set_boxes
from certiclust.models.ipopt import solve_ipopt
from certiclust.models.upper_bounds import ub1, ub2

__all__ = [
    "InfeasibleError",
    "SolverError",
    "export",
    "mssc",
    "read_clustering",
    "set_boxes",
    "set_multipliers",
    "solve_highs",
    "solve_ipopt",
    "subproblem",
    "ub1",
    "ub2",
    "warm_start",
]
