"""numba's disk cache, made safe: a stale or damaged entry is compiled again. It needs private parts of numba."""

import hashlib
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile


class _CheckedFiles(IndexDataCacheFile):  # type: ignore[misc]
    """Each entry names its own sources and signature, since numba writes the index before the entry it points to."""

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # A damaged pickle can raise anything.
            origin, compiled = super().load(key)
            if origin == (self._source_stamp, key):
                return compiled
        return None

    def save(self, key: Any, compiled: Any) -> None:
        with suppress(OSError):
            try:
                self._load_index()
            except Exception:
                self.flush()
            super().save(key, ((self._source_stamp, key), compiled))


def enable_caching(dispatcher: Any) -> None:
    """numba watches only a kernel's own file. A part of the package can also take code from `core`, and no other."""
    store, part = FunctionCache(dispatcher.py_func), ".".join(dispatcher.py_func.__module__.split(".")[:2])
    own = store._cache_file
    stamp = own._source_stamp, _source_digest(part), _source_digest("certiclust.core")
    store._cache_file = _CheckedFiles(store.cache_path, store._impl.filename_base, stamp)
    dispatcher._cache = store


@cache
def _source_digest(package: str) -> bytes:
    paths = sorted(Path(str(files(package))).rglob("*.py"))
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in paths)).digest()
