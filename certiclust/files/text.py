"""Bytes and decoded text, from a file or from standard input."""

import gzip
import json
import sys
import zlib
from pathlib import Path

from certiclust.core.errors import InputError
from certiclust.core.output import STANDARD_STREAM
from certiclust.files.tuning import MAX_FILE_BYTES


def name_of(source: str) -> str:
    """What messages call a file."""
    return "standard input" if source == STANDARD_STREAM else source


def check_size(source: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{name_of(source)} holds more than the limit of {MAX_FILE_BYTES:,} bytes: save it as .npy or .parquet"
        )


def read_bytes(source: str) -> bytes:
    if source == STANDARD_STREAM:
        data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    else:
        check_size(source, Path(source).stat().st_size)
        try:
            with gzip.open(source) if source.lower().endswith(".gz") else Path(source).open("rb") as file:
                data = file.read(MAX_FILE_BYTES + 1)  # A pipe or an archive has no size to check beforehand.
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{source} is not a complete gzip file ({error}): compress or fetch it again") from error
    check_size(source, len(data))
    return data


def read_utf8(source: str, encoding: str | None = None) -> tuple[bytes, str]:
    """The text as UTF-8, and the codec that writes it again: UTF-8, or what a byte-order mark says."""
    data = read_bytes(source)
    encoding = encoding or json.detect_encoding(data)
    if encoding == "utf-8" and data.isascii():  # Long files of numbers need no copy.
        return data, encoding
    try:
        return data.decode(encoding).removeprefix("\ufeff").encode(), encoding
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"{name_of(source)}, line {line} is not text in {encoding}: save the file in UTF-8, or name its encoding, "
            "as in --encoding cp1252 for CSV from Excel in western Europe and the Americas"
        ) from error


def read_text(source: str, encoding: str | None) -> str:
    return "\n".join(read_utf8(source, encoding)[0].decode().splitlines()) + "\n"
