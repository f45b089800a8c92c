"""Reading a certificate: a NumPy archive of named arrays, none of which is trusted. See docs/certificates.md."""

import hashlib
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from certiclust.core.arrays import Floats, Ints
from certiclust.core.errors import InputError

FORMAT, VERSION = "certiclust certificate", 1

LARGEST = 1e100
"""No multiplier may be larger, so that no sum of products overflows."""

UNDERFLOW = 1e-290
"""More than a sum here can lose where numbers are too small for a relative error."""

_SPARE_BYTES = 2**27  # By how much an array may be larger than the data.


class CertificateError(InputError):
    """A certificate that does not prove what it states. The message names the step that fails."""


class NotCheckedError(CertificateError):
    """The clustering and its cost are right, but the bound rests on an argument that the checker does not know."""


def require(condition: Any, failure: str) -> None:
    """Conditions are written so that NaN fails them."""
    if not condition:
        raise CertificateError(failure)


def digest_of(points: Floats, weights: Floats) -> str:
    """SHA-256 of the shape, the rows and the weights, as little-endian doubles with no negative zero."""
    digest = hashlib.sha256()
    for array in np.array(points.shape), points.ravel(), weights:
        for block in np.array_split(array, 1 + len(array) // 2**20):
            digest.update((block + 0.0).astype("<f8").tobytes())
    return digest.hexdigest()


@dataclass(frozen=True)
class Arrays:
    """The arrays whose names start with a prefix. Each is read when it is asked for. None in a shape is any length."""

    archive: zipfile.ZipFile
    most_bytes: int
    prefix: str = ""

    def within(self, folder: object) -> "Arrays":
        return replace(self, prefix=f"{self.prefix}{folder}/")

    def __contains__(self, name: str) -> bool:
        return f"{self.prefix}{name}.npy" in self.archive.NameToInfo

    def names(self) -> set[str]:
        members = (name for name in self.archive.namelist() if name.startswith(self.prefix))
        return {name.removeprefix(self.prefix).removesuffix(".npy") for name in members} - {""}

    def read(self, name: str, kinds: str = "fiubU", shape: tuple[int | None, ...] | None = None) -> NDArray[Any]:
        where = f"file: the array {self.prefix}{name}"
        require(name in self, f"{where} is missing")
        member = self.archive.getinfo(f"{self.prefix}{name}.npy")
        require(member.compress_type == zipfile.ZIP_STORED, f"{where} is compressed")
        require(max(member.file_size, member.compress_size) <= self.most_bytes, f"{where} is too large for this data")
        try:
            with self.archive.open(member) as stream:
                array = np.lib.format.read_array(stream, allow_pickle=False)
        except Exception as error:  # zipfile and NumPy raise a dozen kinds on damaged bytes.
            raise CertificateError(f"{where} is damaged ({error!s:.100})") from error
        require(array.dtype.kind in kinds and array.itemsize, f"{where} has the wrong type")
        require(4 * array.size <= self.most_bytes, f"{where} is too large for this data")  # Narrow types get widened.
        if shape is not None:
            fits = (wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True))
            require(array.ndim == len(shape) and all(fits), f"{where} has the wrong shape")
        return array

    def floats(self, name: str, *shape: int | None, largest: float = LARGEST) -> Floats:
        array = self.read(name, "f", shape).astype(np.float64, order="C")
        require((np.abs(array) <= largest).all(), f"file: the array {self.prefix}{name} has a value out of range")
        return array

    def integers(self, name: str, least: int, most: int, *shape: int | None) -> Ints:
        array = self.read(name, "iub", shape).astype(np.int64)
        inside = (least <= array) & (array <= most)
        require(inside.all(), f"file: the array {self.prefix}{name} has a value outside {least} to {most}")
        return array

    def text(self, name: str) -> str:
        return self.read(name, "U", ()).tobytes().decode("utf-32-le", "replace")[:100]


@contextmanager
def opened(path: str | os.PathLike[str], points: Floats, weights: Floats) -> Iterator[Arrays]:
    """The arrays of a certificate that was written for this data."""
    try:
        archive = zipfile.ZipFile(path)
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile) as error:
        raise CertificateError(f"file: {path} cannot be read as a certificate ({error!s:.200})") from error
    with archive:
        arrays = Arrays(archive, _SPARE_BYTES + points.nbytes)
        require("format" in arrays and arrays.text("format") == FORMAT, f"file: {path} is no certificate")
        version = arrays.read("version", "i", ())
        require(version == VERSION, f"file: {path} has version {version}, not {VERSION}: upgrade certiclust")
        require(
            arrays.text("data") == digest_of(points, weights),
            f"data: {path} was written for other data: give the same rows, columns, order, scaling and weights",
        )
        yield arrays
