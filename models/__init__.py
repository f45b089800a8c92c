"""Plain Pyomo models: build one, add constraints, then solve it here, with any Pyomo solver, or from a file."""

from certiclust.core.errors import InfeasibleError
from certiclust.models.exporting import export
from certiclust.models.formulations.base import set_boxes
from certiclust.models.formulations.mssc import extensive_form, mssc, set_multipliers, subproblem
from certiclust.models.formulations.peng_wei import peng_wei
from certiclust.models.formulations.prototypes import prototypes, read_prototypes
from certiclust.models.formulations.upper_bounds import ub1, ub2
from certiclust.models.lagrangean import Dual, lagrangean_dual
from certiclust.models.linear import LinearResult
from certiclust.models.loading import load_solution
from certiclust.models.solutions import SolverError, read_clustering, warm_start
from certiclust.models.solve import solve_bnb, solve_highs, solve_scip
from certiclust.models.solvers.factory import PyomoSolver
from certiclust.models.solvers.ipopt import solve_ipopt

__all__ = [
    "Dual",
    "InfeasibleError",
    "LinearResult",
    "PyomoSolver",
    "SolverError",
    "export",
    "extensive_form",
    "lagrangean_dual",
    "load_solution",
    "mssc",
    "peng_wei",
    "prototypes",
    "read_clustering",
    "read_prototypes",
    "set_boxes",
    "set_multipliers",
    "solve_bnb",
    "solve_highs",
    "solve_ipopt",
    "solve_scip",
    "subproblem",
    "ub1",
    "ub2",
    "warm_start",
]
