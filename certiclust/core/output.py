"""Writing a file so that nothing is lost: checked before the work, and put in place all at once."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from certiclust.core.errors import InputError

STANDARD_STREAM = "-"
"""As an input, standard input. As an output, standard output."""


def check_output(target: str, others: Iterable[str | None] = ()) -> None:
    """Refuse a path that cannot be written, or that is one of `others`: the inputs and the other outputs."""
    path = Path(target)
    if path.is_dir() or target.endswith(("/", os.sep)):
        raise InputError(f"{target} is a folder: name a file to write")
    if any(_same_file(path, other) for other in others if other):
        raise InputError(f"{target} is already an input or an output of this command: write to another name")
    if _is_stream(path):
        return
    folder = path.resolve().parent
    if not folder.is_dir():
        raise InputError(f"{target} cannot be written, as there is no folder {folder}: create it first")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise InputError(f"{target} cannot be written, as it or its folder is read-only: choose another place")


@contextmanager
def replacing(target: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a draft path with the name of `target`, and put the draft in its place if the block succeeds.

    The draft lies alone in a private folder, which goes with all in it, however the block ends. An existing file
    keeps its mode, and links to it stay links. A device, a pipe or an open descriptor is appended to.
    """
    path = Path(target)
    is_stream = _is_stream(path)
    with tempfile.TemporaryDirectory(prefix=".certiclust-", dir=None if is_stream else path.resolve().parent) as folder:
        draft = Path(folder, path.name)
        yield draft
        if is_stream:
            _append(draft, path)
        elif path.exists() and path.stat().st_nlink > 1:  # Renaming would part it from its other names.
            shutil.copyfile(draft, path)
        else:
            if path.exists():
                shutil.copymode(path, draft)
            draft.replace(path.resolve())


def _is_stream(path: Path) -> bool:
    """Whether it must not be replaced. /dev/stdout leads to a plain file once the shell has redirected it."""
    is_descriptor = path.parent.name == "fd" and path.name.isdecimal()
    return path.exists() and (is_descriptor or not path.is_file() or _is_open_as(path, 1) or _is_open_as(path, 2))


def _append(draft: Path, path: Path) -> None:
    sys.stdout.flush()
    # Opened anew, a redirected stream would have its own position, and later output would overwrite this.
    descriptor = next((number for number in (1, 2) if _is_open_as(path, number)), None)
    with draft.open("rb") as source, os.fdopen(os.dup(descriptor), "wb") if descriptor else path.open("ab") as sink:
        shutil.copyfileobj(source, sink)


def _is_open_as(path: Path, descriptor: int) -> bool:
    with suppress(OSError):
        return os.path.samestat(path.stat(), os.fstat(descriptor))
    return False


def _same_file(path: Path, other: str) -> bool:
    if other == STANDARD_STREAM:  # The shell may have redirected it from this very file.
        with suppress(OSError):
            return path.is_file() and _is_open_as(path, sys.stdin.fileno())
        return False
    return path.samefile(other) if path.exists() and Path(other).exists() else path.resolve() == Path(other).resolve()
