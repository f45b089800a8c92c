"""What cannot be read for certain is refused, with its place and a way out."""

import io
import re
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

from certiclust import InputError
from certiclust.files import cells, parsing, read_table, select, table


def refusal(*parts):
    return pytest.raises(InputError, match=".*".join(map(re.escape, parts)))


@pytest.mark.parametrize("bulk_bytes", [0, 10**9])
@pytest.mark.parametrize(
    ("content", "parts"),
    [
        ("", ["is empty"]),
        ("x,y\n", ["no rows of data"]),
        ("a,b\nc,d\n", ["no column of numbers", "a (text)"]),
        ("x,y\n1,2\n\n3,4o\n5,6\n", ["line 4, column 'y'", "'4o' is not a finite number"]),
        ("name,x\na,oops\nb,2\nc,3\n", ["line 2, column 'x'", "'oops'"]),
        ("x,y\n1o,2o\n3,4\n5,6\n", ["line 2, column 'x'", "'1o'"]),
        ("1,2x,3\n4,5,6\n7,8,8\n", ["line 1, column 2", "'2x'"]),
        ("x,y\n1,2\n3,4\n5,six\n", ["line 4, column 'y'", "'six'"]),
        ("x,y\n1,2\n3,inf\n5,6\n", ["line 3", "'inf' is not a finite number"]),
        ("x,y\n1,2\n3,#DIV/0!\n5,6\n", ["line 3", "'#DIV/0!'"]),
        ("#DIV/0!,2\n3,4\n5,7\n", ["line 1, column 1", "'#DIV/0!'", "--header 1"]),
        ("x,y\n1,2\n3,1_0\n5,6\n", ["line 3", "'1_0'"]),
        ("x;y\n1,5;2\n2.25;2\n3,5;2\n", ["line 3, column 'x'", "--decimal"]),
        ('n,x\n"two\nlines",1\nb,\nc,3\n', ["line 4, column 'x'", "missing", "--drop-missing"]),
        ("x,y\n1,2\n,\nNA,NA\n5,6\n", ["line 4, column 'x'", "missing", "1 of 3 rows"]),
        ("x,y\n1,2\n3\n5,6\n", ["line 3, column 'y'", "missing"]),
        ("n,x,y\na,1,2\nb,,\n", ["line 3, column 'x'", "missing"]),
        ("1,,\n1,2,3\n4,5,7\n", ["line 1, column 2", "missing"]),
        ("x\ty\tz\n1\t\t3\n4\t5\t6\n", ["line 2, column 'y'", "missing"]),
        ("x,y\n1,\n,2\n", ["2 of 2 rows", "--exclude"]),
        ("x,y\n1,2\n3,4,5\n6,7\n", ["line 3 has 3 cells where 2 are expected"]),
        ("x,y\n1,5,2\n3,5,4\n", ["line 2 has 3 cells where 2 are expected"]),
        ("name,x\nAnna,1,5\nBo,2,5\n", ["line 2 has 3 cells where 2 are expected"]),
        ("1 2 3\n4 6\n7 8 8\n", ["line 2 has 2 cells where 3", "write NA"]),
        ('x,n\n1,"open\n2,b\n3,c\n', ["line 2", "a cell in quotes"]),
        ('x,n\n1,"open\n2,"b"\n3,c\n', ["line 2", "a cell in quotes"]),
        ("x;y\n1.234;5\n987;6\n", ["line 2, column 'x'", "may mean 1.234 or 1234", "--decimal"]),
        ("x\ty\n1,234\t5\n987\t6\n", ["may mean 1234 or 1.234"]),
        ("height\n1,75\n1,82\n", ["line 2", "one number or two", "--separator"]),
        ("5 3\n1 2 3\n4 5 7\n", ["has 2 rows", "announces 5"]),
        ("a,b\n3,1\n3,2\n1,2\n1,2\n2,2\n10,9\n", ["line 7", "--totals skip"]),
        ("x\nBjörn\n".encode("cp1252"), ["line 2", "--encoding cp1252"]),
        (b"\x81\x8d\xff\x90", ["is not text", "--encoding"]),
    ],
)
def test_text_tables(tmp_path, monkeypatch, content, parts, bulk_bytes):
    monkeypatch.setattr(parsing, "BULK_BYTES", bulk_bytes)
    (path := tmp_path / "data.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    with refusal("data.csv", *parts):
        select(read_table(str(path)))


@pytest.mark.parametrize(
    ("choices", "parts"),
    [
        ({"columns": ["z"]}, ["no column 'z'", "name, x, w, none"]),
        ({"exclude": ["2-9"]}, ["no column '9'"]),
        ({"columns": ["name"]}, ["line 2, column 'name'", "holds categories", "'a'"]),
        ({"weight_column": "w"}, ["line 3, column 'w'", "-2 is negative"]),
        ({"weight_column": "none"}, ["every weight in 'none' is 0"]),
    ],
)
def test_choices_of_columns(tmp_path, choices, parts):
    (path := tmp_path / "data.csv").write_text("name,x,w,none\na,1,1,0\nb,2,-2,0\n")
    with refusal(*parts):
        select(read_table(str(path)), **choices)


def test_a_typo_is_never_dropped_as_missing(tmp_path):
    (path := tmp_path / "data.csv").write_text("x,y\n1,2\n3,4o\n5,6\n")
    with refusal("'4o'"):
        select(read_table(str(path)), drop_missing=True)
    assert select(read_table(str(path)), exclude=["y"]).names == ["x"]


@pytest.mark.parametrize(
    ("name", "content", "part"),
    [
        ("old.xls", "x", "save it as CSV or .xlsx"),
        ("broken.xlsx", "x,y", "is not a workbook"),
        ("broken.parquet", "x,y", "not a complete Parquet file"),
        ("broken.npy", "x,y", "not a complete .npy file"),
        ("matrix.tsp", "DIMENSION: 2\nEDGE_WEIGHT_SECTION\n0 1\n", "needs coordinates"),
        ("short.tsp", "DIMENSION: 2\nNODE_COORD_SECTION\n1 0 1\n", "DIMENSION is 2"),
    ],
)
def test_other_formats(tmp_path, name, content, part):
    (tmp_path / name).write_text(content)
    with refusal(name, part):
        read_table(str(tmp_path / name))


@pytest.mark.parametrize(
    ("array", "part"),
    [
        (np.zeros((2, 2, 2)), "shape (2, 2, 2)"),
        (np.array([1j]), "complex"),
        (np.array([{}]), "not a complete .npy file of numbers"),
        (np.array([[1, 2], [3, np.nan]]), "row 2, column 2: a value is missing"),
    ],
)
def test_arrays(tmp_path, array, part):
    np.save(tmp_path / "data.npy", array)
    with refusal(part):
        select(read_table(str(tmp_path / "data.npy")))


def test_wrong_sheet_and_header_line(tmp_path):
    openpyxl.Workbook().save(tmp_path / "data.xlsx")
    (tmp_path / "data.csv").write_text("x\n\n1\n")
    with refusal("no sheet 'May'", "Sheet"):
        read_table(str(tmp_path / "data.xlsx"), sheet="May")
    with refusal("no column names on line 2"):
        read_table(str(tmp_path / "data.csv"), header=2)


def test_each_limit_from_both_sides(tmp_path, monkeypatch):
    (path := tmp_path / "data.csv").write_text("1,5\n3,4\n")
    for module, limit, value in ((cells, "MAX_FILE_BYTES", 8), (table, "MAX_COLUMNS", 2), (table, "MAX_VALUES", 4)):
        monkeypatch.setattr(module, limit, value - 1)
        with refusal(f"limit of {value - 1}"):
            read_table(str(path))
        monkeypatch.setattr(module, limit, value)
        assert read_table(str(path)).n_rows == 2
    with monkeypatch.context() as patch, refusal("a line above the limit of 2"):
        patch.setattr(cells, "MAX_LINE_BYTES", 2)
        read_table(str(path))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"1\n" * 5)))
    with refusal("standard input", "limit of 8 bytes"):
        read_table("-")


@pytest.mark.parametrize("suffix", [".csv", ".npy", ".parquet"])
def test_integers_that_doubles_cannot_tell_apart(tmp_path, suffix):
    def read(offsets):
        path, frame = tmp_path / f"{offsets[-1]}{suffix}", pd.DataFrame({"t": 2**60 + np.array(offsets)})
        save = {".csv": frame.to_csv, ".parquet": frame.to_parquet, ".npy": lambda path, index: np.save(path, frame)}
        save[suffix](path, index=False)
        return select(read_table(str(path)))

    assert len(np.unique(read([1, 1, 5001]).values)) == 2
    with refusal(f"cannot tell {2**60 + 4} from {2**60}", "Subtract an offset"):
        read([0, 0, 4])
