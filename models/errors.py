"""How a solve can end without a clustering."""

from certiclust.core.errors import InputError


class InfeasibleError(InputError):
    """The solver found that nothing satisfies the model's constraints."""


class SolverError(RuntimeError):
    """The solver failed, contradicted a known solution, or stopped before it found one."""
