"""Output loses nothing: not a cell, not the input, and not an older file when writing fails."""

import datetime
import os

import openpyxl
import pandas as pd
import pytest

from certiclust import InputError
from certiclust.core.output import check_output, replacing
from certiclust.files import read_table, select, write_labelled, writing
from certiclust.files.writing import check_target


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def relabel(tmp_path):
    def relabel(content, labels, target="out.csv", encoding="utf-8"):
        (tmp_path / "in.csv").write_bytes(content.encode(encoding))
        dataset = select(read_table("in.csv", encoding=encoding), drop_missing=True)
        write_labelled(target, dataset, {"cluster": [label for label in labels if label is not None]})
        return tmp_path / target

    return relabel


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_rows_keep_their_bytes(relabel, encoding):
    content = 'Größen\r\n"name"; x;zip\r\n"Björn"; -1,50;007\r\n b ;NA;008\r\nc;1,0e3;009\r\nTotal;998,5;\r\n'
    expected = (
        'Größen\r\n"name"; x;zip;cluster\r\n"Björn"; -1,50;007;1\r\n b ;NA;008;\r\nc;1,0e3;009;0\r\nTotal;998,5;\r\n'
    )
    assert relabel(content, [1, None, 0], encoding=encoding).read_bytes() == expected.encode(encoding)


@pytest.mark.parametrize(
    ("content", "target", "expected"),
    [
        ('x,n\n1,"a\nb"\n2\n', "out.csv", 'x,n,cluster\n1,"a\nb",0\n2,,1\n'),
        ("x,Cluster\n1,a\n2,b\n", "out.csv", "x,Cluster,cluster_2\n1,a,0\n2,b,1\n"),
        ("2 3\n1  5 6\n7  8 1\n", "out.txt", "1  5 6 0\n7  8 1 1\n"),
        ("1  5\n7  8\n", "out.csv", "1,5,0\n7,8,1\n"),
        ('n,x\n"a,b",1\nc,2\n', "out.tsv", "n\tx\tcluster\na,b\t1\t0\nc\t2\t1\n"),
        ("@n,x\n=1+1,-1\n-,-2\n", "out.csv", "'@n,x,cluster\n'=1+1,-1,0\n-,-2,1\n"),
    ],
)
def test_text_output(relabel, content, target, expected):
    assert relabel(content, [0, 1], target).read_text() == expected


def test_text_stays_text_in_a_workbook(relabel):
    path = relabel("n;zip;x\n=1+1;007;1,5\nb\x01;123;NA\n", [0, None], "out.xlsx")
    sheet = openpyxl.load_workbook(path).active
    assert list(sheet.values)[1:] == [("=1+1", "007", 1.5, 0), ("b_x0001_", "123", "NA", None)]
    assert sheet["A2"].data_type == "s"


def test_text_too_long_for_a_workbook_is_not_cut_short(relabel):
    with pytest.raises(InputError, match="too long for a cell"):
        relabel(f"n,x\n{'a' * 40_000},1\n", [0], "out.xlsx")


def test_typed_formats_keep_their_types():
    day = datetime.datetime(2024, 1, 31)
    frame = pd.DataFrame({"day": [day, day], "code": ["007", "8"], "big": [2**60 + 1, 5], "x": [0.1, 2.0]})
    frame.to_parquet("in.parquet")
    table = read_table("in.parquet")
    for target in ("out.parquet", "out.xlsx"):
        write_labelled(target, select(table), {"cluster": [1, 0]})
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), frame.assign(cluster=[1, 0]))
    assert list(openpyxl.load_workbook("out.xlsx").active.values)[1] == (day, "007", str(2**60 + 1), 0.1, 1)


def test_csv_to_parquet(relabel):
    frame = pd.read_parquet(relabel("zip,x\n007,1.5\n008,2\n", [1, 0], "out.parquet"))
    assert frame.to_dict("list") == {"zip": ["007", "008"], "x": [1.5, 2], "cluster": [1, 0]}


def test_a_failed_write_leaves_the_old_file_and_no_scratch(tmp_path):
    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing("out.csv") as path:
        path.write_text("half")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.csv", "old")]


def test_replacing_keeps_links_and_permissions(tmp_path):
    (tmp_path / "real.csv").touch(mode=0o600)
    (tmp_path / "link.csv").symlink_to("real.csv")
    with replacing("link.csv") as path:
        path.write_text("1\n")
    assert (tmp_path / "link.csv").is_symlink()
    assert ((tmp_path / "real.csv").read_text(), (tmp_path / "real.csv").stat().st_mode & 0o777) == ("1\n", 0o600)


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("./in.csv", "already an input"),
        ("soft.csv", "already an input"),
        ("hard.csv", "already an input"),
        (".", "is a folder"),
        ("new/", "is a folder"),
        ("absent/out.csv", "no folder"),
    ],
)
def test_wrong_paths_are_refused(tmp_path, target, message):
    (tmp_path / "in.csv").touch()
    (tmp_path / "soft.csv").symlink_to("in.csv")
    (tmp_path / "hard.csv").hardlink_to("in.csv")
    with pytest.raises(InputError, match=message):
        check_output(target, ["in.csv", None])


def test_input_redirected_from_the_target_is_refused(tmp_path, monkeypatch):
    with (tmp_path / "in.csv").open("w+") as file, pytest.raises(InputError, match="already an input"):
        monkeypatch.setattr("sys.stdin", file)
        check_output("in.csv", ["-"])


def test_a_read_only_folder_is_refused(monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # Permissions do not bind root.
    with pytest.raises(InputError, match="read-only"):
        check_output("out.csv")


def test_formats_that_cannot_hold_the_rows_are_refused(tmp_path, monkeypatch):
    (tmp_path / "in.csv").write_text("x\n1\n2\n")
    monkeypatch.setattr(writing, "MAX_SHEET_ROWS", 2)
    with pytest.raises(InputError, match="does not fit on a sheet"):
        check_target("out.xlsx", read_table("in.csv"))
    with pytest.raises(InputError, match=r"cannot be written as \.json"):
        check_target("out.json")
