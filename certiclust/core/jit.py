"""How hot loops are compiled, and the account of the time that compilation takes."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

logger = logging.getLogger("certiclust")

if numba.config.DISABLE_JIT:
    raise RuntimeError("certiclust's kernels use vector types that exist only if compiled: unset NUMBA_DISABLE_JIT")


def _compiled(function: Function, **options: Any) -> Function:
    dispatcher = numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    # With no writable folder, or a numba whose private names have changed, every process compiles for itself.
    with suppress(RuntimeError, ImportError, AttributeError, TypeError):
        from certiclust.core.kernel_cache import enable_caching

        enable_caching(dispatcher)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile a hot loop, with a disk cache and without the GIL.

    Sums may be reordered and fused, which lets them vectorise and which the allowances for rounding cover.
    Infinities and NaN keep their meaning.
    """
    return _compiled(function, fastmath={"reassoc", "contract"})


def strict_kernel(function: Function) -> Function:
    """Compile like `kernel`, but keep the written order of arithmetic, for results that depend on it."""
    return _compiled(function, fastmath=False)  # Left unset, it would be inherited from the caller.


def lean_kernel(function: Function) -> Function:
    """A `strict_kernel` that allocates nothing, and so pays for no reference counts on the arrays it hands on."""
    return _compiled(function, fastmath=False, _nrt=False)


def inline(function: Function) -> Function:
    """A part of a `lean_kernel`, which is merged into its callers and cannot be called from Python."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True, "_nrt": False}
    return cast(Function, numba.njit(function, error_model="numpy", fastmath=False, **options))


class _CompileTimer(event.Listener):  # type: ignore[misc]
    """Adds up the time for which numba holds its compiler lock. The lock is re-entrant and has many waiters."""

    depth = 0
    since = finished = 0.0

    def on_start(self, _: Any) -> None:
        if self.depth == 0:
            self.since = time.monotonic()
        self.depth += 1

    def on_end(self, _: Any) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.finished += time.monotonic() - self.since


class _Announcer(event.Listener):  # type: ignore[misc]
    """Explains the pause, once, when a kernel is missing from the disk cache."""

    announced = False

    def on_start(self, compilation: Any) -> None:
        if not self.announced and compilation.data["dispatcher"].py_func.__module__.startswith("certiclust"):
            self.announced = True
            logger.warning("certiclust is compiling its kernels. This pause comes only once for each method.")

    def on_end(self, _: Any) -> None:
        pass


_timer = _CompileTimer()
event.register("numba:compiler_lock", _timer)
event.register("numba:compile", _Announcer())


def compile_seconds() -> float:
    """The time that this process has spent on compiling kernels and loading them from the cache."""
    return _timer.finished + (time.monotonic() - _timer.since if _timer.depth else 0.0)
