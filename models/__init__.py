"""Plain Pyomo models: build one, add constraints, then solve it here, with any Pyomo solver, or from a file."""

from certiclust.models.baselines import solve_highs, solve_scip
from certiclust.models.big_m import mssc, set_multipliers, subproblem
from certiclust.models.clusterings import read_clustering, warm_start
from certiclust.models.co_membership import peng_wei
from certiclust.models.dual import Dual, lagrangean_dual
from certiclust.models.errors import InfeasibleError, SolverError
from certiclust.models.files import export
from certiclust.models.formulation import set_boxes
from certiclust.models.ipopt import solve_ipopt
from certiclust.models.prototypes import prototypes, read_prototypes
from certiclust.models.upper_bounds import ub1, ub2

__all__ = [
    "Dual",
    "InfeasibleError",
    "SolverError",
    "export",
    "lagrangean_dual",
    "mssc",
    "peng_wei",
    "prototypes",
    "read_clustering",
    "read_prototypes",
    "set_boxes",
    "set_multipliers",
    "solve_highs",
    "solve_ipopt",
    "solve_scip",
    "subproblem",
    "ub1",
    "ub2",
    "warm_start",
]
