"""What every command shares on the way out. Results go to standard output, and all else to standard error."""

import json
import sys
from enum import IntEnum
from operator import methodcaller
from typing import Any

from certiclust._text import printable


class ExitCode(IntEnum):
    DONE = 0  # Also when a limit ended the search: the clustering and its bound are valid.
    BAD_INPUT = 2  # As argparse uses it. 1 is left to Python, for a fault of ours.
    INTERRUPTED = 130
    BROKEN_PIPE = 141


def notice(*lines: str) -> None:
    for line in lines:
        print(printable(line), file=sys.stderr)


def as_json(record: dict[str, Any]) -> str:
    """One object, a field to a line. NumPy's arrays and numbers become plain ones."""
    plain = methodcaller("tolist")
    fields = (f"  {json.dumps(name)}: {json.dumps(value, default=plain)}" for name, value in record.items())
    return "{\n" + ",\n".join(fields) + "\n}"


def print_json(record: dict[str, Any]) -> None:
    print(as_json(record))
