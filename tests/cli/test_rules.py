"""Rules on the command line reach the solver, and what comes of them reaches the user."""

import json
from pathlib import Path

import numpy as np
import pytest

from certiclust import InputError
from certiclust.cli.rules import balanced_limits
from certiclust.files import read_table, select
from certiclust.records.links import read_links

SHOPS = "shop,x,y,hours,chain\nEly,0,0,5,\nRye,1,0,1,a\nWem,2,0,1,\nAyr,3,0,1,\nUsk,10,0,1,A\nRum,11,0,1,\n"
SOLVE = "solve shops.csv --columns x,y"


@pytest.fixture(autouse=True)
def shops(run):
    Path("shops.csv").write_text(SHOPS)


@pytest.mark.parametrize(
    ("rules", "labels", "cost"),
    [
        ("--balance 0", [0, 0, 0, 1, 1, 1], 40),
        ("--size-min 3", [0, 0, 0, 1, 1, 1], 40),
        ("--size-max 1,5", [1, 1, 1, 1, 1, 0], 62.8),
        ("--size-column hours --balance 0", [0, 1, 1, 1, 1, 1], 89.2),
        ("--together chain", [0, 0, 0, 0, 0, 1], 62.8),
        ("--links links.csv", [0, 0, 0, 1, 1, 1], 40),
        ("--outliers 17% --fixed-centers depot.csv", [0, 0, 0, -1, 1, 1], 5.5),
    ],
)
def test_each_rule_gives_its_optimum(run, rules, labels, cost):
    record = json.loads(run(f"{SOLVE} -k 2 {rules} --json", links="Wem,Ayr,cannot\n", depot="Y,X\n0,0\n").out)
    assert (record["labels"], record["objective"]) == (labels, pytest.approx(cost))
    free = 2.5 if "outliers" in rules else 5.5
    assert record["without_rules"]["change_at_least"] <= cost / free - 1 + 1e-9
    assert record["without_rules"]["change_at_most"] >= cost / free - 1 - 1e-9
    assert record["without_rules"]["objective"] == pytest.approx(free)


def test_the_report_the_rows_and_the_picture_show_the_rules(run):
    rules = "--size-column hours --size-max 6 --outliers 1 --fixed-centers depot.csv"
    out, err = run(f"solve shops.csv -k 2 {rules} -o out.csv --plot out.svg", depot="name,x,y\nHub,0,0\n")
    words = " ".join(out.split())
    assert "hours (sizes)" in err and "0 3 50.0% 3 fixed" in words and "2 clusters under the rules" in words
    assert "a load of at most 6, 1 fixed centre, 1 outlier. The outliers have the label -1: line 2 (Ely)." in words
    rows = Path("out.csv").read_text().splitlines()
    assert rows[0].endswith("cluster,cluster_load,cluster_center,outlier")
    assert (rows[1], rows[3]) == ("Ely,0,0,5,,-1,,,yes", "Wem,2,0,1,,0,3,fixed,no")
    assert all(text in Path("out.svg").read_text() for text in ("outlier", "fixed centre", "0: load 3"))
    assert json.loads(run(f"audit out.csv {rules} --json").out)["moved"] == []


def test_outliers_alone_are_compared_with_all_rows(run):
    assert "Leaving out the outliers saves 54.5% to 54.6%" in " ".join(run(f"{SOLVE} -k 2 --outliers 1").out.split())


def test_a_sweep_balances_each_k_and_assign_says_what_the_rules_bound(run):
    Path("saved.json").write_text(out := run(f"{SOLVE} -k 2-3 --balance 0 --json").out)
    assert [result["loads"] for result in json.loads(out)["results"]] == [[3, 3], [2, 2, 2]]
    out, err = run("assign saved.json shops.csv -k 2")
    assert "rules bound only the rows that were fitted" in err and "Ayr,3,0,1,,0" in out


def test_export_keeps_the_limits_in_the_users_units(run):
    command = "export shops.csv --columns x,y -k 2 --weight-column hours --size-max 7 --rescale -o m.lp"
    run(command)
    row = Path("m.lp").read_text().split("size_max")[1].split("\n\n")[0]
    assert "+5" in row and row.split()[-1] in ("7", "7.0")
    assert "applies only to --model mssc" in run(f"{command} --model peng-wei", 2).err


@pytest.mark.parametrize(
    ("share", "sizes", "outliers", "limits"),
    [
        (0, [1] * 10, 0, (3, 4)),
        (0, [0.5] * 10, 1, (1.5, 1.5)),
        (0.1, [1] * 300, 0, (90, 110)),
        (0, [10, 20, 30, 40], 0, (30, 40)),
        (0.5, [0.5, 1, 1.5], 0, (0.5, 1.5)),
    ],
)
def test_the_limits_of_a_balance(share, sizes, outliers, limits):
    assert balanced_limits(share, np.array(sizes, float), outliers, 3) == pytest.approx(limits)


@pytest.mark.parametrize(
    "text",
    [
        "1,2,must\n1,3,cannot\n",
        "Links of May\n\na;b;kind;note\nely;Rye ;Must-link;x\nEly;Wem;APART;\n",
        ",a,b,kind\n0,1.0,2,together\n1,1,3,cannot_link\n",
        "must Ely Rye\ncannot Ely Wem\n",
    ],
)
def test_links_as_people_write_them(text):
    Path("links.csv").write_text(text)
    links = read_links("links.csv", select(read_table("shops.csv")), None, None)
    assert (links.must.tolist(), links.cannot.tolist()) == ([[0, 1]], [[0, 2]])


def test_identifiers_that_could_be_row_numbers_must_be_named():
    Path("t.csv").write_text("id,x\n2,0.5\n3,\n1,4.5\n")
    Path("links.csv").write_text("1,3,must\n")
    dataset = select(read_table("t.csv"), drop_missing=True)
    with pytest.raises(InputError, match="--id-column id, or --id-column row"):
        read_links("links.csv", dataset, None, None)
    with pytest.raises(InputError, match="'3' is left out for a missing value"):
        read_links("links.csv", dataset, "id", None)
    assert read_links("links.csv", dataset, "row", None).must.tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("options", "links", "message"),
    [
        ("--size-max 2", "", "2 clusters × 2 rows is less than the 6 rows: raise --size-max"),
        ("--balance 0 --size-min 1", "", "--balance sets both limits"),
        ("--links links.csv", "1,2,must\n2,3,must\n1,3,cannot\n", "line 2 (Ely) - line 3 (Rye) - line 4 (Wem)"),
        ("--links links.csv", "0,1,must\n", "line 1: no rows of shops.csv have the number '0'"),
        ("--links links.csv", "Ely,Rye,mist\nEly,Wem,must\n", "line 1: a link is two rows and the word"),
        ("--links links.csv", "1,2,3,must\n", "more than two cells before its kind"),
        ("--fixed-centers links.csv", "x,y\n1,2\n3,\n", "line 3: a value is missing. A centre"),
        ("--links links.csv", "Ely,Rye\n", "holds no link"),
        ("--links links.csv -o links.csv", "1,2,must\n", "already an input"),
        ("--fixed-centers links.csv", "x,z\n1,2\n", "no column 'y'"),
        ("--outliers 1 --stability", "", "does not go with rules"),
    ],
)
def test_refusals_speak_of_flags_and_lines(run, options, links, message):
    assert message in run(f"{SOLVE} -k 2 {options}", 2, links=links).err


def test_compare_holds_every_method_to_the_rules(run):
    printed = run("compare shops.csv --columns x,y -k 2 --size-min 3 --methods auto,bnb,highs-oa --json").out
    assert [method["objective"] for method in json.loads(printed)["methods"]] == pytest.approx([40] * 3)
