"""How a solve can end without a clustering."""

from certiclust.core.errors import InputError


class InfeasibleError(InputError):
    """The solver found that nothing satisfies the model's constraints."""

    def __init__(
        self, message: str = "the model is infeasible: loosen the added constraints or widen the boxes"
    ) -> None:
        super().__init__(message)


class SolverError(RuntimeError):
    """The solver failed, contradicted a known solution, or stopped before it found one."""
