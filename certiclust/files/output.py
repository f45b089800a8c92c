"""Writing a file so that nothing is lost: checked before the work, and put in place all at once."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from certiclust.core.errors import InputError
from certiclust.files.text import STANDARD_STREAM


def check_output(target: str, others: Iterable[str | None] = ()) -> None:
    """Refuse a path that cannot be written, or that is one of `others`: the inputs and the other outputs."""
    path = Path(target)
    if path.is_dir() or target.endswith(("/", os.sep)):
        raise InputError(f"{target} is a folder: name a file to write")
    if any(_same_file(path, other) for other in others if other):
        raise InputError(f"{target} is already an input or an output of this command: write to another name")
    if _is_special(path):
        return
    folder = path.resolve().parent
    if not folder.is_dir():
        raise InputError(f"{target} cannot be written, as there is no folder {folder}: create it first")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise InputError(f"{target} cannot be written, as it or its folder is read-only: choose another place")


@contextmanager
def replacing(target: str) -> Iterator[Path]:
    """Give a scratch path with the same extension, and move it onto `target` if the block succeeds."""
    if _is_special(Path(target)):
        yield Path(target)
        return
    path = Path(target).resolve()
    scratch = path.with_name(f".certiclust-{secrets.token_hex(6)}{Path(target).suffix}")
    try:
        yield scratch
        if path.exists():
            shutil.copymode(path, scratch)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def _is_special(path: Path) -> bool:
    """A device or a pipe, such as /dev/null, which is written to and never replaced."""
    return path.exists() and not path.is_file()


def _same_file(path: Path, other: str) -> bool:
    if other == STANDARD_STREAM:  # The shell may have redirected it from this very file.
        try:
            return os.path.samestat(path.stat(), os.fstat(sys.stdin.fileno()))
        except OSError:
            return False
    return path.samefile(other) if path.exists() and Path(other).exists() else path.resolve() == Path(other).resolve()
