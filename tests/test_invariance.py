"""What must not change the answer of `solve`."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from certiclust import solve

K = 5
POINTS = np.random.default_rng(0).integers(100, size=(80, 3)).astype(float)


@pytest.fixture(scope="module")
def expected():
    return solve(POINTS, K, n_jobs=1)


def read_only(points):
    points = points.copy()
    points.flags.writeable = False
    return points


FORMS = {
    "Fortran order": np.asfortranarray,
    "a strided view": lambda points: np.repeat(points, 2, axis=1)[:, ::2],
    "unsigned bytes": lambda points: points.astype(np.uint8),
    "single precision": lambda points: points.astype(np.float32),
    "big-endian": lambda points: points.astype(">f8"),
    "lists": np.ndarray.tolist,
    "read-only": read_only,
    "a data frame": lambda points: pd.DataFrame(points).astype("Int64"),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_the_array(expected, form):
    result = solve(FORMS[form](POINTS), K)
    assert np.array_equal(result.centers, expected.centers)
    assert (result.objective, result.lower_bound) == (expected.objective, expected.lower_bound)


@pytest.mark.parametrize(("scale", "offset"), [(1e-60, 0), (1e60, 0), (2.54, -1e8)])
def test_the_units(expected, scale, offset):
    result = solve(POINTS * scale + offset, K)
    assert np.array_equal(result.labels, expected.labels)
    assert result.objective / scale**2 == pytest.approx(expected.objective)


@pytest.mark.parametrize("weight", [1e-100, 3.0, 1e100])
def test_the_unit_of_the_weights(expected, weight):
    result = solve(POINTS, K, sample_weight=np.full(len(POINTS), weight))
    assert np.array_equal(result.labels, expected.labels)
    assert result.objective / weight == pytest.approx(expected.objective)


def test_weights_in_place_of_repeated_rows():
    counts = np.random.default_rng(1).integers(4, size=len(POINTS))
    weighted, repeated = solve(POINTS, K, sample_weight=counts), solve(np.repeat(POINTS, counts, axis=0), K)
    assert np.array_equal(np.repeat(weighted.labels, counts), repeated.labels)
    assert weighted.lower_bound == pytest.approx(repeated.lower_bound, rel=1e-12)


def test_the_order_of_the_rows(expected):
    order = np.random.default_rng(2).permutation(len(POINTS))
    assert np.array_equal(solve(POINTS[order], K).labels, expected.labels[order])


def test_a_rotation(expected):
    rotation = np.linalg.qr(np.random.default_rng(3).normal(size=(3, 3)))[0]
    assert solve(POINTS @ rotation, K).objective == pytest.approx(expected.objective)


@pytest.mark.parametrize("seed", [1, None, np.random.RandomState(0)])
def test_the_seed(expected, seed):
    assert np.array_equal(solve(POINTS, K, random_state=seed, gap=1e-6).labels, expected.labels)


@pytest.mark.parametrize("options", [{}, {"bound": "lb3", "group_size": 6, "node_limit": 12}])
def test_the_workers(eager_workers, options):
    """A circle has many optima and needs branching, so any dependence on timing would show."""
    angles = np.linspace(0, 2 * np.pi, 23, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    with ThreadPoolExecutor(3) as executor:
        results = [
            solve(circle, 3, **options, **workers)
            for workers in ({"n_jobs": 1}, {"n_jobs": 2}, {"n_jobs": 7}, {"executor": executor})
        ]
    assert len({(result.centers.tobytes(), result.lower_bound, result.nodes) for result in results}) == 1


def test_the_arguments_are_left_as_they_were():
    arguments = POINTS.copy(), np.arange(80.0), POINTS[:K].copy()
    result = solve(arguments[0], K, sample_weight=arguments[1], init=arguments[2])
    assert all(map(np.array_equal, arguments, (POINTS, np.arange(80.0), POINTS[:K])))
    assert not any(np.shares_memory(result.centers, argument) for argument in arguments)
