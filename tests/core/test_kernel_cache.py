"""The disk cache of kernels never runs stale code, and never stands in the way."""

import os
import subprocess
import sys

import pytest

CALLER = """
from certiclust.core.jit import kernel
from sample.part.callee import one
from sample.part.constants import NUMBER

@kernel
def call():
    return NUMBER + one()
"""
CALLEE = "from certiclust.core.jit import inline\n@inline\ndef one():\n    return {}\n"


@pytest.fixture
def part(tmp_path):
    folder = tmp_path / "sample" / "part"
    folder.mkdir(parents=True)
    files = {"__init__": "", "caller": CALLER, "callee": CALLEE.format(1), "constants": "NUMBER = 10"}
    for name, text in files.items():
        (folder / f"{name}.py").write_text(text)
    return folder


def call(part, before=""):
    """What the kernel returns in a fresh process, and whether it came from the cache."""
    code = f"{before}\nfrom sample.part.caller import call; print(call(), len(call.stats.cache_hits))"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(part.parent / "cache")}
    output = subprocess.check_output([sys.executable, "-B", "-c", code], cwd=part.parents[1], env=environment)
    return tuple(map(int, output.split()))


def test_an_edit_to_a_callee_or_to_a_constant_imported_by_name_recompiles(part):
    assert [call(part), call(part)] == [(11, 0), (11, 1)]
    (part / "constants.py").write_text("NUMBER = 20")
    assert call(part) == (21, 0)
    (part / "callee.py").write_text(CALLEE.format(2))
    assert call(part) == (22, 0)


def test_emptied_files_are_written_again(part):
    call(part)
    for pattern in "*.nbi", "*.nbc":
        (path,) = part.parent.rglob(pattern)
        path.write_bytes(b"")
        assert call(part) == (11, 0)
    assert call(part) == (11, 1)


def test_an_old_entry_under_a_new_index_is_not_run(part):
    """A process that is killed between writing the two leaves just that."""
    call(part)
    (entry,) = part.parent.rglob("*.nbc")
    old = entry.read_bytes()
    (part / "constants.py").write_text("NUMBER = 20")
    call(part)
    entry.write_bytes(old)
    assert call(part) == (21, 0)


def test_kernels_work_without_a_cache_if_numba_renames_its_private_parts(part):
    assert call(part, "import numba.core.caching as caching; del caching.IndexDataCacheFile") == (11, 0)
    assert not list(part.parent.rglob("*.nbi"))


def test_disabling_the_compiler_is_explained():
    command, environment = [sys.executable, "-c", "from certiclust import solve"], {"NUMBA_DISABLE_JIT": "1"}
    process = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=False)
    assert "unset NUMBA_DISABLE_JIT" in process.stderr.splitlines()[-1]
