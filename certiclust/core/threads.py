"""Control over the threads of the linear algebra library. Some keep one limit for the process, some one per thread."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

_lock = threading.Lock()
_users = 0
_original: Any = None


@contextmanager
def single_blas_thread() -> Iterator[None]:
    """Keep BLAS from competing with our own threads, and its sums from depending on the number of cores."""
    global _users, _original
    with _lock:
        own = _controller().info()
        _users, _original = _users + 1, _original if _users else own
        if is_threaded := any(library["num_threads"] != 1 for library in own):
            limit_blas()
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if is_threaded:
                limit_blas(own)
            if _users or own is not _original:  # Searches overlap. A thread of its own sets only the shared limits.
                setter = threading.Thread(target=limit_blas, args=[1 if _users else _original])
                setter.start()
                setter.join()


def limit_blas(limits: Any = 1) -> None:
    """Every thread that a search starts calls this first."""
    _controller().limit(limits=limits)
    with _controller().limit():  # threadpoolctl reserves OpenBLAS for this thread until it leaves such a block.
        pass


@cache
def _controller() -> Any:
    import scipy.linalg  # noqa: F401  SciPy brings its own BLAS, and only loaded libraries are found.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
