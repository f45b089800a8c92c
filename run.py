"""Run certiclust from a checkout on a machine that has only Python. The first call installs it into .venv.

python run.py solve iris -k 3     any command of certiclust
python run.py test                the tests; further arguments go to pytest
"""

import os
import signal
import subprocess
import sys
import venv
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(extras: str) -> None:
    """Install the checkout with these extras, unless that was done for this very pyproject.toml."""
    wanted = (ROOT / "pyproject.toml").read_bytes()
    receipt = VENV / f"installed-{extras}"
    if receipt.exists() and receipt.read_bytes() == wanted:
        return
    print(f"Installing certiclust into {VENV}. This happens once.", file=sys.stderr)
    if not any(VENV.glob("installed-*")):
        # PyPI has no wheel of cyipopt, so .venv borrows it from a Python that has it.
        venv.create(VENV, system_site_packages=bool(find_spec("cyipopt")), symlinks=os.name != "nt", with_pip=True)
    # An older wheel beats a newer source: building numba would need LLVM.
    flags = ["--quiet", "--disable-pip-version-check", "--prefer-binary"]
    pip = [PYTHON, "-m", "pip", "install", *flags, "--editable", f".[{extras}]"]
    if subprocess.call(pip, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=sys.stderr):
        sys.exit("The installation failed: see pip's message above.")
    receipt.write_bytes(wanted)


def main(arguments: list[str]) -> int:
    testing = arguments[:1] == ["test"]
    install("test" if testing else "plot,parquet,excel")
    command = (
        ["-m", "pytest", "-n", "auto", "--maxprocesses=4", *arguments[1:]]
        if testing
        else ["-P", "-m", "certiclust", *arguments]
    )
    if testing:
        os.chdir(ROOT)
    if os.name != "nt":
        os.execv(PYTHON, [PYTHON, *command])  # Signals then reach the program itself.
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C reaches the child, which still has a result to write.
    return subprocess.call([PYTHON, *command])


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("certiclust needs Python 3.11 or later.")
    sys.exit(main(sys.argv[1:]))
