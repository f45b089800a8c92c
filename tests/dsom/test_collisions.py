"""Distinct prototypes at the least cost: the fast paths against enumeration and against the three baselines."""

from itertools import permutations

import highspy
import numpy as np
import pytest

from certiclust import DissimilaritySOM, InputError, models
from certiclust.dsom import compare_treatments
from certiclust.dsom.collisions import TREATMENTS, assign_by_scipy, assign_exactly, assign_greedily, branch_and_bound
from certiclust.instances import words
from certiclust.models.formulations.prototypes import prototypes, read_prototypes
from certiclust.models.solvers.highs import solve_linear


def contested(seed, n_units, n_candidates):
    """Units that want much the same candidates. Odd seeds have many ties."""
    rng = np.random.default_rng(seed)
    costs = 3 * rng.random(n_candidates) + rng.random((n_units, n_candidates)) * rng.choice([0.05, 1, 3])
    return costs.round() if seed % 2 else costs


def total(costs, chosen):
    assert len(set(chosen.tolist())) == len(costs)
    return costs[np.arange(len(costs)), chosen].sum(dtype=np.float64)


@pytest.mark.parametrize("name", ["exact", "scipy", "networkx", "highs", "branch_and_bound"])
def test_exact_treatments_and_an_untruncated_search_match_enumeration_at_any_scale(name):
    for seed in range(12):
        costs = contested(seed, 1 + seed % 4, 4 + seed % 3) * [1, 1e-9, 1e12][seed % 3]
        optimum = min(total(costs, np.array(chosen)) for chosen in permutations(range(costs.shape[1]), len(costs)))
        assert total(costs, TREATMENTS[name](costs, np.random.default_rng(seed), 10**6)) == pytest.approx(
            optimum, rel=1e-12, abs=0
        )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_lazy_shortest_paths_match_scipy(dtype):
    for seed in range(300):
        costs = (contested(seed, 1 + seed % 40, 1 + seed % 40 + seed % 7 * 30) - seed % 3).astype(dtype)
        assert total(costs, assign_exactly(costs)) == pytest.approx(total(costs, assign_by_scipy(costs)), rel=1e-12)


def plain_search(costs, order, budget):
    """Section 3.3 as it reads: a branch ends at a leaf, at a cut, or when a unit's list runs out."""
    best = [np.inf, None]

    def explore(path, spent):
        nonlocal budget
        unit = order[len(path)]
        for candidate in np.argsort(costs[unit], kind="stable")[: len(order)]:
            if budget <= 0 or (candidate not in path and spent + costs[unit, candidate] >= best[0]):
                break
            if candidate not in path and len(path) + 1 < len(order):
                explore([*path, candidate], spent + costs[unit, candidate])
            elif candidate not in path:
                best[:], budget = [spent + costs[unit, candidate], [*path, candidate]], budget - 1
        budget -= 1

    explore([], 0.0)
    return np.array(best[1])[np.argsort(order)]


def test_the_truncated_search_is_the_papers_and_starts_from_the_greedy_choice():
    improved = 0
    for seed in range(30):
        costs, order = contested(seed, 6, 70), np.random.default_rng(seed).permutation(6)
        answers = [branch_and_bound(costs, order, budget) for budget in (1, 5, 40, 300)]
        assert np.array_equal(answers[0], assign_greedily(costs, order))
        assert np.array_equal(answers, [plain_search(costs, order, budget) for budget in (1, 5, 40, 300)])
        improved += total(costs, answers[-1]) < total(costs, answers[0])
    assert improved > 10


def test_a_comparison_on_a_fits_own_costs_ranks_the_treatments():
    matrices = DissimilaritySOM((3, 4), "normalized_levenshtein", n_epochs=3).cost_matrices(words()[::10])
    rows = {row.treatment: row for row in compare_treatments(matrices)}
    assert [rows[name].worst_gap for name in ("exact", "scipy", "networkx", "highs")] == pytest.approx(
        [0] * 4, abs=1e-9
    )
    assert rows["allowed"].gap < 0 <= rows["branch_and_bound"].gap <= rows["random_greedy"].gap
    assert rows["greedy"].gap > 0
    assert [name for name, row in rows.items() if row.collisions] == ["allowed"]


@pytest.mark.parametrize("costs", [np.ones((3, 2)), [[1, -1]], [[1, np.inf]]])
def test_a_comparison_refuses_what_is_no_instance_of_the_problem(costs):
    with pytest.raises(InputError, match="cost matri"):
        compare_treatments([costs])


@pytest.mark.parametrize("name", ["scipy", "networkx", "highs"])
def test_a_baseline_inside_a_fit_gives_the_same_map(name):
    X, som = np.random.default_rng(0).normal(size=(60, 3)), DissimilaritySOM((2, 3), "euclidean", n_epochs=4, sigma=1)
    expected = som.fit(X).prototype_indices_
    assert np.array_equal(som.set_params(collisions=name).fit(X).prototype_indices_, expected)


@pytest.mark.parametrize("suffix", ["lp", "mps"])
def test_the_exported_model_has_the_same_optimum(tmp_path, suffix):
    costs, path = contested(0, 5, 30), tmp_path / f"prototypes.{suffix}"
    models.export(prototypes(costs), path)
    solver = highspy.Highs()
    solver.silent()
    solver.readModel(str(path))
    solver.run()
    assert solver.getObjectiveValue() == pytest.approx(total(costs, assign_exactly(costs)))


def test_the_model_with_all_candidates_takes_added_constraints():
    model = prototypes([[1, 2, 9], [1, 9, 8]], all_candidates=True)
    with pytest.raises(InputError, match="no solution"):
        read_prototypes(model)
    model.choose[0, 2].fix(1)
    assert solve_linear(model).objective == pytest.approx(10)
    assert read_prototypes(model).tolist() == [2, 0]


@pytest.mark.parametrize(("shape", "message"), [((3, 2), "3 units .* 2 candidates"), ((1001, 1001), "above the limit")])
def test_the_model_refuses_too_few_candidates_and_too_many_variables(shape, message):
    with pytest.raises(InputError, match=message):
        prototypes(np.ones(shape))
