"""Headers, totals, marks and identifiers: no row is dropped and nothing is clustered on a guess."""

import re

import numpy as np
import openpyxl
import pandas as pd
import pytest

from certiclust import InputError
from certiclust.files import parsing, read_items, read_table, select

SHOPS = "a,21,0.31\nb,34,0.42\nc,28,0.27\nd,45,0.38\ne,19,0.33\nf,39,0.39\n"
HEAD = "shop,sales,margin\n"
SPEND = [12.5, 80.25, 33.5, 7.75, 51.5, 64.25]


@pytest.fixture
def read(tmp_path):
    def read(content, suffix=".csv", choices=None, **options):
        path = tmp_path / f"data{suffix}"
        if suffix == ".xlsx":
            book = openpyxl.Workbook()
            for line in content.splitlines():
                book.active.append([float(c) if re.fullmatch(r"[\d.]+", c) else c or None for c in line.split(",")])
            book.save(path)
        else:
            path.write_text(content, encoding="utf-8")
        return select(read_table(path, **options), **choices or {})

    return read


def refusal(*parts):
    return pytest.raises(InputError, match=".*".join(map(re.escape, parts)))


def below(header, whole=False):
    """Four rows under a header whose first cell names them."""
    values = np.random.default_rng(0).uniform(300, 600, (4, header.splitlines()[-1].count(",")))
    rows = [
        ",".join([name, *(f"{v:.0f}" if whole else f"{v / 100:.2f}" for v in own)])
        for name, own in zip("ABCD", values, strict=True)
    ]
    return "\n".join([header, *rows])


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize(
    "header",
    [
        "country,2000,2010,2015,2020",
        "name,2024,2023",
        "name,2024",
        "name,2020,1990,2005",
        "sample,400,450,500",
        "shop,202310,202311",
        "day,20240131,20240229",
        "group,25%,50%,75%",
        ",0,1",
        "region,sales,sales\n,2023,2024",
        "region,sales,,cost,\nname,2023,2024,2023,2024",
        "region,low,high\nname,2023,2024",
    ],
)
def test_a_header_of_numbers_is_never_a_row(read, header, whole, suffix):
    line = header.count("\n") + 1
    try:
        assert len(read(below(header, whole), suffix).values) == 4
    except InputError as error:
        assert f"--header {line} for names" in str(error)
    assert len(read(below(header, whole), suffix, header=line).values) == 4


def test_years_need_no_option_and_an_outlier_below_a_header_is_data(read):
    assert read(below("country,2000,2010,2015,2020")).names == ["2000", "2010", "2015", "2020"]
    assert len(read("x,y\n900,5000\n1.5,2.5\n1.25,2.25\n1.75,2.75\n").values) == 4


@pytest.mark.parametrize("name", ["Somme", "Total", "Sum", "Mean", "All"])
def test_no_row_is_dropped_for_its_name(read, name):
    rows = f"Aisne,2024,531\nNord,2024,2608\nOise,2024,829\nPas-de-Calais,2024,1465\n{name},2024,570\n"
    assert len(read(f"name,year,people\n{rows}").values) == 5


def test_a_grade_called_average_is_data(read):
    assert len(read("grade,score\ngood,40\naverage,31\npoor,19\naverage,30\n").values) == 4


@pytest.mark.parametrize(
    "content",
    [
        f"{HEAD}{SHOPS}Total 2024,186,0.35\n",
        f"{HEAD}Total,186,2.1\n{SHOPS}",
        f"{HEAD}{SHOPS}Total,186,\nAverage,31,0.35\n",
        f"{HEAD}{SHOPS}Mean,31,0.35\nSD,10.2,0.06\n",
        f"{HEAD}{SHOPS}Min,19,0.27\nMax,45,0.42\nMean,31,0.35\n",
    ],
)
def test_a_named_total_that_matches_is_set_aside(read, content):
    assert read(content).values[:, 0].tolist() == [21, 34, 28, 45, 19, 39]


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (f"{HEAD}{SHOPS}Moyenne,31.0,0.35\nÉcart,10.22,0.056\n", 8),
        (f"{HEAD}{SHOPS}All stores,187,2.1\n", 8),
        (f"{HEAD}{SHOPS}合計,186,0.36\n", 8),
        (f"{HEAD}{SHOPS},186,0.35\n", 8),
        (f"{HEAD}Everywhere,186,0.35\n{SHOPS}", 2),
        (HEAD + SHOPS.replace("d,", "Subtotal,83,0.33\nd,") + "Subtotal,103,0.37\n", 5),
        (HEAD + SHOPS.replace("d,", "North,83,1\nd,") + "South,103,1.1\n", 5),
        (HEAD + "North,83,1\n" + SHOPS.replace("d,", "South,103,1.1\nd,"), 2),
    ],
)
def test_a_possible_total_is_asked_about(read, content, line):
    with refusal(f"line {line}", "--totals skip", "--totals keep"):
        read(content)
    assert read(content, totals="skip").values[:, 0].tolist() == [21, 34, 28, 45, 19, 39]
    assert len(read(content, totals="keep").values) == content.count("\n") - 1


def test_subtotals_and_their_grand_total(read):
    content = HEAD + SHOPS.replace("d,", "Subtotal,83,1\nd,") + "Subtotal,103,1.1\nGrand total,186,2.1\n"
    assert read(content, totals="skip").values[:, 0].tolist() == [21, 34, 28, 45, 19, 39]


@pytest.mark.parametrize(
    "values", [2 ** np.arange(20), [1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144], [10, 20, 30] * 30, [0, 2, 4, 6, 3]]
)
def test_a_series_is_no_total(read, values):
    assert len(read("x\n" + "\n".join(map(str, values))).values) == len(values)


def test_random_tables_seldom_need_an_option_and_never_lose_a_row(read):
    generator, refused = np.random.default_rng(0), 0
    draws = [
        lambda shape: generator.normal(size=shape).round(2),
        lambda shape: generator.integers(1, 6, shape),
        lambda shape: generator.lognormal(8, 1.5, shape).round(),
        lambda shape: generator.poisson(0.5, shape),
    ]
    for draw in draws * 50:
        frame = pd.DataFrame(draw((generator.integers(6, 60), generator.integers(1, 7)))).add_prefix("v")
        try:
            assert read(frame.to_csv(index=False)).values.tolist() == frame.to_numpy().tolist()
        except InputError:
            refused += 1
    assert refused <= 2


@pytest.mark.parametrize("bulk_bytes", [0, 10**9])
@pytest.mark.parametrize("separator", [";", "\t"])
def test_the_whole_file_decides_the_decimal_mark(read, monkeypatch, separator, bulk_bytes):
    monkeypatch.setattr(parsing, "BULK_BYTES", bulk_bytes)
    rows = "n;x\n" + "".join(f"a;{row // 3}\n" for row in range(2500))
    with refusal("line 2502", "may mean 1.1 or 1100"):
        read(f"{rows}b;1.100\n".replace(";", separator))
    assert read(f"{rows}b;1.100\nc;2,5\n".replace(";", separator)).values[-2:, 0].tolist() == [1100, 2.5]


@pytest.mark.parametrize(
    "content", ["n\tx\na\t850\nb\t920\nc\t9.100\nd\t9.400\n", "x\n850\n920\n9.125\n", "n\tx\na\t9.100\nb\t12.400\n"]
)
def test_thousands_or_decimals(read, content):
    with refusal("may mean 9.1", "--decimal"):
        read(content)
    assert read(content, decimal=",").values.max() > 9000


def test_a_fixed_format_of_three_decimals_needs_no_option(read):
    assert read("1.234\t5.678\n9.101\t2.500\n").values.tolist() == [[1.234, 5.678], [9.101, 2.5]]


@pytest.mark.parametrize(
    "cells",
    ["$1,050 $2,900 $51,200", "1,050.50 2,900.25 51,200.00", "1,150.50 2,900.25 51,200.00", "1,150 2,900 51,200"],
)
def test_one_column_is_not_split_at_its_commas(read, cells):
    content = "\n".join(["revenue", *cells.split()])
    try:
        assert read(content).values[-1].tolist() == [51200]
    except InputError as error:
        assert "line 2" in str(error)
    assert read(content, separator=";", decimal=".").values[-1].tolist() == [51200]


def test_columns_that_happen_to_look_like_thousands_stay_columns(read):
    assert read("74,85,123\n125,124,196\n").values.shape == (2, 3)


def with_column(name, cells):
    return f"{name},spend\n" + "".join(f"{cell},{spend}\n" for cell, spend in zip(cells, SPEND, strict=True))


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        (
            "Customer No|Account Number|InvoiceNo|userid|CUSTID|SKU|zip|Postal code|ORDERNO|Kundennummer Nr.|order_key",
            [10452, 98311, 10452, 55120, 73009, 20417],
        ),
        ("phone|contact", [f"+1212555{n:04}" for n in (111, 4000, 27, 9020, 550, 7000)]),
        ("OrderDate|day", [20240131, 20231201, 20240615, 20240131, 20220704, 20240229]),
        ("created_at|UpdatedAt|event_time", [1704067200 + 86400 * day for day in (3, 70, 1, 200, 41, 9)]),
        ("|Unnamed: 0|index", [0, 1, 2, 0, 1, 2]),
    ],
)
def test_identifiers_are_left_out_and_named(read, names, cells):
    for name in names.split("|"):
        dataset = read(with_column(name, cells))
        assert dataset.names == ["spend"] and dataset.describe()[2].startswith(f"Not used: {name}")


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        (
            "income|paid|Amount Paid|price|lines of code|sales to date|bid|number of visits",
            [52311, 98317, 41205, 55120, 73009, 20417],
        ),
        ("year", [2019, 2020, 2021, 2022, 2023, 2024]),
        ("rating|phone|key", [3, 1, 6, 2, 5, 4]),
        ("CompanySizeNumber", [5000, 20, 100, 20, 10000, 500]),
        ("revenue", [1200000000, 3400000000, 2100000000, 9000000000, 4500000000, 1100000000]),
    ],
)
def test_whole_measurements_stay_features(read, names, cells):
    for name in names.split("|"):
        assert read(with_column(name, cells)).names == [name, "spend"]


@pytest.mark.parametrize(
    "cells",
    [
        [4417123456, 9921004417, 1200345678, 5512349871, 7300112233, 2041799001],
        [44259, 44147, 43495, 44750, 43241, 44971],
    ],
)
def test_numbers_that_may_be_identifiers_or_dates_are_asked_about(read, cells):
    content = with_column("ref", cells)
    with refusal("column 'ref'", "--exclude", "--columns"):
        read(content)
    assert read(content, choices={"exclude": "ref"}).names == ["spend"]


def test_a_leading_zero_counts_wherever_it_is(read):
    rows = "".join(f"{80000 + row * 7 % 900},{row % 13}.5\n" for row in range(2100))
    assert read(f"area,x\n{rows}01067,3.5\n").names == ["x"]


@pytest.mark.parametrize("name", [None, "key2"])
def test_the_index_of_joined_frames(tmp_path, name):
    frame = pd.concat([pd.DataFrame({"spend": SPEND}), pd.DataFrame({"spend": SPEND[:3]})]).rename_axis(name)
    frame.to_parquet(tmp_path / "a.parquet")
    assert select(read_table(tmp_path / "a.parquet")).names == ["spend"]


@pytest.mark.parametrize("mark", ["-999", "-9999", "-999.0", "99999"])
def test_marks_of_missing_values(read, mark):
    content = with_column("depth", [31, mark, 48, mark, 12, 27])
    with refusal("line 3, column 'depth'", "--missing=", "--missing none"):
        read(content)
    assert read(content, choices={"drop_missing": True}, missing=mark).kept.tolist() == [0, 2, 4, 5]
    assert read(content, missing="none").values[1, 0] == float(mark)


def test_nines_among_like_values_are_values_and_any_text_can_be_a_mark(read):
    assert len(read(with_column("price", [499, 999, 199, 999, 799, 649])).values) == 6
    assert len(read(with_column("change", [-999, 1200, -450, 80, -720, 310])).values) == 6
    assert (
        len(read(with_column("a", [1, "n.d.", 3, 9, 2, 8]), choices={"drop_missing": True}, missing="n.d.").kept) == 5
    )


def test_both_parsers_keep_every_digit(read, monkeypatch):
    cells = ["0.000000000000000001636962", "0.30000000000000004", "123456789.12345678", "0.00000000012345678901234567"]
    monkeypatch.setattr(parsing, "BULK_BYTES", 0)
    assert read("\n".join(["x", *cells])).values[:, 0].tolist() == list(map(float, cells))


@pytest.mark.parametrize("separator", [" ", "\t", ",", ";"])
@pytest.mark.parametrize("quote", ['"', ""])
@pytest.mark.parametrize("header", [None, 1])
def test_r_leaves_its_row_names_without_a_name(read, separator, quote, header):
    content = '"x" "y"\n"3" 1.5 2\n"170" 4.25 7\n"41" 9 3\n'.replace(" ", separator).replace('"', quote)
    dataset = read(content, header=header)
    assert (dataset.names, dataset.values.tolist()) == (["x", "y"], [[1.5, 2], [4.25, 7], [9, 3]])


def test_a_name_that_two_columns_have_chooses_neither(read):
    with refusal("2 columns named 'x'", "1 or 3"):
        read("x,y,x\n1,2,3\n7,5,4\n", choices={"columns": "x"})
    assert read("x,y,x\n1,2,3\n7,5,4\n", choices={"columns": "3"}).values.tolist() == [[3], [4]]


@pytest.mark.parametrize("bulk_bytes", [0, 10**9])
def test_later_rows_overrule_the_first(tmp_path, monkeypatch, bulk_bytes):
    monkeypatch.setattr(parsing, "BULK_BYTES", bulk_bytes)
    path, values = tmp_path / "late.csv", np.random.default_rng(0).random(6000)
    path.write_text("a,b\n" + "".join(f"{v},{'pending' if i < 2100 else v}\n" for i, v in enumerate(values)))
    with pytest.raises(InputError, match=r"line 2, column 'b': 'pending'"):
        select(read_table(path))
    path.write_text("a,b\n" + "".join(f"{v},{'05' if i < 2100 else v}\n" for i, v in enumerate(values)))
    assert select(read_table(path)).names == ["a", "b"]


def test_a_late_mark_in_a_matrix_is_doubted(tmp_path):
    rows = [[str(abs(i - j)) for j in range(40)] for i in range(40)]
    rows[38][39] = rows[39][38] = "1,234"
    (path := tmp_path / "late.csv").write_text("\n".join(map(";".join, rows)))
    with pytest.raises(InputError, match=r"line 39: '1,234' may mean"):
        read_items(path, kind="matrix")
