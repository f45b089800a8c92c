"""Bytes and decoded text, from a file or from standard input."""

import math
import sys
from pathlib import Path
from typing import NamedTuple

from charset_normalizer import from_bytes

from certiclust.core.errors import InputError
from certiclust.files.tuning import MAX_FILE_BYTES

STANDARD_STREAM = "-"
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""What editors and spreadsheets write unless told otherwise."""


class Text(NamedTuple):
    content: str
    encoding: str
    """The codec that writes the text as it came, with its byte-order mark."""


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
        with Path(source).open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)  # A pipe has no size to check beforehand.
    check_size(source, len(data))
    return data


def read_text(source: str, encoding: str | None = None) -> Text:
    """Decode a file, or standard input for "-". The byte-order mark is removed and line ends are kept."""
    return _decoded(source, read_bytes(source), encoding)


def read_utf8(source: str, encoding: str | None = None) -> tuple[bytes, str]:
    """The same text as UTF-8, and its own encoding. ASCII needs no copy, which matters for long files of numbers."""
    data = read_bytes(source)
    if encoding is None and data.isascii():
        return data, "utf_8"
    content, encoding = _decoded(source, data, encoding)
    return content.encode(), encoding


def _decoded(source: str, data: bytes, encoding: str | None) -> Text:
    encodings = [encoding] if encoding else ENCODINGS
    matches = from_bytes(data, cp_isolation=encodings, threshold=math.inf, preemptive_behaviour=False)
    # Windows-1252 fits almost any bytes, and the library's own ranking can prefer it to valid UTF-8.
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match is None:
        raise InputError(
            f"{name_of(source)} is not text in {' or '.join(encodings)}: save it as CSV in UTF-8, "
            "or name its encoding, as in --encoding shift_jis"
        )
    return Text(str(match), "utf_8_sig" if match.bom and match.encoding == "utf_8" else match.encoding)
