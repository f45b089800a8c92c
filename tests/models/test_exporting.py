"""Each file is read back by a solver, which must find the known optimum."""

import json
import re
import shutil
import subprocess
import sys
from itertools import product

import highspy
import numpy as np
import pyomo.environ as pyo
import pytest
from scipy.optimize import linear_sum_assignment

from certiclust import InputError, models
from certiclust.cli import main


def highs_optimum(path):
    solver = highspy.Highs()
    solver.silent()
    assert solver.readModel(str(path)) == highspy.HighsStatus.kOk
    solver.run()
    assert solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return solver.getObjectiveValue()


def scip_optimum(path):
    solver = pytest.importorskip("pyscipopt").Model()
    solver.hideOutput()
    solver.readProblem(str(path))
    solver.setParams({"limits/gap": 1e-6, "separating/maxroundsroot": 10})
    solver.optimize()
    assert solver.getStatus() in ("optimal", "gaplimit")
    return solver.getObjVal()


def ipopt_optimum(path):
    pytest.importorskip("cyipopt")
    log = subprocess.run(
        [shutil.which("ipopt") or pytest.skip("no ipopt"), path], capture_output=True, text=True
    ).stdout
    assert "Optimal Solution Found" in log
    return float(re.search(r"^Objective\.+: +\S+ +(\S+)", log, re.MULTILINE)[1])


@pytest.fixture
def table(tmp_path, monkeypatch, rectangle):
    monkeypatch.chdir(tmp_path)
    np.savetxt("r.csv", rectangle, delimiter=",", header="x,y", comments="", fmt="%.1f")
    return "r.csv"


@pytest.mark.parametrize("suffix", [".lp", ".mps", ".nl"])
def test_formulation_1_with_an_added_constraint(suffix, line, tmp_path):
    model = models.mssc(line, 2, symmetry_breaking=True)
    model.size = pyo.Constraint(model.K, rule=lambda m, k: sum(m.b[s, k] for s in m.S) >= 2)
    written = models.export(model, tmp_path / f"line{suffix}")
    assert sorted(written) == sorted(tmp_path.iterdir())
    assert scip_optimum(written[0]) == pytest.approx(205, rel=1e-5)
    text = "".join(file.read_text() for file in written)
    assert all(name in text for name in ("mu", "d_star", "link_upper", "distance", "size"))


@pytest.mark.parametrize("suffix", [".lp", ".mps", ".nl"])
def test_the_subproblem(suffix, boxed, brute_force, tmp_path):
    points, weights, boxes = boxed(0, n=3)
    prices = np.array([[1.0, -2.0], [0.5, 0.0]])
    model = models.subproblem(points, 2, sample_weight=weights, boxes=boxes, multipliers=prices)
    path = models.export(model, tmp_path / f"q{suffix}")[0]
    assert scip_optimum(path) == pytest.approx(brute_force(points, weights, boxes, prices), abs=1e-4)


@pytest.mark.parametrize(("suffix", "read"), [(".lp", highs_optimum), (".mps", highs_optimum), (".nl", scip_optimum)])
def test_the_linear_models(suffix, read, line, tmp_path):
    dual = models.lagrangean_dual(line[:2], 1)
    for model, least in [(models.peng_wei(line, 2), 62.8), (models.ub1(line, [0, 30]), 114), (dual.model, 0.5)]:
        assert read(models.export(model, tmp_path / f"linear{suffix}")[0]) == pytest.approx(least, rel=1e-3)


def test_ub2_starts_from_the_models_values(rectangle, tmp_path):
    model = models.ub2(rectangle, 2)
    models.warm_start(model, [[1, 0], [3, 1]])
    assert ipopt_optimum(models.export(model, tmp_path / "r.nl")[0]) == pytest.approx(1, rel=1e-5)


def test_the_spellings_that_glpk_and_cbc_need(rectangle, tmp_path):
    """GLPK stops at OBJSENSE. CBC refuses "x ^2" as it should, but solves a wrong model from "x^2"."""
    assert "OBJSENSE" not in models.export(models.peng_wei(rectangle, 2), tmp_path / "r.mps")[0].read_text()
    assert "mu(0_0) ^2\n" in models.export(models.mssc(rectangle, 2), tmp_path / "r.lp")[0].read_text()


def with_disjunction(X):
    model = models.mssc(X, 2)
    model.either = pyo.LogicalConstraint(expr=pyo.lor(model.mu[0, 0] <= 1, model.mu[0, 0] >= 3))
    return model


@pytest.mark.parametrize(
    ("build", "name", "message"),
    [
        (lambda X: models.ub2(X, 2), "old.lp", r"write it as \.nl"),
        (lambda X: models.ub2(X, 2), "new.mps", r"write it as \.nl"),
        (lambda X: models.mssc(X, 2), "new.txt", r"\.lp, \.mps, \.nl"),
        (lambda X: models.mssc(X, 2), "nowhere/new.lp", "no folder"),
        (lambda X: models.peng_wei(X, 2, lazy=True), "old.lp", "lazy=False"),
        (lambda X: models.mssc(X * 1e-3, 2), "old.lp", "span only"),
        (lambda X: models.mssc(X + 1e9, 2), "old.lp", "reach"),
        (lambda X: models.mssc(X + 2.5e4, 2), "old.lp", "from 0"),
        (lambda X: models.peng_wei(X, 2, sample_weight=1e6), "old.lp", "mean weight"),
        (with_disjunction, "old.lp", "LogicalConstraint"),
        (with_disjunction, "new.mps", "LogicalConstraint"),
        (with_disjunction, "new.nl", "LogicalConstraint"),
        (lambda X: X, "old.lp", "ConcreteModel"),
    ],
)
def test_a_refusal_leaves_the_folder_as_it_was(build, name, message, rectangle, tmp_path):
    (tmp_path / "old.lp").write_text("kept")
    with pytest.raises(InputError, match=message):
        models.export(build(rectangle), tmp_path / name)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("old.lp", "kept")]


def test_the_check_on_scale_can_be_waived(rectangle, tmp_path):
    assert models.export(models.mssc(rectangle * 1e-3, 2), tmp_path / "r.lp", check_scale=False)[0].is_file()


@pytest.mark.parametrize(
    ("options", "read"),
    [
        ("-o r.lp --symmetry-breaking", scip_optimum),
        ("-o r.mps --model peng-wei", highs_optimum),
        ("-o r.LP --model ub1", lambda path: highs_optimum(shutil.copy(path, "copy.lp"))),
        ("-o r.nl --model ub2", ipopt_optimum),
        ("-o r.lp --model subproblem --group-size 4", scip_optimum),
        ("-o r.lp --model lb2 --group-size 4", highs_optimum),
    ],
)
def test_the_command_writes_each_model(table, options, read):
    assert main(["export", table, "-k", "2", *options.split()]) == 0
    assert read(options.split()[1]) == pytest.approx(1, rel=1e-4)


def test_the_command_rescales_on_request_and_says_how_to_convert(table, rectangle, capsys):
    np.savetxt(table, rectangle * 1e-6 + 5, delimiter=",", header="x,y", comments="")
    assert main(["export", table, "-k", "2", "-o", "r.lp"]) == 2
    assert "add --rescale" in capsys.readouterr().err
    assert main(["export", table, "-k", "2", "-o", "r.lp", "--rescale"]) == 0
    factor = float(re.search(r"cost is (\S+) times", capsys.readouterr().err)[1])
    assert factor * scip_optimum("r.lp") / 1e-12 == pytest.approx(1, rel=1e-5)


def test_the_command_writes_the_prototypes_of_a_map(table):
    assert main(["export", table, "--map", "1x2", "-o", "map.lp"]) == 0
    assert highs_optimum("map.lp") > 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("export -k 2 -o r.lp --model ub2", "write it as .nl"),
        ("export -k 2 -o r.lp --model ub1 --symmetry-breaking", "applies only to --model mssc"),
        ("export -k 2 -o r.csv", "names no model format"),
        ("export --map 1x2 -o r.lp --model ub1", "--model applies only with -k"),
        ("compare -k 2 --epoch 3", "--epoch applies only with --map"),
        ("compare", "give either -k"),
        ("compare -k 2 --methods auto,gurobi", "not 'gurobi'"),
        ("compare -k 9", "above the number of rows"),
    ],
)
def test_the_commands_name_mistakes_and_write_nothing(table, tmp_path, words, message, capsys):
    command, *options = words.split()
    assert main([command, table, *options]) == 2
    assert message in capsys.readouterr().err
    assert [file.name for file in tmp_path.iterdir()] == [table]


def test_compare_finds_one_optimum_by_every_method(table, capsys):
    pytest.importorskip("pyscipopt")
    assert main(["compare", table, "-k", "2", "--gap", "1%", "--time-limit", "60", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)["methods"]
    assert len(rows) == 9
    assert all(row["lower_bound"] <= row["objective"] == pytest.approx(1) for row in rows)
    assert {row["status"] for row in rows} == {"optimal"}


def test_compare_says_why_a_baseline_did_not_run(table, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyscipopt", None)
    assert main(["compare", table, "-k", "2", "--methods", "auto,scip,highs-oa", "--time-limit", "0"]) == 0
    out, err = capsys.readouterr()
    assert out.splitlines()[0].split() == ["method", "status", "cost", "bound", "gap", "nodes", "seconds"]
    assert out.count("no result") == 2
    assert "pip install" in err
    assert "building its model" in err


NAMES = "min MAX Minimize end bound Bounds bin binary st gen int free inf inflow nancy e1 2nd sos semi RHS NAME μ"


@pytest.mark.parametrize(("suffix", "read"), list(product([".lp", ".mps"], [highs_optimum, scip_optimum])))
def test_no_name_changes_the_model(suffix, read, line, tmp_path):
    """Each added variable, whole or not, must be at least 2 and is paid for."""
    for name, domain in product([*NAMES.split(), "ONE_VAR_CONSTANT", "a b", "n" * 300], [pyo.Reals, pyo.Integers]):
        model, added = models.ub1(line, [0, 30]), pyo.Var(within=domain, bounds=(1, 9))
        model.add_component(name, added)
        model.a_b = pyo.Var(bounds=(3, 4))
        model.add_component("r" * 300, pyo.Constraint(expr=added >= 2))
        model.cost.deactivate()
        model.subject = pyo.Objective(expr=model.cost.expr + added + model.a_b + 1)
        assert read(models.export(model, tmp_path / f"named{suffix}")[0]) == pytest.approx(120), name


@pytest.mark.parametrize(("scale", "offset", "forbidden"), [(1e-7, 0, 0), (1e-7, 1, 0), (1e-7, 0, 1e3), (1e21, 0, 0)])
def test_costs_of_prototypes_that_tolerances_would_blur_are_refused(scale, offset, forbidden, tmp_path):
    costs = np.random.default_rng(0).random((6, 6)) * scale + offset + forbidden * np.eye(6)
    with pytest.raises(InputError, match="the costs"):
        models.export(models.prototypes(costs), tmp_path / "p.lp")


@pytest.mark.parametrize("scale", [1e-2, 1e10])
def test_costs_of_prototypes_that_pass_give_the_optimum(scale, tmp_path):
    costs = np.random.default_rng(0).random((12, 15)) * scale
    path = models.export(models.prototypes(costs), tmp_path / "p.lp")[0]
    assert highs_optimum(path) == pytest.approx(costs[linear_sum_assignment(costs)].sum())


def test_the_master_problem_has_the_guard_on_scale(rectangle, tmp_path):
    with pytest.raises(InputError, match="span only"):
        models.export(models.lagrangean_dual(rectangle * 1e-4, 1, gap=0.5).model, tmp_path / "m.lp")


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such modes")
@pytest.mark.parametrize("suffix", [".lp", ".nl"])
def test_a_file_keeps_its_mode_and_a_link_stays_a_link(suffix, rectangle, tmp_path):
    model = models.mssc(rectangle, 2)
    links = models.export(model, tmp_path / f"model{suffix}")
    texts = [link.read_text() for link in links]
    for link in links:
        private = link.replace(tmp_path / f"private{link.suffix}")
        private.write_text("old")
        private.chmod(0o600)
        link.symlink_to(private)
    models.export(model, links[0])
    assert [link.resolve().read_text() for link in links] == texts
    assert all(link.is_symlink() and link.stat().st_mode & 0o777 == 0o600 for link in links)
