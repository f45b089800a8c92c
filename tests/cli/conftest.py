import shlex
from pathlib import Path

import pytest

from certiclust.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in an empty folder, check its exit code, and return its output and its messages.

    Keywords are written first, each as a CSV file of that name.
    """
    monkeypatch.chdir(tmp_path)

    def run(command, code=0, **files):
        for name, text in files.items():
            Path(f"{name}.csv").write_text(text, encoding="utf-8")
        assert main(shlex.split(command)) == code
        return capsys.readouterr()

    return run
