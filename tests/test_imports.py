"""Imports point one way, and pyproject.toml declares all that come from outside."""

import ast
import re
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FOLDERS = {"core": "certiclust/core", "instances": "instances", "models": "models", "bnb": "bnb", "dsom": "dsom"}
PYOMO_ADAPTERS = {ROOT / "bnb/paper/pyomo_backend.py", ROOT / "dsom/collisions/baselines.py"}
DISTRIBUTIONS = {"sklearn": "scikit-learn", "PIL": "pillow"}


def imports(path):
    """The full name of all that a file imports, inside functions too."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("part", FOLDERS)
def test_a_part_uses_only_core_and_in_its_adapter_the_models(part):
    for path in (ROOT / FOLDERS[part]).rglob("*.py"):
        allowed = {part, "core", "models"} if path in PYOMO_ADAPTERS else {part, "core"}
        used = {name.removeprefix("certiclust.").split(".")[0] for name in imports(path) if "certiclust" in name}
        assert used <= allowed, path


def test_every_outside_import_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    requirements = " ".join(map(" ".join, [project["dependencies"], *project["optional-dependencies"].values()]))
    known = {*re.findall(r"[\w-]+", requirements), *sys.stdlib_module_names, "benchmarks", "enumeration"}
    for folder in ["certiclust", *FOLDERS.values(), "benchmarks", "examples", "tests"]:
        for path in (ROOT / folder).rglob("*.py"):
            used = {name.split(".")[0] for name in imports(path)}
            assert {DISTRIBUTIONS.get(name, name) for name in used} <= known, path
