"""Control over the threads of the linear algebra library."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

_THREADED_FROM = 10_000  # OpenBLAS leaves smaller arrays to one thread anyway.


def single_blas_thread(values: int) -> AbstractContextManager[Any]:
    """Keep BLAS from competing with our own threads, and its sums from depending on the number of cores."""
    return nullcontext() if values < _THREADED_FROM else _controller().limit(limits=1, user_api="blas")


@cache
def _controller() -> Any:
    import scipy.linalg  # noqa: F401  SciPy brings its own BLAS, and only loaded libraries are found.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
