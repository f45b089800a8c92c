"""A file as people really save it gives the same features as a clean one."""

import io
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

from certiclust.files import parsing, read_table, select
from certiclust.files.numbers import UNREADABLE, parse, parse_column

VALUES = [[1234.5, 2], [-3.25, 40], [5.5, 6000]]
BODY = "Anna,1234.5,2\nBjörn,-3.25,40\nCy,5.5,6000\n"
CLEAN = f"name,größe,y\n{BODY}"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SPACED = "1234.5 2\n-3.25 40\n5.5 6000\n"

WITH_HEADER = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "   "),
    "space after the comma": CLEAN.replace(",", ", "),
    "decimal commas": GERMAN,
    "decimal commas between spaces": GERMAN.replace(";", " "),
    "decimal commas in quotes": 'name,größe,y\nAnna,"1234,5",2\nBjörn,"-3,25",40\nCy,"5,5",6000\n',
    "thousands points": GERMAN.replace("1234", "1.234").replace("6000", "6.000"),
    "thousands spaces": GERMAN.replace("1234", "1\u00a0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"').replace("6000", '"6,000"'),
    "money": CLEAN.replace("1234.5", '"$1,234.50"').replace("-3.25", "($3.25)").replace("5.5", "$5.50"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "quotes": CLEAN.replace("Anna", '"Anna, ""the first""\nof 3"').replace("40", '"40"'),
    "blank rows": "\n" + CLEAN.replace("Cy", "\n  \n,,\nCy") + ",,\n\n",
    "empty last column": CLEAN.replace("\n", ",\n"),
    "empty last column without a name": "name,größe,y\n" + BODY.replace("\n", ",\n"),
    "title": f"Survey of 2024\n\n{CLEAN}",
    "title with separators": f"Survey,,\n{CLEAN}",
    "export details": f"Exported by,Bob\nRows,3\n\n{CLEAN}",
    "Excel's sep line": f"sep=;\n{GERMAN}",
    "comments": f"# made on 1 2 2024\n{CLEAN}",
    "group names": f",body,\n{CLEAN}",
    "units": f"name,größe,y\n,cm,kg\n{BODY}",
    "totals": f"{CLEAN}Total,1236.75,6042\n",
    "total and mean": f"{CLEAN}Total,1236.75,6042\nAverage,412.3,2014\n",
    "footnote": f"{CLEAN}\nSource: a survey,,\n",
    "code fence": f"```\n{CLEAN}```\n",
    "pandas' index": ",größe,y\n0,1234.5,2\n1,-3.25,40\n2,5.5,6000\n",
    "R's row names": '"größe" "y"\n"1" 1234.5 2\n"2" -3.25 40\n"3" 5.5 6000\n',
    "identifiers": "CustomerID,größe,y\n17,1234.5,2\n4,-3.25,40\n17,5.5,6000\n",
    "dates as serial numbers": "Order date,größe,y\n45293,1234.5,2\n45355,-3.25,40\n45418,5.5,6000\n",
    "postcodes": "zip,größe,y\n01067,1234.5,2\n80331,-3.25,40\n10115,5.5,6000\n",
    "earlier labels": "größe,y,cluster\n1234.5,2,0\n-3.25,40,0\n5.5,6000,1\n",
    "NumPy's header": f"# größe y\n{SPACED}",
    "dates with spaces": CLEAN.replace(",", "\t").replace("Anna", "1 Jan 2024").replace("Björn", "2 Jan 2024"),
}
WITHOUT_HEADER = {
    "commas": BODY,
    "title": f"Survey\n{BODY}",
    "typographic minus": SPACED.replace(" ", ",").replace("-", "−"),
    "spaces": SPACED,
    "aligned": "  1234.5\t2\n   -3.25\t\t40 \n     5.5\t6000\n",
    "doubled tabs": "1234.5\t2\n-3.25\t\t40\n5.5\t6000\n",
    "n d": f"3 2\n{SPACED}",
    "exponents": "1.2345e3,2E0\n-325e-2,+40\n.55e1,6000.\n",
}


@pytest.fixture(params=["row by row", "in bulk"])
def read(request, tmp_path, monkeypatch):
    """Every form goes through both parsers, in batches smaller than the file."""
    monkeypatch.setattr(parsing, "BATCH_CELLS", 6)
    if request.param == "in bulk":
        monkeypatch.setattr(parsing, "BULK_BYTES", 0)

    def read(content, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return read


@pytest.mark.parametrize("form", WITH_HEADER)
def test_forms_with_a_header(read, form):
    dataset = select(read(WITH_HEADER[form]))
    assert dataset.names == ["größe", "y"]
    assert dataset.values.tolist() == VALUES


@pytest.mark.parametrize("form", WITHOUT_HEADER)
def test_forms_without_a_header(read, form):
    dataset = select(read(WITHOUT_HEADER[form]))
    assert dataset.table.header is None
    assert dataset.values.tolist() == VALUES


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("0,0\n0,1\n4,0\n4,1\n", [[0, 0], [0, 1], [4, 0], [4, 1]]),
        ("0,1\n0,0\n4,0\n4,1\n", [[0, 1], [0, 0], [4, 0], [4, 1]]),
        ("0,1\n0.5,1.0\n2.0,3.0\n", [[0.5, 1], [2, 3]]),
        (",0,1\n0,5,1\n1,2,3\n", [[5, 1], [2, 3]]),
        ("country,2019,2020\nPeru,5,1\nChad,2,3\n", [[5, 1], [2, 3]]),
        ("country,area,2020\nPeru,5,1\nChad,2,3\n", [[5, 1], [2, 3]]),
        ("Ann,1990,1995\nBo,1980,2001\n", [[1990, 1995], [1980, 2001]]),
        ("2 3\n1 2 3\n4 5 7\n", [[1, 2, 3], [4, 5, 7]]),
        ("7 2\n1 2\n4 5\n", [[7, 2], [1, 2], [4, 5]]),
        ("body mass\n3\n1.5\n", [[3], [1.5]]),
        ("height\n1,5\n2\n3\n", [[1.5], [2], [3]]),
        ("1\n2\n3\n4\n5\n6\n", [[1], [2], [3], [4], [5], [6]]),
        ("x,y\n1,5\n2,3\n3,9\n4,9\n5,0\n", [[1, 5], [2, 3], [3, 9], [4, 9], [5, 0]]),
        ("1,5\n2,3\n3,9\n4,9\n5,0\n", [[5], [3], [9], [9], [0]]),
        ("a,1,1\nb,2,2\nc,3,3\n", [[1, 1], [2, 2], [3, 3]]),
        ("firm,sales\nBP,7\nEni,4\nTotal,9\n", [[7], [4], [9]]),
    ],
)
def test_numbers_are_told_from_headers_row_numbers_and_totals(read, content, values):
    assert select(read(content)).values.tolist() == values


@pytest.mark.parametrize(
    ("cell", "mark", "value"),
    [
        ("12%", ".", 0.12),
        ("−1,5 €", ",", -1.5),
        ("3.25-", ".", -3.25),
        ("1'234.5", ".", 1234.5),
        ("12,34,567", ".", 1234567),
        ("1,23", ".", None),
        ("0,123", ".", None),
        ("31.01.2024", ",", None),
        ("2024-01", ".", None),
        ("1_000", ".", None),
        ("$", ".", None),
        ("e5", ".", None),
    ],
)
def test_spellings_of_numbers(cell, mark, value):
    assert parse(cell, mark) == value


def test_options_settle_what_the_file_cannot(read):
    assert select(read("x;y\n1.234;5\n", decimal=",")).values.tolist() == [[1234, 5]]
    assert select(read("height\n1,75\n1,82\n", separator=";")).values.tolist() == [[1.75], [1.82]]
    assert select(read("7,3\n1,2\n", header=1)).names == ["7", "3"]
    assert select(read("0,1\n0.5,1.5\n", header=0)).values.tolist() == [[0, 1], [0.5, 1.5]]
    assert select(read(GERMAN.encode("cp1252"), encoding="cp1252")).names == ["größe", "y"]
    assert select(read("身長\n1\n".encode("shift_jis"), encoding="shift_jis")).names == ["身長"]


def test_rows_with_gaps_are_dropped_only_for_the_columns_in_use(read):
    table = read("name,x,y,z\na,NA,NA,NA\nb,1,2,\nc,3,4\nd,5,6,7\n")
    assert select(table, drop_missing=True).kept.tolist() == [3]
    assert select(table, exclude=["z"], drop_missing=True).kept.tolist() == [1, 2, 3]


def test_columns_go_by_name_number_or_range(read):
    table = read('id,"a, b",Size ,2,e\n9,1,2,3,4\n')
    assert select(table, ["a, b", "size,id"]).values.tolist() == [[1, 2, 9]]
    assert select(table, ["2"]).values.tolist() == [[3]]
    assert select(table, ["3-5"], exclude=["e"]).values.tolist() == [[2, 3]]


def test_standardizing_with_weights_equals_repeating_rows(read):
    weighted = select(read("x,c,w\n1,0.1,2\n5,0.1,1\n9,7,0\n"), weight_column="w", standardize=True)
    assert weighted.points[[0, 0, 1], 0] == pytest.approx((np.array([1, 1, 5]) - 7 / 3) / np.std([1, 1, 5]))
    assert weighted.points[:2, 1] == pytest.approx(0)
    assert weighted.scaling.undo(weighted.points) == pytest.approx(weighted.values)


def test_description_names_what_was_used_and_what_was_not(read):
    table = read("Survey\n\nid,name,x,y,w\n1,a,1,2,1\n2,b,,3,1\n")
    assert select(table, weight_column="w", drop_missing=True).describe()[1:] == [
        "Columns used: x, y.",
        "Not used: id (identifiers), name (text), w (weights).",
        "Not data: line 1.",
        "Rows left without a cluster for their missing values: 1.",
    ]


def test_a_column_that_looks_like_a_class_is_pointed_out(read):
    table = read("".join(f"{row / 7},{row % 3}\n" for row in range(30)))
    assert select(table).describe()[-1] == "If column 2 (3 different whole numbers) is a class, --exclude it."


def test_bulk_parser_takes_plain_files_and_agrees_to_the_digit(tmp_path, monkeypatch):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 2)).round(9), columns=["x", "y"]).assign(name="a, b")
    frame.loc[7, "y"] = np.nan
    frame.to_csv(tmp_path / "data.csv", sep=";", decimal=",")
    monkeypatch.setattr(parsing, "BULK_BYTES", 0)
    monkeypatch.delattr(parsing, "_parse_in_batches")
    dataset = select(read_table(str(tmp_path / "data.csv")), drop_missing=True)
    assert dataset.values.tolist() == frame.dropna()[["x", "y"]].to_numpy().tolist()


def test_tsplib(read):
    content = "NAME : t\nDIMENSION: 3\nNODE_COORD_SECTION\n001 1.2345e3 2\n2 -3.25 40\n 3 5.5 6000\nEOF\n"
    dataset = select(read(content, "t.TSP"))
    assert (dataset.names, dataset.values.tolist()) == (["x", "y"], VALUES)


def test_npy_of_one_or_two_dimensions(tmp_path):
    np.save(tmp_path / "table.npy", np.asfortranarray(VALUES, dtype=">f4"))
    np.save(tmp_path / "line.npy", np.arange(6))
    assert select(read_table(str(tmp_path / "table.npy"))).values.tolist() == VALUES
    assert select(read_table(str(tmp_path / "line.npy"))).values.shape == (6, 1)


def test_parquet_without_its_index(tmp_path):
    pd.read_csv(io.StringIO(CLEAN)).set_axis([7, 3, 9]).to_parquet(tmp_path / "data.parquet")
    dataset = select(read_table(str(tmp_path / "data.parquet")))
    assert (dataset.names, dataset.values.tolist()) == (["größe", "y"], VALUES)


def test_workbook_with_a_title_a_margin_and_several_sheets(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Survey"], [], [None, "name", "x", "y"], *([None, "a", *values] for values in VALUES)):
        (book["Data"] if "Data" in book else book.create_sheet("Data")).append(row)
    book.create_sheet("Other").append([1.234, "5,5"])
    book.create_sheet("Read me", 0).append(["Version", 2])
    book.save(path := str(tmp_path / "data.xlsx"))
    assert select(read_table(path)).values.tolist() == VALUES
    assert select(read_table(path, sheet="other")).values.tolist() == [[1.234, 5.5]]


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(GERMAN.encode())))
    assert select(read_table("-")).values.tolist() == VALUES


def test_totals_and_notes_are_found_below_a_long_table(read):
    rows = "".join(f"a,{row % 7},2\n" for row in range(2100))
    table = read(f"name,x,y\n{rows}Total,6300,4200\n\nSource,,\nA survey,,\n")
    assert (table.n_rows, [row.line for row in table.margin]) == (2100, [2102, 2104, 2105])


@pytest.mark.parametrize("last", ["$9,876.50", "", "$0,876.50", "$98,76.50", "1\x002", "5 %"])
def test_a_column_of_money_is_read_as_its_cells_are(last):
    cells = [f"${amount:,.2f}" for amount in range(950, 1050)] + [last]
    expected = [parse(cell, ".") or (UNREADABLE if cell else np.nan) for cell in cells]
    np.testing.assert_array_equal(parse_column(cells, "."), expected)
