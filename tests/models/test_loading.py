"""A solver's solution file comes back into a fresh copy of the model."""

import shutil
import subprocess

import highspy
import pyomo.environ as pyo
import pytest

import certiclust
from certiclust import models

# As CBC 2.10 and GLPK 5.0 wrote them for the model of `choice`.
WRITTEN = {
    "cbc": """Optimal - objective value 3.50000000
      0 choose(0_0)                        0                       1
      1 choose(0_1)                        1                     2.5
      2 choose(1_0)                        1                       1
      3 choose(1_1)                        0                       4
""",
    "glpk": "c Problem:    \nc\ns mip 4 4 o 3.5\ni 1 1\ni 2 1\ni 3 1\ni 4 1\nj 1 0\nj 2 1\nj 3 1\nj 4 0\ne o f\n",
}


@pytest.fixture
def choice(tmp_path):
    model = models.prototypes([[1, 2.5], [1, 4]])
    models.export(model, tmp_path / "choice.lp")
    return model


def run(solver, file):
    solution = file.with_suffix(".sol")
    if solver == "highs":
        highs = highspy.Highs()
        highs.silent()
        highs.readModel(str(file))
        highs.run()
        highs.writeSolution(str(solution), 0)
    elif solver == "scip":
        scip = pytest.importorskip("pyscipopt").Model()
        scip.hideOutput()
        scip.readProblem(str(file))
        scip.optimize()
        scip.writeBestSol(str(solution))
    else:
        subprocess.run(
            [shutil.which("ipopt") or pytest.skip("no Ipopt"), file, "-AMPL"], capture_output=True, check=True
        )
    return solution


@pytest.mark.parametrize(
    ("builder", "solver", "name"),
    [("peng_wei", "highs", "m.mps"), ("mssc", "scip", "m.lp"), ("mssc", "scip", "m.nl"), ("ub2", "ipopt", "m.nl")],
)
def test_a_round_trip_gives_the_optimum(seven, tmp_path, builder, solver, name):
    model, fresh = (getattr(models, builder)(seven, 2) for _ in range(2))
    for each in (model, fresh):
        each.min = pyo.Var(bounds=(0, 5), initialize=0)  # The file calls it something else.
        each.three = pyo.Constraint(expr=each.min == 3)
    models.warm_start(model, [[1, 0], [11, 0]])
    models.export(model, tmp_path / name)
    models.load_solution(fresh, run(solver, tmp_path / name), solver=solver, exported=tmp_path / name)
    assert models.read_clustering(fresh).cost == pytest.approx(29.5, rel=1e-5)
    assert fresh.min.value == pytest.approx(3)


@pytest.mark.parametrize("solver", WRITTEN)
def test_files_of_cbc_and_glpk_load(choice, tmp_path, solver):
    (tmp_path / "out").write_text(WRITTEN[solver])
    models.load_solution(choice, tmp_path / "out", solver=solver, exported=tmp_path / "choice.lp")
    assert models.read_prototypes(choice).tolist() == [1, 0]


def test_a_solution_that_breaks_the_model_changes_nothing(choice, tmp_path):
    (tmp_path / "out").write_text(WRITTEN["cbc"])
    choice.added = pyo.Constraint(expr=choice.choose[0, 0] == 1)
    with pytest.raises(certiclust.InputError, match="break added"):
        models.load_solution(choice, tmp_path / "out", solver="cbc", exported=tmp_path / "choice.lp")
    assert {variable.value for variable in choice.choose.values()} == {None}


@pytest.mark.parametrize("solver", ["highs", "cbc", "glpk", "ipopt"])
def test_a_file_that_is_no_solution_is_refused(choice, tmp_path, solver):
    (tmp_path / "out").write_text("Infeasible\n")
    with pytest.raises(certiclust.InputError, match="out"):
        models.load_solution(choice, tmp_path / "out", solver=solver, exported=tmp_path / "choice.lp")
