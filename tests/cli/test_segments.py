"""From a raw table to labelled rows, and from there to the next table."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

generator = np.random.default_rng(0)
CLIENTS = pd.DataFrame(
    {
        "tier": generator.choice(["gold", "plain"], 60),
        "client": [f"c{row}" for row in range(60)],
        "pay": np.where(generator.random(60) < 0.1, np.nan, generator.lognormal(6, 1, 60).round()),
        "age": generator.integers(20, 70, 60),
        "home": generator.choice(["rent", "own", ""], 60),
        "lat": generator.uniform(-20, -15, 60).round(3),
        "lon": (generator.uniform(357, 363, 60) % 360 - 180).round(3),
    }
)
TEXT, SHUFFLED = CLIENTS.to_csv(index=False), CLIENTS.iloc[::-1, ::-1].to_csv(index=False)
MIXED = "--columns pay,age --log pay --categories home --impute"


def saved(run, command):
    Path("saved.json").write_text(out := run(f"{command} --json", old=TEXT).out)
    return json.loads(out, parse_constant=pytest.fail)


@pytest.mark.parametrize(
    "steps",
    [
        MIXED,
        "--columns lon,lat",
        "--columns age --geo lat,lon",
        "--columns pay --log pay --impute",
        "--columns tier,home --categories tier,home --impute",
    ],
)
def test_assign_and_audit_replay_the_steps_on_reordered_rows_and_columns(run, steps):
    result = saved(run, f"solve old.csv -k 3 --gap 5% {steps} --plot p.png")
    again = json.loads(run("assign saved.json new.csv --json -o out.csv --distance", new=SHUFFLED).out)
    assert (again["labels"][::-1], again["warnings"], result["format_version"]) == (result["labels"], [], 2)
    audited = json.loads(run("audit out.csv --saved saved.json --gap 5% --json").out)
    assert audited["objective"] == pytest.approx(result["objective"]) == again["objective"]
    assert "(earlier output)" in run("audit out.csv --impute --gap 50%").err
    assert "cost" in run(f"solve old.csv -k 3 --gap 50% {steps} --init saved.json").out


def test_the_report_is_in_the_files_units(run):
    out = run(f"solve old.csv -k 2 --gap 5% {MIXED} --describe tier --stability 2 -o o.parquet", old=TEXT).out
    rows, words = pd.read_parquet("o.parquet"), " ".join(out.split())
    means, gold = rows.groupby("cluster")["pay"].mean(), (rows["tier"] == "gold").groupby(rows["cluster"]).mean()
    assert f"pay mean {means[0]:,.0f} {means[1]:,.0f}" in words and f"tier gold {gold[0]:.0%} {gold[1]:.0%}" in words
    assert "(c" in out and "(gold)" not in out and "in 2 resamples" in words
    assert rows["home"].tolist() == CLIENTS["home"].tolist()


def test_a_logged_column_is_judged_on_its_own_scale_and_drawn_in_its_own_units(run):
    debts = "who,debt\nA,0\nB,0\nC,\nD,90\nE,200\nF,150\nG,90000\n"
    out, err = run("solve t.csv -k 3 --log debt --impute --plot p.svg", t=debts)
    assert "low debt" in out and "Warning" not in err and "10,000" in Path("p.svg").read_text()


def test_the_date_line_cuts_no_cluster(run):
    fiji = "Latitude,Longitude\n-17,179.9\n-17,-179.9\n-17,170\n"
    record = json.loads(run("solve fiji.csv -k 2 --json", fiji=fiji).out)
    assert record["labels"] == [0, 0, 1] and abs(record["centers"][0][1]) == pytest.approx(180)
    assert "10.6     10.6" in run("solve fiji.csv -k 2").out
    assert json.loads(run("solve fiji.csv -k 2 --flat --json").out)["labels"] == [1, 0, 1]


@pytest.mark.parametrize(("column", "factor"), [("age", 12), ("age", 1 / 12), ("pay", 0.001)])
def test_assign_says_when_a_column_is_in_other_units(run, column, factor):
    saved(run, "solve old.csv -k 2 --columns pay,age --impute --standardize")
    err = run("assign saved.json new.csv", new=CLIENTS.assign(**{column: CLIENTS[column] * factor}).to_csv()).err
    assert f"most values of {column} now lie" in err and err.count("now lie") == 1 and "earlier" in err


def test_a_few_ordinary_rows_raise_no_alarm_and_a_far_one_does(run):
    saved(run, "solve old.csv -k 2 --columns pay,age --impute --standardize")
    assert "Warning" not in run("assign saved.json new.csv", new="pay,age\n300,20\n500,21\n").err
    assert "100% of the new rows lie farther" in run("assign saved.json new.csv", new="pay,age\n300,900\n").err


@pytest.mark.parametrize(
    "options",
    [
        "--metric gower --impute",
        "--metric haversine --geo lat,lon --method median",
        "--metric seuclidean --columns age,lat --matching ks",
        MIXED,
    ],
)
def test_a_saved_map_places_its_own_rows_again(run, options):
    out = run(f"som old.csv --map 3x3 {options} --regions 2 --save map.json -o fitted.csv", old=TEXT).out
    run("assign map.json new.csv -o placed.csv", new=SHUFFLED)
    fitted, placed = pd.read_csv("fitted.csv"), pd.read_csv("placed.csv")
    assert placed[fitted.columns][::-1].reset_index(drop=True).equals(fitted) and "region  rows" in out


def test_a_saved_map_of_words(run):
    words = "word\ncat\nbat\nhat\ndog\nfog\nlog\n"
    units = json.loads(run("som words.csv --map 1x2 --jobs 1 --save map.json --json", words=words).out)["labels"]
    assert json.loads(run("assign map.json new.csv --json", new="word\nmat\nbog\n").out)["labels"] == units[::3]
    record = json.loads(Path("map.json").read_text())
    record["codebook"]["units"][0] = 9
    Path("map.json").write_text(json.dumps(record))
    assert "do not fit its grid" in run("assign map.json new.csv", 2).err


@pytest.mark.parametrize(("column", "title"), [("tier", "Commonest tier"), ("pay", "Mean pay")])
def test_a_map_is_coloured_by_any_column(run, column, title):
    run(f"som old.csv --map 2x2 --columns age,lat --regions 2 --color {column} --plot map.svg", old=TEXT)
    assert title in (picture := Path("map.svg").read_text()) and "region 1" in picture
