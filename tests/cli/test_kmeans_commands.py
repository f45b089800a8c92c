"""solve, assign, audit and instances, as a user types them."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from distributed import LocalCluster

from certiclust import _solve
from certiclust.cli import COMMANDS, search

SHOPS = "id,shop,size,sales\n7,Ely,10,1000\n8,Rye,12,1200\n9,Wem,NA,900\n4,Ayr,50,1100\n5,Usk,52,1300\n"
SOLVE = "solve shops.csv --drop-missing --standardize"


@pytest.fixture(autouse=True)
def shops(run):
    Path("shops.csv").write_text(SHOPS)


def test_from_a_file_to_labelled_rows_and_a_figure(run):
    out, err = run(f"{SOLVE} -k 2 -o out.csv --plot out.png --keep-tree")
    assert [line.rpartition(",")[::2] for line in Path("out.csv").read_text().splitlines()] == list(
        zip(SHOPS.splitlines(), ["cluster", "0", "0", "", "1", "1"], strict=True)
    )
    assert out.startswith("optimal: 2 clusters") and "line 2 (7)" in out
    assert "Columns used, standardized: size, sales." in err and "\r" not in err
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")


def test_json_has_the_results_fields_in_the_users_units(run):
    record = json.loads(run(f"{SOLVE} -k 2 --json --keep-tree").out)
    assert (record["format_version"], record["status"], record["labels"]) == (1, "optimal", [0, 0, None, 1, 1])
    assert np.array(record["centers"]) == pytest.approx(np.array([[11, 1100], [51, 1200]]))
    assert record["gap"] == pytest.approx(1 - record["lower_bound"] / record["objective"])
    assert record["history"][-1]["objective"] == record["objective"] and record["tree"][0]["parent"] is None


def test_rows_on_standard_output_push_the_report_aside(run):
    out, err = run("solve shops.csv -k 2 --columns size --weight-column sales --drop-missing -o -")
    assert out.splitlines()[1] == "7,Ely,10,1000,0" and "10 to 12" in err and "50 to 52" in err


def test_sweep(run):
    out, _ = run(f"{SOLVE} -k 1-2,4 -o out.csv --plot elbow.svg")
    assert [line.split()[0] for line in out.splitlines()[:4]] == ["k", "1", "2", "4"]
    assert Path("out.csv").read_text().splitlines()[0].endswith("sales,cluster_k1,cluster_k2,cluster_k4")
    assert "silhouette" in Path("elbow.svg").read_text()


def test_assign_finds_columns_by_name_and_keeps_the_saved_scaling(run):
    Path("saved.json").write_text(run(f"{SOLVE} -k 1-2 --json").out, encoding="utf-16")  # As PowerShell redirects.
    Path("may.csv").write_text("Sales;note;SIZE\n1300;a;11\n1000;b;51\n")  # Unscaled, the sales would decide.
    assert run("assign saved.json may.csv -k 2").out == "Sales;note;SIZE;cluster\n1300;a;11;0\n1000;b;51;1\n"
    again = json.loads(run("assign shops.csv saved.json -k 2 --drop-missing --json").out)
    saved = json.loads(Path("saved.json").read_bytes())["results"][1]
    assert (again["labels"], again["objective"]) == (saved["labels"], pytest.approx(saved["objective"]))
    assert "holds k = 1, 2: choose one with -k" in run("assign saved.json may.csv", 2).err


def test_assign_without_names_goes_by_position_only_if_the_shapes_agree(run):
    Path("old.txt").write_text("0 7\n9 7\n")
    Path("new.txt").write_text("5 8 7\n")
    Path("saved.json").write_text(run("solve old.txt -k 2 --json").out)
    assert run("assign saved.json old.txt").out == "0 7 0\n9 7 1\n"
    assert "--columns" in run("assign saved.json new.txt", 2).err
    assert run("assign saved.json new.txt --columns 2-3").out == "5 8 7 1\n"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 3}, "format version 3"),
        ({"scaled_centers": [[1]]}, "one finite number for each"),
        ({"scaling": 3}, "is not a result"),
        ({"columns": ["size", "staff"]}, "no column 'staff'"),
    ],
)
def test_assign_refuses_a_result_that_does_not_fit(run, change, message):
    Path("saved.json").write_text(json.dumps(json.loads(run(f"{SOLVE} -k 2 --json").out) | change))
    assert message in run("assign saved.json shops.csv --drop-missing", 2).err


def test_audit_of_a_column(run):
    Path("mine.csv").write_text("x,cluster\n0,7\n1,7\n2,3\n5,\n10,3\n11,3\n")
    assert "line 5 has no label" in run("audit mine.csv", 2).err
    out, err = run("audit mine.csv --drop-missing -o out.csv --plot out.pdf")
    assert "Columns used: x." in err and "at least 1,860%" in out and "These move: line 4." in out
    assert Path("out.csv").read_text().splitlines()[2:5] == ["1,7,7,no", "2,3,7,yes", "5,,,"]
    assert Path("out.pdf").exists()


@pytest.mark.parametrize(
    "labels",
    ["big one\nbig one\nb\nb\n", "group\na\na\nb\nb\n", ",0\n0,0\n1,0\n2,1\n3,1\n", "label,x\na,1\na,1\nb,1\nb,1\n"],
)
def test_audit_of_a_file_of_labels(run, labels):
    Path("x.txt").write_text("0\n1\n2\n10\n")
    Path("labels.csv").write_text(labels)
    record = json.loads(run("audit x.txt --labels labels.csv --json").out)
    assert (record["objective"], record["best"]["objective"], record["moved"]) == (32.5, 2, [2])
    assert "one label for each row" in run("audit iris --labels labels.csv", 2).err


def test_every_search_option_reaches_the_solver(run, monkeypatch):
    def spy(*arguments, **options):
        seen.update(options)
        return solve(*arguments)

    seen, solve = {}, _solve.solve
    monkeypatch.setattr(_solve, "solve", spy)
    Path("start.csv").write_text("sales,size\n1150,31\n1150,0\n")
    run(
        f"{SOLVE} -k 2 --gap 1% --time-limit inf --node-limit 3 --bound lb2 --heuristic ub1 --backend pyomo "
        "--group-size 2 --grouping adaptive --jobs 1 --seed 5 --keep-tree --init start.csv"
    )
    assert seen.pop("init")[0].tolist() == [0, 0] and callable(seen.pop("callback"))
    assert seen == {
        "gap": 0.01, "time_limit": np.inf, "node_limit": 3, "bound": "lb2", "heuristic": "ub1",
        "backend": "pyomo", "group_size": 2, "grouping": "adaptive", "n_jobs": 1, "random_state": 5, "keep_tree": True,
        "executor": None, "certificate": None, "resume": None,
    }  # fmt: skip


def test_scheduler(run, monkeypatch):
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, dashboard_address=None) as cluster:
        address = cluster.scheduler_address
        assert run(f"solve iris -k 3 --scheduler {address}").out.startswith("optimal: 3 clusters, cost 78.85144")
    monkeypatch.setattr(search, "SCHEDULER_SECONDS", 0.1)
    assert "no Dask scheduler answers" in run(f"solve iris -k 3 --scheduler {address}", 2).err


@pytest.mark.parametrize("k", ["2", "2-3"])
def test_an_interrupted_run_still_writes_its_rows(run, monkeypatch, k):
    def interrupted_search(prepared, k, options, clock, *rest):
        clock.interrupted = True
        return real(prepared, k, options, clock, *rest)

    real = _solve.search
    monkeypatch.setattr(_solve, "search", interrupted_search)
    assert "interrupted" in run(f"solve iris -k {k} -o out.csv", 130).out
    assert len(Path("out.csv").read_text().splitlines()) == 151


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("solve absent.csv -k 2", "there is no file absent.csv"),
        ("solve . -k 2", "Is a directory"),
        ("solve shops.csv -k 2", "line 4, column 'size'"),
        ("solve iris -k 0", "-k takes a whole number of at least 1"),
        ("solve iris -k 5-2", "a range such as 2-10"),
        ("solve iris -k 2-99999999999", "above the number of rows, 150"),
        ("solve iris -k 2 --gap 0", "--gap 0.0 is below the allowance"),
        ("solve iris -k 2 --jobs 0", "--jobs must be"),
        ("solve iris -k 2 --seed -1", "--seed must be"),
        ("solve iris -k 2 --group-size 3", "--group-size and --grouping apply only to --bound lb2"),
        ("solve iris -k 2 -o absent/out.csv", "no folder"),
        ("solve shops.csv -k 2 -o ./shops.csv", "already an input"),
        ("solve iris -k 2 -o a.pdf --plot a.pdf", "cannot be written as .pdf"),
        ("solve iris -k 2 --plot out.doc", "no format for a picture"),
        ("solve iris -k 2 -o - --json", "both go to standard output"),
        ("solve iris -k 2-3 --init shops.csv", "leave it out of a sweep"),
        ("assign shops.csv iris", "not a result of `certiclust solve --json`"),
        ("audit shops.csv", "Give --labels"),
        ("instances nonsense", "no suite or data set"),
    ],
)
def test_mistakes_are_refused_before_any_search(run, monkeypatch, command, message):
    monkeypatch.delattr(_solve, "search")
    out, err = run(command, 2)
    assert out == "" and message in err.splitlines()[-1]
    assert Path("shops.csv").read_text() == SHOPS


def test_a_missing_extra_is_named_before_the_search(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "[plot]" in run("solve iris -k 2 --plot out.png", 2).err


def test_warnings_take_one_line(run):
    Path("same.csv").write_text("1\n1\n")
    assert run("solve same.csv -k 2").err.splitlines()[-1].startswith("Warning: there are fewer distinct points")


def test_instances(run):
    assert "iris" in run("instances").out and "819.629" in run("instances paper").out
    assert {entry["name"] for entry in json.loads(run("instances IRIS --json").out)["catalogue"]} == {"iris"}


def test_help_loads_no_numerics_and_a_small_run_neither_pandas_nor_scikit_learn(run):
    script = f"""
import contextlib, runpy, sys
def loaded_by(*words):
    sys.argv[1:] = words
    with contextlib.suppress(SystemExit):
        runpy.run_module("certiclust", run_name="__main__")
    return sorted({{"numpy", "pandas", "sklearn", "matplotlib", "pyomo"}} & set(sys.modules))
seen = [loaded_by(command, "--help") for command in {list(COMMANDS)}][-1], loaded_by("solve", "-", "-k", "2")
print(seen)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], input=b"0,0\n0,1\n4,0\n4,1\n", capture_output=True, check=True
    )
    assert b"cost 1," in done.stdout and done.stdout.splitlines()[-1] == b"([], ['numpy'])"
