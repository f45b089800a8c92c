"""The errors and warnings that a user can act on."""

from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """Input that cannot be used. The message names the argument, the place and the way out."""


class InfeasibleError(InputError):
    """No clustering meets the rules, or a model's constraints."""


class MissingExtraError(ImportError):
    """An optional dependency is not installed. The message says how to install it."""


class FewDistinctPointsWarning(UserWarning):
    """There are fewer distinct points than clusters, so some clusters are empty."""


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say in one line which extra provides it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f'{purpose} needs {module.partition(".")[0]}: run pip install ".[{extra}]" in the certiclust checkout'
        ) from error
