"""What only a fresh interpreter can show."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

HEAVY = {"dask", "distributed", "highspy", "matplotlib", "networkx", "pandas", "pyomo", "sklearn"}


def run(code, **options):
    process = subprocess.run([sys.executable, *code], capture_output=True, text=True, check=False, **options)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


@pytest.mark.parametrize(
    ("statement", "unwanted"),
    [
        ("certiclust.__all__", HEAVY | {"numba", "numpy", "scipy"}),
        ("certiclust.instances.load('glass')", HEAVY | {"numba", "scipy"}),
        ("certiclust.solve(certiclust.instances.load('iris'), 3)", HEAVY),
    ],
)
def test_libraries_load_only_when_a_call_needs_them(statement, unwanted):
    loaded = run(["-c", f"import certiclust, sys; {statement}; print(*sys.modules)"]).split()
    assert "certiclust" in loaded
    assert not unwanted.intersection(loaded)


READ_ONLY = """
import os, sys

def refuse_writing(event, arguments):
    if event == "os.mkdir" or event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
        raise PermissionError(13, "Read-only file system")

sys.addaudithook(refuse_writing)
import certiclust
from certiclust.core import clustering

print(certiclust.GlobalKMeans(1).fit([[0, 0], [0, 1], [4, 0], [4, 1]]).inertia_, clustering.cost_of.stats.cache_path)
"""


def test_fit_works_where_nothing_can_be_written():
    """File modes would not bind root, so a hook refuses the writes. With k = 1 there is little to compile."""
    assert run(["-B", "-c", READ_ONLY]).split() == ["17.0", "None"]


def test_a_skip_fails_under_continuous_integration(tmp_path):
    (tmp_path / "conftest.py").write_text((Path(__file__).parent / "conftest.py").read_text())
    (tmp_path / "test_one.py").write_text("import pytest\ndef test_one(): pytest.skip('no solver')")
    (tmp_path / "test_all.py").write_text("import pytest\npytest.importorskip('no_such_module')")
    command = [sys.executable, "-m", "pytest", "-q", "--continue-on-collection-errors"]
    for value, summary in (("true", "1 failed, 1 error"), ("", "2 skipped")):
        environment = os.environ | {"CI": value, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        process = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
        assert summary in process.stdout
