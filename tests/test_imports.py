"""Imports point one way, and pyproject.toml declares all that come from outside."""

import ast
import re
import sys
import tomllib
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
TOP_FOLDERS = ["certiclust", "bnb", "dsom", "instances", "models"]
DISTRIBUTIONS = {"k_means_constrained": "k-means-constrained", "sklearn": "scikit-learn", "PIL": "pillow"}

BNB_TERMS = "core bnb.contract bnb.tuning bnb.geometry"
MAY_IMPORT = {
    "core": "",
    "instances": "core",
    "models": "core",
    "models.formulations": "core models.tuning",
    "models.solvers.bnb": "core models bnb _solve",
    "models.lagrangean": "core models bnb.contract bnb.options bnb.paper bnb.prepare",
    "dsom": "core",
    "certificate": "core",
    "bnb": "core certificate",
    "bnb.geometry": "core",
    "bnb.parallel": "core bnb.contract",
    "bnb.search": f"{BNB_TERMS} bnb.parallel",
    "bnb.heuristics": BNB_TERMS,
    "bnb.bounds": f"{BNB_TERMS} bnb.heuristics",
    "bnb.rules": f"{BNB_TERMS} bnb.prepare bnb.heuristics bnb.bounds",
    "bnb.linear_rows": BNB_TERMS,
    "bnb.paper": f"{BNB_TERMS} bnb.heuristics bnb.options bnb.bounds.balanced_groups",
    "files": "core instances _text dsom.spaces",
}
"""Besides itself. A module is held to the longest entry that it lies in."""
PYOMO_ADAPTERS = {"bnb.paper.pyomo_backend", "dsom.collisions"}


def imports(path, for_types=True):
    """The full name of all that a file imports, inside functions too."""
    module = ast.parse(path.read_bytes())
    if not for_types:
        module.body = [node for node in module.body if not ast.unparse(node).startswith("if TYPE_CHECKING:")]
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def name_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removeprefix("certiclust.").removesuffix(".__init__")


def lies_in(name, parts):
    return any(f"{name}.".startswith(f"{part}.") for part in parts)


MODULES = {name_of(path): path for folder in TOP_FOLDERS for path in (ROOT / folder).rglob("*.py")}


def modules_used_by(name, for_types=True):
    for full in imports(MODULES[name], for_types):
        if full.startswith("certiclust."):
            used = full.removeprefix("certiclust.")
            yield used if used in MODULES else used.rpartition(".")[0] or "__init__"


@pytest.mark.parametrize("part", MAY_IMPORT)
def test_a_folder_imports_only_from_those_below_it(part):
    members = [
        name for name in MODULES if max((p for p in MAY_IMPORT if lies_in(name, [p])), key=len, default="") == part
    ]
    assert members
    for name in members:
        allowed = [part, *MAY_IMPORT[part].split(), *["models"] * (name in PYOMO_ADAPTERS)]
        assert [used for used in modules_used_by(name) if not lies_in(used, allowed)] == [], name


@pytest.mark.parametrize("part", ["bnb", "certificate", "core", "dsom", "files", "models"])
def test_no_modules_import_each_other_in_a_circle(part):
    graph = {name: set(modules_used_by(name, for_types=False)) - {name} for name in MODULES if lies_in(name, [part])}
    assert len(list(TopologicalSorter(graph).static_order())) >= len(graph)


def test_the_code_on_which_a_proof_rests_imports_no_other():
    """The list is the manual's, so that it cannot go out of date."""
    section = (ROOT / "docs/architecture.md").read_text(encoding="utf-8").split("## What a proof rests on")[1]
    rows = [line.split("|")[1] for line in section.split("\n## ")[0].splitlines() if line.startswith("| `")]
    paths = [ROOT / path for row in rows for path in re.findall(r"`(.+?)`", row)]
    assert len(paths) > 10
    assert all(path.exists() for path in paths)
    trusted = {name for name in MODULES if lies_in(name, map(name_of, paths))}
    for name in trusted:
        assert [used for used in modules_used_by(name) if used not in trusted and not used.endswith("tuning")] == [], (
            name
        )


@pytest.mark.parametrize("folder", ["bnb", "models"])
def test_a_newcomer_meets_at_most_ten_modules(folder):
    assert len(list((ROOT / folder).glob("*.py"))) <= 10


def test_every_outside_import_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    requirements = " ".join(map(" ".join, [project["dependencies"], *project["optional-dependencies"].values()]))
    known = {*re.findall(r"[\w-]+", requirements), *sys.stdlib_module_names, "benchmarks"}
    known |= {path.stem for path in (ROOT / "tests").glob("*.py")}
    for folder in [*TOP_FOLDERS, "benchmarks", "examples", "tests"]:
        for path in (ROOT / folder).rglob("*.py"):
            used = {name.split(".")[0] for name in imports(path)}
            assert {DISTRIBUTIONS.get(name, name) for name in used} <= known, path
