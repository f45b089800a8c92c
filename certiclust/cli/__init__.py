"""The command line. A command is a function in `flags`, and a module with `run(args)` that loads when called."""

import argparse
import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from certiclust.cli.console import ExitCode, notice
from certiclust.core.errors import InputError, MissingExtraError
from certiclust.core.signals import interrupting_on_termination

COMMANDS = {
    "solve": "find the best k-means clustering and prove it; -k 2-10 tries each k",
    "assign": "label new rows from a result saved with solve --json or som --save",
    "audit": "measure a clustering of your own against the optimum",
    "verify": "check the proof that solve --certificate wrote",
    "compare": "run the Pyomo models and other methods on one problem",
    "export": "write a Pyomo model to a file for another solver",
    "som": "lay out words, a graph or any dissimilarities on a map",
    "instances": "list the bundled data sets and the benchmark catalogue",
}
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and turn what a user can get wrong into one line and an exit code."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # A column's name must not crash an ASCII terminal.
    if argv is None:
        # Importing numba creates objects by the hundred thousand, and searching them for cycles, again and again and
        # once more on exit, would take a good part of a short run.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
    words = list(sys.argv[1:] if argv is None else argv)
    args = _parser(words[0] if words else "").parse_args(words)
    try:
        with warnings.catch_warnings(), interrupting_on_termination():
            warnings.showwarning = lambda message, *_, **__: notice(f"Warning: {message}")
            code = int(import_module(f"{__name__}.{words[0]}").run(args))
        sys.stdout.flush()
        return code
    except BrokenPipeError:  # The reader, such as `head`, has seen enough. Python flushes once more on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return ExitCode.BROKEN_PIPE
    except KeyboardInterrupt:
        notice("Interrupted.")
        return ExitCode.INTERRUPTED
    except (InputError, MissingExtraError) as error:
        message = str(error)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except MemoryError:
        message = "there is not enough memory for this input: use fewer rows or columns"
    notice(f"certiclust {words[0]}: error: {message}")
    return ExitCode.BAD_INPUT


def _parser(chosen: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="certiclust",
        description="Clustering by mathematical programming: k-means with a proof, Pyomo models, and maps.",
        epilog="Try: certiclust solve iris -k 3",
    )
    if chosen == "--version":  # Looking the version up takes longer than all the rest of --help.
        from importlib.metadata import version

        parser.add_argument("--version", action="version", version=f"certiclust {version('certiclust')}")
    else:
        parser.add_argument("--version", action="store_true", help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.")
        if name == chosen:
            getattr(import_module(f"{__name__}.flags"), name)(command)
    return parser
