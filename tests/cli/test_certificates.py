import json
from pathlib import Path

TABLE = "x,y,load\n" + "".join(f"{i % 7},{i * i % 11},{1 + i % 3}\n" for i in range(20))


def test_a_proof_is_written_checked_and_taken_up_again(run):
    solved = json.loads(run("solve t.csv -k 3 --standardize --certificate p.npz --json --stability 2", t=TABLE).out)
    checked = json.loads(run("verify p.npz t.csv --standardize -k 3 --json").out)
    assert (checked["k"], checked["rules"]) == (3, {})
    assert 0.9999 * solved["objective"] <= checked["lower_bound"] < solved["lower_bound"]
    run("solve t.csv -k 3 --standardize --gap 1e-7 --resume p.npz --certificate p.npz")
    assert json.loads(run("verify p.npz t.csv --standardize --json").out)["gap"] <= 1e-7
    assert "data: p.npz was written for other data" in run("verify p.npz t.csv", 2).err
    assert "about 3 clusters, not 4" in run("verify p.npz t.csv --standardize -k 4", 2).err
    assert "file: t.csv cannot be read" in run("verify t.csv t.csv", 2).err


def test_the_rules_are_named_and_held_against_those_that_are_given(run):
    run("solve t.csv -k 2 --size-column load --size-max 21 --certificate p.npz", t=TABLE)
    assert "size_max" in run("verify p.npz t.csv --exclude load").out
    run("verify p.npz t.csv --size-column load --size-max 21")
    assert "another size_max" in run("verify p.npz t.csv --size-column load --size-max 25", 2).err


def test_a_certificate_takes_the_place_of_no_input_or_output(run):
    for flags in "--certificate t.csv", "--certificate o.csv -o o.csv", "--resume o.csv -o o.csv":
        assert "already an input or an output" in run(f"solve t.csv -k 2 {flags}", 2, t=TABLE).err
    assert "for one k" in run("solve t.csv -k 2-3 --certificate p.npz", 2).err
    assert "names a file" in run("solve t.csv -k 2 --certificate -", 2).err
    assert Path("t.csv").read_text(encoding="utf-8") == TABLE
