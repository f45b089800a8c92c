"""Models as .lp, .mps and .nl files for other solvers."""

import os
import tempfile
from pathlib import Path

from certiclust.core.errors import InputError
from certiclust.models.big_m import evaluated_big_m
from certiclust.models.formulation import Model

FORMATS = (".lp", ".mps", ".nl")


def export(model: Model, path: str | os.PathLike[str]) -> list[Path]:
    """Write a model in the format that the file's suffix names, and return the files written."""
    target = Path(path)
    suffix = target.suffix.lower()
    if suffix not in FORMATS:
        raise InputError(f"{target.name} names no model format: end it with {', '.join(FORMATS)}")
    with tempfile.TemporaryDirectory(dir=target.parent) as folder, evaluated_big_m(model):
        draft = Path(folder, target.name)
        options = {"symbolic_solver_labels": True} | ({"skip_objective_sense": True} if suffix == ".mps" else {})
        model.write(str(draft), io_options=options)
        if suffix == ".lp":
            draft.write_bytes(draft.read_bytes().replace(b" ^ 2", b"^2"))
        return [file.replace(target.with_name(file.name)) for file in sorted(Path(folder).iterdir())]
