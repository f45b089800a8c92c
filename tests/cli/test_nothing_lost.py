"""Neither a user's cells and files nor a finished result are lost, however a command ends."""

import errno
import json
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from certiclust import _solve
from certiclust.cli import main
from certiclust.files import writing

SAVED = Path(__file__).with_name("result_version_1.json")
CARRIED = {
    "iccid": ["8944500102198304826", "8944500102198304827", "8944500102198304828", "8944500102198304829"],
    "phone": ["+12125550111", "+12125550112", "+442079460000", "+12125550113"],
    "version": ["1.10", "1.2", "1.30", "2"],
    "ratio": ["0.12345678901234567", "1", "2", "NA"],
}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text("x\n0\n1\n10\n12\n")

    def run(command, code=0):
        assert main(shlex.split(command)) == code
        return capsys.readouterr()

    return run


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet"])
def test_unused_columns_come_out_unchanged(run, suffix):
    pd.DataFrame(CARRIED | {"x": [0, 1, 10, 12]}).to_csv("in.csv", index=False)
    run(f"solve in.csv -k 2 --columns x -o out.{suffix}")
    if suffix == "parquet":
        frame = pd.read_parquet("out.parquet")
    elif suffix == "xlsx":
        header, *rows = openpyxl.load_workbook("out.xlsx").active.values
        frame = pd.DataFrame(rows, columns=header)
    else:
        frame = pd.read_csv(f"out.{suffix}", sep=None, engine="python", dtype=str, keep_default_na=False)
    assert frame[list(CARRIED)].to_dict("list") == CARRIED


def test_only_our_own_workbook_is_replaced_unasked(run):
    run("solve a.csv -k 2 -o out.xlsx")
    run("solve a.csv -k 3 -o out.xlsx")
    book = openpyxl.load_workbook("out.xlsx")
    book.create_sheet("budget")
    book.save("out.xlsx")
    before = Path("out.xlsx").read_bytes()
    assert "--overwrite" in run("solve a.csv -k 2 -o out.xlsx", 2).err
    assert Path("out.xlsx").read_bytes() == before
    run("solve a.csv -k 2 -o out.xlsx --overwrite")
    assert openpyxl.load_workbook("out.xlsx").sheetnames == ["clusters"]


@pytest.mark.skipif(sys.platform == "win32", reason="There is no /dev/stdout.")
@pytest.mark.parametrize(("mode", "kept"), [("a", "log\n"), ("w", "")])
def test_a_redirected_stream_is_appended_to(tmp_path, mode, kept):
    script = """from certiclust.core.output import replacing
print(1)
with replacing("/dev/stdout") as path:
    print(2, file=path.open("w"), flush=True)
print(3)"""
    (log := tmp_path / "log.txt").write_text("log\n")
    with log.open(mode) as stream:
        subprocess.run([sys.executable, "-c", script], stdout=stream, check=True)
    assert log.read_text() == f"{kept}1\n2\n3\n"


def test_sigterm_in_the_search_keeps_the_result_even_if_it_comes_twice(run, monkeypatch):
    def terminated(*arguments):
        signal.raise_signal(signal.SIGTERM)
        signal.raise_signal(signal.SIGTERM)
        return search(*arguments)

    search = _solve.search
    monkeypatch.setattr(_solve, "search", terminated)
    assert "interrupted" in run("solve iris -k 3 -o out.csv", 130).out
    assert len(Path("out.csv").read_text().splitlines()) == 151
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def full_disk():
    raise OSError(errno.ENOSPC, "No space left on device")


def ctrl_c():
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("mishap", "code"), [(full_disk, 2), (ctrl_c, 130), (lambda: signal.raise_signal(signal.SIGTERM), 130)]
)
@pytest.mark.parametrize(
    ("command", "printed"),
    [
        ("solve a.csv -k 2 -o out.csv", "optimal: 2 clusters"),
        ("solve a.csv -k 2-3 --json -o out.csv", '"results"'),
        ("solve a.csv -k 2 --plot out.svg", "optimal: 2 clusters"),
        ("som a.csv -o out.csv", "map of 4 rows"),
    ],
)
def test_a_finished_result_is_printed_and_no_draft_stays(run, monkeypatch, mishap, code, command, printed):
    monkeypatch.setattr(writing, "_write_lines", lambda file, *_: (file.write("half"), mishap()))
    monkeypatch.setattr("certiclust.plots.clusters", lambda *_, **__: mishap())
    out, err = run(command, code)
    assert printed in out and ("could not be written: No space" in err) == (code == 2)
    assert [path.name for path in Path().iterdir()] == ["a.csv"]


def test_a_result_of_the_first_release_opens(run):
    Path("new.csv").write_text("sales,size\n1300,11\n1000,51\n")
    assert json.loads(run(f"assign {shlex.quote(str(SAVED))} new.csv --json").out)["labels"] == [0, 1]
    assert run(f"solve new.csv -k 2 --init {shlex.quote(str(SAVED))}").out.startswith("optimal")


def test_assign_refuses_a_wrong_count_of_centres_and_a_name_that_comes_twice(run):
    Path("three.json").write_text(json.dumps(json.loads(SAVED.read_text()) | {"k": 3}))
    Path("new.csv").write_text("size,sales,size\n11,1300,50\n")
    assert "k = 3 centres" in run("assign three.json new.csv", 2).err
    assert "2 columns named 'size'" in run(f"assign {shlex.quote(str(SAVED))} new.csv", 2).err


@pytest.mark.parametrize("new", ["x\n9.200\n-999\n", "n;x\na;9.200\nb;-999\n", "n\tx\na\t9.200\nb\t-999\n"])
def test_a_saved_result_remembers_how_its_numbers_were_read(run, new):
    Path("old.csv").write_text("n;x\na;850\nb;920\nc;9.100\nd;9.400\n")
    Path("saved.json").write_text(run("solve old.csv -k 2 --decimal , --missing -999 --json").out)
    Path("new.csv").write_text(new)
    assert json.loads(run("assign saved.json new.csv --drop-missing --json").out)["labels"] == [1, None]


@pytest.mark.parametrize(("first", "second"), [("Gold", "gold"), ("big one", "big  one"), ("1", "1.0"), ("a", "a.")])
def test_audit_refuses_two_spellings_of_a_label(run, first, second):
    Path("mine.csv").write_text(f"x,tier\n0,{first}\n1,{second}\n9,Silver\n")
    assert f"line 3: the labels {first!r} and {second!r}" in run("audit mine.csv --labels tier", 2).err


def test_audit_asks_which_of_two_outputs_is_meant(run):
    run("solve a.csv -k 2 -o b.csv")
    run("solve b.csv -k 3 -o c.csv")
    assert "cluster and cluster_2: choose one" in run("audit c.csv", 2).err
    assert json.loads(run("audit c.csv --labels cluster_2 --json").out)["best"]["k"] == 3
